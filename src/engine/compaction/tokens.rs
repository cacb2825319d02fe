//! How full the window is: what the provider last counted, plus an estimate of what came since.

use std::sync::Arc;

use indexmap::IndexMap;

use super::Limits;
use crate::config::Settings;
use crate::llm::Request;
use crate::llm::wire::{message_bytes, overhead_bytes};
use crate::protocol::{ContextBreakdown, Message, ToolSpec};
use crate::session::{Context, Session};

/// Counting bytes rather than characters keeps CJK text from being far underrated.
pub(super) const BYTES_PER_TOKEN: usize = 4;

pub(super) fn in_tokens(bytes: usize) -> u64 {
    bytes.div_ceil(BYTES_PER_TOKEN) as u64
}

pub fn estimate(message: &Message) -> u64 {
    in_tokens(message_bytes(message))
}

pub fn estimate_all<'a>(messages: impl IntoIterator<Item = &'a Arc<Message>>) -> u64 {
    messages.into_iter().map(|message| estimate(message)).sum()
}

/// What every request carries besides history.
pub fn overhead(system: &str, tools: &[Arc<ToolSpec>]) -> u64 {
    in_tokens(overhead_bytes(system, tools))
}

/// The size of the next request. Usage reported before the last compaction or edit counted another history.
pub(super) fn size(context: &Context, overhead: u64) -> u64 {
    let mut since = 0;
    for (position, item) in context.items.iter().enumerate().rev() {
        let Some(message) = &item.message else { continue };
        let reply = message.as_assistant().filter(|reply| position >= context.fresh_from && !reply.is_broken());
        match reply.map_or(0, |reply| reply.usage.context_tokens()) {
            0 => since += estimate(message),
            counted => return counted.saturating_add(since),
        }
    }
    overhead + since
}

/// The size to show: `None` between a compaction and the next reply.
pub fn context_tokens(session: &Session, overhead: u64) -> Option<u64> {
    let context = session.context_entries();
    let mut since_compaction = context.items[context.after_compaction..].iter().rev();
    let is_known = context.after_compaction == 0
        || since_compaction
            .any(|item| item.message.as_ref().and_then(|m| m.as_assistant()).is_some_and(|m| !m.is_broken()));
    is_known.then(|| size(context, overhead))
}

/// Whether the context has passed the threshold.
pub fn is_due(session: &Session, limits: &Limits) -> bool {
    size(session.context_entries(), limits.overhead) > limits.threshold
}

/// What fills the window of `request`. The parts are estimates, scaled to add up to the size of the context.
pub fn breakdown(request: &Request, session: &Session, settings: &Settings) -> ContextBreakdown {
    let mut parts = IndexMap::from([
        ("System prompt", overhead(&request.system, &[])),
        ("Tools", overhead("", &request.tools)),
        ("Summaries", 0),
        ("Your messages", 0),
        ("Replies", 0),
        ("Tool results", 0),
    ]);
    for message in &request.messages {
        let part = match **message {
            Message::BranchSummary(_) | Message::CompactionSummary(_) => "Summaries",
            Message::Assistant(_) => "Replies",
            Message::ToolResult(_) => "Tool results",
            _ => "Your messages",
        };
        *parts.entry(part).or_default() += estimate(message);
    }
    let limits = Limits::new(settings, &request.model, overhead(&request.system, &request.tools));
    parts.retain(|_, estimated| *estimated > 0);
    let (mut unshared, mut estimated) = (size(session.context_entries(), limits.overhead), parts.values().sum::<u64>());
    let scale = |(name, part): (&str, u64)| {
        let share = (u128::from(unshared) * u128::from(part) / u128::from(estimated)) as u64;
        (unshared, estimated) = (unshared - share, estimated - part);
        (name.to_owned(), share)
    };
    ContextBreakdown {
        parts: parts.into_iter().map(scale).collect(),
        window: limits.window,
        compacts_at: settings.compaction.enabled.then_some(limits.threshold),
    }
}
