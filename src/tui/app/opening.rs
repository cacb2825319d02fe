//! Opening the first session, switching to another, and what is left on the screen at the end.

use std::sync::Arc;

use ratatui::text::{Line, Span};

use super::{App, Effect, with_app};
use crate::config::{ExitOutput, Trust};
use crate::engine::Events;
use crate::hub::{Opened, Target};
use crate::protocol::{Command, Delivery, Input, Level, Message, SessionLink, Snapshot};
use crate::render::text::inert;
use crate::session::store;
use crate::tui::completion::Completer;
use crate::tui::status::Status;
use crate::tui::transcript::TranscriptView;
use crate::tui::tty::Received;
use crate::tui::welcome::Welcome;
use crate::tui::{Context, Start, login, trust};

/// The session's events, or what has gathered while there is no session to show it in.
#[derive(Default)]
pub struct Link {
    pub events: Option<Events>,
    pub input: Vec<Received>,
    pub notices: Vec<(Level, String)>,
    /// From `/detach` on, the session is expected to close.
    pub is_detaching: bool,
    /// The background process that took the run.
    pub heir: Option<u32>,
}

impl App {
    /// A project's own settings may choose the model, so trust is settled before its session opens.
    pub fn start(&mut self, start: Start) {
        let Start { target, pick_session, name, prompts, warnings, .. } = start;
        warnings.into_iter().for_each(|warning| self.cx.warn_once(warning));
        if !prompts.is_empty() || matches!(target, Target::File(_) | Target::Continue) {
            self.welcome = None;
        }
        // A session file may belong to another folder.
        let is_here = !matches!(target, Target::File(_));
        let open = move |cx: &mut Context| {
            let hub = cx.hub.clone();
            cx.spawn(async move { tokio::spawn(async move { hub.open(target).await }).await? }, move |opened, cx| {
                with_app(cx, move |app| match opened {
                    Ok(opened) => app.join(opened, move |app| app.greet(name, prompts, pick_session)),
                    Err(error) => app.effects.push_back(Effect::Fail(error)),
                });
            });
        };
        if is_here && self.cx.config.trust == Trust::Undecided {
            trust::ask(&mut self.cx, open);
        } else {
            open(&mut self.cx);
        }
        self.serve_requests();
    }

    fn greet(&mut self, name: Option<String>, prompts: Vec<Input>, pick_session: bool) {
        name.into_iter().for_each(|name| self.cx.tell(Command::SetName { name }));
        if pick_session {
            self.command("/resume");
        } else if self.cx.state.model.is_none() {
            login::open(&mut self.cx);
        } else {
            return prompts.into_iter().for_each(|prompt| self.send(prompt, Delivery::FollowUp));
        }
        prompts.into_iter().rev().for_each(|prompt| self.cx.draft.give_back(prompt));
    }

    /// Goes where the work has gone. Its file may be all that this process knows of it.
    pub(super) fn follow_to(&mut self, link: SessionLink) {
        let hub = self.cx.hub.clone();
        self.cx.attempt(async move { hub.successor(link).await }, |opened, cx| cx.switch(opened));
    }

    pub(super) fn switch(&mut self, opened: Opened) {
        if !self.cx.session.same_session(&opened.session) {
            if !self.is_guest() {
                self.withdraw_queue();
            }
            self.cx.tell(Command::Close);
        }
        self.overlays.clear();
        self.join(opened, |_| {});
    }

    /// Calls `then` once the session is shown and its folder's trust is settled.
    fn join(&mut self, Opened { session, config, tools }: Opened, then: impl FnOnce(&mut Self) + 'static) {
        let is_first = self.link.events.take().is_none();
        (self.cx.session, self.cx.tools) = (session.clone(), tools);
        if is_first && config.cwd == self.cx.config.cwd {
            self.cx.config = config;
        } else {
            self.cx.set_config(config);
        }
        self.cx.spawn(async move { session.subscribe().await }, move |subscribed, cx| {
            with_app(cx, move |app| match subscribed {
                Ok((snapshot, events)) => {
                    app.show(snapshot, events);
                    if !is_first || app.is_guest() {
                        app.join_surfaces();
                    }
                    if app.is_guest() {
                        app.cx.flash("Joined the session where it is running");
                    }
                    app.settle_trust(then);
                    app.serve_requests();
                    app.greeted();
                }
                Err(error) => app.effects.push_back(Effect::Fail(error)),
            });
        });
    }

    fn settle_trust(&mut self, then: impl FnOnce(&mut Self) + 'static) {
        if self.cx.config.trust != Trust::Undecided {
            return then(self);
        }
        trust::ask(&mut self.cx, |cx| {
            cx.reload();
            with_app(cx, then);
        });
    }

    pub fn show(&mut self, snapshot: Snapshot, events: Events) {
        self.link.events = Some(events);
        self.cx.state = Arc::new(snapshot.state.clone());
        self.transcript = TranscriptView::new(&snapshot, &self.cx);
        self.completer = Completer::default();
        self.status = Status::joining(&snapshot, &self.cx, self.now);
        self.follow_questions();

        let messages = || snapshot.recent.entries.iter().filter_map(|entry| entry.message());
        self.welcome = messages().next().is_none().then(Welcome::default);
        for message in messages() {
            if let Message::User(prompt) = &**message {
                self.composer.history.add(prompt.as_typed().trim_end().to_owned());
            }
        }
        std::mem::take(&mut self.link.notices).into_iter().for_each(|(level, text)| self.cx.notice(level, text));
        snapshot.warnings.into_iter().for_each(|warning| self.cx.warn_once(warning));
    }

    /// What could wait until the first prompt was on its way.
    pub fn greeted(&mut self) {
        if self.welcome.is_some() {
            Welcome::load(&mut self.cx);
        }
        std::mem::take(&mut self.link.input).into_iter().for_each(|received| self.receive(received));
        self.follow_draft();
    }

    pub fn transcript_lines(&mut self, width: u16) -> Vec<Line<'static>> {
        self.transcript.dump(width, &self.cx)
    }

    /// Keeps what was never sent for the next run's history, and gives the lines to leave in the scrollback.
    pub fn finish(&mut self, width: u16) -> Vec<Line<'static>> {
        let unkept = self.keep_unsent();
        let mut lines = match self.cx.config.settings.fullscreen_exit_output {
            ExitOutput::Transcript => self.transcript_lines(width),
            ExitOutput::ResumeHint => Vec::new(),
        };
        for text in unkept {
            lines.extend((!lines.is_empty()).then(Line::default));
            lines.push(Span::styled("Not sent, and not saved:", self.cx.theme.style("muted")).into());
            lines.extend(inert(&text).lines().map(|line| Line::from(line.to_owned())));
        }
        if let Some(hint) = self.resume_command() {
            lines.extend((!lines.is_empty()).then(Line::default));
            lines.extend(self.parting_words().map(Line::from));
            lines.push(Line::from(vec![Span::styled("To resume: ", self.cx.theme.style("muted")), hint.into()]));
        }
        lines
    }

    /// Gives back the texts that could not be saved. A session that has no file saves none.
    fn keep_unsent(&self) -> Vec<String> {
        let (cx, history) = (&self.cx, &self.composer.history);
        let queued = cx.state.queued.steering.iter().chain(&cx.state.queued.follow_up).cloned();
        let unsent = queued.chain([cx.draft()]).chain(history.put_aside()).filter(|text| !text.trim().is_empty());
        unsent.filter(|text| cx.state.file.is_none() || history.save_unsent(text, &cx.config.cwd).is_err()).collect()
    }

    /// A session is found by its id only in its folder's usual place.
    fn resume_command(&self) -> Option<String> {
        let (state, config) = (&self.cx.state, &self.cx.config);
        let file = state.file.as_ref().filter(|file| file.exists())?;
        let is_usual = config.options.session_dir.is_none()
            && file.parent() == Some(&store::dir_for(config, &self.cx.hub.config().cwd));
        let name = if is_usual { state.header.id.clone() } else { file.display().to_string() };
        Some(format!("pim --session {}", shlex::try_quote(&name).ok()?))
    }
}
