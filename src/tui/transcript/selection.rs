//! Selected text, held as points in the source so that it survives streaming and a resize.

use std::ops::Range;

use unicode_segmentation::UnicodeSegmentation;

use super::dress::is_more;
use super::layouts::{Layouts, Point};
use crate::render::{Place, link};
use crate::view::BlockId;

/// What a drag extends by.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unit {
    Grapheme,
    Word,
    Line,
}

impl Unit {
    /// The unit that `range` is in.
    pub fn around(self, range: Range<Point>, layouts: &mut Layouts) -> Range<Point> {
        let Point { block, place } = range.start;
        let Some(passage) = layouts.document(block).and_then(|document| document.passages.get(place.passage)) else {
            return range;
        };
        let text = passage.text.text();
        let offsets = match self {
            Self::Grapheme => return range,
            Self::Word => word(text, place.offset),
            Self::Line => 0..text.len(),
        };
        let point = |offset| Point { block, place: Place { offset, ..place } };
        point(offsets.start)..point(offsets.end)
    }
}

/// The address, path or name at `offset`, without the punctuation around it.
fn word(text: &str, offset: usize) -> Range<usize> {
    if let Some(url) = link::find(text).find(|url| url.contains(&offset)) {
        return url;
    }
    let offset = text.floor_char_boundary(offset);
    let is_inside =
        |(_, grapheme): &(usize, &str)| grapheme.starts_with(|c: char| c.is_alphanumeric() || "_-./~:@+#%".contains(c));
    let (before, after) = text.split_at(offset);
    let Some((last, grapheme)) = after.grapheme_indices(true).take_while(is_inside).last() else {
        return offset..offset + after.graphemes(true).next().map_or(0, str::len);
    };
    let start = before.grapheme_indices(true).rev().take_while(is_inside).last().map_or(offset, |(start, _)| start);
    start..start + text[start..offset + last + grapheme.len()].trim_end_matches(['.', ':']).len()
}

/// The part of `range` that is in `block`.
pub fn within(range: &Range<Point>, block: BlockId) -> Option<Range<Place>> {
    let start = if range.start.block < block { Place::default() } else { range.start.place };
    let end = if range.end.block > block { Place { passage: usize::MAX, offset: 0 } } else { range.end.place };
    (range.start.block..=range.end.block).contains(&block).then_some(start..end)
}

/// The source of `range`: no gutters, no padding, and no line breaks but its own.
pub fn text(range: &Range<Point>, layouts: &mut Layouts) -> String {
    let is_one_line = range.start.block == range.end.block && range.start.place.passage == range.end.place.passage;
    let first = layouts.transcript.position_from(range.start.block);
    let blocks =
        layouts.transcript.blocks().range(first..).map_while(|block| Some((block.id, within(range, block.id)?)));
    let mut copied = String::new();
    for (id, mut places) in blocks.collect::<Vec<_>>() {
        let separator = if layouts.stands_apart(id) { "\n\n" } else { "\n" };
        let Some(document) = layouts.document(id) else { continue };
        if let Some(last) = document.passages.iter().rposition(|passage| !is_more(passage)) {
            places.end = places.end.min(Place { passage: last, offset: usize::MAX });
        }
        let part = document.copy(places, !is_one_line);
        if !part.is_empty() {
            copied = copied + &part + separator;
        }
    }
    copied.trim_end_matches('\n').to_owned()
}
