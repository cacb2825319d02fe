//! Markdown as Telegram messages: `tree` reads it into Telegram's HTML, and `pack` cuts that into parts.

mod pack;
#[cfg(test)]
mod tests;
mod tree;

use serde::{Deserialize, Serialize};

use self::tree::Node;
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
    pack::pack(&tree::parse(source, true), true)
}

/// [`markdown`] with diagrams left as code, for a message that will be edited.
pub fn without_diagrams(source: &str) -> Vec<Part> {
    pack::pack(&tree::parse(source, false), true)
}

pub fn plain(message: &str) -> Vec<Part> {
    pack::pack(&[Node::Text(text::inert(message).into_owned())], false)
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
