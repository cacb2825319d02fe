//! Copies of a session. They are made from its lines, so entries and fields that pim does not know survive.

use std::collections::{HashMap, HashSet};
use std::io::Write;

use anyhow::{Context, Result};
use bstr::ByteSlice;
use serde_json::value::{RawValue, to_raw_value};
use serde_json::{Value, json};

use super::line::{self, Head, Kind};
use super::log::Log;
use super::{NewSession, Session, VERSION, cannot_save_to, decode};
use crate::protocol::{Entry, EntryKind, SessionHeader, StoredEntries, nesting, surrogates};

impl Session {
    /// Every entry of every branch, or those written after `since`.
    pub fn stored(&mut self, since: Option<&str>) -> Result<StoredEntries> {
        let first = since.map_or(Ok(0), |id| self.locate(id).map(|at| at + 1))?;
        let mut entries = Vec::new();
        self.intact_lines(first, |line| {
            entries.extend(as_raw(&line));
            Ok(())
        })?;
        Ok(StoredEntries { entries, leaf_id: self.leaf_id().map(str::to_owned) })
    }

    /// The reverse of [`Self::stored`]: a session in memory.
    pub fn from_entries(header: SessionHeader, stored: StoredEntries) -> Result<Self> {
        let mut bytes = line::of(&SessionHeader { version: Some(VERSION), ..header })?;
        for entry in stored.entries {
            bytes.extend(line::of(&entry)?);
        }
        let mut session = Self::read(Log::unsaved(None, bytes))?;
        session.set_leaf(stored.leaf_id.as_deref())?;
        Ok(session)
    }

    /// A new session with every branch of this one. It warns of the damaged lines that it lacks.
    pub fn copy_into(&mut self, new: NewSession) -> Result<Self> {
        let speaks = (0..self.index.len()).any(|at| self.index[at].kind.speaks());
        let copy = Self::filled(new, speaks, |out| self.intact_lines(0, |line| Ok(out.write_all(&line)?)))?;
        Ok(Self { inherited_warnings: self.warnings(), ..copy })
    }

    /// A new session with the branch that ends at `leaf`, and the labels on it. `None` takes no entries.
    pub fn branch_off(&mut self, leaf: Option<&str>, new: NewSession) -> Result<Self> {
        let leaf = leaf.map(|id| self.locate(id)).transpose()?;
        Self::filled(new, self.says_more(leaf, None), |out| {
            // Label entries on the branch may be outdated by ones elsewhere, so those in force are written anew.
            let copied = self.copy_branch(leaf, |kind| kind != Kind::Label, out)?;
            let mut parent_id = copied.last().map(|&at| self.index[at].id.to_string());
            let copied: HashSet<usize> = copied.into_iter().collect();
            for (target_id, label) in self.labels() {
                if self.index.find(&target_id).is_some_and(|at| copied.contains(&at)) {
                    let label = Entry { parent_id: parent_id.replace(label.id.clone()), ..Entry::clone(&label) };
                    out.write_all(&line::of_entry(&label)?)?;
                }
            }
            Ok(())
        })
    }

    /// A new session with the lines that `fill` writes. They go straight to its file if it is `worth_a_file`.
    fn filled(new: NewSession, worth_a_file: bool, fill: impl FnOnce(&mut dyn Write) -> Result<()>) -> Result<Self> {
        let (header, path) = new.into_header_and_path()?;
        let mut bytes = line::of(&header)?;
        Self::read(match path {
            Some(path) if worth_a_file => Log::create(&path, |out| {
                out.write_all(&bytes)?;
                fill(out)
            })
            .with_context(|| cannot_save_to(&path))?,
            path => fill(&mut bytes).map(|()| Log::unsaved(path, bytes))?,
        })
    }

    /// Writes the `wanted` entries of a branch as one chain, and says which they were.
    pub(super) fn copy_branch(
        &mut self,
        leaf: Option<usize>,
        wanted: impl Fn(Kind) -> bool,
        out: &mut dyn Write,
    ) -> Result<Vec<usize>> {
        let branch: Vec<usize> = self.index.ancestry(leaf).collect();
        let (mut copied, mut skipped, mut successors) = (Vec::new(), Vec::new(), HashMap::new());
        for at in branch.into_iter().rev() {
            let line = self.log.read(self.index[at].span.clone())?;
            if !wanted(self.index[at].kind) || Head::parse(&line).is_none() {
                skipped.push(at);
                continue;
            }
            successors.extend(skipped.drain(..).map(|skipped| (skipped, at)));
            out.write_all(&self.relinked(line, at, copied.last().copied(), &successors)?)?;
            copied.push(at);
        }
        Ok(copied)
    }

    /// The lines of the entries from `first` on, without the damaged ones and with their links mended.
    fn intact_lines(&mut self, first: usize, mut visit: impl FnMut(Vec<u8>) -> Result<()>) -> Result<()> {
        let mut damaged = HashSet::new();
        for at in first..self.index.len() {
            let line = self.log.read(self.index[at].span.clone())?;
            if Head::parse(&line).is_none() {
                self.index.found_unreadable(at);
                damaged.insert(at);
                continue;
            }
            let parent = self.index.ancestry(Some(at)).skip(1).find(|up| !damaged.contains(up));
            visit(self.relinked(line, at, parent, &HashMap::new())?)?;
        }
        Ok(())
    }

    /// `line` under `parent`, with the ids that the index has. A compaction whose first kept entry is left out keeps
    /// from that entry's successor.
    fn relinked(
        &mut self,
        mut line: Vec<u8>,
        at: usize,
        parent: Option<usize>,
        successors: &HashMap<usize, usize>,
    ) -> Result<Vec<u8>> {
        let node = &self.index[at];
        let is_renamed = parent.into_iter().chain([at]).any(|at| self.index.is_renamed(at));
        let names_another = node.kind == Kind::Compaction || node.kind == Kind::Other && self.index.renamed_count() > 0;
        if node.parent == parent && !node.relinked && !is_renamed && !names_another {
            line.push(b'\n');
            return Ok(line);
        }
        let mut fields: Value = decode::json(&line).with_context(|| format!("Cannot copy entry {}", node.id))?;
        fields["id"] = json!(node.id);
        fields["parentId"] = json!(parent.map(|parent| &self.index[parent].id));
        match &self.load(at).kind {
            EntryKind::Compaction(compaction) if let Some(kept) = self.index.find(&compaction.first_kept_entry_id) => {
                fields["firstKeptEntryId"] = json!(self.index[*successors.get(&kept).unwrap_or(&kept)].id);
            }
            EntryKind::ContextEdit { target_id, .. } => fields["targetId"] = json!(target_id),
            _ => {}
        }
        Ok(line::of(&fields)?)
    }
}

/// JSON that any reader takes. Only a line that would be refused is written anew.
fn as_raw(line: &[u8]) -> Option<Box<RawValue>> {
    let text = line.to_str_lossy();
    let text = surrogates::mended(&text);
    let may_be_deep = memchr::memchr2_iter(b'[', b'{', line).nth(nesting::DEEPEST).is_some();
    if may_be_deep && serde_json::from_str::<Value>(&text).is_err() {
        return to_raw_value(&nesting::flattened(&text).ok()?).ok();
    }
    serde_json::from_str(&text).ok()
}
