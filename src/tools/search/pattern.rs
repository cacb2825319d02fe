//! Compiles a model's regular expression, or says what to send instead.

use anyhow::{Result, anyhow};
use grep_regex::{ErrorKind, RegexMatcher, RegexMatcherBuilder};
use serde::Deserialize;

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
        if !self.literal && self.pattern.contains(r"\|") {
            Some(r"\| matches a bar. Write alternatives as a|b.")
        } else if !self.pattern.is_ascii() {
            Some("Characters outside ASCII do not match in files saved as Latin-1 or another legacy encoding.")
        } else {
            None
        }
    }

    pub fn compile(&self) -> Result<RegexMatcher> {
        let mut builder = RegexMatcherBuilder::new();
        builder.case_insensitive(self.ignore_case).multi_line(true).crlf(true);
        let mut pattern = if self.literal { regex::escape(&self.pattern) } else { self.pattern.clone() };
        if self.multiline {
            builder.dot_matches_new_line(true).line_terminator(None);
            pattern = with_either_line_break(&pattern);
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

/// Lets each line break outside a character class match CRLF too.
fn with_either_line_break(pattern: &str) -> String {
    let mut rewritten = String::new();
    let mut open_classes = 0_usize;
    let mut characters = pattern.chars();
    while let Some(character) = characters.next() {
        let escaped = if character == '\\' { characters.next() } else { None };
        match (character, escaped) {
            ('\n', _) | (_, Some('n')) if open_classes == 0 => {
                rewritten += r"(?:\r?\n)";
                continue;
            }
            ('[', _) => open_classes += 1,
            (']', _) => open_classes = open_classes.saturating_sub(1),
            _ => {}
        }
        rewritten.extend([Some(character), escaped].into_iter().flatten());
    }
    rewritten
}
