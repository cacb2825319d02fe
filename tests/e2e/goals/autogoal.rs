//! A goal within one session.

use super::*;

const GOAL: &str = "/autogoal Put the answer in answer.txt";

fn results(home: &Home) -> Vec<String> {
    home.server.last_request().tool_results()
}

#[test]
fn with_no_goal_nothing_of_it_is_in_the_prompt_or_the_session() {
    let home = Home::new();
    home.server.then(Reply::text("Hello."));
    home.run(&["-p", "Write notes.md"]).success();
    assert!(!home.server.last_request().body.to_string().contains("goal"));
    assert!(home.session().iter().all(|entry| entry["type"] != "custom"));
    assert!(!home.file("~/.pi/agent/workflow-runs").exists());
    assert_has(&home.run(&["-p", "/autogoal status"]).stderr, "There is no goal");
}

#[test]
fn a_false_claim_is_refused_until_the_evidence_follows_the_last_edit() {
    let home = project();
    let check = || Reply::bash(CHECK);
    home.server.script([write("41\n"), op("complete"), read(), check(), op("complete")]);
    home.server.script([Reply::bash("sh check.sh | tail -1"), op("complete")]);
    home.server.script([write("42\n"), check(), write("42\n\n"), read(), op("complete")]);
    home.server.script([Reply::text("All done!"), check(), op("complete"), Reply::text("Now it is.")]);
    let run = home.run(&["-p", GOAL]);

    assert_eq!(run.success(), "Now it is.\n");
    let results = results(&home);
    assert_has(&results[1], "not been read since they changed: answer.txt");
    assert_has(&results[1], "No test, lint or build command has run");
    assert_eq!(results[4], "The goal is not complete.\n- The last check failed: sh check.sh");
    assert_has(&results[5], "this check does not count");
    assert_eq!(results[6], results[4]);
    assert_has(&results[11], "Files have changed since the last check");
    assert_has(&home.server.last_request().last_prompt(), "automatic turn 1 of 12");
    assert_has(&results[13], "The goal is complete");
    assert_eq!(events(&home).last().unwrap(), "complete");

    home.server.then(Reply::text("Hello."));
    home.run(&["-c", "-p", "Thanks"]).success();
    let request = home.server.last_request();
    assert!(!request.system().contains("<goal>") && !request.has_tool("autogoal"));
}

#[test]
fn in_a_repository_changes_by_any_program_count_and_a_checks_own_do_not() {
    let home = committed_project();
    home.write("change.sh", "echo 42 > answer.txt");
    // The clock that stamps files runs a tick behind, so the log must not be written at once.
    home.write("check.sh", "sleep 0.05; date > check.log; grep -qx 42 answer.txt");
    let (change, check) = (|| Reply::bash("sh change.sh"), || Reply::bash(CHECK));
    home.server.script([change(), check(), op("complete"), Reply::bash("rm change.sh"), read(), op("complete")]);
    home.server.script([check(), op("complete"), Reply::text("Done.")]);
    home.run(&["-p", GOAL]).success();
    let results = results(&home);
    assert_eq!(results[2], "The goal is not complete.\n- These have not been read since they changed: answer.txt.");
    assert_has(&results[5], "Files have changed since the last check");
    assert_has(&results[7], "The goal is complete");
}

#[test]
fn outside_a_repository_any_command_that_could_edit_outdates_the_check() {
    let home = project();
    home.write("answer.txt", "42\n");
    home.write("spoil.sh", "echo 41 > answer.txt");
    home.server.script([Reply::bash(CHECK), Reply::bash("sh spoil.sh"), op("complete")]);
    home.server.script([write("42\n"), Reply::bash(CHECK), Reply::bash("ls; cat answer.txt"), op("complete")]);
    home.server.then(Reply::text("Done."));
    home.run(&["-p", GOAL]).success();
    assert_has(&results(&home)[2], "Run it again: sh check.sh");
    assert_has(&results(&home)[6], "The goal is complete");
}

#[test]
fn it_blocks_after_twelve_automatic_turns_and_resume_renews_them() {
    let home = project();
    let mut count = 0;
    home.server.respond(move |_| {
        count += 1;
        if count % 2 == 1 { Reply::bash(&format!("echo {count}")) } else { Reply::text("More to do.") }.into()
    });
    assert_has(home.run(&["-p", GOAL]).failure(), "blocked. It has had its 12 automatic turns");
    assert_eq!(home.server.requests().len(), 2 * 13);
    assert_has(home.run(&["-c", "-p", "/autogoal resume"]).failure(), "12 automatic turns");
    assert_eq!(home.server.requests().len(), 2 * (13 + 12));
}

#[test]
fn it_blocks_after_two_turns_without_tools_three_like_failures_or_an_error() {
    let home = project();
    home.server.script([Reply::text("Hm."), Reply::text("Well."), Reply::text("So.")]);
    assert_has(home.run(&["-p", GOAL]).failure(), "2 automatic turns in a row used no tool");
    assert_eq!(home.server.requests().len(), 3);

    let home = project();
    home.server.script(["1", "2", "3"].into_iter().flat_map(|wrong| [write(wrong), Reply::bash(CHECK)]));
    assert_has(home.run(&["-p", GOAL]).failure(), "A check failed in the same way 3 times");
    assert_eq!(home.server.requests().len(), 6);

    let home = project();
    home.server.then(Raw::error(400, "no such model"));
    assert_has(home.run(&["-p", GOAL]).failure(), "The run ended on an error");
    assert_eq!(home.server.requests().len(), 1);
}

#[test]
fn the_agent_can_pause_but_resumes_only_once_the_user_has_spoken() {
    let home = project();
    home.server.script([op("pause"), op("resume"), Reply::text("Waiting.")]);
    home.run(&["-p", GOAL]).success();
    assert_has(&results(&home)[1], "Only the user");
    assert_has(home.run(&["-c", "-p", GOAL]).failure(), "A goal is open");

    let block = Reply::call("autogoal", json!({ "op": "block", "reason": "I need the question." }));
    home.server.script([op("resume"), op("get"), block, Reply::text("Stuck.")]);
    assert_has(home.run(&["-c", "-p", "Go on"]).failure(), "The goal is blocked. I need the question.");
    assert_has(&results(&home)[3], "Status: active");

    let run = home.run(&["-c", "-p", "/autogoal checkpoint before lunch", "/autogoal drop", "/autogoal"]);
    assert_has(&run.stderr, "Status: dropped");
    assert_eq!(events(&home), ["started", "paused", "resumed", "blocked", "checkpoint", "dropped"]);
}

#[test]
fn a_command_line_that_rules_out_its_tool_refuses_the_goal() {
    let home = project();
    assert_has(home.run(&["--tools", "read", "-p", GOAL]).failure(), "Add it to --tools");
    assert!(home.server.requests().is_empty());
}

#[test]
fn it_gets_four_subagents_and_only_those_in_worktrees_edit() {
    let home = committed_project();
    let spawn = |worktree: bool| Reply::call("subagent", json!({ "prompt": "Edit", "worktree": worktree }));
    home.server.script([
        spawn(false),
        write("42\n"),
        Reply::bash("touch answer.txt"),
        Reply::bash("ls"),
        Reply::text("No."),
    ]);
    let outside = Reply::call("write", json!({ "path": home.file("answer.txt"), "content": "42" }));
    home.server.script([spawn(true), write("42\n"), outside, Reply::text("Yes.")]);
    home.server.script([
        spawn(false),
        Reply::text("3"),
        spawn(false),
        Reply::text("4"),
        spawn(false),
        op("drop"),
        Reply::text("Bye."),
    ]);
    home.run(&["-p", GOAL]).success();

    let (reader, worker) = (home.server.request(4).tool_results(), home.server.request(8).tool_results());
    assert!(reader[..2].iter().all(|result| result.contains("without a worktree")) && reader[2].contains("check.sh"));
    assert_has(&worker[1], "only in your worktree");
    assert_has(&results(&home)[1], "1 uncommitted file");
    assert_has(&results(&home)[4], "a goal gets 4 subagents");
    assert!(!home.file("answer.txt").exists());
}

#[test]
fn in_the_terminal_it_waits_while_the_user_types_and_escape_pauses_it() {
    let (home, first, second) = (project(), Gate::default(), Gate::default());
    home.server.script([Reply::text("Thinking.").held_by(&first), Reply::text("Onwards.").held_by(&second)]);
    let mut terminal = home.terminal(&[]);
    terminal.submit(GOAL);
    terminal.wait_for("goal 0/12");
    terminal.send("qqq");
    terminal.wait_for("qqq");
    first.open();
    terminal.wait_for("goal waits for you");
    assert_eq!(home.server.requests().len(), 1);

    terminal.send("\x7f\x7f\x7f");
    terminal.wait_for("Onwards.");
    terminal.send(ESCAPE);
    terminal.wait_for("goal paused");
    assert_eq!(home.server.requests().len(), 2);
}
