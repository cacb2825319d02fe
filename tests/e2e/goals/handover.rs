//! A goal that outgrows its session, in each front end that follows it.

use super::*;

const SECRET: &str = "ghp_a1B2c3D4e5F6g7H8i9J0k1L2m3N4o5P6q7R8";

/// The window is 200,000 tokens. Gives the command that starts the goal.
fn script(home: &Home) -> String {
    home.write("check.sh", CHECK_SCRIPT);
    let notes = json!({ "op": "checkpoint", "phase": "verify", "reason": "The answer is written; check it." });
    home.server.script([
        write("42\n").usage(122_000, 10),
        Reply::call("update_plan", json!({ "ops": [{ "op": "init", "items": ["Run the check"] }] })).usage(152_000, 10),
        // Past the point of compaction too, which would be wasted.
        Reply::call("autogoal", notes).usage(190_000, 10),
        read(),
        Reply::bash(CHECK),
        op("complete"),
        Reply::text("Finished afresh."),
    ]);
    format!("/autogoal Put the answer in answer.txt with {SECRET}")
}

#[test]
fn a_goal_crosses_a_handover_and_completes() {
    let home = Home::new();
    assert_eq!(home.run(&["-p", &script(&home)]).success(), "Finished afresh.\n");

    let requests = home.server.requests();
    assert_eq!(requests.len(), 7);
    assert_has(&requests[1].last_prompt(), "60% full");
    assert_has(&requests[2].last_prompt(), "75% full");
    assert!(requests[3].tool_results().is_empty() && requests[3].system().contains("<goal>\nPut the answer"));
    let briefing = requests[3].texts_of("user").join("\n");
    for part in ["Phase: verify", "Notes: The answer is written", "Changed: answer.txt", "Next: Run the check"] {
        assert_has(&briefing, part);
    }
    let sessions = home.session_files();
    assert_eq!((sessions.len(), &home.session()[0]["parentSession"]), (2, &json!(sessions[0])));

    assert_eq!(events(&home), ["started", "checkpoint", "checkpoint", "checkpoint", "moved", "validation", "complete"]);
    let files = run_folder(&home);
    assert_eq!(
        Vec::from_iter(files[3..].iter().map(|(name, _)| name)),
        ["events.jsonl", "inputs.json", "summary.md", "workflow.md"]
    );
    assert!(files.iter().all(|(_, text)| !text.contains(SECRET)));
    let checkpoint: Value = serde_json::from_str(&files[2].1).unwrap();
    assert_eq!(checkpoint["objective"], "Put the answer in answer.txt with [redacted]");
    assert_eq!((&checkpoint["files"], &checkpoint["nextSteps"]), (&json!(["answer.txt"]), &json!(["Run the check"])));
}

#[test]
fn json_mode_has_both_sessions_events_and_settles_once_even_unsaved() {
    let home = Home::new();
    let records = home.run(&["--mode", "json", "--no-session", &script(&home)]).records();
    let count = |kind: &str| records.iter().filter(|record| record["type"] == kind).count();
    assert_eq!(["session", "agent_start", "turn_end", "agent_settled"].map(count), [2, 2, 7, 1]);
}

#[test]
fn an_rpc_client_is_moved_along_and_hears_of_settling_only_at_the_end() {
    let home = Home::new();
    let mut rpc = home.rpc(&[]);
    rpc.send(&json!({ "type": "prompt", "message": script(&home) }));
    rpc.wait_for("agent_settled");
    assert_eq!(rpc.kinds().iter().filter(|kind| **kind == "turn_end").count(), 7);
    assert_eq!(rpc.data(json!({ "type": "get_state" }))["sessionFile"], json!(home.session_files()[1]));
}

#[test]
fn the_terminal_follows() {
    let home = Home::new();
    let mut terminal = home.terminal(&[]);
    terminal.submit(&script(&home));
    terminal.wait_for("Finished afresh.");
    assert_eq!(home.session_files().len(), 2);
}

#[test]
fn a_goal_that_fills_every_session_at_once_still_ends() {
    let home = Home::new();
    home.server.always(Reply::bash("true").usage(175_000, 10));
    assert_has(home.run(&["-p", "/autogoal Go on for ever"]).failure(), "It filled the context 9 times");
    assert_eq!(home.session_files().len(), 10);
}

#[test]
fn the_next_session_has_what_is_left_of_the_searches_and_hears_of_the_jobs_that_were_stopped() {
    let home = Home::new();
    let search = |query: &str| json!({ "query": query });
    let job = json!({ "command": "sleep 600", "background": true });
    home.server.script([
        Reply::call("web_search", search("a")).and_call("bash", job).usage(190_000, 10),
        Reply::call("web_search", search("b")).and_call("web_search", search("c")),
        op("drop"),
        Reply::text("Ended afresh."),
    ]);
    assert_eq!(home.run(&["-p", "/autogoal Look it up. Use at most 2 searches"]).success(), "Ended afresh.\n");
    let request = home.server.request(2);
    assert_has(&request.texts_of("user").concat(), "Job stopped with that session: sleep 600");
    let refusals = request.tool_results().into_iter().map(|result| result.contains("limit on searches is 2"));
    assert_eq!(Vec::from_iter(refusals), [false, true]);
}
