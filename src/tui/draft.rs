//! What the user is writing. A large paste shows as a short marker, and is sent in full.

use super::editing::{self, Editor};
use crate::protocol::{Image, Input};

const FOLD_ABOVE_LINES: usize = 10;
const FOLD_ABOVE_CHARACTERS: usize = 1000;
/// Text that comes back whole, as from an editor, is folded only where drawing it would slow typing down.
const EDITABLE_BYTES: usize = 50_000;

#[derive(Default)]
pub struct Draft {
    pub editor: Editor,
    /// They came back with a message that was not delivered, and go with the next.
    pub images: Vec<Image>,
    /// Markers and their texts. They outlive a prompt, since undo and the kill ring can bring a marker back.
    pastes: Vec<(String, String)>,
}

impl Draft {
    pub fn is_empty(&self) -> bool {
        self.editor.text().is_empty()
    }

    /// The text with every paste in its place.
    pub fn full_text(&self) -> String {
        let shown = self.editor.text();
        let mut markers: Vec<_> = self.editor.atoms().collect();
        markers.sort_by_key(|marker| marker.start);
        let (mut full, mut done) = (String::new(), 0);
        for marker in markers {
            let paste = self.pastes.iter().find(|(known, _)| *known == shown[marker.clone()]);
            full.extend([&shown[done..marker.start], paste.map_or("", |(_, text)| text)]);
            done = marker.end;
        }
        full + &shown[done..]
    }

    pub fn set(&mut self, text: &str) {
        let shown = self.editable(text);
        self.editor.set_text(&shown);
    }

    /// Empties the draft. Undo brings the text back.
    pub fn take(&mut self) -> Input {
        let input = Input { text: self.full_text(), images: std::mem::take(&mut self.images) };
        self.editor.set_text("");
        input
    }

    /// Puts `input` in front of whatever has been typed since it left.
    pub fn give_back(&mut self, input: Input) {
        self.images.splice(0..0, input.images);
        let gap = if self.is_empty() || input.text.is_empty() { "" } else { "\n\n" };
        let shown = self.editable(&input.text) + gap;
        self.editor.replace(0..0, &shown);
        self.editor.move_to(usize::MAX);
    }

    fn editable(&mut self, text: &str) -> String {
        let text = editing::clean(text);
        if text.len() > EDITABLE_BYTES { self.fold(text) } else { text }
    }

    pub fn paste(&mut self, text: &str) {
        let text = editing::clean(text);
        let is_large = text.lines().count() > FOLD_ABOVE_LINES || text.chars().count() > FOLD_ABOVE_CHARACTERS;
        let shown = if is_large { self.fold(text) } else { text };
        self.editor.insert(&shown);
    }

    fn fold(&mut self, text: String) -> String {
        let size = match text.lines().count() {
            0 | 1 => format!("{} characters", text.chars().count()),
            lines => format!("{lines} lines"),
        };
        let marker = format!("[paste #{}: {size}]", self.pastes.len() + 1);
        self.editor.add_atom(marker.clone());
        self.pastes.push((marker.clone(), text));
        marker
    }
}
