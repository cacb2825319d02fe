//! A chat's session that runs in another process, such as a terminal.
//!
//! The bot [`Join`]s it, which wakes the feature that every session has for this, [`FromAfar`]. Its tools send their
//! errands to the bot as events, and the bot answers with commands.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use anyhow::{Context, Result, anyhow};
use async_trait::async_trait;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tokio::sync::oneshot;

use super::chat::Chat;
use super::errand::{Errand, Reach};
use super::feature::InTelegram;
use super::warn;
use crate::config::Config;
use crate::engine::{Availability, Feature, Host, SessionHandle, Timing, Tool, WeakHost};
use crate::os::Locked;
use crate::protocol::{AssistantMessage, Command, Delivery, Input, SessionState};

/// The method of the commands and of the events.
pub const METHOD: &str = "telegram.chat";
/// A bot that was killed has not said that it leaves.
const PATIENCE: Duration = Duration::from_secs(30);

/// What the bot tells the session.
#[derive(Serialize, Deserialize)]
enum Word {
    Join { id: u32, instructions: PathBuf },
    Done { number: u32, outcome: Result<String, String> },
    Leave { id: u32 },
}

#[derive(Serialize, Deserialize)]
struct Order {
    number: u32,
    errand: Errand,
}

/// Sends `word` at once.
fn say(session: &SessionHandle, word: &Word) -> impl Future<Output = Result<Value>> + use<> {
    let params = serde_json::to_value(word).unwrap_or_default();
    session.ask(Command::Extension { method: METHOD.to_owned(), params })
}

/// The bot's side. The session has the chat's instructions and tools until this is dropped.
pub struct Join {
    id: u32,
    chat: Arc<Chat>,
    session: SessionHandle,
}

impl Join {
    /// `None` if the session runs in this process, where it has them from its start.
    pub async fn new(chat: &Arc<Chat>, session: &SessionHandle, state: &SessionState) -> Option<Self> {
        state.file.as_ref().filter(|file| chat.bot.daemon.hub.is_guest_at(file))?;
        let id = fastrand::u32(..);
        let joined = say(session, &Word::Join { id, instructions: chat.instructions_file() }).await;
        _ = joined.inspect_err(|error| warn(format!("A session did not take the tools of its chat: {error:#}")));
        Some(Self { id, chat: chat.clone(), session: session.clone() })
    }

    /// Takes the parameters of an event of [`METHOD`].
    pub fn carry_out(&self, order: &Value) {
        let Ok(Order { number, errand }) = Order::deserialize(order) else { return };
        let (chat, session) = (self.chat.clone(), self.session.clone());
        self.chat.bot.spawn(async move {
            let outcome = errand.carry_out(&chat).await.map_err(|error| format!("{error:#}"));
            _ = say(&session, &Word::Done { number, outcome }).await;
        });
    }
}

impl Drop for Join {
    fn drop(&mut self) {
        drop(say(&self.session, &Word::Leave { id: self.id }));
    }
}

/// The way from a session's tools to the bot that has joined.
pub struct Line {
    id: u32,
    host: WeakHost,
    waiting: Mutex<HashMap<u32, oneshot::Sender<Result<String, String>>>>,
}

impl Line {
    pub async fn send(&self, errand: Errand) -> Result<String> {
        let (number, (answer, outcome)) = (fastrand::u32(..), oneshot::channel());
        let order = serde_json::to_value(Order { number, errand })?;
        self.waiting.locked().insert(number, answer);
        self.host.upgrade()?.show(METHOD, order);
        let outcome = tokio::time::timeout(PATIENCE, outcome).await.ok().and_then(Result::ok);
        self.waiting.locked().remove(&number);
        outcome
            .context("The Telegram bot did not answer. Tell the user that it may have stopped.")?
            .map_err(|why| anyhow!(why))
    }
}

/// The session's side. It adds nothing until a bot joins.
#[derive(Default)]
pub struct FromAfar(Mutex<Option<(Arc<Line>, Arc<InTelegram>)>>);

impl FromAfar {
    fn chat(&self) -> Option<Arc<InTelegram>> {
        self.0.locked().as_ref().map(|(_, chat)| chat.clone())
    }

    fn hear(&self, word: Word, host: &Host) {
        match word {
            Word::Join { id, instructions } => {
                let line = Arc::new(Line { id, host: host.downgrade(), waiting: Mutex::default() });
                let chat = InTelegram::new(Reach::Afar(line.clone()), instructions);
                *self.0.locked() = Some((line, Arc::new(chat)));
                host.refit();
            }
            Word::Done { number, outcome } => {
                let waiter = self.0.locked().as_ref().and_then(|(line, _)| line.waiting.locked().remove(&number));
                _ = waiter.map(|waiter| waiter.send(outcome));
            }
            Word::Leave { id } => {
                let left = self.0.locked().take_if(|(line, _)| line.id == id);
                if let Some((line, _)) = left {
                    line.waiting.locked().clear();
                    host.refit();
                }
            }
        }
    }
}

#[async_trait]
impl Feature for FromAfar {
    fn name(&self) -> &str {
        "telegram"
    }

    fn summary(&self) -> &str {
        "The instructions, files and tasks of a Telegram chat that joins"
    }

    fn availability(&self, _: &Config) -> Availability {
        Availability::Always
    }

    fn tools(&self) -> Vec<Arc<dyn Tool>> {
        self.chat().map(|chat| chat.tools()).unwrap_or_default()
    }

    /// A web server's session has a `send_file` of its own, whose files would not reach the chat.
    fn wants_tool(&self, tool: &dyn Tool) -> Option<bool> {
        let is_namesake = |own: &Arc<dyn Tool>| own.name() == tool.name() && !std::ptr::addr_eq(&**own, tool);
        (tool.is_built_in() && self.tools().iter().any(is_namesake)).then_some(false)
    }

    fn prompt_section(&self) -> Option<String> {
        self.chat()?.prompt_section()
    }

    async fn serve(&self, method: &str, params: &Value, host: &Host) -> Option<Result<Value>> {
        let word = (method == METHOD).then(|| Word::deserialize(params))?;
        Some(word.map(|word| self.hear(word, host)).map(|()| json!(true)).map_err(Into::into))
    }

    async fn on_input(&self, input: Input, _: Option<Delivery>, host: &Host) -> Option<Input> {
        self.chat().inspect(|chat| chat.reread(host));
        Some(input)
    }

    async fn turn_end(&self, _: &AssistantMessage, _: Timing, host: &Host) {
        self.chat().inspect(|chat| chat.reread(host));
    }
}
