//! Changes and restores, as people read them.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::change::{Change, State, by_path};
use super::journal::Step;
use super::recorder::Recorder;
use super::store::MOST_FILE_BYTES;
use crate::os::paths;
use crate::protocol::FileChange;
use crate::render::amount::count;
use crate::render::diff::fenced;
use crate::render::markdown::code_span;
use crate::render::text::one_line;
use crate::repo::caches::is_cache;
use crate::tools::{budget, diff, disk};

/// Further files are named, and not compared.
pub const MOST_COMPARED: usize = 200;
pub const MOST_SHOWN_BYTES: usize = 64 << 10;
const MOST_NAMED: usize = 8;

#[derive(Clone, Copy)]
pub enum Tense {
    Done,
    Planned,
}

/// Without the folders that came or went with their files. `changes` are in the order of their paths.
pub fn worth_naming(changes: &[Change]) -> impl Iterator<Item = &Change> {
    let has_more = |at: usize| changes.get(at + 1).is_some_and(|next| next.path.parent() == Some(&changes[at].path));
    let is_named =
        move |(at, change): &(usize, &Change)| change.before.blob().or(change.after.blob()).is_some() || !has_more(*at);
    changes.iter().enumerate().filter(is_named).map(|(_, change)| change)
}

/// The agent's own changes, path by path.
pub fn net(changes: impl IntoIterator<Item = Change>) -> Vec<Change> {
    by_path(changes).into_values().flatten().collect()
}

/// `a.txt, b.txt and 3 more`.
pub fn listed(mut names: impl Iterator<Item = String>) -> String {
    let named = Vec::from_iter(names.by_ref().take(MOST_NAMED).map(|name| one_line(&name))).join(", ");
    match names.count() {
        0 => named,
        more => format!("{named} and {more} more"),
    }
}

impl Recorder {
    pub fn name(&self, path: &Path) -> String {
        paths::with_tilde(Path::new(&paths::relative(path, &self.site.cwd)), &self.site.home)
    }

    pub fn names<'a>(&self, paths: impl IntoIterator<Item = &'a PathBuf>) -> String {
        listed(paths.into_iter().map(|path| self.name(path)))
    }

    /// Where lines do not say what happened, the name does.
    pub fn compare(&self, change: &Change, tense: Tense) -> FileChange {
        let mut name = self.name(&change.path);
        let content = |state: State| state.blob().map_or(Some(Vec::new()), |blob| self.store.read(blob).ok());
        let contents = content(change.before).zip(content(change.after));
        let is_binary = contents.as_ref().is_some_and(|(old, new)| disk::is_binary(old) || disk::is_binary(new));
        let is_same = contents.as_ref().is_some_and(|(old, new)| old == new);
        let sides = [change.before, change.after];
        let (marks_creation, created, deleted) = match tense {
            Tense::Done => (is_same || is_binary, "new", "deleted"),
            Tense::Planned => (true, "will be created", "will be deleted"),
        };
        let remarks = [
            (sides.iter().any(|side| side.is_folder()), "folder"),
            (sides.iter().any(|side| matches!(side, State::Link { .. })), "link"),
            (is_binary, "binary"),
            (contents.is_none(), "too old to show"),
            (change.before == State::Absent && marks_creation, created),
            (change.after == State::Absent, deleted),
        ];
        let mut remarks = Vec::from_iter(remarks.iter().filter(|(holds, _)| *holds).map(|(_, word)| word.to_string()));
        if let [
            State::File { mode: old, .. } | State::Folder { mode: old },
            State::File { mode, .. } | State::Folder { mode },
        ] = sides
        {
            remarks.extend((old != mode).then(|| format!("mode {old:o} → {mode:o}")));
        }
        if !remarks.is_empty() {
            name += &format!(" ({})", remarks.join(", "));
        }
        match contents.filter(|_| !is_binary) {
            Some((old, new)) => diff::change(name, &old, &new),
            None => FileChange { path: name, ..FileChange::default() },
        }
    }

    /// One item for each file that the run has changed.
    pub fn run_summary(&self) -> Vec<FileChange> {
        let changes = net(self.run.iter().filter(|change| change.is_saved()).cloned());
        let mut files: BTreeMap<&Path, FileChange> = BTreeMap::new();
        for (at, change) in worth_naming(&changes).enumerate() {
            let file = files
                .entry(&change.path)
                .or_insert_with(|| FileChange { path: self.name(&change.path), ..FileChange::default() });
            let lines = if at < MOST_COMPARED { self.compare(change, Tense::Done) } else { FileChange::default() };
            (file.added, file.removed) = (file.added + lines.added, file.removed + lines.removed);
        }
        files.into_values().collect()
    }

    /// Markdown, or `None` if nothing changed.
    pub fn report(&self, changes: impl IntoIterator<Item = Change>) -> Option<String> {
        let (saved, mut unsaved): (Vec<_>, Vec<_>) = net(changes).into_iter().partition(Change::is_saved);
        unsaved.retain(|change| !is_cache(&change.path, true));
        let (mut text, mut changes) = (String::new(), worth_naming(&saved).peekable());
        while let Some(change) = changes.next_if(|_| text.len() < MOST_SHOWN_BYTES) {
            let FileChange { path, added, removed, hunks } = self.compare(change, Tense::Done);
            let counts = if added + removed > 0 { format!(" +{added} -{removed}") } else { String::new() };
            let hunks = if hunks.is_empty() { hunks } else { fenced(&self.name(&change.path), &hunks) };
            text += &format!("{}{counts}\n\n{hunks}\n", code_span(&path));
        }
        if changes.peek().is_some() {
            let rest = code_span(&self.names(changes.map(|change| &change.path)));
            text += &format!("Not shown: {rest}. `/diff <path>` shows one file or folder.\n\n");
        }
        if !unsaved.is_empty() {
            let mut paths = Vec::from_iter(unsaved.iter().map(|change| &change.path));
            paths.dedup();
            text += &format!("Also changed, but ignored or too large to keep: {}.\n", code_span(&self.names(paths)));
        }
        (!text.is_empty()).then_some(text)
    }

    /// A line for each reason why files stay as they are.
    pub fn left_alone(&self, left: &[(PathBuf, String)], quote: fn(&str) -> String) -> Vec<String> {
        let mut by_reason: BTreeMap<&str, Vec<&PathBuf>> = BTreeMap::new();
        left.iter()
            .filter(|(path, _)| !is_cache(path, true))
            .for_each(|(path, why)| by_reason.entry(why).or_default().push(path));
        by_reason.into_iter().map(|(why, paths)| format!("Left alone ({why}): {}", quote(&self.names(paths)))).collect()
    }

    /// What checkpoints cannot know about `steps`.
    pub fn caveats(&self, steps: &[Step]) -> Vec<String> {
        let of_jobs = by_path(steps.iter().filter(|step| step.is_of_job).flat_map(|step| step.changes.clone()));
        let jobs = (!of_jobs.is_empty())
            .then(|| format!("Changed while a job ran, so perhaps by you: {}", self.names(of_jobs.keys())));
        jobs.into_iter().chain([coverage(steps)]).collect()
    }
}

pub fn coverage(steps: &[Step]) -> String {
    match steps.iter().find_map(|step| step.gap.as_ref()) {
        Some(reason) => format!("What shell commands changed was not recorded and stays as it is, since {reason}."),
        None => format!(
            "Undo never restores files over {}, nor what shell commands do to ignored files, to .git or outside the \
             project.",
            budget::size(MOST_FILE_BYTES)
        ),
    }
}

pub fn file_count(changes: &[Change]) -> String {
    count(worth_naming(changes).count(), "file")
}
