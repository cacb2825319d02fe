use proptest::prelude::*;
use ratatui::layout::{Rect, Size};
use ratatui::style::{Color, Modifier, Style};
use ratatui::text::{Line, Span};

use super::super::painter::Painter;
use crate::render::text;
use crate::tui::Canvas;

const SIZE: Size = Size::new(60, 12);

fn frame<'a>(lines: impl IntoIterator<Item = Line<'a>>) -> Canvas {
    let mut canvas = Canvas::new(SIZE);
    lines.into_iter().zip(canvas.buffer.area.rows()).for_each(|(line, row)| canvas.line(row, &line));
    canvas
}

fn numbered(first: usize) -> Canvas {
    let line = |number: usize| Line::raw(format!("{number} ").repeat(12));
    frame([Line::raw("pinned")].into_iter().chain((first..first + 10).map(line)).chain([Line::raw("footer")]))
}

#[test]
fn a_frame_that_changes_nothing_writes_nothing_and_a_key_writes_little() {
    let mut painter = Painter::default();
    painter.paint(&frame(["hello".into()]), true);
    assert_eq!(painter.paint(&frame(["hello".into()]), true), "");
    assert_eq!(painter.paint(&frame(["hello!".into()]), true), "\x1b[?2026h\x1b[?25l\x1b[1;6H!\x1b[?2026l");
}

#[test]
fn rows_that_move_are_scrolled_not_written_again() {
    let mut painter = Painter::default();
    painter.paint(&numbered(100), true);
    let up = painter.paint(&numbered(102), true);
    assert!(
        up.contains("111 111") && !up.contains("109") && !up.contains("footer") && !up.contains("pinned"),
        "{up:?}"
    );
    let down = painter.paint(&numbered(101), true);
    assert!(down.contains("101 101") && !down.contains("102"), "{down:?}");
}

#[test]
fn links_are_marked_and_no_control_gets_out() {
    let mut canvas = frame(["a link".into(), "bad".into()]);
    canvas.link(Rect::new(2, 0, 4, 1), "https://example.com");
    canvas.link(Rect::new(0, 1, 3, 1), "https://x\x1b]52;c;eA==\x07");
    canvas.buffer.at((0, 2).into()).set_symbol("\x1b]2;title\x07");
    let output = Painter::default().paint(&canvas, true);
    assert!(output.contains("\x1b]8;;https://example.com\x1b\\link\x1b]8;;\x1b\\"), "{output:?}");
    assert!(!output.contains("52;") && !output.contains("title"), "{output:?}");
    assert!(!Painter::default().paint(&canvas, false).contains("\x1b]8"));
}

fn any_line() -> impl Strategy<Value = Line<'static>> {
    let styles = vec![
        Style::new(),
        Style::new().fg(Color::Indexed(9)),
        Style::new().bg(Color::Indexed(200)).add_modifier(Modifier::BOLD),
        Style::new().fg(Color::Rgb(1, 2, 3)).add_modifier(Modifier::REVERSED),
    ];
    let span =
        ("([ab ]|語|e\u{301}){0,25}", prop::sample::select(styles)).prop_map(|(text, style)| Span::styled(text, style));
    prop::collection::vec(span, 0..4).prop_map(Line::from)
}

proptest! {
    #[test]
    fn a_terminal_ends_up_showing_each_frame(
        pool in prop::collection::vec(any_line(), 24),
        frames in prop::collection::vec((0..12_usize, 0..12_usize, any_line()), 1..8),
    ) {
        let mut terminal = vt100::Parser::new(SIZE.height.try_into().unwrap(), SIZE.width.try_into().unwrap(), 0);
        let mut painter = Painter::default();
        for (first, changed, line) in frames {
            let mut lines = pool[first..first + 12].to_vec();
            lines[changed] = line;
            let canvas = frame(lines);
            terminal.process(painter.paint(&canvas, true).as_bytes());
            for y in 0..SIZE.height {
                let mut x = 0;
                while x < SIZE.width {
                    let (wanted, shown) = (&canvas.buffer[(x, y)], terminal.screen().cell(y, x).unwrap());
                    prop_assert_eq!(shown.contents().trim(), wanted.symbol().trim(), "at {},{}", x, y);
                    prop_assert_eq!(shown.inverse(), wanted.modifier.contains(Modifier::REVERSED));
                    prop_assert_eq!(shown.bold(), wanted.modifier.contains(Modifier::BOLD));
                    prop_assert_eq!(shown.bgcolor() == vt100::Color::Idx(200), wanted.bg == Color::Indexed(200));
                    if wanted.symbol() != " " {
                        prop_assert_eq!(shown.fgcolor() == vt100::Color::Idx(9), wanted.fg == Color::Indexed(9));
                    }
                    x += text::width(wanted.symbol()) as u16;
                }
            }
        }
    }
}
