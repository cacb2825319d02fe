//! Asks for one line of text.

use anyhow::Result;
use ratatui::layout::{Rect, Size};
use ratatui::text::Line;

use super::rows::{self, inset, take_rows};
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
        let words = rows::paragraph(self.words().0, room.width.saturating_sub(2).into(), Default::default());
        (2 + words.len()).min(room.height.into()) as u16
    }

    fn draw(&mut self, mut area: Rect, canvas: &mut Canvas, cx: &Context) {
        area.height -= 1;
        let last = Rect { y: area.bottom(), height: 1, ..area };
        let hints = [(Action::Confirm, "accept"), (Action::Cancel, "cancel")];
        let hints = rows::hint_line(hints, rows::room_for_hints(area, &self.title, ""), cx);
        rows::draw_rule(take_rows(&mut area, 1), &self.title, "", hints, canvas, &cx.theme);
        let ((words, scope), area) = (self.words(), inset(area, 1));
        rows::draw_lines(area, &rows::paragraph(words, area.width.into(), cx.theme.style(scope)), canvas);
        canvas.line(last, &Line::styled(" ›", cx.theme.style("hint")));
        self.field.draw(inset(last, 3), canvas, cx.theme.style("picker"));
    }
}
