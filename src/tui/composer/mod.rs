//! The composer: the keys that edit the draft, and its drawing.

pub mod external;
mod history;
#[cfg(test)]
mod tests;
mod view;
mod vim;

use std::ops::Range;

use ratatui::layout::{Position, Rect};
use ratatui::style::Style;
use ratatui::text::{Line, Span};

use self::history::History;
pub use self::view::View;
pub use self::vim::Mode;
use self::vim::{Taken, Vim};
use super::editing::motion;
use super::{Action, Canvas, Context, Key, attach};
use crate::config::Config;

pub struct Composer {
    pub history: History,
    view: View,
    vim: Vim,
}

impl Composer {
    pub fn new(config: &Config) -> Self {
        Self { history: History::new(&config.pim_dir), view: View::default(), vim: Vim::default() }
    }

    /// `None` unless the keymap is modal.
    pub fn mode(&self, cx: &Context) -> Option<Mode> {
        cx.keymap.is_modal().then_some(self.vim.mode())
    }

    /// The start of a normal-mode command that is being typed.
    pub fn pending(&self) -> &str {
        self.vim.pending()
    }

    /// Takes the keys that mean something only in the state that the composer is in: a jump, or one of Vim's modes.
    pub fn capture(&mut self, key: Key, cx: &mut Context) -> bool {
        if cx.draft.editor.finish_jump(key) {
            return true;
        }
        let Some(mode) = self.mode(cx) else { return false };
        let bound = cx.keymap.normal().iter().find(|(_, keys)| keys.contains(&key)).map(|(action, _)| *action);
        let taken = match bound.filter(|_| mode == Mode::Normal && self.pending().is_empty()) {
            Some(action) => Taken::For(action),
            None if cx.keymap.is(key, Action::CopySelection) && self.vim.selection(&cx.draft.editor).is_some() => {
                Taken::For(Action::CopySelection)
            }
            None => self.vim.key(key, &mut cx.draft.editor),
        };
        if let Taken::For(action) = taken {
            cx.perform(action);
        }
        taken != Taken::No
    }

    pub fn perform(&mut self, action: Action, cx: &mut Context) {
        match action {
            Action::NewLine => cx.draft.editor.type_character('\n'),
            Action::CursorUp | Action::CursorDown => self.climb(action == Action::CursorUp, cx),
            Action::HistoryPrevious | Action::HistoryNext => self.recall(action == Action::HistoryPrevious, cx),
            Action::EditorPageUp | Action::EditorPageDown => {
                for _ in 0..self.view.area().height {
                    self.step_row(action == Action::EditorPageUp, cx);
                }
            }
            Action::ExternalEditor => external::edit(cx.draft(), cx, |text, cx| cx.set_draft(text)),
            Action::PasteClipboard => attach::paste_clipboard(cx),
            Action::CopySelection => {
                if let Some(selection) = self.vim.selection(&cx.draft.editor) {
                    cx.copy(cx.draft.unfolded(selection));
                    self.vim.key(Key::ESCAPE, &mut cx.draft.editor);
                }
            }
            _ => cx.draft.edit(action),
        }
        if cx.keymap.is_modal() {
            self.vim.settle(&mut cx.draft.editor);
        }
    }

    /// Keeps `text` for recall, and readies the composer for the next prompt.
    pub fn remember(&mut self, text: &str, cx: &mut Context) {
        self.vim.reset(&mut cx.draft.editor);
        self.history.add(text.to_owned());
        // A session that is not saved leaves no trace here either.
        if cx.state.file.is_some()
            && let Err(error) = self.history.save(text, &cx.config.cwd)
        {
            cx.warn_once(format!("The prompt history in {} cannot be written: {error}.", cx.config.pim_dir.display()));
        }
    }

    /// Whether `position` was in the composer.
    pub fn click(&mut self, position: Position, cx: &mut Context) -> bool {
        self.view.place_at(position).map(|place| cx.draft.editor.move_to(place)).is_some()
    }

    fn step_row(&mut self, up: bool, cx: &mut Context) -> bool {
        self.view.row_away(&cx.draft.editor, up).map(|place| cx.draft.editor.move_to(place)).is_some()
    }

    /// An untouched earlier prompt is passed over whole, however many rows it has.
    fn climb(&mut self, up: bool, cx: &mut Context) {
        let editor = &cx.draft.editor;
        let is_browsing = editor.caret() == editor.text().len() && self.history.is_showing(&cx.draft());
        if is_browsing || !self.step_row(up, cx) {
            self.recall(up, cx);
        }
    }

    fn recall(&mut self, earlier: bool, cx: &mut Context) {
        match self.history.step(earlier, cx.draft(), &cx.config.cwd) {
            Some(text) => cx.set_draft(&text),
            None if self.history.is_showing(&cx.draft()) => {}
            None => cx.draft.editor.move_to(if earlier { 0 } else { usize::MAX }),
        }
    }

    pub fn rows(&mut self, width: u16, cx: &Context) -> u16 {
        self.view.rows(&cx.draft.editor, width)
    }

    /// Without the keys it makes no offers, since they would not work.
    pub fn draw(&mut self, area: Rect, has_keys: bool, canvas: &mut Canvas, cx: &Context) {
        if area.is_empty() {
            return;
        }
        self.view.draw(&cx.draft.editor, &self.marks(cx), cx.theme.style("composer"), area, canvas);
        if has_keys && cx.draft.is_empty() {
            canvas.line(area, &placeholder(area.width, cx));
        }
    }

    fn marks(&self, cx: &Context) -> Vec<(Range<usize>, Style)> {
        let (editor, style) = (&cx.draft.editor, |scope| cx.theme.style(scope));
        let text = editor.text();
        let word = |start| start..motion::skip(text, start, |grapheme| !grapheme.starts_with(char::is_whitespace));
        let mut marks: Vec<_> = editor.atoms().map(|paste| (paste, style("composer.paste"))).collect();
        let mentions = text.match_indices('@').filter(|(at, _)| *at == 0 || text[..*at].ends_with(char::is_whitespace));
        marks.extend(mentions.map(|(at, _)| (word(at), style("composer.path"))));
        if text.starts_with('/') {
            marks.push((word(0), style("composer.command")));
        }
        marks.extend(self.vim.selection(editor).map(|selection| (selection, style("selection"))));
        marks
    }
}

/// An invitation and the ways in. Where they do not all fit, the first ones go.
fn placeholder(width: u16, cx: &Context) -> Line<'static> {
    let styled = |words: String, scope| Span::styled(words, cx.theme.style(scope));
    let (help, follow_up) = (cx.keymap.hint(Action::Help), cx.keymap.hint(Action::FollowUp));
    let (invitation, ways) = match cx.state.running {
        true => ("Type to steer", vec![(&*follow_up, "send when done")]),
        false => ("Ask anything", vec![("@", "files"), ("/", "commands"), ("!", "shell"), (&help, "keys")]),
    };
    let ways = ways.into_iter().filter(|(key, _)| !key.is_empty());
    let mut parts = vec![vec![styled(format!("{invitation}   "), "composer.placeholder")]];
    parts.extend(ways.map(|(key, way)| vec![styled(key.into(), "hint.key"), styled(format!(" {way}  "), "hint")]));
    let mut lines = (0..parts.len()).map(|first| Line::from(parts[first..].concat()));
    lines.find(|line| line.width() <= usize::from(width) + 2).unwrap_or_default()
}
