//! Session files, compaction and the session commands, through the real binary.

mod compaction;
mod files;
mod llama;
mod scale;
mod with_pi;

use crate::support::{Home, Request, Value};

fn of_type(entries: &[Value], kind: &str) -> Vec<Value> {
    entries.iter().filter(|entry| entry["type"] == kind).cloned().collect()
}

fn compactions(home: &Home) -> Vec<Value> {
    of_type(&home.session(), "compaction")
}

/// Only a request for a summary declares no tools.
fn asks_for_summary(request: &Request) -> bool {
    request.tool_names().is_empty()
}

/// The text of every message but the system prompt.
fn history(request: &Request) -> Vec<String> {
    request.messages().into_iter().filter(|(role, _)| role != "system").map(|(_, text)| text).collect()
}
