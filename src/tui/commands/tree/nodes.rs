//! A session's entries as the nodes of a tree, each with a few words to show.

use std::cell::RefCell;
use std::collections::HashMap;
use std::path::Path;

use crate::engine::Toolbox;
use crate::protocol::{EntryKind, Message, StopReason, ToolCall, text_of};
use crate::session::Session;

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
    /// For a tool's output, the subject of its call.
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
    /// Tools' output is most of a session, so it is read from here when it is shown.
    session: Option<RefCell<Session>>,
}

impl Nodes {
    pub fn read(mut session: Session, tools: &Toolbox, cwd: &Path) -> Self {
        let (mut all, mut places, mut calls) = (Vec::<Node>::new(), HashMap::<String, usize>::new(), HashMap::new());
        for entry in session.entries() {
            let (id, mut failed) = (entry.id.clone(), false);
            let parent = entry.parent_id.as_ref().and_then(|parent| places.get(parent)).copied();
            let (mut kind_of_node, mut tag, mut text) = describe(&entry.kind);
            match &entry.kind {
                EntryKind::Label { target_id, label } => {
                    let time = entry.timestamp.clone();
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
                            (tag, text) = (card.label.to_lowercase(), card.subject);
                        }
                    }
                    _ => {}
                },
                _ => {}
            }
            places.insert(id.clone(), all.len());
            all.push(Node { id, parent, kind: kind_of_node, tag, text, failed, label: None });
        }
        let leaf = session.leaf_id().and_then(|id| places.get(id).copied());
        Self { all, leaf, session: Some(session.into()) }
    }

    /// All that a node says, also where that is a tool's output.
    pub fn whole_text(&self, node: usize) -> String {
        let node = &self.all[node];
        let session = self.session.as_ref().filter(|_| node.kind == Kind::Tool);
        let entry = session.and_then(|session| session.borrow_mut().entry(&node.id));
        entry.map_or_else(|| node.text.clone(), |entry| describe(&entry.kind).2)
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
