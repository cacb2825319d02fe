//! A conversation as a tree of entries, in Pi's session file.
//!
//! A [`Session`] keeps the bytes in a `Log`, an `Index` of where each entry lies and which is its parent, and the
//! parsed [`Context`] that the model sees. Any other entry is read when it is asked for. [`store`] finds and lists
//! session files, and [`export`] writes them out.

mod branch;
mod context;
mod copy;
mod decode;
pub mod export;
mod index;
mod line;
mod log;
pub mod store;
#[cfg(test)]
pub(crate) mod tests;
mod upgrade;

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context as _, Result, bail, ensure};

pub use self::context::{Context, Item, project};
pub use self::decode::usage;
use self::index::{Index, Reading};
use self::line::Kind;
use self::log::{Change, Log};
use crate::os::names;
use crate::protocol::{Compaction, Entry, EntryKind, Message, SessionHeader, now_iso};

const VERSION: u32 = 3;
/// In characters. Labels have the same.
const LONGEST_NAME: usize = 1000;

#[derive(Clone, Debug, Default)]
pub struct NewSession {
    pub cwd: PathBuf,
    /// The folder for its file. `None` keeps the session in memory.
    pub dir: Option<PathBuf>,
    /// `None` makes one up.
    pub id: Option<String>,
    /// The file that it was forked from.
    pub parent: Option<PathBuf>,
}

impl NewSession {
    fn into_header_and_path(self) -> Result<(SessionHeader, Option<PathBuf>)> {
        let id = self.id.unwrap_or_else(|| uuid::Uuid::now_v7().to_string());
        let plain = |c: char| c.is_ascii_alphanumeric();
        ensure!(
            id.starts_with(plain) && id.ends_with(plain) && id.chars().all(|c| plain(c) || "._-".contains(c)),
            "{id:?} cannot be a session id. Use letters and digits, with '-', '_' or '.' between them."
        );
        ensure!(id.len() <= 200, "A session id becomes a file name, so it can have 200 characters at most.");
        ensure!(
            self.cwd.to_str().is_some(),
            "The name of the folder {} is not UTF-8, so a session cannot record it. Rename the folder.",
            names::shown(&self.cwd)
        );
        let timestamp = now_iso();
        let path = self.dir.map(|dir| dir.join(format!("{}_{id}.jsonl", timestamp.replace([':', '.'], "-"))));
        Ok((SessionHeader { version: Some(VERSION), id, timestamp, cwd: self.cwd, parent_session: self.parent }, path))
    }
}

#[derive(Clone)]
pub struct Session {
    header: SessionHeader,
    log: Log,
    index: Index,
    /// Where in the index the next entry's parent is.
    leaf: Option<usize>,
    context: Context,
    /// The entries of the context, by their place in the index.
    parsed: HashMap<usize, Arc<Entry>>,
    name: Option<String>,
    /// The warnings of the session that this one is a mended copy of.
    inherited_warnings: Vec<String>,
    /// See [`Self::take_race`].
    has_raced: bool,
}

impl Session {
    /// Its file appears with the first message from the user.
    pub fn create(new: NewSession) -> Result<Self> {
        let (header, path) = new.into_header_and_path()?;
        Self::read(Log::unsaved(path, line::of(&header)?))
    }

    /// Reads a session file without changing it.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        let log = Log::open(path).map_err(anyhow::Error::from);
        log.and_then(Self::read).with_context(|| format!("Cannot open the session {}", path.display()))
    }

    /// [`Self::open`], but a file that is missing or empty begins a session in `cwd`.
    pub fn open_or_create(path: impl AsRef<Path>, cwd: &Path) -> Result<Self> {
        let path = path.as_ref();
        if path.metadata().is_ok_and(|file| !file.is_file() || file.len() > 0) {
            return Self::open(path);
        }
        let (header, _) = NewSession { cwd: cwd.to_owned(), ..NewSession::default() }.into_header_and_path()?;
        Self::read(Log::unsaved(Some(path.to_owned()), line::of(&header)?))
    }

    /// [`Self::open`] at `leaf`, to read or copy its entries. It gets no context, which may be most of the file.
    pub fn open_tree(path: &Path, leaf: Option<&str>) -> Result<Self> {
        let read = || {
            let mut session = Self::unread(Log::open(path)?)?;
            session.read_more(Reading::Thorough)?;
            session.leaf = leaf.map(|id| session.locate(id)).transpose()?;
            anyhow::Ok(session)
        };
        read().with_context(|| format!("Cannot read the session {}", path.display()))
    }

    fn unread(mut log: Log) -> Result<Self> {
        let mut header = line::header(log.reader(0))?;
        if header.version.unwrap_or(1) < VERSION {
            log.stage(upgrade::upgrade(log.reader(0), &header)?);
            header.version = Some(VERSION);
        }
        let (index, leaf, context, parsed, name, inherited_warnings, has_raced) = Default::default();
        Ok(Self { header, log, index, leaf, context, parsed, name, inherited_warnings, has_raced })
    }

    fn read(log: Log) -> Result<Self> {
        let mut session = Self::unread(log)?;
        session.read_all(Reading::Quick)?;
        if session.index.is_in_doubt() {
            session.read_all(Reading::Thorough)?;
        }
        Ok(session)
    }

    fn read_all(&mut self, reading: Reading) -> Result<()> {
        self.index = Index::default();
        self.parsed.clear();
        self.read_more(reading)?;
        self.move_to(self.index.last());
        Ok(())
    }

    fn read_more(&mut self, reading: Reading) -> Result<()> {
        let known = self.index.len();
        self.index.extend(&self.log, reading)?;
        if let Some(at) = (known..self.index.len()).rfind(|&at| self.index[at].kind == Kind::Name)
            && let EntryKind::SessionInfo { name } = &self.load(at).kind
        {
            self.name = decode::name(name.as_deref());
        }
        Ok(())
    }

    pub fn header(&self) -> &SessionHeader {
        &self.header
    }

    /// Where the session is saved, or will be once it has a message.
    pub fn path(&self) -> Option<&Path> {
        self.log.path()
    }

    pub fn name(&self) -> Option<&str> {
        self.name.as_deref()
    }

    /// US dollars, over every branch.
    pub fn cost(&self) -> f64 {
        self.index.cost
    }

    /// The damage found so far, line by line.
    pub fn warnings(&self) -> Vec<String> {
        [self.inherited_warnings.clone(), self.index.damage.describe(self.path())].concat()
    }

    /// Adds an entry after the leaf, and has written it when it returns. On an error the session is as it was.
    pub fn append(&mut self, kind: EntryKind) -> Result<Arc<Entry>> {
        if self.catch_up()? {
            self.has_raced |= self.says_more(self.index.last(), self.leaf);
        }
        let id = self.index.unused_id();
        let kind = self.checked(kind, &id)?;
        let parent_id = self.leaf_id().map(str::to_owned);
        let entry = Arc::new(Entry { kind, id, parent_id, timestamp: now_iso() });
        let mut bytes = line::of_entry(&entry)?;
        if self.index.ends_mid_line {
            bytes.insert(0, b'\n');
        }
        let speaks = entry.message().is_some_and(|said| matches!(**said, Message::User(_) | Message::Assistant(_)));
        self.log.append(&bytes, speaks).with_context(|| self.cannot_save())?;
        self.read_more(Reading::Thorough)?;

        let at = self.index.find(&entry.id).with_context(|| self.cannot_save())?;
        self.parsed.insert(at, entry.clone());
        if matches!(entry.kind, EntryKind::Compaction(_) | EntryKind::ContextEdit { .. }) {
            self.move_to(Some(at));
        } else {
            self.leaf = Some(at);
            self.context.push(entry.clone());
        }
        Ok(entry)
    }

    /// Gives a session that is still in memory its file.
    pub fn save(&mut self) -> Result<()> {
        self.log.append(b"", true).with_context(|| self.cannot_save())
    }

    /// Loads what another program has added to the file, and continues from there unless that would leave messages
    /// behind. Says whether there was any.
    pub fn refresh(&mut self) -> Result<bool> {
        let changed = self.catch_up()?;
        let last = self.index.last();
        if changed && self.says_more(self.leaf, last) {
            self.has_raced |= self.says_more(last, self.leaf);
        } else if changed {
            self.move_to(last);
        }
        Ok(changed)
    }

    /// Whether another program's messages have ended up on another branch since this was last asked.
    pub fn take_race(&mut self) -> bool {
        std::mem::take(&mut self.has_raced)
    }

    /// Whether the way to `leaf` has a prompt or a reply that the way to `other` lacks.
    fn says_more(&self, leaf: Option<usize>, other: Option<usize>) -> bool {
        let shared: HashSet<usize> = self.index.ancestry(other).collect();
        self.index.ancestry(leaf).take_while(|at| !shared.contains(at)).any(|at| self.index[at].kind.speaks())
    }

    /// Indexes what others wrote but keeps the leaf, so that their entries cannot come between a call and its result.
    fn catch_up(&mut self) -> Result<bool> {
        let known = self.index.len();
        match self.log.change(self.index.end).with_context(|| self.cannot_save())? {
            Change::None => {}
            Change::Grew => {
                let renamed = self.index.renamed_count();
                self.read_more(Reading::Thorough)?;
                if self.index.renamed_count() > renamed {
                    self.parsed.clear();
                    self.move_to(self.leaf);
                }
            }
            Change::Replaced(path) => {
                let mut reopened = Self::open(path)?;
                if let Some(leaf) = self.leaf_id().and_then(|id| reopened.index.find(id)) {
                    reopened.move_to(Some(leaf));
                }
                *self = reopened;
                return Ok(true);
            }
        }
        Ok(self.index.len() > known)
    }

    fn cannot_save(&self) -> String {
        cannot_save_to(self.path().unwrap_or(Path::new("memory")))
    }

    /// `kind` as it is stored, unless Pi would refuse it.
    fn checked(&mut self, kind: EntryKind, id: &str) -> Result<EntryKind> {
        if let EntryKind::SessionInfo { name: Some(text) } | EntryKind::Label { label: Some(text), .. } = &kind {
            let fits = text.chars().count() <= LONGEST_NAME;
            ensure!(fits, "A name or label can have {LONGEST_NAME} characters. Give a shorter one.");
        }
        Ok(match kind {
            // A compaction that keeps nothing names itself.
            EntryKind::Compaction(compaction) if compaction.first_kept_entry_id.is_empty() => {
                EntryKind::Compaction(Compaction { first_kept_entry_id: id.to_owned(), ..compaction })
            }
            EntryKind::SessionInfo { name } => {
                let name = name.unwrap_or_default();
                let lines: Vec<&str> = name.trim().split(['\r', '\n']).filter(|line| !line.is_empty()).collect();
                EntryKind::SessionInfo { name: Some(lines.join(" ")) }
            }
            EntryKind::Label { ref target_id, .. } => self.locate(target_id).map(|_| kind)?,
            EntryKind::ContextEdit { target_id, replacement } => {
                let at = self.locate(&target_id)?;
                ensure!(self.branch().any(|on| on == at), "Entry {target_id} is not on the current branch.");
                let replacement = context::checked_replacement(&self.load(at), replacement)?;
                EntryKind::ContextEdit { target_id, replacement }
            }
            EntryKind::Unknown => bail!("An entry needs a type."),
            kind => kind,
        })
    }

    fn locate(&self, id: &str) -> Result<usize> {
        self.index.find(id).with_context(|| format!("Entry {id} not found"))
    }

    /// The entry at a place in the index. One that turns out to be damaged is noted, and reads as unknown.
    fn load(&mut self, at: usize) -> Arc<Entry> {
        if let Some(entry) = self.parsed.get(&at) {
            return entry.clone();
        }
        let node = &self.index[at];
        let decoded = self.log.read(node.span.clone()).ok().and_then(|bytes| decode::entry(&bytes));
        let (id, parent_id) = (node.id.to_string(), node.parent.map(|parent| self.index[parent].id.to_string()));
        let (mut kind, timestamp) = decoded.unwrap_or_else(|| {
            self.index.found_unreadable(at);
            (EntryKind::Unknown, String::new())
        });
        if let EntryKind::Compaction(Compaction { first_kept_entry_id: named, .. })
        | EntryKind::ContextEdit { target_id: named, .. } = &mut kind
            && let Some(renamed) = self.index.renamed_ancestor(at, named)
        {
            *named = renamed.to_owned();
        }
        if let EntryKind::Compaction(compaction) = &mut kind
            && let Some(heir) = self.index.heir_of(&compaction.first_kept_entry_id)
        {
            compaction.first_kept_entry_id = heir.to_owned();
        }
        Arc::new(Entry { kind, id, parent_id, timestamp })
    }
}

fn cannot_save_to(path: &Path) -> String {
    format!("Cannot save the session to {}; check the free space and permissions there", path.display())
}
