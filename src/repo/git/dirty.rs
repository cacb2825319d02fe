//! Whether a working tree has changes, and which tracked files do.
//!
//! libgit2's status is slow and cannot stop early. So a cheap pass picks suspects, libgit2 judges a few at a time, and the first
//! change ends the search. That change is remembered: while it stands, the next answer takes a few system calls.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use git2::{
    AttrCheckFlags, Delta, Diff, DiffDelta, DiffOptions, Error, Index, IndexEntry, IndexEntryExtendedFlag, Odb, Oid,
    Repository,
};
use rustix::fs::{AtFlags, FileType, Stat, statat};

/// How many files are looked at before the suspects among them are judged.
const BATCH: usize = 2048;
/// The bits of a mode that git records: the kind of file, and whether its owner may run it.
const RECORDED_MODE: u32 = 0o170_100;
const SUBMODULE: u32 = 0o160_000;

/// What changes whenever a file does: its inode, size and change time.
type Stamp = Option<(u64, u64, i64, i64)>;

fn stamp(path: &Path) -> Stamp {
    fs::symlink_metadata(path).ok().map(|file| (file.ino(), file.size(), file.ctime(), file.ctime_nsec()))
}

enum Change {
    /// The index differs from HEAD.
    Staged,
    Tracked {
        path: PathBuf,
        then: Stamp,
        indexed_size: u64,
    },
    Untracked {
        path: PathBuf,
    },
}

impl Change {
    /// Whether it is sure to be there still, if the index and HEAD have not moved.
    fn stands(&self, repo: &Repository, root: &Path) -> bool {
        match self {
            Self::Staged => true,
            // A folder's stamp says nothing of what lies deeper.
            Self::Tracked { path, .. } | Self::Untracked { path } if root.join(path).is_dir() => false,
            Self::Tracked { path, then, indexed_size } => {
                let now = stamp(&root.join(path));
                // Git records a size of 0 when it is unsure.
                now == *then || *indexed_size > 0 && now.is_some_and(|(_, size, ..)| size != *indexed_size)
            }
            Self::Untracked { path } => stamp(&root.join(path)).is_some() && repo.is_path_ignored(path) == Ok(false),
        }
    }
}

#[derive(Default)]
pub(super) struct DirtyCheck {
    /// The index and the commit that `change` was found against.
    basis: (Stamp, Option<Oid>),
    change: Option<Change>,
}

impl DirtyCheck {
    pub fn run(&mut self, repo: &Repository) -> Option<bool> {
        let root = repo.workdir()?;
        let basis = (stamp(&repo.path().join("index")), repo.refname_to_id("HEAD").ok());
        let last = self.change.take();
        let stands = basis == self.basis && last.as_ref().is_some_and(|change| change.stands(repo, root));
        self.basis = basis;
        self.change = if stands { last } else { Search::new(repo, root).ok()?.run(last).ok()? };
        Some(self.change.is_some())
    }
}

/// Calls `each` with the tracked files under `prefix` that differ from the index, then those that differ from HEAD in
/// it. Submodules are not looked into.
pub fn each_tracked_change(repo: &Repository, prefix: &str, mut each: impl FnMut(&[u8], Delta)) -> Result<(), Error> {
    let Some(root) = repo.workdir() else { return Ok(()) };
    let search = Search::new(repo, root)?;
    let files =
        search.index.iter().filter(|entry| entry.path.starts_with(prefix.as_bytes()) && entry.mode != SUBMODULE);
    let unstaged = search.unstaged(&Vec::from_iter(files.filter_map(|entry| search.suspect_tracked(&entry))))?;
    let mut within = DiffOptions::new();
    if !prefix.is_empty() {
        within.pathspec(prefix.trim_end_matches('/'))?.disable_pathspec_match(true);
    }
    for delta in unstaged.iter().chain(&search.staged(Some(&mut within))?).flat_map(Diff::deltas) {
        each(delta.new_file().path_bytes().unwrap_or_default(), delta.status());
    }
    Ok(())
}

struct Search<'a> {
    repo: &'a Repository,
    root: &'a Path,
    /// Saves the kernel the way to `root` for each file.
    opened_root: File,
    index: Index,
    /// In seconds. A file saved no earlier than the index may have changed again within the same tick.
    index_saved: i64,
    counts_untracked: bool,
}

impl<'a> Search<'a> {
    fn new(repo: &'a Repository, root: &'a Path) -> Result<Self, Error> {
        let index_saved = fs::metadata(repo.path().join("index")).map_or(0, |index| index.mtime());
        let counts_untracked = repo.config()?.get_bool("status.showUntrackedFiles").unwrap_or(true);
        let opened_root = File::open(root).map_err(|error| Error::from_str(&error.to_string()))?;
        Ok(Self { repo, root, opened_root, index: repo.index()?, index_saved, counts_untracked })
    }

    fn run(&self, last: Option<Change>) -> Result<Option<Change>, Error> {
        // The file that was being worked on is the likeliest to be changed still.
        if let Some(Change::Tracked { path, .. } | Change::Untracked { path }) = last
            && let Some(change) = self.judge(&[path])?
        {
            return Ok(Some(change));
        }
        if self.index.has_conflicts() {
            return Ok(Some(Change::Staged));
        }
        let mut verdicts = self.index.iter().map(|entry| self.suspect_tracked(&entry)).chain(self.strangers());
        loop {
            let batch = Vec::from_iter(verdicts.by_ref().take(BATCH));
            if batch.is_empty() {
                break;
            }
            if let Some(change) = self.judge(&Vec::from_iter(batch.into_iter().flatten()))? {
                return Ok(Some(change));
            }
        }
        Ok(self.staged(None)?.filter(|diff| diff.deltas().len() > 0).map(|_| Change::Staged))
    }

    fn staged(&self, options: Option<&mut DiffOptions>) -> Result<Option<Diff<'a>>, Error> {
        let head = self.repo.head().and_then(|head| head.peel_to_tree()).ok();
        // An index remembers its tree until something is staged. With nowhere to write a new one, only that can be given.
        let remembered = self.repo.index()?.write_tree_to(&Repository::from_odb(Odb::new()?)?);
        if head.as_ref().is_some_and(|head| remembered == Ok(head.id())) {
            return Ok(None);
        }
        self.repo.diff_tree_to_index(head.as_ref(), Some(&self.index), options).map(Some)
    }

    fn suspect_tracked(&self, entry: &IndexEntry) -> Option<PathBuf> {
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
    fn strangers(&self) -> impl Iterator<Item = Option<PathBuf>> {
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

    /// The first of `suspects` that git would call changed.
    fn judge(&self, suspects: &[PathBuf]) -> Result<Option<Change>, Error> {
        Ok(self.unstaged(suspects)?.iter().flat_map(Diff::deltas).find_map(|delta| self.change_in(&delta)))
    }

    fn unstaged(&self, suspects: &[PathBuf]) -> Result<Option<Diff<'a>>, Error> {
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

    fn change_in(&self, delta: &DiffDelta) -> Option<Change> {
        let path = delta.new_file().path()?;
        // Only the repository's own filter, such as Git LFS, could compare the content. The size has to do.
        let filtered =
            || self.repo.get_attr(path, "filter", AttrCheckFlags::default()).is_ok_and(|name| name.is_some());
        let same_size = delta.old_file().size() == delta.new_file().size();
        if delta.status() == Delta::Modified && same_size && filtered() {
            return None;
        }
        // Without the slash that ends a folder, it also matches once the folder is a submodule.
        let (then, path) = (stamp(&self.root.join(path)), path.components().collect());
        Some(match delta.status() {
            Delta::Untracked => Change::Untracked { path },
            _ => Change::Tracked { path, then, indexed_size: delta.old_file().size() },
        })
    }
}
