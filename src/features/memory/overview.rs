//! What the memory holds, for a person to read.

use anyhow::Result;

use super::store::{LONG_TERM, SCRATCHPAD, STATE, USER};
use super::{Store, entry, review, scratchpad};
use crate::render::amount::count;
use crate::render::markdown::code_span;

/// Of each file. The newest are at its end.
const MOST_LINES: usize = 20;

pub fn report(store: &Store) -> Result<String> {
    let mut parts = Vec::new();
    for (title, file) in
        [("Long-term", LONG_TERM), ("About you", USER), ("Current state", STATE), ("To do", SCRATCHPAD)]
    {
        let text = match file {
            SCRATCHPAD => scratchpad::open_items(&store.read(file)?),
            _ => Vec::from_iter(store.entries(file)?.iter().map(entry::Entry::body)).join("\n"),
        };
        let lines = Vec::from_iter(text.lines().filter(|line| !line.trim().is_empty() && !entry::is_stamp(line)));
        let (earlier, latest) = lines.split_at(lines.len().saturating_sub(MOST_LINES));
        if !latest.is_empty() {
            let path = code_span(&store.shown(&store.memory.join(file)));
            let rest = match earlier.len() {
                0 => String::new(),
                lines => format!(", which has {}", count(lines, "earlier line")),
            };
            parts.push(format!("**{title}** in {path}{rest}\n\n{}", entry::verbatim(&latest.join("\n"))));
        }
    }
    if parts.is_empty() {
        parts.push("The memory has no lasting notes. Ask the agent to remember something.".into());
    }
    parts.extend(review::reminder(store));
    Ok(parts.join("\n\n"))
}
