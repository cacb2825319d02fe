//! Several processes in one session.

mod detaching;
mod joining;
mod scripts;
mod service;
mod takeover;

use std::process::{Child, Stdio};

use crate::support::*;

/// An owner in the middle of a reply, which ends when the gate opens. Later prompts are echoed.
fn busy_owner(home: &Home, flags: &[&str]) -> (JsonLines, Gate) {
    let gate = Gate::default();
    home.server.then(Reply::text("Thinking it over").held_by(&gate));
    echo(home);
    let mut owner = home.rpc(flags);
    owner.data(json!({ "type": "prompt", "message": "first" }));
    owner.wait_for("message_update");
    (owner, gate)
}

fn echo(home: &Home) {
    home.server.respond(|request| Reply::text(format!("Re: {}", request.texts_of("user").pop().unwrap())).into());
}

/// A second process, once it is attached.
fn guest(home: &Home, flags: &[&str]) -> JsonLines {
    let mut guest = home.rpc(&[&["-c"], flags].concat());
    guest.data(json!({ "type": "get_state" }));
    guest
}

fn start(home: &Home, arguments: &[&str]) -> Child {
    home.pim(arguments).stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap()
}

fn finish(mut child: Child) -> Finished {
    wait_until("the script ends", || child.try_wait().unwrap().is_some());
    let output = child.wait_with_output().unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    Finished { code: output.status.code(), stdout: text(output.stdout), stderr: text(output.stderr) }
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

fn locks(home: &Home) -> usize {
    std::fs::read_dir(home.file("~/.pim/run")).unwrap().count()
}
