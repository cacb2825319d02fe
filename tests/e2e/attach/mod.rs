//! Several processes in one session.

mod detaching;
mod joining;
mod scripts;
mod takeover;

use crate::support::*;

/// An owner in the middle of a reply, which ends when the gate opens. Later prompts are echoed.
fn busy_owner(home: &Home, flags: &[&str]) -> (JsonLines, Gate) {
    let gate = Gate::default();
    home.server.then(Reply::text("Thinking it over").held_by(&gate));
    echo(home);
    let mut owner = home.rpc(flags);
    owner.begin("first");
    owner.wait_for("message_update");
    (owner, gate)
}

fn echo(home: &Home) {
    home.server.respond(|request| Reply::text(format!("Re: {}", request.last_prompt())).into());
}

/// A second process, once it is attached.
fn guest(home: &Home, flags: &[&str]) -> JsonLines {
    let mut guest = home.rpc(&[&["-c"], flags].concat());
    guest.data(json!({ "type": "get_state" }));
    guest
}

fn wait_for_queue(watcher: &mut JsonLines, texts: &[&str]) {
    watcher.wait_until(|record| record["followUp"] == json!(texts));
}

/// Each entry follows the one before, as it would not if two processes had written.
#[track_caller]
fn assert_one_line_of_history(home: &Home) {
    assert_eq!(home.session_files().len(), 1);
    for pair in home.session()[1..].windows(2) {
        assert_eq!(pair[1]["parentId"], pair[0]["id"]);
    }
}
