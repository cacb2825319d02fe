//! Folding the entries of a session into blocks.

use std::collections::BTreeSet;
use std::sync::Arc;

use serde_json::Value;

use super::call::Output;
use super::{Block, BlockId, Call, Ending, Kind, RunSummary, Status, Transcript};
use crate::features::markdown_viewer::Viewed;
use crate::protocol::{
    AssistantMessage, BashExecution, Content, Entry, EntryKind, Level, Message, StopReason, ToolCall, ToolResult,
    text_of,
};
use crate::render::amount;
use crate::render::figure::Picture;

const CUT_SHORT: &str = "The reply stopped at the model's output limit. Ask it to go on.";

/// The newest reply, if it went wrong and may yet be asked for again.
pub(super) struct Attempt {
    entry_id: String,
    blocks: Vec<BlockId>,
    error: Option<String>,
}

impl Transcript {
    pub(super) fn store(&mut self, entry: &Entry) {
        match &entry.kind {
            EntryKind::Message { message } => self.store_message(&entry.id, message),
            EntryKind::Compaction(compaction) => {
                self.compactions.push_back((BlockId(self.ids.end), entry.id.clone()));
                self.push_compaction(&compaction.summary, compaction.tokens_before);
            }
            EntryKind::BranchSummary(branch) => self.push_branch_summary(&branch.summary),
            EntryKind::CustomMessage { custom_type, content, display: true, .. } => {
                self.push_custom(&entry.id, custom_type, content)
            }
            EntryKind::Custom { custom_type, .. } => match Viewed::in_entry(entry) {
                Some(file) => _ = self.push(Kind::File(file)),
                None => self.note_entry(&entry.id, custom_type),
            },
            // A run leaves a reply out of the context just before it asks again.
            EntryKind::ContextEdit { target_id, replacement } if replacement.is_null() => {
                let attempt = self.attempt.take_if(|attempt| attempt.entry_id == *target_id);
                // The run may have ended before it could ask.
                self.held_error = self.held_error.take().or(attempt.as_ref().and_then(|attempt| attempt.error.clone()));
                self.drop_attempt(attempt);
            }
            _ => {}
        }
    }

    /// [`Self::store`] for an entry whose notice has gone by.
    pub(super) fn recall(&mut self, entry: &Entry) {
        match &entry.kind {
            EntryKind::Custom { custom_type, data: Value::String(why) } if custom_type == EntryKind::STUCK => {
                self.notice(Level::Error, why);
            }
            _ => self.store(entry),
        }
    }

    /// Ends history that no run is adding to.
    pub(super) fn come_to_rest(&mut self) {
        self.close_calls();
        self.release_error();
    }

    fn store_message(&mut self, entry_id: &str, message: &Arc<Message>) {
        match &**message {
            Message::User(prompt) => {
                self.starts_with_reply.get_or_insert(false);
                self.close_calls();
                // With its attempt taken back, this prompt goes out with a retry, which may yet succeed.
                if self.attempt.take().is_some() {
                    self.release_error();
                }
                let images = Picture::all_in(message);
                self.push(Kind::Prompt { text: prompt.as_typed(), images });
            }
            Message::Assistant(reply) => self.store_reply(entry_id, reply),
            Message::ToolResult(result) => self.store_result(result, message),
            Message::BashExecution(execution) => self.store_command(execution),
            Message::Custom(custom) if custom.display => {
                self.push_custom(entry_id, &custom.custom_type, &custom.content)
            }
            Message::BranchSummary(branch) => self.push_branch_summary(&branch.summary),
            Message::CompactionSummary(summary) => self.push_compaction(&summary.summary, summary.tokens_before),
            Message::Custom(_) | Message::Unknown => {}
        }
    }

    fn store_reply(&mut self, entry_id: &str, reply: &AssistantMessage) {
        self.starts_with_reply.get_or_insert(true);
        self.close_calls();
        self.drop_failed_attempt();
        self.held_error = None;

        let mut streamed = std::mem::take(&mut self.streamed).into_iter().filter_map(|part| part.block);
        let mut blocks = Vec::new();
        for kind in reply.content.iter().filter_map(|content| kind_of(content, reply.is_broken())) {
            let is_call = matches!(kind, Kind::Call(_));
            let id = match streamed.next().and_then(|id| self.get_mut(id)) {
                Some(block) => {
                    block.version += u64::from(!has_same_text(&block.kind, &kind));
                    block.kind = kind;
                    block.id
                }
                None => self.push(kind),
            };
            self.open_calls.extend(is_call.then_some(id));
            blocks.push(id);
        }
        streamed.for_each(|id| self.remove(id));

        let failed = reply.stop_reason == StopReason::Error;
        let error = || reply.error_message.clone().unwrap_or_else(|| "The request failed, and gave no reason.".into());
        match reply.stop_reason {
            StopReason::Error if self.run.is_some() => self.held_error = Some(error()),
            StopReason::Error => blocks.push(self.push(Kind::Notice { level: Level::Error, text: error() })),
            StopReason::Length => {
                blocks.push(self.push(Kind::Notice { level: Level::Warning, text: CUT_SHORT.into() }))
            }
            StopReason::Aborted if self.run.is_none() => {
                self.push(Kind::RunEnd(RunSummary {
                    ending: Ending::Stopped,
                    took: None,
                    files: Vec::new(),
                    has_diff: false,
                }));
            }
            _ => {}
        }
        let went_wrong = failed || reply.stop_reason == StopReason::Length;
        self.attempt = went_wrong.then(|| Attempt { entry_id: entry_id.to_owned(), blocks, error: failed.then(error) });
    }

    fn store_result(&mut self, result: &ToolResult, message: &Arc<Message>) {
        let id = self.find_call(&self.open_calls, |call| call.has_id(&result.tool_call_id)).unwrap_or_else(|| {
            self.push(Kind::Call(Call::tool(ToolCall { name: result.tool_name.clone(), ..ToolCall::default() })))
        });
        self.open_calls.retain(|open| *open != id);
        self.change_call(id, |call| call.finish(Output::Stored(message.clone()), result.is_error, None));
    }

    fn store_command(&mut self, execution: &BashExecution) {
        match self.find_call(&self.open_commands, |call| call.runs(&execution.command)) {
            Some(id) => {
                self.open_commands.retain(|open| *open != id);
                self.change_call(id, |call| *call = Call::command(execution));
            }
            None => _ = self.push(Kind::Call(Call::command(execution).into())),
        }
    }

    fn push_compaction(&mut self, summary: &str, tokens_before: u64) {
        let title = format!("Compacted from {} tokens", amount::tokens(tokens_before));
        self.push(Kind::Summary { title, text: summary.to_owned() });
    }

    fn push_branch_summary(&mut self, summary: &str) {
        self.push(Kind::Summary { title: "Summary of the branch that was left".into(), text: summary.to_owned() });
    }

    fn push_custom(&mut self, entry_id: &str, label: &str, content: &[Content]) {
        self.push(Kind::Custom { label: label.to_owned(), text: text_of(content), entry: entry_id.to_owned() });
    }

    /// A `custom` entry shows only if something can draw it, which may turn out later. So it keeps a place.
    fn note_entry(&mut self, entry_id: &str, label: &str) {
        if self.revealed.contains(label) {
            return self.push_custom(entry_id, label, &[]);
        }
        self.unrevealed.push((BlockId(self.ids.end), label.to_owned(), entry_id.to_owned()));
        self.ids.end += 1;
    }

    /// Gives the `custom` entries of these types a block each.
    pub fn reveal(&mut self, types: &BTreeSet<String>) {
        self.revealed.clone_from(types);
        let found: Vec<_> = self.unrevealed.extract_if(.., |(_, label, _)| types.contains(label)).collect();
        for (id, label, entry) in found {
            let block = Block { id, version: 0, kind: Kind::Custom { label, text: String::new(), entry } };
            self.blocks.insert(self.position_from(id), block);
        }
    }

    /// Marks the calls that will get no result now.
    pub(super) fn close_calls(&mut self) {
        for id in std::mem::take(&mut self.open_calls) {
            self.change_call(id, |call| {
                if call.status == Status::Waiting || call.is_running() {
                    call.status = Status::Unfinished;
                }
            });
        }
    }

    pub(super) fn drop_failed_attempt(&mut self) {
        let attempt = self.attempt.take_if(|attempt| attempt.error.is_some());
        self.drop_attempt(attempt);
    }

    fn drop_attempt(&mut self, attempt: Option<Attempt>) {
        attempt.into_iter().flat_map(|attempt| attempt.blocks).for_each(|id| self.remove(id));
    }

    /// Shows the error that the run did not recover from, and says whether there was one.
    pub(super) fn release_error(&mut self) -> bool {
        self.held_error.take().map(|text| self.push(Kind::Notice { level: Level::Error, text })).is_some()
    }
}

/// The calls of a reply that broke off never ran, and are not shown.
fn kind_of(content: &Content, is_broken: bool) -> Option<Kind> {
    match content {
        Content::Text(block) if !block.text.trim().is_empty() => {
            Some(Kind::Reply { text: block.text.clone(), streaming: false })
        }
        Content::Thinking(block) if !block.thinking.trim().is_empty() => {
            Some(Kind::Thinking { text: block.thinking.clone(), streaming: false })
        }
        Content::ToolCall(call) if !is_broken => Some(Kind::Call(Call::tool(call.clone()))),
        _ => None,
    }
}

fn has_same_text(old: &Kind, new: &Kind) -> bool {
    matches!((old, new), (Kind::Reply { text: old, .. }, Kind::Reply { text: new, .. }) if old == new)
}
