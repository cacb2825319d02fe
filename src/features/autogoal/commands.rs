//! What a shell command means as evidence: whether it checks the work, and what it writes and shows.

use std::path::PathBuf;

use crate::features::safety::shell::{Invocation, Script, is_among};
use crate::features::safety::{edited, only_reads, replaced};

const CHECKERS: &str = "pytest unittest compileall py_compile tox nox mypy pyright ruff flake8 pylint jest vitest mocha tsc \
                        eslint rspec rubocop phpunit shellcheck ctest ninja bats gcc g++ cc clang clang++ rustc javac";
/// What these do depends on their first words.
const RUNNERS: &str = "cargo go npm pnpm yarn bun deno npx bunx make just task mvn mvnw gradle gradlew dotnet swift mix zig \
                       bazel cmake uv uvx poetry pdm hatch bundle rake composer dart flutter stack cabal sbt biome \
                       python python3 node ruby php perl sh bash zsh";
const SIGNS: &str = "test tests check checks lint build verify spec typecheck clippy nextest vet compile analyze";
const CHORES: &str = "install i ci add remove rm uninstall new init get clean sync pip";
const ASKING: &str = "help version list collect-only no-run dry-run";

#[derive(Debug, Default, PartialEq)]
pub struct Meaning {
    pub runs_check: bool,
    /// Why the command's exit code says nothing of the check.
    pub flaw: Option<&'static str>,
    /// Nothing but a check in it can change a file.
    pub only_checks: bool,
    pub written: Vec<PathBuf>,
    pub shown: Vec<PathBuf>,
}

impl Meaning {
    pub fn of(script: &Script) -> Self {
        let all = Vec::from_iter(script.invocations.iter().filter(|it| !it.is_launcher));
        let last = all.iter().rposition(|it| is_check(it));
        let flaw = last.and_then(|last| match &all[last..] {
            [check, ..] if check.is_unheeded => {
                Some("a pipe, ; or || hides its exit code. Run it last, or after set -o pipefail")
            }
            rest if !rest.iter().all(|it| is_inert(it)) => Some("what follows it may change files. Run it last"),
            _ => None,
        });
        let written = all.iter().filter(|it| !is_inert(it)).flat_map(|it| {
            let appended = it.appends.iter().map(|word| it.path(word));
            replaced(it).into_iter().chain(edited(it)).chain(appended)
        });
        let shown = all.iter().filter(|it| it.is("cat head tail sed nl") && only_reads(it) && !it.is_captured);
        Self {
            runs_check: last.is_some(),
            flaw,
            only_checks: !script.is_unread && all.iter().all(|it| is_inert(it)),
            written: written.collect(),
            shown: shown.flat_map(|it| it.operands("").into_iter().map(|word| it.path(word))).collect(),
        }
    }
}

fn is_inert(it: &Invocation) -> bool {
    only_reads(it) || is_check(it) || it.is("set export source .") && it.overwrites.is_empty()
}

/// A linter that mends what it finds makes an edit, and must be followed by a check like any other.
fn rewrites(it: &Invocation, operands: &[&str]) -> bool {
    let is_fixer = |word: &str| {
        let mut parts = word.rsplit('/').next().unwrap_or(word).split(|letter: char| !letter.is_alphanumeric());
        parts.next() == Some("fix") || word.ends_with(":fix")
    };
    let script = operands.iter().find(|word| **word != "run").filter(|_| it.is(RUNNERS));
    it.has("", "fix write")
        || it.is("ruff") && operands.first() == Some(&"format") && !it.has("", "check diff")
        || is_fixer(&it.program)
        || script.is_some_and(|script| is_fixer(script))
}

fn is_check(it: &Invocation) -> bool {
    let has_sign = |word: &str| word.split(|letter: char| !letter.is_alphanumeric()).any(|part| is_among(part, SIGNS));
    let operands = it.operands("-C --manifest-path --prefix");
    let is_inline = it.is("python python3 node ruby perl sh bash zsh")
        && it.arguments.first().is_some_and(|flag| is_among(flag, "-c -e"));
    if it.has("", ASKING) || is_inline || rewrites(it, &operands) || it.is("test") && it.named_as == "test" {
        return false;
    }
    match &operands[..] {
        _ if it.is(CHECKERS) => true,
        _ if !it.is(RUNNERS) => has_sign(&it.program),
        [] | ["all"] if it.is("make") => true,
        [first, ..] if is_among(first, CHORES) => false,
        words => {
            it.has("", "test check build")
                || words.iter().take(3).any(|word| is_among(word, CHECKERS) || has_sign(word))
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::os::Env;

    fn meaning(command: &str) -> Meaning {
        Meaning::of(&Script::read(command, "/".as_ref(), &Env::default()))
    }

    #[test]
    fn checks_are_told_from_commands_that_only_mention_one() {
        let checks = "cargo test -q|cd /usr && npm run lint|timeout 60 uv run pytest|python3 -m unittest|make|./check.sh|\
                      sh tests/run.sh|node --test|bash -c 'go vet ./...'|CI=1 npx jest > out.log 2>&1|\
                      ruff format --check|cargo test fix";
        for command in checks.split('|') {
            assert!(meaning(command).runs_check && meaning(command).flaw.is_none(), "{command}");
        }
        let others = "echo cargo test|cat test.py|test -f a|cargo test --help|npm install eslint|make clean|true|\
                      python3 -c 'print(\"test\")'|git checkout test|ruff format .|npx eslint --fix .|\
                      npm run lint:fix|python3 tools/fix_tests.py";
        for command in others.split('|') {
            assert!(!meaning(command).runs_check, "{command}");
        }
    }

    #[test]
    fn a_check_counts_only_if_its_failure_would_show_and_no_edit_follows() {
        let flawed = [
            "cargo test | tail",
            "cargo test || true",
            "cargo test; echo done",
            "! cargo test",
            "cargo test &",
            "true || cargo test",
            "echo $(cargo test)",
            "if cargo test; then echo ok; fi",
            "bash -c 'cargo test' | tail",
            "pytest && ruff check --fix",
            "cargo test && sed -i s/a/b/ main.rs",
        ];
        for command in flawed {
            assert!(meaning(command).flaw.is_some(), "{command}");
        }
        for command in ["set -o pipefail; make | tail", "set -e\nmake\necho ok", "make && echo ok", "(cd /usr; make)"] {
            assert_eq!((meaning(command).runs_check, meaning(command).flaw), (true, None), "{command}");
        }
    }
}
