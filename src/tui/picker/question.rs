//! Asks for one line of text.

use anyhow::Result;
use ratatui::layout::{Rect, Size};

use crate::tui::widgets::{cut_bottom, draw_lines, draw_rule, hint_line, inset, paragraph, room_for_hints, take_rows};
use crate::tui::{Action, Canvas, Context, Field, Flow, Key, Overlay};

type Answered = Box<dyn Fn(&str, &mut Context) -> Result<()>>;

pub struct Question {
    title: String,
    about: String,
    field: Field,
    answered: Answered,
    problem: String,
}

impl Question {
    /// `answered` gets the text, trimmed. If it fails, the question stays open and says why.
    pub fn new(
        title: impl Into<String>,
        field: Field,
        answered: impl Fn(&str, &mut Context) -> Result<()> + 'static,
    ) -> Self {
        Self { title: title.into(), about: String::new(), field, answered: Box::new(answered), problem: String::new() }
    }

    /// Adds a paragraph above the field.
    #[must_use]
    pub fn about(self, about: impl Into<String>) -> Self {
        Self { about: about.into(), ..self }
    }

    fn words(&self) -> (&str, &'static str) {
        if self.problem.is_empty() { (&self.about, "picker") } else { (&self.problem, "error") }
    }
}

impl Overlay for Question {
    fn key(&mut self, key: Key, cx: &mut Context) -> Flow {
        match cx.keymap.find(key, &[Action::Confirm, Action::Cancel]) {
            Some(Action::Confirm) => match (self.answered)(self.field.text().trim(), cx) {
                Ok(()) => return Flow::Close,
                Err(error) => self.problem = format!("{error:#}"),
            },
            Some(_) => return Flow::Close,
            None => _ = self.field.key(key, &cx.keymap),
        }
        Flow::Stay
    }

    fn paste(&mut self, text: &str, _cx: &mut Context) -> Flow {
        self.field.paste(text);
        Flow::Stay
    }

    fn height(&self, room: Size) -> u16 {
        let words = paragraph(self.words().0, room.width.saturating_sub(2).into(), Default::default());
        (2 + words.len()).min(room.height.into()) as u16
    }

    fn draw(&mut self, mut area: Rect, canvas: &mut Canvas, cx: &Context) {
        let last = cut_bottom(&mut area, 1);
        let hints = [(Action::Confirm, "accept"), (Action::Cancel, "cancel")];
        let hints = hint_line(hints, room_for_hints(area, &self.title, ""), cx);
        draw_rule(take_rows(&mut area, 1), &self.title, "", hints, canvas, &cx.theme);
        let ((words, scope), area) = (self.words(), inset(area, 1));
        draw_lines(area, &paragraph(words, area.width.into(), cx.theme.style(scope)), canvas);
        self.field.draw_prompted(last, "", canvas, &cx.theme);
    }
}
