//! One frame in the making: its cells, its links and where the cursor goes.

use std::sync::Arc;

use ratatui::layout::{Position, Rect, Size};
use ratatui::style::{Color, Style};
use ratatui::text::Line;

use super::cells::Cells;
use super::graphics::Upload;
use crate::render::text;
use crate::render::theme::{Appearance, color};

/// The dashes at each end of a rule, and the spaces around a label.
const LABEL_INSET: u16 = 2;
const LABEL_PADDING: u16 = 2;
const NEARLY_WHITE: Color = Color::Indexed(254);
const NEARLY_BLACK: Color = Color::Indexed(234);

#[derive(Clone, Debug, Default)]
pub struct Canvas {
    pub buffer: Cells,
    /// Hidden when `None`.
    pub cursor: Option<Position>,
    /// The images that cells refer to.
    pub uploads: Vec<Arc<Upload>>,
    /// Sequences that draw pixels over blank cells of one row.
    pub strips: Vec<(Rect, Arc<str>)>,
    links: Vec<(Rect, Arc<str>)>,
}

impl Canvas {
    pub fn new(size: Size) -> Self {
        Self { buffer: Cells::new(size), ..Self::default() }
    }

    /// Makes it as new, keeping its memory.
    pub fn wipe(&mut self) {
        self.buffer.wipe();
        *self = Self { buffer: std::mem::take(&mut self.buffer), ..Self::default() };
    }

    /// Gives text in the terminal's own colour one that shows on the fixed tint behind it, whichever that colour is.
    pub fn ink_tints(&mut self) {
        for cell in self.buffer.drawn().filter(|cell| cell.fg == Color::Reset) {
            let [red, green, blue] = match cell.bg {
                Color::Rgb(red, green, blue) => [red, green, blue],
                Color::Indexed(index @ 16..) => color::fixed(index),
                _ => continue,
            };
            cell.fg = match Appearance::of_background(red, green, blue) {
                Appearance::Dark => NEARLY_WHITE,
                Appearance::Light => NEARLY_BLACK,
            };
        }
    }

    /// Makes the cells of `area` a hyperlink.
    pub fn link(&mut self, area: Rect, url: impl Into<Arc<str>>) {
        self.links.push((area, url.into()));
    }

    /// The links that touch row `y`.
    pub fn links_in_row(&self, y: u16) -> impl Iterator<Item = &(Rect, Arc<str>)> {
        self.links.iter().filter(move |(area, _)| (area.top()..area.bottom()).contains(&y))
    }

    /// Blanks `area`, for drawing over what was there.
    pub fn clear(&mut self, area: Rect) {
        for position in area.intersection(self.buffer.area).positions() {
            self.buffer.at(position).reset();
        }
        self.strips.retain(|(strip, _)| !strip.intersects(area));
        self.links.retain(|(link, _)| !link.intersects(area));
        self.cursor = self.cursor.filter(|cursor| !area.contains(*cursor));
    }

    /// Draws `line` in the first row of `area`, cut off at its edge.
    pub fn line(&mut self, area: Rect, line: &Line) {
        let area = area.intersection(self.buffer.area);
        if !area.is_empty() {
            let rest = |x| Rect { x, width: area.right() - x, ..area };
            line.iter().fold(area.x, |x, span| self.write(rest(x), &span.content, line.style.patch(span.style)));
        }
    }

    /// Draws as much of `words` as fits in the first row of `area`, which is on the canvas. Gives the column after it.
    pub fn write(&mut self, area: Rect, words: &str, style: Style) -> u16 {
        let buffer = self.buffer.within(Rect { height: 1, ..area });
        if area.width == 0 || !text::is_simple(words) {
            return buffer.set_stringn(area.x, area.y, words, area.width.into(), style).0;
        }
        // Plain ASCII needs no splitting into graphemes, which is most of a frame's cost.
        let (start, count) = (buffer.index_of(area.x, area.y), words.len().min(area.width.into()));
        for (cell, at) in buffer.content[start..start + count].iter_mut().zip(0..) {
            cell.set_symbol(&words[at..=at]).set_style(style);
        }
        area.x + count as u16
    }

    /// A thin line across the first row of `area` with a label near each end. The right one goes if both do not fit.
    pub fn rule(&mut self, area: Rect, style: Style, left: Line, right: Line) {
        let row = Rect { height: area.height.min(1), ..area }.intersection(self.buffer.area);
        for position in row.positions() {
            let cell = self.buffer.at(position);
            cell.reset();
            cell.set_symbol("─").set_style(style);
        }
        let room = row.width.saturating_sub(2 * LABEL_INSET);
        let needs = |label: &Line| match label.width() {
            0 => 0,
            width => u16::try_from(width).unwrap_or(u16::MAX).saturating_add(LABEL_PADDING),
        };
        let (left_width, right_width) = (needs(&left).min(room), needs(&right));
        self.label(Rect { x: row.x + LABEL_INSET, width: left_width, ..row }, &left);
        if left_width.saturating_add(right_width) < room {
            self.label(Rect { x: row.right() - LABEL_INSET - right_width, width: right_width, ..row }, &right);
        }
    }

    fn label(&mut self, area: Rect, label: &Line) {
        if area.width <= LABEL_PADDING {
            return;
        }
        self.clear(area);
        let inner = Rect { x: area.x + 1, width: area.width - LABEL_PADDING, ..area };
        self.line(inner, label);
        if label.width() > usize::from(inner.width) {
            self.line(Rect { x: inner.right() - 1, width: 1, ..inner }, &Line::raw("…"));
        }
    }
}
