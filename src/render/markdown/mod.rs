//! Markdown as a [`Document`], built while it streams.
//!
//! After each addition only the open tail is parsed again. It starts at the last `Checkpoint`: the start of a
//! top-level block or list item, or of a line in a top-level code fence or table.

mod builder;
mod pace;
#[cfg(test)]
mod tests;

use std::ops::Range;
use std::time::Instant;

use pulldown_cmark::{Event, Options, Parser};
use ratatui::style::Style;
use ratatui::text::Line;

use self::builder::Builder;
pub use self::pace::Pace;
use super::document::Listing;
use super::table::Columns;
use super::{Document, Margin, Theme, text};

pub const EXTENSIONS: Options =
    Options::ENABLE_TABLES.union(Options::ENABLE_STRIKETHROUGH).union(Options::ENABLE_TASKLISTS);

/// Each paragraph on one line. A model means its line breaks, but a file's only suit the width of its author's editor.
pub fn unwrapped(markdown: &str) -> String {
    let (mut joined, mut copied) = (String::with_capacity(markdown.len()), 0);
    let mut events = Parser::new_ext(markdown, EXTENSIONS).into_offset_iter().peekable();
    while let Some((_, at)) = events.find(|(event, _)| *event == Event::SoftBreak) {
        joined.push_str(markdown[copied.min(at.start)..at.start].trim_end_matches(' '));
        // Only the parser knows whether a `>` marks a quote or is text.
        let content = events.peek().map(|(_, next)| next.start).filter(|start| *start >= at.end);
        let margin = &markdown[at.end..content.unwrap_or(markdown.len())];
        copied = at.end + margin.len() - margin.trim_start_matches([' ', '\t', '>']).len();
        if !(joined.ends_with(is_set_without_spaces) && markdown[copied..].starts_with(is_set_without_spaces)) {
            joined.push(' ');
        }
    }
    joined + &markdown[copied..]
}

/// Chinese and Japanese, with their punctuation.
fn is_set_without_spaces(character: char) -> bool {
    matches!(character, '\u{3000}'..='\u{30ff}' | '\u{3400}'..='\u{9fff}' | '\u{ff00}'..='\u{ff9f}')
}

/// How Markdown is drawn.
#[derive(Clone, Debug)]
pub struct Look {
    pub theme: Theme,
    pub code_indent: String,
    /// Whether a link's address follows its text.
    pub show_urls: bool,
    /// Stands to the left of everything.
    pub margin: Margin,
    /// The style of plain text.
    pub base: Style,
}

impl Document {
    /// Adds Markdown that will not grow.
    pub fn push_markdown(&mut self, text: &str, look: Look) {
        let mut markdown = Markdown::after(std::mem::take(self), look);
        markdown.push(text);
        *self = markdown.document;
    }
}

impl Look {
    pub fn new(theme: &Theme) -> Self {
        let (margin, base) = (Margin::default(), theme.style("text"));
        Self { theme: theme.clone(), code_indent: "  ".into(), show_urls: true, margin, base }
    }
}

#[derive(Debug)]
pub struct Markdown {
    pub document: Document,
    /// Says when more of a text that is streaming is worth pushing.
    pub pace: Pace,
    look: Look,
    source: String,
    start: Checkpoint,
    settled: Checkpoint,
}

/// A line from which parsing can start afresh, and how much of the document comes before it.
#[derive(Clone, Debug, Default)]
struct Checkpoint {
    offset: usize,
    passages: usize,
    listings: usize,
    tables: usize,
    inside: Inside,
}

/// What is open at a checkpoint. A range is the source that opened it, to be parsed again before the tail.
#[derive(Clone, Debug, Default)]
enum Inside {
    #[default]
    Nothing,
    List {
        next_number: Option<u64>,
    },
    Fence(Range<usize>),
    Table(Range<usize>, Columns),
}

impl Markdown {
    /// Markdown that follows what `document` holds.
    pub fn after(document: Document, look: Look) -> Self {
        let start = Checkpoint::new(0, &document, Inside::Nothing);
        Self { document, pace: Pace::default(), look, source: String::new(), settled: start.clone(), start }
    }

    /// Adds `text` to the source, and gives the first passage whose rows may have changed.
    pub fn push(&mut self, text: &str) -> usize {
        self.source.push_str(&text::inert(text));
        let opening = match &self.settled.inside {
            Inside::Fence(opening) | Inside::Table(opening, _) => opening.clone(),
            Inside::Nothing | Inside::List { .. } => 0..0,
        };
        let tail = [&self.source[opening], &self.source[self.settled.offset..]].concat();
        let parser = Parser::new_ext(&tail, EXTENSIONS);
        // A link definition reaches across the whole text, so with one nothing settles.
        let has_definitions = parser.reference_definitions().iter().next().is_some();
        if has_definitions && self.settled.offset > 0 {
            self.settled = self.start.clone();
            return self.push("");
        }
        let from = self.settled.clone();
        let reread = from.rewind(&mut self.document);
        let mut builder = Builder::new(&mut self.document, &self.look, &self.source, &from);
        for (event, range) in parser.into_offset_iter() {
            builder.take(event, (range.start + self.source.len()).saturating_sub(tail.len()));
        }
        if let Some(checkpoint) = builder.finish().filter(|_| !has_definitions) {
            self.settled = checkpoint;
        }
        self.pace = Pace::after(self.source.len() - self.settled.offset, Instant::now());
        for (listing, old) in self.document.listings[from.listings..].iter_mut().zip(reread) {
            if listing.language == old.language {
                listing.progress = old.progress;
            }
        }
        match (&from.inside, from.tables.checked_sub(1)) {
            (Inside::Table(..), Some(table)) => self.document.tables[table].first_passage,
            _ => from.passages,
        }
    }
}

impl Checkpoint {
    fn new(offset: usize, document: &Document, inside: Inside) -> Self {
        let Document { passages, listings, tables } = document;
        Self { offset, passages: passages.len(), listings: listings.len(), tables: tables.len(), inside }
    }

    /// Takes back what came after it, and gives the listings among that so that their highlighting can be kept.
    fn rewind(&self, document: &mut Document) -> Vec<Listing> {
        document.passages.truncate(self.passages);
        document.tables.truncate(self.tables);
        let removed = document.listings.split_off(self.listings);
        if let Some(listing) = document.listings.last_mut() {
            listing.passages.truncate(listing.passages.partition_point(|passage| *passage < self.passages));
        }
        if let (Inside::Table(_, columns), Some(table)) = (&self.inside, document.tables.last_mut()) {
            *table = columns.clone();
        }
        removed
    }
}

/// The part of a streaming text that is worth showing: all but a last line that so far holds only markup, which
/// would flash by as something it is not.
pub fn showable(text: &str) -> &str {
    let shown = text.trim_end_matches([' ', '`', '~', '#', '-', '*', '_', '|', ':', '=', '>']);
    if shown.is_empty() || shown.ends_with('\n') { shown } else { text }
}

/// The language in what follows an opening fence, as in `rust,ignore` or `py title="a"`.
pub fn language(info: &str) -> &str {
    info.split([' ', ',', '{', ':']).next().unwrap_or_default()
}

/// `text` as a Markdown code span, whatever it holds.
pub fn code_span(text: &str) -> String {
    let text = super::text::one_line(text);
    let longest_run = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let (fence, gap) = ("`".repeat(longest_run + 1), if longest_run > 0 { " " } else { "" });
    format!("{fence}{gap}{text}{gap}{fence}")
}

/// `code` in a fence that nothing in it can close.
pub fn fenced(language: &str, code: &str) -> String {
    let fence = "`".repeat(code.split(|c| c != '`').map(str::len).fold(2, usize::max) + 1);
    format!("{fence}{language}\n{}\n{fence}\n", code.trim_matches('\n'))
}

/// The one HTML tag that is obeyed, since a table's cell has no other way to break a line.
pub fn is_line_break(tag: &str) -> bool {
    matches!(tag, "<br>" | "<br/>" | "<br />")
}

/// A short text, whole.
pub fn lines(text: &str, width: usize, theme: &Theme) -> Vec<Line<'static>> {
    let mut markdown = Markdown::after(Document::default(), Look::new(theme));
    markdown.push(text);
    markdown.document.lines(width, theme)
}
