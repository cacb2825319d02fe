//! Subagents, plans, background jobs, deferred tools, and what they all cost the prompt.

mod deferred;
mod jobs;
mod offspring;
mod plan;
mod prompt;
mod subagents;

use crate::support::*;

const ESCAPE: &str = "\x1b";

/// The result of the last call that the model was told of.
fn last_result(home: &Home) -> String {
    home.server.last_request().tool_results().pop().expect("no tool has run")
}

fn turn_off(home: &Home, feature: &str) {
    home.write("~/.pim/settings.json", json!({ "extensions": { "toggles": { feature: false } } }).to_string());
}

/// Waits until a command has written its process id to `name`.
fn pid_in(home: &Home, name: &str) -> u32 {
    let read = || std::fs::read_to_string(home.file(name)).ok()?.trim().parse().ok();
    wait_until("the command has started", || read().is_some());
    read().unwrap()
}
