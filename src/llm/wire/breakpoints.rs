//! Where Anthropic's prompt cache is marked, in its own format and in Chat Completions.
//!
//! A request may have four marks. The system prompt and the last tool take two, and the messages the others.

use super::ask::Cache;
use super::history::Turn;
use super::json::{Json, object};

/// From a mark, the server looks this many blocks back for an entry that an earlier request left.
const LOOKBACK: usize = 20;

pub fn mark(cache: Cache) -> Option<Json<'static>> {
    (cache != Cache::Off).then(|| object! { "type": "ephemeral", "ttl": (cache == Cache::Long).then_some("1h") })
}

/// The turns that end in a mark: the last, and where the previous request ended if that is out of its reach.
pub fn marked_turns(turns: &[Turn]) -> [Option<usize>; 2] {
    let blocks = |turn: &Turn| match turn {
        Turn::User(parts) => parts.len(),
        Turn::Assistant(_, blocks) => blocks.len(),
        Turn::Results(outcomes) => outcomes.iter().map(|outcome| 1 + outcome.images.len()).sum(),
    };
    let last_reply = turns.iter().rposition(|turn| matches!(turn, Turn::Assistant(..)));
    let far_back = last_reply.filter(|reply| turns[*reply..].iter().map(blocks).sum::<usize>() >= LOOKBACK);
    [far_back.and_then(|reply| reply.checked_sub(1)), turns.len().checked_sub(1)]
}
