//! Files and positions, between the model's terms and the protocol's: URIs, lines from 0 and UTF-16 columns.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use serde_json::{Value, json};
use url::Url;

use crate::os::{input, paths};
use crate::render::text::clip;
use crate::tools::disk::{MOST_EDITED_BYTES, TextFile};

pub const LINE_CELLS: usize = 200;

pub fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

pub fn uri_of(path: &Path) -> String {
    Url::from_file_path(path).map(String::from).unwrap_or_default()
}

pub fn path_of(uri: &Value) -> Option<PathBuf> {
    Url::parse(uri.as_str()?).ok().filter(|url| url.scheme() == "file")?.to_file_path().ok()
}

/// The file as servers are shown it, with no byte order mark and LF for each CRLF.
pub fn text_of(path: &Path) -> Option<String> {
    Some(TextFile::new(&String::from_utf8_lossy(&input::read_file(path, MOST_EDITED_BYTES as usize).ok()?)).text)
}

/// `src/a.rs:3:9`.
pub fn label(path: &Path, position: &Value, cwd: &Path) -> String {
    let number = |key: &str| position[key].as_u64().unwrap_or(0).saturating_add(1);
    format!("{}:{}:{}", paths::relative(path, cwd), number("line"), number("character"))
}

/// Where `symbol` is on `line`, which counts from 1, or first in the file. `name#2` is its second use.
pub fn find(text: &str, line: Option<usize>, symbol: &str) -> Result<Value> {
    let numbered = symbol.rsplit_once('#').and_then(|(name, nth)| Some((name, nth.parse::<usize>().ok()?)));
    let (name, nth) = numbered.filter(|(name, _)| !name.is_empty()).unwrap_or((symbol, 1));
    let mut lines: Vec<(usize, &str)> = text.split('\n').enumerate().collect();
    if let Some(line) = line {
        let only =
            lines.get(line.wrapping_sub(1)).with_context(|| format!("The file has {} lines.", text.lines().count()))?;
        lines = vec![*only];
    }
    let position = |line: usize, before: &str| json!({ "line": line, "character": before.encode_utf16().count() });
    match (name, line, lines[0]) {
        ("", None, _) => bail!("Give a line, a symbol, or both."),
        ("", _, (number, text)) => return Ok(position(number, &text[..text.len() - text.trim_start().len()])),
        _ => {}
    }
    let in_word = |c: char| c.is_alphanumeric() || c == '_';
    // In `store.get`, the symbol meant is the last.
    let last_part = name.trim_end_matches(|c| !in_word(c)).trim_end_matches(in_word).len();
    let mut uses = lines.iter().flat_map(|(number, text)| {
        let is_whole = |at: &usize| !text[..*at].ends_with(in_word) && !text[at + name.len()..].starts_with(in_word);
        text.match_indices(name).map(|(at, _)| at).filter(is_whole).map(|at| position(*number, &text[..at + last_part]))
    });
    uses.nth(nth.saturating_sub(1)).with_context(|| match line {
        Some(line) => format!("{symbol} is not on line {line}, which is: {}", clip(lines[0].1.trim(), LINE_CELLS)),
        None => format!("{symbol} is not in the file."),
    })
}

/// Turns positions in one text into byte offsets.
pub struct Offsets<'a> {
    text: &'a str,
    line_starts: Vec<usize>,
}

impl<'a> Offsets<'a> {
    pub fn new(text: &'a str) -> Self {
        Self { text, line_starts: [0].into_iter().chain(text.match_indices('\n').map(|(at, _)| at + 1)).collect() }
    }

    /// A position beyond the end of its line, or of the text, means that end.
    pub fn of(&self, position: &Value) -> Option<usize> {
        let (line, mut units) = (position["line"].as_u64()? as usize, position["character"].as_u64()? as usize);
        let Some(start) = self.line_starts.get(line) else { return Some(self.text.len()) };
        let before = self.text[*start..].chars().take_while(|c| {
            let is_before = units > 0 && *c != '\n';
            units = units.saturating_sub(c.len_utf16());
            is_before
        });
        Some(start + before.map(char::len_utf8).sum::<usize>())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const TEXT: &str = "// summary\n  '😀語' + sum(store.sum)\n";

    #[test]
    fn a_symbol_is_found_as_a_whole_word_in_utf16_columns_and_maps_back_to_bytes() {
        for (line, symbol, character, rest) in [
            (None, "sum", 10, "sum(s"),
            (Some(2), "sum#2", 20, "sum)"),
            (Some(2), "store.sum", 20, "sum)"),
            (Some(2), "", 2, "'"),
        ] {
            let position = find(TEXT, line, symbol).unwrap();
            assert_eq!(position, json!({ "line": 1, "character": character }), "{symbol}");
            assert!(TEXT[Offsets::new(TEXT).of(&position).unwrap()..].starts_with(rest));
        }
    }

    #[test]
    fn a_miss_shows_what_is_there() {
        let error = |line, symbol| find(TEXT, line, symbol).unwrap_err().to_string();
        assert_eq!(error(Some(1), "sum"), "sum is not on line 1, which is: // summary");
        assert_eq!(error(Some(9), "sum"), "The file has 2 lines.");
        assert_eq!(error(None, "sum#3"), "sum#3 is not in the file.");
    }

    #[test]
    fn positions_beyond_the_end_stop_at_it() {
        let offset = |line: u64| Offsets::new(TEXT).of(&json!({ "line": line, "character": 99 }));
        assert_eq!((offset(0), offset(7)), (Some(10), Some(TEXT.len())));
    }
}
