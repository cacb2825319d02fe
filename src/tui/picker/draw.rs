//! Lays a picker out. Short of rows, it gives up its hints, its text, its rule and then its field.

use ratatui::layout::{Rect, Size};
use ratatui::text::Line;

use super::rows::{self, Highlighter, PREVIEW_FROM, Row};
use super::{Picker, Search};
use crate::tui::widgets::{cut_bottom, draw_lines, draw_rule, hint_line, inset, paragraph, room_for_hints, take_rows};
use crate::tui::{Action, Canvas, Context};

/// A list takes up to this many rows, or two thirds of a tall screen.
const USUAL_ROWS: usize = 14;
const LEAST_PREVIEW_ROWS: usize = 8;
/// What is kept for the list before anything is spent on hints and text.
const LEAST_ROWS: usize = 3;
const LIST_PERCENT: u16 = 55;

impl<T: 'static, S: 'static> Picker<T, S> {
    pub(super) fn wanted_height(&self, room: Size) -> u16 {
        let least = if self.preview.is_some() && room.width >= PREVIEW_FROM { LEAST_PREVIEW_ROWS } else { 1 };
        let list = self.rows.max(least).min(USUAL_ROWS.max(usize::from(room.height) * 2 / 3));
        let frame = 1 + usize::from(self.search != Search::None) + usize::from(self.more_hints().next().is_some());
        (frame + self.about_rows(room.width).len() + list).min(room.height.into()) as u16
    }

    fn hints(&self) -> impl Iterator<Item = (Action, &'static str)> {
        self.bindings.iter().filter(|binding| !binding.hint.is_empty()).map(|binding| (binding.action, binding.hint))
    }

    fn more_hints(&self) -> impl Iterator<Item = (Action, &'static str)> {
        self.hints().filter(|(action, _)| *action != Action::Confirm)
    }

    fn about_rows(&self, width: u16) -> Vec<Line<'static>> {
        (self.heading)(width.saturating_sub(2).into())
    }

    pub(super) fn draw_all(&mut self, mut area: Rect, canvas: &mut Canvas, cx: &Context) {
        let has_field = self.search != Search::None && area.height > 1;
        if area.height > 1 + u16::from(has_field) {
            let hints =
                self.hints().filter(|(action, _)| *action == Action::Confirm).chain([(Action::Cancel, "close")]);
            let count = self.count();
            let hints = hint_line(hints, room_for_hints(area, &self.title, &count), cx);
            draw_rule(take_rows(&mut area, 1), &self.title, &count, hints, canvas, &cx.theme);
        }
        let needed = usize::from(has_field) + self.rows.min(LEAST_ROWS);
        let about = self.about_rows(area.width);
        let spare = usize::from(area.height).saturating_sub(needed);
        draw_lines(inset(take_rows(&mut area, about.len().min(spare)), 1), &about, canvas);
        if self.more_hints().next().is_some() && usize::from(area.height) > needed {
            let row = inset(cut_bottom(&mut area, 1), 3);
            canvas.line(row, &hint_line(self.more_hints(), row.width.into(), cx));
        }
        if has_field {
            self.field.draw_prompted(take_rows(&mut area, 1), "Type to search", canvas, &cx.theme);
        }
        if let Some(preview) = &self.preview {
            let (list, side) = rows::split_for_preview(area, LIST_PERCENT, canvas, &cx.theme);
            if let Some((side, value)) = side.zip(self.selected()) {
                draw_lines(side, &preview(value, &self.state, side.width.into(), cx), canvas);
            }
            area = list;
        }
        self.draw_list(area, canvas, cx);
    }

    fn count(&self) -> String {
        match (self.shown.len(), self.items.len()) {
            _ if self.search == Search::None || self.items.is_empty() => String::new(),
            (shown, all) if shown == all => all.to_string(),
            (shown, all) => format!("{shown}/{all}"),
        }
    }

    fn draw_list(&mut self, area: Rect, canvas: &mut Canvas, cx: &Context) {
        self.list_area = area;
        if self.shown.is_empty() {
            let words =
                if self.query().is_empty() || self.items.is_empty() { &self.when_empty } else { "Nothing matches." };
            let area = inset(area, 3);
            draw_lines(area, &paragraph(words, area.width.into(), cx.theme.style("picker")), canvas);
        }
        let mut highlighter = Highlighter::new(self.query());
        for (row, place) in area.rows().zip(self.selection.window(self.shown.len(), area.height.into())) {
            let label = &self.items[self.shown[place]].label;
            let is_selected = place == self.selection.index;
            Row::new(label, &mut highlighter).draw(row, is_selected, self.columns, canvas, &cx.theme);
        }
    }
}
