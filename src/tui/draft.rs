//! What the user is writing. A large paste shows as a short marker, and is sent in full.

use std::ops::Range;

use super::Action;
use super::attach::Attachments;
use super::editing::{self, Editor};
use crate::protocol::{Image, Input};
use crate::render::amount::extent;

const FOLD_ABOVE_LINES: usize = 10;
const FOLD_ABOVE_CHARACTERS: usize = 1000;
/// Text that comes back whole, as from an editor, is folded only where drawing it would slow typing down.
const EDITABLE_BYTES: usize = 50_000;

#[derive(Default)]
pub struct Draft {
    pub editor: Editor,
    pub images: Attachments,
    /// What undo can bring back, the latest last.
    detached: Vec<Detached>,
    /// Markers and their texts. They outlive a prompt, since undo and the kill ring can bring a marker back.
    pastes: Vec<(String, String)>,
    /// The text of an [offer](Self::offer) that no key has touched.
    offered: Option<String>,
}

/// Images that were removed at once.
struct Detached {
    place: usize,
    images: Vec<Image>,
    /// The draft's text afterwards.
    text: String,
    /// Whether text went with them.
    with_text: bool,
}

impl Draft {
    pub fn is_empty(&self) -> bool {
        self.editor.text().is_empty()
    }

    /// A backslash before Enter is the way to a new line in terminals that cannot report shift+enter.
    pub fn asks_for_new_line(&self) -> bool {
        self.editor.text()[..self.editor.caret()].ends_with('\\')
    }

    /// The text with every paste in its place.
    pub fn full_text(&self) -> String {
        self.unfolded(0..self.editor.text().len())
    }

    /// The same for a `part` that cuts no marker.
    pub fn unfolded(&self, part: Range<usize>) -> String {
        let shown = &self.editor.text()[..part.end];
        let mut markers: Vec<_> = self.editor.atoms().filter(|marker| part.contains(&marker.start)).collect();
        markers.sort_by_key(|marker| marker.start);
        let (mut full, mut done) = (String::new(), part.start);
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
        self.offered = None;
    }

    /// Empties the draft. Undo brings the text back.
    pub fn take(&mut self) -> Input {
        let input = Input { text: self.full_text(), images: self.images.take() };
        self.editor.set_text("");
        self.detached.clear();
        self.offered = None;
        input
    }

    /// Throws the text and the images away. Undo brings them back.
    pub fn clear(&mut self) {
        let (with_text, images) = (!self.is_empty(), self.images.take());
        self.editor.set_text("");
        if with_text || !images.is_empty() {
            self.detached.push(Detached { place: 0, images, text: String::new(), with_text });
        }
    }

    pub fn detach(&mut self, place: usize) {
        let (images, text) = (vec![self.images.remove(place)], self.editor.text().to_owned());
        self.detached.push(Detached { place, images, text, with_text: false });
    }

    /// The images count as standing before the text, so deleting backward from its start removes the last of them.
    pub fn edit(&mut self, action: Action) {
        self.offered = None;
        if action == Action::DeleteBackward && self.editor.caret() == 0 && !self.images.is_empty() {
            return self.detach(self.images.len() - 1);
        }
        let undone = self.detached.pop_if(|last| action == Action::Undo && last.text == self.editor.text());
        if undone.as_ref().is_none_or(|undone| undone.with_text) {
            self.editor.apply(action);
        }
        if let Some(Detached { place, images, .. }) = undone {
            images.into_iter().rev().for_each(|image| _ = self.images.insert(place, image));
        }
    }

    /// Puts `input` in front of whatever has been typed since it left.
    pub fn give_back(&mut self, input: Input) {
        self.images.give_back(input.images);
        let gap = if self.is_empty() || input.text.is_empty() { "" } else { "\n\n" };
        let shown = self.editable(&input.text) + gap;
        self.editor.replace(0..0, &shown);
        self.editor.move_to(usize::MAX);
    }

    /// Gives back the prompt that the conversation has gone back to. The user did not ask for it, so until they touch
    /// it, it makes way for a command or for the next offer.
    pub fn offer(&mut self, prompt: Input) {
        self.withdraw_offer();
        let is_alone = self.is_empty() && self.images.is_empty();
        if prompt != Input::default() {
            self.give_back(prompt);
            self.offered = is_alone.then(|| self.editor.text().to_owned());
        }
    }

    fn withdraw_offer(&mut self) {
        if self.offered.take().is_some_and(|text| text == self.editor.text() && self.editor.caret() == text.len()) {
            self.clear();
        }
    }

    pub fn type_character(&mut self, character: char) {
        if character == '/' {
            self.withdraw_offer();
        }
        self.offered = None;
        self.editor.type_character(character);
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
        let marker = format!("[paste #{}: {}]", self.pastes.len() + 1, extent(&text));
        self.editor.add_atom(marker.clone());
        self.pastes.push((marker.clone(), text));
        marker
    }
}
