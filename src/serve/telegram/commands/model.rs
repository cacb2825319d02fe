//! `/model` and `/effort`.

use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};

use super::{Call, tag, ticked};
use crate::engine::SessionHandle;
use crate::protocol::{Command, Model, SessionState};
use crate::repo::fuzzy::Fuzzy;
use crate::serve::telegram::chat::Chat;
use crate::serve::telegram::ledger::Letter;
use crate::serve::telegram::link::Role;

const MOST_BUTTONS: usize = 5;

/// The one model that `query` means, or those that it may mean, the likeliest first.
fn matching(mut models: Vec<Arc<Model>>, query: &str) -> Vec<Arc<Model>> {
    let by_key = |model: &Arc<Model>| model.key().eq_ignore_ascii_case(query) || tag(&model.key()) == query;
    let by_id = |model: &Arc<Model>| model.id.eq_ignore_ascii_case(query);
    for is_exact in [&by_key as &dyn Fn(&Arc<Model>) -> bool, &by_id] {
        if models.iter().any(is_exact) {
            models.retain(is_exact);
            return models;
        }
    }
    let mut fuzzy = Fuzzy::new(&query.to_lowercase());
    let mut ranked: Vec<_> = models.into_iter().filter_map(|model| Some((fuzzy.rank(&model.key())?, model))).collect();
    ranked.sort_by_key(|(rank, _)| *rank);
    if matches!(&ranked[..], [(best, _), (next, _), ..] if best.score.0 * 2 >= next.score.0 * 3) {
        ranked.truncate(1);
    }
    ranked.into_iter().map(|(_, model)| model).collect()
}

async fn switch(session: &SessionHandle, model: &Model) -> Result<Arc<Model>> {
    session.ask(Command::SetModel { provider: model.provider.clone(), id: model.id.clone() }).await
}

/// Gives a session the chat's model and effort. One that is gone must not keep the chat from choosing another.
pub async fn restore_model(chat: &Chat, session: &SessionHandle) {
    let choices = chat.choices();
    let wanted = choices.model.or_else(|| chat.bot.settings().model.clone());
    let restore = async {
        let current = session.ask::<SessionState>(Command::State).await?.model.map(|model| model.key());
        if let Some(wanted) = wanted.filter(|wanted| Some(wanted) != current.as_ref()) {
            let [model] = &matching(session.ask(Command::Models).await?, &wanted)[..] else {
                bail!("\"{wanted}\" does not name one available model, so another is used. /model chooses one.");
            };
            if Some(model.key()) != current {
                switch(session, model).await?;
            }
        }
        match choices.thinking_level {
            Some(level) => session.tell(Command::SetThinkingLevel { level }).await,
            None => Ok(()),
        }
    };
    if let Err(error) = restore.await {
        chat.post(Letter::warning(&format!("{error:#}")));
    }
}

pub async fn choose(call: &Call<'_>) -> Result<Vec<Letter>> {
    let (link, query) = (call.chat.link().await?, call.argument);
    let current = link.state().model.as_ref().map(|model| model.key());
    let mut found: Vec<Arc<Model>> = link.session.ask(Command::Models).await?;
    let text = if query.is_empty() {
        let scoped: Vec<Arc<Model>> = link.session.ask(Command::ScopedModels).await?;
        found = if scoped.is_empty() { found } else { scoped };
        found.sort_by_key(|model| Some(model.key()) != current);
        format!("Model: {}\nTo search, send /model and part of a name.", current.as_deref().unwrap_or("none"))
    } else {
        found = matching(found, query);
        ensure!(!found.is_empty(), "No available model matches \"{query}\". /model alone shows some.");
        if let [model] = &found[..] {
            let key = switch(&link.session, model).await?.key();
            call.chat.choose(|choices| {
                choices.model = (link.role == Role::Own).then(|| key.clone()).or(choices.model.take())
            })?;
            return Ok(call.say(&format!("Model: {key}")));
        }
        format!("{} models match \"{query}\".", found.len())
    };
    let button = |key: String| (ticked(&key, Some(&key) == current.as_ref()), format!("model:{}", tag(&key)));
    Ok(call.offer(&text, found.iter().take(MOST_BUTTONS).map(|model| button(model.key())).collect()))
}

pub async fn effort(call: &Call<'_>) -> Result<Vec<Letter>> {
    let link = call.chat.link().await?;
    let state: SessionState = link.session.ask(Command::State).await?;
    let model = state.model.context("There is no model yet. /model chooses one.")?;
    ensure!(model.reasoning, "{} does not think, so there is no effort to choose.", model.key());
    let (levels, mut level) = (model.thinking_levels(), state.thinking_level);
    let names: Vec<&str> = levels.iter().map(|level| level.name()).collect();
    if !call.argument.is_empty() {
        level = levels[call.position_in(&names)?];
        link.session.tell(Command::SetThinkingLevel { level }).await?;
        call.chat.choose(|choices| {
            choices.thinking_level = (link.role == Role::Own).then_some(level).or(choices.thinking_level)
        })?;
    }
    Ok(call.offer_values(&format!("Effort: {level}"), "effort", &names, level.name()))
}
