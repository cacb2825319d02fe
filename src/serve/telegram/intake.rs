//! Polls for updates, turns away strangers, and writes the rest down. Nothing here waits for a chat.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, bail};
use serde_json::{Value, json};
use tokio::time::{Instant, sleep};

use super::api::{Api, Fault};
use super::chat::Chat;
use super::incoming::{Arrival, Message, Update};
use super::ledger::{Content, Letter, Place, Work};
use super::{Bot, commands, jobs, questions, warn};
use crate::os::Locked;

const MOST_WAITING: usize = 100;
const AFTER_A_FAILED_WRITE: Duration = Duration::from_secs(5);
pub const BAD_TOKEN: &str =
    "Telegram does not know this bot token. Get one from @BotFather and run: pim telegram setup";

/// Counts the failures in a row, and logs each cause once.
#[derive(Default)]
struct Outage {
    failures: u32,
    cause: String,
}

impl Outage {
    async fn sit_out(&mut self, api: &Api, fault: Fault) -> Result<()> {
        let cause = match &fault {
            Fault::Refused { code: 401 | 404, .. } => bail!(BAD_TOKEN),
            Fault::Refused { code: 409, .. } if fault.says("webhook") => {
                _ = api.call("deleteWebhook", json!({})).await;
                "A webhook was set for this bot, so pim removes it".into()
            }
            Fault::Refused { code: 409, .. } => "Another program polls with this token. Stop that one".into(),
            other => other.to_string(),
        };
        if self.cause != cause {
            warn(format!("{cause}. pim keeps trying."));
        }
        sleep(fault.pause(self.failures)).await;
        *self = Self { failures: self.failures + 1, cause };
        Ok(())
    }
}

/// The bot's name. The network may come up later than the daemon.
pub async fn introduce(api: &Api) -> Result<String> {
    let mut outage = Outage::default();
    loop {
        match api.call("getMe", json!({})).await {
            Ok(me) => return Ok(me["username"].as_str().unwrap_or_default().into()),
            Err(fault) => outage.sit_out(api, fault).await?,
        }
    }
}

pub async fn poll(bot: &Arc<Bot>, username: &str) -> Result<()> {
    let (mut offset, mut outage) = (None, Outage::default());
    loop {
        let updates = match bot.api.updates(offset).await {
            Ok(updates) => updates,
            Err(fault) => {
                outage.sit_out(&bot.api, fault).await?;
                continue;
            }
        };
        outage = Outage::default();
        // After a quiet week the ids start anew, and an old offset would discard them.
        offset = None;
        for update in &updates {
            if let Err(error) = take(bot, username, update) {
                warn(format!("{error:#}. Telegram keeps the message until this is mended."));
                sleep(AFTER_A_FAILED_WRITE).await;
                break;
            }
            offset = update["update_id"].as_i64().map(|id| id + 1);
        }
    }
}

fn take(bot: &Arc<Bot>, username: &str, update: &Value) -> Result<()> {
    let Some(Update { key, sender, arrival }) = Update::read(update) else { return Ok(()) };
    let command = if let Arrival::Message(message) = &arrival { message.command() } else { None };
    if command.and_then(|(_, to, _)| to).is_some_and(|to| !to.eq_ignore_ascii_case(username)) {
        return Ok(());
    }
    if !bot.settings().admits(key.chat, sender) {
        if matches!(command, Some(("chatid", ..))) && bot.pace.locked().take(key.chat, Instant::now()).is_ok() {
            bot.hint(key.chat, "sendMessage", key.address(json!({ "text": commands::ids(key, sender) })));
        }
        return Ok(());
    }
    let (chat, origin) = (bot.chat(key), update["update_id"].to_string());
    match arrival {
        Arrival::Message(message) => take_message(&chat, origin, sender, message),
        Arrival::Press { query, message, data } => {
            let (command, argument) = data.split_once(':').unwrap_or((&data, ""));
            let mut complaint = None;
            if command == questions::BUTTON {
                complaint = questions::press(&chat, argument).err();
            } else {
                let work = Work::Press { message, command: command.into(), argument: argument.into() };
                enqueue(&chat, origin, sender, message, work)?;
            }
            bot.hint(key.chat, "answerCallbackQuery", json!({ "callback_query_id": query, "text": complaint }));
            Ok(())
        }
    }
}

fn take_message(chat: &Arc<Chat>, origin: String, sender: Option<i64>, message: Message) -> Result<()> {
    let Some((question, answer)) = questions::answered_by(chat, &message) else {
        return enqueue(chat, origin, sender, message.id, Work::Message(message));
    };
    // Only the update's id is written down, since the answer may be a secret.
    let mut is_new = false;
    chat.accept(origin, |_| is_new = true)?;
    if is_new {
        questions::answer_in_words(chat, &question, answer, message.id);
    }
    Ok(())
}

fn enqueue(chat: &Arc<Chat>, origin: String, sender: Option<i64>, message: i64, work: Work) -> Result<()> {
    let waits = jobs::waits_its_turn(&work);
    let is_running = chat.loaded().is_some_and(|link| link.is_busy());
    chat.accept(origin, |ledger| {
        let ahead = ledger.jobs.iter().filter(|job| jobs::waits_its_turn(&job.work)).count();
        if waits && ahead >= MOST_WAITING {
            let title = work.title();
            ledger.post(Letter::plain(&format!(
                "{MOST_WAITING} messages are waiting, so {title} was not taken. Send it later."
            )));
        } else if ledger.add(sender, work) && waits && (ahead > 0 || is_running) {
            ledger.post([Letter::new(Content::Eyes, Place::Message(message))]);
        }
    })
}
