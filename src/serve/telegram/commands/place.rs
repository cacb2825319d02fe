//! The commands that say which session a chat is in, and in which folder.

use anyhow::{Context, Result, ensure};

use super::{Call, tag};
use crate::hub::Live;
use crate::os::paths;
use crate::render::text::{clip, one_line};
use crate::serve::telegram::ledger::Letter;

const MOST_BUTTONS: usize = 20;

pub async fn cd(call: &Call<'_>) -> Result<Vec<Letter>> {
    let (chat, home) = (call.chat, call.chat.bot.daemon.hub.config().env.home());
    if call.argument.is_empty() {
        let cwd = if chat.choices().attached.is_some() { chat.link().await?.state().cwd.clone() } else { chat.cwd() };
        return Ok(call.say(&format!("Folder: {}", cwd.display())));
    }
    let folder = paths::resolve(call.argument.trim_matches(['"', '\'', '“', '”']), &chat.cwd(), &home);
    ensure!(folder.is_dir(), "There is no folder {}. Nothing was changed.", folder.display());
    chat.leave(|choices| (choices.cwd, choices.session_path, choices.attached) = (Some(folder.clone()), None, None))
        .await?;
    Ok(call.say(&format!("Folder: {}\nThis is a new session.", folder.display())))
}

pub async fn clear(call: &Call<'_>) -> Result<Vec<Letter>> {
    if call.argument.is_empty() {
        let buttons = vec![("Clear".into(), "clear:yes".into()), ("Keep".into(), "clear:no".into())];
        return Ok(call.offer("Start a new session? This one stays in the list of sessions.", buttons));
    }
    if call.position_in(&["yes", "no"])? == 1 {
        return Ok(call.say("The session was kept."));
    }
    call.chat.leave(|choices| (choices.session_path, choices.attached) = (None, None)).await?;
    Ok(call.say("This is a new session."))
}

pub fn temporary(call: &Call<'_>) -> Result<Vec<Letter>> {
    const NAMES: [&str; 2] = ["off", "on"];
    if !call.argument.is_empty() {
        let is_on = call.position_in(&NAMES)? == 1;
        call.chat.choose(|choices| choices.temporary = is_on)?;
    }
    let current = NAMES[usize::from(call.chat.choices().temporary)];
    let text = format!("Temporary: {current}\nWhile it is on, each message gets a fresh session that is not saved.");
    Ok(call.offer_values(&text, "temporary", &NAMES, current))
}

pub async fn attach(call: &Call<'_>) -> Result<Vec<Letter>> {
    let (chat, query) = (call.chat, call.argument);
    let mut live: Vec<Live> = chat.bot.daemon.live().borrow().clone();
    let own = chat.choices().session_path;
    live.retain(|session| Some(&session.file) != own.as_ref());
    ensure!(!live.is_empty(), "No other session is open. Start pim in a terminal first.");
    let home = chat.bot.daemon.hub.config().env.home();
    let title = |session: &Live| {
        let name = session
            .name
            .clone()
            .unwrap_or_else(|| session.id.chars().skip(session.id.len().saturating_sub(8)).collect());
        format!("{} · {}", clip(&one_line(&name), 30), paths::with_tilde(&session.cwd, &home))
    };
    if !query.is_empty() {
        let is_named = |session: &Live| title(session).to_lowercase().contains(&query.to_lowercase());
        live.retain(|session| tag(&session.id) == query || session.id.starts_with(query) || is_named(session));
        ensure!(!live.is_empty(), "That session is not open. /attach alone lists those that are.");
    }
    let ([session], false) = (&live[..], query.is_empty()) else {
        // The daemon's own sessions, such as other chats', come last.
        live.sort_by_key(|session| session.pid == std::process::id());
        let button = |session: &Live| {
            (
                format!("{}{}", if session.running { "⏳ " } else { "" }, title(session)),
                format!("attach:{}", tag(&session.id)),
            )
        };
        return Ok(call.offer("Which session?", live.iter().take(MOST_BUTTONS).map(button).collect()));
    };
    chat.leave(|choices| choices.attached = Some(session.file.clone())).await?;
    if let Err(error) = chat.link().await {
        chat.leave(|choices| choices.attached = None).await?;
        return Err(error).context("The session could not be joined");
    }
    Ok(call.say(&format!("Joined {}. /detach leaves it.", title(session))))
}

pub async fn detach(call: &Call<'_>) -> Result<Vec<Letter>> {
    ensure!(call.chat.choices().attached.is_some(), "This chat is in its own session already.");
    call.chat.leave(|choices| choices.attached = None).await?;
    Ok(call.say("Back in this chat's own session."))
}
