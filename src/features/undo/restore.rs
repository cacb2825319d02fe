//! Works out how to take changes back around whatever happened since, and does it so that a crash loses nothing.
//!
//! What is about to be replaced is in the store, and the restore is on record, before the first file is touched. Each
//! file is then replaced by one rename. So `/undo` can finish a restore that was cut short, and `/redo` can reverse it.

use std::collections::{BTreeSet, HashMap};
use std::ffi::OsStr;
use std::fs::{self, OpenOptions, Permissions};
use std::io::{ErrorKind, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{MetadataExt, OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use git2::{MergeFileInput, merge_file};

use super::change::{Blob, Change, State, by_path};
use super::journal::{Restore, Step};
use super::recorder::Recorder;
use super::store::Store;
use crate::os::files;

/// Always the same name, so that the next restore clears away what a crash left.
const DRAFT: &str = ".pim-undo";
pub const CONFLICT: &str = "changed since";
const UNSAVED: &str = "ignored, too large or unreadable";
const PRUNED: &str = "its checkpoint is too old";

#[derive(Clone, Debug, Default)]
pub struct Plan {
    /// From what is on disk now.
    pub changes: Vec<Change>,
    /// What stays as it is, and why.
    pub left: Vec<(PathBuf, String)>,
}

impl Plan {
    /// Reverses `back`, then repeats `forward`. Both are oldest first.
    pub fn between(store: &mut Store, back: &[Step], forward: &[Step]) -> Self {
        let reversed = back.iter().flat_map(|step| &step.changes).rev().map(Change::reversed);
        Self::new(store, reversed.chain(forward.iter().flat_map(|step| step.changes.clone())))
    }

    pub fn new(store: &mut Store, wanted: impl IntoIterator<Item = Change>) -> Self {
        let mut plan = Self::default();
        for (path, chain) in by_path(wanted) {
            let before = store.capture(&path);
            match chain.iter().try_fold(before, |now, change| carry_over(store, now, change)) {
                Ok(after) if after == before => {}
                Ok(after) if after.blob().is_none_or(|blob| store.has(blob)) => {
                    plan.changes.push(Change { path, before, after })
                }
                Ok(_) => plan.left.push((path, PRUNED.into())),
                Err(why) => plan.left.push((path, why.into())),
            }
        }
        plan.add_missing_folders(store);
        plan.spare_occupied_folders();
        plan
    }

    /// A folder cannot go while something in it stays, so the preview must not say that it will.
    fn spare_occupied_folders(&mut self) {
        // What is in a folder comes after it, and is settled first.
        for at in (0..self.changes.len()).rev() {
            let Change { path, before, after } = &self.changes[at];
            let stays = |entry: fs::DirEntry| {
                let inner = entry.path();
                entry.file_name() != DRAFT && self.changes.binary_search_by(|change| change.path.cmp(&inner)).is_err()
            };
            if before.is_folder() && !after.is_folder() && fs::read_dir(path).is_ok_and(|all| all.flatten().any(stays))
            {
                let Change { path, after, .. } = self.changes.remove(at);
                self.left.extend((after != State::Absent).then(|| (path, CONFLICT.into())));
            }
        }
    }

    /// A file that comes back may need folders that the user has removed. As part of the plan, they can be redone too.
    fn add_missing_folders(&mut self, store: &mut Store) {
        let kept = self.changes.iter().filter(|change| change.after != State::Absent);
        let needed = BTreeSet::from_iter(kept.flat_map(|change| change.path.ancestors().skip(1)).map(Path::to_owned));
        // What each will be. Parents come first.
        let mut states: HashMap<&Path, State> = HashMap::new();
        for path in &needed {
            let (place, before) = (self.changes.binary_search_by(|change| change.path.cmp(path)), store.capture(path));
            let mut after = place.map_or(before, |at| self.changes[at].after);
            let parent = path.parent().and_then(|parent| states.get(parent)).filter(|parent| parent.is_folder());
            if let (State::Absent, Some(&like_parent)) = (after, parent) {
                after = if before.is_folder() { before } else { like_parent };
                let replaced = place.map_or_else(|at| at..at, |at| at..at + 1);
                self.changes.splice(replaced, (before != after).then(|| Change { path: path.clone(), before, after }));
            }
            states.insert(path, after);
        }
    }
}

/// What `change` makes of a path that is at `now`.
fn carry_over(store: &mut Store, now: State, change: &Change) -> Result<State, &'static str> {
    use State::*;
    match (now, change.before, change.after) {
        _ if !change.is_saved() => Err(UNSAVED),
        (now, from, to) if now == from || now == to => Ok(to),
        (Folder { .. }, _, Folder { .. }) => Ok(now),
        (Folder { .. }, Folder { .. }, to) => Ok(to),
        // One rename cannot put a file in a folder's place, so a crash may come between the two.
        (Absent, from, to) if from.is_folder() != to.is_folder() => Ok(to),
        (File { blob, mode }, File { blob: from, mode: from_mode }, File { blob: to, mode: to_mode }) => {
            Ok(File { blob: merge(store, from, blob, to)?, mode: if mode == from_mode { to_mode } else { mode } })
        }
        _ => Err(CONFLICT),
    }
}

fn merge(store: &mut Store, base: Blob, ours: Blob, theirs: Blob) -> Result<Blob, &'static str> {
    if base == theirs || base == ours || ours == theirs {
        return Ok(if base == theirs { ours } else { theirs });
    }
    let [Ok(base), Ok(ours), Ok(theirs)] = [base, ours, theirs].map(|blob| store.read(blob)) else {
        return Err(PRUNED);
    };
    let [base, ours, theirs] = [&base, &ours, &theirs].map(|bytes| {
        let mut input = MergeFileInput::new();
        input.content(bytes);
        input
    });
    let merged = merge_file(&base, &ours, &theirs, None).ok().filter(|merged| merged.is_automergeable());
    store.write(merged.ok_or(CONFLICT)?.content()).map_err(|_| UNSAVED)
}

/// Which restore is being written, and which way.
pub enum Way {
    New(Restore),
    Finish,
    Reverse,
}

impl Recorder {
    /// Writes `changes`, and gives those that were made and those that could not be.
    pub fn restore(&mut self, way: Way, changes: Vec<Change>) -> Result<Plan> {
        self.catch_up()?;
        let _alone = self.store.lock()?;
        let mut restores = self.journal.restores()?;
        if let Way::New(restore) = &way {
            restores.push(Restore { changes: changes.clone(), ..restore.clone() });
        }
        let last = restores.len().checked_sub(1).context("The record of that restore has been pruned.")?;
        restores[last].is_midway = true;
        self.journal.set_restores(&restores).context("Nothing was changed, since the restore cannot be recorded")?;

        let restore = &mut restores[last];
        let folders = BTreeSet::from_iter(restore.changes.iter().filter_map(|change| change.path.parent()));
        folders.into_iter().for_each(|folder| _ = fs::remove_file(folder.join(DRAFT)));
        let done = apply(&mut self.store, changes);
        self.overlook_changes();

        let is_reversed = matches!(way, Way::Reverse);
        restore.steps.iter().try_for_each(|(id, is_undone)| self.journal.mark(id, *is_undone != is_reversed))?;
        restore.is_midway = false;
        match way {
            Way::New(_) => restore.changes.clone_from(&done.changes),
            Way::Finish => {}
            Way::Reverse => *restore = Restore { rewind: restore.rewind.take(), ..Restore::default() },
        }
        self.journal.set_restores(&restores)?;
        Ok(done)
    }
}

/// `changes` are in the order of their paths, so a folder comes before what is in it.
fn apply(store: &mut Store, changes: Vec<Change>) -> Plan {
    let mut outcomes = Vec::from_iter(changes.iter().map(|_| Ok(true)));
    let must_go = |change: &Change| {
        change.before != State::Absent
            && (change.after == State::Absent || change.before.is_folder() != change.after.is_folder())
    };
    for (change, outcome) in changes.iter().zip(&mut outcomes).rev().filter(|(change, _)| must_go(change)) {
        *outcome = remove(store, change);
    }
    for (change, outcome) in changes.iter().zip(&mut outcomes) {
        if change.after != State::Absent && outcome.is_ok() {
            let expected = if must_go(change) { State::Absent } else { change.before };
            *outcome = create(store, &change.path, expected, change.after).map(|()| true);
        }
    }
    // Last, since a folder's mode may forbid writing in it.
    for (change, outcome) in changes.iter().zip(&mut outcomes).rev() {
        if let (State::Folder { mode }, Ok(_)) = (change.after, &outcome) {
            *outcome =
                fs::set_permissions(&change.path, Permissions::from_mode(mode)).map(|()| true).map_err(Into::into);
        }
    }
    let mut done = Plan::default();
    for (change, outcome) in changes.into_iter().zip(outcomes) {
        match outcome {
            Ok(is_made) => done.changes.extend(is_made.then_some(change)),
            Err(error) => done.left.push((change.path, error.to_string())),
        }
    }
    done
}

/// A folder that holds something else stays, which is only a problem if a file should take its place.
fn remove(store: &mut Store, change: &Change) -> Result<bool> {
    ensure!(store.capture(&change.path) == change.before, CONFLICT);
    match if change.before.is_folder() { fs::remove_dir(&change.path) } else { fs::remove_file(&change.path) } {
        Err(error) if error.kind() == ErrorKind::DirectoryNotEmpty && change.after == State::Absent => Ok(false),
        Err(error) if error.kind() == ErrorKind::DirectoryNotEmpty => bail!(CONFLICT),
        removed => Ok(removed.map(|()| true)?),
    }
}

fn create(store: &mut Store, path: &Path, expected: State, state: State) -> Result<()> {
    let folder = path.parent().context(CONFLICT)?;
    let is_plain = |folder: &Path| fs::symlink_metadata(folder).map_or(true, |found| found.is_dir());
    // The user may have worked on while the preview was open.
    ensure!(folder.ancestors().all(is_plain) && store.capture(path) == expected, CONFLICT);
    let Some(blob) = state.blob() else { return Ok(fs::create_dir_all(path)?) };
    let (bytes, draft) = (store.read(blob)?, folder.join(DRAFT));
    let write = || {
        if let State::File { mode, .. } = state {
            let mut file = OpenOptions::new().write(true).create_new(true).mode(files::PRIVATE).open(&draft)?;
            file.write_all(&bytes)?;
            if let Ok(old) = fs::symlink_metadata(path) {
                _ = std::os::unix::fs::fchown(&file, Some(old.uid()), Some(old.gid()));
                _ = files::copy_attributes(path, &file);
            }
            file.set_permissions(Permissions::from_mode(mode))?;
        } else {
            std::os::unix::fs::symlink(OsStr::from_bytes(&bytes), &draft)?;
        }
        fs::rename(&draft, path)
    };
    Ok(write().inspect_err(|_| _ = fs::remove_file(&draft))?)
}
