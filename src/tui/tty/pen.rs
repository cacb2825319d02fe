//! Writes cells as escape sequences, leaving out the moves and styles that the terminal has already.

use std::fmt::Write;
use std::sync::Arc;

use ratatui::style::{Color, Modifier, Style};

use super::row::{Look, Row};
use crate::render::text;
use crate::render::theme::color::ansi_index;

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

    pub fn row(&mut self, y: usize, old: &Row, new: &Row, width: usize) {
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

    pub fn strip(&mut self, x: usize, y: usize, sequence: &str) {
        self.go(x, y);
        self.set(Look::default(), None);
        self.output.push_str(sequence);
        self.position = None;
    }

    pub fn erase_from(&mut self, x: usize, y: usize) {
        self.go(x, y);
        self.set(Look::default(), None);
        self.output.push_str("\x1b[K");
    }

    pub fn go(&mut self, x: usize, y: usize) {
        _ = match self.position.replace((x, y)) {
            Some(position) if position == (x, y) => Ok(()),
            Some((_, row)) if row == y => write!(self.output, "\x1b[{}G", x + 1),
            _ => write!(self.output, "\x1b[{};{}H", y + 1, x + 1),
        };
    }

    pub fn set(&mut self, look: Look, link: Option<&Arc<str>>) {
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
        _ = match ansi_index(color).map_or(color, Indexed) {
            Indexed(index @ 0..8) => write!(self.output, "{};", base + index),
            Indexed(index @ 8..16) => write!(self.output, "{};", base + 52 + index),
            Indexed(index) => write!(self.output, "{};5;{index};", base + 8),
            Rgb(red, green, blue) => write!(self.output, "{};2;{red};{green};{blue};", base + 8),
            _ => write!(self.output, "{};", base + 9),
        };
    }
}
