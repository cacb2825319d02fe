//! Where to cut the context, and the compaction that results.

use std::ops::Range;
use std::sync::Arc;

use anyhow::Result;
use serde::Serialize;

use super::files::Files;
use super::pieces::{Summarizer, Writer};
use super::tokens::{self, estimate, estimate_all, in_tokens};
use super::{Limits, Unanswered, prompts, transcript};
use crate::protocol::{Compaction, CompactionReason, CompactionResult, EntryKind, Message};
use crate::session::{Item, Session};

/// A message smaller than this is never what made a request overflow.
const HARMLESS: u64 = 1_024;

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Plan {
    pub(super) previous_summary: Option<String>,
    /// Whole turns.
    pub(super) history: Vec<Arc<Message>>,
    /// The start of the turn that the cut falls in.
    pub(super) turn_start: Vec<Arc<Message>>,
    /// Empty if nothing is kept.
    pub(super) first_kept_entry_id: String,
    tokens_before: u64,
    tokens_kept: u64,
    files: Files,
    #[serde(skip)]
    limits: Limits,
}

impl Plan {
    /// The result of a compaction that a feature wrote.
    pub fn fulfilled_by(self, written: Compaction) -> CompactionResult {
        let estimated_tokens_after = self.limits.overhead + in_tokens(written.summary.len()) + self.tokens_kept;
        CompactionResult { compaction: Compaction { from_hook: Some(true), ..written }, estimated_tokens_after }
    }
}

/// `None` if there is nothing to summarise, or nothing to gain by it.
pub fn plan(session: &Session, limits: &Limits, reason: CompactionReason) -> Option<Plan> {
    let context = session.context_entries();
    let mut files = Files::default();
    let (previous_summary, items) = match &context.items.first()?.entry.kind {
        EntryKind::Compaction(_) if context.after_compaction == context.items.len() => return None,
        EntryKind::Compaction(previous) => {
            files.inherit(&previous.details, previous.from_hook);
            (Some(Files::strip(&previous.summary, previous.from_hook).to_owned()), &context.items[1..])
        }
        _ => (None, &context.items[..]),
    };
    let messages = |range: Range<usize>| -> Vec<Arc<Message>> {
        items[range].iter().filter_map(|item| item.message.clone()).collect()
    };

    // Only the user may have a prompt summarised before it is answered.
    let unanswered = if reason == CompactionReason::Manual { Unanswered::default() } else { Unanswered::among(items) };
    if unanswered.exceeds(limits) {
        return None;
    }
    let cut = cut(items, limits, reason, unanswered.first);
    let starts_turn = |item: &Item| {
        item.message.as_deref().is_some_and(|said| !matches!(said, Message::Assistant(_) | Message::ToolResult(_)))
    };
    let splits_turn = items[cut..].iter().find(|item| item.message.is_some()).is_some_and(|item| !starts_turn(item));
    let turn = items[..cut].iter().rposition(starts_turn).filter(|_| splits_turn).unwrap_or(cut);
    let (history, turn_start) = (messages(0..turn), messages(turn..cut));
    if estimate_all(history.iter().chain(&turn_start)) == 0 {
        return None;
    }
    files.gather(&items[..cut]);
    Some(Plan {
        previous_summary,
        history,
        turn_start,
        first_kept_entry_id: items.get(cut).map(|item| item.entry.id.clone()).unwrap_or_default(),
        tokens_before: tokens::size(context, limits.overhead),
        tokens_kept: estimate_all(&messages(cut..items.len())),
        files,
        limits: limits.clone(),
    })
}

/// The position of the first item to keep, which is no later than `latest`.
fn cut(items: &[Item], limits: &Limits, reason: CompactionReason, latest: Option<usize>) -> usize {
    // From the end: each place that parts no call from its result, and how much would be kept from there.
    let (mut places, mut total, mut awaits_call) = (Vec::new(), 0, false);
    for (position, item) in items.iter().enumerate().rev() {
        let Some(message) = item.message.as_deref() else { continue };
        let after = total;
        total += estimate(message);
        match message {
            Message::ToolResult(_) => awaits_call = true,
            Message::Assistant(_) => awaits_call = false,
            _ => {}
        }
        if !awaits_call {
            places.push(Place { position, kept: total, after });
        }
    }
    let roomy = limits.room() / 4 * 3;
    let (keep, most, fits) = match reason {
        // The server has proved the estimate or the window wrong, so go by the size that it refused.
        CompactionReason::Overflow => {
            let most = roomy.min(total / 2);
            (limits.keep.min(total / 4), most, most.max(HARMLESS.min(limits.room())))
        }
        _ => (limits.keep, roomy, limits.window.saturating_sub(limits.overhead)),
    };
    // The message that crosses the budget is kept too, unless that would leave no room.
    let within = places.iter().take_while(|place| place.after < keep && place.kept <= most).last();
    let newest = places.first().filter(|place| place.kept <= fits);
    let required = latest.and_then(|latest| places.iter().find(|place| place.position <= latest));
    let position = within.or(newest).into_iter().chain(required).map(|place| place.position).min();
    let position = position.unwrap_or(items.len());
    // Bookkeeping just before the cut stays with what it precedes.
    let is_boundary = |item: &Item| item.message.is_some() || matches!(item.entry.kind, EntryKind::Compaction(_));
    items[..position].iter().rposition(is_boundary).map_or(0, |boundary| boundary + 1)
}

struct Place {
    position: usize,
    /// Tokens from this message on.
    kept: u64,
    /// Tokens after this message.
    after: u64,
}

/// Has the model write the summary. `instructions` are the user's, on what it should dwell on.
pub async fn summarize(
    plan: Plan,
    instructions: Option<&str>,
    summarizer: &mut dyn Summarizer,
) -> Result<CompactionResult> {
    let mut writer = Writer::new(&plan.limits, instructions, summarizer);
    let mut parts = Vec::new();
    parts.extend(writer.write(prompts::HISTORY, plan.previous_summary, transcript::of(&plan.history)).await?);
    let turn = writer.write(prompts::TURN_START, None, transcript::of(&plan.turn_start)).await?;
    parts.extend(turn.map(|summary| format!("{}\n\n{summary}", prompts::TURN_HEADING)));
    anyhow::ensure!(!parts.is_empty(), "The history has no text to summarise.");

    let summary = parts.join("\n\n") + &plan.files.listing(plan.limits.window);
    Ok(CompactionResult {
        estimated_tokens_after: plan.limits.overhead + in_tokens(summary.len()) + plan.tokens_kept,
        compaction: Compaction {
            summary,
            first_kept_entry_id: plan.first_kept_entry_id,
            tokens_before: plan.tokens_before,
            details: plan.files.details(),
            usage: Some(writer.usage),
            from_hook: Some(false),
        },
    })
}
