//! The Telegram bot: one more client of the engine.
//!
//! `intake` polls, and writes each update to its chat's `ledger` before Telegram is told to forget it. `jobs` takes
//! them from there in turn, a `link` follows the session's events, and `courier` delivers what they post.

mod afar;
mod api;
mod chat;
mod choices;
mod commands;
mod courier;
mod errand;
mod feature;
mod incoming;
mod intake;
mod jobs;
mod ledger;
mod link;
mod markup;
mod pace;
mod picture;
mod progress;
mod prompt;
mod questions;
mod send_file;
mod settings;
mod setup;
mod store;
mod tasks;

use std::collections::HashMap;
use std::fmt::Display;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use anyhow::{Result, ensure};
use serde_json::Value;
use tokio::sync::Notify;
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

pub use self::afar::FromAfar;
use self::api::{Api, Fault};
use self::chat::Chat;
use self::choices::AllChoices;
use self::incoming::Key;
use self::ledger::Ledger;
use self::pace::Pace;
use self::settings::Settings;
pub use self::settings::{Flags, TOKEN_VARIABLE};
pub use self::setup::setup;
use self::tasks::Tasks;
use crate::os::Locked;
use crate::serve::daemon::{Daemon, log};

/// How many chats keep their session in memory, besides those that are busy.
const MOST_LOADED: usize = 16;
/// How long answers may still go out once the daemon stops.
const LAST_WORDS: Duration = Duration::from_secs(3);

/// What all chats share.
struct Bot {
    daemon: Daemon,
    flags: Flags,
    folder: PathBuf,
    api: Api,
    settings: Mutex<Arc<Settings>>,
    choices: Mutex<AllChoices>,
    chats: Mutex<HashMap<Key, Arc<Chat>>>,
    pace: Mutex<Pace>,
    tasks: Mutex<Tasks>,
    rescheduled: Notify,
    ended: CancellationToken,
}

/// Runs the bot until the daemon stops.
pub async fn run(daemon: Daemon) -> Result<()> {
    let (config, options) = (daemon.hub.config(), &daemon.options);
    let flags = options.telegram.clone();
    let (settings, folder) = (Settings::read(&config, &flags)?, flags.folder(&config));
    let Some(token) = &settings.token else {
        let is_wanted = options.surfaces.is_some() || flags.file(&config).exists();
        ensure!(!is_wanted, "There is no bot token. Run: pim telegram setup");
        return Ok(());
    };
    let api = Api::new(&config, &settings.api_url, token)?;
    let _claim = store::claim(&folder)?;
    let admits = if settings.allow.is_empty() { ", but \"allow\" is empty, so it admits nobody" } else { "" };
    let bot = Arc::new(Bot {
        choices: AllChoices::load(folder.join("state.json"))?.into(),
        tasks: Tasks::load(folder.join("tasks")).into(),
        settings: Arc::new(settings).into(),
        chats: Mutex::default(),
        pace: Mutex::default(),
        rescheduled: Notify::new(),
        ended: CancellationToken::new(),
        daemon,
        flags,
        folder,
        api,
    });
    let _ending = bot.ended.drop_guard_ref();
    for (name, mut ledger) in store::load_all::<Ledger>(&bot.folder.join("queue")) {
        let Some(key) = Key::parse(&name) else { continue };
        ledger.recover();
        let chat = Chat::start(&bot, key, ledger);
        bot.chats.locked().insert(key, chat);
    }
    // A page that was left open comes back sooner than Telegram answers.
    let patron = bot.clone();
    bot.daemon.hub.set_patron(move |file| {
        let key = patron.choices.locked().whose(file).filter(|_| !patron.ended.is_cancelled())?;
        patron.chat(key).hub().ok()
    });
    let Some(username) = bot.daemon.stopping.run_until_cancelled(intake::introduce(&bot.api)).await.transpose()? else {
        return Ok(());
    };
    // The list for `/attach` starts to fill when it is first asked for.
    bot.daemon.live();
    warn(format!("@{username} is listening{admits}."));
    bot.chats.locked().values().for_each(jobs::start_due);
    bot.spawn(tasks::keep_time(bot.clone()));
    bot.daemon.stopping.run_until_cancelled(intake::poll(&bot, &username)).await.transpose()?;
    _ = tokio::time::timeout(LAST_WORDS, bot.quiet()).await;
    Ok(())
}

impl Bot {
    /// `work` ends with the bot. The ledger then tells the next start what was left undone.
    fn spawn(&self, work: impl Future<Output = ()> + Send + 'static) {
        let ended = self.ended.clone();
        tokio::spawn(async move {
            tokio::select! {
                biased;
                () = ended.cancelled() => {}
                () = work => {}
            }
        });
    }

    async fn quiet(&self) {
        let is_busy = |ledger: &Ledger| !ledger.outbox.is_empty() || ledger.jobs.iter().any(|job| job.started);
        while self.chats.locked().values().any(|chat| chat.read(is_busy)) {
            tokio::time::sleep(LAST_WORDS / 100).await;
        }
    }

    /// The file is read each time, so that a change to who is allowed needs no restart.
    fn settings(&self) -> Arc<Settings> {
        let (mut settings, config) = (self.settings.locked(), self.daemon.hub.config());
        *settings = Arc::new(Settings::read(&config, &self.flags).unwrap_or_else(|error| {
            warn(format!("{error:#} The last good settings stay, for the ids that the file still has."));
            settings.narrowed(&config, &self.flags)
        }));
        settings.clone()
    }

    fn chat(self: &Arc<Self>, key: Key) -> Arc<Chat> {
        self.chats.locked().entry(key).or_insert_with(|| Chat::start(self, key, Ledger::default())).clone()
    }

    fn unload_idle_sessions(&self) {
        let mut loaded: Vec<_> =
            self.chats.locked().values().filter_map(|chat| Some((chat.last_used()?, chat.clone()))).collect();
        loaded.sort_by_key(|(used, _)| std::cmp::Reverse(*used));
        loaded.iter().skip(MOST_LOADED).for_each(|(_, chat)| chat.unload_if_idle());
    }

    /// A call that is worth nothing later, so it is tried once, and not at all during a pause.
    fn hint(self: &Arc<Self>, chat: i64, method: &'static str, params: Value) {
        let bot = self.clone();
        self.spawn(async move {
            let is_free = bot.pace.locked().held_for(chat, Instant::now()).is_zero();
            if is_free && let Err(Fault::Flood(pause)) = bot.api.call(method, params).await {
                bot.pace.locked().hold(chat, Instant::now() + pause);
            }
        });
    }
}

fn warn(text: impl Display) {
    log(&format!("Telegram: {text}"));
}
