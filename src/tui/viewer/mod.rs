//! A file or a subagent's transcript on the whole screen.
//!
//! A file is a transcript of one block, so it scrolls, searches, selects and draws as the transcript does.

mod commands;
#[cfg(test)]
mod tests;

use std::rc::Rc;
use std::sync::Arc;

use ratatui::layout::{Rect, Size};

pub use self::commands::{mdview, mermaid};
use super::transcript::{Step, TranscriptView};
use super::widgets::{draw_rule, key_line, room_for_hints};
use super::{Action, Canvas, Context, Flow, Group, Key, Mouse, Overlay, subagents};
use crate::features::markdown_viewer::Viewed;
use crate::protocol::SessionLink;
use crate::render::{Theme, text};

/// A pager's keys, for those that the keymap does not claim.
const KEYS: &[(&[&str], Action)] = &[
    (&["j", "enter"], Action::ScrollLineDown),
    (&["k"], Action::ScrollLineUp),
    (&["d"], Action::ScrollHalfPageDown),
    (&["u"], Action::ScrollHalfPageUp),
    (&["space", "f"], Action::ScrollPageDown),
    (&["b"], Action::ScrollPageUp),
    (&["g", "home"], Action::ScrollTop),
    (&["G", "end"], Action::ScrollBottom),
    (&["]", "tab"], Action::NextPrompt),
    (&["[", "shift+tab"], Action::PreviousPrompt),
    (&["/"], Action::Search),
    (&["q"], Action::Cancel),
];

pub struct Viewer {
    subject: Subject,
    pub view: TranscriptView,
    theme: Arc<Theme>,
}

enum Subject {
    File(String),
    Subagent(Rc<SessionLink>),
}

impl Viewer {
    pub fn new(file: Viewed, cx: &Context) -> Self {
        let view = TranscriptView::of_file(&file, cx, Self::later);
        Self { subject: Subject::File(file.path), view, theme: cx.theme.clone() }
    }

    pub fn of_subagent(link: Rc<SessionLink>, view: TranscriptView, cx: &Context) -> Self {
        Self { subject: Subject::Subagent(link), view, theme: cx.theme.clone() }
    }

    pub fn later(cx: &mut Context, step: Step) {
        cx.change(|viewer: &mut Self, cx| step(&mut viewer.view, cx));
    }
}

fn action(key: Key, cx: &Context) -> Option<Action> {
    let is_key = |names: &[&str]| names.iter().any(|name| name.parse().is_ok_and(|named: Key| named == key));
    let listed =
        cx.keymap.find(key, &[Action::Cancel, Action::SelectUp, Action::SelectDown]).map(|action| match action {
            Action::SelectUp => Action::ScrollLineUp,
            Action::SelectDown => Action::ScrollLineDown,
            other => other,
        });
    (listed.or_else(|| cx.keymap.find(key, Group::Transcript.actions())))
        .or_else(|| KEYS.iter().find(|(names, _)| is_key(names)).map(|(_, action)| *action))
}

impl Overlay for Viewer {
    fn key(&mut self, key: Key, cx: &mut Context) -> Flow {
        if self.view.key(key, cx) {
            return Flow::Stay;
        }
        match action(key, cx) {
            Some(Action::Cancel) => return Flow::Close,
            Some(action) => _ = self.view.action(action, cx),
            None => {}
        }
        Flow::Stay
    }

    fn paste(&mut self, text: &str, cx: &mut Context) -> Flow {
        self.view.paste(text, cx);
        Flow::Stay
    }

    fn mouse(&mut self, mouse: Mouse, cx: &mut Context) -> Flow {
        self.view.mouse(mouse, cx);
        Flow::Stay
    }

    fn is_full_screen(&self) -> bool {
        true
    }

    fn height(&self, room: Size) -> u16 {
        room.height
    }

    fn draw(&mut self, area: Rect, canvas: &mut Canvas, cx: &Context) {
        if !Arc::ptr_eq(&std::mem::replace(&mut self.theme, cx.theme.clone()), &cx.theme) {
            self.view.invalidate(cx);
        }
        self.view.draw(Rect { y: area.y + 1, height: area.height - 1, ..area }, canvas, cx);

        let (title, headings) = match &self.subject {
            Subject::File(path) => {
                (text::clip_start(path, usize::from(area.width) / 2).into(), Some(("[ ]".to_owned(), "headings")))
            }
            Subject::Subagent(link) => (subagents::title(link, cx), None),
        };
        let keys = [(cx.keymap.hint(Action::Cancel), "close"), ("/".to_owned(), "find")];
        let hints = key_line(keys.into_iter().chain(headings), room_for_hints(area, &title, ""), &cx.theme);
        draw_rule(area, &title, "", hints, canvas, &cx.theme);
    }
}
