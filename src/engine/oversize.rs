//! A prompt that is too large for the model, or a window too small for the work. The server has the last word.

use std::sync::Arc;

use anyhow::Result;

use super::compaction::{Limits, Unanswered, overhead};
use super::state::State;
use crate::llm::models::ServerKind;
use crate::llm::{Completion, Failure, OVERFLOW_ADVICE};
use crate::protocol::{Level, Model};
use crate::render::amount::tokens;

/// Once for each model. A session without tools reads no files, so it needs little room.
pub fn warn_of_small_window(state: &mut State) -> Result<()> {
    let Limits { model, window, overhead, .. } = state.limits()?;
    let (key, is_small) = (model.key(), window < Model::LEAST_USEFUL_WINDOW && !state.kit.declared.is_empty());
    if is_small && state.warned_of_window.replace(key.clone()).as_ref() != Some(&key) {
        let remedy = ServerKind::of(&model.provider).map_or(
            "Choose a larger model, or correct its contextWindow in models.json.",
            ServerKind::how_to_widen_window,
        );
        let text = format!(
            "{key} has a window of only {} tokens, and the system prompt with its tools takes about {}. One file can \
             fill the rest. {remedy}",
            tokens(window),
            tokens(overhead),
        );
        state.notify(Level::Warning, text);
    }
    Ok(())
}

/// Makes a refusal final if no compaction can mend it. Its prompts then leave the context, where they would fail
/// every later request.
pub fn judge(
    state: &mut State,
    model: &Arc<Model>,
    Completion { message: reply, failure }: &mut Completion,
) -> Result<()> {
    let unanswered = Unanswered::among(&state.session.context_entries().items);
    if unanswered.entry_ids.is_empty() {
        return Ok(());
    }
    // The user may have picked another model meanwhile.
    let limits = Limits::new(&state.config.settings, model, state.limits()?.overhead);
    let exceeds = unanswered.exceeds(&limits);
    let is_final = match failure {
        Some(Failure::Overflow) => exceeds || !unanswered.follows_history,
        Some(Failure::Rejected) => exceeds,
        _ => false,
    };
    if is_final {
        let cause = reply.error_message.as_deref().unwrap_or_default().trim_end_matches(OVERFLOW_ADVICE).trim_end();
        let sizes = explain(state, &unanswered, &limits);
        let kept = state
            .config
            .options
            .mode
            .reword("Unanswered prompts are left out of later requests; /tree brings one back to edit.");
        (reply.error_message, *failure) = (Some(format!("{cause} {sizes} {kept}")), Some(Failure::Fatal));
        unanswered.entry_ids.iter().try_for_each(|id| state.leave_out(id))?;
    } else if exceeds && failure.is_none() && reply.usage.prompt_tokens() <= limits.window {
        // Some servers cut a request to fit, and do not say so.
        let sizes = explain(state, &unanswered, &limits);
        state.notify(Level::Warning, format!("The server may have read only a part of the request. {sizes}"));
    }
    Ok(())
}

fn explain(state: &State, unanswered: &Unanswered, limits: &Limits) -> String {
    let advice = match largest_fixed_part(state, limits).filter(|_| limits.overhead > unanswered.tokens) {
        Some(part) => format!("Shorten {part}"),
        None => "Shorten the prompt, name a file for pim to read in parts".to_owned(),
    };
    let larger = state.config.options.mode.reword("pick a larger /model");
    format!(
        "The prompt is about {} tokens and the system prompt with its tools {}; the window of {} is taken to be {}. \
         {advice}, or {larger}.",
        tokens(unanswered.tokens),
        tokens(limits.overhead),
        limits.model.key(),
        tokens(limits.window),
    )
}

/// Of what every request carries.
fn largest_fixed_part(state: &State, limits: &Limits) -> Option<String> {
    let resources = state.config.resources();
    let size = |text: &str| overhead(text, &[]);
    let others = [
        ("the system prompt", resources.system_prompt.as_deref().map(size)),
        ("the appended system prompt", resources.appendix.as_deref().map(size)),
        ("the list of skills", resources.skills_prompt().as_deref().map(size)),
        ("the list of tools with --tools", Some(limits.overhead.saturating_sub(size(&state.system_prompt())))),
    ];
    let others = others.into_iter().filter_map(|(name, size)| Some((name.to_owned(), size?)));
    let files = resources.context_files.iter().map(|file| (file.path.display().to_string(), size(&file.content)));
    others.chain(files).filter(|(_, size)| *size > 0).max_by_key(|(_, size)| *size).map(|(name, _)| name)
}
