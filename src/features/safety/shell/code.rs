//! Programs in other languages that stand in a command. They are not parsed: only their plainest calls are found.

use super::Invocation;

/// The calls that start a command, in Python, JavaScript, Ruby and Perl.
const STARTING: &str = "system popen Popen subprocess.run subprocess.call check_call check_output execSync";
const READING: &str = "open readFile readFileSync File.read";
/// Methods of a path.
const READING_ITSELF: &str = ").read_text ).read_bytes";
const QUOTES: [char; 2] = ['\'', '"'];

impl Invocation {
    /// What an interpreter is given, in its arguments or on its input.
    pub fn code(&self) -> impl Iterator<Item = &String> {
        let is_interpreter = self.program.starts_with("python") || self.is("node bun deno ruby perl");
        self.arguments.iter().chain(&self.input).filter(move |_| is_interpreter)
    }

    /// The commands that its code spells out in full, and runs in the present folder.
    pub(super) fn commands_in_code(&self) -> Vec<String> {
        let mut commands = Vec::new();
        for code in self.code().filter(|code| !code.contains("chdir") && !code.contains("cwd")) {
            for (before, after) in code.lines().flat_map(calls) {
                let is_starting = ends_with_any(before, STARTING) && !is_in_string(before);
                commands.extend(is_starting.then(|| first_argument(after.trim_start())).flatten());
            }
        }
        commands
    }

    /// The strings that its code names a file to read with, each with whether the home is named too.
    pub fn read_in_code(&self) -> impl Iterator<Item = (&str, bool)> {
        let all = self.code().flat_map(|code| code.lines()).flat_map(calls);
        let paths = all.filter(|(before, _)| !is_in_string(before)).filter_map(|(before, after)| match before {
            _ if ends_with_any(before, READING) => Some(arguments(after)),
            _ if ends_with_any(before, READING_ITSELF) => before.rsplit(['=', ';']).next(),
            _ => None,
        });
        paths.flat_map(|path| {
            let names_home = ["home(", "homedir(", "HOME"].iter().any(|name| path.contains(name));
            path.split(QUOTES).skip(1).step_by(2).map(move |text| (text, names_home))
        })
    }
}

fn ends_with_any(text: &str, names: &str) -> bool {
    names.split(' ').any(|name| text.ends_with(name))
}

fn is_in_string(before: &str) -> bool {
    QUOTES.iter().any(|quote| before.matches(*quote).count() % 2 == 1)
}

/// Up to the bracket that closes the call.
fn arguments(text: &str) -> &str {
    let mut depth = 1;
    let closes = |letter| {
        depth += i32::from(letter == '(') - i32::from(letter == ')');
        depth == 0
    };
    text.split(closes).next().unwrap_or(text)
}

/// What is before and after each opening bracket.
fn calls(line: &str) -> impl Iterator<Item = (&str, &str)> {
    line.match_indices('(').map(|(at, _)| (&line[..at], &line[at + 1..]))
}

/// A string, or a list of strings, as a command.
fn first_argument(text: &str) -> Option<String> {
    let Some(list) = text.strip_prefix('[') else {
        return string(text).filter(|(_, rest)| rest.starts_with([',', ')'])).map(|(command, _)| command.to_owned());
    };
    let words = list.split_once(']')?.0.split(',').map(|item| string(item.trim()).filter(|(_, rest)| rest.is_empty()));
    shlex::try_join(words.collect::<Option<Vec<_>>>()?.into_iter().map(|(word, _)| word)).ok()
}

/// The string that `text` starts with, and what follows it.
fn string(text: &str) -> Option<(&str, &str)> {
    let (inside, rest) = text.strip_prefix(QUOTES)?.split_once(&text[..1])?;
    Some((inside, rest.trim_start()))
}
