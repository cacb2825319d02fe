//! A frame's cells, and which rows were drawn on. The others need be neither read nor wiped, so a key echoes sooner.

use std::ops::Deref;

use ratatui::buffer::{Buffer, Cell};
use ratatui::layout::{Position, Rect, Size};

#[derive(Clone, Debug, Default)]
pub struct Cells {
    buffer: Buffer,
    is_drawn: Vec<bool>,
}

impl Cells {
    pub fn new(size: Size) -> Self {
        Self { buffer: Buffer::empty(Rect::from((Position::ORIGIN, size))), is_drawn: vec![false; size.height.into()] }
    }

    /// For drawing on the rows of `area`, and on no others.
    pub fn within(&mut self, area: Rect) -> &mut Buffer {
        self.is_drawn.iter_mut().skip(area.y.into()).take(area.height.into()).for_each(|is_drawn| *is_drawn = true);
        &mut self.buffer
    }

    pub fn at(&mut self, position: Position) -> &mut Cell {
        &mut self.within(Rect::from((position, Size::new(1, 1))))[position]
    }

    /// Every row. One that was not drawn on is empty.
    pub fn rows(&self) -> impl Iterator<Item = &[Cell]> {
        self.buffer.content.chunks(self.width()).zip(&self.is_drawn).map(|(row, is_drawn)| {
            debug_assert!(*is_drawn || row.iter().all(|cell| *cell == Cell::EMPTY), "a row was drawn on unannounced");
            if *is_drawn { row } else { &[] }
        })
    }

    /// The cells of the rows that were drawn on.
    pub fn drawn(&mut self) -> impl Iterator<Item = &mut Cell> {
        let width = self.width();
        let rows = self.buffer.content.chunks_mut(width).zip(&self.is_drawn);
        rows.filter(|(_, is_drawn)| **is_drawn).flat_map(|(row, _)| row)
    }

    pub fn wipe(&mut self) {
        self.drawn().for_each(Cell::reset);
        self.is_drawn.fill(false);
    }

    fn width(&self) -> usize {
        self.buffer.area.width.max(1).into()
    }
}

impl Deref for Cells {
    type Target = Buffer;

    fn deref(&self) -> &Buffer {
        &self.buffer
    }
}

#[cfg(test)]
mod tests {
    use ratatui::style::Style;

    use super::*;

    #[test]
    fn only_rows_that_were_drawn_on_are_read_and_a_wipe_leaves_nothing() {
        let mut cells = Cells::new(Size::new(3, 4));
        cells.at(Position::new(2, 0)).set_symbol("a");
        cells.within(Rect::new(0, 3, 3, 9)).set_string(0, 3, "bc", Style::default());
        let read =
            |cells: &Cells| Vec::from_iter(cells.rows().map(|row| String::from_iter(row.iter().map(Cell::symbol))));
        assert_eq!(read(&cells), ["  a", "", "", "bc "]);

        cells.wipe();
        assert_eq!(read(&cells), [""; 4]);
        assert_eq!(*cells, Buffer::empty(cells.area));
    }
}
