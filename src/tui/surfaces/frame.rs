//! What the host sends. `js/screen-stage.mjs` makes the frames.

use std::collections::HashMap;
use std::path::PathBuf;

use ratatui::layout::{Position, Rect};
use ratatui::text::Line;
use serde::Deserialize;

use super::ansi::Ansi;
use super::drawings::Renderers;
use crate::tui::widgets::cut_bottom;
use crate::tui::{Canvas, Key};

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Frame {
    /// The one whose size it was drawn for.
    pub terminal: u32,
    pub header: Option<Pane>,
    pub above: Pane,
    /// Completions.
    pub menu: Option<Pane>,
    /// The view or editor that takes the composer's place.
    pub slot: Option<Pane>,
    pub below: Pane,
    pub footer: Option<Pane>,
    /// The topmost last.
    pub overlays: Vec<Floating>,
    pub focus: Focus,
    /// Whether keys for the composer pass the host first.
    pub listens: bool,
    shortcuts: Vec<String>,
    pub statuses: HashMap<String, Ansi>,
    pub working: Working,
    pub theme_paths: Vec<PathBuf>,
    pub renderers: Renderers,
}

#[derive(Clone, Copy, Default, PartialEq, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Focus {
    #[default]
    Composer,
    Editor,
    View,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Working {
    pub message: Option<Ansi>,
    pub is_hidden: bool,
    pub frames: Option<Vec<Ansi>>,
    pub interval_ms: Option<f64>,
}

#[derive(Default, Deserialize)]
pub struct Pane {
    lines: Vec<Ansi>,
    cursor: Option<Cursor>,
}

#[derive(Clone, Copy, Deserialize)]
struct Cursor {
    row: usize,
    col: usize,
}

/// Extensions work these numbers out, so they may be anything.
#[derive(Deserialize)]
pub struct Floating {
    row: Option<f64>,
    col: Option<f64>,
    width: Option<f64>,
    pane: Pane,
}

/// What one terminal is asked to do.
#[derive(Deserialize)]
#[serde(tag = "what", rename_all = "camelCase", rename_all_fields = "camelCase")]
pub enum Act {
    Draft { text: String },
    Paste { text: String },
    Submit { text: String },
    Complete { before: String, after: String },
    Perform { action: String },
    Expand { is_expanded: bool },
    Theme { name: String },
    Borrow,
}

impl Frame {
    pub fn is_shortcut(&self, key: Key) -> bool {
        self.shortcuts.iter().any(|name| name.parse() == Ok(key))
    }
}

impl Pane {
    pub fn height(&self) -> u16 {
        self.lines.len().try_into().unwrap_or(u16::MAX)
    }

    pub fn to_lines(&self) -> Vec<Line<'static>> {
        self.lines.iter().map(Ansi::line).collect()
    }

    /// Takes up to `most` rows off the bottom of `room`, and gives them.
    pub fn draw_below(&self, room: &mut Rect, most: u16, canvas: &mut Canvas) -> Rect {
        let area = cut_bottom(room, self.height().min(most));
        self.draw(area, canvas);
        area
    }

    /// Short of rows, it shows its start, or as far down as its cursor.
    pub fn draw(&self, area: Rect, canvas: &mut Canvas) {
        let area = area.intersection(canvas.buffer.area);
        if area.is_empty() {
            return;
        }
        canvas.clear(area);
        let skipped = self.cursor.map_or(0, |cursor| (cursor.row + 1).saturating_sub(area.height.into()));
        self.lines.iter().skip(skipped).zip(area.rows()).for_each(|(line, row)| line.draw(row, canvas));
        if let Some(Cursor { row, col }) = self.cursor.filter(|cursor| cursor.col < area.width.into()) {
            canvas.cursor = Some(Position::new(area.x + col as u16, area.y + (row - skipped) as u16));
        }
    }
}

impl Floating {
    pub fn draw(&self, canvas: &mut Canvas) {
        let [y, x, width] = [self.row, self.col, self.width].map(|number| number.unwrap_or_default() as u16);
        let area = Rect::new(x, y, width, self.pane.height()).intersection(canvas.buffer.area);
        // Half of a wide character cannot be drawn.
        for row in area.rows().filter(|row| row.x > 0 && !row.is_empty()) {
            let cell = canvas.buffer.at(Position::new(row.x - 1, row.y));
            if crate::render::text::width(cell.symbol()) > 1 {
                cell.set_symbol(" ");
            }
        }
        self.pane.draw(area, canvas);
    }
}
