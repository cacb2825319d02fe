//! Text with a caret, a kill ring and undo: what the composer and one-line fields share.

pub mod motion;

use std::collections::VecDeque;
use std::ops::Range;

use super::{Action, Key};

const MOST_UNDO_STEPS: usize = 200;
const MOST_KILLS: usize = 32;

/// The last edit, which decides whether the next one continues it.
#[derive(Clone, Default, PartialEq)]
enum Streak {
    #[default]
    None,
    Typing,
    Killing,
    Yanked(Range<usize>),
    /// The next character is one to jump to.
    Jump {
        forward: bool,
    },
}

#[derive(Clone, Default)]
pub struct Editor {
    text: String,
    caret: usize,
    undo: VecDeque<(String, usize)>,
    redo: Vec<(String, usize)>,
    /// The newest first.
    kills: VecDeque<String>,
    streak: Streak,
    /// While set, edits join the undo step before them.
    grouping: Option<bool>,
    /// Texts that the caret steps over and that are deleted whole.
    atoms: Vec<String>,
}

impl Editor {
    pub fn text(&self) -> &str {
        &self.text
    }

    /// A byte offset.
    pub fn caret(&self) -> usize {
        self.caret
    }

    pub fn move_to(&mut self, place: usize) {
        let place = motion::snap(&self.text, place);
        let atom = self.atoms().find(|atom| atom.start < place && place < atom.end);
        self.caret = atom.map_or(place, |atom| if place > self.caret { atom.end } else { atom.start });
        self.streak = Streak::None;
    }

    pub fn add_atom(&mut self, atom: String) {
        self.atoms.push(atom);
    }

    pub fn atoms(&self) -> impl Iterator<Item = Range<usize>> {
        self.atoms.iter().flat_map(|atom| self.text.match_indices(atom.as_str())).map(|(at, atom)| at..at + atom.len())
    }

    /// `range`, grown to hold all of each atom that it cuts into.
    pub fn widen(&self, range: Range<usize>) -> Range<usize> {
        self.atoms().fold(range, |range, atom| match atom.start < range.end && range.start < atom.end {
            true => range.start.min(atom.start)..range.end.max(atom.end),
            false => range,
        })
    }

    /// Replaces all the text, in a way that can be undone.
    pub fn set_text(&mut self, text: &str) {
        self.replace(0..self.text.len(), text);
    }

    pub fn insert(&mut self, text: &str) {
        self.replace(self.caret..self.caret, text);
    }

    /// Leaves the caret after the new text.
    pub fn replace(&mut self, range: Range<usize>, text: &str) {
        if !(range.is_empty() && text.is_empty()) {
            self.remember();
            self.splice(self.widen(range), text);
        }
        self.streak = Streak::None;
    }

    /// Makes the edits from now until `group(false)` one step to undo.
    pub fn group(&mut self, on: bool) {
        self.grouping = on.then(|| self.grouping.unwrap_or(false));
        self.streak = Streak::None;
    }

    pub fn is_grouping(&self) -> bool {
        self.grouping.is_some()
    }

    fn remember(&mut self) {
        self.redo.clear();
        if self.grouping != Some(true) {
            self.undo.truncate(MOST_UNDO_STEPS);
            self.undo.push_front((self.text.clone(), self.caret));
            self.grouping = self.grouping.map(|_| true);
        }
    }

    fn splice(&mut self, range: Range<usize>, text: &str) {
        let end = range.start + text.len();
        self.text.replace_range(range, text);
        // The new text may have joined the grapheme that follows it.
        let start = motion::snap(&self.text, end);
        self.caret = if start == end { end } else { motion::next(&self.text, start) };
    }

    /// Finishes a jump to a character, if one was begun. Any other key calls the jump off.
    pub fn finish_jump(&mut self, key: Key) -> bool {
        let Streak::Jump { forward } = self.streak else { return false };
        let place = key.text().and_then(|wanted| motion::find(&self.text, self.caret, wanted, forward));
        self.move_to(place.unwrap_or(self.caret));
        key.text().is_some() || key == Key::ESCAPE
    }

    /// A word and the space before it are one step to undo.
    pub fn type_character(&mut self, character: char) {
        if self.streak != Streak::Typing || character.is_whitespace() {
            self.remember();
        }
        self.splice(self.caret..self.caret, character.encode_utf8(&mut [0; 4]));
        self.streak = Streak::Typing;
    }

    /// Whether `action` is one that needs no knowledge of the screen, and so was done.
    pub fn apply(&mut self, action: Action) -> bool {
        let (text, caret) = (self.text.as_str(), self.caret);
        match action {
            Action::CursorLeft => self.move_to(motion::previous(text, caret)),
            Action::CursorRight => self.move_to(motion::next(text, caret)),
            Action::WordLeft => self.move_to(motion::word_left(text, caret)),
            Action::WordRight => self.move_to(motion::word_right(text, caret)),
            Action::LineStart => self.move_to(motion::line_start(text, caret)),
            Action::LineEnd => self.move_to(motion::line_end(text, caret)),
            Action::JumpForward => self.streak = Streak::Jump { forward: true },
            Action::JumpBackward => self.streak = Streak::Jump { forward: false },
            Action::DeleteBackward => self.replace(motion::previous(text, caret)..caret, ""),
            Action::DeleteForward => self.replace(caret..motion::next(text, caret), ""),
            Action::DeleteWordBackward => self.kill(motion::word_left(text, caret)..caret),
            Action::DeleteWordForward => self.kill(caret..motion::word_right(text, caret)),
            Action::DeleteToLineStart => {
                self.kill(motion::line_start(text, caret).min(motion::previous(text, caret))..caret);
            }
            Action::DeleteToLineEnd => self.kill(caret..motion::line_end(text, caret).max(motion::next(text, caret))),
            Action::Yank => self.yank(caret..caret),
            Action::YankPop => {
                if let Streak::Yanked(range) = self.streak.clone() {
                    self.kills.rotate_left(1);
                    self.yank(range);
                }
            }
            Action::Undo => {
                if let Some(earlier) = self.undo.pop_front() {
                    let later = self.restore(earlier);
                    self.redo.push(later);
                }
            }
            Action::Redo => {
                if let Some(later) = self.redo.pop() {
                    let earlier = self.restore(later);
                    self.undo.push_front(earlier);
                }
            }
            _ => return false,
        }
        true
    }

    fn restore(&mut self, (text, caret): (String, usize)) -> (String, usize) {
        self.streak = Streak::None;
        self.grouping = self.grouping.map(|_| false);
        (std::mem::replace(&mut self.text, text), std::mem::replace(&mut self.caret, caret))
    }

    /// Cuts in a row gather into one entry of the ring.
    fn kill(&mut self, range: Range<usize>) {
        if range.is_empty() {
            return;
        }
        let range = self.widen(range);
        let cut = &self.text[range.clone()];
        match self.kills.front_mut().filter(|_| self.streak == Streak::Killing) {
            Some(newest) if range.start < self.caret => newest.insert_str(0, cut),
            Some(newest) => newest.push_str(cut),
            None => self.kills.push_front(cut.to_owned()),
        }
        self.kills.truncate(MOST_KILLS);
        self.replace(range, "");
        self.streak = Streak::Killing;
    }

    fn yank(&mut self, over: Range<usize>) {
        if let Some(newest) = self.kills.front().cloned() {
            self.replace(over.clone(), &newest);
            self.streak = Streak::Yanked(over.start..over.start + newest.len());
        }
    }
}

/// `text` with Unix line ends and no other control characters but tabs, so that it is safe to edit and to draw.
pub fn clean(text: &str) -> String {
    let unix = text.replace("\r\n", "\n").replace('\r', "\n");
    unix.replace(|character: char| character.is_control() && !matches!(character, '\n' | '\t'), "")
}
