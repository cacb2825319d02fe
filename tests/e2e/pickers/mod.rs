//! Completion, slash commands and their lists, on a pseudo-terminal and in tmux.

mod commands;
mod completion;
mod sessions;
mod tmux;

use crate::support::*;

const ENTER: &str = "\r";
const TAB: &str = "\t";
const ESCAPE: &str = "\x1b";
const UP: &str = "\x1b[A";
const DOWN: &str = "\x1b[B";

fn ctrl(letter: char) -> [u8; 1] {
    [letter as u8 & 0x1f]
}

fn start(home: &Home, arguments: &[&str]) -> Pty {
    let mut pty = home.terminal(arguments);
    pty.wait_for("mock-model");
    pty
}

/// Sends a prompt, and waits until the run has ended.
#[track_caller]
fn exchange(home: &Home, pty: &mut Pty, prompt: &str, reply: &str) {
    home.server.then(Reply::text(reply));
    pty.submit(prompt);
    settle(pty, reply);
}

#[track_caller]
fn settle(pty: &mut Pty, reply: &str) {
    pty.wait_until("the run has ended", |pty| pty.text().contains(reply) && !pty.text().contains("esc stop"));
}

#[track_caller]
fn wait_for_selection(pty: &mut Pty, text: &str) {
    let is_selected = |row: &str| row.starts_with(" ▸") && row.split('│').any(|cell| cell.contains(text));
    pty.wait_until(&format!("{text:?} is selected"), |pty| pty.text().lines().any(is_selected));
}

/// Searches the open list for `query`, and takes the row that has `row`.
#[track_caller]
fn pick(pty: &mut Pty, query: &str, row: &str) {
    pty.send(query);
    pty.wait_for(&format!("› {query}"));
    wait_for_selection(pty, row);
    pty.send(ENTER);
}

#[track_caller]
fn wait_for_draft(pty: &mut Pty, draft: &str) {
    pty.wait_until(&format!("the draft is {draft:?}"), |pty| {
        let (row, _) = pty.screen().cursor_position();
        pty.screen().rows(0, u16::MAX).nth(row.into()).is_some_and(|typed| typed.trim() == draft)
    });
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
