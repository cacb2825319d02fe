//! Messages sent during a run, and stopping one.

use crate::support::*;

/// A session whose first reply has begun, and ends when the gate opens.
fn mid_reply(home: &Home, first: Reply) -> (JsonLines, Gate) {
    let (mut rpc, gate) = (home.rpc(&[]), Gate::default());
    home.server.then(first.held_by(&gate));
    rpc.begin("start");
    rpc.wait_until(|record| record["assistantMessageEvent"]["delta"].is_string());
    (rpc, gate)
}

#[test]
fn steering_goes_before_the_next_request_and_a_follow_up_after_the_answer() {
    let home = Home::new();
    let (mut rpc, gate) = mid_reply(&home, Reply::bash("true"));
    home.server.script([Reply::text("Steered."), Reply::text("Followed.")]);
    rpc.data(json!({ "type": "prompt", "message": "later", "streamingBehavior": "followUp" }));
    rpc.data(json!({ "type": "prompt", "message": "now", "streamingBehavior": "steer" }));
    assert_eq!(rpc.call(json!({ "type": "prompt", "message": "refused" }))["success"], false);
    gate.open();
    rpc.wait_for("agent_settled");
    assert_eq!(home.server.request(1).texts_of("user"), ["start", "now"]);
    assert_eq!(home.server.request(2).texts_of("user"), ["start", "now", "later"]);
}

#[test]
fn abort_keeps_the_fragment_and_the_queue() {
    let home = Home::new();
    let (mut rpc, _gate) = mid_reply(&home, Reply::text("Half a"));
    rpc.data(json!({ "type": "follow_up", "message": "later" }));
    rpc.data(json!({ "type": "abort" }));
    let stored = home.session().pop().unwrap();
    assert_eq!(
        (&stored["message"]["stopReason"], &stored["message"]["content"][0]["text"]),
        (&json!("aborted"), &json!("Half a"))
    );
    assert_eq!(rpc.data(json!({ "type": "clear_queue" }))["followUp"], json!(["later"]));
    assert_eq!(home.server.requests().len(), 1);
}

#[test]
fn abort_during_a_command_answers_every_call_and_runs_no_more() {
    let home = Home::new();
    let reply = Reply::bash("echo begun; sleep 600").and_bash("touch second");
    home.server.script([reply, Reply::text("Fine.")]);
    let mut rpc = home.rpc(&[]);
    rpc.begin("start");
    rpc.wait_until(|record| record["partialResult"].to_string().contains("begun"));
    rpc.data(json!({ "type": "abort" }));
    rpc.prompt("again");
    let results = home.server.request(1).tool_results();
    assert!(results[0].contains("begun") && results[1].starts_with("Not run"), "{results:?}");
    assert!(!home.file("second").exists());
}

#[test]
fn the_users_command_never_parts_a_call_from_its_result() {
    let home = Home::new();
    let (mut rpc, gate) = mid_reply(&home, Reply::bash("true"));
    home.server.then(Reply::text("Done."));
    rpc.data(json!({ "type": "bash", "command": "echo mine" }));
    gate.open();
    rpc.wait_for("agent_settled");
    let roles: Vec<String> = home.server.request(1).messages().into_iter().map(|(role, _)| role).collect();
    assert_eq!(roles[1..], ["user", "assistant", "tool", "user"]);
}

#[test]
fn a_follow_up_taken_back_during_a_compaction_starts_no_turn() {
    let home = Home::new();
    home.set("compaction", json!({ "keepRecentTokens": 1 }));
    let (mut rpc, gate) = mid_reply(&home, Reply::text("A long answer.").usage(190_000, 10));
    let summary = Gate::default();
    home.server.then(Reply::text("A summary.").held_by(&summary));
    rpc.data(json!({ "type": "follow_up", "message": "later" }));
    gate.open();
    rpc.wait_for("compaction_start");
    rpc.data(json!({ "type": "clear_queue" }));
    summary.open();
    rpc.wait_for("agent_settled");
    assert_eq!(rpc.kinds().iter().filter(|kind| **kind == "turn_start").count(), 1);
}

#[test]
fn the_queue_takes_a_hundred_messages() {
    let home = Home::new();
    let (mut rpc, _gate) = mid_reply(&home, Reply::text("Half a"));
    for kind in ["steer", "follow_up"].repeat(50) {
        rpc.data(json!({ "type": kind, "message": "more" }));
    }
    for kind in ["steer", "follow_up", "prompt"] {
        let refused = rpc.call(json!({ "type": kind, "message": "too many", "streamingBehavior": "steer" }));
        assert_has(refused["error"].as_str().unwrap(), "100 messages are queued");
    }
    assert_eq!(rpc.data(json!({ "type": "get_state" }))["pendingMessageCount"], 100);
}

#[test]
fn what_was_queued_is_sent_after_a_compaction_that_stopped_the_run() {
    let home = Home::new();
    home.set("compaction", json!({ "keepRecentTokens": 1 }));
    let (mut rpc, _gate) = mid_reply(&home, Reply::text("Half a"));
    home.server.always(Reply::text("NOTES"));
    rpc.data(json!({ "type": "steer", "message": "now" }));
    rpc.send(&json!({ "type": "compact" }));
    rpc.wait_for("compaction_end");
    rpc.wait_for("agent_settled");
    assert_eq!(home.server.last_request().last_prompt(), "now");
}

#[test]
fn the_compact_command_waits_for_the_step_and_the_run_goes_on() {
    let home = Home::new();
    home.set("compaction", json!({ "keepRecentTokens": 1 }));
    let (mut rpc, gate) = mid_reply(&home, Reply::bash("touch ran"));
    home.server.script([Reply::text("NOTES"), Reply::text("Done.")]);
    rpc.data(json!({ "type": "steer", "message": "now" }));
    rpc.send(&json!({ "type": "prompt", "message": "/compact keep the numbers" }));
    rpc.wait_until(|record| record["message"] == "Compacting after this step.");
    gate.open();
    assert_eq!(rpc.wait_for("agent_settled")["aborted"], false);
    assert!(home.file("ran").exists());
    assert_has(&home.server.request(1).text, "keep the numbers");
    assert_each_has(&home.server.request(2).texts_of("user"), &["NOTES", "now"]);
}

#[test]
fn stopping_the_run_drops_a_compaction_that_waits_for_it() {
    let home = Home::new();
    let (mut rpc, _gate) = mid_reply(&home, Reply::text("Half a"));
    rpc.send(&json!({ "type": "prompt", "message": "/compact" }));
    rpc.wait_until(|record| record["message"] == "Compacting after this step.");
    rpc.send(&json!({ "type": "abort" }));
    rpc.wait_until(|record| record["error"] == "Compaction cancelled");
    assert_eq!(home.server.requests().len(), 1);
}
