//! Builtins that change the shell, and programs that start other programs.

use super::walk::{Scope, Walker};
use super::{Invocation, UNKNOWN, is_among};

/// Each program, its flags that take a value, and how many operands stand before the command.
const WRAPPERS: &[(&str, &str, usize)] = &[
    ("sudo doas pkexec", "-u -g -p -C -D -h -R -T --user --group --chdir", 0),
    ("env", "-u -C --unset --chdir", 0),
    ("command builtin nohup setsid busybox caffeinate unbuffer chronic", "", 0),
    ("exec", "-a", 0),
    ("time", "-o -f", 0),
    ("nice ionice stdbuf watch", "-n -c -i -o -e", 0),
    ("timeout gtimeout", "-s -k --signal --kill-after", 1),
    ("flock taskset chrt", "-w", 1),
];

impl Walker<'_> {
    /// Records `words` as an invocation with the redirections of `around`, and then whatever it starts.
    pub fn start(&mut self, words: Vec<String>, around: Invocation) {
        let mut words = words.into_iter();
        let named_as = words.next().unwrap_or_default();
        let mut it = Invocation {
            program: named_as.rsplit('/').next().unwrap_or_default().to_owned(),
            named_as,
            arguments: words.collect(),
            cwd: self.scope.cwd.clone(),
            expanded: std::mem::take(&mut self.expanded),
            sources: std::mem::take(&mut self.sources),
            input: self.input.take(),
            ..around
        };
        let wrapped = wrapped(&it).filter(|words| !words.is_empty());
        it.is_launcher = wrapped.is_some();
        self.script.invocations.push(it.clone());
        self.change_shell(&it);
        let launch = |walker: &mut Self, words| {
            (walker.expanded, walker.sources, walker.input) =
                (it.expanded.clone(), it.sources.clone(), it.input.clone());
            walker.deeper(|walker| {
                walker.start(words, Invocation { is_captured: it.is_captured, ..Invocation::default() })
            });
        };
        if let Some(words) = wrapped {
            let folder =
                it.value_of("-C --chdir").filter(|folder| it.is("env") && !words.iter().any(|word| word == folder));
            return self.subshell(|walker| {
                walker.scope.cwd = it.path(folder.unwrap_or("."));
                launch(walker, words);
            });
        }
        match &*it.program {
            "find" => it.find_commands().into_iter().for_each(|words| launch(self, words)),
            "fd" | "fdfind" => {
                it.fd_as_find().iter().flat_map(Invocation::find_commands).for_each(|words| launch(self, words));
            }
            "git" => self.subshell(|walker| {
                let git = it.subcommand();
                let Some(at) = git.arguments.iter().position(|word| git.is("submodule") && word == "foreach") else {
                    return;
                };
                let words = git.arguments[at + 1..].iter().skip_while(|word| word.starts_with('-'));
                walker.scope.cwd = git.path(UNKNOWN);
                walker.guess(&Vec::from_iter(words.cloned()).join(" "));
            }),
            "eval" => self.source(&it.arguments.join(" ")),
            "trap" => it.operands("").first().into_iter().for_each(|text| self.subshell(|walker| walker.source(text))),
            "su" | "runuser" => {
                it.value_of("-c --command").into_iter().for_each(|text| self.subshell(|walker| walker.source(text)))
            }
            "ssh" => self.subshell(|walker| {
                walker.scope = Scope { cwd: format!("/{UNKNOWN}/{UNKNOWN}").into(), ..Scope::default() };
                walker
                    .source(&it.words_after_flags("-i -p -o -l -F -J -L -R -D").get(1..).unwrap_or_default().join(" "));
            }),
            _ if it.is_shell() => self.subshell(|walker| walker.shell(&it)),
            _ => it.commands_in_code().iter().for_each(|text| self.guess(text)),
        }
    }

    /// Walks a command that another program starts, with variables and escapes of its own.
    fn guess(&mut self, text: &str) {
        let outer = (std::mem::replace(&mut self.has_sourced, true), self.script.is_unread);
        self.captured(|walker| walker.source(text));
        self.sources.clear();
        (self.has_sourced, self.script.is_unread) = outer;
    }

    fn shell(&mut self, it: &Invocation) {
        match (&it.operands("-o -O")[..], &it.input) {
            ([text, rest @ ..], _) if it.has("c", "") => {
                self.scope.positional = Some(rest.iter().skip(1).map(|word| (*word).to_owned()).collect());
                self.source(text);
            }
            (operands, Some(text)) if operands.is_empty() || it.has("s", "") => self.source(text),
            _ => {}
        }
    }

    fn change_shell(&mut self, it: &Invocation) {
        match &*it.program {
            "cd" | "pushd" => {
                let folder =
                    it.operands("").first().map_or_else(|| self.variable("HOME"), |folder| (*folder).to_owned());
                let folder = if folder == "-" { self.variable("OLDPWD") } else { folder };
                let left = std::mem::replace(&mut self.scope.cwd, it.path(&folder));
                self.scope.variables.insert("OLDPWD".into(), left.display().to_string());
            }
            "popd" => self.scope.cwd = it.path(&self.variable("OLDPWD")),
            "export" | "local" | "declare" | "readonly" | "typeset" | "env" => {
                let pairs = it.arguments.iter().filter_map(|word| word.split_once('='));
                self.scope.variables.extend(pairs.map(|(name, value)| (name.to_owned(), value.to_owned())));
            }
            "read" | "mapfile" | "readarray" => {
                let value = it.input.as_deref().and_then(|input| input.lines().next()).unwrap_or(UNKNOWN);
                self.scope
                    .variables
                    .extend(it.operands("-p -d").into_iter().map(|name| (name.to_owned(), value.to_owned())));
            }
            "source" | "." | "eval" => self.has_sourced = true,
            _ => {}
        }
    }
}

/// The command that `it` runs as given in its arguments.
fn wrapped(it: &Invocation) -> Option<Vec<String>> {
    if it.is("xargs parallel") {
        let mut words = it.words_after_flags("-I -n -P -L -d -s -a -E -j").to_vec();
        let input = it.input.as_deref().unwrap_or(UNKNOWN);
        let joined = it.arguments.iter().find_map(|word| word.strip_prefix("-I").filter(|mark| !mark.is_empty()));
        let mark = joined.or(it.value_of("-I")).unwrap_or("{}");
        if words.iter().any(|word| word.contains(mark)) {
            return Some(
                words.iter().map(|word| word.replace(mark, input.lines().next().unwrap_or_default())).collect(),
            );
        }
        words.extend(input.split_whitespace().map(str::to_owned).filter(|_| !it.arguments.is_empty()));
        return Some(words);
    }
    let (_, valued, operands) = WRAPPERS.iter().find(|(programs, ..)| is_among(&it.program, programs))?;
    if it.is("command") && it.arguments.first().is_some_and(|flag| is_among(flag, "-v -V")) {
        return None;
    }
    let words = it.words_after_flags(valued).iter().skip(*operands).skip_while(|word| word.contains('='));
    Some(words.cloned().collect())
}
