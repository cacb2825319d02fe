//! A line that a component drew. Its colours and links are kept, and every other escape is dropped.

use std::sync::Arc;

use anstyle_parse::{DefaultCharAccumulator, Params, Parser, Perform};
use ratatui::layout::Rect;
use ratatui::style::{Color, Modifier, Style};
use ratatui::text::{Line, Span};
use serde::Deserialize;

use crate::render::{Styled, link, text};
use crate::tui::Canvas;

const ATTRIBUTES: [(u16, u16, Modifier); 7] = [
    (1, 22, Modifier::BOLD),
    (2, 22, Modifier::DIM),
    (3, 23, Modifier::ITALIC),
    (4, 24, Modifier::UNDERLINED),
    (7, 27, Modifier::REVERSED),
    (8, 28, Modifier::HIDDEN),
    (9, 29, Modifier::CROSSED_OUT),
];

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(from = "String")]
pub struct Ansi(Vec<(String, Pen)>);

#[derive(Clone, Debug, Default, PartialEq)]
struct Pen {
    style: Style,
    link: Option<Arc<str>>,
}

impl From<String> for Ansi {
    fn from(line: String) -> Self {
        let (mut parser, mut reader) = (Parser::<DefaultCharAccumulator>::new(), Reader::default());
        line.bytes().for_each(|byte| parser.advance(&mut reader, byte));
        // Components pad their lines, which would wrap at a narrower width and be copied.
        while let Some((words, Pen { style, .. })) = reader.runs.last_mut()
            && style.bg.is_none()
            && !style.add_modifier.contains(Modifier::REVERSED)
        {
            words.truncate(words.trim_end().len());
            if reader.runs.pop_if(|(words, _)| words.is_empty()).is_none() {
                break;
            }
        }
        Self(reader.runs.into_iter().map(|(words, pen)| (text::inert(&words).into_owned(), pen)).collect())
    }
}

impl Ansi {
    pub fn line(&self) -> Line<'static> {
        self.0.iter().map(|(words, pen)| Span::styled(words.clone(), pen.style)).collect()
    }

    pub fn styled(&self) -> Styled {
        self.0.iter().map(|(words, pen)| (words, pen.style)).collect()
    }

    /// `row` must be within the canvas.
    pub fn draw(&self, row: Rect, canvas: &mut Canvas) {
        let mut x = row.x;
        for (words, Pen { style, link }) in &self.0 {
            let start = x;
            x = canvas
                .buffer
                .within(Rect { height: 1, ..row })
                .set_stringn(x, row.y, words, row.right().saturating_sub(x).into(), *style)
                .0;
            if let Some(url) = link.as_ref().filter(|_| x > start) {
                canvas.link(Rect { x: start, width: x - start, ..row }, url.clone());
            }
        }
    }
}

#[derive(Default)]
struct Reader {
    runs: Vec<(String, Pen)>,
    pen: Pen,
}

impl Perform for Reader {
    fn print(&mut self, character: char) {
        match self.runs.last_mut() {
            Some((words, pen)) if *pen == self.pen => words.push(character),
            _ => self.runs.push((character.into(), self.pen.clone())),
        }
    }

    fn execute(&mut self, byte: u8) {
        if byte.is_ascii_whitespace() {
            self.print(' ');
        }
    }

    fn osc_dispatch(&mut self, parts: &[&[u8]], _: bool) {
        if let [b"8", _, url @ ..] = parts {
            self.pen.link = link::target(&String::from_utf8_lossy(&url.join(&b';')));
        }
    }

    fn csi_dispatch(&mut self, parameters: &Params, marks: &[u8], _: bool, action: u8) {
        let style = &mut self.pen.style;
        let mut parameters = parameters.iter().filter(|_| action == b'm' && marks.is_empty());
        while let Some([code, more @ ..]) = parameters.next() {
            let mut colour = || match more {
                [] => colour(parameters.by_ref().flatten().copied()),
                [2, _, red, green, blue] => colour([2, *red, *green, *blue].into_iter()),
                _ => colour(more.iter().copied()),
            };
            let basic = |first: u16| Some(Color::Indexed((code - first) as u8));
            match code {
                0 => *style = Style::new(),
                30..=37 => style.fg = basic(30),
                90..=97 => style.fg = basic(82),
                40..=47 => style.bg = basic(40),
                100..=107 => style.bg = basic(92),
                38 => style.fg = colour(),
                48 => style.bg = colour(),
                58 => style.underline_color = colour(),
                39 => style.fg = None,
                49 => style.bg = None,
                _ => {
                    for (on, _, attribute) in ATTRIBUTES.iter().filter(|(on, off, _)| on == code || off == code) {
                        style.add_modifier.set(*attribute, on == code && more != [0]);
                    }
                }
            }
        }
    }
}

fn colour(mut numbers: impl Iterator<Item = u16>) -> Option<Color> {
    let mut next = || u8::try_from(numbers.next()?).ok();
    match next()? {
        5 => Some(Color::Indexed(next()?)),
        2 => Some(Color::Rgb(next()?, next()?, next()?)),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(line: &str) -> Vec<Span<'static>> {
        Ansi::from(line.to_owned()).line().spans
    }

    #[test]
    fn colours_and_attributes_become_styles() {
        let (plain, rgb) = (Style::new(), Color::Rgb(1, 2, 3));
        let expected = [
            Span::styled("a", plain.fg(Color::Indexed(9)).add_modifier(Modifier::BOLD)),
            Span::styled("b", plain.fg(rgb).bg(Color::Indexed(200))),
            Span::styled("c", plain.bg(rgb)),
            Span::raw("日"),
        ];
        assert_eq!(read("\x1b[1;91ma\x1b[22;38;2;1;2;3;48;5;200mb\x1b[39;48:2::1:2:3mc\x1b[m日  \x1b[2m "), expected);
    }

    #[test]
    fn nothing_else_reaches_the_terminal() {
        let line = "a\x1b[2J\x1b[5;5H\x1b]52;c;aGk=\x07\x1b_Gf=100;AAAA\x1b\\\x07\x1b[>4;2mb\nc\x1b]0;never ends";
        assert_eq!(read(line), [Span::raw("ab c")]);
    }
}
