//! Draws the rows of a list, and makes room for its preview.

use std::ops::Range;

use ratatui::layout::Rect;
use ratatui::style::Style;
use ratatui::text::{Line, Span};

pub use super::search::Highlighter;
use super::search::glimpse;
use super::{Label, Mark};
use crate::render::{Theme, text};
use crate::tui::Canvas;

/// The narrowest screen that shows a preview.
pub const PREVIEW_FROM: u16 = 100;
const TICK: &str = " ✓";
const GAP: usize = 2;
/// A detail with less room than this says nothing.
const LEAST_DETAIL: usize = 12;

/// A label ready to draw: inert, with its matched bytes found.
pub struct Row<'a> {
    label: &'a Label,
    name: String,
    detail: String,
    matched: [Vec<Range<usize>>; 2],
}

impl<'a> Row<'a> {
    pub fn new(label: &'a Label, highlighter: &mut Highlighter) -> Self {
        let [name, detail] = [&label.name, &label.detail].map(|text| text::one_line(glimpse(text)));
        Self { label, matched: highlighter.matched(&name, &detail), name, detail }
    }

    /// For a name and detail whose matched bytes are known.
    pub fn matched(label: &'a Label, matched: &[Vec<Range<usize>>; 2]) -> Self {
        let [name, detail] = [&label.name, &label.detail].map(|text| text::one_line(text));
        let unchanged = name == label.name && detail == label.detail;
        Self { label, name, detail, matched: if unchanged { matched.clone() } else { Default::default() } }
    }

    pub fn draw(&self, area: Rect, is_selected: bool, columns: Columns, canvas: &mut Canvas, theme: &Theme) {
        let (plain, faint) = (theme.style("picker"), theme.style("picker.detail"));
        let mut width = usize::from(area.width);
        let mut line = Line::from(Span::styled(if is_selected { " ▸ " } else { "   " }, theme.style("picker.marker")));
        line.push_span(Span::styled(text::clip_start(&self.label.lead, width / 3).into_owned(), faint));
        match self.label.mark {
            Mark::On => line.push_span(Span::styled("● ", theme.style("picker.current"))),
            Mark::Off => line.push_span(Span::styled("○ ", faint)),
            Mark::Current | Mark::None => {}
        }
        if let Some((tag, scope)) = &self.label.tag {
            line.push_span(Span::styled(format!("{} ", text::one_line(glimpse(tag))), theme.style(scope)));
        }

        if columns.detail > 0 {
            // In a table the notes follow the details, so that the eye need not cross a wide screen.
            width = width.min(line.width() + columns.name + columns.detail + columns.note + 3 * GAP);
        }
        let mut room = width.saturating_sub(line.width() + 1);
        let name_column = columns.name.min(room * 3 / 5);
        let note = text::inert(&self.label.note).replace(['\n', '\t'], " ");
        let note = text::clip(&note, room.saturating_sub(GAP).min(usize::from(area.width) / 2));
        room -= if note.is_empty() { 0 } else { text::width(&note) + GAP };
        let start = line.width();
        let tick = if self.label.mark == Mark::Current { TICK } else { "" };
        let name = text::clip(&self.name, room.saturating_sub(text::width(tick)));
        line.extend(highlighted(&name, &self.matched[0], plain, theme));
        line.push_span(Span::styled(tick, theme.style("picker.current")));

        let column = (line.width() - start).max(name_column) + GAP;
        if !self.detail.is_empty() && room >= column + LEAST_DETAIL.min(text::width(&self.detail)) {
            pad(&mut line, start + column);
            let style = if is_selected { plain } else { faint };
            line.extend(highlighted(&text::clip(&self.detail, room - column), &self.matched[1], style, theme));
        }
        pad(&mut line, width.saturating_sub(text::width(&note) + 1));
        line.push_span(Span::styled(
            note.into_owned(),
            if self.label.plain_note || is_selected { plain } else { faint },
        ));
        canvas.line(area, &line);
        if is_selected {
            canvas.buffer.within(area).set_style(Rect { height: 1, ..area }, theme.style("picker.selected"));
        }
    }
}

fn pad(line: &mut Line, to: usize) {
    line.push_span(" ".repeat(to.saturating_sub(line.width())));
}

/// `shown` may be cut short of the text that `matched` was found in.
fn highlighted(shown: &str, matched: &[Range<usize>], style: Style, theme: &Theme) -> Vec<Span<'static>> {
    let (mut spans, mut done) = (Vec::new(), 0);
    for range in matched {
        let [start, end] = [range.start, range.end].map(|place| shown.floor_char_boundary(place));
        spans.push(Span::styled(shown[done..start].to_owned(), style));
        spans.push(Span::styled(shown[start..end].to_owned(), theme.style("match")));
        done = end;
    }
    spans.push(Span::styled(shown[done..].to_owned(), style));
    spans
}

/// The widths that make the rows of a list line up.
#[derive(Clone, Copy, Default)]
pub struct Columns {
    name: usize,
    detail: usize,
    note: usize,
}

impl Columns {
    /// A list with no details is no table, and needs none.
    pub fn of<'a>(labels: impl Iterator<Item = &'a Label> + Clone) -> Self {
        if labels.clone().all(|label| label.detail.is_empty()) {
            return Self::default();
        }
        let widest = |part: fn(&Label) -> &str| labels.clone().map(|label| text::width(glimpse(part(label)))).max();
        Self {
            name: widest(|label| &label.name).unwrap_or(0) + text::width(TICK),
            detail: widest(|label| &label.detail).unwrap_or(0),
            note: widest(|label| &label.note).unwrap_or(0),
        }
    }
}

/// Divides `area` into a list and, if there is room, a preview behind a thin line.
pub fn split_for_preview(area: Rect, list_percent: u16, canvas: &mut Canvas, theme: &Theme) -> (Rect, Option<Rect>) {
    if area.width < PREVIEW_FROM {
        return (area, None);
    }
    let list = Rect { width: (u32::from(area.width) * u32::from(list_percent) / 100) as u16, ..area };
    let divider = Line::styled("│", theme.style("gutter"));
    Rect { x: list.right(), width: 1, ..area }.rows().for_each(|row| canvas.line(row, &divider));
    (list, Some(Rect { x: list.right() + 2, width: area.width - list.width - 3, ..area }))
}
