//! Turns, their tool calls, and what is stored of them.

use crate::support::*;

#[test]
fn each_entry_is_on_disk_before_the_next_step_starts() {
    let home = Home::new();
    let count = r#"grep -c '"role":' "$PI_SESSION_FILE""#;
    home.server.script([Reply::bash(count).and_bash(count), Reply::text("Done.")]);
    assert_eq!(home.run(&["-p", "count"]).success(), "Done.\n");
    assert_eq!(home.server.last_request().tool_results(), ["2\n", "3\n"]);
}

#[test]
fn reads_run_side_by_side_and_a_change_runs_alone() {
    let home = Home::new();
    home.write("a.txt", "old\n");
    let read = json!({ "path": "a.txt" });
    let reply = Reply::call("read", read.clone())
        .and_call("grep", json!({ "pattern": "old" }))
        .and_call("write", json!({ "path": "a.txt", "content": "new\n" }))
        .and_call("read", read);
    home.server.script([reply, Reply::text("Done.")]);
    let steps: Vec<String> = (home.run(&["--mode", "json", "go"]).records().iter())
        .filter_map(|record| record["type"].as_str()?.strip_prefix("tool_execution_").map(Into::into))
        .filter(|step| step != "update")
        .collect();
    assert_eq!(steps, ["start", "start", "end", "end", "start", "end", "start", "end"]);
    let results = home.server.last_request().tool_results();
    assert!(results[0].contains("old") && results[3].contains("new"), "{results:?}");
}

#[test]
fn an_unknown_tool_is_answered_with_the_nearest() {
    let home = Home::new();
    home.server.script([Reply::call("Bash_", json!({})), Reply::text("Sorry.")]);
    home.run(&["-p", "go"]).success();
    assert!(home.server.last_request().tool_results()[0].contains("Did you mean \"bash\"?"));
}

#[test]
fn a_call_that_the_token_limit_may_have_cut_does_not_run() {
    let home = Home::new();
    let write = |path: &str| json!({ "path": path, "content": "text" });
    let reply = Reply::call("write", write("whole")).and_call("write", write("cut")).finish(Finish::Length);
    home.server.script([reply, Reply::text("Done.")]);
    home.run(&["-p", "go"]).success();
    assert!(home.file("whole").exists() && !home.file("cut").exists());
    assert!(home.server.last_request().tool_results()[1].contains("token limit"));
}

#[test]
fn the_same_failing_call_stops_the_run_at_the_tenth_time() {
    let alone = [Reply::call("read", json!({ "path": "missing" }))];
    let alternating = [Reply::bash("exit 3"), Reply::call("nothing", json!({}))];
    let rereading = [alone[0].clone(), Reply::call("glob", json!({ "pattern": "*" }))];
    for (replies, requests) in [(alone.to_vec(), 10), (alternating.to_vec(), 19), (rereading.to_vec(), 19)] {
        let home = Home::new();
        let mut replies = replies.into_iter().cycle();
        home.server.respond(move |_| replies.next().unwrap().into());
        assert!(home.run(&["-p", "go"]).failure().contains("failed 10 times"));
        assert_eq!(home.server.requests().len(), requests);
    }
}

#[test]
fn a_test_may_fail_again_and_again_between_changes() {
    let home = Home::new();
    for round in 0..12 {
        home.server.script([
            Reply::bash("exit 1"),
            Reply::call("write", json!({ "path": "a", "content": round.to_string() })),
        ]);
    }
    home.server.then(Reply::text("Done."));
    assert_eq!(home.run(&["-p", "go"]).success(), "Done.\n");
}

#[test]
fn usage_is_priced_and_summed() {
    let home = Home::new();
    home.use_model(
        "openai-completions",
        json!({ "cost": { "input": 2, "output": 10, "cacheRead": 0, "cacheWrite": 0 } }),
    );
    home.server.script([Reply::bash("true").usage(50_000, 1_000), Reply::text("Done.").usage(75_000, 4_000)]);
    let mut rpc = home.rpc(&[]);
    rpc.prompt("go");
    let stats = rpc.data(json!({ "type": "get_session_stats" }));
    assert!((stats["cost"].as_f64().unwrap() - 0.30).abs() < 1e-9, "{stats}");
    assert_eq!(stats["tokens"]["total"], 130_000);
    assert_eq!(stats["contextUsage"]["tokens"], 79_000);
}

#[test]
fn commands_see_the_session_in_their_environment() {
    let home = Home::new().with_env("PI_SESSION_FILE", "/of/an/outer/agent");
    home.server.script([
        Reply::bash("echo \"$PI_PROVIDER/$PI_MODEL $PI_REASONING_LEVEL $PI_SESSION_ID [$PI_SESSION_FILE]\""),
        Reply::text("Done."),
    ]);
    home.run(&["--no-session", "--session-id", "abc", "-p", "go"]).success();
    assert!(home.server.last_request().tool_results()[0].contains("mock/mock-model off abc []"));
}

#[test]
fn the_prompt_holds_still_when_a_session_is_resumed_days_later() {
    let home = Home::new().with_env("TZ", "UTC");
    home.write("AGENTS.md", "Use tabs.");
    let header = json!({ "type": "session", "version": 3, "id": "old", "timestamp": "2025-03-04T10:00:00.000Z", "cwd": home.project });
    home.write("old.jsonl", format!("{header}\n"));
    home.server.script([Reply::text("One."), Reply::text("Two.")]);
    home.run(&["--session", "old.jsonl", "-p", "first"]).success();
    home.run(&["--session", "old.jsonl", "-p", "second"]).success();
    let [first, second] = &home.server.requests()[..] else { panic!("expected two requests") };
    assert!(
        first.system().contains("Tuesday 2025-03-04") && first.system().contains("Use tabs."),
        "{}",
        first.system()
    );
    assert_eq!(first.messages(), second.messages()[..2]);
    assert_eq!(first.body["tools"].to_string(), second.body["tools"].to_string());
}
