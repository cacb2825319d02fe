//! Completion, slash commands and their lists, on a pseudo-terminal and in tmux.

mod commands;
mod completion;
mod sessions;
mod tmux;

use crate::support::*;

/// Sends a prompt, and waits until the run has ended.
#[track_caller]
fn exchange(home: &Home, pty: &mut Pty, prompt: &str, reply: &str) {
    home.server.then(Reply::text(reply));
    pty.submit(prompt);
    pty.wait_for_answer(reply);
}

#[track_caller]
fn wait_for_setting(home: &Home, pointer: &str, value: Value) {
    let file = "~/.pim/settings.json";
    let is_saved = || home.file(file).exists() && home.read_json(file).pointer(pointer) == Some(&value);
    wait_until(&format!("{pointer} is {value}"), is_saved);
}

fn prompts_sent(home: &Home) -> Vec<String> {
    home.server.last_request().texts_of("user")
}
