//! A second process that joins a session's owner.

use std::io::{BufRead, BufReader, Write};
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::PathBuf;
use std::sync::Arc;

use pim::config::Options;
use pim::hub::{Hub, Live};
use rustix::process::Signal;

use super::*;

#[test]
fn a_second_terminal_sees_the_live_reply_and_steers_it() {
    let (home, gate) = (Home::new(), Gate::default());
    home.server.then(Reply::text("Half a thought").held_by(&gate));
    echo(&home);
    let mut desk = home.terminal(&["begin"]);
    desk.wait_for("Half a thought");
    let mut other = home.terminal(&["-c"]);
    other.wait_for("Half a thought");
    desk.send("my draft");
    desk.wait_for("my draft");
    other.submit("turn left");
    desk.wait_for("turn left");
    gate.open();
    desk.wait_for("Re: turn left");
    other.wait_for("Re: turn left");

    other.quit();
    desk.submit(" is still here");
    desk.wait_for("Re: my draft is still here");
    assert_one_line_of_history(&home);
}

#[test]
fn a_guest_can_stop_the_run_but_leaving_stops_nothing() {
    let home = Home::new();
    let (mut owner, _gate) = busy_owner(&home, &[]);
    let mut passer_by = guest(&home, &[]);
    passer_by.data(json!({ "type": "new_session" }));
    assert_eq!(passer_by.finish(), Some(0));
    assert_eq!(guest(&home, &[]).finish(), Some(0));
    assert_eq!(owner.data(json!({ "type": "get_state" }))["isStreaming"], true);

    guest(&home, &[]).data(json!({ "type": "abort" }));
    assert_eq!(owner.wait_for("agent_settled")["aborted"], true);
}

#[test]
fn a_guest_gets_the_same_records_as_the_owner() {
    let home = Home::new();
    echo(&home);
    let mut owner = home.rpc(&[]);
    owner.prompt("first");
    let mut guest = guest(&home, &[]);
    home.write("a.txt", "one\n");
    let edit = json!({ "path": "a.txt", "edits": [{ "oldText": "one", "newText": "二\u{2028}" }] });
    home.server.then(Reply::bash("echo hi").and_call("edit", edit).thinking("Hm.").chunked(3));
    guest.prompt("second");
    owner.wait_for("agent_settled");
    let last_run = |rpc: &JsonLines| {
        let from = rpc.records.iter().rposition(|record| record["type"] == "agent_start").unwrap();
        Vec::from_iter(rpc.records[from..].iter().filter(|record| record["type"] != "response").cloned())
    };
    assert_eq!(last_run(&guest), last_run(&owner));
    for query in
        ["get_state", "get_messages", "get_entries", "get_session_stats", "get_available_models", "get_commands"]
    {
        assert_eq!(guest.data(json!({ "type": query })), owner.data(json!({ "type": query })), "{query}");
    }
}

#[test]
fn stricter_limits_than_the_owners_are_refused() {
    let home = Home::new();
    echo(&home);
    home.write(".pi/settings.json", "{}");
    let mut owner = home.rpc(&["--approve", "-xt", "write"]);
    owner.prompt("first");
    for (flags, reason) in [
        (&["--tools", "read"][..], "may use bash"),
        (&["--tools", "-bash"], "may use bash"),
        (&["--no-tools"], "may use"),
        (&["-xt", "later_*"], "may use later_*"),
        (&["--no-approve"], "trusts the project"),
        (&["--model", "ollama/qwen3"], "uses mock/mock-model"),
        (&["--provider", "ollama", "--model", "mock-model"], "uses mock/mock-model"),
    ] {
        let run = home.run(&[flags, &["-c", "-p", "refused"]].concat());
        assert!(
            [reason, "--fork", &owner.child.id().to_string()].iter().all(|part| run.failure().contains(part)),
            "{run:?}"
        );
    }
    assert_eq!(home.server.requests().len(), 1);
    home.run(&["-c", "-xt", "write", "--model", "mock/mock:low", "-p", "same"]).success();
    let looser = home.run(&["-c", "--thinking", "high", "-p", "looser"]);
    assert!(looser.success() == "Re: looser\n" && looser.stderr.contains("keeps its model"), "{looser:?}");
    assert!(!home.server.last_request().has_tool("write"));
}

#[test]
fn a_stalled_guest_holds_nobody_up_and_is_not_buffered_for() {
    let home = Home::new();
    let (mut owner, gate) = busy_owner(&home, &[]);
    let mut stalled = guest(&home, &[]);
    let more = Gate::default();
    home.server.then(Reply::text("Wait").held_by(&more));
    home.server.then(Reply::text("word ".repeat(600_000)).chunked(50_000));
    owner.data(json!({ "type": "follow_up", "message": "second" }));
    gate.open();
    stalled.wait_for("turn_end");
    send_signal(stalled.child.id(), Signal::STOP);
    owner.data(json!({ "type": "follow_up", "message": "flood" }));
    more.open();
    owner.wait_for("agent_settled");

    send_signal(stalled.child.id(), Signal::CONT);
    assert_eq!(stalled.wait_for("agent_settled")["aborted"], false);
    assert!(!stalled.kinds().contains(&"agent_end"), "the owner kept every event");
    stalled.prompt("awake");
    assert_eq!(stalled.data(json!({ "type": "get_last_assistant_text" }))["text"], "Re: awake");
}

fn socket_of(home: &Home) -> PathBuf {
    let files = std::fs::read_dir(home.env.get("PIM_HOME_DIR").map_or(home.file("~/.pim"), PathBuf::from).join("run"));
    let lock = files.unwrap().map(|entry| entry.unwrap().path()).find(|path| path.extension().is_none()).unwrap();
    home.read_json(lock.to_str().unwrap())["socket"].as_str().unwrap().into()
}

#[test]
fn another_version_is_refused_on_either_side() {
    let home = Home::new();
    let (mut owner, gate) = busy_owner(&home, &[]);
    let socket = socket_of(&home);
    let other_version = "{\"version\":\"99.0.0/1\",\"body\":\"Attach\"}\n";
    for greeting in [other_version, "nonsense\n"] {
        let mut stranger = UnixStream::connect(&socket).unwrap();
        stranger.write_all(format!("{greeting}{{\"Command\":[1,{{\"type\":\"abort\"}}]}}\n").as_bytes()).unwrap();
        assert!(BufReader::new(stranger).lines().map_while(Result::ok).all(|line| !line.contains("Reply")));
    }

    std::fs::remove_file(&socket).unwrap();
    let newer = UnixListener::bind(&socket).unwrap();
    let script = home.start(&["-c", "-p", "hello"]);
    let (mut connection, _) = newer.accept().unwrap();
    connection.write_all(other_version.as_bytes()).unwrap();
    let run = Finished::of(script);
    assert!(run.failure().contains("version 99.0.0") && run.stderr.contains("--fork"), "{run:?}");
    gate.open();
    assert_eq!(owner.wait_for("agent_settled")["aborted"], false);
}

#[test]
fn the_socket_is_private_and_short_however_deep_the_home() {
    let home = Home::new();
    let deep = home.file(&format!("~/{}", "deep".repeat(30)));
    let home = home.with_env("PIM_HOME_DIR", deep.to_str().unwrap());
    echo(&home);
    let mut owner = home.rpc(&[]);
    owner.prompt("first");
    let socket = socket_of(&home);
    assert_eq!((mode_of(&socket), mode_of(socket.parent().unwrap())), (0o600, 0o700));
    assert_eq!(home.run(&["-c", "-p", "second"]).success(), "Re: second\n");
    owner.finish();
    assert!(!socket.parent().unwrap().exists());
}

#[tokio::test]
async fn the_list_of_open_sessions_follows_other_processes() {
    let home = Home::new();
    let config = home.config(Options::default());
    let mut live = Hub::new(Arc::new(config), Default::default(), true, || panic!("nothing is opened")).live().unwrap();
    let mut until = async |holds: &dyn Fn(&[Live]) -> bool| {
        tokio::time::timeout(PATIENCE, live.wait_for(|list| holds(list))).await.unwrap().unwrap();
    };
    let (mut owner, gate) = busy_owner(&home, &["--name", "Chores"]);
    let (pid, file) = (owner.child.id(), home.session_files().remove(0));
    until(&|list| matches!(list, [one] if one.running && one.pid == pid && one.file == file)).await;
    gate.open();
    until(&|list| matches!(list, [one] if !one.running && one.name.as_deref() == Some("Chores"))).await;
    owner.child.kill().unwrap();
    until(&<[Live]>::is_empty).await;
}
