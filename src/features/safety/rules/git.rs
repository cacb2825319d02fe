//! Git commands that discard work, here or on a remote.

use git2::{Repository, Status, StatusOptions};

use crate::features::safety::shell::{Invocation, UNCOMMITTED, is_among};
use crate::os::files;

const DISCARDS: &str = "discards uncommitted work";
const TRUNKS: &str = "main master trunk develop";

pub fn judge(it: &Invocation) -> Option<String> {
    if !it.is("git gh") {
        return (it.is("rm") && it.operands("").contains(&UNCOMMITTED)).then(|| DISCARDS.to_owned());
    }
    let git = it.subcommand();
    let operands = git.operands("-b -B -s --source -e --exclude -o --push-option");
    let first = operands.first().copied().unwrap_or_default();
    let is_dry = git.has("n", "dry-run");
    let harm = match &*git.program {
        "repo" if it.is("gh") && first == "delete" => "deletes a repository",
        _ if it.is("gh") => return None,
        "reset" if git.has("", "hard") => DISCARDS,
        "read-tree" if git.has("", "reset") && git.has("u", "") => DISCARDS,
        "clean" if git.has("f", "force") && !is_dry => "deletes untracked files",
        "checkout" | "switch" if git.has("f", "force discard-changes") => DISCARDS,
        "checkout" if !git.has("", "ours theirs") && covers_changes(&git, &operands) => DISCARDS,
        "restore" if (!git.has("S", "staged") || git.has("W", "worktree")) && covers_changes(&git, &operands) => {
            DISCARDS
        }
        "rm" if git.has("f", "force") && !git.has("n", "cached dry-run") && covers_changes(&git, &operands) => DISCARDS,
        "stash" if is_among(first, "drop clear") => "discards stashed work",
        "worktree" if first == "remove" && git.has("f", "force") => DISCARDS,
        "reflog" if first == "expire" && git.has("", "all") => "erases the record that lost commits are recovered from",
        "push" if is_dry => return None,
        "push"
            if git.has("f", "force force-with-lease mirror") || operands.iter().any(|word| word.starts_with('+')) =>
        {
            "is a force push, which can destroy commits on the remote"
        }
        "push" if deletes_trunk(&git, &operands) => "deletes a main branch on the remote",
        _ => return None,
    };
    Some(harm.to_owned())
}

fn deletes_trunk(git: &Invocation, operands: &[&str]) -> bool {
    let deleted = operands.iter().filter_map(|word| word.strip_prefix(':').or(git.has("d", "delete").then_some(word)));
    deleted.map(|name| name.trim_start_matches("refs/heads/")).any(|name| is_among(name, TRUNKS))
}

/// Whether the operands take in the whole tree, or a file that has changes. A branch's name does neither.
fn covers_changes(git: &Invocation, operands: &[&str]) -> bool {
    let has_changes = || {
        let repository = Repository::discover(&git.cwd).ok()?;
        let specs = pathspecs(git, operands, &repository);
        let mut options = StatusOptions::new();
        specs.iter().for_each(|spec| _ = options.pathspec(spec));
        let statuses = repository.statuses(Some(&mut options)).ok().filter(|_| !specs.is_empty())?;
        Some(statuses.iter().any(|entry| entry.status().intersects(Status::WT_MODIFIED | Status::INDEX_MODIFIED)))
    };
    operands.iter().any(|word| is_among(word, ". ./ * :/ ..") || *word == UNCOMMITTED)
        || !operands.is_empty() && has_changes() == Some(true)
}

/// `operands` as patterns from the top of the working tree.
pub fn pathspecs(git: &Invocation, operands: &[&str], repository: &Repository) -> Vec<String> {
    let top = repository.workdir().map(files::real_path).unwrap_or_default();
    let from_top = |word: &&str| {
        let path = files::real_path(&git.path(word));
        let inside = path.strip_prefix(&top).ok()?.to_string_lossy();
        Some(if inside.is_empty() || *word == ":/" { "*".to_owned() } else { inside.into_owned() })
    };
    operands.iter().filter_map(from_top).collect()
}
