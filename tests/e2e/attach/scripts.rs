//! Scripted runs in a session that another process owns.

use std::io::{BufRead, BufReader, Read, Write};
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::process::Stdio;

use super::*;

#[test]
fn scripts_queue_in_a_busy_session_and_each_prints_its_own_answer() {
    let home = Home::new();
    let (mut owner, gate) = busy_owner(&home, &[]);
    let one = home.start(&["-c", "-p", "one"]);
    wait_for_queue(&mut owner, &["one"]);
    let two = home.start(&["-c", "--mode", "json", "two"]);
    wait_for_queue(&mut owner, &["one", "two"]);
    owner.data(json!({ "type": "follow_up", "message": "three" }));
    gate.open();
    assert_eq!(Finished::of(one).success(), "Re: one\n");
    let two = Finished::of(two);
    assert!(
        two.success().contains("Re: two")
            && !["Re: one", "three\"}", "Thinking"].iter().any(|other| two.stdout.contains(other)),
        "{two:?}"
    );
    assert_eq!(two.records().last().unwrap()["type"], "agent_settled");
    owner.wait_for("agent_settled");
    assert_eq!(home.server.last_request().texts_of("user"), ["first", "one", "two", "three"]);
    assert_one_line_of_history(&home);
}

#[test]
fn a_script_that_owns_the_session_stays_for_its_guests() {
    let (home, gate) = (Home::new(), Gate::default());
    home.server.then(Reply::text("Mine.").held_by(&gate));
    echo(&home);
    let owner = home.start(&["-p", "first"]);
    home.server.request(0);
    let mut guest = guest(&home, &[]);
    guest.data(json!({ "type": "follow_up", "message": "second" }));
    gate.open();
    assert_eq!(Finished::of(owner).success(), "Mine.\n");
    assert_eq!(guest.wait_for("agent_settled")["aborted"], false);
    assert_eq!(home.server.last_request().texts_of("user"), ["first", "second"]);
}

#[test]
fn scripts_that_start_together_never_interleave() {
    let home = Home::new();
    echo(&home);
    home.run(&["-p", "first"]).success();
    let scripts = ["a", "b", "c", "d"].map(|prompt| (prompt, home.start(&["-c", "-p", prompt])));
    for (prompt, script) in scripts {
        assert_eq!(Finished::of(script).success(), format!("Re: {prompt}\n"));
    }
    assert_eq!(home.server.last_request().texts_of("user").len(), 5);
    assert_one_line_of_history(&home);
    assert_eq!(home.run_files().len(), 0);
}

#[test]
fn a_run_that_starts_just_as_a_script_joins_gives_it_neither_events_nor_an_error() {
    let home = Home::new();
    home.server.respond(|request| match request.texts_of("user").pop().unwrap().as_str() {
        // A call that keeps failing ends its run with an error.
        "theirs" => Reply::call("read", json!({ "path": "missing" })).into(),
        prompt => Reply::text(format!("Re: {prompt}")).into(),
    });
    let mut owner = home.rpc(&[]);
    owner.prompt("first");

    // Output that is full holds the script at its header, right after it has joined and given its warnings.
    let (mut output, mut full) = UnixStream::pair().unwrap();
    full.set_nonblocking(true).unwrap();
    while full.write(&[b' '; 512]).is_ok() {}
    full.set_nonblocking(false).unwrap();
    let mut command = home.pim(&["-c", "--mode", "json", "--thinking", "low", "mine"]);
    let mut script = command.stdin(Stdio::null()).stdout(OwnedFd::from(full)).stderr(Stdio::piped()).spawn().unwrap();
    drop(command);
    let mut warnings = BufReader::new(script.stderr.take().unwrap()).lines().map(Result::unwrap);
    assert!(warnings.any(|line| line.contains("keeps its model")));
    owner.prompt("theirs");

    let mut printed = String::new();
    output.read_to_string(&mut printed).unwrap();
    assert_eq!((script.wait().unwrap().code(), warnings.next()), (Some(0), None));
    assert!(printed.contains("Re: mine") && !printed.contains("missing"), "{}", printed.trim());
    assert_eq!(["agent_start", "agent_settled"].map(|kind| printed.matches(kind).count()), [1, 1]);
}

#[test]
fn a_prompt_that_never_gets_its_turn_is_an_error() {
    for (command, reason) in [("clear_queue", "took the prompt back"), ("abort", "still in the session's queue")] {
        let home = Home::new();
        let (mut owner, gate) = busy_owner(&home, &[]);
        let script = home.start(&["-c", "-p", "mine"]);
        wait_for_queue(&mut owner, &["mine"]);
        owner.data(json!({ "type": command }));
        let run = Finished::of(script);
        gate.open();
        assert!(run.failure().contains(reason) && run.stdout.is_empty(), "{run:?}");
    }
}

#[test]
fn a_queued_script_runs_its_prompt_itself_if_the_owner_goes() {
    for is_killed in [true, false] {
        let home = Home::new();
        let (mut owner, _gate) = busy_owner(&home, &[]);
        let script = home.start(&["-c", "-p", "mine"]);
        wait_for_queue(&mut owner, &["mine"]);
        if is_killed {
            // By this answer the script has been told that its prompt is queued.
            guest(&home, &[]).finish();
            owner.child.kill().unwrap();
        }
        owner.finish();
        assert_eq!(Finished::of(script).success(), "Re: mine\n");
        assert_eq!(home.server.requests().len(), 2);
    }
}
