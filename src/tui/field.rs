//! A one-line text field with the composer's editing keys.

use ratatui::layout::{Position, Rect};
use ratatui::style::Style;
use ratatui::text::Line;
use unicode_segmentation::UnicodeSegmentation;

use super::editing::{self, Editor};
use super::widgets::inset;
use super::{Canvas, Group, Key, Keymap};
use crate::render::{Theme, text};

#[derive(Clone, Default)]
pub struct Field {
    editor: Editor,
    masked: bool,
}

impl Field {
    pub fn with_text(text: &str) -> Self {
        let mut field = Self::default();
        field.set_text(text);
        field
    }

    /// A field for a secret, drawn as dots.
    pub fn masked() -> Self {
        Self { masked: true, ..Self::default() }
    }

    pub fn text(&self) -> &str {
        self.editor.text()
    }

    pub fn set_text(&mut self, text: &str) {
        self.editor.set_text(&one_line(text));
    }

    /// Whether the key was one that types, edits or moves the caret.
    pub fn key(&mut self, key: Key, keymap: &Keymap) -> bool {
        if self.editor.finish_jump(key) {
            return true;
        }
        match key.text() {
            Some(character) => {
                self.editor.type_character(character);
                true
            }
            None => keymap.find(key, Group::Editing.actions()).is_some_and(|action| self.editor.apply(action)),
        }
    }

    pub fn paste(&mut self, text: &str) {
        self.editor.insert(&one_line(text));
    }

    /// Draws it in `row` after a `›`, with `placeholder` while it is empty.
    pub fn draw_prompted(&self, row: Rect, placeholder: &str, canvas: &mut Canvas, theme: &Theme) {
        canvas.line(row, &Line::styled(" ›", theme.style("hint")));
        let area = inset(row, 3);
        if self.text().is_empty() {
            canvas.line(area, &Line::styled(text::one_line(placeholder), theme.style("composer.placeholder")));
        }
        self.draw(area, canvas, theme.style("picker"));
    }

    /// Draws as much as fits around the caret, and puts the terminal's cursor there.
    pub fn draw(&self, area: Rect, canvas: &mut Canvas, style: Style) {
        if area.is_empty() {
            return;
        }
        let shown = |part: &str| if self.masked { "•".repeat(part.graphemes(true).count()) } else { part.to_owned() };
        let (before, after) = self.text().split_at(self.editor.caret());
        let before = shown(before);
        let (mut start, mut width) = (before.len(), 0);
        for (offset, _, cells) in text::cells(&before).rev() {
            if width + cells >= usize::from(area.width) {
                break;
            }
            (start, width) = (offset, width + cells);
        }
        canvas.line(area, &Line::styled(format!("{}{}", &before[start..], shown(after)), style));
        canvas.cursor = Some(Position::new(area.x + width as u16, area.y));
    }
}

fn one_line(text: &str) -> String {
    editing::clean(text).trim_end_matches('\n').replace(['\n', '\t'], " ")
}
