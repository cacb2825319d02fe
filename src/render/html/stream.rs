//! Markdown as HTML while it streams. What is before the last top-level block is rendered once.

use std::time::Instant;

use pulldown_cmark::{Event, Parser};
use serde::Serialize;

use super::{EXTENSIONS, MOST_HIGHLIGHTED, highlighted, render};
use crate::render::markdown::{Pace, showable};

#[derive(Debug, Default)]
pub struct Stream {
    /// Where the open tail starts in the source.
    settled: usize,
    tail: String,
    /// One for each block of code in the tail.
    listings: Vec<Listing>,
    /// The page, too, builds the whole tail anew each time.
    pub pace: Pace,
}

/// The whole lines of a block of code, and their HTML.
#[derive(Debug, Default)]
struct Listing {
    code: String,
    html: String,
    /// How many of the lines were read in one go, from the first.
    in_sequence: usize,
}

/// How a page brings a streaming text up to date.
#[derive(Debug, PartialEq, Serialize)]
pub struct Growth {
    /// Goes before the tail, for good.
    pub settled: String,
    /// The tail's HTML is now this many UTF-16 units of what it was, and then `added`.
    pub kept: usize,
    pub added: String,
}

impl Stream {
    /// `source` is the whole text so far. A link defined later than its use shows once the text is rendered whole.
    pub fn grow(&mut self, source: &str) -> Growth {
        let open = source.get(self.settled..).unwrap_or_default();
        let (closed, open) = open.split_at(last_block(open));
        self.settled += closed.len();
        let mut known = std::mem::take(&mut self.listings).into_iter().filter(|_| closed.is_empty());
        let tail = render(showable(open), true, &mut |code, language| {
            self.listings.push_mut(known.next().unwrap_or_default()).grow(code, language)
        });
        let shared = tail.bytes().zip(self.tail.bytes()).take_while(|(new, old)| new == old).count();
        let (kept, added) = tail.split_at(tail.floor_char_boundary(shared));
        let growth =
            Growth { settled: super::live_markdown(closed), kept: kept.encode_utf16().count(), added: added.into() };
        (self.pace, self.tail) = (Pace::after(tail.len(), Instant::now()), tail);
        growth
    }
}

/// The start of the line on which the last top-level block begins. A line that is not whole may yet join the block
/// before it.
fn last_block(source: &str) -> usize {
    // What is rendered has other bytes, but the same lines.
    let text = crate::render::text::inert(source);
    let line_start = |at: usize| text[..at].rfind('\n').map_or(0, |end| end + 1);
    let (mut depth, mut start) = (0, 0);
    for (event, range) in Parser::new_ext(&text[..line_start(text.len())], EXTENSIONS).into_offset_iter() {
        if depth == 0 {
            start = range.start;
        }
        depth += i32::from(matches!(event, Event::Start(_))) - i32::from(matches!(event, Event::End(_)));
    }
    source.split_inclusive('\n').take(text[..start].matches('\n').count()).map(str::len).sum()
}

impl Listing {
    /// A grammar's state cannot move between threads. So growing code is read from its start only when it has grown by
    /// half, and in between its newest lines are read by themselves.
    fn grow(&mut self, code: &str, language: &str) -> String {
        let (whole, last) = code.split_at(code.rfind('\n').map_or(0, |end| end + 1));
        let lines = whole.lines().count();
        let is_outgrown = self.in_sequence < MOST_HIGHLIGHTED && lines > self.in_sequence + self.in_sequence / 2;
        if is_outgrown || !whole.starts_with(&self.code) {
            *self = Self { code: whole.to_owned(), html: highlighted(whole, language), in_sequence: lines };
        }
        let (added, language) = (&whole[self.code.len()..], if lines <= MOST_HIGHLIGHTED { language } else { "" });
        self.html += &highlighted(added, language);
        self.code += added;
        self.html.clone() + &highlighted(last, language)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// What a page holds after each step, and how many bytes it was sent.
    fn streamed(source: &str, step: usize) -> (String, usize) {
        let (mut stream, mut settled, mut tail, mut sent) = (Stream::default(), String::new(), Vec::new(), 0);
        for end in (step..source.len() + step).step_by(step) {
            let growth = stream.grow(&source[..source.floor_char_boundary(end)]);
            sent += growth.settled.len() + growth.added.len();
            settled += &growth.settled;
            tail.truncate(growth.kept);
            tail.extend(growth.added.encode_utf16());
        }
        (settled + &String::from_utf16(&tail).unwrap(), sent)
    }

    #[test]
    fn any_pace_gives_what_the_whole_text_does() {
        let source = "# 題 😀\n\na\n#b\n\n1. one\n\n2. two\n   - in\n\n  text\n| a | b |\n|---|--:|\n| 1 | 2 |\n\n\
                      Title\n===\n\n    code\n\n    more\n\n> q\nlazy\n\n---\n```\nx\n\ny\n```\nEnd.\n";
        for step in [1, 2, 3, 7, 50] {
            assert_eq!(streamed(source, step).0, crate::render::html::live_markdown(source), "{step}");
        }
    }

    #[test]
    fn each_listing_in_a_list_keeps_its_own_lines() {
        let item = |name: &str| format!("1. Run:\n   ```py\n{}   ```\n", format!("   {name} = 1 < 2\n").repeat(9));
        let source = item("a") + &item("b");
        assert_eq!(streamed(&source, 5).0, crate::render::html::live_markdown(&source));
    }

    #[test]
    fn a_long_listing_is_not_sent_again_for_each_line() {
        let source = format!("```rust\n{}", "let a = 1;\n".repeat(200));
        let (html, sent) = streamed(&source, 11);
        assert!(sent < 3 * html.len(), "{sent} for {}", html.len());
    }
}
