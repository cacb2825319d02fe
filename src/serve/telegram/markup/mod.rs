//! Markdown as Telegram messages: `tree` reads it into Telegram's HTML, and `pack` cuts that into parts.

mod pack;
#[cfg(test)]
mod tests;
mod tree;

use std::borrow::Cow;

use pulldown_cmark::{CodeBlockKind, Event, Parser, Tag};
use serde::{Deserialize, Serialize};

use self::tree::Node;
use crate::render::markdown::EXTENSIONS;
use crate::render::text;

/// The longest plain message, in UTF-16 units. A rich one keeps to it too, so that its plain twin can stand in.
pub const LONGEST: usize = 4096;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Part {
    /// One message. `plain` is sent where there is no `html`, or Telegram refuses it.
    Text { html: Option<String>, plain: String },
    /// Mermaid source, to be sent as a picture.
    Diagram(String),
}

/// Raw HTML stays text, and no image loads.
pub fn markdown(source: &str) -> Vec<Part> {
    first_parts(source, usize::MAX)
}

/// The start of [`markdown`], without the cost of the rest.
pub fn first_parts(source: &str, most: usize) -> Vec<Part> {
    pack::pack(&tree::parse(source, true), true, most)
}

/// [`markdown`] with diagrams left as code, for a message that will be edited.
pub fn without_diagrams(source: &str) -> Vec<Part> {
    pack::pack(&tree::parse(source, false), true, usize::MAX)
}

/// About the last `room` bytes of `source`, under the fence or the table's head that they belong to.
pub fn ending(source: &str, room: usize) -> Cow<'_, str> {
    if source.len() <= room {
        return source.into();
    }
    let earliest = source.ceil_char_boundary(source.len() - room);
    let cut = source[earliest..].trim_end().find('\n').map_or(earliest, |end| earliest + end + 1);
    let events = Parser::new_ext(source, EXTENSIONS).into_offset_iter().take_while(|(_, range)| range.start < cut);
    let opening = events.filter(|(_, range)| range.end > cut).find_map(|(event, range)| {
        let lines = match event {
            Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(_))) => 1,
            Event::Start(Tag::Table(_)) => 2,
            _ => return None,
        };
        let start = source[..range.start].rfind('\n').map_or(0, |end| end + 1);
        Some(start..start + source[start..].split_inclusive('\n').take(lines).map(str::len).sum::<usize>())
    });
    let opening = opening.unwrap_or_default();
    format!("…\n\n{}{}", &source[opening.clone()], &source[cut.max(opening.end)..]).into()
}

pub fn plain(message: &str) -> Vec<Part> {
    pack::pack(&[Node::Text(text::inert(message).into_owned())], false, usize::MAX)
}

/// Markdown that shows `message` as it is.
pub fn literal(message: &str) -> String {
    let escape = |c: char| if c.is_ascii_punctuation() { format!("&#{};", u32::from(c)) } else { c.to_string() };
    message.lines().map(|line| line.trim().chars().map(escape).collect::<String>()).collect::<Vec<_>>().join("\n")
}

/// The length as Telegram counts it.
pub fn units(text: &str) -> usize {
    text.chars().map(char::len_utf16).sum()
}

/// The longest start of `text` that has at most `room` units.
pub fn head(text: &str, room: usize) -> &str {
    let mut used = 0;
    let is_over = |c: char| {
        used += c.len_utf16();
        used > room
    };
    &text[..text.find(is_over).unwrap_or(text.len())]
}
