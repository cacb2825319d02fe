//! `pim telegram setup`: checks a token, and pairs a chat by a code that only this terminal has seen.

use std::io::{self, IsTerminal, Write};
use std::time::Duration;

use anyhow::{Context, Result, anyhow};
use serde_json::{Value, json};

use super::api::{Api, Fault};
use super::incoming::{Arrival, Key, Update};
use super::settings::{self, Flags, Settings};
use super::{commands, intake, store};
use crate::config::{Config, json};
use crate::os::input;
use crate::render::text::one_line;

const CODE_LASTS: Duration = Duration::from_secs(600);

pub async fn setup(config: &Config, flags: &Flags) -> Result<()> {
    let settings = Settings::read(config, flags)?;
    let _claim = store::claim(&flags.folder(config))?;
    let connect = async |token: String| {
        let api = Api::new(config, &settings.api_url, &token)?;
        match api.call("getMe", json!({})).await {
            Ok(me) => Ok(Some((api, token, one_line(me["username"].as_str().unwrap_or_default())))),
            Err(Fault::Refused { code: 401 | 404, .. }) => Ok(None),
            Err(fault) => Err(anyhow!("Cannot reach the Bot API: {fault}")),
        }
    };
    let known =
        match settings.token.clone().filter(|token| flags.token.is_some() || settings::check_token(token).is_ok()) {
            Some(token) => connect(token).await?,
            None => None,
        };
    let connected = if known.is_some() || flags.token.is_some() { known } else { connect(ask_for_token()?).await? };
    let (api, token, name) = connected.context(intake::BAD_TOKEN)?;
    let file = flags.file(config);
    json::update_private(&file, |written| written.insert("token".into(), token.into()))?;

    let code = uuid::Uuid::new_v4().simple().to_string()[..12].to_owned();
    writeln!(
        io::stdout(),
        "The token is @{name}'s. To pair a chat, open https://t.me/{name}?start={code}\n\
         or send this in the chat or group within 10 minutes:\n\n    /start@{name} {code}\n"
    )?;
    let waited = tokio::time::timeout(CODE_LASTS, wait_for(&code, &api, &settings)).await;
    let (key, sender) = waited.ok().context("The code has expired. Run pim telegram setup again.")??;
    json::update(&file, |written| {
        let mut allow = written.get("allow").and_then(Value::as_array).cloned().unwrap_or_default();
        for id in [key.chat, sender].map(Value::from) {
            allow.extend((!allow.contains(&id)).then_some(id));
        }
        written.insert("allow".into(), allow.into());
    })?;
    writeln!(
        io::stdout(),
        "Paired chat {} and user {sender} in {}. Start the bot with: pim serve",
        key.chat,
        file.display()
    )?;
    say(&api, key, "Paired. I answer here while pim serve is running.").await;
    commands::register(&api, &[]).await.map(drop)
}

fn ask_for_token() -> Result<String> {
    const REQUEST: &str = "Make a bot with @BotFather in Telegram, and paste its token: ";
    let typed = match io::stdin().is_terminal() {
        true => rpassword::prompt_password(REQUEST)?,
        false => input::read_answer().context("Cannot read the token")?,
    };
    Ok(typed.trim().into())
}

/// The chat that the code arrives in, and who sent it.
async fn wait_for(code: &str, api: &Api, settings: &Settings) -> Result<(Key, i64)> {
    api.call("deleteWebhook", json!({})).await?;
    let mut offset = None;
    loop {
        let updates = match api.updates(offset).await {
            Err(fault @ (Fault::Unreachable(_) | Fault::Flood(_))) => {
                tokio::time::sleep(fault.pause(2)).await;
                continue;
            }
            updates => updates.context("Cannot wait for the code. Stop any other program that uses this token")?,
        };
        for update in updates {
            offset = update["update_id"].as_i64().map(|id| id + 1);
            let Some(Update { key, sender: Some(sender), arrival: Arrival::Message(message) }) = Update::read(&update)
            else {
                continue;
            };
            if message.text.split_whitespace().last() == Some(code) {
                // Or the bot would get the code as its first message.
                _ = api.call("getUpdates", json!({ "offset": offset, "limit": 1 })).await;
                return Ok((key, sender));
            }
            if settings.admits(key.chat, Some(sender)) {
                say(api, key, "pim is being set up, so a message of yours was not run. Send it again later.").await;
            }
        }
    }
}

async fn say(api: &Api, key: Key, text: &str) {
    _ = api.call("sendMessage", key.address(json!({ "text": text }))).await;
}
