//! The app: the panes, and the paths that input and events take to them.
//!
//! It touches neither the terminal nor the clock. `run` does that, and tests stand in for it.

mod actions;
mod input;
mod layout;
mod opening;
mod prompt;
pub mod sharing;
mod surfaces;
#[cfg(test)]
mod tests;

use std::any::{Any, TypeId};
use std::collections::VecDeque;
use std::sync::Arc;
use std::time::{Duration, Instant};

use futures_util::FutureExt;
use futures_util::future::LocalBoxFuture;
use ratatui::layout::Rect;

use self::opening::Link;
use super::asking::Asking;
use super::attention::Attention;
use super::composer::Composer;
use super::context::Request;
use super::footer::Footer;
use super::status::Status;
use super::surfaces::Surfaces;
use super::tasks::Callback;
use super::transcript::TranscriptView;
use super::welcome::Welcome;
use super::{Action, Context, Flow, Overlay, subagents};
use crate::hub::Hub;
use crate::os::clipboard::kitty::Query;
use crate::protocol::{Event, Input, Snapshot};
use crate::tui::completion::Completer;

const FLASH_TIME: Duration = Duration::from_millis(2500);

/// What the app needs done to the terminal.
pub enum Effect {
    Send(String),
    Query(Query),
    Outside(LocalBoxFuture<'static, Callback>),
    Suspend,
    Scrollback,
    Quit,
    Fail(anyhow::Error),
}

/// Something that happened apart from input.
pub enum Happening {
    Event(Box<Event>),
    SessionEnded,
    Finished(Callback),
}

pub struct App {
    pub cx: Context,
    pub effects: VecDeque<Effect>,
    /// What is on its way to the clipboard, oldest first.
    copies: VecDeque<String>,
    pub now: Instant,
    link: Link,
    transcript: TranscriptView,
    /// Until the session has a message.
    welcome: Option<Welcome>,
    overlays: Vec<Box<dyn Overlay>>,
    asking: Asking,
    completer: Completer,
    composer: Composer,
    /// Where the draft's images were last listed.
    images_area: Rect,
    status: Status,
    footer: Footer,
    surfaces: Surfaces,
    attention: Attention,
    /// Words, and when they go.
    flash: Option<(String, Instant)>,
    /// The last key's action, if doing it twice means something else, and until when.
    armed: Option<(Action, Instant)>,
    /// Whether the `mouse` setting is overruled for now.
    mouse_flipped: bool,
    /// Whether the terminal has said if it is dark or light. tmux before 3.4 never does.
    knows_background: bool,
}

impl App {
    pub fn new(hub: Hub, now: Instant) -> Self {
        let cx = Context::new(hub);
        Self {
            effects: VecDeque::new(),
            copies: VecDeque::new(),
            now,
            link: Link::default(),
            transcript: TranscriptView::new(&Snapshot::default(), &cx),
            welcome: Some(Welcome::default()),
            overlays: Vec::new(),
            asking: Asking::default(),
            completer: Completer::default(),
            composer: Composer::new(&cx.config),
            images_area: Rect::ZERO,
            status: Status::default(),
            footer: Footer::default(),
            surfaces: Surfaces::default(),
            attention: Attention { focused: None, last_input: now },
            flash: None,
            armed: None,
            mouse_flipped: false,
            knows_background: false,
            cx,
        }
    }

    /// Waits for an event or the end of a task. Nothing is lost if the wait is given up.
    pub async fn next(&mut self) -> Happening {
        let event = async {
            match &mut self.link.events {
                Some(events) => events.recv().await,
                None => std::future::pending().await,
            }
        };
        tokio::select! {
            biased;
            event = event => event.map_or(Happening::SessionEnded, |envelope| Happening::Event(envelope.event.into())),
            callback = self.cx.tasks.next() => Happening::Finished(callback),
        }
    }

    pub async fn let_events_gather(&self, deadline: Instant) {
        if let Some(events) = &self.link.events {
            events.gather(deadline).await;
        }
    }

    /// Takes in one thing that has happened already, if there is one.
    pub fn catch_up(&mut self) -> bool {
        let ready = tokio::task::unconstrained(self.next()).now_or_never();
        ready.map(|happening| self.take_in(happening)).is_some()
    }

    pub fn take_in(&mut self, happening: Happening) {
        match happening {
            Happening::Event(event) => self.apply(&event),
            Happening::Finished(callback) => callback(&mut self.cx),
            Happening::SessionEnded => self.rejoin(),
        }
        self.serve_requests();
    }

    /// When the screen will next change by itself. `None` while idle.
    pub fn next_change(&self) -> Option<Instant> {
        let ends = [self.flash.as_ref().map(|(_, until)| *until), self.armed.map(|(_, until)| until)];
        ends.into_iter()
            .chain([self.asking.next_change(), self.asking.next_second(self.now)])
            .flatten()
            .filter(|until| *until > self.now)
            .chain(self.status.next_change(self.now, &self.cx).filter(|_| !self.asking.is_open()))
            .min()
    }

    fn apply(&mut self, event: &Event) {
        match event {
            Event::StateChanged { state } => {
                self.cx.state = state.clone();
                subagents::refresh(&mut self.cx);
            }
            Event::HandedOver { to } => self.follow_to(to.clone()),
            Event::QueueUpdate(queued) => Arc::make_mut(&mut self.cx.state).queued = queued.clone(),
            Event::SessionInfoChanged { name } => Arc::make_mut(&mut self.cx.state).name = name.clone(),
            Event::ThinkingLevelChanged { level } => Arc::make_mut(&mut self.cx.state).thinking_level = *level,
            Event::MessageStart { .. } | Event::BashExecutionStart { .. } => self.welcome = None,
            Event::Extension { method, params } if method == "switch" => {
                serde::Deserialize::deserialize(&**params)
                    .into_iter()
                    .for_each(|to| super::commands::go(to, &mut self.cx));
            }
            Event::Extension { method, params } if method == "quit" => {
                self.effects.push_back(
                    params["error"].as_str().map_or(Effect::Quit, |error| Effect::Fail(anyhow::anyhow!("{error}"))),
                );
            }
            Event::AgentSettled { aborted: false } => self.call_user("Finished"),
            _ => {}
        }
        self.status.apply(event, self.now, &self.cx);
        self.transcript.apply(event);
        self.footer.apply(event);
        self.follow_extensions(event);
        self.completer.on_event(event, &mut self.cx);
        self.follow_questions();
    }

    fn follow_questions(&mut self) {
        if self.asking.follow(&mut self.cx) {
            self.call_user("Waiting for your answer");
            if !self.is_typing() {
                self.asking.leave();
            }
        }
    }

    fn call_user(&mut self, words: &str) {
        let message = format!("{words} in {}", self.subject());
        self.on_thread(self.attention.call(&message, self.now, &self.cx.config), |signal, app| {
            app.effects.extend(signal.map(Effect::Send));
        });
    }

    /// The session's name, or else its folder's.
    fn subject(&self) -> String {
        let folder = self.cx.state.cwd.file_name().unwrap_or(self.cx.state.cwd.as_os_str());
        self.cx.state.name.clone().unwrap_or_else(|| folder.display().to_string())
    }

    /// [`Context::spawn_blocking`] for a result that the app itself wants.
    fn on_thread<T: Send + 'static>(
        &mut self,
        work: impl FnOnce() -> T + Send + 'static,
        then: impl FnOnce(T, &mut Self) + 'static,
    ) {
        self.cx.spawn_blocking(work, |output, cx| with_app(cx, |app| then(output, app)));
    }

    pub fn serve_requests(&mut self) {
        while let Some(request) = self.cx.requests.pop_front() {
            match request {
                Request::Push(mut overlay) => {
                    overlay.opened(&mut self.cx);
                    self.overlays.push(overlay);
                }
                Request::Update(kind, update) => self.update(kind, update),
                Request::Notice(level, text) if self.link.events.is_none() => self.link.notices.push((level, text)),
                Request::Notice(level, text) => {
                    // It answers something that the user did, so it must not arrive out of sight.
                    self.transcript.follow();
                    self.transcript.notice(level, &text);
                }
                Request::Flash(words) => self.flash = Some((words, self.now + FLASH_TIME)),
                Request::Send(text, delivery) => {
                    let images = self.cx.draft.images.take();
                    self.prompt(Input { text, images }, delivery);
                }
                Request::Replay(input) => input.into_iter().for_each(|received| self.receive(received)),
                Request::Switch(opened) => self.switch(opened),
                Request::Restyle => self.transcript.invalidate(&self.cx),
                Request::Copy(text) => self.copy(text),
                Request::Perform(action) => self.perform(action),
                Request::Effect(effect) => self.effects.push_back(effect),
                Request::App(work) => work(self),
            }
        }
    }

    fn update(&mut self, kind: TypeId, update: impl FnOnce(&mut dyn Any, &mut Context) -> Flow) {
        let is_wanted = |any: &dyn Any| any.type_id() == kind;
        if let Some(index) = self.overlays.iter().rposition(|overlay| is_wanted(&**overlay)) {
            if update(&mut *self.overlays[index], &mut self.cx) == Flow::Close {
                self.overlays.remove(index);
            }
            return;
        }
        let panes: [&mut dyn Any; 4] = [&mut self.transcript, &mut self.asking, &mut self.completer, &mut self.footer];
        let mut panes = panes.into_iter().chain(self.welcome.as_mut().map(|welcome| welcome as &mut dyn Any));
        if let Some(pane) = panes.find(|pane| is_wanted(&**pane)) {
            update(pane, &mut self.cx);
        }
    }
}

/// Reaches the app from a callback, which is given only the context.
fn with_app(cx: &mut Context, work: impl FnOnce(&mut App) + 'static) {
    cx.requests.push_back(Request::App(Box::new(work)));
}
