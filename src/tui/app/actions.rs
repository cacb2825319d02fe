//! What each of the app's own actions does.

use std::time::Duration;

use super::{App, Effect};
use crate::config::DoubleEscapeAction;
use crate::os::clipboard::{self, Copied};
use crate::protocol::{Command, CycledModel, Delivery, ThinkingLevel};
use crate::render::amount;
use crate::tui::commands;
use crate::tui::keys::Sheet;
use crate::tui::{Action, Group};

const DOUBLE_CLEAR_TIME: Duration = Duration::from_millis(2500);
const DOUBLE_ESCAPE_TIME: Duration = Duration::from_millis(500);

impl App {
    pub(super) fn perform(&mut self, action: Action) {
        match action {
            Action::Submit => self.submit(Delivery::Steer),
            Action::FollowUp => self.submit(Delivery::FollowUp),
            Action::Dequeue => self.withdraw_queue(),
            Action::Interrupt => self.interrupt(),
            Action::Clear => self.clear(),
            Action::Exit => self.exit(),
            Action::Suspend => self.effects.push_back(Effect::Suspend),
            Action::Scrollback => self.effects.push_back(Effect::Scrollback),
            Action::Help => self.cx.push(Sheet::new(&self.cx.keymap, None)),
            Action::SearchHistory => commands::history::open(self.composer.history.prompts(None), &mut self.cx),
            Action::SelectModel => self.command("/model"),
            Action::NewSession => self.command("/new"),
            Action::ResumeSession => self.command("/resume"),
            Action::SessionTree => self.command("/tree"),
            Action::ForkSession => self.command("/fork"),
            Action::NextModel | Action::PreviousModel => self.cycle_model(action == Action::PreviousModel),
            Action::CycleThinking => self.cycle_thinking(),
            Action::ToggleMouse => {
                self.mouse_flipped = !self.mouse_flipped;
                self.cx.flash(if self.wants_mouse() { "Mouse capture on" } else { "Mouse capture off" });
            }
            _ if action.group() == Group::Transcript => _ = self.transcript.action(action, &mut self.cx),
            _ => self.composer.perform(action, &mut self.cx),
        }
    }

    pub(super) fn command(&mut self, line: &str) {
        commands::run(line, &mut self.cx);
    }

    pub(super) fn wants_mouse(&self) -> bool {
        self.cx.config.settings.mouse != self.mouse_flipped
    }

    /// Whether the last key did `action` too, not long ago. If not, the next one has `time` to.
    fn is_second(&mut self, action: Action, time: Duration) -> bool {
        let is_second = self.armed.is_some_and(|(armed, until)| armed == action && self.now < until);
        self.armed = (!is_second).then_some((action, self.now + time));
        is_second
    }

    fn interrupt(&mut self) {
        if self.asking.decline(self.now, &mut self.cx) {
            return;
        }
        if self.status.is_working() {
            // The queue goes first, or its next message would start another run.
            self.withdraw_queue();
            self.cx.tell(Command::Abort);
            self.status.stop();
        } else if self.status.has_shell() {
            self.cx.tell(Command::AbortBash);
            self.status.stop();
        } else if self.cx.draft.editor.text().starts_with('!') {
            self.cx.set_draft("");
        } else if self.cx.draft.is_empty() && self.is_second(Action::Interrupt, DOUBLE_ESCAPE_TIME) {
            match self.cx.config.settings.double_escape_action {
                DoubleEscapeAction::Tree => self.perform(Action::SessionTree),
                DoubleEscapeAction::Fork => self.perform(Action::ForkSession),
                DoubleEscapeAction::None => {}
            }
        }
    }

    /// Lists use the same key to stop and to delete, so one press does not end work in progress.
    fn exit(&mut self) {
        if self.work_at_stake().is_none() || self.is_second(Action::Exit, DOUBLE_CLEAR_TIME) {
            self.cx.quit();
        }
    }

    fn clear(&mut self) {
        if self.is_second(Action::Clear, DOUBLE_CLEAR_TIME) {
            return self.cx.quit();
        }
        self.cx.draft.clear();
        self.link.input.clear();
        self.composer.history.stop_browsing();
    }

    fn cycle_model(&mut self, backward: bool) {
        self.cx.attempt(self.cx.session.ask(Command::CycleModel { backward }), |cycled: Option<CycledModel>, cx| {
            cx.flash(
                cycled.map_or_else(|| "There is no other model".to_owned(), |to| format!("Model: {}", to.model.key())),
            );
        });
    }

    fn cycle_thinking(&mut self) {
        self.cx.attempt(self.cx.session.ask(Command::CycleThinkingLevel), |level: Option<ThinkingLevel>, cx| {
            cx.flash(
                level.map_or_else(|| "This model does not think".to_owned(), |level| format!("Thinking: {level}")),
            );
        });
    }

    /// One at a time, or a double click's word could reach the clipboard after the third click's line.
    pub(super) fn copy(&mut self, copied: String) {
        self.copies.push_back(copied);
        if self.copies.len() == 1 {
            self.copy_next();
        }
    }

    fn copy_next(&mut self) {
        let Some(copied) = self.copies.front().cloned() else { return };
        let (size, config) = (amount::extent(&copied), self.cx.config.clone());
        self.on_thread(
            move || clipboard::copy(&copied, &config.env),
            move |outcome, app| {
                match outcome {
                    Ok(Copied::Desktop) => app.cx.flash(format!("Copied {size}")),
                    Ok(Copied::Tmux) => app.cx.flash(format!("Sent {size} to the terminal's clipboard")),
                    Ok(Copied::Terminal(request)) => {
                        app.effects.push_back(Effect::Send(request));
                        app.cx.flash(format!("Sent {size} to the terminal's clipboard (needs OSC 52)"));
                    }
                    Err(error) => {
                        // Every drag copies, so the remedy is given once.
                        let words = format!("{error:#}");
                        app.cx.flash(words.split(". ").next().unwrap_or_default());
                        app.cx.warn_once(words);
                    }
                }
                app.copies.pop_front();
                app.copy_next();
            },
        );
    }
}
