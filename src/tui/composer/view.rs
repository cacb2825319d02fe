//! The draft on screen. A `TextArea` mirrors it, and does the wrapping, the scrolling and the moves between rows.

use std::ops::Range;

use ratatui::buffer::Buffer;
use ratatui::layout::{Position, Rect};
use ratatui::style::Style;
use ratatui::widgets::Widget;
use tui_textarea::{CursorMove, CursorRenderMode, TextArea, WrapMode};

use crate::render::text;
use crate::tui::Canvas;
use crate::tui::editing::{Editor, motion};

pub struct View {
    widget: TextArea<'static>,
    /// What the widget holds.
    text: String,
    area: Rect,
    /// Where the last move between rows ended, and the column that it was aiming for.
    goal: Option<(usize, u16)>,
}

impl Default for View {
    fn default() -> Self {
        let mut widget = TextArea::default();
        widget.set_wrap_mode(WrapMode::WordOrGlyph);
        widget.set_cursor_render_mode(CursorRenderMode::Hidden);
        widget.set_cursor_line_style(Style::default());
        widget.set_tab_length(text::TAB.len() as u8);
        widget.set_max_histories(0);
        Self { widget, text: String::new(), area: Rect::ZERO, goal: None }
    }
}

impl View {
    pub fn area(&self) -> Rect {
        self.area
    }

    pub fn rows(&mut self, editor: &Editor, width: u16) -> u16 {
        self.follow(editor);
        self.widget.measure(width).content_rows
    }

    /// The place one row up or down, in the column where the caret began its climb. `None` at the edge.
    pub fn row_away(&mut self, editor: &Editor, up: bool) -> Option<usize> {
        self.follow(editor);
        let (before, column) = (self.widget.cursor(), self.caret_on_screen().map(|caret| caret.x));
        let column = self.goal.filter(|(place, _)| *place == editor.caret()).map(|(_, column)| column).or(column);
        self.widget.move_cursor(if up { CursorMove::Up } else { CursorMove::Down });
        if self.widget.cursor() == before {
            return None;
        }
        let aimed = self.caret_on_screen().zip(column).and_then(|(caret, x)| self.place_at(Position { x, ..caret }));
        let place = motion::snap(&self.text, aimed.unwrap_or(self.offset(self.widget.cursor())));
        self.goal = column.map(|column| (place, column));
        Some(place)
    }

    pub fn place_at(&self, position: Position) -> Option<usize> {
        self.widget.cursor_at_position(position).map(|cursor| self.offset(cursor))
    }

    /// Later `marks` cover earlier ones.
    pub fn draw(
        &mut self,
        editor: &Editor,
        marks: &[(Range<usize>, Style)],
        style: Style,
        area: Rect,
        canvas: &mut Canvas,
    ) {
        self.follow(editor);
        if area.height > self.area.height {
            self.show_from_top(editor);
        }
        self.area = area;
        self.widget.set_style(style);
        self.widget.clear_custom_highlight();
        for ((range, style), index) in marks.iter().zip(0_usize..) {
            let in_bytes = |at| (self.cursor(at).0, at - motion::line_start(&self.text, at));
            let priority = if index + 1 == marks.len() { 2 } else { 1 };
            self.widget.custom_highlight((in_bytes(range.start), in_bytes(range.end)), *style, priority);
        }
        self.widget.render(area, canvas.buffer.within(area));
        canvas.cursor = self.widget.rendered_cursor_position().map(|caret| {
            // The widget adds up characters, which is wrong for joined emoji.
            let row_start = self.place_at(Position { x: area.x, ..caret }).unwrap_or_default();
            let cells = self.text.get(row_start..editor.caret()).map_or(0, |row| {
                let tab = text::TAB.len();
                text::cells(row).fold(0, |x, (_, cell, width)| x + if cell == "\t" { tab - x % tab } else { width })
            });
            Position { x: area.x + cells.min(usize::from(area.width) - 1) as u16, ..caret }
        });
        canvas.cursor.get_or_insert(area.as_position());
    }

    fn caret_on_screen(&self) -> Option<Position> {
        (!self.area.is_empty()).then(|| self.widget.render(self.area, &mut Buffer::empty(self.area)))?;
        self.widget.rendered_cursor_position()
    }

    /// Edits the widget rather than refilling it, so that it keeps its scroll position.
    fn follow(&mut self, editor: &Editor) {
        let new = editor.text();
        let is_addressable = new.len().max(self.text.len()) < usize::from(u16::MAX);
        if !is_addressable
            || (new != self.text && self.widget.measure(self.area.width).content_rows <= self.area.height)
        {
            return self.show_from_top(editor);
        }
        if new != self.text {
            let (start, end) = text::shared_ends(&self.text, new);
            self.jump(start);
            self.widget.delete_str(self.text[start..self.text.len() - end].chars().count());
            self.widget.insert_str(&new[start..new.len() - end]);
            new.clone_into(&mut self.text);
            if self.widget.measure(self.area.width).content_rows <= self.area.height {
                return self.show_from_top(editor);
            }
        }
        self.jump(editor.caret());
    }

    fn show_from_top(&mut self, editor: &Editor) {
        editor.text().clone_into(&mut self.text);
        self.widget.set_lines(self.text.split('\n').map(str::to_owned).collect(), self.cursor(editor.caret()));
    }

    fn jump(&mut self, place: usize) {
        let (row, column) = self.cursor(place);
        self.widget.move_cursor(CursorMove::Jump(row as u16, column as u16));
    }

    /// The widget's name for a byte offset: a line, and a count of characters.
    fn cursor(&self, place: usize) -> (usize, usize) {
        let start = motion::line_start(&self.text, place);
        (self.text[..start].matches('\n').count(), self.text[start..place].chars().count())
    }

    fn offset(&self, (row, column): (usize, usize)) -> usize {
        let start: usize = self.text.split_inclusive('\n').take(row).map(str::len).sum();
        start + self.text[start..].chars().take(column).map(char::len_utf8).sum::<usize>()
    }
}
