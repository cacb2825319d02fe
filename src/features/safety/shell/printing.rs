//! What the few programs that scripts use to name files would print. `folder/*` means all that is in a folder.

use super::{Invocation, UNCOMMITTED, UNKNOWN, is_among};
use crate::os::Env;

/// The tests with which `find` picks only some of the files.
const NAMING: &str = "-name -iname -path -ipath -wholename";
const NARROWING: &str =
    "-regex -iregex -empty -size -mtime -mmin -atime -ctime -newer -newermt -perm -xtype -lname -inum";

impl Invocation {
    pub(super) fn prints(&self, env: &Env) -> String {
        let operands = self.operands("");
        let shown = |word: &str| self.path(word).display().to_string();
        let git = self.is("git").then(|| self.subcommand());
        let input = || self.input.clone().unwrap_or_else(|| UNKNOWN.to_owned());
        match (&*self.program, &operands[..]) {
            ("echo", _) => self.words_after_flags("").join(" "),
            ("printf", [format, rest @ ..]) => rest
                .iter()
                .fold(format.replace("\\n", "\n").replace("\\0", "\n"), |text, word| text.replacen("%s", word, 1)),
            ("pwd", _) => shown("."),
            ("whoami", _) => env.get("USER").unwrap_or(UNKNOWN).to_owned(),
            ("realpath" | "readlink", [path]) => shown(path),
            ("dirname", [path]) if !path.contains(UNKNOWN) => shown(&format!("{path}/..")),
            ("basename", [path]) => {
                path.trim_end_matches('/').rsplit('/').next().filter(|name| *name != "*").unwrap_or(UNKNOWN).to_owned()
            }
            ("which" | "command" | "type", [program]) => (*program).to_owned(),
            ("ls", [] | ["."]) => "*".to_owned(),
            ("ls", [path]) if self.has("d", "") => (*path).to_owned(),
            ("find", _) => self.found().join("\n"),
            ("cat" | "sort" | "uniq", []) | ("tr", ["\\n", "\\0"]) => input(),
            // All but a few is as good as all.
            ("grep" | "egrep", [_]) if self.has("v", "invert-match") => input(),
            // These take the names out of `git status`.
            ("grep", [mark]) if mark.contains("??") && input() == UNCOMMITTED => input(),
            ("cut" | "awk" | "sed", _) if input() == UNCOMMITTED => input(),
            _ => match git {
                Some(git) if git.lists_uncommitted() => UNCOMMITTED.to_owned(),
                Some(git) if git.is("ls-files") && git.arguments.iter().all(|flag| flag == "-z") => "*".to_owned(),
                Some(git) if git.has("", "show-toplevel") => git
                    .cwd
                    .ancestors()
                    .find(|folder| folder.join(".git").exists())
                    .unwrap_or(&git.cwd)
                    .display()
                    .to_string(),
                _ => UNKNOWN.to_owned(),
            },
        }
    }

    fn lists_uncommitted(&self) -> bool {
        let lists = match &*self.program {
            "diff" => self.has("", "name-only") && !self.has("", "diff-filter"),
            "ls-files" => self.has("mo", "modified others") && !self.has("i", "ignored"),
            program => program == "status",
        };
        lists && self.operands("").iter().all(|word| is_among(word, "HEAD ."))
    }

    /// For each folder that `find` starts from, what it finds there.
    pub fn found(&self) -> Vec<String> {
        let words = self.arguments.iter().map(String::as_str).skip_while(|word| is_among(word, "-L -H -P"));
        let mut roots: Vec<&str> = words.take_while(|word| !word.starts_with(['-', '(', '!'])).collect();
        roots.extend(roots.is_empty().then_some("."));
        let tests: Vec<&str> =
            self.arguments.iter().map(String::as_str).take_while(|word| !word.starts_with("-exec")).collect();
        let is_negated = |at: usize| at > 0 && is_among(tests[at - 1], "! -not");
        let named =
            (1..tests.len()).find(|at| is_among(tests[at - 1], NAMING) && !is_negated(at - 1)).map(|at| tests[at]);
        let is_narrowed =
            tests.iter().any(|word| is_among(word, NARROWING)) || tests.windows(2).any(|pair| pair == ["-type", "l"]);
        let name = match named {
            _ if is_narrowed => UNKNOWN.to_owned(),
            None | Some("*") => "*".to_owned(),
            Some(".git") => ".git".to_owned(),
            Some(name) => format!("{UNKNOWN}/{name}"),
        };
        roots.iter().map(|root| format!("{root}/{name}")).collect()
    }

    /// The `find` that does what this `fd` does, if it runs a command.
    pub(super) fn fd_as_find(&self) -> Option<Self> {
        let at = self.arguments.iter().position(|word| is_among(word, "-x -X --exec --exec-batch"))?;
        let (search, command) =
            (Self { arguments: self.arguments[..at].to_vec(), ..self.clone() }, &self.arguments[at + 1..]);
        let operands = search.operands("-e -t -d -E -S --extension --type --max-depth --exclude --size");
        let is_narrowed = search.has("eS", "extension size changed-within changed-before");
        let name = match operands.first() {
            _ if is_narrowed => UNKNOWN,
            None | Some(&("" | "." | ".*" | "^")) => "*",
            Some(pattern) => pattern,
        };
        let file = (!command.iter().any(|word| word.contains('{'))).then_some("{}");
        let words = operands.iter().copied().skip(1).chain(["-name", name, "-exec"]);
        let words = words.chain(command.iter().map(String::as_str)).chain(file);
        Some(Self { arguments: words.map(str::to_owned).collect(), ..self.clone() })
    }

    /// The commands of `find`'s actions.
    pub(super) fn find_commands(&self) -> Vec<Vec<String>> {
        let actions = self.arguments.split(|word| is_among(word, "-exec -execdir -ok -okdir")).skip(1);
        let mut commands: Vec<Vec<&str>> = actions
            .map(|words| words.iter().map(String::as_str).take_while(|word| !is_among(word, "; +")).collect())
            .collect();
        commands.extend(self.arguments.iter().any(|word| word == "-delete").then(|| vec!["rm", "-r", "{}"]));
        let on = |file: String| {
            commands.iter().map(move |words| words.iter().map(|word| word.replace("{}", &file)).collect())
        };
        self.found().into_iter().flat_map(on).collect()
    }
}
