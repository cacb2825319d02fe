//! Who gets a key: the top overlay, a question in view, completion, the transcript's search, then the keymap and the draft.

use std::time::Duration;

use ratatui::layout::Position;

use super::App;
use crate::features::autogoal;
use crate::tui::attach::{self, Wait};
use crate::tui::completion::Handled;
use crate::tui::composer::Mode;
use crate::tui::keys::Sheet;
use crate::tui::tty::Received;
use crate::tui::{Action, Context, Flow, Group, Key, Mouse, MouseButton, MouseKind, Overlay};

/// The order in which groups may claim a key.
const GROUPS: [Group; 4] = [Group::Transcript, Group::Composer, Group::App, Group::Editing];

/// After this long without input, the user may be at another terminal.
const LONG_PAUSE: Duration = Duration::from_secs(3);

impl App {
    pub fn receive(&mut self, received: Received) {
        if matches!(received, Received::Key(_) | Received::Paste(_) | Received::Mouse(_)) {
            if self.now.duration_since(self.attention.last_input) > LONG_PAUSE {
                self.cx.graphics.look_again();
            }
            self.attention.last_input = self.now;
            if self.must_wait(&received) {
                return self.link.input.push(received);
            }
            if self.surfaces.is_active {
                return self.route(received);
            }
        }
        self.handle(received);
    }

    /// Takes input that is pim's own.
    pub(super) fn handle(&mut self, received: Received) {
        let draft = self.asking.has_keys().then(|| self.cx.draft.editor.text().to_owned());
        let had_draft = self.asking.is_open() && !self.cx.draft.is_empty();
        match received {
            Received::Key(key) => self.key(key),
            Received::Paste(text) => self.paste(&text),
            Received::PasteTooLarge => self.cx.fail(&attach::paste_too_large()),
            Received::Mouse(mouse) => self.mouse(mouse),
            Received::Focus(focused) => {
                self.attention.focused = Some(focused);
                if focused {
                    self.footer.refresh();
                    self.cx.graphics.look_again();
                }
            }
            Received::Background(appearance) => {
                self.knows_background = true;
                if std::mem::replace(&mut self.cx.appearance, appearance) != appearance {
                    self.cx.choose_theme();
                }
            }
            Received::Clipboard(packet) => Wait::deliver(packet, &mut self.cx),
            Received::Attributes => {}
        }
        if draft.is_some_and(|draft| draft != self.cx.draft.editor.text()) {
            self.asking.leave();
        }
        self.serve_requests();
        if had_draft && self.cx.draft.is_empty() && self.is_typing() {
            self.asking.come_back();
        }
    }

    /// `false` where letters are the composer's commands.
    pub(super) fn is_typing(&self) -> bool {
        self.composer.mode(&self.cx).is_none_or(|mode| mode == Mode::Insert)
    }

    /// While a session opens, typing and quitting work. Any other key waits, and so does all that follows it.
    fn must_wait(&self, received: &Received) -> bool {
        if self.link.events.is_some() || !self.overlays.is_empty() {
            return false;
        }
        let is_behind = !self.link.input.is_empty();
        let Received::Key(key) = received else { return is_behind };
        match self.action(*key) {
            Some(Action::Clear) => false,
            Some(Action::Exit | Action::NewLine) | None => is_behind,
            Some(action) => is_behind || action.group() != Group::Editing,
        }
    }

    /// Lets completion see the draft, once a batch of input is through.
    pub fn follow_draft(&mut self) {
        if self.link.events.is_some() {
            let (text, caret) = (self.cx.draft.editor.text().to_owned(), self.cx.draft.editor.caret());
            self.completer.update(&text, caret, &mut self.cx);
            if self.cx.state.statuses.contains_key(autogoal::NAME) {
                drop(self.cx.session.reply_to(autogoal::typing(!text.trim().is_empty())));
            }
            self.serve_requests();
        }
    }

    /// Whether the top overlay kept the input to itself.
    fn offer(&mut self, give: impl FnOnce(&mut dyn Overlay, &mut Context) -> Flow) -> bool {
        let flow = self.overlays.last_mut().map_or(Flow::Pass, |top| give(&mut **top, &mut self.cx));
        if flow == Flow::Close {
            self.overlays.pop();
        }
        flow != Flow::Pass
    }

    fn key(&mut self, key: Key) {
        self.asking.release(Some(key), &mut self.cx);
        let action = self.action(key);
        let armed = self.armed.take().filter(|(armed, _)| Some(*armed) == action);
        let is_taken = action != Some(Action::Suspend)
            && (self.offer(|overlay, cx| overlay.key(key, cx))
                || self.answer(key, action)
                || self.complete(key)
                || self.transcript.key(key, &mut self.cx)
                || self.composer.capture(key, &mut self.cx));
        match (action, key.text()) {
            _ if is_taken => {}
            (Some(Action::Help), Some(typed)) => self.cx.push(Sheet::new(&self.cx.keymap, Some(typed))),
            (Some(action), _) => {
                self.armed = armed;
                self.perform(action);
            }
            (None, Some(character)) => self.cx.draft.type_character(character),
            (None, None) => {}
        }
    }

    /// What `key` means just now. Some keys have a meaning only when the draft is empty.
    pub(super) fn action(&self, key: Key) -> Option<Action> {
        let (keymap, is_empty) = (&self.cx.keymap, self.cx.draft.is_empty());
        let applies = |action: &Action| match action {
            Action::Exit => is_empty,
            Action::Help => is_empty || key.text().is_none(),
            // The composer takes this one itself when it has a selection.
            Action::CopySelection => false,
            _ => true,
        };
        GROUPS.iter().flat_map(|group| group.actions()).copied().filter(applies).find(|action| keymap.is(key, *action))
    }

    fn answer(&mut self, key: Key, action: Option<Action>) -> bool {
        let is_taken = self.asking.key(key, self.now, &mut self.cx);
        if !is_taken && action.is_none() && key.text().is_some() {
            self.asking.leave();
        }
        is_taken
    }

    fn complete(&mut self, key: Key) -> bool {
        if !self.can_complete() {
            return false;
        }
        self.completer.part_from_file(key.text(), &mut self.cx);
        let (text, caret) = (self.cx.draft.editor.text().to_owned(), self.cx.draft.editor.caret());
        match self.completer.key(key, &text, caret, &mut self.cx) {
            Handled::No => return false,
            Handled::Yes => {}
            Handled::Replace { range, text, submit } => {
                self.cx.draft.editor.replace(range, &text);
                if submit {
                    self.perform(Action::Submit);
                }
            }
        }
        true
    }

    /// Whether typing goes to the draft, so that completions mean something.
    pub(super) fn can_complete(&self) -> bool {
        self.is_typing() && self.link.events.is_some() && self.draft_has_keys() && !self.extension_completes()
    }

    pub(super) fn draft_has_keys(&self) -> bool {
        self.overlays.is_empty() && !self.transcript.is_searching() && !self.asking.has_keys()
    }

    fn paste(&mut self, text: &str) {
        self.armed = None;
        self.asking.release(None, &mut self.cx);
        let is_taken = self.offer(|overlay, cx| overlay.paste(text, cx))
            || self.transcript.paste(text, &mut self.cx)
            || self.asking.paste(text, self.now);
        if !is_taken {
            self.completer.part_from_file(text.chars().next(), &mut self.cx);
            attach::paste(text, &mut self.cx);
        }
    }

    fn mouse(&mut self, mouse: Mouse) {
        let (is_click, at) = (mouse.kind == MouseKind::Down(MouseButton::Left), Position::new(mouse.column, mouse.row));
        let is_taken = self.offer(|overlay, cx| overlay.mouse(mouse, cx))
            || self.asking.mouse(mouse)
            || is_click && (self.click_image(at) || self.click_draft(at));
        if !is_taken {
            self.transcript.mouse(mouse, &mut self.cx);
        }
    }

    fn click_draft(&mut self, at: Position) -> bool {
        self.composer.click(at, &mut self.cx).then(|| self.asking.leave()).is_some()
    }

    fn click_image(&mut self, at: Position) -> bool {
        let clicked = self.cx.draft.images.cross_at(at, self.images_area, &self.cx);
        clicked.map(|place| self.cx.draft.detach(place)).is_some()
    }
}
