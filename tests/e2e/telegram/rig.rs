//! `pim serve` in a scratch home, between the scripted model and the stand-in for Telegram.

use std::fs::OpenOptions;
use std::ops::Deref;
use std::process::{Child, Stdio};

use super::standin::{Shown, TOKEN, Telegram};
use crate::support::*;

/// The user, and so the id of their direct chat.
pub const ME: i64 = 7;
pub const GROUP: i64 = -100;
pub const CONFIG: &str = "~/.pim/telegram/config.json";

pub struct Rig {
    pub home: Home,
    pub telegram: Telegram,
    pub process: Option<Child>,
}

impl Deref for Rig {
    type Target = Telegram;

    fn deref(&self) -> &Telegram {
        &self.telegram
    }
}

impl Rig {
    /// Not yet running. Unless scripted, the model answers `re: ` and the last prompt.
    pub fn new() -> Self {
        let rig = Self { home: Home::new(), telegram: Telegram::start(), process: None };
        rig.home.server.respond(|request| Reply::text(format!("re: {}", request.last_prompt())).into());
        rig.home.write(CONFIG, json!({ "token": TOKEN, "allow": [ME, GROUP], "apiUrl": rig.origin }).to_string());
        rig
    }

    pub fn started() -> Self {
        Self::new().start()
    }

    pub fn configure(&self, key: &str, value: Value) {
        let mut config = self.home.read_json(CONFIG);
        config[key] = value;
        std::fs::rename(self.home.write("~/draft", config.to_string()), self.home.file(CONFIG)).unwrap();
    }

    pub fn start(mut self) -> Self {
        self.launch(self.home.pim(&["serve", "--surfaces", "telegram"]));
        self
    }

    pub fn launch(&mut self, mut command: std::process::Command) {
        let log = OpenOptions::new().create(true).append(true).open(self.home.file("~/log")).unwrap();
        self.process = Some(command.stdin(Stdio::null()).stdout(log.try_clone().unwrap()).stderr(log).spawn().unwrap());
    }

    pub fn pid(&self) -> u32 {
        self.process.as_ref().expect("the bot is not running").id()
    }

    /// It must end by itself, and succeed.
    #[track_caller]
    pub fn wait_for_exit(&mut self) {
        assert_eq!(exit_code(self.process.as_mut().expect("the bot is not running")), Some(0));
    }

    /// With SIGKILL.
    pub fn kill(&mut self) {
        if let Some(mut process) = self.process.take() {
            _ = process.kill();
            process.wait().unwrap();
        }
    }

    /// Waits until the direct chat is owed nothing, so that a kill repeats no message.
    pub fn stop(&mut self) {
        wait_until("the outbox is empty", || {
            self.home.read_json("~/.pim/telegram/queue/7-main.json")["outbox"] == json!([])
        });
        self.kill();
    }

    pub fn restarted(mut self) -> Self {
        self.stop();
        self.start()
    }

    pub fn say(&self, text: &str) {
        self.say_in(ME, ME, text);
    }

    pub fn say_in(&self, chat: i64, sender: i64, text: &str) {
        self.send(chat, sender, json!({ "text": text }));
    }

    pub fn send(&self, chat: i64, sender: i64, fields: Value) {
        self.deliver([self.message(chat, sender, fields)]);
    }

    /// Says `text`, and waits for an answer that holds `words`.
    #[track_caller]
    pub fn ask(&self, text: &str, words: &str) -> Shown {
        self.say(text);
        self.expect(words)
    }

    pub fn press(&self, message: &Shown, label: &str) {
        self.press_as(ME, message, label);
    }

    /// Waits until the bot has taken in every update.
    pub fn taken(&self) {
        self.until("the bot's confirmation", |state| (state.confirmed == state.updates.len()).then_some(()));
    }

    /// The prompt that each request to the model ended with.
    pub fn prompts(&self) -> Vec<String> {
        self.home
            .server
            .requests()
            .iter()
            .filter_map(|request| request.messages().pop().filter(|(role, _)| role == "user"))
            .map(|(_, text)| text)
            .collect()
    }

    /// The user's side of the history in the last request.
    pub fn history(&self) -> Vec<String> {
        self.home.server.last_request().texts_of("user")
    }

    pub fn log(&self) -> String {
        self.home.read("~/log")
    }
}

impl Drop for Rig {
    fn drop(&mut self) {
        self.kill();
        if std::thread::panicking() {
            eprintln!("{}", std::fs::read_to_string(self.home.file("~/log")).unwrap_or_default());
        } else {
            assert_eq!(self.state().offences, [""; 0]);
        }
    }
}
