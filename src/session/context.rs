//! What the model sees of a branch: the latest summary, then what was kept and what came after, with edits applied.

use std::collections::HashMap;
use std::sync::Arc;

use anyhow::{Result, bail, ensure};
use serde::Deserialize;
use serde_json::{Value, json};

use super::Session;
use super::line::Kind;
use crate::protocol::{Content, Entry, EntryKind, Message};

#[derive(Clone, Debug)]
pub struct Item {
    pub entry: Arc<Entry>,
    /// `None` for bookkeeping, and for what an edit left out.
    pub message: Option<Arc<Message>>,
}

#[derive(Clone, Debug, Default)]
pub struct Context {
    /// The latest compaction, if there is one, comes first.
    pub items: Vec<Item>,
    /// The first item that was written after that compaction, or 0.
    pub after_compaction: usize,
    /// Replies before this item answered a history that has since been compacted or edited.
    pub fresh_from: usize,
}

impl Context {
    pub fn messages(&self) -> impl DoubleEndedIterator<Item = &Arc<Message>> {
        self.items.iter().filter_map(|item| item.message.as_ref())
    }

    pub(super) fn push(&mut self, entry: Arc<Entry>) {
        self.items.push(Item { message: entry.to_context_message(), entry });
    }
}

impl Session {
    /// The messages that the model is sent.
    pub fn context(&self) -> Vec<Arc<Message>> {
        self.context.messages().cloned().collect()
    }

    /// [`Self::context`], with the entries that it comes from.
    pub fn context_entries(&self) -> &Context {
        &self.context
    }

    /// Makes `leaf` the leaf, and builds its context.
    pub(super) fn move_to(&mut self, leaf: Option<usize>) {
        self.leaf = leaf;
        // Both run from the newest entry to the oldest.
        let mut places: Vec<usize> = self.branch().take_while(|&at| self.index[at].kind != Kind::Compaction).collect();
        let compaction = self.branch().nth(places.len());
        let since_compaction = places.len();
        if let Some(at) = compaction {
            places.extend(self.kept_by(at));
            places.push(at);
        }
        let entries: Vec<Arc<Entry>> = places.iter().rev().map(|&at| self.load(at)).collect();
        self.parsed = places.into_iter().rev().zip(entries.iter().cloned()).collect();

        let after_compaction = entries.len() - since_compaction;
        let last_edit = (0..entries.len()).rfind(|&at| outdates_a_reply(&entries[at], &entries[..at]));
        let fresh_from = last_edit.map_or(0, |edit| edit + 1).max(after_compaction);
        let mut items = project(entries);
        for older in items.iter_mut().skip(1).filter(|item| matches!(item.entry.kind, EntryKind::Compaction(_))) {
            older.message = None;
        }
        self.context = Context { items, after_compaction, fresh_from };
    }

    /// The entries that a compaction kept, newest first.
    fn kept_by(&mut self, at: usize) -> Vec<usize> {
        let entry = self.load(at);
        let EntryKind::Compaction(compaction) = &entry.kind else { return Vec::new() };
        let earlier = || self.index.ancestry(self.index[at].parent);
        let first = earlier().position(|at| *self.index[at].id == compaction.first_kept_entry_id);
        earlier().take(first.map_or(0, |first| first + 1)).collect()
    }
}

/// Whether `entry` edits something that a finished reply among the `earlier` ones has counted. Leaving out a failed
/// attempt does not.
fn outdates_a_reply(entry: &Entry, earlier: &[Arc<Entry>]) -> bool {
    let EntryKind::ContextEdit { target_id, .. } = &entry.kind else { return false };
    let since = earlier.iter().rposition(|entry| entry.id == *target_id).unwrap_or(0);
    earlier[since..].iter().filter_map(|entry| entry.message()?.as_assistant()).any(|reply| !reply.is_broken())
}

/// Pairs each entry with its message, as changed by the last edit among `entries` that names it.
pub fn project(entries: Vec<Arc<Entry>>) -> Vec<Item> {
    let mut edits = HashMap::new();
    for entry in &entries {
        if let EntryKind::ContextEdit { target_id, replacement } = &entry.kind {
            edits.insert(target_id, replacement);
        }
    }
    let item = |entry: &Arc<Entry>| {
        let message = entry.to_context_message().and_then(|message| match edits.get(&entry.id) {
            None => Some(message),
            Some(Value::Null) => None,
            Some(replacement) => Some(edited(message, replacement)),
        });
        Item { entry: entry.clone(), message }
    };
    entries.iter().map(item).collect()
}

fn edited(mut message: Arc<Message>, replacement: &Value) -> Arc<Message> {
    if let Some(blocks) = content_of(replacement) {
        match Arc::make_mut(&mut message) {
            Message::User(user) => user.content = blocks,
            Message::Assistant(reply) => reply.content = blocks,
            Message::ToolResult(result) => result.content = blocks,
            Message::Custom(custom) => custom.content = blocks,
            _ => {}
        }
    }
    message
}

fn content_of(replacement: &Value) -> Option<Vec<Content>> {
    match &replacement["content"] {
        Value::String(text) => Some(vec![Content::text(text)]),
        blocks => Vec::deserialize(blocks).ok(),
    }
}

/// A replacement for the content of `target`, as it is stored.
pub(super) fn checked_replacement(target: &Entry, replacement: Value) -> Result<Value> {
    let content = content_of(&replacement);
    ensure!(
        replacement.is_null() || content.is_some(),
        "A replacement must be null, or have a \"content\" that is a string or a list of blocks."
    );
    match target.to_context_message().as_deref() {
        Some(Message::Assistant(_) | Message::ToolResult(_)) if replacement["content"].is_string() => {
            Ok(json!({ "content": content }))
        }
        Some(Message::User(_) | Message::Assistant(_) | Message::ToolResult(_) | Message::Custom(_)) => Ok(replacement),
        _ => bail!("Entry {} has no content that can be edited.", target.id),
    }
}
