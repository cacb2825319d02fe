//! The part of a question that takes the answer: keys, a list, a field or an editor.

use ratatui::layout::{Rect, Size};
use ratatui::text::Line;

use super::{Asking, keys};
use crate::protocol::{Answer, Form};
use crate::tui::composer::{View, external};
use crate::tui::editing::{self, Editor};
use crate::tui::picker::rows::{Columns, Highlighter, Row};
use crate::tui::picker::{Label, Selection};
use crate::tui::widgets::{draw_lines, hint_line, inset, take_rows};
use crate::tui::{Action, Canvas, Context, Field, Group, Key};

const MOST_ROWS: u16 = 12;

pub enum Reply {
    /// `always` names what that answer covers. A no `explains` itself to the model.
    Keys {
        always: Option<String>,
        explains: bool,
    },
    /// After a no, and the keys to go back to.
    Reason {
        field: Field,
        always: Option<String>,
    },
    List {
        labels: Vec<Label>,
        selection: Selection,
    },
    Line {
        field: Field,
        placeholder: String,
        is_secret: bool,
    },
    Lines {
        editor: Editor,
        view: Box<View>,
        prefill: String,
    },
}

pub enum Step {
    Answer(Answer),
    Stay,
    /// The key means nothing here.
    Pass,
}

impl Reply {
    pub fn new(form: &Form) -> Self {
        match form.clone() {
            Form::Confirm => Self::Keys { always: None, explains: false },
            Form::Approve { always } => Self::Keys { always, explains: true },
            Form::Select { options } => {
                let labels = options.into_iter().map(|name| Label { name, ..Label::default() }).collect();
                Self::List { labels, selection: Selection::default() }
            }
            Form::Input { placeholder, secret } => Self::Line {
                field: if secret { Field::masked() } else { Field::default() },
                placeholder,
                is_secret: secret,
            },
            Form::Editor { prefill } => {
                let (mut editor, prefill) = (Editor::default(), editing::clean(&prefill));
                editor.set_text(&prefill);
                Self::Lines { editor, view: Box::default(), prefill }
            }
        }
    }

    /// What would be lost if the question went away.
    pub fn typed(&self) -> Option<String> {
        let typed = match self {
            Self::Reason { field, .. } | Self::Line { field, is_secret: false, .. } => field.text(),
            Self::Lines { editor, prefill, .. } if editor.text() != prefill => editor.text(),
            _ => "",
        };
        (!typed.is_empty()).then(|| typed.to_owned())
    }

    /// The answer that `key` stands for here.
    pub fn offered(&self, key: Key, cx: &Context) -> Option<Action> {
        let action = cx.keymap.find(key, Group::Question.actions())?;
        self.answers().iter().any(|answer| answer.action == action).then_some(action)
    }

    pub fn has_letters(&self) -> bool {
        matches!(self, Self::Keys { .. })
    }

    pub fn takes_reason(&self) -> bool {
        matches!(self, Self::Keys { explains: true, .. })
    }

    fn answers(&self) -> Vec<keys::Offer> {
        match self {
            Self::Keys { always, explains } => keys::offers(always.as_deref(), *explains),
            _ => Vec::new(),
        }
    }

    /// What stands in place of the keys while `picked` waits for Enter.
    pub fn confirmation(&self, picked: Action, width: u16, cx: &Context) -> Vec<Line<'static>> {
        let answer = self.answers().into_iter().find(|answer| answer.action == picked);
        answer.map_or_else(Vec::new, |answer| keys::confirmation(&answer, width, cx))
    }

    pub fn key(&mut self, key: Key, cx: &mut Context) -> Step {
        let keymap = cx.keymap.clone();
        let is = |action| keymap.is(key, action);
        match self {
            Self::Reason { always, .. } if is(Action::Cancel) => {
                *self = Self::Keys { always: always.take(), explains: true }
            }
            _ if is(Action::Cancel) => return Step::Answer(Answer::NO),
            Self::Keys { always, explains } => match keymap.find(key, Group::Question.actions()) {
                Some(Action::AnswerYes) => return Step::Answer(Answer::Yes),
                Some(Action::AnswerAlways) if always.is_some() => return Step::Answer(Answer::Always),
                Some(Action::AnswerNo) if *explains => {
                    *self = Self::Reason { field: Field::default(), always: always.take() }
                }
                Some(Action::AnswerNo) => return Step::Answer(Answer::NO),
                _ => return Step::Pass,
            },
            Self::Reason { field, .. } if is(Action::Confirm) => {
                let reason = Some(field.text().trim().to_owned()).filter(|reason| !reason.is_empty());
                return Step::Answer(Answer::No { reason });
            }
            Self::List { labels, selection } => match Selection::motion(key, &keymap, MOST_ROWS) {
                Some(steps) => selection.step(steps, labels.len()),
                None if is(Action::Confirm) && !labels.is_empty() => {
                    return Step::Answer(Answer::Chosen { index: selection.index });
                }
                None => return Step::Pass,
            },
            Self::Line { field, .. } if is(Action::Confirm) => {
                return Step::Answer(Answer::Text { text: field.text().into() });
            }
            Self::Reason { field, .. } | Self::Line { field, .. } => _ = field.key(key, &keymap),
            Self::Lines { editor, .. } if is(Action::Submit) => {
                return Step::Answer(Answer::Text { text: editor.text().into() });
            }
            Self::Lines { editor, view, .. } => edit(key, editor, view, cx),
        }
        Step::Stay
    }

    pub fn paste(&mut self, text: &str) -> bool {
        match self {
            Self::Reason { field, .. } | Self::Line { field, .. } => field.paste(text),
            Self::Lines { editor, .. } => editor.insert(&editing::clean(text)),
            Self::Keys { .. } | Self::List { .. } => return false,
        }
        true
    }

    /// With the row of its keys.
    pub fn rows(&mut self, room: Size, cx: &Context) -> u16 {
        let most = MOST_ROWS.min(room.height / 2).max(1);
        match self {
            Self::Keys { .. } => keys::lines(&self.answers(), room, cx).len() as u16,
            Self::Reason { .. } | Self::Line { .. } => 2,
            Self::List { labels, .. } => 1 + labels.len().min(most.into()) as u16,
            Self::Lines { editor, view, .. } => 1 + view.rows(editor, room.width.saturating_sub(4)).clamp(1, most),
        }
    }

    /// Its keys are shown once they work, and the caret while it has them.
    pub fn draw(
        &mut self,
        mut area: Rect,
        room: Size,
        is_ready: bool,
        has_keys: bool,
        canvas: &mut Canvas,
        cx: &Context,
    ) {
        let (whole, caret, style) = (area, canvas.cursor, cx.theme.style("picker"));
        let above = take_rows(&mut area, whole.height.saturating_sub(1).max(1).into());
        let hints: &[_] = match self {
            Self::Keys { .. } => {
                let lines = keys::lines(&self.answers(), room, cx);
                return draw_lines(inset(whole, 1), if is_ready { &lines } else { &[] }, canvas);
            }
            Self::Reason { field, .. } => {
                field.draw_prompted(above, "Why not, or what to do instead", canvas, &cx.theme);
                &[(Action::Confirm, "send the no"), (Action::Cancel, "back")]
            }
            Self::Line { field, placeholder, .. } => {
                field.draw_prompted(above, placeholder, canvas, &cx.theme);
                &[(Action::Confirm, "accept"), (Action::Cancel, "cancel")]
            }
            Self::List { labels, selection } => {
                for (row, index) in above.rows().zip(selection.window(labels.len(), above.height.into())) {
                    let label = Row::new(&labels[index], &mut Highlighter::new(""));
                    label.draw(row, index == selection.index, Columns::default(), canvas, &cx.theme);
                }
                &[(Action::Confirm, "choose"), (Action::Cancel, "cancel")]
            }
            Self::Lines { editor, view, .. } => {
                canvas.line(above, &Line::styled(" ›", cx.theme.style("hint")));
                if !inset(above, 3).is_empty() {
                    view.draw(editor, &[], style, inset(above, 3), canvas);
                }
                &[
                    (Action::Submit, "accept"),
                    (Action::Cancel, "cancel"),
                    (Action::NewLine, "new line"),
                    (Action::ExternalEditor, "editor"),
                ]
            }
        };
        if is_ready {
            canvas.line(inset(area, 3), &hint_line(hints.iter().copied(), inset(area, 3).width.into(), cx));
        }
        if !has_keys {
            canvas.cursor = caret;
        }
    }
}

fn edit(key: Key, editor: &mut Editor, view: &mut View, cx: &mut Context) {
    let own = cx.keymap.find(key, &[Action::NewLine, Action::ExternalEditor]);
    match (key.text(), own.or(cx.keymap.find(key, Group::Editing.actions()))) {
        _ if editor.finish_jump(key) => {}
        (Some(character), _) => editor.type_character(character),
        (_, Some(Action::NewLine)) => editor.type_character('\n'),
        (_, Some(Action::ExternalEditor)) => external::edit(editor.text().to_owned(), cx, |text, cx| {
            let text = editing::clean(text);
            cx.change(move |asking: &mut Asking, _| {
                if let Some(Reply::Lines { editor, .. }) = asking.open.as_mut().map(|open| &mut open.reply) {
                    editor.set_text(&text);
                }
            });
        }),
        (_, Some(action @ (Action::CursorUp | Action::CursorDown))) => {
            view.row_away(editor, action == Action::CursorUp).into_iter().for_each(|place| editor.move_to(place));
        }
        (_, Some(action)) => _ = editor.apply(action),
        (None, None) => {}
    }
}
