//! Which branch was checked out when, from the reflog. So a session's branch needs no record of its own.

use std::path::Path;

use git2::{ReflogEntry, Repository};
use jiff::Timestamp;

use super::Status;

/// From each Unix second on, the branch, or `None` for a detached head. The oldest first.
#[derive(Debug, Default)]
pub struct Branches(Vec<(i64, Option<String>)>);

impl Branches {
    /// Knows of none outside a repository. Blocks.
    pub fn read(folder: &Path) -> Self {
        Repository::discover(folder).ok().and_then(|repo| Self::of(&repo)).unwrap_or_default()
    }

    fn of(repo: &Repository) -> Option<Self> {
        // libgit2 creates a log that is asked for and missing.
        let log = repo.reference_has_log("HEAD").ok()?.then(|| repo.reflog("HEAD"))?.ok()?;
        let time = |entry: &ReflogEntry| entry.committer().when().seconds();
        let mut spans = Vec::new();
        let start = time(&log.iter().next_back()?);
        for entry in log.iter().rev() {
            let message = String::from_utf8_lossy(entry.message_bytes().unwrap_or_default());
            let Some((from, to)) = switch(&message) else { continue };
            if spans.is_empty() {
                spans.push((start, from.and_then(branch)));
            }
            // A checkout names a tag or a commit as it does a branch, but leaves one by its id.
            if let Some((last, from)) = spans.last_mut().zip(from) {
                last.1 = branch(from);
            }
            spans.push((time(&entry), branch(to)));
        }
        let since = spans.pop().map_or(start, |(since, _)| since);
        spans.push((since, Status::of_head(repo, &mut Default::default()).branch));
        Some(Self(spans))
    }

    pub fn at(&self, time: Timestamp) -> Option<&str> {
        self.0.iter().rfind(|(since, _)| *since <= time.as_second())?.1.as_deref()
    }
}

/// What HEAD left, if the message says, and where it went.
fn switch(message: &str) -> Option<(Option<&str>, &str)> {
    let (action, words) = message.split_once(": ")?;
    match action {
        "checkout" => words.strip_prefix("moving from ")?.split_once(" to ").map(|(from, to)| (Some(from), to)),
        _ if action.ends_with("(finish)") => Some((None, words.strip_prefix("returning to refs/heads/")?)),
        _ => None,
    }
}

fn branch(name: &str) -> Option<String> {
    let is_commit = name.len() >= 40 && name.bytes().all(|byte| byte.is_ascii_hexdigit());
    (!is_commit).then(|| name.to_owned())
}
