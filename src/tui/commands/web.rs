//! `/web`: the link to this session in the browser. It is shown over the transcript, so that it stays out of scrollback.

use std::path::PathBuf;

use anyhow::Result;
use futures_util::future::BoxFuture;
use ratatui::layout::{Rect, Size};
use ratatui::style::{Color, Style};
use ratatui::text::Line;

use crate::hub::Hub;
use crate::render::text;
use crate::tui::widgets::{draw_rule, hint_line};
use crate::tui::{Action, Canvas, Context, Flow, Key, Overlay};

/// Sees that a session's file is served, on the address if one is named. Gives the link, and its QR code's rows.
pub type Share = fn(Hub, Option<PathBuf>, Option<String>) -> BoxFuture<'static, Result<(String, Vec<String>)>>;

const INK: Style = Style::new().fg(Color::Indexed(16)).bg(Color::Indexed(231));

struct Shared {
    link: String,
    code: Vec<String>,
}

pub fn run(address: &str, cx: &mut Context) {
    let Some(share) = cx.share else { return };
    let shared = share(cx.hub.clone(), cx.state.file.clone(), Some(address.to_owned()).filter(|it| !it.is_empty()));
    cx.attempt(shared, |(link, code), cx| cx.push(Shared { link, code }));
}

impl Shared {
    fn words(&self, width: u16) -> [Vec<String>; 2] {
        let is_local = ["//127.0.0.1:", "//localhost:"].iter().any(|host| self.link.contains(host));
        let reach = if is_local {
            " It works on this machine; for a phone, give /web an address that it can reach."
        } else {
            ""
        };
        let warning = format!("Whoever has this link can run commands as you.{reach}");
        [&self.link, &warning].map(|words| text::wrap(words, width.saturating_sub(2).max(1).into()))
    }
}

impl Overlay for Shared {
    fn key(&mut self, key: Key, cx: &mut Context) -> Flow {
        if cx.keymap.is(key, Action::Confirm) {
            cx.copy(self.link.clone());
        }
        Flow::Close
    }

    fn height(&self, room: Size) -> u16 {
        let words = 1 + self.words(room.width).concat().len() as u16;
        let whole = words + self.code.len() as u16;
        // Part of a code is of no use.
        if whole <= room.height { whole } else { words }
    }

    fn draw(&mut self, area: Rect, canvas: &mut Canvas, cx: &Context) {
        let hints = hint_line([(Action::Confirm, "copy"), (Action::Cancel, "close")], usize::from(area.width) / 2, cx);
        draw_rule(area, "Web", "", hints, canvas, &cx.theme);
        let [link, warning] = self.words(area.width);
        let rows = link.iter().map(|row| (row, "accent")).chain(warning.iter().map(|row| (row, "hint")));
        let mut lines: Vec<Line> = rows.map(|(row, scope)| Line::styled(row, cx.theme.style(scope))).collect();
        if lines.len() + self.code.len() < area.height.into() {
            lines.extend(self.code.iter().map(|row| ratatui::text::Span::styled(row, INK).into()));
        }
        for (index, (line, row)) in lines.iter().zip(area.rows().skip(1)).enumerate() {
            let row = Rect { x: row.x + 1, width: row.width - 1, ..row };
            canvas.line(row, line);
            if index < link.len() {
                canvas.link(row, &*self.link);
            }
        }
    }
}
