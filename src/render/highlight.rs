//! Syntax highlighting, a line at a time and only as far as is shown.
//!
//! A language's first use compiles its patterns, which takes tens of milliseconds. A [`Highlighter`] that draws
//! frames leaves that to another thread and keeps to a time limit; meanwhile the code is drawn plain.

use std::collections::HashSet;
use std::ops::Range;
use std::path::Path;
use std::sync::{Arc, LazyLock, Mutex, OnceLock};
use std::time::{Duration, Instant};

use ratatui::text::Line;
use syntect::parsing::{ParseState, Scope, ScopeStack, SyntaxReference, SyntaxSet};

use super::{Document, Passage, Shape, Styled, Theme};
use crate::os::Locked;

/// Longer lines are minified or data, and can take a grammar seconds.
const LONGEST_LINE: usize = 1000;
const MOST_LINES: usize = 10_000;
/// How many lines the other thread reads to get a language's usual patterns compiled.
const WARM_UP_LINES: usize = 60;

static SYNTAXES: OnceLock<SyntaxSet> = OnceLock::new();

/// The start of a grammar's scope, and the theme's scope for it. The first that fits wins; an empty one defers to
/// the scope around it.
const SCOPES: [(&str, &str); 27] = [
    ("comment", "syntax.comment"),
    ("string", "syntax.string"),
    ("constant.character.escape", "syntax.number"),
    ("constant.numeric", "syntax.number"),
    ("constant.language", "syntax.number"),
    ("keyword.operator.word", "syntax.keyword"),
    ("keyword.operator", "syntax.operator"),
    ("keyword", "syntax.keyword"),
    ("storage", "syntax.keyword"),
    ("entity.name.function", "syntax.function"),
    ("entity.name.tag", "syntax.keyword"),
    ("entity.name", "syntax.type"),
    ("entity.other", "syntax.type"),
    ("support.function", "syntax.function"),
    ("support.macro", "syntax.function"),
    ("support.type", "syntax.type"),
    ("support.class", "syntax.type"),
    ("variable.function", "syntax.function"),
    ("variable.language", "syntax.variable"),
    ("variable.other.readwrite.shell", "syntax.variable"),
    ("punctuation.definition", ""),
    ("punctuation", "syntax.punctuation"),
    ("markup.inserted", "diff.added"),
    ("markup.deleted", "diff.removed"),
    ("markup.heading", "markdown.heading"),
    ("markup.raw.inline", "markdown.code"),
    ("meta.diff", "syntax.type"),
];

/// Part of a line, and the theme's scope for it.
pub(super) type Token = (Range<usize>, &'static str);

/// How far a listing has been read.
#[derive(Debug, Default)]
pub(super) struct Progress {
    reader: Option<Reader>,
    lines: Vec<Vec<Token>>,
}

#[derive(Clone, Debug)]
pub(super) struct Reader {
    parser: ParseState,
    scopes: ScopeStack,
}

pub struct Highlighter {
    /// `None` for one that does all its work when asked.
    background: Option<Background>,
    /// How much longer it may work for this frame.
    time_left: Duration,
    put_off: bool,
}

struct Background {
    wake: Arc<dyn Fn() + Send + Sync>,
    asked: HashSet<String>,
    ready: Arc<Mutex<HashSet<&'static str>>>,
}

impl Highlighter {
    pub fn blocking() -> Self {
        Self { background: None, time_left: Duration::MAX, put_off: false }
    }

    /// One that never makes a frame wait. It calls `wake` when another frame would have more colour.
    pub fn in_background(wake: impl Fn() + Send + Sync + 'static) -> Self {
        let background = Background { wake: Arc::new(wake), asked: HashSet::new(), ready: Arc::default() };
        Self { background: Some(background), ..Self::blocking() }
    }

    /// Leaves plain whatever is asked for once it has worked for `time`.
    pub fn allow(&mut self, time: Duration) {
        self.time_left = time;
    }

    /// Whether a line was left plain for now since this was last asked.
    pub fn take_put_off(&mut self) -> bool {
        std::mem::take(&mut self.put_off)
    }

    /// The tokens of line `number` of a listing whose lines `line_of` gives.
    pub(super) fn line<'a>(
        &mut self,
        language: &str,
        progress: &mut Progress,
        number: usize,
        line_of: impl Fn(usize) -> Option<&'a str>,
    ) -> Vec<Token> {
        if progress.reader.is_none() && !language.is_empty() {
            progress.reader = self.reader(language, &line_of);
        }
        let Some(reader) = progress.reader.as_mut().filter(|_| number < MOST_LINES) else { return Vec::new() };
        while progress.lines.len() <= number {
            let next = progress.lines.len();
            let text = line_of(next).unwrap_or_default();
            if let Some(background) = &self.background
                && self.time_left.is_zero()
            {
                (background.wake)();
                self.put_off = true;
                return Vec::new();
            }
            if line_of(next + 1).is_none() {
                // The last line may still be streaming.
                return reader.clone().read(text);
            }
            let started = Instant::now();
            progress.lines.push(reader.read(text));
            self.time_left = self.time_left.saturating_sub(started.elapsed());
        }
        progress.lines[number].clone()
    }

    fn reader<'a>(&mut self, language: &str, line_of: impl Fn(usize) -> Option<&'a str>) -> Option<Reader> {
        let Some(background) = &mut self.background else { return Reader::new(language) };
        if SYNTAXES.get().is_some() {
            let name = syntax(language)?.name.as_str();
            if background.ready.locked().contains(name) {
                return Reader::new(language);
            }
        }
        self.put_off = true;
        if background.asked.insert(language.to_owned()) {
            let sample: Vec<String> = (0..WARM_UP_LINES).map_while(line_of).map(str::to_owned).collect();
            let (language, ready, wake) = (language.to_owned(), background.ready.clone(), background.wake.clone());
            // Without a thread the code stays plain.
            _ = std::thread::Builder::new().name("highlight".into()).spawn(move || {
                if let (Some(syntax), Some(mut reader)) = (syntax(&language), Reader::new(&language)) {
                    sample.iter().for_each(|line| drop(reader.read(line)));
                    ready.locked().insert(&syntax.name);
                    wake();
                }
            });
        }
        None
    }
}

impl Reader {
    pub fn new(language: &str) -> Option<Self> {
        Some(Self { parser: ParseState::new(syntax(language)?), scopes: ScopeStack::new() })
    }

    pub fn read(&mut self, line: &str) -> Vec<Token> {
        if line.len() > LONGEST_LINE {
            return Vec::new();
        }
        let steps = self.parser.parse_line(&format!("{line}\n"), syntaxes()).unwrap_or_default();
        let mut tokens: Vec<Token> = Vec::new();
        let mut start = 0;
        for (end, step) in steps.iter().map(|(end, step)| (*end, Some(step))).chain([(line.len(), None)]) {
            let end = end.clamp(start, line.len());
            match ((start < end).then(|| self.scope()).flatten(), tokens.last_mut()) {
                (Some(scope), Some((last, same))) if last.end == start && *same == scope => last.end = end,
                (Some(scope), _) => tokens.push((start..end, scope)),
                (None, _) => {}
            }
            start = end;
            _ = step.map(|step| self.scopes.apply(step));
        }
        tokens
    }

    fn scope(&self) -> Option<&'static str> {
        static PREFIXES: LazyLock<Vec<(Scope, &str)>> = LazyLock::new(|| {
            SCOPES.iter().filter_map(|(theirs, ours)| Some((Scope::new(theirs).ok()?, *ours))).collect()
        });
        let ours =
            |scope: &Scope| PREFIXES.iter().find(|(prefix, _)| prefix.is_prefix_of(*scope)).map(|(_, ours)| *ours);
        self.scopes.as_slice().iter().rev().filter_map(ours).find(|ours| !ours.is_empty())
    }
}

fn syntaxes() -> &'static SyntaxSet {
    SYNTAXES.get_or_init(two_face::syntax::extra_newlines)
}

/// `language` is a fence's tag or a file's path.
fn syntax(language: &str) -> Option<&'static SyntaxReference> {
    let name = language.rsplit('/').next()?;
    let token = match Path::new(name).extension().and_then(|extension| extension.to_str()).unwrap_or(name) {
        "shell" | "console" | "shellscript" => "sh",
        "golang" => "go",
        "csharp" => "cs",
        "jsonc" | "json5" => "json",
        "jsx" => "tsx",
        "python3" => "py",
        token => token,
    };
    syntaxes().find_syntax_by_extension(name).or_else(|| syntaxes().find_syntax_by_token(token))
}

/// The start of a file, highlighted by its path, a line for each of its lines. It may take a while.
pub fn preview(text: &str, path: &str, theme: &Theme) -> Vec<Line<'static>> {
    let mut document = Document::default();
    let listing = document.start_listing(path);
    for line in text.lines() {
        document.push_listed(listing, Passage { text: Styled::plain(line), shape: Shape::Code, ..Passage::default() });
    }
    document.lines(usize::MAX, theme)
}

#[cfg(test)]
mod tests {
    use std::sync::mpsc;

    use super::*;

    #[test]
    fn languages_are_found_by_tag_or_path() {
        for (language, expected) in [
            ("rust", Some("Rust")),
            ("Python", Some("Python")),
            ("a.b/cart.ts", Some("TypeScript")),
            ("build/Makefile", Some("Makefile")),
            ("golang", Some("Go")),
            ("nonsense", None),
        ] {
            assert_eq!(syntax(language).map(|syntax| syntax.name.as_str()), expected, "{language}");
        }
    }

    #[test]
    fn a_line_is_read_in_the_state_that_those_before_it_left() {
        let lines = ["/* one", "two */ let x = \"s\";"];
        let tokens = Highlighter::blocking().line("rust", &mut Progress::default(), 1, |line| lines.get(line).copied());
        let named: Vec<_> = tokens.into_iter().map(|(range, scope)| (&lines[1][range], scope)).collect();
        for token in [("two */", "syntax.comment"), ("let", "syntax.keyword"), ("\"s\"", "syntax.string")] {
            assert!(named.contains(&token), "{named:?}");
        }
    }

    #[test]
    fn minified_lines_and_the_depths_of_huge_listings_stay_plain() {
        let minified = "let a=1;".repeat(200);
        let mut progress = Progress::default();
        assert_eq!(Highlighter::blocking().line("js", &mut progress, 0, |_| Some(&minified)), []);
        assert_eq!(Highlighter::blocking().line("js", &mut progress, MOST_LINES, |_| Some("let a")), []);
        assert_eq!(progress.lines.len(), 1);
    }

    #[test]
    fn a_frame_waits_neither_for_a_new_language_nor_past_its_time() {
        let (wake, woken) = mpsc::channel();
        let mut highlighter = Highlighter::in_background(move || _ = wake.send(()));
        let ask = |highlighter: &mut Highlighter| {
            let tokens =
                highlighter.line("rust", &mut Progress::default(), 0, |line| (line == 0).then_some("fn a() {}"));
            (tokens.is_empty(), highlighter.take_put_off())
        };
        assert_eq!(ask(&mut highlighter), (true, true));
        woken.recv().unwrap();
        assert_eq!(ask(&mut highlighter), (false, false));

        highlighter.allow(Duration::ZERO);
        assert_eq!(ask(&mut highlighter), (true, true));
        woken.try_recv().unwrap();
    }
}
