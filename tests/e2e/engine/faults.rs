//! Signals, crashes and files that cannot be written.

use rustix::process::Signal;

use crate::support::*;

/// A run that is inside a command, and that command's process id.
fn mid_command(home: &Home) -> (JsonLines, u32) {
    home.server.then(Reply::bash("echo $$ > pid; echo begun; exec sleep 600"));
    let mut run = JsonLines::spawn(home.pim(&["--mode", "json", "go"]));
    drop(run.child.stdin.take());
    run.wait_until(|record| record["partialResult"].to_string().contains("begun"));
    (run, home.pid_in("pid"))
}

#[test]
fn a_signal_ends_the_command_saves_the_session_and_sets_the_exit_code() {
    for (signal, code) in [(Signal::HUP, 129), (Signal::INT, 130), (Signal::TERM, 143)] {
        let home = Home::new();
        let (mut run, command) = mid_command(&home);
        send_signal(run.child.id(), signal);
        assert_eq!(run.finish(), Some(code));
        wait_until("the command has ended", || !is_running(command));
        assert!(home.session().iter().any(|entry| entry["message"]["role"] == "toolResult"));
    }
}

#[test]
fn after_a_kill_the_model_hears_that_the_command_may_have_had_effects() {
    let home = Home::new();
    let (mut run, command) = mid_command(&home);
    run.child.kill().unwrap();
    run.child.wait().unwrap();
    wait_until("the command has ended", || !is_running(command));
    home.server.then(Reply::text("I will check."));
    home.run(&["-c", "-p", "go on"]).success();
    let results = home.server.last_request().tool_results();
    assert!(results.len() == 1 && results[0].contains("may have"), "{results:?}");
}

#[test]
fn a_session_that_cannot_be_saved_stops_before_the_model_is_asked() {
    let home = Home::new();
    home.write("blocked", "a file, not a folder");
    let run = home.run(&["--session-dir", "blocked/sessions", "-p", "go"]);
    assert!(run.failure().contains("blocked"), "{run:?}");
    assert!(home.server.requests().is_empty());
}

#[test]
fn what_a_full_disk_keeps_from_being_saved_is_not_lost() {
    let home = Home::new();
    let (long_reply, long_prompt) = ("answer ".repeat(20_000), "prompt ".repeat(20_000));
    home.server.then(Reply::text(&long_reply));
    // A limit on file size fails writes as a full disk does.
    let limited = "trap '' XFSZ; ulimit -f 32; exec \"$0\" --mode rpc";
    let mut rpc = JsonLines::spawn(home.command("sh", &["-c", limited, env!("CARGO_BIN_EXE_pim")]));
    rpc.prompt("short");
    assert!(
        rpc.records.iter().any(|record| record["message"].as_str().is_some_and(|notice| notice.ends_with(&long_reply)))
    );
    rpc.prompt(&long_prompt);
    assert_eq!(rpc.data(json!({ "type": "clear_queue" }))["steering"], json!([long_prompt]));
    assert_eq!((home.session().len(), home.server.requests().len()), (4, 1));
}
