//! Session files, compaction and the session commands, through the real binary.

mod compaction;
mod files;
mod llama;
mod oversize;
mod scale;
mod with_pi;

use crate::support::{Home, Reply, Request, Value, json};

/// A home whose session has one finished turn, and which keeps only the newest message when it compacts.
fn with_history() -> Home {
    let home = Home::new();
    home.set("compaction", json!({ "keepRecentTokens": 1 }));
    home.server.then(Reply::text("old answer"));
    home.run(&["-p", "old question"]).success();
    home
}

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
