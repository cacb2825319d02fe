//! Questions about the tree and its current branch. Each parses only the entries that it answers with.

use std::collections::HashSet;
use std::sync::Arc;

use anyhow::Result;
use indexmap::IndexMap;
use serde_json::Value;

use super::line::Kind;
use super::{Session, decode};
use crate::protocol::{Added, Entry, EntryKind, Message, Page, SessionStats, ThinkingLevel};

impl Session {
    /// The current branch, from the leaf to the root.
    pub(super) fn branch(&self) -> impl Iterator<Item = usize> {
        self.index.ancestry(self.leaf)
    }

    pub fn entry(&mut self, id: &str) -> Option<Arc<Entry>> {
        self.index.find(id).map(|at| self.load(at))
    }

    /// Every entry of every branch, in the order of the file.
    pub fn entries(&mut self) -> impl Iterator<Item = Arc<Entry>> {
        (0..self.index.len()).map(|at| self.load(at))
    }

    pub fn leaf_id(&self) -> Option<&str> {
        self.leaf.map(|at| &*self.index[at].id)
    }

    /// Continues after another entry, or with `None` from the very start. The file records it with the next entry.
    pub fn set_leaf(&mut self, id: Option<&str>) -> Result<()> {
        self.move_to(id.map(|id| self.locate(id)).transpose()?);
        Ok(())
    }

    /// The provider and model last chosen or used on this branch.
    pub fn model(&mut self) -> Option<(String, String)> {
        self.latest(&[Kind::ModelChange, Kind::Assistant], |entry| match &entry.kind {
            EntryKind::ModelChange { provider, model_id } => Some((provider.clone(), model_id.clone())),
            _ => entry.message()?.as_assistant().map(|reply| (reply.provider.clone(), reply.model.clone())),
        })
    }

    /// `None` if this branch never set one.
    pub fn thinking_level(&mut self) -> Option<ThinkingLevel> {
        self.latest(&[Kind::ThinkingLevelChange], |entry| match entry.kind {
            EntryKind::ThinkingLevelChange { thinking_level } => Some(thinking_level),
            _ => None,
        })
    }

    /// The data last stored under `wanted` on this branch, even before a compaction.
    pub fn last_custom(&mut self, wanted: &str) -> Option<Value> {
        self.latest(&[Kind::Custom], |entry| custom(entry, wanted))
    }

    /// All that is stored under `wanted` on this branch, oldest first.
    pub fn all_custom(&mut self, wanted: &str) -> Vec<Value> {
        let places: Vec<usize> = self.branch().filter(|&at| self.index[at].kind == Kind::Custom).collect();
        places.into_iter().rev().filter_map(|at| custom(&self.load(at), wanted)).collect()
    }

    /// Up to `most` of the user's prompts on the way to `leaf`, the latest first.
    pub fn prompts(&mut self, leaf: &str, most: usize) -> Vec<Arc<Entry>> {
        let way = self.index.ancestry(self.index.find(leaf));
        let places: Vec<usize> = way.filter(|&at| self.index[at].kind == Kind::User).take(most).collect();
        places.into_iter().map(|at| self.load(at)).collect()
    }

    /// The ids of the entries on the way to `id`, without it.
    pub fn ancestors(&self, id: &str) -> HashSet<String> {
        self.index.ancestry(self.index.find(id)).skip(1).map(|at| self.index[at].id.to_string()).collect()
    }

    fn latest<T>(&mut self, kinds: &[Kind], pick: impl Fn(&Entry) -> Option<T>) -> Option<T> {
        let mut from = self.leaf;
        loop {
            let at = self.index.ancestry(from).find(|&at| kinds.contains(&self.index[at].kind))?;
            if let Some(found) = pick(&self.load(at)) {
                return Some(found);
            }
            from = self.index[at].parent;
        }
    }

    /// The end of the branch, with enough entries to fill a tall screen.
    pub fn recent(&mut self) -> Page {
        self.page(None, 120)
    }

    /// The `limit` entries that precede `before`, or that end the branch; more if a result needs its call.
    pub fn page(&mut self, before: Option<&str>, limit: usize) -> Page {
        let mut next = before.map_or(self.leaf, |id| self.index.find(id).and_then(|at| self.index[at].parent));
        let (mut entries, mut awaits_call) = (Vec::new(), false);
        while let Some(at) = next.filter(|_| entries.len() < limit || awaits_call) {
            match self.index[at].kind {
                Kind::ToolResult => awaits_call = true,
                Kind::Assistant | Kind::User => awaits_call = false,
                _ => {}
            }
            entries.push(self.load(at));
            next = self.index[at].parent;
        }
        entries.reverse();
        Page { entries, has_earlier: next.is_some() }
    }

    /// What the user, the model, its tools and features have said on this branch after the entry `id`.
    pub fn added_since(&self, id: Option<&str>) -> Added {
        let since = id.and_then(|id| self.index.find(id));
        let is_said =
            |at: &usize| matches!(self.index[*at].kind, Kind::User | Kind::Assistant | Kind::ToolResult | Kind::Other);
        let mut places: Vec<usize> = self.branch().take_while(|at| Some(*at) != since).filter(is_said).collect();
        places.reverse();
        let (summarised, kept) = places.split_at(places.partition_point(|at| !self.parsed.contains_key(at)));
        let in_context = kept.iter().filter_map(|at| self.parsed.get(at)?.to_context_message()).collect();
        if summarised.is_empty() {
            return Added { summarised: None, in_context };
        }
        let (log, spans) =
            (Arc::new(self.log.clone()), Vec::from_iter(summarised.iter().map(|at| self.index[*at].span.clone())));
        let recall = move || -> Box<dyn Iterator<Item = Arc<Message>>> {
            let log = log.clone();
            Box::new(spans.clone().into_iter().filter_map(move |span| {
                let (kind, timestamp) = decode::entry(&log.read(span).ok()?)?;
                Entry { kind, timestamp, id: String::new(), parent_id: None }.to_context_message()
            }))
        };
        Added { summarised: Some(Arc::new(recall)), in_context }
    }

    /// The entries of this branch that continuing after `destination` leaves behind, oldest first.
    pub fn left_behind(&mut self, destination: Option<&str>) -> Result<Vec<Arc<Entry>>> {
        let destination = destination.map(|id| self.locate(id)).transpose()?;
        let shared: HashSet<usize> = self.index.ancestry(destination).collect();
        let left: Vec<usize> = self.branch().take_while(|at| !shared.contains(at)).collect();
        Ok(left.into_iter().rev().map(|at| self.load(at)).collect())
    }

    /// The label entry in force for each labelled entry, by the id of that entry. Labels hold across branches.
    pub(super) fn labels(&mut self) -> IndexMap<String, Arc<Entry>> {
        let mut labels = IndexMap::new();
        for at in 0..self.index.len() {
            if self.index[at].kind == Kind::Label
                && let entry = self.load(at)
                && let EntryKind::Label { target_id, label } = &entry.kind
            {
                match label.as_deref() {
                    None | Some("") => labels.shift_remove(target_id),
                    Some(_) => labels.insert(target_id.clone(), entry.clone()),
                };
            }
        }
        labels
    }

    pub fn stats(&mut self) -> SessionStats {
        let mut stats = SessionStats::default();
        for at in 0..self.index.len() {
            let kind = self.index[at].kind;
            stats.total_messages += usize::from(kind.is_message());
            stats.user_messages += usize::from(kind == Kind::User);
            stats.assistant_messages += usize::from(kind == Kind::Assistant);
            stats.tool_results += usize::from(kind == Kind::ToolResult);
            if kind.is_billed() {
                let entry = self.load(at);
                stats.usage += decode::usage(&entry.kind).unwrap_or_default();
                if let Some(Message::Assistant(reply)) = entry.message().map(Arc::as_ref) {
                    stats.tool_calls += reply.tool_calls().count();
                }
            }
        }
        stats
    }
}

fn custom(entry: &Entry, wanted: &str) -> Option<Value> {
    match &entry.kind {
        EntryKind::Custom { custom_type, data } if custom_type == wanted => Some(data.clone()),
        _ => None,
    }
}
