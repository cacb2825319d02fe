//! The selected row of a list, and the part of the list that is in view.

use std::ops::Range;

use crate::tui::{Action, Key, Keymap};

#[derive(Clone, Copy, Debug, Default)]
pub struct Selection {
    pub index: usize,
    pub top: usize,
}

impl Selection {
    /// How many rows down `key` moves, if it is one that does.
    pub fn motion(key: Key, keymap: &Keymap, page: u16) -> Option<isize> {
        let page = page.max(2) as isize;
        let motions = [
            (Action::SelectUp, -1),
            (Action::SelectDown, 1),
            (Action::SelectPageUp, -page),
            (Action::SelectPageDown, page),
        ];
        motions.into_iter().find(|(action, _)| keymap.is(key, *action)).map(|(_, steps)| steps)
    }

    /// A single step wraps round; a longer one stops at the end.
    pub fn step(&mut self, steps: isize, length: usize) {
        self.index = match steps {
            _ if length == 0 => 0,
            -1 | 1 => (self.index + length).saturating_add_signed(steps) % length,
            _ => self.index.saturating_add_signed(steps).min(length - 1),
        };
    }

    /// The rows in view. It scrolls as little as keeps the selection and its neighbours among them.
    pub fn window(&mut self, length: usize, height: usize) -> Range<usize> {
        let margin = usize::from(height > 4);
        let lowest = (self.index + 1 + margin).saturating_sub(height);
        self.top = self.top.max(lowest).min(self.index.saturating_sub(margin)).min(length.saturating_sub(height));
        self.top..length.min(self.top + height)
    }
}
