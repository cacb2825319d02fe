//! Turns one frame after another into the fewest bytes that we can cheaply find. Rows that moved are scrolled.

use std::fmt::Write;
use std::sync::Arc;

use ratatui::layout::Position;

use super::pen::Pen;
use super::row::{Look, Row};
use crate::tui::Canvas;
use crate::tui::graphics::Upload;

/// A scroll must save more cells than its own sequences cost.
const SCROLL_COST: usize = 24;

#[derive(Default)]
pub struct Painter {
    /// What is on the screen; empty when that is not known.
    rows: Vec<Row>,
    width: usize,
    cursor: Option<Position>,
    /// The images that the terminal holds.
    uploads: Vec<Arc<Upload>>,
}

impl Painter {
    /// Makes the next frame a whole one.
    pub fn forget(&mut self) {
        self.rows.clear();
    }

    /// What makes the terminal let go of our images. They are sent again when they next show.
    pub fn free_images(&mut self) -> String {
        self.uploads.drain(..).map(|upload| upload.free.clone()).collect()
    }

    /// Frees the images that nothing else holds any more, and sends those that are new.
    fn upload(&mut self, wanted: &[Arc<Upload>]) -> String {
        let dropped = self.uploads.extract_if(.., |upload| Arc::strong_count(upload) == 1);
        let mut output: String = dropped.map(|upload| upload.free.clone()).collect();
        for upload in wanted {
            if !self.uploads.iter().any(|sent| Arc::ptr_eq(sent, upload)) {
                output.push_str(&upload.send);
                self.uploads.push(upload.clone());
            }
        }
        output
    }

    /// What turns the screen into `canvas`; empty if it is that already.
    pub fn paint(&mut self, canvas: &Canvas, hyperlinks: bool) -> String {
        let width = usize::from(canvas.buffer.area.width);
        let rows = canvas.buffer.rows().zip(0..);
        let rows: Vec<Row> = rows.map(|(cells, y)| Row::of(cells, canvas, y, hyperlinks)).collect();
        let is_known = self.rows.len() == rows.len() && self.width == width;
        let mut pen = Pen::default();
        let images = self.upload(&canvas.uploads);
        // Terminals differ in what a scroll does to pixels.
        if is_known && self.rows.iter().all(|row| row.strips.is_empty()) {
            self.scroll(&rows, &mut pen);
        }
        for (y, new) in rows.iter().enumerate() {
            let has_pixels = |old: &Row| !old.strips.is_empty() || !new.strips.is_empty();
            if !is_known || (has_pixels(&self.rows[y]) && self.rows[y] != *new) {
                pen.erase_from(0, y);
                pen.row(y, &Row::default(), new, width);
                new.strips.iter().for_each(|(x, strip)| pen.strip(*x, y, strip));
            } else if self.rows[y] != *new {
                pen.row(y, &self.rows[y], new, width);
            }
        }
        pen.set(Look::default(), None);
        (self.rows, self.width) = (rows, width);
        if std::mem::replace(&mut self.cursor, canvas.cursor) == canvas.cursor && pen.output.is_empty() {
            return images;
        }
        if let Some(cursor) = canvas.cursor {
            pen.go(cursor.x.into(), cursor.y.into());
            pen.output.push_str("\x1b[?25h");
        }
        format!("{images}\x1b[?2026h\x1b[?25l{}\x1b[?2026l", pen.output)
    }

    /// Finds the band of rows, and the distance, whose scrolling saves the most.
    fn scroll(&mut self, new: &[Row], pen: &mut Pen) {
        let old = &self.rows[..];
        let stays: Vec<bool> = old.iter().zip(new).map(|(old, new)| old.text == new.text).collect();
        if stays.iter().filter(|stays| !**stays).count() < 2 {
            return;
        }
        // The last column is left out, since a scrollbar there does not move with the text.
        let [old_bodies, bodies] =
            [old, new].map(|rows| Vec::from_iter(rows.iter().map(|row| row.before(self.width - 1).trim_end())));
        let height = new.len().cast_signed();
        let candidates = (1 - height..height).filter(|shift| *shift != 0).filter_map(|shift| {
            let source = |y: usize| y.checked_add_signed(shift).filter(|source| *source < old.len());
            let arrives = |y: usize| source(y).is_some_and(|from| old_bodies[from] == bodies[y]);
            let gains = |y: &usize| !stays[*y] && !bodies[*y].is_empty() && arrives(*y);
            let (first, last) = ((0..new.len()).find(gains)?, (0..new.len()).rfind(gains)?);
            let band = first.min(source(first)?)..last.max(source(last)?) + 1;
            let gained: usize = band.clone().filter(gains).map(|y| bodies[y].len()).sum();
            let lost: usize = band.clone().filter(|y| stays[*y] && !arrives(*y)).map(|y| bodies[y].len()).sum();
            Some((gained.checked_sub(lost + SCROLL_COST)?, shift, band))
        });
        let Some((_, shift, band)) = candidates.max_by_key(|(saved, ..)| *saved) else { return };

        let (distance, top) = (shift.unsigned_abs(), band.start + 1);
        let delete_or_insert = if shift > 0 { 'M' } else { 'L' };
        _ = write!(pen.output, "\x1b[{top};{}r\x1b[{top}H\x1b[{distance}{delete_or_insert}\x1b[r", band.end);
        let band = &mut self.rows[band];
        if shift > 0 {
            band[..distance].fill(Row::default());
            band.rotate_left(distance);
        } else {
            band.rotate_right(distance);
            band[..distance].fill(Row::default());
        }
    }
}
