//! Gives extensions' components their events, their keys and their place on the screen.

use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use jiff::Timestamp;
use ratatui::layout::{Position, Rect, Size};
use serde::Deserialize;
use serde_json::{Value, json};

use super::{App, Effect, with_app};
use crate::config::Config;
use crate::protocol::{Delivery, Event};
use crate::tui::surfaces::input::{self, Verdict};
use crate::tui::surfaces::{Act, Drawings, Focus, Frame, Pane, Surfaces, Told, call, loan, tell, terminal_id};
use crate::tui::tty::Received;
use crate::tui::{Action, Canvas, Group};

/// How long a key for the composer waits for an extension's listener.
const DEADLINE: Duration = Duration::from_millis(400);
/// The presses of `Action::Clear`'s key that take the keys back. Components use the first two to cancel.
const ESCAPE_PRESSES: u8 = 3;

impl App {
    pub(super) fn follow_extensions(&mut self, event: &Event) {
        match event {
            Event::Extension { method, params } => _ = self.show_for_extension(method, params),
            // Footers and widgets read the session as they draw.
            Event::Stored { .. } | Event::StateChanged { .. } | Event::ThinkingLevelChanged { .. }
                if self.surfaces.frame.terminal == terminal_id() =>
            {
                tell("screen_tell", json!({}), &self.cx);
            }
            _ => {}
        }
    }

    fn show_for_extension(&mut self, method: &str, params: &Value) -> Option<()> {
        match method {
            "frame" => self.show_frame(Frame::deserialize(params).ok()?),
            "reset" => self.drop_surfaces(),
            "redraw" => self.cx.drawings.redraw(params["key"].as_str()?),
            "setTitle" => self.surfaces.title = params["title"].as_str().map(str::to_owned),
            "set_editor_text" => self.cx.set_draft(params["text"].as_str()?),
            "offer_prompt" => self.cx.draft.offer(Deserialize::deserialize(params).ok()?),
            "signal" => self.effects.push_back(Effect::Send(params.as_str()?.to_owned())),
            "act" if params["terminal"] == terminal_id() => self.act(Act::deserialize(params).ok()?),
            _ => {}
        }
        Some(())
    }

    fn show_frame(&mut self, frame: Frame) {
        let old = std::mem::replace(&mut self.surfaces.frame, frame);
        if self.status.is_working() && self.surfaces.frame.focus == Focus::View && old.focus != Focus::View {
            self.call_user("Waiting for your answer");
        }
        let Surfaces { frame, is_active, epoch, .. } = &mut self.surfaces;
        *is_active = true;
        epoch.get_or_insert(self.now);
        if frame.renderers != old.renderers {
            self.cx.drawings.set_renderers(frame.renderers.clone());
            self.transcript.reveal(&frame.renderers.entries);
            self.transcript.invalidate(&self.cx);
        }
        let known = &self.cx.config.options.themes;
        let new: Vec<_> = frame.theme_paths.iter().filter(|path| !known.contains(path)).cloned().collect();
        if !new.is_empty() {
            let mut options = self.cx.config.options.clone();
            options.themes.extend(new);
            let Config { cwd, env, .. } = &*self.cx.config;
            self.cx.set_config(Arc::new(Config::load(cwd.clone(), env.clone(), options)));
        }
    }

    /// For a session whose host may have drawn before this terminal came.
    pub(super) fn join_surfaces(&mut self) {
        self.drop_surfaces();
        tell("screen_join", Value::Null, &self.cx);
    }

    fn drop_surfaces(&mut self) {
        let Surfaces { queue, sent, frame, .. } = std::mem::take(&mut self.surfaces);
        self.surfaces.sent = sent;
        self.cx.drawings.clear();
        // Keys that were meant for a component must not land in the draft.
        queue.into_iter().filter(|_| frame.focus == Focus::Composer).for_each(|received| self.handle(received));
    }

    fn act(&mut self, act: Act) {
        match act {
            Act::Draft { text } => {
                self.cx.set_draft(&text);
                self.surfaces.told.knows_draft(&self.cx);
            }
            Act::Paste { text } => self.cx.draft.paste(&text),
            Act::Submit { text } => {
                self.cx.set_draft(&text);
                self.submit(Delivery::Steer);
            }
            Act::Complete { before, after } => {
                self.cx.draft.editor.set_text(&format!("{before}{after}"));
                self.cx.draft.editor.move_to(before.len());
                self.surfaces.told.knows_draft(&self.cx);
                // Without the caret's surroundings, so that no new list opens.
                let draft = json!({ "text": self.cx.draft(), "before": "", "after": "" });
                tell("screen_tell", json!({ "draft": draft }), &self.cx);
            }
            Act::Perform { action } => Action::from_id(&action).into_iter().for_each(|action| self.perform(action)),
            Act::Expand { is_expanded } if is_expanded == self.transcript.is_expanded() => {}
            Act::Expand { .. } => self.perform(Action::ExpandTools),
            Act::Theme { name } => {
                self.cx.set_theme(Arc::new(self.cx.themes().choose(Some(&name), self.cx.appearance).0))
            }
            Act::Borrow => loan::start(&mut self.cx),
        }
    }

    /// Whether a list, a search or a question of pim's own is open. Components then give way.
    fn covers_surfaces(&self) -> bool {
        !self.overlays.is_empty() || self.transcript.is_searching() || self.asking.is_open()
    }

    /// The view or editor in the composer's place.
    pub(super) fn slot(&self) -> Option<&Pane> {
        self.surfaces.frame.slot.as_ref().filter(|_| !self.covers_surfaces())
    }

    /// Whether pim's completions would be of no use.
    pub(super) fn extension_completes(&self) -> bool {
        let frame = &self.surfaces.frame;
        (frame.focus != Focus::Composer || frame.menu.is_some()) && !self.covers_surfaces()
    }

    /// Draws what lies over all else, and brings the host up to date.
    pub(super) fn finish_surfaces(&mut self, canvas: &mut Canvas) {
        if !self.surfaces.is_active {
            return;
        }
        if !self.covers_surfaces() {
            let frame = &self.surfaces.frame;
            canvas.cursor.take_if(|_| frame.focus == Focus::View && frame.slot.is_none());
            frame.overlays.iter().for_each(|overlay| overlay.draw(canvas));
        }
        self.tell_host(canvas.buffer.area.as_size());
        Drawings::ask(&mut self.cx);
    }

    pub(super) fn draw_menu(&self, mut room: Rect, canvas: &mut Canvas) {
        if let Some(menu) = self.surfaces.frame.menu.as_ref().filter(|_| !self.covers_surfaces()) {
            menu.draw_below(&mut room, u16::MAX, canvas);
        }
    }

    fn tell_host(&mut self, size: Size) {
        self.surfaces.told.catch_up(size, self.transcript.is_expanded(), &self.cx);
    }

    /// Takes a key, a paste or the mouse while there is a host.
    pub(super) fn route(&mut self, received: Received) {
        let is = |action| matches!(received, Received::Key(key) if self.cx.keymap.is(key, action));
        if self.covers_surfaces() || is(Action::Suspend) {
            return self.handle(received);
        }
        let frame = &self.surfaces.frame;
        let is_escape = is(Action::Clear) && (frame.focus != Focus::Composer || frame.listens);
        self.surfaces.escapes = if is_escape { self.surfaces.escapes + 1 } else { 0 };
        if self.surfaces.escapes == ESCAPE_PRESSES {
            return self.take_keys_back();
        }
        self.surfaces.queue.push_back(received);
        self.advance();
    }

    fn take_keys_back(&mut self) {
        let Surfaces { frame, queue, awaited, escapes, .. } = &mut self.surfaces;
        (frame.slot, frame.focus, frame.listens, *awaited, *escapes) = (None, Focus::Composer, false, None, 0);
        frame.overlays.clear();
        queue.clear();
        self.armed = None;
        tell("screen_release", Value::Null, &self.cx);
        self.cx.flash("Took the keys back from the extension");
        self.serve_requests();
    }

    /// One input is out at a time, since each may change who gets the next.
    fn advance(&mut self) {
        while self.surfaces.awaited.is_none()
            && let Some(received) = self.surfaces.queue.pop_front()
        {
            if let Some(size) = self.surfaces.told.size() {
                if std::mem::replace(&mut self.surfaces.frame.terminal, terminal_id()) != terminal_id() {
                    self.surfaces.told = Told::default();
                }
                self.tell_host(size);
            }
            let params = self.is_for_host(&received).then(|| input::encode(&received, self.surfaces.slot_area));
            match params.flatten() {
                Some(params) => self.send_input(params, received),
                None => self.handle(received),
            }
        }
    }

    fn is_for_host(&self, received: &Received) -> bool {
        let Surfaces { frame, is_slow, slot_area, .. } = &self.surfaces;
        match (received, frame.focus) {
            _ if self.covers_surfaces() => false,
            (Received::Mouse(mouse), focus) => {
                let is_inside = slot_area.contains(Position::new(mouse.column, mouse.row));
                focus == Focus::View && (is_inside || !frame.overlays.is_empty())
            }
            (Received::Key(key), _) if frame.is_shortcut(*key) => true,
            (_, Focus::Composer) => frame.listens && !is_slow,
            // An editor knows only Pi's actions.
            (Received::Key(key), Focus::Editor) if key.text().is_none() => !self.action(*key).is_some_and(|action| {
                action.group() == Group::Transcript
                    || action.id().starts_with("pim.") && action.group() != Group::Editing
            }),
            _ => true,
        }
    }

    fn send_input(&mut self, mut params: Value, received: Received) {
        let frame = &self.surfaces.frame;
        let key = if let Received::Key(key) = received { Some(key) } else { None };
        let is_shortcut = key.is_some_and(|key| frame.is_shortcut(key));
        let patience = if frame.focus == Focus::Composer { DEADLINE } else { Duration::MAX };
        if frame.focus == Focus::Composer && !is_shortcut {
            params["expires"] = json!((Timestamp::now() + DEADLINE).as_millisecond());
        }
        let repeats = self.armed.zip(key).is_some_and(|((armed, _), key)| self.cx.keymap.is(key, armed));
        self.armed.take_if(|_| !repeats);
        self.surfaces.sent += 1;
        let number = Some(self.surfaces.sent);
        self.surfaces.awaited = number;

        let mut answer = Box::pin(call("screen_input", params, &self.cx));
        let in_time = async move { tokio::time::timeout(patience, &mut answer).await.map_err(|_| answer) };
        self.cx.spawn(in_time, move |outcome, cx| {
            with_app(cx, move |app| {
                if app.surfaces.awaited.take_if(|awaited| Some(*awaited) == number).is_none() {
                    return;
                }
                let verdict = match outcome {
                    Ok(answer) => verdict(answer),
                    Err(late) => {
                        app.surfaces.is_slow = true;
                        app.cx.spawn(late, |_, cx| with_app(cx, |app| app.surfaces.is_slow = false));
                        if is_shortcut { Verdict::Used } else { Verdict::Unused }
                    }
                };
                verdict.leaves(received).into_iter().for_each(|received| app.handle(received));
                app.advance();
                app.follow_draft();
            });
        });
    }
}

fn verdict(answer: Result<Value>) -> Verdict {
    answer.ok().and_then(|answer| serde_json::from_value(answer).ok()).unwrap_or(Verdict::Unused)
}
