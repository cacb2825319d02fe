//! The bot's own commands. Any other goes to the session, like a slash command in the terminal.

mod menu;
mod model;
mod place;

use std::sync::Arc;

use anyhow::{Context, Result, bail};
use sha2::{Digest, Sha256};

pub use self::menu::register;
pub use self::model::restore_model;
use super::chat::Chat;
use super::choices::Logs;
use super::incoming::Key;
use super::ledger::{Letter, Place, RESTART_SLOT};
use super::{jobs, markup, questions};
use crate::os::spelling::did_you_mean;
use crate::protocol::{Command, CompactionResult, Message, SlashCommand, SlashSource};
use crate::render::amount::{count, tokens};
use crate::serve::update::Outcome;

/// Name and description.
const OWN: [(&str, &str); 15] = [
    ("cancel", "Stop what is running"),
    ("clear", "Start a new session"),
    ("model", "Show or choose the model"),
    ("effort", "Choose how hard the model thinks"),
    ("cd", "Show or change the folder"),
    ("compact", "Summarise older messages to make room"),
    ("usage", "Show context and cost"),
    ("logs", "Choose how much progress is shown"),
    ("temporary", "Use a fresh session for each message"),
    ("attach", "Join a session that is running elsewhere"),
    ("detach", "Go back to this chat's own session"),
    ("chatid", "Show the ids of this chat and of you"),
    ("commands", "Register the menu of commands"),
    ("update", "Update pim and restart it"),
    ("help", "List the commands"),
];

pub struct Call<'a> {
    pub chat: &'a Arc<Chat>,
    pub job: u64,
    pub sender: Option<i64>,
    pub argument: &'a str,
    /// The message whose button was pressed. The answer takes its place.
    pub menu: Option<i64>,
}

impl Call<'_> {
    fn say(&self, text: &str) -> Vec<Letter> {
        self.offer(text, Vec::new())
    }

    fn offer(&self, text: &str, buttons: Vec<(String, String)>) -> Vec<Letter> {
        Letter::of(markup::plain(text), self.menu.map_or(Place::New, Place::Message), buttons)
    }

    /// A button for each of `values`, which runs `/command value`.
    fn offer_values(&self, text: &str, command: &str, values: &[&str], current: &str) -> Vec<Letter> {
        let button = |value: &&str| (ticked(value, *value == current), format!("{command}:{value}"));
        self.offer(text, values.iter().map(button).collect())
    }

    fn position_in(&self, values: &[&str]) -> Result<usize> {
        let position = values.iter().position(|value| value.eq_ignore_ascii_case(self.argument));
        position
            .with_context(|| format!("\"{}\" is not a choice here. Use one of: {}.", self.argument, values.join(", ")))
    }
}

fn ticked(label: &str, is_current: bool) -> String {
    format!("{}{label}", if is_current { "✓ " } else { "" })
}

/// Stands for a name of any length in the 64 bytes of a button.
fn tag(name: &str) -> String {
    format!("#{:.16x}", Sha256::digest(name))
}

/// Whether the command changes nothing that a run depends on.
pub fn runs_at_once(name: &str, argument: &str) -> bool {
    match name {
        "cancel" | "stop" | "chatid" | "usage" | "help" | "start" | "commands" | "logs" => true,
        "cd" | "clear" | "model" | "effort" | "temporary" | "attach" => argument.is_empty(),
        _ => false,
    }
}

/// Whether it waits for a run that began elsewhere. A feature's command does not: it may be what ends that run.
pub fn needs_rest(name: &str) -> bool {
    matches!(name, "cd" | "clear" | "model" | "effort" | "compact")
}

pub async fn run(name: &str, call: Call<'_>) -> Result<Vec<Letter>> {
    match name {
        "cancel" | "stop" => cancel(&call).await,
        "chatid" => Ok(call.say(&ids(call.chat.key, call.sender))),
        "help" | "start" => menu::help(&call).await,
        "commands" => menu::renew(&call).await,
        "model" => model::choose(&call).await,
        "effort" => model::effort(&call).await,
        "cd" => place::cd(&call).await,
        "clear" => place::clear(&call).await,
        "temporary" => place::temporary(&call),
        "attach" => place::attach(&call).await,
        "detach" => place::detach(&call).await,
        "compact" => compact(&call).await,
        "usage" => usage(&call).await,
        "logs" => logs(&call),
        "update" => update(&call).await,
        _ => {
            let name = of_session(call.chat, name).await?.name;
            let link = call.chat.link().await?;
            let shown: Option<String> =
                link.session.ask(Command::Slash { name, arguments: call.argument.into() }).await?;
            Ok(Letter::markdown(&shown.unwrap_or_default()))
        }
    }
}

/// The name that the engine expands, if `written` is no command but the start of a prompt.
pub async fn template_or_skill(chat: &Arc<Chat>, written: &str) -> Result<Option<String>> {
    if OWN.iter().any(|(name, _)| *name == written) || runs_at_once(written, "") {
        return Ok(None);
    }
    let command = of_session(chat, written).await?;
    Ok(matches!(command.source, SlashSource::Prompt | SlashSource::Skill).then_some(command.name))
}

async fn of_session(chat: &Arc<Chat>, written: &str) -> Result<SlashCommand> {
    let all: Vec<SlashCommand> = chat.link().await?.session.ask(Command::SlashCommands).await?;
    let exact = all.iter().find(|command| command.name == written);
    let Some(found) = exact.or_else(|| all.iter().find(|command| menu::spelled(&command.name) == written)) else {
        let names = OWN.iter().map(|(name, _)| *name).chain(all.iter().map(|command| &*command.name));
        bail!("There is no command /{written}.{} /help lists them.", did_you_mean(written, names));
    };
    Ok(found.clone())
}

pub fn ids(key: Key, sender: Option<i64>) -> String {
    let ids = [("Chat", Some(key.chat)), ("Topic", key.thread), ("You", sender)];
    ids.into_iter().filter_map(|(name, id)| Some(format!("{name}: {}\n", id?))).collect()
}

/// Whatever is stopped says so itself.
async fn cancel(call: &Call<'_>) -> Result<Vec<Letter>> {
    let loaded = call.chat.loaded();
    let link = loaded.as_ref().filter(|link| link.is_busy() || link.state().compacting);
    // A command's question belongs to no run. Left open, it could take the next message for its answer.
    let was_asking =
        link.is_none() && loaded.as_ref().is_some_and(|link| questions::decline(call.chat, &link.state().questions));
    let aborted = link.map(|link| link.session.tell(Command::Abort));
    match (jobs::cancel(call.chat) || was_asking, aborted) {
        (false, None) => Ok(call.say("Nothing is running.")),
        (true, None) => Ok(Vec::new()),
        (_, Some(aborted)) => aborted.await.map(|()| Vec::new()),
    }
}

async fn compact(call: &Call<'_>) -> Result<Vec<Letter>> {
    let link = call.chat.link().await?;
    let instructions = Some(call.argument.to_owned()).filter(|focus| !focus.is_empty());
    let result: CompactionResult = link.session.ask(Command::Compact { instructions }).await?;
    let left: Vec<Arc<Message>> = link.session.ask(Command::Messages).await?;
    let (before, after) = (tokens(result.compaction.tokens_before), tokens(result.estimated_tokens_after));
    Ok(call.say(&format!("Compacted from {before} tokens to about {after}, in {}.", count(left.len(), "message"))))
}

async fn usage(call: &Call<'_>) -> Result<Vec<Letter>> {
    let state = call.chat.link().await?.state();
    let used = state.context_tokens.map_or("?".into(), tokens);
    let window = state.model.as_ref().map_or("?".into(), |model| tokens(model.context_window));
    let (session, chat) = (state.cost, call.chat.choices().cumulative_cost);
    Ok(call
        .say(&format!("Context: {used} of {window} tokens\nThis session: ${session:.4}\nThis chat in all: ${chat:.4}")))
}

fn logs(call: &Call<'_>) -> Result<Vec<Letter>> {
    const NAMES: [&str; 4] = ["off", "tool", "text", "verbose"];
    if !call.argument.is_empty() {
        let level = [Logs::Off, Logs::Tool, Logs::Text, Logs::Verbose][call.position_in(&NAMES)?];
        call.chat.choose(|choices| choices.logs_mode = level)?;
    }
    let current = NAMES[call.chat.choices().logs_mode as usize];
    let text = format!(
        "Logs: {current}\noff shows the answer alone; tool adds calls, text the words between them, and verbose thinking."
    );
    Ok(call.offer_values(&text, "logs", &NAMES, current))
}

async fn update(call: &Call<'_>) -> Result<Vec<Letter>> {
    let (chat, daemon) = (call.chat, call.chat.bot.daemon.clone());
    let notice = |text: &str, place| Letter::of(markup::plain(text), place, Vec::new());
    let slot = format!("building-{}", call.job);
    chat.post(notice("Updating pim. Building it can take some minutes.", Place::Slot(slot.clone())));
    let report = match daemon.update().await {
        Ok(report @ Outcome::Unchanged) => report.to_string(),
        Ok(report) if !daemon.is_supervised() => {
            format!("{report} It is not running as a service, so restart it yourself.")
        }
        Ok(report) => {
            chat.bot.spawn(async move { _ = daemon.restart(false).await });
            let restarting = notice("Restarting as soon as no turn is running.", Place::Slot(RESTART_SLOT.into()));
            return Ok([notice(&report.to_string(), Place::Closing(slot)), restarting].concat());
        }
        Err(error) => format!("{error:#}"),
    };
    Ok(notice(&report, Place::Closing(slot)))
}
