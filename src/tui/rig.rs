//! The whole app with no terminal and no engine: tests feed it keys and events, play the session, and read the screen.
//!
//! It needs a runtime, so use it in a `#[tokio::test]`. Its clock stands still until [`Rig::advance`].

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::Result;
use ratatui::layout::Size;
use tempfile::TempDir;
use tokio::sync::mpsc;

use super::app::{App, Effect, Happening};
use super::tty::Received;
use super::{Canvas, Context, Key, Mouse, MouseKind};
use crate::config::{Config, Options};
use crate::engine::{Call, Events, Launch, SessionHandle, Subscriber, Toolbox};
use crate::hub::Hub;
use crate::protocol::*;
use crate::render::text;

const NARROW: Size = Size::new(44, 18);
const WIDE: Size = Size::new(110, 30);
const PATIENCE: Duration = Duration::from_secs(60);

type Answer = Box<dyn FnMut(&Command) -> Option<Result<Reply>>>;

pub struct Rig {
    pub(super) app: App,
    size: Size,
    calls: mpsc::UnboundedReceiver<Call>,
    answers: Vec<Answer>,
    sent: Vec<Command>,
    /// Closing it would end the session.
    events: Subscriber,
    home: TempDir,
}

impl Rig {
    /// An empty session in `~/shop` of a scratch home, with a model and the terminal's features on.
    pub fn new(width: u16, height: u16) -> Self {
        Self::with_files(width, height, &[])
    }

    /// `files` are written first, from the home folder: `.pim/settings.json`, `shop/cart.py`.
    pub fn with_files(width: u16, height: u16, files: &[(&str, &str)]) -> Self {
        let home = tempfile::tempdir().unwrap();
        let path = home.path().canonicalize().unwrap();
        std::fs::create_dir(path.join("shop")).unwrap();
        for (name, content) in files {
            std::fs::create_dir_all(path.join(name).parent().unwrap()).unwrap();
            std::fs::write(path.join(name), content).unwrap();
        }
        let env =
            [("HOME", path.to_str().unwrap()), ("PI_OFFLINE", "1"), ("PIM_NO_LOCAL_SCAN", "1")].into_iter().collect();
        let config = Arc::new(Config::load(path.join("shop"), env, Options::default()));
        let hub = Hub::new(config, Launch::default(), false, || panic!("the rig has no engine"));
        let mut app = App::new(hub, Instant::now());
        let (session, calls) = SessionHandle::channel();
        (app.cx.session, app.cx.tools) = (session, Toolbox::from_iter(crate::tools::all()));
        let (size, events) = (Size::new(width, height), Events::channel().0);
        let mut rig = Self { app, size, calls, answers: Vec::new(), sent: Vec::new(), events, home };
        let model = serde_json::json!({"id": "qwen3", "provider": "local", "reasoning": true, "contextWindow": 200_000, "input": ["text", "image"]});
        let feature = |name: &str| FeatureInfo { name: name.into(), description: String::new(), enabled: true };
        let state = SessionState {
            cwd: rig.cwd(),
            model: Some(Arc::new(serde_json::from_value(model).unwrap())),
            thinking_level: ThinkingLevel::Medium,
            context_tokens: Some(0),
            features: ["footer", "file-picker", "command-picker", "working-indicator", "screenshot"]
                .map(feature)
                .into(),
            ..SessionState::default()
        };
        rig.show(Snapshot { state, ..Snapshot::default() });
        rig
    }

    /// Joins the session again, as `snapshot` has it.
    pub fn show(&mut self, snapshot: Snapshot) -> &mut Self {
        let events;
        (self.events, events) = Events::channel();
        self.app.show(snapshot, events);
        self.app.greeted();
        self
    }

    pub fn cx(&mut self) -> &mut Context {
        &mut self.app.cx
    }

    pub fn home(&self) -> &Path {
        self.home.path()
    }

    pub fn cwd(&self) -> PathBuf {
        self.app.cx.config.cwd.clone()
    }

    pub fn resize(&mut self, width: u16, height: u16) -> &mut Self {
        self.size = Size::new(width, height);
        self
    }

    pub fn advance(&mut self, time: Duration) -> &mut Self {
        self.app.now += time;
        self
    }

    /// Keys by their names, with spaces between: `"ctrl+l down enter"`.
    pub fn press(&mut self, keys: &str) -> &mut Self {
        keys.split_whitespace().for_each(|key| _ = self.receive(Received::Key(key.parse().unwrap())));
        self
    }

    pub fn type_text(&mut self, text: &str) -> &mut Self {
        text.chars().for_each(|character| _ = self.receive(Received::Key(Key::from(character))));
        self
    }

    pub fn paste(&mut self, text: &str) -> &mut Self {
        self.receive(Received::Paste(text.to_owned()))
    }

    pub fn mouse(&mut self, kind: MouseKind, column: u16, row: u16) -> &mut Self {
        self.receive(Received::Mouse(Mouse { kind, column, row, modifiers: termina::event::Modifiers::NONE }))
    }

    /// A frame is drawn first, as it would have been.
    pub(super) fn receive(&mut self, received: Received) -> &mut Self {
        self.canvas();
        self.app.receive(received);
        self.app.follow_draft();
        self
    }

    pub fn event(&mut self, event: Event) -> &mut Self {
        self.app.take_in(Happening::Event(event.into()));
        self
    }

    /// Changes the session's state, as an event would.
    pub fn change_state(&mut self, change: impl FnOnce(&mut SessionState)) -> &mut Self {
        let mut state = SessionState::clone(&self.app.cx.state);
        change(&mut state);
        self.event(Event::StateChanged { state: Arc::new(state) })
    }

    /// Plays the session. The latest `answer` is tried first; what none takes gets an empty reply of the right type.
    pub fn answer(&mut self, mut answer: impl FnMut(&Command) -> Option<Reply> + 'static) -> &mut Self {
        self.answers.push(Box::new(move |command| answer(command).map(Ok)));
        self
    }

    pub fn refuse(&mut self, reason: &'static str, which: impl Fn(&Command) -> bool + 'static) -> &mut Self {
        self.answers.push(Box::new(move |command| which(command).then(|| Err(anyhow::anyhow!(reason)))));
        self
    }

    /// Answers commands and runs callbacks until none is left, those of `spawn_blocking` included.
    pub async fn settle(&mut self) -> &mut Self {
        loop {
            self.canvas();
            if self.answer_calls() | self.app.catch_up() {
                continue;
            }
            tokio::task::yield_now().await;
            if self.app.cx.tasks.waits_for_thread() {
                self.wait().await;
            } else if !self.app.catch_up() {
                return self;
            }
        }
    }

    /// For what comes from a thread or a task that [`Self::settle`] does not know of.
    pub async fn wait_for(&mut self, text: &str) -> &mut Self {
        while !self.settle().await.screen().contains(text) {
            self.wait().await;
        }
        self
    }

    async fn wait(&mut self) {
        tokio::select! {
            happening = self.app.next() => self.app.take_in(happening),
            Some(call) = self.calls.recv() => self.answer_call(call),
            () = tokio::time::sleep(PATIENCE) => panic!("nothing more happened. The screen:\n{}", self.screen()),
        }
    }

    fn answer_calls(&mut self) -> bool {
        let before = self.sent.len();
        while let Ok(call) = self.calls.try_recv() {
            self.answer_call(call);
        }
        self.sent.len() > before
    }

    fn answer_call(&mut self, call: Call) {
        let Call::Command(command, reply) = call else { return };
        let answer = self.answers.iter_mut().rev().find_map(|answer| answer(&command));
        _ = reply.send(answer.unwrap_or_else(|| Ok(self.usual_reply(&command))));
        self.sent.push(command);
    }

    fn usual_reply(&self, command: &Command) -> Reply {
        match command {
            Command::Prompt { .. } | Command::Queue { .. } => Disposition::Started.into(),
            Command::ClearQueue => Withdrawn::default().into(),
            Command::Bash { .. } => BashExecution::default().into(),
            Command::Slash { .. } => Reply::Text(None),
            Command::Reload => Reply::Warnings(Vec::new()),
            Command::State => SessionState::clone(&self.app.cx.state).into(),
            Command::History { .. } => Page::default().into(),
            Command::Models => Reply::Models(self.app.cx.state.model.iter().cloned().collect()),
            Command::ScopedModels => Reply::Models(Vec::new()),
            Command::SlashCommands => Reply::SlashCommands(Vec::new()),
            _ => ().into(),
        }
    }

    /// Every command that has reached the session, oldest first.
    pub fn sent(&mut self) -> &[Command] {
        self.app.serve_requests();
        self.answer_calls();
        &self.sent
    }

    /// The last text that was sent to the terminal's clipboard. Call [`Self::settle`] first.
    pub fn copied(&self) -> Option<String> {
        use base64::Engine;
        let encoded = self.app.effects.iter().rev().find_map(|effect| match effect {
            Effect::Send(request) => request.strip_prefix("\x1b]52;c;")?.strip_suffix('\x07'),
            _ => None,
        });
        Some(String::from_utf8(base64::engine::general_purpose::STANDARD.decode(encoded?).unwrap()).unwrap())
    }

    pub fn has_quit(&mut self) -> bool {
        self.app.serve_requests();
        self.app.effects.iter().any(|effect| matches!(effect, Effect::Quit))
    }

    pub fn canvas(&mut self) -> Canvas {
        self.app.serve_requests();
        self.app.draw(Canvas::new(self.size))
    }

    /// The text on the screen, without spaces at the ends of rows.
    pub fn screen(&mut self) -> String {
        let buffer = self.canvas().buffer;
        let row = |cells: &[ratatui::buffer::Cell]| {
            let starts = std::iter::successors(Some(0), |x| Some(x + text::width(cells.get(*x)?.symbol()).max(1)));
            starts.filter_map(|x| cells.get(x)).map(|cell| cell.symbol()).collect::<String>().trim_end().to_owned()
        };
        buffer.content.chunks(buffer.area.width.into()).map(row).collect::<Vec<_>>().join("\n")
    }

    /// Checks the screen, 44 and 110 columns wide, against `snapshots/NAME.snap`.
    pub fn snapshot(&mut self, name: &str) {
        let size = self.size;
        let screens = [NARROW, WIDE].map(|Size { width, height }| {
            format!("{:=<1$}\n{2}", format!("{width}x{height} "), width.into(), self.resize(width, height).screen())
        });
        self.size = size;
        let screens = screens.join("\n").replace(env!("CARGO_PKG_VERSION"), "x.y.z");
        let folder = concat!(env!("CARGO_MANIFEST_DIR"), "/snapshots");
        insta::with_settings!({snapshot_path => folder, prepend_module_to_snapshot => false, omit_expression => true}, {
            insta::assert_snapshot!(name, screens);
        });
    }
}
