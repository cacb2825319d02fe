//! What has changed, and what has been seen of it since. Files are judged by their state on disk, whatever changed them.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::Read;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use git2::{DiffOptions, Repository};
use regex::Regex;
use serde::{Deserialize, Serialize};

use crate::os::{files, paths};
use crate::protocol::now_ms;
use crate::tools::{budget, disk};

/// When a file last changed, in Unix microseconds, and its size.
type Stamp = (i64, u64);

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Evidence {
    /// When the goal began, and the commit that it began from.
    since: i64,
    base: Option<String>,
    /// The files that a call has named as it wrote them.
    written: BTreeSet<PathBuf>,
    read: BTreeMap<PathBuf, Stamp>,
    /// While checks ran. What changed then is their by-product, and need not be read.
    checking: Vec<(i64, i64)>,
    pub last_check: Option<Check>,
    pub same_failures: usize,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Check {
    pub command: String,
    /// A digest of the output, if it failed.
    pub failure: Option<u32>,
    /// A digest of the files as it left them, until a call writes one.
    files: Option<u32>,
}

/// How the work stands.
pub struct Verdict {
    pub changed: Vec<String>,
    /// What is still needed for completion.
    pub issues: Vec<String>,
}

pub fn now() -> i64 {
    now_ms() * 1000
}

fn stamp(path: &Path) -> Option<Stamp> {
    let file = fs::metadata(path).ok().filter(fs::Metadata::is_file)?;
    Some((file.ctime() * 1_000_000 + file.ctime_nsec() / 1000, file.len()))
}

/// Short enough to survive a program that reads JSON numbers as floats.
fn digest(value: impl Hash) -> u32 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish() as u32
}

fn is_text(path: &Path) -> bool {
    let mut head = Vec::new();
    let length = File::open(path).and_then(|file| file.take(4096).read_to_end(&mut head));
    length.is_ok_and(|length| length > 0) && !disk::is_binary(&head)
}

impl Evidence {
    pub fn begin(cwd: &Path) -> Self {
        let head = || Some(Repository::discover(cwd).ok()?.head().ok()?.target()?.to_string());
        Self { since: now(), base: head(), ..Self::default() }
    }

    pub fn note_write(&mut self, path: &Path) {
        let path = files::real_path(path);
        self.read.remove(&path);
        self.written.insert(path);
        self.outdate_check();
    }

    /// A command that can change files has run. With no commit to compare with, there is no telling that it did not.
    pub fn note_command(&mut self) {
        if self.base.is_none() {
            self.outdate_check();
        }
    }

    fn outdate_check(&mut self) {
        self.last_check.iter_mut().for_each(|check| check.files = None);
    }

    pub fn note_read(&mut self, path: &Path) {
        let path = files::real_path(path);
        if let Some(stamp) = stamp(&path).filter(|(at, _)| *at >= self.since || self.written.contains(&path)) {
            self.read.insert(path, stamp);
        }
    }

    /// `alone_since` is when it began, if nothing else in the command could change a file. Blocks.
    pub fn note_check(&mut self, command: String, failure: Option<&str>, alone_since: Option<i64>, cwd: &Path) {
        static NOISE: LazyLock<Option<Regex>> =
            LazyLock::new(|| Regex::new(r"0x[0-9a-f]+|[0-9]+([.:][0-9]+)+|[0-9]+ ?m?s\b|[0-9]{4,}").ok());
        let failure = failure.map(|output| digest(NOISE.as_ref().map(|noise| noise.replace_all(output, ""))));
        let is_same = self.last_check.as_ref().is_some_and(|last| last.failure == failure && last.command == command);
        self.same_failures = if is_same { self.same_failures } else { 0 } + usize::from(failure.is_some());
        let files = self.survey(cwd);
        let latest = files.values().flatten().map(|(at, _)| *at).max();
        self.checking.extend(alone_since.zip(latest).filter(|(start, end)| start <= end));
        self.last_check = Some(Check { command, failure, files: Some(digest(files)) });
    }

    /// The files that were written, and those that differ from the base commit.
    fn survey(&self, cwd: &Path) -> BTreeMap<PathBuf, Option<Stamp>> {
        let differing = || {
            let repository = Repository::discover(cwd).ok()?;
            let base = self.base.as_ref().and_then(|base| repository.revparse_single(base).ok()?.peel_to_tree().ok());
            let mut options = DiffOptions::new();
            options.include_untracked(true).recurse_untracked_dirs(true);
            let diff = repository.diff_tree_to_workdir_with_index(base.as_ref(), Some(&mut options)).ok()?;
            let root = files::real_path(repository.workdir()?);
            Some(Vec::from_iter(diff.deltas().filter_map(|delta| Some(root.join(delta.new_file().path()?)))))
        };
        let all = differing().into_iter().flatten().chain(self.written.iter().cloned());
        all.map(|path| (path.clone(), stamp(&path))).collect()
    }

    /// Blocks.
    pub fn judge(&self, cwd: &Path) -> Verdict {
        let (files, cwd) = (self.survey(cwd), files::real_path(cwd));
        let is_work =
            |at: i64| at >= self.since && !self.checking.iter().any(|(start, end)| (*start..=*end).contains(&at));
        let changed = files
            .iter()
            .filter(|(path, stamp)| self.written.contains(*path) || stamp.is_some_and(|(at, _)| is_work(at)));
        let unread = changed.clone().filter(|(path, stamp)| self.read.get(*path) != stamp.as_ref() && is_text(path));
        let unread = Vec::from_iter(unread.map(|(path, _)| paths::relative(path, &cwd)));
        let mut issues = Vec::from_iter(
            (!unread.is_empty())
                .then(|| format!("These have not been read since they changed: {}.", budget::listed(unread))),
        );
        issues.extend(match &self.last_check {
            None => Some(
                "No test, lint or build command has run. If there is none, write a script named check, and run it."
                    .into(),
            ),
            Some(Check { command, failure: Some(_), .. }) => Some(format!("The last check failed: {command}")),
            Some(Check { command, files: seen, .. }) => (*seen != Some(digest(&files)))
                .then(|| format!("Files have changed since the last check, or may have. Run it again: {command}")),
        });
        Verdict { changed: changed.map(|(path, _)| paths::relative(path, &cwd)).collect(), issues }
    }
}
