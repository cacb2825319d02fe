//! Commands in the background.

use crate::support::*;

/// Ends once the file `go` exists.
const HELD: &str = "echo $$ > pid; echo early; until [ -e go ]; do sleep 0.02; done; echo late";

fn start(command: &str) -> Reply {
    Reply::call("bash", json!({ "command": command, "background": true }))
}

fn job(action: &str) -> Reply {
    Reply::call("job", json!({ "action": action, "id": 1 }))
}

#[test]
fn a_command_with_no_timeout_becomes_a_job_whose_output_is_read_once() {
    let home = Home::new();
    home.set("backgroundAfter", json!(1));
    let brief_wait = Reply::call("job", json!({ "action": "wait", "timeout": 0.05 }));
    let release = Reply::call("bash", json!({ "command": "touch go", "timeout": 60 }))
        .and_call("job", json!({ "action": "wait" }));
    let told = home.results(&[], [Reply::bash(&format!("{HELD}; exit 3")), brief_wait, release, job("list")]);
    assert!(told[0].starts_with("Running in the background as job 1. It is killed when you finish"), "{told:?}");
    assert!(told[1].starts_with("Job 1: running for"), "{told:?}");
    assert!(told[3].starts_with("Exit code 3\nstdout:\n") && told[3].ends_with("late"), "{told:?}");
    assert_eq!(told[..4].concat().matches("early").count(), 1);
    assert!(told[4].starts_with("1: exit 3 after"), "{told:?}");
    let has_job = |index| home.server.request(index).has_tool("job");
    assert_eq!([has_job(0), has_job(1)], [false, true]);
}

#[test]
fn a_command_stays_in_the_foreground_with_a_timeout_or_with_jobs_off() {
    let home = Home::new();
    home.set("backgroundAfter", json!(1));
    let slow = "sleep 1.2; echo done";
    assert_eq!(home.results(&[], [Reply::call("bash", json!({ "command": slow, "timeout": 60 }))]), ["done\n"]);
    home.toggle("jobs", false);
    let told = home.results(&[], [Reply::bash(slow), start("touch ran")]);
    assert_eq!(told, ["done\n", "Background jobs are off in this session. Leave out background."]);
    assert!(!home.file("ran").exists());
}

#[test]
fn the_end_of_a_job_wakes_an_idle_session() {
    let home = Home::new();
    home.server.script([start(HELD), Reply::text("Started."), Reply::text("It has ended.")]);
    let mut rpc = home.rpc(&[]);
    rpc.prompt("go");
    assert_each_has(&home.server.last_request().tool_results(), &["You will be told when it ends"]);
    home.write("go", "");
    rpc.wait_for("agent_settled");
    let news = home.server.last_request().last_prompt();
    assert!(news.starts_with("Job 1 ended: exit 0 after") && news.contains("early\nlate\n"), "{news}");
}

#[test]
fn a_job_that_is_stopped_or_times_out_or_is_left_behind_is_killed() {
    let home = Home::new();
    let started = |name: &str| format!("until [ -s {name} ]; do sleep 0.02; done");
    let limited = Reply::call("bash", json!({ "command": "sleep 600", "background": true, "timeout": 1 }));
    let told = home.results(
        &[],
        [
            start("sleep 600 & echo $! > first; wait"),
            Reply::bash(&started("first")),
            job("stop"),
            start("echo $$ > second; sleep 600"),
            Reply::bash(&started("second")),
            Reply::call("job", json!({ "action": "read", "id": 9 })),
            limited.and_call("job", json!({ "action": "wait", "id": 3 })),
        ],
    );
    assert!(told[2].starts_with("Job 1: stopped after"), "{told:?}");
    assert_eq!(told[5], "There is no job 9. The latest are: 2, 1.");
    assert!(told[6..].concat().contains("Timed out after 1 s"), "{told:?}");
    wait_until("both are gone", || !is_running(home.pid_in("first")) && !is_running(home.pid_in("second")));
}

#[test]
fn a_job_outlives_escape_and_the_user_sees_and_stops_it() {
    let home = Home::new();
    home.server.script([start(HELD), job("wait")]);
    let mut terminal = home.terminal(&["go"]);
    terminal.wait_for("Running job wait 1");
    terminal.wait_for("─ 1 job ─");
    terminal.send(ESCAPE);
    terminal.wait_for("Stopped");
    let pid = home.pid_in("pid");
    terminal.submit("/jobs");
    terminal.wait_for("Job 1 · running for");
    assert!(is_running(pid));
    terminal.submit("/jobs stop 1");
    terminal.wait_for("Job 1 ended: stopped");
    terminal.wait_for_no("─ 1 job ─");
    assert!(!is_running(pid));
    assert_eq!(home.server.requests().len(), 2);
}
