//! Styled text before it is fitted to a width.

use std::cell::OnceCell;
use std::ops::{Range, RangeInclusive};
use std::sync::Arc;

use ratatui::style::Style;

use super::Styled;
use super::figure::{Diagram, Picture};
use super::highlight::Progress;
use super::table::Columns;

#[derive(Debug, Default, PartialEq)]
pub struct Document {
    pub passages: Vec<Passage>,
    pub(super) listings: Vec<Listing>,
    pub(super) tables: Vec<Columns>,
}

/// A point in a document's text. It is the same at every width.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Place {
    pub passage: usize,
    pub offset: usize,
}

/// One line of the source, however many rows it takes.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Passage {
    pub margin: Arc<Margin>,
    pub text: Styled,
    /// Lies under the text's own styles. Its background fills the row.
    pub base: Style,
    pub shape: Shape,
    pub is_heading: bool,
    /// The listing whose highlighting it gets, and its line there.
    pub(super) listed: Option<(usize, usize)>,
}

/// What stands to the left of a passage and is not part of its text.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Margin {
    pub first: Styled,
    /// Before the rows after the first. It is as wide as `first`.
    pub rest: Styled,
    /// What a copy of several lines gets in its place, such as a list's `- `.
    pub copied: String,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub enum Shape {
    /// Wraps at a width that is easy to read.
    #[default]
    Prose,
    /// Wraps at the full width.
    Code,
    /// The blank row between two blocks.
    Gap,
    Rule,
    /// It has no text, and no rows but those of [`Document::rows_with_figures`].
    Picture(Picture),
    Title(Box<Title>),
    /// A row of a table, with tabs between its cells. `row` is 0 for the header.
    Cells {
        table: usize,
        row: usize,
    },
    /// A line of a diff, and the passages on the two sides of its row when there is room for two.
    Compared {
        old: Option<usize>,
        new: Option<usize>,
    },
}

/// A row whose text gives way to a note after it and an outcome at the right edge.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Title {
    pub note: Styled,
    pub outcome: Styled,
    pub cut: Cut,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Cut {
    #[default]
    End,
    Start,
    /// The text wraps instead.
    Never,
}

/// Lines of code that are highlighted in sequence.
#[derive(Debug, Default)]
pub(super) struct Listing {
    /// A fence's tag or a file's path.
    pub language: String,
    pub passages: Vec<usize>,
    pub progress: Progress,
    /// The lines joined, once they are wanted as a diagram.
    pub diagram: OnceCell<Diagram>,
}

impl PartialEq for Listing {
    fn eq(&self, other: &Self) -> bool {
        self.language == other.language && self.passages == other.passages
    }
}

impl Margin {
    /// `first` before the first row, and blanks before the others.
    pub fn hanging(first: Styled) -> Self {
        Self { rest: Styled::plain(&" ".repeat(first.width())), first, copied: String::new() }
    }

    /// The same before every row.
    pub fn bar(bar: &str, style: Style) -> Self {
        let bar = Styled::new(bar, style);
        Self { first: bar.clone(), rest: bar, copied: String::new() }
    }

    /// `inner` to the right of this one.
    #[must_use]
    pub fn around(mut self, inner: &Self) -> Self {
        self.first.append(&inner.first);
        self.rest.append(&inner.rest);
        self.copied.push_str(&inner.copied);
        self
    }

    /// For the passages after the first that hang from it.
    #[must_use]
    pub fn continued(&self) -> Self {
        Self { first: self.rest.clone(), rest: self.rest.clone(), copied: " ".repeat(self.copied.len()) }
    }
}

impl Passage {
    pub fn new(margin: impl Into<Arc<Margin>>, text: Styled, shape: Shape) -> Self {
        Self { margin: margin.into(), text, shape, ..Self::default() }
    }

    #[must_use]
    pub fn on(self, base: Style) -> Self {
        Self { base, ..self }
    }
}

impl Document {
    pub fn push(&mut self, passage: Passage) {
        self.passages.push(passage);
    }

    pub fn push_pictures(&mut self, pictures: &[Picture], margin: &Margin, base: Style) {
        let passage = |picture| Passage::new(margin.clone(), Styled::default(), Shape::Picture(picture)).on(base);
        self.passages.extend(pictures.iter().cloned().map(passage));
    }

    /// Starts a listing, and gives its number.
    pub(super) fn start_listing(&mut self, language: &str) -> usize {
        self.listings.push(Listing { language: language.to_owned(), ..Listing::default() });
        self.listings.len() - 1
    }

    pub(super) fn push_listed(&mut self, listing: usize, passage: Passage) {
        let lines = &mut self.listings[listing].passages;
        lines.push(self.passages.len());
        self.passages.push(Passage { listed: Some((listing, lines.len() - 1)), ..passage });
    }

    /// The passages of each block of code.
    pub fn code_blocks(&self) -> impl DoubleEndedIterator<Item = RangeInclusive<usize>> {
        self.listings.iter().filter_map(|listing| Some(*listing.passages.first()?..=*listing.passages.last()?))
    }

    /// The text in `range`, as it was before it was wrapped. With `markers`, lists and titles keep what begins them.
    pub fn copy(&self, range: Range<Place>, markers: bool) -> String {
        let passages = self.passages.iter().enumerate().take(range.end.passage.saturating_add(1));
        let lines = passages.skip(range.start.passage).map(|(index, passage)| {
            let text = passage.text.text();
            let bound = |place: Place| (place.passage == index).then(|| text.floor_char_boundary(place.offset));
            let (start, end) = (bound(range.start).unwrap_or(0), bound(range.end).unwrap_or(text.len()));
            let marker = if markers && start == 0 && end > 0 { passage.margin.copied.as_str() } else { "" };
            format!("{marker}{}", &text[start.min(end)..end])
        });
        lines.collect::<Vec<_>>().join("\n")
    }
}
