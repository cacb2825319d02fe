//! Stand-ins for panes that are not written yet.
#![allow(unused)]
use crate::engine::Toolbox;
use crate::protocol::*;
use crate::tui::*;
use ratatui::{layout::*, text::Line};
pub struct TranscriptView;
impl TranscriptView {
    pub fn new(_: &Snapshot, _: Toolbox) -> Self {
        Self
    }
    pub fn apply(&mut self, _: &Event) {}
    pub fn notice(&mut self, _: Level, _: &str) {}
    pub fn draw(&mut self, _: Rect, _: &mut Canvas, _: &Context) {}
    pub fn action(&mut self, _: Action, _: &mut Context) -> bool {
        false
    }
    pub fn key(&mut self, _: Key, _: &mut Context) -> bool {
        false
    }
    pub fn paste(&mut self, _: &str) -> bool {
        false
    }
    pub fn mouse(&mut self, _: Mouse, _: &mut Context) {}
    pub fn is_empty(&self) -> bool {
        true
    }
    pub fn is_searching(&self) -> bool {
        false
    }
    pub fn unseen(&self) -> Option<usize> {
        None
    }
    pub fn follow(&mut self) {}
    pub fn invalidate(&mut self) {}
    pub fn dump(&mut self, _: u16, _: &Context) -> Vec<Line<'static>> {
        Vec::new()
    }
}
pub mod completion {
    use super::*;
    #[derive(Default)]
    pub struct Completer;
    pub enum Handled {
        No,
        Yes,
        Replace { range: std::ops::Range<usize>, text: String, submit: bool },
    }
    impl Completer {
        pub fn update(&mut self, _: &str, _: usize, _: &mut Context) {}
        pub fn key(&mut self, _: Key, _: &str, _: usize, _: &mut Context) -> Handled {
            Handled::No
        }
        pub fn height(&self, _: Size) -> u16 {
            0
        }
        pub fn draw(&mut self, _: Rect, _: &mut Canvas, _: &Context) {}
        pub fn on_event(&mut self, _: &Event, _: &mut Context) {}
    }
}
pub mod commands {
    use super::*;
    pub enum Outcome {
        Prompt,
        Done,
        KeepDraft,
    }
    pub fn run(_: &str, _: &mut Context) -> Outcome {
        Outcome::Prompt
    }
    pub fn age(_: jiff::Timestamp, _: jiff::Timestamp) -> String {
        String::new()
    }
    pub mod history {
        pub fn open(_: Vec<String>, _: &mut crate::tui::Context) {}
    }
}
