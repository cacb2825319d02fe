//! What overlays, commands and panes see of the terminal, and how they act on it.

use std::any::{Any, TypeId};
use std::collections::{HashSet, VecDeque};
use std::sync::Arc;

use anyhow::Result;
use futures_util::FutureExt;
use futures_util::future::LocalBoxFuture;

use super::app::{App, Effect};
use super::draft::Draft;
use super::graphics::Graphics;
use super::surfaces::Drawings;
use super::tasks::{Callback, Tasks, Waker};
use super::tty::Received;
use super::{Action, Flow, Keymap, Overlay};
use crate::config::Config;
use crate::engine::{SessionHandle, Toolbox};
use crate::hub::{Hub, Opened};
use crate::protocol::{Command, Delivery, Level, SessionState};
use crate::render::{Appearance, Theme, Themes};

pub struct Context {
    pub hub: Hub,
    pub session: SessionHandle,
    pub state: Arc<SessionState>,
    pub config: Arc<Config>,
    pub tools: Toolbox,
    pub theme: Arc<Theme>,
    pub keymap: Arc<Keymap>,
    /// Of the terminal's background.
    pub appearance: Appearance,
    pub graphics: Graphics,
    /// How `/web` serves a session.
    pub(super) share: Option<super::commands::web::Share>,
    pub(super) drawings: Drawings,
    pub(super) draft: Draft,
    pub(super) requests: VecDeque<Request>,
    pub(super) tasks: Tasks,
    warned: HashSet<String>,
}

type Update = Box<dyn FnOnce(&mut dyn Any, &mut Context) -> Flow>;

/// What only the app can do. It is done as soon as the code that asked for it returns.
pub(super) enum Request {
    Push(Box<dyn Overlay>),
    Update(TypeId, Update),
    Notice(Level, String),
    Flash(String),
    Send(String, Delivery),
    Replay(Vec<Received>),
    Switch(Opened),
    Restyle,
    Copy(String),
    Perform(Action),
    Effect(Effect),
    App(Box<dyn FnOnce(&mut App)>),
}

impl Context {
    /// It has no session yet: one that is asked anything answers that it is closed.
    pub(super) fn new(hub: Hub) -> Self {
        let config = hub.config();
        let appearance = Appearance::of_env(&config.env);
        let (theme, theme_warning) = themes(&config).choose(config.settings.theme.as_deref(), appearance);
        let (keymap, keymap_warnings) = keymap(&config);
        let tasks = Tasks::default();
        let mut cx = Self {
            hub,
            session: SessionHandle::channel().0,
            state: Arc::new(SessionState { cwd: config.cwd.clone(), ..SessionState::default() }),
            config,
            tools: Toolbox::default(),
            theme: Arc::new(theme),
            keymap: Arc::new(keymap),
            appearance,
            share: None,
            drawings: Drawings::default(),
            draft: Draft::default(),
            requests: VecDeque::new(),
            graphics: Graphics::new(tasks.waker()),
            tasks,
            warned: HashSet::new(),
        };
        theme_warning.into_iter().chain(keymap_warnings).for_each(|warning| cx.warn_once(warning));
        cx
    }

    pub fn push(&mut self, overlay: impl Overlay) {
        self.requests.push_back(Request::Push(Box::new(overlay)));
    }

    /// Reaches the topmost overlay or the pane of type `T`, if there still is one.
    pub fn update<T: Any>(&mut self, change: impl FnOnce(&mut T, &mut Self) -> Flow + 'static) {
        let update = |any: &mut dyn Any, cx: &mut Self| any.downcast_mut().map_or(Flow::Stay, |it| change(it, cx));
        self.requests.push_back(Request::Update(TypeId::of::<T>(), Box::new(update)));
    }

    /// [`Self::update`] that leaves it open.
    pub fn change<T: Any>(&mut self, change: impl FnOnce(&mut T, &mut Self) + 'static) {
        self.update(|it: &mut T, cx| {
            change(it, cx);
            Flow::Stay
        });
    }

    /// Adds Markdown to the transcript of this terminal only.
    pub fn notice(&mut self, level: Level, text: impl Into<String>) {
        self.requests.push_back(Request::Notice(level, text.into()));
    }

    /// A notice for a lasting problem, which is left out if this terminal has shown it already.
    pub fn warn_once(&mut self, warning: String) {
        if self.warned.insert(warning.clone()) {
            self.notice(Level::Warning, warning);
        }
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

    /// Sends `text` and the draft's images to the model, even if the text looks like a command.
    pub fn send(&mut self, text: impl Into<String>, when_busy: Delivery) {
        self.requests.push_back(Request::Send(text.into(), when_busy));
    }

    /// Closes this session and shows `opened` in its place.
    pub fn switch(&mut self, opened: Opened) {
        self.requests.push_back(Request::Switch(opened));
    }

    pub fn themes(&self) -> Themes {
        themes(&self.config)
    }

    /// Goes back to the theme that the settings name.
    pub fn choose_theme(&mut self) {
        let (theme, warning) = self.themes().choose(self.config.settings.theme.as_deref(), self.appearance);
        self.set_theme(Arc::new(theme));
        warning.into_iter().for_each(|warning| self.warn_once(warning));
    }

    /// Draws with `theme` from now on, without saving the choice.
    pub fn set_theme(&mut self, theme: Arc<Theme>) {
        self.theme = theme;
        self.requests.push_back(Request::Restyle);
    }

    /// Takes the theme, the keymap and the terminal's other settings from `config`.
    pub fn set_config(&mut self, config: Arc<Config>) {
        let (keymap, warnings) = keymap(&config);
        (self.config, self.keymap) = (config, Arc::new(keymap));
        warnings.into_iter().for_each(|warning| self.warn_once(warning));
        self.choose_theme();
    }

    /// Reads the settings again, here and in the session. Warnings that are new are shown.
    pub fn reload(&mut self) {
        self.set_config(Arc::new(self.config.reload()));
        self.attempt(self.session.ask(Command::Reload), |warnings: Vec<String>, cx| {
            warnings.into_iter().for_each(|warning| cx.warn_once(warning));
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

    /// [`Self::spawn`] with the terminal as the shell left it, for a program that needs it to itself.
    pub fn outside<T: 'static>(
        &mut self,
        work: impl Future<Output = T> + 'static,
        then: impl FnOnce(T, &mut Self) + 'static,
    ) {
        self.requests.push_back(Request::Effect(Effect::Outside(chain(work, then))));
    }

    pub fn quit(&mut self) {
        self.requests.push_back(Request::Effect(Effect::Quit));
    }

    /// Calls `then` with the result, and draws a frame. The future is polled on the UI thread, so it must not block.
    pub fn spawn<T: 'static>(
        &mut self,
        future: impl Future<Output = T> + 'static,
        then: impl FnOnce(T, &mut Self) + 'static,
    ) {
        self.tasks.push(chain(future, then));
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
        let thread = self.tasks.on_thread(work);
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

fn chain<T: 'static>(
    future: impl Future<Output = T> + 'static,
    then: impl FnOnce(T, &mut Context) + 'static,
) -> LocalBoxFuture<'static, Callback> {
    future.map(|output| Box::new(|cx: &mut Context| then(output, cx)) as Callback).boxed_local()
}

pub(super) fn themes(config: &Arc<Config>) -> Themes {
    let lazy = config.clone();
    Themes::new(config.pim_dir.join("themes"), move || lazy.resources().theme_files.clone(), &config.env)
        .with_true_color(config.settings.terminal.true_color.0)
}

fn keymap(config: &Config) -> (Keymap, Vec<String>) {
    Keymap::load(&config.settings.keymap, &config.pim_dir.join("keymaps"), &config.agent_dir.join("keybindings.json"))
}
