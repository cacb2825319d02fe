//! Draws the offers upward from the composer, under a rule.

use ratatui::layout::{Rect, Size};
use ratatui::text::Line;

use super::Completer;
use crate::tui::picker::rows::{self, Columns, Highlighter, PREVIEW_FROM, Row};
use crate::tui::widgets::{draw_lines, draw_rule, hint_line, inset, take_rows};
use crate::tui::{Action, Canvas, Context};

const LEAST_PREVIEW_ROWS: usize = 6;
const LIST_PERCENT: u16 = 45;

impl Completer {
    /// The rows it would like out of `room`; none when it is closed.
    pub fn height(&self, room: Size) -> u16 {
        self.preview.has_room.set(room.width >= PREVIEW_FROM);
        let least = if self.offers.are_paths && self.preview.has_room.get() { LEAST_PREVIEW_ROWS } else { 1 };
        let rows = self.offers.choices.len().max(least).min(self.most_rows.into()) as u16;
        if self.is_open() { (1 + rows).min(room.height) } else { 0 }
    }

    pub fn draw(&mut self, mut area: Rect, canvas: &mut Canvas, cx: &Context) {
        let (offers, theme) = (&self.offers, &cx.theme);
        if area.is_empty() {
            return;
        }
        if area.height > 1 {
            let count = if offers.count == 0 {
                String::new()
            } else {
                format!("{}/{}", self.selection.index + 1, offers.count)
            };

            let hint = hint_line([(Action::Complete, "insert")], usize::MAX, cx);
            draw_rule(take_rows(&mut area, 1), offers.title, &count, hint, canvas, theme);
        }
        if offers.choices.is_empty() {
            let last = Rect { y: area.bottom() - 1, height: 1, ..area };
            return canvas.line(inset(last, 3), &Line::styled("Listing the folder…", theme.style("picker.detail")));
        }
        if offers.are_paths {
            let (list, side) = rows::split_for_preview(area, LIST_PERCENT, canvas, theme);
            draw_lines(side.unwrap_or_default(), &self.preview.lines, canvas);
            area = list;
        }
        let columns = Columns::of(offers.choices.iter().map(|choice| &choice.label));
        let mut highlighter = None;
        for (row, place) in area.rows().rev().zip(self.selection.window(offers.choices.len(), area.height.into())) {
            let choice = &offers.choices[place];
            let drawn = match &choice.matched {
                Some(matched) => Row::matched(&choice.label, matched),
                None => Row::new(&choice.label, highlighter.get_or_insert_with(|| Highlighter::new(offers.query()))),
            };
            drawn.draw(row, place == self.selection.index, columns, canvas, theme);
        }
    }
}
