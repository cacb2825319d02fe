//! A git worktree for one subagent. libgit2 makes it, so none of the repository's hooks or filters run.

use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;
use std::sync::Mutex;

use anyhow::{Context, Result};
use git2::{BranchType, Oid, Repository, StatusOptions, WorktreeAddOptions, WorktreePruneOptions};

use crate::config::Config;
use crate::os::{Locked, files};
use crate::render::amount;
use crate::repo::caches::is_cache;

/// libgit2 reads every worktree's records when it adds or removes one, and fails on one that is half written.
static RECORDS: Mutex<()> = Mutex::new(());

pub struct Worktree {
    /// The place in it that matches the parent's folder.
    pub cwd: PathBuf,
    path: PathBuf,
    /// Its branch's too.
    name: String,
    origin: PathBuf,
    base: Oid,
}

pub fn folder(config: &Config) -> PathBuf {
    config.pim_dir.join("worktrees")
}

impl Worktree {
    pub fn create(config: &Config) -> Result<Self> {
        let needs = || "A worktree needs a git repository with a commit. Leave out worktree";
        let origin = Repository::discover(&config.cwd).ok().with_context(needs)?;
        let head = origin.head().and_then(|head| head.peel_to_commit()).ok().with_context(needs)?;
        let root = origin.workdir().with_context(needs)?.canonicalize()?;
        let name = format!("pim-subagent-{:08x}", fastrand::u32(..));
        let path = folder(config).join(&name);
        files::create_private_dir(&folder(config))?;

        let _alone = RECORDS.locked();
        let mut branch = origin.branch(&name, &head, false)?;
        if let Err(error) = origin.worktree(&name, &path, Some(WorktreeAddOptions::new().reference(Some(branch.get()))))
        {
            _ = branch.delete();
            return Err(error).context("Cannot make a worktree");
        }
        let cwd = path.join(config.cwd.canonicalize()?.strip_prefix(root)?).components().collect();
        fs::create_dir_all(&cwd)?;
        Ok(Self { cwd, path, name, origin: origin.path().to_owned(), base: head.id() })
    }

    /// Removes it if it holds no work, and says where that is otherwise.
    pub fn conclude(self) -> String {
        let (path, name) = (self.path.display(), &self.name);
        match self.work() {
            Ok((0, 0)) if self.remove().is_ok() => "Its worktree had no changes, and is removed.".to_owned(),
            Ok((commits, changes)) => format!(
                "Its work is in the worktree {path}, on branch {name}: {} and {}. To take it, commit there, then run: \
                 git merge {name}. Afterwards: git worktree remove {name}",
                amount::count(commits, "commit"),
                amount::count(changes, "uncommitted file"),
            ),
            Err(error) => format!("Its worktree, {path}, cannot be read: {error}"),
        }
    }

    /// How many commits, and how many files that differ from the last. An ignored one, such as a report, is work too.
    fn work(&self) -> Result<(usize, usize), git2::Error> {
        let repository = Repository::open(&self.path)?;
        let mut options = StatusOptions::new();
        options.include_untracked(true).recurse_untracked_dirs(true).include_ignored(true);
        let is_work = |file: &git2::StatusEntry| {
            let path = self.path.join(OsStr::from_bytes(file.path_bytes()));
            // The parent's folder may be an ignored one, which was made empty here.
            let is_empty = || path.read_dir().is_ok_and(|mut inside| inside.next().is_none());
            !(file.status().is_ignored() && (is_cache(&path, path.is_dir()) || is_empty()))
        };
        let changes = repository.statuses(Some(&mut options))?.iter().filter(is_work).count();
        // HEAD may have left the branch.
        let mut commits = repository.revwalk()?;
        commits.push_head()?;
        commits.push_ref(&format!("refs/heads/{}", self.name))?;
        commits.hide(self.base)?;
        Ok((commits.count(), changes))
    }

    fn remove(&self) -> Result<(), git2::Error> {
        let _alone = RECORDS.locked();
        let origin = Repository::open(&self.origin)?;
        origin.find_worktree(&self.name)?.prune(Some(WorktreePruneOptions::new().valid(true).working_tree(true)))?;
        origin.find_branch(&self.name, BranchType::Local)?.delete()
    }
}
