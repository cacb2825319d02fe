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
    let (file, last) = (home.session_files().remove(0), home.session().pop().unwrap());
    let message = json!({ "role": "user", "content": "from outside", "timestamp": 1 });
    let entry = json!({ "type": "message", "id": "0000beef", "parentId": last["id"], "timestamp": last["timestamp"], "message": message });
    std::fs::write(&file, format!("{}{entry}\n", std::fs::read_to_string(&file).unwrap())).unwrap();
    rpc.prompt("second");
    assert_eq!(home.server.last_request().texts_of("user"), ["first", "from outside", "second"]);
}
