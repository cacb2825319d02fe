//! Prompt templates: Markdown files that become slash commands, with arguments filled in.

use std::path::PathBuf;
use std::sync::LazyLock;

use anyhow::Result;
use regex::{Captures, Regex};

use super::discovery::Found;
use super::document::Document;
use crate::os::names;
use crate::protocol::{Object, SlashCommand, SlashSource};

/// How much of its first line describes a template that has no description.
const SUMMARY_CHARS: usize = 60;

#[derive(Clone, Debug)]
pub struct Template {
    pub name: String,
    pub description: String,
    pub path: PathBuf,
    pub source_info: Object,
    argument_hint: String,
    body: String,
}

impl Template {
    pub(super) fn read(found: Found, warnings: &mut Vec<String>) -> Result<Option<Self>> {
        let document = Document::read(&found.path, warnings)?;
        let first_line = document.body.lines().find(|line| !line.trim().is_empty()).unwrap_or_default();
        let summary = match first_line.char_indices().nth(SUMMARY_CHARS) {
            Some((end, _)) => format!("{}...", &first_line[..end]),
            None => first_line.to_owned(),
        };
        Ok(Some(Self {
            name: names::composed(&found.path.file_stem().unwrap_or_default().to_string_lossy()),
            description: document.field("description").unwrap_or(summary),
            argument_hint: document.field("argument-hint").unwrap_or_default(),
            body: document.body,
            source_info: found.source_info(),
            path: found.path,
        }))
    }

    pub(super) fn expand(&self, arguments: &str) -> String {
        substitute(&self.body, &split(arguments))
    }

    pub(super) fn command(&self) -> SlashCommand {
        SlashCommand {
            name: self.name.clone(),
            description: self.description.clone(),
            argument_hint: self.argument_hint.clone(),
            source: SlashSource::Prompt,
            source_info: self.source_info.clone(),
        }
    }
}

/// Splits at spaces. Unlike in a shell, a quote counts only if it starts an argument and is closed, so prose is safe.
fn split(mut text: &str) -> Vec<String> {
    let mut arguments = Vec::new();
    while let Some(start) = text.find(|letter: char| !letter.is_whitespace()) {
        let (quoted, rest) = unquote(&text[start..]).unwrap_or((String::new(), &text[start..]));
        let end = rest.find(char::is_whitespace).unwrap_or(rest.len());
        arguments.push(quoted + &rest[..end]);
        text = &rest[end..];
    }
    arguments
}

/// What is inside the quotes that `text` starts with, and what follows them.
fn unquote(text: &str) -> Option<(String, &str)> {
    let quote = ["\"", "'"].into_iter().find(|quote| text.starts_with(quote))?;
    let inner = &text[1..];
    let (end, _) = inner.match_indices(quote).find(|(at, _)| !inner[..*at].ends_with('\\'))?;
    Some((inner[..end].replace(&format!("\\{quote}"), quote), &inner[end + 1..]))
}

/// One pass, so that a `$1` inside an argument stays as typed.
fn substitute(body: &str, arguments: &[String]) -> String {
    static PLACEHOLDER: LazyLock<Regex> = LazyLock::new(|| {
        let plain = r"(?<plain>[0-9]+|@|ARGUMENTS)";
        let with_default = r"\{(?<optional>[0-9]+|@|ARGUMENTS):-(?<default>[^}]*)\}";
        let slice = r"\{@:(?<from>[0-9]+)(?::(?<count>[0-9]+))?\}";
        Regex::new(&format!(r"\$(?:{plain}|{with_default}|{slice})")).expect("the pattern is valid")
    });
    let number = |digits: &str| digits.parse().unwrap_or(usize::MAX);
    let fill = |found: &Captures| {
        let part = |name| found.name(name).map(|part| part.as_str());
        let (skip, count) = match (part("plain").or(part("optional")), part("from")) {
            (_, Some(from)) => (number(from).saturating_sub(1), part("count").map_or(usize::MAX, number)),
            (Some("@" | "ARGUMENTS") | None, _) => (0, usize::MAX),
            (Some(position), _) => (number(position).wrapping_sub(1), 1),
        };
        let value = Vec::from_iter(arguments.iter().skip(skip).take(count).map(String::as_str)).join(" ");
        part("default").filter(|_| value.is_empty()).map_or(value, str::to_owned)
    };
    PLACEHOLDER.replace_all(body, fill).into_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn quotes_group_words_but_prose_keeps_its_apostrophes() {
        let cases: [(&str, &[&str]); 7] = [
            (" a\n b\t", &["a", "b"]),
            (r#""API compatibility" 'x y'z"#, &["API compatibility", "x yz"]),
            ("it doesn't, isn't", &["it", "doesn't,", "isn't"]),
            (r#""never closed"#, &["\"never", "closed"]),
            (r#""the \"fast\" path""#, &[r#"the "fast" path"#]),
            (r#"'C:\dir' "" é"#, &[r"C:\dir", "", "é"]),
            ("'", &["'"]),
        ];
        for (text, arguments) in cases {
            assert_eq!(split(text), arguments, "{text}");
        }
    }

    #[test]
    fn placeholders_are_filled_once() {
        for (body, arguments, filled) in [
            ("$2 $1 [$3] [$0]", "a b", "b a [] []"),
            ("$@|$ARGUMENTS", "a 'b c'", "a b c|a b c"),
            ("${1:-x} ${2:-y z} ${@:-none}", "a", "a y z a"),
            ("${1:-x} ${ARGUMENTS:-none}", "", "x none"),
            ("${@:2}|${@:2:1}|${@:0}|${@:9}", "a b c", "b c|b|a b c|"),
            ("$1 $2", "$2 $@", "$2 $@"),
            ("$HOME ${1} $ $99999999999999999999999.", "a", "$HOME ${1} $ ."),
        ] {
            assert_eq!(substitute(body, &split(arguments)), filled, "{body}");
        }
    }
}
