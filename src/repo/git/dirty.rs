//! Whether a working tree has changes.
//!
//! libgit2's status cannot stop early. So it judges a few suspects at a time, and the first change ends the search.
//! That change is remembered: while it stands, the next answer takes a few system calls.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use git2::{AttrCheckFlags, Delta, Diff, DiffDelta, Error, Oid, Repository};

use super::worktree::WorkTree;

/// How many files are looked at before the suspects among them are judged.
const BATCH: usize = 2048;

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
        self.change = if stands { last } else { search(&WorkTree::new(repo, root).ok()?, last).ok()? };
        Some(self.change.is_some())
    }
}

fn search(tree: &WorkTree, last: Option<Change>) -> Result<Option<Change>, Error> {
    // The file that was being worked on is the likeliest to be changed still.
    if let Some(Change::Tracked { path, .. } | Change::Untracked { path }) = last
        && let Some(change) = judge(tree, &[path])?
    {
        return Ok(Some(change));
    }
    if tree.index.has_conflicts() {
        return Ok(Some(Change::Staged));
    }
    let mut verdicts = tree.index.iter().map(|entry| tree.suspect_tracked(&entry)).chain(tree.strangers());
    loop {
        let batch = Vec::from_iter(verdicts.by_ref().take(BATCH));
        if batch.is_empty() {
            break;
        }
        if let Some(change) = judge(tree, &Vec::from_iter(batch.into_iter().flatten()))? {
            return Ok(Some(change));
        }
    }
    Ok(tree.staged(None)?.filter(|diff| diff.deltas().len() > 0).map(|_| Change::Staged))
}

/// The first of `suspects` that git would call changed.
fn judge(tree: &WorkTree, suspects: &[PathBuf]) -> Result<Option<Change>, Error> {
    Ok(tree.unstaged(suspects)?.iter().flat_map(Diff::deltas).find_map(|delta| change_in(tree, &delta)))
}

fn change_in(tree: &WorkTree, delta: &DiffDelta) -> Option<Change> {
    let path = delta.new_file().path()?;
    // Only the repository's own filter, such as Git LFS, could compare the content. The size has to do.
    let filtered = || tree.repo.get_attr(path, "filter", AttrCheckFlags::default()).is_ok_and(|name| name.is_some());
    let same_size = delta.old_file().size() == delta.new_file().size();
    if delta.status() == Delta::Modified && same_size && filtered() {
        return None;
    }
    // Without the slash that ends a folder, it also matches once the folder is a submodule.
    let (then, path) = (stamp(&tree.root.join(path)), path.components().collect());
    Some(match delta.status() {
        Delta::Untracked => Change::Untracked { path },
        _ => Change::Tracked { path, then, indexed_size: delta.old_file().size() },
    })
}
