//! Where each entry lies and which is its parent. Damage is bridged here, so that the rest sees a sound tree.

use std::collections::{BTreeMap, HashMap};
use std::io;
use std::iter::successors;
use std::ops::{self, Range};
use std::path::Path;
use std::sync::Arc;

use serde::de::IgnoredAny;

use super::line::{self, Head, Kind};
use super::log::Log;

const MOST_WARNINGS: usize = 5;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Reading {
    /// Trusts a line that starts and ends like an entry.
    Quick,
    Thorough,
}

#[derive(Clone)]
pub struct Node {
    pub id: Arc<str>,
    pub parent: Option<usize>,
    pub kind: Kind,
    /// Its parent is not the one that its line names.
    pub relinked: bool,
    pub span: Range<u64>,
    line: u32,
}

#[derive(Clone, Default)]
pub struct Index {
    /// In the order of the file.
    nodes: Vec<Node>,
    by_id: HashMap<Arc<str>, usize>,
    /// For the id of an entry that was lost, the first entry that followed it.
    heirs: HashMap<String, usize>,
    /// The ids in the lines of the entries that had to give them up to later ones.
    given_up: HashMap<usize, Arc<str>>,
    newlines: u32,
    in_doubt: bool,
    /// How many bytes are indexed.
    pub end: u64,
    pub ends_mid_line: bool,
    pub cost: f64,
    pub damage: Damage,
}

/// What one pass has seen that only the end of the file can settle.
#[derive(Default)]
struct Loose {
    orphans: Vec<Orphan>,
    /// The parent of each damaged entry whose links were still legible.
    lost: HashMap<String, String>,
    /// The last entry before the latest damage that no orphan has been laid to.
    before_damage: Option<usize>,
}

struct Orphan {
    at: usize,
    parent_id: String,
    before_damage: Option<usize>,
}

impl ops::Index<usize> for Index {
    type Output = Node;

    fn index(&self, at: usize) -> &Node {
        &self.nodes[at]
    }
}

impl Index {
    pub fn len(&self) -> usize {
        self.nodes.len()
    }

    pub fn last(&self) -> Option<usize> {
        self.len().checked_sub(1)
    }

    pub fn find(&self, id: &str) -> Option<usize> {
        self.by_id.get(id).copied()
    }

    /// The id of the entry that took the place of a lost one.
    pub fn heir_of(&self, id: &str) -> Option<&str> {
        self.heirs.get(id).map(|&at| &*self[at].id)
    }

    /// How many entries go by another id than their line has.
    pub fn renamed_count(&self) -> usize {
        self.given_up.len()
    }

    pub fn is_renamed(&self, at: usize) -> bool {
        self.given_up.contains_key(&at)
    }

    /// The new id of the ancestor that the entry `at` knows as `id`, if that one was renamed.
    pub fn renamed_ancestor(&self, at: usize, id: &str) -> Option<&str> {
        let has_it = |up: &usize| **self.given_up.get(up).unwrap_or(&self[*up].id) == *id;
        let meant = self.ancestry(Some(at).filter(|_| self.renamed_count() > 0)).find(has_it)?;
        self.is_renamed(meant).then(|| &*self[meant].id)
    }

    /// `from`, its parent, and so on to the root.
    pub fn ancestry(&self, from: Option<usize>) -> impl Iterator<Item = usize> {
        successors(from, |&at| self[at].parent)
    }

    pub fn unused_id(&self) -> String {
        loop {
            let id = format!("{:08x}", fastrand::u32(..));
            if self.find(&id).is_none() {
                return id;
            }
        }
    }

    /// Whether there are signs of damage inside lines that a quick reading trusted.
    pub fn is_in_doubt(&self) -> bool {
        self.in_doubt
    }

    pub fn found_unreadable(&mut self, at: usize) {
        self.in_doubt = true;
        self.damage.note(self.nodes[at].line, Fault::Unreadable);
    }

    /// Indexes the part of `log` that is new.
    pub fn extend(&mut self, log: &Log, reading: Reading) -> io::Result<()> {
        let mut loose = Loose::default();
        let read = line::for_each(log.reader(self.end), log.size()?.saturating_sub(self.end), |whole| {
            let (indent, text) = line::trimmed(whole);
            if !text.is_empty() {
                let head = if reading == Reading::Quick { Head::quick(text) } else { Head::parse(text) };
                match head.filter(|head| !head.id.is_empty()) {
                    Some(head) => self.add(head, text, self.end + indent, &mut loose),
                    None => self.salvage(text, self.end + indent, &mut loose),
                }
            }
            self.end += whole.len() as u64;
            self.ends_mid_line = !whole.ends_with(b"\n");
            self.newlines += u32::from(!self.ends_mid_line);
        });
        self.adopt(&loose);
        read
    }

    fn add(&mut self, head: Head, text: &[u8], start: u64, loose: &mut Loose) {
        if head.kind == Kind::Header {
            return;
        }
        let at = self.len();
        let parent = head.parent.and_then(|id| {
            let found = self.last().filter(|&last| *self[last].id == *id).or_else(|| self.find(&id));
            if found.is_none() {
                loose.orphans.push(Orphan { at, parent_id: id.into(), before_damage: loose.before_damage.take() });
            }
            found
        });
        let id: Arc<str> = head.id.into();
        if let Some(earlier) = self.by_id.insert(id.clone(), at) {
            self.rename(earlier);
            self.in_doubt = true;
            self.damage.note(self.newlines + 1, Fault::SameId);
        }
        self.cost += line::cost(head.kind, text);
        let span = start..start + text.len() as u64;
        self.nodes.push(Node { id, parent, kind: head.kind, relinked: false, span, line: self.newlines + 1 });
    }

    /// As in Pi, an id means the last entry that has it. An earlier one gets another, the same at each reading.
    fn rename(&mut self, at: usize) {
        let mut id = format!("{}-{}", self[at].id, self[at].span.start);
        while self.find(&id).is_some() {
            id.push('0');
        }
        let old = std::mem::replace(&mut self.nodes[at].id, id.into());
        self.by_id.insert(self[at].id.clone(), at);
        self.given_up.entry(at).or_insert(old);
    }

    /// Finds the whole entries in a damaged line, such as one written straight after NUL bytes or half of another.
    fn salvage(&mut self, text: &[u8], start: u64, loose: &mut Loose) {
        self.damage.note(self.newlines + 1, Fault::Unreadable);
        loose.before_damage = self.last();
        let mut taken = 0;
        for from in memchr::memmem::find_iter(text, br#"{"type""#) {
            if from < taken {
                continue;
            }
            let mut values = serde_json::Deserializer::from_slice(&text[from..]).into_iter::<IgnoredAny>();
            let whole = values.next().and_then(Result::ok).map(|_| &text[from..from + values.byte_offset()]);
            match whole.and_then(|whole| Some((whole, Head::parse(whole)?))) {
                // Content blocks have a type too, and calls an id, but neither has a timestamp.
                Some((whole, head)) if !head.id.is_empty() && !head.timestamp.is_empty() => {
                    taken = from + whole.len();
                    self.add(head, whole, start + from as u64, loose);
                    if taken < text.len() {
                        loose.before_damage = self.last();
                    }
                }
                _ => {
                    if let Some(Head { id, parent: Some(parent), .. }) = Head::glance(&text[from..]) {
                        loose.lost.insert(id.into(), parent.into());
                    }
                }
            }
        }
    }

    /// Gives each orphan the parent it names if that came later, else the nearest ancestor that is left.
    fn adopt(&mut self, loose: &Loose) {
        let mut links_forward = false;
        for Orphan { at, parent_id, before_damage } in &loose.orphans {
            self.in_doubt = true;
            let named = self.find(parent_id);
            let lineage = successors(Some(parent_id), |id| loose.lost.get(*id)).take(loose.lost.len() + 1);
            let survivor = lineage.clone().find_map(|id| self.find(id));
            let is_no_descendant =
                |&other: &usize| (other < *at && !links_forward) || self.ancestry(Some(other)).all(|up| up != *at);
            let parent = survivor.into_iter().chain(*before_damage).chain((0..*at).rev()).find(is_no_descendant);
            links_forward |= parent > Some(*at);
            for lost in lineage.take_while(|id| !self.by_id.contains_key(id.as_str())) {
                self.heirs.entry(lost.clone()).or_insert(*at);
            }
            let node = &mut self.nodes[*at];
            node.parent = parent;
            node.relinked = named.is_none() || named != parent;
            if named.is_some() && node.relinked {
                self.damage.note(node.line, Fault::Cycle);
            } else if node.relinked && survivor.or(*before_damage).is_none() {
                self.damage.note(node.line, Fault::NoParent);
            }
        }
    }
}

#[derive(Clone, Copy)]
enum Fault {
    Unreadable,
    NoParent,
    Cycle,
    SameId,
}

/// What is wrong, by line number.
#[derive(Clone, Default)]
pub struct Damage(BTreeMap<u32, Fault>);

impl Damage {
    fn note(&mut self, line: u32, fault: Fault) {
        self.0.entry(line).or_insert(fault);
    }

    pub fn describe(&self, path: Option<&Path>) -> Vec<String> {
        let file = path.unwrap_or(Path::new("The session")).display();
        let describe = |(line, fault): (&u32, &Fault)| {
            let what = match fault {
                Fault::Unreadable => "is damaged. What could not be read was skipped; the rest of the history is kept",
                Fault::NoParent => "follows an entry that is missing, so it was joined to the history before it",
                Fault::Cycle => "names one of its own descendants as its parent, so it was joined to what precedes it",
                Fault::SameId => "has the id of an earlier entry. Both are kept, and the earlier goes by another id",
            };
            format!("{file}: line {line} {what}.")
        };
        let mut warnings: Vec<String> = self.0.iter().take(MOST_WARNINGS).map(describe).collect();
        if self.0.len() > MOST_WARNINGS {
            warnings.push(format!("{file}: {} more lines are damaged.", self.0.len() - MOST_WARNINGS));
        }
        warnings
    }
}
