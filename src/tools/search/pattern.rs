//! Compiles a model's regular expression, or says what to send instead.

use anyhow::{Result, anyhow};
use grep_regex::{ErrorKind, RegexMatcher, RegexMatcherBuilder};
use serde::Deserialize;
use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::compose;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Pattern {
    pattern: String,
    #[serde(default)]
    ignore_case: bool,
    #[serde(default)]
    literal: bool,
    #[serde(default)]
    pub multiline: bool,
}

impl Pattern {
    /// Why the pattern may miss text that is there.
    pub fn doubt(&self) -> Option<&'static str> {
        (!self.literal && self.pattern.contains(r"\|")).then_some(r"\| matches a bar. Write alternatives as a|b.")
    }

    pub fn is_ascii(&self) -> bool {
        self.pattern.is_ascii()
    }

    /// Whether some part of it stands for any character, and so for a byte that is not UTF-8 as well.
    pub fn has_wildcard(&self) -> bool {
        let rest = self.pattern.replace(r"\\", "").replace(r"\.", "");
        !self.literal && [".", "[^", r"\S", r"\W", r"\D"].iter().any(|wildcard| rest.contains(wildcard))
    }

    pub fn compile(&self) -> Result<RegexMatcher> {
        let mut builder = RegexMatcherBuilder::new();
        builder.case_insensitive(self.ignore_case).multi_line(true).crlf(true);
        let pattern = if self.literal { &regex::escape(&self.pattern) } else { &self.pattern };
        let pattern = however_saved(pattern, self.multiline);
        if self.multiline {
            builder.dot_matches_new_line(true).line_terminator(None);
        }
        builder.build(&pattern).map_err(|error| {
            let message = error.to_string();
            let reason = message.rsplit("error: ").next().unwrap_or_default().trim_end_matches('.');
            match error.kind() {
                ErrorKind::NotAllowed(_) => {
                    anyhow!("The pattern holds a line break. Set multiline to match across lines.")
                }
                _ if reason.contains("look-around") || reason.contains("backreference") || pattern.contains(r"\k<") => {
                    anyhow!(
                        "Lookahead, lookbehind and backreferences are not supported. Match the surrounding text too, \
                     or run `grep -P` or `rg -P` as a command."
                    )
                }
                _ => anyhow!("The pattern is not a valid regex: {reason}. Escape special characters, or set literal."),
            }
        })
    }
}

/// Outside character classes, lets a line break match CRLF too, and a letter match with its accents joined or apart.
fn however_saved(pattern: &str, is_multiline: bool) -> String {
    let mut rewritten = String::new();
    let mut open_classes = 0_usize;
    let mut characters = pattern.chars().peekable();
    while let Some(character) = characters.next() {
        let escaped = if character == '\\' { characters.next() } else { None };
        match (character, escaped) {
            ('\n', _) | (_, Some('n')) if open_classes == 0 && is_multiline => {
                rewritten += r"(?:\r?\n)";
                continue;
            }
            (mut letter, None) if open_classes == 0 && (letter.is_ascii_alphabetic() || !letter.is_ascii()) => {
                let mut given = String::from(letter);
                while let Some(joined) = characters.peek().and_then(|accent| compose(letter, *accent)) {
                    letter = joined;
                    given.extend(characters.next());
                }
                if letter.nfd().ne([letter]) {
                    let mut spellings = vec![letter.into(), given, regex::escape(&String::from_iter(letter.nfd()))];
                    spellings.dedup();
                    rewritten += &format!("(?:{})", spellings.join("|"));
                    continue;
                }
            }
            ('[', _) => open_classes += 1,
            (']', _) => open_classes = open_classes.saturating_sub(1),
            _ => {}
        }
        rewritten.extend([Some(character), escaped].into_iter().flatten());
    }
    rewritten
}
