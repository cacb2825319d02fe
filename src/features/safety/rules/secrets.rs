//! Secrets in the lines that a script would commit or push. A finding names the file and the kind, never the value.

use std::sync::LazyLock;

use git2::{Diff, DiffOptions, Repository};
use regex::bytes::Regex;

use super::git::pathspecs;
use crate::features::safety::shell::{Invocation, Script, is_among};
use crate::os::input;

const MOST_FILES: usize = 2000;
const MOST_COMMITS: usize = 500;
const MOST_FILE_BYTES: i64 = 1 << 20;
const PASSWORD: &str = "a password";
const KINDS: [(&str, &str); 10] = [
    ("a private key", r"-----BEGIN [A-Z ]*PRIVATE KEY( BLOCK)?-----(\s*$|\\n[A-Za-z0-9+/]{20})"),
    ("an AWS key", r"\b(AKIA|ASIA)[A-Z0-9]{16}\b"),
    ("a GitHub token", r"\b(gh[pousr]_[A-Za-z0-9]{36}|github_pat_\w{50})"),
    ("a GitLab token", r"\bglpat-[\w-]{20}"),
    ("an API key", r"\b(sk-[\w-]{32,}|[sr]k_live_\w{20}|hf_[A-Za-z0-9]{34})"),
    ("a Google API key", r"\bAIza[\w-]{35}"),
    ("a Slack token", r"\bxox[abprs]-[0-9]{8,}-[\w-]{10}"),
    ("an npm token", r"\bnpm_[A-Za-z0-9]{36}"),
    ("a Telegram token", r"\b[0-9]{8,10}:AA[\w-]{33}"),
    (
        PASSWORD,
        r#"(?i:password|passwd|secret|secret_(access_)?key|api_?key|token)["']?\s*[:=]\s*["'](?<value>[^"'\s$<{]{12,})["']"#,
    ),
];
const MADE_UP: [&str; 10] =
    ["example", "xxxx", "test", "fake", "dummy", "your", "change", "sample", "password", "12345"];

static PATTERNS: LazyLock<Vec<(&str, Regex)>> = LazyLock::new(|| {
    KINDS.iter().filter_map(|(kind, pattern)| Some((*kind, Regex::new(&format!("(?-u){pattern}")).ok()?))).collect()
});

pub(super) fn kind_in(line: &[u8]) -> Option<&'static str> {
    let is_real = |kind: &str, found: regex::bytes::Captures| {
        let value = found
            .name("value")
            .or(found.get(0))
            .map(|value| String::from_utf8_lossy(value.as_bytes()))
            .unwrap_or_default();
        let is_mixed = [char::is_ascii_digit, char::is_ascii_alphabetic]
            .iter()
            .all(|class| value.chars().any(|letter| class(&letter)));
        (is_mixed || kind.ends_with("private key")) && !MADE_UP.iter().any(|word| value.to_lowercase().contains(word))
    };
    PATTERNS
        .iter()
        .find(|(kind, pattern)| pattern.captures_iter(line).any(|found| is_real(kind, found)))
        .map(|(kind, _)| *kind)
}

/// `text` without what looks like a secret. Unlike the gate, it gives nothing the benefit of the doubt.
pub fn redact(text: &str) -> String {
    static OTHERS: LazyLock<Vec<Regex>> = LazyLock::new(|| {
        let whole_key = r"(?s)-----BEGIN [A-Z ]*PRIVATE KEY.*?(-----END [A-Z ]*-----|\z)";
        let unquoted = r"(?i:(password|passwd|secret|_key|apikey|token)=|bearer )(?<value>[[:word:]./+=-]{8,})";
        let in_address = r"://[^/:@\s]+:(?<value>[^/@\s]+)@";
        [whole_key, unquoted, in_address].iter().flat_map(|pattern| Regex::new(pattern)).collect()
    });
    let mut bytes = text.as_bytes().to_vec();
    for pattern in OTHERS.iter().chain(PATTERNS.iter().map(|(_, pattern)| pattern)) {
        let found =
            pattern.captures_iter(&bytes).filter_map(|found| Some(found.name("value").or(found.get(0))?.range()));
        for range in Vec::from_iter(found).into_iter().rev() {
            bytes.splice(range, *b"[redacted]");
        }
    }
    String::from_utf8_lossy(&bytes).into_owned()
}

pub fn judge(script: &Script) -> Option<String> {
    let gits: Vec<Invocation> =
        script.invocations.iter().filter(|it| it.is("git")).map(Invocation::subcommand).collect();
    gits.iter().enumerate().find_map(|(at, git)| match &*git.program {
        "commit" => {
            committed(git, &gits[..at]).or_else(|| written_first(script)).map(|found| format!("commits {found}"))
        }
        "push" if !git.has("nd", "dry-run delete") => pushed(git).map(|found| format!("pushes {found}")),
        _ => None,
    })
}

/// In a file that the script itself writes, and so is not there to read yet.
fn written_first(script: &Script) -> Option<String> {
    script.invocations.iter().find_map(|it| {
        let file = it.overwrites.iter().chain(&it.appends).next()?;
        let kind = it
            .arguments
            .iter()
            .chain(&it.input)
            .flat_map(|text| text.lines())
            .find_map(|line| kind_in(line.as_bytes()))?;
        Some(format!("{kind} in {file}"))
    })
}

fn options() -> DiffOptions {
    let mut options = DiffOptions::new();
    options.context_lines(0).max_size(MOST_FILE_BYTES).ignore_submodules(true);
    options
}

/// What is staged, and what the commit or a `git add` before it would stage.
fn committed(commit: &Invocation, earlier: &[Invocation]) -> Option<String> {
    let repository = Repository::discover(&commit.cwd).ok()?;
    let head = repository.head().and_then(|head| head.peel_to_tree()).ok();
    let mut budget = MOST_FILES;
    let unstaged = |git: &Invocation| {
        let operands = git.operands("-m -F -C -c --message --file --author --date --fixup --trailer");
        let takes_all = git.has(if git.is("commit") { "a" } else { "Au" }, "all update");
        let specs = pathspecs(git, &operands, &repository);
        let takes_new = !git.is("commit") && !git.has("u", "update");
        let mut options = options();
        options.show_untracked_content(takes_new).include_untracked(takes_new).recurse_untracked_dirs(takes_new);
        specs.iter().for_each(|spec| _ = options.pathspec(spec));
        let forced = specs.iter().filter(|_| git.is("add") && git.has("f", "force")).find_map(|spec| {
            let content = input::read_start(&repository.workdir()?.join(spec), input::MOST_TEXT_BYTES).ok()?;
            Some(format!("{} in {spec}", content.split(|byte| *byte == b'\n').find_map(kind_in)?))
        });
        let diff =
            (takes_all || !specs.is_empty()).then(|| repository.diff_index_to_workdir(None, Some(&mut options)).ok());
        forced.or_else(|| added(&diff??, &mut budget))
    };
    let found = earlier.iter().filter(|git| is_among(&git.program, "add stage")).chain([commit]).find_map(unstaged);
    found
        .or_else(|| added(&repository.diff_tree_to_index(head.as_ref(), None, Some(&mut options())).ok()?, &mut budget))
}

/// In the commits that no remote is known to have.
fn pushed(push: &Invocation) -> Option<String> {
    let repository = Repository::discover(&push.cwd).ok()?;
    let mut walk = repository.revwalk().ok()?;
    let operands = push.operands("-o --push-option");
    let named =
        operands.iter().skip(1).filter_map(|refspec| repository.revparse_single(refspec.split(':').next()?).ok());
    let tips: Vec<_> = named.filter_map(|object| Some(object.peel_to_commit().ok()?.id())).collect();
    match &tips[..] {
        _ if push.has("", "all") => walk.push_glob("refs/heads/*").ok()?,
        [] => walk.push_head().ok()?,
        tips => tips.iter().try_for_each(|tip| walk.push(*tip)).ok()?,
    }
    walk.hide_glob("refs/remotes/*").ok()?;
    let mut budget = MOST_FILES;
    walk.flatten().take(MOST_COMMITS).find_map(|id| {
        let commit = repository.find_commit(id).ok().filter(|commit| commit.parent_count() < 2)?;
        let before = commit.parent(0).and_then(|parent| parent.tree()).ok();
        let diff =
            repository.diff_tree_to_tree(before.as_ref(), Some(&commit.tree().ok()?), Some(&mut options())).ok()?;
        Some(format!("{}, in commit {:.7}", added(&diff, &mut budget)?, id.to_string()))
    })
}

fn added(diff: &Diff, budget: &mut usize) -> Option<String> {
    let mut found = None;
    let mut spend = |_: git2::DiffDelta, _| budget.checked_sub(1).map(|left| *budget = left).is_some();
    let mut scan = |delta: git2::DiffDelta, _: Option<git2::DiffHunk>, line: git2::DiffLine| {
        let kind = (line.origin() == '+').then(|| kind_in(line.content())).flatten();
        found = kind.zip(delta.new_file().path()).map(|(kind, path)| format!("{kind} in {}", path.display()));
        found.is_none()
    };
    // Stopping early counts as an error.
    _ = diff.foreach(&mut spend, None, None, Some(&mut scan));
    found
}
