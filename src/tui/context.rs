//! What overlays, commands and panes see of the terminal, and how they act on it.

use std::any::Any;
use std::collections::VecDeque;
use std::sync::Arc;

use anyhow::Result;
use futures_util::FutureExt;

use super::draft::Draft;
use super::tasks::{Tasks, Waker};
use super::{Action, Flow, Keymap, Overlay};
use crate::config::Config;
use crate::engine::{SessionHandle, Toolbox};
use crate::protocol::{Command, Level, SessionState};
use crate::render::{Appearance, Theme, Themes};

pub struct Context {
    pub session: SessionHandle,
    pub state: Arc<SessionState>,
    pub config: Arc<Config>,
    pub tools: Toolbox,
    pub theme: Arc<Theme>,
    pub keymap: Arc<Keymap>,
    /// Of the terminal's background.
    pub appearance: Appearance,
    pub(super) draft: Draft,
    pub(super) requests: VecDeque<Request>,
    pub(super) tasks: Tasks,
}

type Update = Box<dyn FnOnce(&mut dyn Any, &mut Context) -> Flow>;

/// What only the app can do. It is done as soon as the code that asked for it returns.
pub(super) enum Request {
    Push(Box<dyn Overlay>),
    Update(std::any::TypeId, Update),
    Notice(Level, String),
    Flash(String),
    Submit(String),
    Reconfigure,
    Restyle,
    Copy(String),
    Perform(Action),
    Outside(Box<dyn FnOnce(&mut Context)>),
    Quit,
}

impl Context {
    pub fn push(&mut self, overlay: impl Overlay) {
        self.requests.push_back(Request::Push(Box::new(overlay)));
    }

    /// Reaches the topmost overlay or the pane of type `T`, if there still is one.
    pub fn update<T: Any>(&mut self, change: impl FnOnce(&mut T, &mut Self) -> Flow + 'static) {
        let update = |any: &mut dyn Any, cx: &mut Self| any.downcast_mut().map_or(Flow::Stay, |it| change(it, cx));
        self.requests.push_back(Request::Update(std::any::TypeId::of::<T>(), Box::new(update)));
    }

    /// Adds Markdown to the transcript of this terminal only.
    pub fn notice(&mut self, level: Level, text: impl Into<String>) {
        self.requests.push_back(Request::Notice(level, text.into()));
    }

    pub fn fail(&mut self, error: &anyhow::Error) {
        self.notice(Level::Error, format!("{error:#}"));
    }

    /// Shows a few words under the composer for a moment.
    pub fn flash(&mut self, text: impl Into<String>) {
        self.requests.push_back(Request::Flash(text.into()));
    }

    /// With folded pastes in full.
    pub fn draft(&self) -> String {
        self.draft.full_text()
    }

    /// Undo brings the old draft back.
    pub fn set_draft(&mut self, text: &str) {
        self.draft.set(text);
    }

    /// Acts as if `text` had been typed and sent. The draft stays.
    pub fn submit(&mut self, text: impl Into<String>) {
        self.requests.push_back(Request::Submit(text.into()));
    }

    pub fn themes(&self) -> Themes {
        let config = self.config.clone();
        Themes::new(
            self.config.pim_dir.join("themes"),
            move || config.resources().theme_files.clone(),
            &self.config.env,
        )
        .with_true_color(self.config.settings.terminal.true_color.0)
    }

    /// Draws with `theme` from now on, without saving the choice.
    pub fn set_theme(&mut self, theme: Arc<Theme>) {
        self.theme = theme;
        self.requests.push_back(Request::Restyle);
    }

    /// Takes the theme, the keymap and the terminal's other settings from `config`.
    pub fn set_config(&mut self, config: Arc<Config>) {
        self.config = config;
        self.requests.push_back(Request::Reconfigure);
    }

    /// Reads the settings again, here and in the session. Warnings that are new are shown.
    pub fn reload(&mut self) {
        self.set_config(Arc::new(self.config.reload()));
        self.attempt(self.session.ask(Command::Reload), |warnings: Vec<String>, cx| {
            warnings.into_iter().for_each(|warning| cx.notice(Level::Warning, warning));
        });
    }

    /// Copies `text`, and tells the user how that went.
    pub fn copy(&mut self, text: impl Into<String>) {
        self.requests.push_back(Request::Copy(text.into()));
    }

    /// Does what the action's key would do.
    pub fn perform(&mut self, action: Action) {
        self.requests.push_back(Request::Perform(action));
    }

    /// Runs `work` with the terminal as the shell left it, then draws everything again.
    pub fn outside(&mut self, work: impl FnOnce(&mut Self) + 'static) {
        self.requests.push_back(Request::Outside(Box::new(work)));
    }

    pub fn quit(&mut self) {
        self.requests.push_back(Request::Quit);
    }

    /// Calls `then` with the result, and draws a frame. The future is polled on the UI thread, so it must not block.
    pub fn spawn<T: 'static>(
        &mut self,
        future: impl Future<Output = T> + 'static,
        then: impl FnOnce(T, &mut Self) + 'static,
    ) {
        self.tasks.push(future.map(|output| Box::new(|cx: &mut Self| then(output, cx)) as _));
    }

    /// [`Self::spawn`] where an error becomes a notice.
    pub fn attempt<T: 'static>(
        &mut self,
        future: impl Future<Output = Result<T>> + 'static,
        then: impl FnOnce(T, &mut Self) + 'static,
    ) {
        self.spawn(future, |result, cx| match result {
            Ok(value) => then(value, cx),
            Err(error) => cx.fail(&error),
        });
    }

    /// [`Self::spawn`] for work that blocks, which gets a thread.
    pub fn spawn_blocking<T: Send + 'static>(
        &mut self,
        work: impl FnOnce() -> T + Send + 'static,
        then: impl FnOnce(T, &mut Self) + 'static,
    ) {
        let thread = tokio::task::spawn_blocking(work);
        self.attempt(async { Ok(thread.await?) }, then);
    }

    /// Sends a command whose answer matters only if it is an error.
    pub fn tell(&mut self, command: Command) {
        self.attempt(self.session.tell(command), |(), _| {});
    }

    pub fn waker(&self) -> Waker {
        self.tasks.waker()
    }
}
