//! One row of the screen, which remembers where its text came from.

use std::ops::Range;
use std::sync::Arc;

use ratatui::style::Style;
use ratatui::text::{Line, Span};

use super::figure::Slice;
use super::styled::Run;
use super::{Place, Styled, text};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Row {
    pub pieces: Vec<Piece>,
    /// The text it stands for, with any that was clipped away.
    pub span: Range<Place>,
    /// For the whole row, margins included.
    pub fill: Style,
    pub slice: Option<Slice>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Piece {
    pub text: String,
    pub style: Style,
    pub link: Option<Arc<str>>,
    /// `None` for gutters, padding and other decoration.
    pub source: Option<Place>,
}

/// A passage's text with all its styles worked out, ready to be cut into rows.
pub(super) struct Painted<'a> {
    pub passage: usize,
    pub text: &'a str,
    pub runs: Vec<Run>,
}

impl Painted<'_> {
    /// An empty row that stands for `range`.
    pub fn row(&self, range: Range<usize>) -> Row {
        let place = |offset| Place { passage: self.passage, offset };
        Row { span: place(range.start)..place(range.end), ..Row::default() }
    }

    /// The rows of `range` at `room` cells. Line feeds in it end rows.
    pub fn breaks(&self, range: Range<usize>, room: usize) -> Vec<Range<usize>> {
        let mut start = range.start;
        let mut rows = Vec::new();
        for line in self.text[range].split('\n') {
            rows.extend(text::breaks(line, room).map(|row| start + row.start..start + row.end));
            start += line.len() + 1;
        }
        rows
    }
}

impl Row {
    pub fn width(&self) -> usize {
        self.pieces.iter().map(|piece| text::width(&piece.text)).sum()
    }

    pub(super) fn decorate(&mut self, text: &str, style: Style) {
        if !text.is_empty() {
            self.pieces.push(Piece { text: text.to_owned(), style, link: None, source: None });
        }
    }

    pub(super) fn decorate_with(&mut self, styled: &Styled) {
        styled.cover(Style::new()).iter().for_each(|run| self.decorate(&styled.text()[run.range.clone()], run.style));
    }

    pub(super) fn pad_to(&mut self, width: usize, style: Style) {
        self.decorate(&" ".repeat(width.saturating_sub(self.width())), style);
    }

    /// Adds as much of `range` as fits in `room` cells.
    pub(super) fn quote(&mut self, painted: &Painted, range: Range<usize>, room: usize) {
        let end = range.start + text::fitting(&painted.text[range.clone()], room);
        let first = painted.runs.partition_point(|run| run.range.end <= range.start);
        for run in painted.runs[first..].iter().take_while(|run| run.range.start < end) {
            let offset = run.range.start.max(range.start);
            let text = painted.text[offset..run.range.end.min(end)].to_owned();
            let source = Some(Place { passage: painted.passage, offset });
            self.pieces.push(Piece { text, style: run.style, link: run.link.clone(), source });
        }
    }

    /// The grapheme at `column`. Beside the text, the empty range at the nearest end of it.
    pub fn place_at(&self, column: usize) -> Range<Place> {
        let mut left = 0;
        let mut passed = None;
        for piece in &self.pieces {
            for (offset, grapheme, cells) in text::cells(&piece.text) {
                if let Some(source) = piece.source {
                    let place = |offset| Place { offset: source.offset + offset, ..source };
                    if left > column {
                        let nearest = passed.unwrap_or(self.span.start);
                        return nearest..nearest;
                    } else if left + cells > column {
                        return place(offset)..place(offset + grapheme.len());
                    }
                    passed = Some(place(offset + grapheme.len()));
                }
                left += cells;
            }
        }
        self.span.end..self.span.end
    }

    /// The columns that show text from `range`.
    pub fn columns_of(&self, range: Range<Place>) -> impl Iterator<Item = Range<usize>> {
        let mut right = 0;
        self.pieces.iter().filter_map(move |piece| {
            let left = right;
            right += text::width(&piece.text);
            let source = piece.source?;
            let end = Place { offset: source.offset + piece.text.len(), ..source };
            let column = |place: Place| {
                let offset = piece.text.floor_char_boundary(place.clamp(source, end).offset - source.offset);
                left + text::width(&piece.text[..offset])
            };
            Some(column(range.start)..column(range.end)).filter(|columns| !columns.is_empty())
        })
    }

    pub fn link_at(&self, column: usize) -> Option<&Arc<str>> {
        let mut right = 0;
        let under = self.pieces.iter().find(|piece| {
            right += text::width(&piece.text);
            right > column
        });
        under?.link.as_ref()
    }

    pub fn to_line(&self) -> Line<'static> {
        let span = |piece: &Piece| Span::styled(piece.text.replace('\t', text::TAB), self.fill.patch(piece.style));
        self.pieces.iter().map(span).collect()
    }
}
