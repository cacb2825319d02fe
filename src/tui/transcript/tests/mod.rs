//! The transcript inside the whole app: keys, clicks and events go in, and the screen is read.

mod looks;
mod moving;
mod selecting;

use crate::protocol::{Message, Page, SessionState, Snapshot};
use crate::tui::rig::Rig;
use crate::tui::{MouseButton, MouseKind};
use crate::view::script::*;

const DOWN: MouseKind = MouseKind::Down(MouseButton::Left);
const DRAG: MouseKind = MouseKind::Drag(MouseButton::Left);
const UP: MouseKind = MouseKind::Up(MouseButton::Left);

fn resume(rig: &mut Rig, recent: Page) {
    let state = SessionState::clone(&rig.cx().state);
    rig.show(Snapshot { state, recent, ..Snapshot::default() });
}

fn showing(width: u16, height: u16, messages: impl IntoIterator<Item = Message>) -> Rig {
    let mut rig = Rig::new(width, height);
    resume(&mut rig, page(0, messages));
    rig
}

/// `count` prompts, each with a reply of three lines.
fn turns(count: usize) -> Vec<Message> {
    let turn = |n| [Message::user(format!("prompt {n}.")), said(&format!("first {n}.\nsecond {n}.\nthird {n}."))];
    (0..count).flat_map(turn).collect()
}

fn row(rig: &mut Rig, y: usize) -> String {
    rig.screen().lines().nth(y).unwrap().trim_end_matches('▐').trim().to_owned()
}

/// The column and row where `text` starts.
fn at(rig: &mut Rig, text: &str) -> (u16, u16) {
    let screen = rig.screen();
    let in_line =
        |(y, line): (usize, &str)| Some((crate::render::text::width(&line[..line.find(text)?]) as u16, y as u16));
    screen.lines().enumerate().find_map(in_line).unwrap_or_else(|| panic!("no {text:?} in\n{screen}"))
}

fn click(rig: &mut Rig, text: &str, times: usize) {
    let (x, y) = at(rig, text);
    (0..times).for_each(|_| _ = rig.mouse(DOWN, x, y).mouse(UP, x, y));
}

/// The text of the cells that have the background of `scope`.
fn tinted(rig: &mut Rig, scope: &str) -> String {
    let tint = rig.cx().theme.style(scope).bg;
    rig.canvas().buffer.content.iter().filter(|cell| Some(cell.bg) == tint).map(|cell| cell.symbol()).collect()
}
