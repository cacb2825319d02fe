//! A session's entries as the nodes of a tree, each with a few words to show.

use std::collections::HashMap;
use std::path::Path;

use serde::Deserialize;

use crate::engine::Toolbox;
use crate::protocol::{Entry, EntryKind, Message, StopReason, StoredEntries, ToolCall, text_of};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Prompt,
    Reply,
    /// A reply that only calls tools. Their results stand for it.
    Calls,
    Tool,
    /// A summary, a user's command or a feature's message.
    Note,
    /// A change of model, name or the like.
    Bookkeeping,
}

pub struct Node {
    pub id: String,
    /// Always earlier in the list, so that no file can make a loop.
    pub parent: Option<usize>,
    pub kind: Kind,
    /// Who or what it is, in a word.
    pub tag: String,
    /// Stands in the list for `text`, where that is a tool's output.
    pub subject: Option<String>,
    pub text: String,
    pub failed: bool,
    pub label: Option<Bookmark>,
}

pub struct Bookmark {
    pub name: String,
    pub time: String,
}

#[derive(Default)]
pub struct Nodes {
    pub all: Vec<Node>,
    pub leaf: Option<usize>,
}

impl Nodes {
    pub fn read(stored: StoredEntries, tools: &Toolbox, cwd: &Path) -> Self {
        let (mut all, mut places, mut calls) = (Vec::<Node>::new(), HashMap::<String, usize>::new(), HashMap::new());
        let leaf_id = stored.leaf_id.clone();
        for value in stored.into_values() {
            let Some(id) = value["id"].as_str().map(str::to_owned) else { continue };
            let parent = value["parentId"].as_str().and_then(|parent| places.get(parent)).copied();
            // An entry that cannot be read still joins what came before it to what comes after.
            let kind = Entry::deserialize(&value).map_or(EntryKind::Unknown, |entry| entry.kind);
            let (mut subject, mut failed) = (None, false);
            let (mut kind_of_node, mut tag, text) = describe(&kind);
            match &kind {
                EntryKind::Label { target_id, label } => {
                    let time = value["timestamp"].as_str().unwrap_or_default().to_owned();
                    let name = label.clone().filter(|name| !name.is_empty());
                    if let Some(target) = places.get(target_id) {
                        all[*target].label = name.map(|name| Bookmark { name, time });
                    }
                }
                EntryKind::Message { message } => match &**message {
                    Message::Assistant(reply) => {
                        calls.extend(reply.tool_calls().map(|call: &ToolCall| (call.id.clone(), call.clone())));
                        if text.trim().is_empty() && reply.stop_reason == StopReason::ToolUse {
                            kind_of_node = Kind::Calls;
                        }
                    }
                    Message::ToolResult(result) => {
                        failed = result.is_error;
                        if let Some(call) = calls.remove(&result.tool_call_id) {
                            let card = tools.card(&call, None, cwd);
                            (tag, subject) = (card.label.to_lowercase(), Some(card.subject));
                        }
                    }
                    _ => {}
                },
                _ => {}
            }
            places.insert(id.clone(), all.len());
            all.push(Node { id, parent, kind: kind_of_node, tag, subject, text, failed, label: None });
        }
        Self { leaf: leaf_id.and_then(|id| places.get(&id).copied()), all }
    }

    /// `node`, then each of its ancestors.
    pub fn upward(&self, node: Option<usize>) -> impl Iterator<Item = usize> {
        std::iter::successors(node, |node| self.all[*node].parent)
    }
}

fn describe(kind: &EntryKind) -> (Kind, String, String) {
    let (kind, tag, text) = match kind {
        EntryKind::Message { message } => match &**message {
            Message::User(prompt) => (Kind::Prompt, "you", prompt.as_typed()),
            Message::Assistant(reply) => {
                let said = Some(text_of(&reply.content)).filter(|text| !text.trim().is_empty());
                let stopped = (reply.stop_reason == StopReason::Aborted).then(|| "(stopped)".to_owned());
                (Kind::Reply, "model", said.or(stopped).or(reply.error_message.clone()).unwrap_or_default())
            }
            Message::ToolResult(result) => (Kind::Tool, result.tool_name.as_str(), text_of(&result.content)),
            Message::BashExecution(run) => (Kind::Note, "!", run.command.clone()),
            Message::Custom(note) => (Kind::Note, note.custom_type.as_str(), text_of(&note.content)),
            Message::BranchSummary(note) => (Kind::Note, "summary", note.summary.clone()),
            Message::CompactionSummary(note) => (Kind::Note, "compacted", note.summary.clone()),
            Message::Unknown => (Kind::Bookkeeping, "system", String::new()),
        },
        EntryKind::Compaction(note) => (Kind::Note, "compacted", note.summary.clone()),
        EntryKind::BranchSummary(note) => (Kind::Note, "summary", note.summary.clone()),
        EntryKind::CustomMessage { custom_type, content, .. } => (Kind::Note, custom_type.as_str(), text_of(content)),
        EntryKind::ModelChange { provider, model_id } => {
            (Kind::Bookkeeping, "switch", format!("{provider}/{model_id}"))
        }
        EntryKind::ThinkingLevelChange { thinking_level } => {
            (Kind::Bookkeeping, "thinking", thinking_level.to_string())
        }
        EntryKind::Label { label, .. } => (Kind::Bookkeeping, "label", label.clone().unwrap_or_default()),
        EntryKind::SessionInfo { name } => (Kind::Bookkeeping, "name", name.clone().unwrap_or_default()),
        EntryKind::Custom { custom_type, .. } => (Kind::Bookkeeping, "state", custom_type.clone()),
        EntryKind::ContextEdit { target_id, .. } => (Kind::Bookkeeping, "context edit", target_id.clone()),
        EntryKind::Usage { kind, .. } => (Kind::Bookkeeping, "usage", kind.clone()),
        EntryKind::Unknown => (Kind::Bookkeeping, "unknown", String::new()),
    };
    (kind, tag.to_owned(), text)
}
