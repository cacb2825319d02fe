//! One process at a time writes a session.

use crate::support::*;

#[test]
fn a_second_process_joins_the_owner_by_any_name() {
    let home = Home::new();
    home.server.always(Reply::text("Hello."));
    let mut owner = home.rpc(&[]);
    owner.prompt("first");
    let file = home.session_files().remove(0);
    std::os::unix::fs::symlink(&file, home.file("link.jsonl")).unwrap();
    for way in [&["-c"][..], &["--session", file.to_str().unwrap()], &["--session", "link.jsonl"]] {
        assert_eq!(home.run(&[way, &["-p", "guest"]].concat()).success(), "Hello.\n");
        owner.wait_for("agent_settled");
    }
    owner.child.kill().unwrap();
    owner.child.wait().unwrap();
    home.run(&["-c", "-p", "second"]).success();
    assert_eq!(home.server.last_request().texts_of("user"), ["first", "guest", "guest", "guest", "second"]);
}

#[test]
fn a_session_in_use_can_be_forked() {
    let home = Home::new();
    home.server.always(Reply::text("Hello."));
    let mut owner = home.rpc(&[]);
    owner.prompt("first");
    home.run(&["--fork", home.session_files()[0].to_str().unwrap(), "-p", "aside"]).success();
    assert_eq!(home.server.last_request().texts_of("user"), ["first", "aside"]);
    owner.prompt("second");
    assert_eq!(home.server.last_request().texts_of("user"), ["first", "second"]);
}

#[test]
fn leaving_a_session_frees_it_and_switching_to_the_open_one_keeps_it() {
    let home = Home::new();
    home.server.always(Reply::text("Hello."));
    let mut rpc = home.rpc(&[]);
    rpc.prompt("first");
    let file = home.session_files().remove(0);
    let lock = home.run_files().into_iter().find(|file| file.extension().is_none()).unwrap();
    let owner = || std::fs::read_to_string(&lock).ok();
    let first_owner = owner();
    rpc.data(json!({ "type": "switch_session", "sessionPath": file }));
    rpc.prompt("second");
    assert_eq!(owner(), first_owner);
    rpc.data(json!({ "type": "new_session" }));
    wait_until("the lock is gone", || owner().is_none());
    home.run(&["--session", file.to_str().unwrap(), "-p", "third"]).success();
    assert_eq!(home.server.last_request().texts_of("user"), ["first", "second", "third"]);
    assert_eq!(rpc.finish(), Some(0));
    assert_eq!(home.run_files().len(), 0);
}

#[test]
fn what_a_program_without_the_lock_added_is_loaded_before_the_next_prompt() {
    let home = Home::new();
    home.server.always(Reply::text("Hello."));
    let mut rpc = home.rpc(&[]);
    rpc.prompt("first");
    add_from_outside(&home, &home.session().pop().unwrap());
    rpc.data(json!({ "type": "set_session_name", "name": "Named since" }));
    rpc.prompt("second");
    assert_eq!(home.server.last_request().texts_of("user"), ["first", "from outside", "second"]);
    assert_eq!(race_warnings(&rpc), 0);
}

#[test]
fn a_race_with_a_program_without_the_lock_keeps_our_turn_and_is_reported_once() {
    for is_during_the_turn in [true, false] {
        let (home, gate) = (Home::new(), Gate::default());
        home.server.script([Reply::text("Hello."), Reply::text("Hello.").held_by(&gate)]).always(Reply::text("Hello."));
        let mut rpc = home.rpc(&[]);
        rpc.prompt("first");
        let stale = home.session().pop().unwrap();
        rpc.begin("second");
        rpc.wait_until(|record| record["assistantMessageEvent"]["delta"].is_string());
        is_during_the_turn.then(|| add_from_outside(&home, &stale));
        gate.open();
        rpc.wait_for("agent_settled");
        (!is_during_the_turn).then(|| add_from_outside(&home, &stale));
        rpc.prompt("third");
        assert_eq!(home.server.last_request().texts_of("user"), ["first", "second", "third"]);
        assert_eq!(race_warnings(&rpc), 1);
    }
}

fn add_from_outside(home: &Home, parent: &Value) {
    let file = home.session_files().remove(0);
    let message = json!({ "role": "user", "content": "from outside", "timestamp": 1 });
    let entry = json!({ "type": "message", "id": "0000beef", "parentId": parent["id"], "timestamp": parent["timestamp"], "message": message });
    std::fs::write(&file, format!("{}{entry}\n", std::fs::read_to_string(&file).unwrap())).unwrap();
}

fn race_warnings(rpc: &JsonLines) -> usize {
    rpc.records.iter().filter(|record| record["message"].to_string().contains("two branches")).count()
}
