//! Compares a working tree with its index, and that with HEAD. libgit2's status is slow, so a cheap pass picks the
//! suspects, and libgit2 looks only at those.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use git2::{Delta, Diff, DiffOptions, Error, Index, IndexEntry, IndexEntryExtendedFlag, Odb, Repository};
use rustix::fs::{AtFlags, FileType, Stat, statat};

/// The bits of a mode that git records: the kind of file, and whether its owner may run it.
const RECORDED_MODE: u32 = 0o170_100;
const SUBMODULE: u32 = 0o160_000;

pub(super) struct WorkTree<'a> {
    pub repo: &'a Repository,
    pub root: &'a Path,
    /// Saves the kernel the way to `root` for each file.
    opened_root: File,
    pub index: Index,
    /// In seconds. A file saved no earlier than the index may have changed again within the same tick.
    index_saved: i64,
    counts_untracked: bool,
}

impl<'a> WorkTree<'a> {
    pub fn new(repo: &'a Repository, root: &'a Path) -> Result<Self, Error> {
        let index_saved = fs::metadata(repo.path().join("index")).map_or(0, |index| index.mtime());
        let counts_untracked = repo.config()?.get_bool("status.showUntrackedFiles").unwrap_or(true);
        let opened_root = File::open(root).map_err(|error| Error::from_str(&error.to_string()))?;
        Ok(Self { repo, root, opened_root, index: repo.index()?, index_saved, counts_untracked })
    }

    pub fn staged(&self, options: Option<&mut DiffOptions>) -> Result<Option<Diff<'a>>, Error> {
        let head = self.repo.head().and_then(|head| head.peel_to_tree()).ok();
        // An index remembers its tree until something is staged. With nowhere to write a new one, only that can be given.
        let remembered = self.repo.index()?.write_tree_to(&Repository::from_odb(Odb::new()?)?);
        if head.as_ref().is_some_and(|head| remembered == Ok(head.id())) {
            return Ok(None);
        }
        self.repo.diff_tree_to_index(head.as_ref(), Some(&self.index), options).map(Some)
    }

    /// The path of `entry`, unless its file looks as the index last saw it.
    pub fn suspect_tracked(&self, entry: &IndexEntry) -> Option<PathBuf> {
        // A sparse checkout leaves such files out on purpose.
        if IndexEntryExtendedFlag::from_bits_truncate(entry.flags_extended).is_skip_worktree() {
            return None;
        }
        let path = Path::new(OsStr::from_bytes(&entry.path));
        #[allow(clippy::unnecessary_cast, reason = "the widths differ between systems")]
        let untouched = |file: Stat| {
            let (mode, seconds) = (file.st_mode as u32, file.st_mtime as i64);
            (seconds, file.st_mtime_nsec as u32) == (entry.mtime.seconds().into(), entry.mtime.nanoseconds())
                && seconds < self.index_saved
                && file.st_size as u32 == entry.file_size
                && (FileType::from_raw_mode(file.st_mode).is_symlink() || (mode ^ entry.mode) & RECORDED_MODE == 0)
        };
        (!statat(&self.opened_root, path, AtFlags::SYMLINK_NOFOLLOW).is_ok_and(untouched)).then(|| path.to_owned())
    }

    /// One item for each entry of each folder that matters: its path, if the index lacks it.
    pub fn strangers(&self) -> impl Iterator<Item = Option<PathBuf>> {
        let mut folders = Vec::from_iter(self.counts_untracked.then(PathBuf::new));
        let mut current: Option<(PathBuf, fs::ReadDir)> = None;
        std::iter::from_fn(move || {
            let found = current.as_mut().and_then(|(folder, entries)| Some((&*folder, entries.flatten().next()?)));
            let Some((folder, entry)) = found else {
                let next = folders.pop()?;
                current = fs::read_dir(self.root.join(&next)).ok().map(|entries| (next, entries));
                return Some(None);
            };
            let path = folder.join(entry.file_name());
            if entry.file_name() == ".git" || self.index.get_path(&path, 0).is_some() {
                return Some(None);
            }
            if !entry.file_type().is_ok_and(|kind| kind.is_dir()) {
                return Some(Some(path));
            }
            if self.repo.is_path_ignored(&path) != Ok(true) {
                // To git, a repository inside this one is a single untracked thing.
                if self.index.find_prefix(path.join("")).is_err() && entry.path().join(".git").exists() {
                    return Some(Some(path));
                }
                folders.push(path);
            }
            Some(None)
        })
    }

    pub fn unstaged(&self, suspects: &[PathBuf]) -> Result<Option<Diff<'a>>, Error> {
        if suspects.is_empty() {
            return Ok(None);
        }
        let mut options = DiffOptions::new();
        // Unless it is told not to, libgit2 writes what it learns to the index.
        options.update_index(false).disable_pathspec_match(true);
        options.include_untracked(self.counts_untracked).recurse_untracked_dirs(true);
        for path in suspects {
            options.pathspec(path.as_path())?;
        }
        self.repo.diff_index_to_workdir(Some(&self.index), Some(&mut options)).map(Some)
    }
}

/// Calls `each` with the tracked files under `prefix` that differ from the index, then those that differ from HEAD in
/// it. Submodules are not looked into.
pub fn each_tracked_change(repo: &Repository, prefix: &str, mut each: impl FnMut(&[u8], Delta)) -> Result<(), Error> {
    let Some(root) = repo.workdir() else { return Ok(()) };
    let tree = WorkTree::new(repo, root)?;
    let files = tree.index.iter().filter(|entry| entry.path.starts_with(prefix.as_bytes()) && entry.mode != SUBMODULE);
    let unstaged = tree.unstaged(&Vec::from_iter(files.filter_map(|entry| tree.suspect_tracked(&entry))))?;
    let mut within = DiffOptions::new();
    if !prefix.is_empty() {
        within.pathspec(prefix.trim_end_matches('/'))?.disable_pathspec_match(true);
    }
    for delta in unstaged.iter().chain(&tree.staged(Some(&mut within))?).flat_map(Diff::deltas) {
        each(delta.new_file().path_bytes().unwrap_or_default(), delta.status());
    }
    Ok(())
}
