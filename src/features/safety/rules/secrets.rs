//! Secrets in the lines that a script would commit or push. A finding names the file and the kind, never the value.

use std::collections::HashSet;
use std::io::ErrorKind;
use std::sync::LazyLock;

use git2::{Delta, Diff, DiffDelta, DiffFile, DiffOptions, Repository};
use regex::bytes::Regex;

use super::git::pathspecs;
use crate::features::safety::shell::{Invocation, Script, is_among};
use crate::os::input;

const MOST_FILES: usize = 20_000;
/// GitHub takes none that is larger.
const MOST_FILE_BYTES: usize = 100 << 20;
/// As much as git looks at to tell text from binary.
const SNIFFED_BYTES: usize = 8000;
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
        .find(|(kind, pattern)| pattern.is_match(line) && pattern.captures_iter(line).any(|found| is_real(kind, found)))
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

/// What is staged, and what the commit or a `git add` before it would stage.
fn committed(commit: &Invocation, earlier: &[Invocation]) -> Option<String> {
    let repository = Repository::discover(&commit.cwd).ok()?;
    let head = repository.head().and_then(|head| head.peel_to_tree()).ok();
    let mut scan = Scan { repository: &repository, files: 0 };
    let unstaged = |git: &Invocation| {
        let operands = git.operands("-m -F -C -c --message --file --author --date --fixup --trailer");
        let takes_all = git.has(if git.is("commit") { "a" } else { "Au" }, "all update");
        let specs = pathspecs(git, &operands, &repository);
        let takes_new = !git.is("commit") && !git.has("u", "update");
        let is_forced = takes_new && git.has("f", "force");
        let mut options = DiffOptions::new();
        options.ignore_submodules(true).include_untracked(takes_new).recurse_untracked_dirs(takes_new);
        options.include_ignored(is_forced).recurse_ignored_dirs(is_forced);
        specs.iter().for_each(|spec| _ = options.pathspec(spec));
        let diff =
            (takes_all || !specs.is_empty()).then(|| repository.diff_index_to_workdir(None, Some(&mut options)).ok());
        scan.added(&diff??, Kept::InFolder)
    };
    let found = earlier.iter().filter(|git| is_among(&git.program, "add stage")).chain([commit]).find_map(unstaged);
    found.or_else(|| scan.added(&repository.diff_tree_to_index(head.as_ref(), None, None).ok()?, Kept::ByGit))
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
    let mut scan = Scan { repository: &repository, files: 0 };
    walk.flatten().find_map(|id| {
        let commit = repository.find_commit(id).ok().filter(|commit| commit.parent_count() < 2)?;
        let before = commit.parent(0).and_then(|parent| parent.tree()).ok();
        let diff = repository.diff_tree_to_tree(before.as_ref(), Some(&commit.tree().ok()?), None).ok()?;
        let found = scan.added(&diff, Kept::ByGit)?;
        Some(if scan.files > MOST_FILES { found } else { format!("{found}, in commit {:.7}", id.to_string()) })
    })
}

/// What is past its limits is a finding too. Git's own diff would pass over UTF-16 and large files as binary.
struct Scan<'a> {
    repository: &'a Repository,
    /// So far.
    files: usize,
}

#[derive(Clone, Copy)]
enum Kept {
    InFolder,
    ByGit,
}

impl Scan<'_> {
    fn added(&mut self, diff: &Diff, kept: Kept) -> Option<String> {
        let has_content = |delta: &DiffDelta| delta.status() != Delta::Deleted;
        self.files += diff.deltas().filter(has_content).count();
        if self.files > MOST_FILES {
            return Some(format!("more than {MOST_FILES} files, too many to check for secrets"));
        }
        diff.deltas().filter(has_content).find_map(|delta| {
            let path = delta.new_file().path()?.display();
            let Some(after) = self.text(&delta.new_file(), kept) else {
                return Some(format!("{path}, which is too large to check for secrets"));
            };
            let before = self.text(&delta.old_file(), Kept::ByGit).unwrap_or_default();
            let known: HashSet<&str> = before.lines().collect();
            let kind = after.lines().filter(|line| !known.contains(line)).find_map(|line| kind_in(line.as_bytes()))?;
            Some(format!("{kind} in {path}"))
        })
    }

    /// Empty if the file is binary or not there, and `None` if it is too large.
    fn text(&self, file: &DiffFile, kept: Kept) -> Option<String> {
        let is_text = |bytes: &[u8]| input::decode(&bytes[..bytes.len().min(SNIFFED_BYTES)]).is_ok();
        let decoded = |bytes: &[u8]| encoding_rs::UTF_8.decode(bytes).0.into_owned();
        let text = match kept {
            Kept::InFolder => {
                let path = self.repository.workdir()?.join(file.path()?);
                let start =
                    input::read_start(&path, SNIFFED_BYTES).ok().filter(|start| is_text(start) && !path.is_symlink());
                match start.map(|_| input::read_file(&path, MOST_FILE_BYTES)) {
                    Some(Err(error)) if error.kind() == ErrorKind::FileTooLarge => return None,
                    read => read.and_then(Result::ok).map(|bytes| decoded(&bytes)),
                }
            }
            Kept::ByGit if file.id().is_zero() => None,
            Kept::ByGit => {
                let header = self.repository.odb().and_then(|objects| objects.read_header(file.id()));
                if header.is_ok_and(|(size, _)| size > MOST_FILE_BYTES) {
                    return None;
                }
                let blob = self.repository.find_blob(file.id()).ok();
                blob.filter(|blob| is_text(blob.content())).map(|blob| decoded(blob.content()))
            }
        };
        Some(text.unwrap_or_default())
    }
}
