//! For `plan`: the commands that are known to change nothing. Any other is taken to.

use crate::features::safety::shell::{Invocation, Script, UNKNOWN, is_among};

const HARMLESS: &str = ": [ basename cat cd cksum cmp column comm cut df diff dirname du echo egrep false fgrep fold free grep head \
                        id jq ls md5sum nl nproc od paste popd printenv ps pushd pwd read readlink realpath rev seq sha1sum \
                        sha256sum shasum sleep stat strings tac tail test tr true type uname uptime wc which whoami";
const GIT: &str = "blame cat-file check-ignore describe diff diff-tree for-each-ref grep log ls-files ls-tree merge-base \
                   name-rev rev-list rev-parse shortlog show show-ref status";
/// What they start is judged by itself.
const LAUNCHERS: &str = "command env nice timeout xargs";

/// The first program that may change something.
pub fn first_writer(script: &Script) -> Option<String> {
    if script.is_unread {
        return Some("a script that cannot be parsed".into());
    }
    let writer = script.invocations.iter().find(|it| !only_reads(it))?;
    Some(match &*writer.program {
        _ if !writer.overwrites.is_empty() || !writer.appends.is_empty() => "a redirection to a file".into(),
        "" => "an assignment".into(),
        program => format!("this use of {}", program.replace(UNKNOWN, "…")),
    })
}

/// Whether it is the usual program of its name, unaffected by variables such as `PATH`, and has no file to write to.
pub fn is_plain(it: &Invocation) -> bool {
    let in_words = it.arguments.iter().filter(|_| it.is("env")).filter_map(|word| Some(word.split_once('=')?.0));
    let is_inert = |name: &str| {
        name.starts_with("LC_")
            || is_among(name, "LANG TZ NO_COLOR IFS")
            || !name.contains(|letter: char| letter.is_ascii_uppercase())
    };
    let is_installed = ["", "/bin/", "/usr/bin/"].iter().any(|folder| it.named_as == format!("{folder}{}", it.program));
    is_installed
        && it.overwrites.is_empty()
        && it.appends.is_empty()
        && it.assigned.iter().map(String::as_str).chain(in_words).all(is_inert)
}

pub fn only_reads(it: &Invocation) -> bool {
    let operands = it.operands("");
    let has_word = |words: &str| it.arguments.iter().any(|word| is_among(word, words));
    let harmless = match &*it.program {
        "" => true,
        "printf" => !it.has("v", ""),
        "find" => !has_word("-fprint -fprint0 -fprintf -fls"),
        "fd" | "fdfind" => !it.has("xX", "exec exec-batch"),
        "rg" => !it.has("", "pre hostname-bin"),
        "sort" | "tree" => !it.has("o", "output compress-program"),
        "uniq" | "xxd" => operands.len() < 2,
        "file" => !it.has("C", "compile"),
        "date" => !it.has("s", "set") && operands.iter().all(|word| word.starts_with('+')),
        "sed" => {
            !it.has("ife", "in-place file expression") && operands.first().is_some_and(|program| only_prints(program))
        }
        "awk" => {
            !it.has("fi", "file")
                && !it
                    .arguments
                    .iter()
                    .any(|word| ["system", ">", "|", "@", UNKNOWN].iter().any(|sign| word.contains(sign)))
        }
        "git" => {
            !it.arguments.iter().take_while(|word| word.starts_with('-')).any(|word| !is_among(word, "-C --no-pager"))
                && git_only_reads(it)
        }
        "env" if it.has("S", "split-string") => false,
        _ if it.is_shell() => it.has("c", ""),
        _ => it.is(HARMLESS) || it.is(LAUNCHERS) || it.arguments == ["--version"],
    };
    harmless && is_plain(it)
}

/// As `10,20p`, `/a/,/b/p` and `s/a/b/g` do.
fn only_prints(program: &str) -> bool {
    let parts: Vec<&str> = program.split('/').collect();
    let is_made_of =
        |text: &str, letters: &str| text.chars().all(|letter| letter.is_ascii_digit() || letters.contains(letter));
    match parts[..] {
        _ if program.contains("\\/") => false,
        ["s", _, _, flags] => is_made_of(flags, "gpI"),
        _ => parts.iter().step_by(2).all(|commands| is_made_of(commands, "pqd,;$+!= ")),
    }
}

fn git_only_reads(it: &Invocation) -> bool {
    let git = it.subcommand();
    let operands = git.operands("--contains --merged --no-merged --points-at");
    let first = operands.first().copied();
    let reads = match &*git.program {
        "branch" | "tag" => {
            (first.is_none() || git.has("l", "list"))
                && !git.has("dDmMcCu", "delete move copy set-upstream-to unset-upstream edit-description")
        }
        "remote" => first.is_none_or(|verb| verb == "get-url"),
        "stash" | "worktree" => first.is_some_and(|verb| is_among(verb, "list show")),
        "reflog" => first.is_none_or(|verb| verb == "show"),
        "config" => git.has("l", "get get-all get-regexp list"),
        _ => git.is(GIT) || it.arguments == ["--version"],
    };
    let configures = it.arguments[..it.arguments.len() - git.arguments.len()].iter().any(|word| word == "-c");
    reads && !configures && !git.has("O", "output open-files-in-pager")
}
