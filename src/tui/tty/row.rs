//! One row of the screen, in the form that is kept from frame to frame.

use std::ops::Range;
use std::sync::Arc;

use ratatui::buffer::Cell;
use ratatui::style::{Color, Modifier};

use crate::tui::Canvas;

#[derive(Clone, Copy, Default, PartialEq)]
pub struct Look {
    pub foreground: Color,
    pub background: Color,
    pub modifiers: Modifier,
}

/// Without its trailing blanks. Every frame makes and compares all of these, so they are plain memory.
#[derive(Clone, Default, PartialEq)]
pub struct Row {
    /// The symbols of all its cells.
    pub text: String,
    /// Where each cell's symbol ends, and its look.
    pub cells: Vec<(u32, Look)>,
    links: Vec<(Range<usize>, Arc<str>)>,
    pub strips: Vec<(usize, Arc<str>)>,
}

impl Row {
    pub fn of(cells: &[Cell], canvas: &Canvas, y: u16, hyperlinks: bool) -> Self {
        let is_blank = |cell: &Cell| matches!(cell.bg, Color::Reset) && shows_no_ink(cell);
        let used = &cells[..cells.iter().rposition(|cell| !is_blank(cell)).map_or(0, |x| x + 1)];
        let mut text = String::with_capacity(used.len());
        let pack = |cell: &Cell| {
            let symbol = cell.symbol();
            match symbol.as_bytes() {
                [byte] => text.push(char::from(*byte)),
                _ => text.push_str(symbol),
            }
            let foreground = if shows_no_ink(cell) { Color::Reset } else { cell.fg };
            (text.len() as u32, Look { foreground, background: cell.bg, modifiers: cell.modifier })
        };
        let cells = used.iter().map(pack).collect();
        let links = canvas.links_in_row(y).filter(|(_, url)| hyperlinks && !url.contains(char::is_control));
        let links = links.map(|(area, url)| (area.left().into()..area.right().into(), url.clone())).collect();
        let strips =
            canvas.strips.iter().filter(|(area, _)| area.y == y).map(|(area, strip)| (area.x.into(), strip.clone()));
        Self { text, cells, links, strips: strips.collect() }
    }

    /// The symbols of the cells before `x`.
    pub fn before(&self, x: usize) -> &str {
        &self.text[..self.cells[..x.min(self.cells.len())].last().map_or(0, |(end, _)| *end as usize)]
    }

    pub fn cell(&self, x: usize) -> (&str, Look) {
        let found = self.cells.get(x).map(|(end, look)| (&self.text[self.before(x).len()..*end as usize], *look));
        found.unwrap_or((" ", Look::default()))
    }

    pub fn link(&self, x: usize) -> Option<&Arc<str>> {
        self.links.iter().find(|(columns, _)| columns.contains(&x)).map(|(_, url)| url)
    }
}

fn shows_no_ink(cell: &Cell) -> bool {
    cell.modifier.is_empty() && matches!(cell.symbol().as_bytes(), [b' '])
}
