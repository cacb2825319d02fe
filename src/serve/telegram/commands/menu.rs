//! The list of commands: as `/help` shows it, and as the menu in Telegram's apps.

use anyhow::{Context, Result};
use serde_json::{Value, json};

use super::{Call, OWN};
use crate::protocol::{Command, SlashCommand};
use crate::render::text::one_line;
use crate::serve::telegram::api::Api;
use crate::serve::telegram::ledger::Letter;
use crate::serve::telegram::markup::head;
use crate::view::typed::is_listed;

const MOST_IN_A_MENU: usize = 100;

/// A name as Telegram allows it: `skill:code-review` is `skill_code_review`.
pub fn spelled(name: &str) -> String {
    name.chars().map(|c| if c.is_ascii_alphanumeric() { c.to_ascii_lowercase() } else { '_' }).take(32).collect()
}

/// Names and descriptions, the bot's own first.
fn listed(of_session: &[SlashCommand]) -> Vec<(String, String)> {
    let mut all: Vec<(String, String)> = OWN.map(|(name, about)| (name.into(), about.into())).into();
    for SlashCommand { name, description, .. } in of_session.iter().filter(|it| is_listed(it, of_session, "")) {
        let (name, about) = (spelled(name), one_line(description));
        if all.iter().all(|(taken, _)| *taken != name) {
            all.push((name.clone(), if about.is_empty() { name } else { head(&about, 100).into() }));
        }
    }
    all
}

/// The bot's own commands are of most use when the session does not open.
async fn of_session(call: &Call<'_>) -> Vec<SlashCommand> {
    let Ok(link) = call.chat.link().await else { return Vec::new() };
    link.session.ask(Command::SlashCommands).await.unwrap_or_default()
}

pub async fn help(call: &Call<'_>) -> Result<Vec<Letter>> {
    let lines: String =
        listed(&of_session(call).await).iter().map(|(name, about)| format!("\n/{name} — {about}")).collect();
    Ok(call.say(&format!("Write to me, and I work on it in {}.\n{lines}", call.chat.cwd().display())))
}

/// Gives the number of commands in the menu.
pub async fn register(api: &Api, of_session: &[SlashCommand]) -> Result<usize> {
    let entry = |(name, about)| json!({ "command": name, "description": about });
    let commands: Vec<Value> = listed(of_session).into_iter().take(MOST_IN_A_MENU).map(entry).collect();
    for scope in ["default", "all_private_chats", "all_group_chats"] {
        let params = json!({ "commands": commands, "scope": { "type": scope } });
        api.call("setMyCommands", params).await.context("The menu was not registered. Send /commands to try again")?;
    }
    Ok(commands.len())
}

pub async fn renew(call: &Call<'_>) -> Result<Vec<Letter>> {
    let (api, chat) = (&call.chat.bot.api, call.chat.key.chat);
    let count = register(api, &of_session(call).await).await?;
    // A menu of the chat's own would hide the new one.
    for scope in ["chat"].into_iter().chain((chat < 0).then_some("chat_administrators")) {
        api.call("deleteMyCommands", json!({ "scope": { "type": scope, "chat_id": chat } })).await?;
    }
    Ok(call.say(&format!("The menu has {count} commands.")))
}
