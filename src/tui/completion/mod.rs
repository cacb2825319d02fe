//! Completes `@path`, `/command` and a command's argument in the composer.
//!
//! The [`Completer`] reads the [`Token`] before the caret and lists [`Offers`] for it, upward from the composer, so
//! that the best is next to the caret. Files are listed, ranked and previewed on other threads; until an answer
//! comes, the one before stays on screen.

mod draw;
mod files;
mod offers;
mod preview;
#[cfg(test)]
mod tests;
mod token;

use std::ops::Range;
use std::sync::Arc;

use self::files::Files;
use self::offers::{Choice, Offers, OnEnter};
use self::preview::Preview;
use self::token::{Kind, Token};
use super::commands::Argument;
use super::picker::{Mark, Selection};
use super::{Action, Context, Key};
use crate::protocol::{Command, Event, Model, SlashCommand};

pub const FILE_PICKER: &str = "file-picker";
pub const COMMAND_PICKER: &str = "command-picker";

/// What became of a key.
#[derive(Debug, PartialEq, Eq)]
pub enum Handled {
    No,
    Yes,
    /// Put `text` in place of these bytes of the draft, and the caret after it.
    Replace {
        range: Range<usize>,
        text: String,
        submit: bool,
    },
}

#[derive(Default)]
pub struct Completer {
    token: Option<Token>,
    hidden: Hidden,
    /// The draft's next change is no typing, so it opens no list.
    is_quiet: bool,
    offers: Offers,
    selection: Selection,
    /// The user has moved in the list, and so means what is selected.
    moved: bool,
    most_rows: u16,
    /// Where the file that was just completed ends.
    file_end: Option<usize>,
    files: Files,
    preview: Preview,
    /// `None` until the session has named them.
    session_commands: Option<Vec<SlashCommand>>,
    /// A fresher list of them has been asked for.
    awaits_commands: bool,
    models: Vec<Arc<Model>>,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Hidden {
    #[default]
    No,
    /// After a completion, a recalled prompt or a move of the caret: until the token changes.
    UntilChanged,
    /// After Esc: for the rest of this token.
    ForToken,
}

impl Completer {
    pub fn is_open(&self) -> bool {
        let is_waiting = |token: &Token| token.kind == Kind::Mention && self.files.is_loading();
        self.hidden == Hidden::No
            && self.token.as_ref().is_some_and(|token| !self.offers.choices.is_empty() || is_waiting(token))
    }

    /// Follows the draft. The first call also starts listing the session's folder.
    pub fn update(&mut self, text: &str, caret: usize, cx: &mut Context) {
        self.files.follow(cx);
        self.most_rows = cx.config.settings.autocomplete_max_visible;
        let token = self.token_at(text, caret, cx);
        self.set_token(token, cx);
        self.is_quiet = false;
    }

    fn token_at(&self, text: &str, caret: usize, cx: &Context) -> Option<Token> {
        let (before, after) = text.split_at_checked(caret)?;
        if after.starts_with(|next: char| !next.is_whitespace()) {
            return None;
        }

        let command = || Token::command(before).filter(|_| cx.state.feature_enabled(COMMAND_PICKER));
        let begun_by_tab = |path: &Token| {
            !path.query.is_empty() && self.token.as_ref().is_some_and(|token| token.is_continued_by(path))
        };
        (Token::mention(before).filter(|_| cx.state.feature_enabled(FILE_PICKER)))
            .or_else(|| Token::path(before).filter(begun_by_tab))
            .or_else(command)
    }

    fn set_token(&mut self, token: Option<Token>, cx: &mut Context) {
        if token == self.token {
            return;
        }
        let is_new = self.token.as_ref().zip(token.as_ref()).is_none_or(|(old, new)| !old.is_continued_by(new));
        (self.token, self.selection, self.moved) = (token, Selection::default(), false);
        if is_new || self.hidden != Hidden::ForToken {
            self.hidden = if self.is_quiet { Hidden::UntilChanged } else { Hidden::No };
        }
        if is_new {
            self.offers = Offers::default();
            self.preview.lines.clear();
            self.renew_sources(cx);
        }
        self.list(cx);
    }

    /// Each new token asks again for what it will list, while the old answer serves.
    fn renew_sources(&mut self, cx: &mut Context) {
        match self.token.as_ref().map(|token| &token.kind) {
            Some(Kind::Mention) => self.files.mark_stale(),
            Some(Kind::Command | Kind::Argument(_)) => {
                let commands = cx.session.ask(Command::SlashCommands);
                self.awaits_commands = true;
                Self::receive(
                    commands,
                    |this, commands| (this.session_commands, this.awaits_commands) = (Some(commands), false),
                    cx,
                );
                if self.argument() == Some(Argument::Model) {
                    Self::receive(cx.session.ask(Command::Models), |this, models| this.models = models, cx);
                }
            }
            Some(Kind::Path) | None => {}
        }
    }

    fn receive<T: 'static>(
        answer: impl Future<Output = anyhow::Result<T>> + 'static,
        store: fn(&mut Self, T),
        cx: &mut Context,
    ) {
        cx.attempt(answer, move |answer, cx| {
            cx.change(move |this: &mut Self, cx| {
                store(this, answer);
                this.list(cx);
            });
        });
    }

    fn list(&mut self, cx: &mut Context) {
        if self.wants_files() {
            self.files.rank_soon(cx);
        } else if let Some(offers) = self.offers_at_hand(cx) {
            self.show(offers, cx);
        }
    }

    /// What the user has moved to stays selected when a fresher list arrives.
    fn show(&mut self, offers: Offers, cx: &mut Context) {
        let selected = self.offers.choices.get(self.selection.index).filter(|_| self.moved);
        let kept = selected.and_then(|old| offers.choices.iter().position(|new| new.text == old.text));
        let is_current = |choice: &Choice| offers.query().is_empty() && choice.label.mark == Mark::Current;
        self.selection.index = kept.or_else(|| offers.choices.iter().position(is_current)).unwrap_or(0);
        self.offers = offers;
        self.preview_selected(cx);
    }

    fn preview_selected(&mut self, cx: &mut Context) {
        if let Some(choice) = self.offers.choices.get(self.selection.index).filter(|_| self.offers.are_paths) {
            self.preview.want(cx.config.resolve(&choice.text), cx);
        }
    }

    /// Gets each key before the composer does.
    pub fn key(&mut self, key: Key, text: &str, caret: usize, cx: &mut Context) -> Handled {
        self.update(text, caret, cx);
        let keymap = cx.keymap.clone();
        // The list is part of typing, so the key that clears the draft must do more than close it.
        let action = keymap.find(key, &[Action::Complete, Action::Confirm, Action::Cancel]);
        let action = action.filter(|_| !keymap.is(key, Action::Clear));
        if action == Some(Action::Complete) {
            return self.complete(text, caret, cx);
        }
        if action == Some(Action::Confirm) && self.hidden == Hidden::No {
            self.catch_up(cx);
        }
        if self.is_open() {
            match (action, Selection::motion(key, &keymap, self.most_rows)) {
                (Some(Action::Confirm), _) => return self.accept(caret, true, cx),
                (Some(_), _) => self.hidden = Hidden::ForToken,
                (None, Some(steps)) => {
                    self.selection.step(-steps, self.offers.choices.len());
                    self.moved = true;
                    self.preview_selected(cx);
                }
                (None, None) => return Handled::No,
            }
            return Handled::Yes;
        }
        self.is_quiet = key.text().is_none() && !keymap.is(key, Action::DeleteBackward);
        Handled::No
    }

    /// Tab takes the selection, or else opens the list, on the word before the caret if there is no token.
    fn complete(&mut self, text: &str, caret: usize, cx: &mut Context) -> Handled {
        let has_own_list = self.wants_files() || self.offers_at_hand(cx).is_some();
        let was_listing = has_own_list && self.hidden == Hidden::No;
        if !has_own_list {
            let word = text.get(..caret).and_then(Token::path).filter(|word| !word.query.is_empty());
            if word.is_none() || !cx.state.feature_enabled(FILE_PICKER) {
                return Handled::No;
            }
            self.set_token(word, cx);
        }
        self.hidden = Hidden::No;
        self.catch_up(cx);
        match self.offers.choices.len() {
            0 => Handled::Yes,
            2.. if !was_listing => Handled::Yes,
            _ => self.accept(caret, false, cx),
        }
    }

    /// A key that picks must pick for what is typed now, even if ranking has not caught up.
    fn catch_up(&mut self, cx: &mut Context) {
        if let Some(token) = self.token.as_ref().filter(|token| self.wants_files() && !self.offers.answer(token)) {
            let offers = self.files.ranking(token.clone(), cx)();
            self.show(offers, cx);
        }
    }

    fn accept(&mut self, caret: usize, by_enter: bool, cx: &mut Context) -> Handled {
        let Some((token, choice)) = self.token.as_ref().zip(self.offers.choices.get(self.selection.index)) else {
            return Handled::No;
        };
        let is_guess = self.awaits_commands && !self.moved && !choice.label.name.starts_with(&token.query);
        let is_typed = match token.kind {
            // It may be the name of a command that is not listed yet.
            Kind::Command => choice.label.name == token.query || self.session_commands.is_none() || is_guess,
            _ => choice.text == token.query,
        };
        if by_enter && (is_typed || choice.on_enter == OnEnter::IfMoved && !self.moved) {
            return Handled::No;
        }
        // After a bare `/` the selection is only the first in the alphabet.
        let is_meant = self.moved || token.kind != Kind::Command || !token.query.is_empty();
        let submit = by_enter && is_meant && choice.on_enter == OnEnter::Submit;
        if !choice.text.ends_with(['/', ' ']) {
            (self.hidden, self.is_quiet) = (Hidden::UntilChanged, true);
        }
        if token.kind == Kind::Mention {
            self.files.note_use(&choice.text, cx);
        }
        let text = token.spell(&choice.text);
        let is_file = matches!(token.kind, Kind::Mention | Kind::Path) && !choice.text.ends_with('/');
        self.file_end = is_file.then_some(token.start + text.len());
        Handled::Replace { range: token.start..caret, text, submit }
    }

    /// Before each input, which starts with `next` if it is text: keeps a word from running into a completed file.
    /// The space is not there from the start, so that a comma or the user's own space can follow the name.
    pub fn part_from_file(&mut self, next: Option<char>, cx: &mut Context) {
        let starts_word = |next: char| next.is_alphanumeric() || next == '@';
        if self.file_end.take().is_some_and(|end| end == cx.draft.editor.caret()) && next.is_some_and(starts_word) {
            cx.draft.type_character(' ');
        }
    }

    pub fn on_event(&mut self, event: &Event, cx: &mut Context) {
        match event {
            Event::ToolExecutionStart { args, .. } => {
                if let Some(path) = args["path"].as_str() {
                    self.files.note_use(path, cx);
                }
            }
            // With no list open there is nothing to do: the next `@` looks again anyway.
            Event::ToolExecutionEnd { .. } if self.wants_files() => {
                self.files.mark_stale();
                self.files.rank_soon(cx);
            }
            _ => {}
        }
    }
}
