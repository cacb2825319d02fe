//! The project as it was when last looked at. A sweep looks again, saves what is new, and gives the differences.

use std::collections::{BTreeSet, HashMap};
use std::ffi::OsString;
use std::fs;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::io::{self, ErrorKind};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, SystemTime};

use anyhow::{Result, ensure};
use git2::{ObjectType, Odb, Oid, Repository};
use rayon::prelude::*;

use super::change::{Change, State};
use super::ignores::{self, Ignores};
use super::lender;
use super::store::{self, MOST_FILE_BYTES, Store};
use crate::os::files;
use crate::os::watch::Watch;

const MOST_IN_A_REPOSITORY: usize = 1_000_000;
const MOST_ELSEWHERE: usize = 50_000;
/// What one sweep may copy. A file counts as a block at least, and the second half is for small files only.
const MOST_COPIED_BYTES: u64 = 128 << 20;
const BLOCK: u64 = 4 << 10;
const SMALL: u64 = 256 << 10;
/// A watch slows the exit of the process, so it is begun only once looking has cost about as much.
const WATCHED_AFTER: usize = 2_000;
const FOLDERS_AT_ONCE: usize = 256;
const FOLDERS_PER_THREAD: usize = 16;
/// A file that changed this recently may change again and keep its times.
const TICK: Duration = Duration::from_millis(20);
const COARSE_TICK: Duration = Duration::from_secs(2);

#[derive(Clone, Copy)]
pub struct Known {
    pub stamp: u64,
    pub state: State,
    /// Whether it must be read again even if its stamp is the same.
    pub is_unsure: bool,
    /// Decided once, so that a change to the rules cannot pass for a file that came or went.
    pub is_ignored: bool,
}

impl Known {
    pub fn unseen(state: State) -> Self {
        Self { stamp: 0, state, is_unsure: false, is_ignored: false }
    }
}

/// What changes whenever a file does, as far as git's index has it too.
pub fn stamp(inode: u32, size: u32, modified: (i64, i64), changed: (i64, i64)) -> u64 {
    BuildHasherDefault::<DefaultHasher>::default().hash_one((inode, size, modified, changed))
}

#[derive(Default)]
struct Folder {
    entries: HashMap<OsString, Known>,
    /// It could not be listed, so what seems new in it may be old.
    is_partial: bool,
}

/// One entry of a folder, as it is now.
struct Seen {
    name: OsString,
    kind: fs::FileType,
    mode: u32,
    size: u64,
    stamp: u64,
    is_recent: bool,
}

pub struct Tree {
    pub root: PathBuf,
    pub lender: Option<Odb<'static>>,
    folders: HashMap<PathBuf, Folder>,
    ignores: Ignores,
    /// pim's own files, which may lie inside the project.
    private: Vec<PathBuf>,
    entries: usize,
    most_entries: usize,
    /// Entries looked at, over all sweeps.
    looked_at: usize,
    watch: Option<Watch>,
    may_watch: bool,
}

struct Sweep<'a> {
    store: &'a mut Store,
    /// By depth: a folder's parent says whether it is still one.
    pending: BTreeSet<(usize, PathBuf)>,
    changes: Vec<Change>,
    copied: u64,
}

impl Tree {
    /// The repository that `cwd` is part of, or else `cwd`. What its first sweep gives are not changes.
    pub fn new(cwd: &Path, home: &Path, private: Vec<PathBuf>, store: &Store) -> Result<Self> {
        ensure!(!home.starts_with(cwd), "this is a home folder, or holds one");
        let found = Repository::discover(cwd).ok().and_then(|repository| {
            let top = files::real_path(repository.workdir()?);
            let inside = cwd.strip_prefix(&top).ok()?;
            let is_apart = home.starts_with(&top) || cwd != top && repository.is_path_ignored(inside).ok()?;
            (!is_apart).then_some((top, repository))
        });
        let (root, repository) = found.map_or_else(|| (cwd.to_owned(), None), |(top, found)| (top, Some(found)));
        let mut tree = Self {
            lender: repository.as_ref().and_then(|repository| lender::objects(repository, &store.folder).ok()),
            folders: HashMap::from([(root.clone(), Folder::default())]),
            ignores: Ignores::new(&root, repository.as_ref().map(|found| found.commondir().join("info/exclude"))),
            most_entries: if repository.is_some() { MOST_IN_A_REPOSITORY } else { MOST_ELSEWHERE },
            root,
            private,
            entries: 0,
            looked_at: 0,
            watch: None,
            may_watch: true,
        };
        if let (Some(repository), Some(objects)) = (repository, tree.lender.take()) {
            // With an index that libgit2 cannot read, files are copied like any others.
            _ = lender::tracked(&repository, &objects, home, |folder, files| {
                tree.assume(tree.root.join(folder), files)
            });
            tree.lender = Some(objects);
        }
        Ok(tree)
    }

    fn assume(&mut self, path: PathBuf, files: Vec<(OsString, Known)>) {
        if let (false, Some(parent), Some(name)) = (self.folders.contains_key(&path), path.parent(), path.file_name()) {
            self.assume(parent.to_owned(), vec![(name.to_owned(), Known::unseen(State::Folder { mode: 0 }))]);
        }
        let entries = &mut self.folders.entry(path).or_default().entries;
        self.entries -= entries.len();
        entries.extend(files);
        self.entries += entries.len();
    }

    pub fn is_watched(&self) -> bool {
        self.watch.is_some()
    }

    #[cfg(test)]
    pub fn watch_from_now(&mut self) {
        self.looked_at = WATCHED_AFTER;
    }

    pub fn sweep(&mut self, store: &mut Store) -> Result<Vec<Change>> {
        let changed = self.watch.as_mut().and_then(Watch::changed);
        if self.looked_at + self.entries >= WATCHED_AFTER && std::mem::take(&mut self.may_watch) {
            self.watch = Watch::new().ok();
        }
        let suspects = changed.unwrap_or_else(|| self.folders.keys().cloned().collect());
        let pending = suspects.into_iter().map(with_depth).collect();
        let mut sweep = Sweep { store, pending, changes: Vec::new(), copied: 0 };
        while let Some(&(depth, _)) = sweep.pending.first() {
            let next =
                || sweep.pending.first().is_some_and(|(next, _)| *next == depth).then(|| sweep.pending.pop_first())?;
            let level = std::iter::from_fn(next).map(|(_, path)| path).filter(|path| self.folders.contains_key(path));
            let batch = Vec::from_iter(level.take(FOLDERS_AT_ONCE));
            for (folder, listing) in batch.iter().zip(self.list_all(&batch)) {
                self.compare(folder, listing, &mut sweep);
                ensure!(self.entries <= self.most_entries, "the folder has over {} files", self.most_entries);
            }
        }
        Ok(sweep.changes)
    }

    fn list_all(&mut self, folders: &[PathBuf]) -> Vec<io::Result<Vec<Seen>>> {
        let (watch, root, is_blind) = (self.watch.as_ref(), &self.root, AtomicBool::new(false));
        let watch_and_list = |folder: &PathBuf| {
            // Its parent's watch tells when a folder that is gone or closed comes back.
            let is_passing = |kind| folder != root && matches!(kind, ErrorKind::NotFound | ErrorKind::PermissionDenied);
            if watch.is_some_and(|watch| watch.add(folder).is_err_and(|error| !is_passing(error.kind()))) {
                is_blind.store(true, Ordering::Relaxed);
            }
            list(folder)
        };
        let listings = if folders.len() > FOLDERS_PER_THREAD {
            folders.par_iter().map(watch_and_list).collect()
        } else {
            folders.iter().map(watch_and_list).collect()
        };
        self.watch.take_if(|_| is_blind.into_inner());
        listings
    }

    fn compare(&mut self, path: &Path, listing: io::Result<Vec<Seen>>, sweep: &mut Sweep) {
        let Some(folder) = self.folders.get_mut(path) else { return };
        let listing = match listing {
            Ok(listing) => listing,
            Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => Vec::new(),
            Err(_) => return folder.is_partial = true,
        };
        let Folder { entries: mut old, is_partial } = std::mem::take(folder);
        let rules = listing.iter().find(|seen| seen.name == ignores::FILE).map(|seen| (seen.stamp, false));
        if rules != old.get(std::ffi::OsStr::new(ignores::FILE)).map(|known| (known.stamp, known.is_unsure)) {
            self.ignores.forget();
        }
        self.looked_at += listing.len();
        self.entries -= old.len();
        let mut entries = HashMap::with_capacity(listing.len());
        for seen in listing {
            let known = match old.remove(&seen.name) {
                Some(mut known) if known.stamp == seen.stamp && !known.is_unsure => {
                    // The index has only part of the mode.
                    if let State::File { mode, .. } = &mut known.state {
                        *mode = seen.mode;
                    }
                    Some(known)
                }
                known => self.examine(path.join(&seen.name), &seen, known, is_partial, sweep),
            };
            entries.extend(known.map(|known| (seen.name, known)));
        }
        self.entries += entries.len();
        self.folders.insert(path.to_owned(), Folder { entries, is_partial: false });
        old.into_iter().for_each(|(name, known)| self.drop_entry(path.join(name), known, sweep));
    }

    /// An entry that is new, or may have changed. `None` if it is no part of the project.
    fn examine(
        &mut self,
        path: PathBuf,
        seen: &Seen,
        old: Option<Known>,
        may_be_old: bool,
        sweep: &mut Sweep,
    ) -> Option<Known> {
        if self.private.contains(&path) {
            return None;
        }
        let before = old.map_or(if may_be_old { State::Unsaved } else { State::Absent }, |old| old.state);
        let is_ignored = old.map_or_else(|| self.ignores.covers(&path, seen.kind.is_dir()), |old| old.is_ignored);
        let after = match seen.kind.is_dir() {
            _ if is_ignored => State::Unsaved,
            true => State::Folder { mode: seen.mode },
            false => sweep.save(&path, seen, before).unwrap_or(State::Unsaved),
        };
        if after.is_folder() {
            let is_partial = old.is_none() && may_be_old;
            self.folders.entry(path.clone()).or_insert_with(|| Folder { is_partial, ..Folder::default() });
            sweep.pending.insert(with_depth(path.clone()));
        } else {
            self.drop_contents(&path, sweep);
        }
        if before != after || after == State::Unsaved && !seen.kind.is_dir() {
            sweep.changes.push(Change { path, before, after });
        }
        Some(Known {
            stamp: seen.stamp,
            state: after,
            is_unsure: seen.is_recent && after != State::Unsaved,
            is_ignored,
        })
    }

    fn drop_entry(&mut self, path: PathBuf, known: Known, sweep: &mut Sweep) {
        self.drop_contents(&path, sweep);
        sweep.changes.push(Change { path, before: known.state, after: State::Absent });
    }

    fn drop_contents(&mut self, path: &Path, sweep: &mut Sweep) {
        let entries = self.folders.remove(path).unwrap_or_default().entries;
        self.entries -= entries.len();
        entries.into_iter().for_each(|(name, known)| self.drop_entry(path.join(name), known, sweep));
    }
}

impl Sweep<'_> {
    fn save(&mut self, path: &Path, seen: &Seen, before: State) -> Option<State> {
        let (is_link, cost) = (seen.kind.is_symlink(), seen.size.max(BLOCK));
        let has_room = self.copied + cost <= if seen.size > SMALL { MOST_COPIED_BYTES / 2 } else { MOST_COPIED_BYTES };
        let alike = before.blob().filter(|blob| u64::from(blob.size) == seen.size);
        if !(is_link || seen.kind.is_file()) || seen.size > MOST_FILE_BYTES || !has_room && alike.is_none() {
            return None;
        }
        let bytes = store::content(path, is_link)?;
        let blob = alike.filter(|blob| Oid::hash_object(ObjectType::Blob, &bytes) == Ok(blob.id)).or_else(|| {
            self.copied += cost;
            has_room.then(|| self.store.write(&bytes).ok())?
        })?;
        Some(if is_link { State::Link { blob } } else { State::File { blob, mode: seen.mode } })
    }
}

fn with_depth(folder: PathBuf) -> (usize, PathBuf) {
    (folder.components().count(), folder)
}

fn list(folder: &Path) -> io::Result<Vec<Seen>> {
    let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
    let mut listing = Vec::new();
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        let found = match entry.metadata() {
            Err(error) if error.kind() == ErrorKind::NotFound => continue,
            found => found?,
        };
        let (modified, changed) = ((found.mtime(), found.mtime_nsec()), (found.ctime(), found.ctime_nsec()));
        let tick = if changed.1 == 0 { COARSE_TICK } else { TICK };
        listing.push(Seen {
            name: entry.file_name(),
            kind: found.file_type(),
            mode: store::permissions(&found),
            size: found.len(),
            stamp: stamp(found.ino() as u32, found.len() as u32, modified, changed),
            is_recent: Duration::new(changed.0.unsigned_abs(), changed.1 as u32) + tick > now,
        });
    }
    Ok(listing)
}
