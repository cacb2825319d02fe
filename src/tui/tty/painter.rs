//! Turns one frame after another into the fewest bytes that we can cheaply find. Rows that moved are scrolled.

use std::fmt::Write;
use std::ops::Range;
use std::sync::Arc;

use ratatui::buffer::Cell;
use ratatui::layout::Position;
use ratatui::style::{Color, Modifier, Style};

use crate::render::text;
use crate::render::theme::color::ANSI;
use crate::tui::Canvas;
use crate::tui::graphics::Upload;

/// A scroll must save more cells than its own sequences cost.
const SCROLL_COST: usize = 24;
/// Writing up to this many unchanged cells again is shorter than moving over them.
const SHORT_GAP: usize = 4;

const MODIFIERS: [(Modifier, u8); 6] = [
    (Modifier::BOLD, 1),
    (Modifier::DIM, 2),
    (Modifier::ITALIC, 3),
    (Modifier::UNDERLINED, 4),
    (Modifier::REVERSED, 7),
    (Modifier::CROSSED_OUT, 9),
];

/// Without its trailing blanks. Every frame makes and compares all of these, so they are plain memory.
#[derive(Clone, Default, PartialEq)]
struct Row {
    /// The symbols of all its cells.
    text: String,
    /// Where each cell's symbol ends, and its look.
    cells: Vec<(u32, Look)>,
    links: Vec<(Range<usize>, Arc<str>)>,
    strips: Vec<(usize, Arc<str>)>,
}

impl Row {
    fn of(cells: &[Cell], canvas: &Canvas, y: u16, hyperlinks: bool) -> Self {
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
    fn before(&self, x: usize) -> &str {
        &self.text[..self.cells[..x.min(self.cells.len())].last().map_or(0, |(end, _)| *end as usize)]
    }

    fn cell(&self, x: usize) -> (&str, Look) {
        let found = self.cells.get(x).map(|(end, look)| (&self.text[self.before(x).len()..*end as usize], *look));
        found.unwrap_or((" ", Look::default()))
    }

    fn link(&self, x: usize) -> Option<&Arc<str>> {
        self.links.iter().find(|(columns, _)| columns.contains(&x)).map(|(_, url)| url)
    }
}

fn shows_no_ink(cell: &Cell) -> bool {
    cell.modifier.is_empty() && matches!(cell.symbol().as_bytes(), [b' '])
}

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
        let rows = canvas.buffer.content.chunks(width.max(1)).zip(0..);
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

#[derive(Clone, Copy, Default, PartialEq)]
struct Look {
    foreground: Color,
    background: Color,
    modifiers: Modifier,
}

/// Output, and the state that it leaves the terminal in.
#[derive(Default)]
pub struct Pen {
    pub output: String,
    look: Look,
    link: Option<Arc<str>>,
    position: Option<(usize, usize)>,
}

impl Pen {
    /// Writes inert text at the cursor.
    pub fn write(&mut self, written: &str, style: Style) {
        let (foreground, background) = (style.fg.unwrap_or_default(), style.bg.unwrap_or_default());
        self.set(Look { foreground, background, modifiers: style.add_modifier }, None);
        self.output.push_str(&text::inert(written));
    }

    fn row(&mut self, y: usize, old: &Row, new: &Row, width: usize) {
        let span = |row: &Row, x| text::width(row.cell(x).0).max(1);
        // Writing over any part of a wide character wipes all of it.
        let (mut x, mut wiped_until) = (0, 0);
        while x < new.cells.len() {
            let next = x + span(new, x);
            if x < wiped_until || new.cell(x) != old.cell(x) || new.link(x) != old.link(x) {
                wiped_until = (x..next).map(|x| x + span(old, x)).fold(wiped_until, usize::max);
                if let Some((from, row)) = self.position
                    && row == y
                    && from < x
                    && x - from <= SHORT_GAP
                    && (from..x).all(|x| new.cell(x).0.len() == 1)
                {
                    (from..x).for_each(|x| self.cell(x, y, new, true));
                }
                self.cell(x, y, new, next <= width);
            }
            x = next;
        }
        if x < width && x < old.cells.len().max(wiped_until) {
            self.erase_from(x, y);
        }
        self.set(self.look, None);
        // A cursor that has written the last column is not where counting says.
        self.position = self.position.filter(|(x, _)| *x < width);
    }

    fn cell(&mut self, x: usize, y: usize, row: &Row, fits: bool) {
        self.go(x, y);
        let (symbol, mut look) = row.cell(x);
        if look.modifiers.is_empty() && symbol == " " {
            look.foreground = self.look.foreground;
        }
        self.set(look, row.link(x));
        let width = text::width(symbol);
        let symbol = if fits && width > 0 && !symbol.contains(char::is_control) { symbol } else { " " };
        let is_joined = symbol.chars().nth(1).is_some();
        if is_joined && width > 1 {
            // Terminals disagree on how wide these are, so blank the cells first and find our place again afterwards.
            _ = write!(self.output, "\x1b[{width}X");
        }
        self.output.push_str(symbol);
        self.position = (!is_joined).then_some((x + text::width(symbol), y));
    }

    fn strip(&mut self, x: usize, y: usize, sequence: &str) {
        self.go(x, y);
        self.set(Look::default(), None);
        self.output.push_str(sequence);
        self.position = None;
    }

    fn erase_from(&mut self, x: usize, y: usize) {
        self.go(x, y);
        self.set(Look::default(), None);
        self.output.push_str("\x1b[K");
    }

    fn go(&mut self, x: usize, y: usize) {
        _ = match self.position.replace((x, y)) {
            Some(position) if position == (x, y) => Ok(()),
            Some((_, row)) if row == y => write!(self.output, "\x1b[{}G", x + 1),
            _ => write!(self.output, "\x1b[{};{}H", y + 1, x + 1),
        };
    }

    fn set(&mut self, look: Look, link: Option<&Arc<str>>) {
        if self.link.as_ref() != link {
            self.link = link.cloned();
            _ = write!(self.output, "\x1b]8;;{}\x1b\\", link.map_or("", |url| url));
        }
        let mut from = std::mem::replace(&mut self.look, look);
        if from == look {
            return;
        }
        self.output.push_str("\x1b[");
        if look == Look::default() || !look.modifiers.contains(from.modifiers) {
            self.output.push_str("0;");
            from = Look::default();
        }
        for (_, code) in MODIFIERS.iter().filter(|(modifier, _)| (look.modifiers - from.modifiers).contains(*modifier))
        {
            _ = write!(self.output, "{code};");
        }
        for (old, new, base) in [(from.foreground, look.foreground, 30), (from.background, look.background, 40)] {
            if old != new {
                self.color(new, base);
            }
        }
        if self.output.ends_with(';') {
            self.output.pop();
        } else {
            // Only a modifier that we never send has changed.
            self.output.truncate(self.output.len() - "\x1b[".len());
            return;
        }
        self.output.push('m');
    }

    fn color(&mut self, color: Color, base: u8) {
        use Color::*;
        let index = ANSI.iter().zip(0..).find(|(known, _)| **known == color).map(|(_, index)| index);
        _ = match index.map_or(color, Indexed) {
            Indexed(index @ 0..8) => write!(self.output, "{};", base + index),
            Indexed(index @ 8..16) => write!(self.output, "{};", base + 52 + index),
            Indexed(index) => write!(self.output, "{};5;{index};", base + 8),
            Rgb(red, green, blue) => write!(self.output, "{};2;{red};{green};{blue};", base + 8),
            _ => write!(self.output, "{};", base + 9),
        };
    }
}
