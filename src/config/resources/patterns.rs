//! The filters in a resource list: `glob`, `!glob`, `+path` and `-path`.

use std::path::{Path, PathBuf};

use globset::{GlobBuilder, GlobMatcher};

use super::walk::is_skill_file;
use crate::os::paths;

pub fn is_override(entry: &str) -> bool {
    entry.starts_with(['!', '+', '-'])
}

pub fn is_pattern(entry: &str) -> bool {
    is_override(entry) || entry.contains(['*', '?'])
}

pub fn glob(pattern: &str) -> Option<GlobMatcher> {
    Some(GlobBuilder::new(pattern).literal_separator(true).build().ok()?.compile_matcher())
}

pub struct Rules {
    rules: Vec<Rule>,
}

struct Rule {
    adds: bool,
    target: Target,
}

enum Target {
    /// `None` is a malformed glob, which matches nothing.
    Glob(Option<GlobMatcher>),
    Exact(PathBuf),
}

impl Rules {
    pub fn new(entries: &[String], home: &Path) -> Self {
        let rule = |entry: &String| {
            let written = if is_override(entry) { &entry[1..] } else { entry };
            let written = Path::new(written.trim_start_matches("./"));
            let written = written.strip_prefix("~").map_or_else(|_| written.to_owned(), |rest| home.join(rest));
            let exact = entry.starts_with(['+', '-']);
            let target = if exact { Target::Exact(written) } else { Target::Glob(glob(&written.to_string_lossy())) };
            Rule { adds: !entry.starts_with(['!', '-']), target }
        };
        Self { rules: entries.iter().map(rule).collect() }
    }

    /// Whether `file` passes: plain globs narrow, `!` removes, `+` restores, and `-` has the last word.
    pub fn selects(&self, file: &Path, base: &Path) -> bool {
        let narrowed = self.rules.iter().any(|rule| rule.adds && !rule.is_exact());
        self.decide(!narrowed || self.any(true, false, file, base), file, base)
    }

    /// Like [`Self::selects`] for a file that is on by default, which plain globs leave alone.
    pub fn leaves_on(&self, file: &Path, base: &Path) -> bool {
        self.decide(true, file, base)
    }

    /// What the last rule that matches says, if any does.
    pub fn last_word(&self, file: &Path, base: &Path) -> Option<bool> {
        self.rules.iter().rfind(|rule| rule.matches(file, base)).map(|rule| rule.adds)
    }

    fn decide(&self, included: bool, file: &Path, base: &Path) -> bool {
        let any = |adds, exact| self.any(adds, exact, file, base);
        (included && !any(false, false) || any(true, true)) && !any(false, true)
    }

    fn any(&self, adds: bool, exact: bool, file: &Path, base: &Path) -> bool {
        self.rules.iter().any(|rule| rule.adds == adds && rule.is_exact() == exact && rule.matches(file, base))
    }
}

impl Rule {
    fn is_exact(&self) -> bool {
        matches!(self.target, Target::Exact(_))
    }

    /// A skill answers to its folder too, and a glob may match a name alone.
    fn matches(&self, file: &Path, base: &Path) -> bool {
        let skill_folder = file.parent().filter(|_| is_skill_file(file));
        std::iter::once(file).chain(skill_folder).any(|path| match &self.target {
            Target::Exact(exact) => paths::resolve(exact, base, base) == path,
            Target::Glob(glob) => {
                let spellings = [Some(path), path.strip_prefix(base).ok(), path.file_name().map(Path::new)];
                glob.as_ref().is_some_and(|glob| spellings.into_iter().flatten().any(|path| glob.is_match(path)))
            }
        })
    }
}
