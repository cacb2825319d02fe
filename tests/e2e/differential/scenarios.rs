//! The scripts that both programs run.

use super::{Trial, same_as_pi};
use crate::support::*;

same_as_pi!(
    plain_reply,
    thinking_on_messages,
    thinking_on_responses,
    thinking_on_gemini,
    printed_replies,
    printed_failures,
    attached_file,
    shell_call,
    failing_calls,
    edit_and_write,
    parallel_reads,
    continued_and_forked_from_the_shell,
    steering,
    steering_all_at_once,
    follow_ups,
    prompt_while_busy,
    cleared_queue,
    abort_while_streaming,
    abort_during_a_command,
    retry_then_success,
    retries_exhausted,
    retry_after_a_cut,
    retry_aborted,
    retry_turned_off,
    refused_key,
    manual_compaction,
    nothing_to_compact,
    compaction_at_the_threshold,
    compaction_on_overflow,
    compaction_turned_off,
    model_change,
    thinking_levels,
    scoped_models,
    fork,
    clone,
    new_and_switch,
    entries_and_tree,
    names_and_statistics,
    user_commands,
    aborted_user_command,
    templates_and_skills,
    bad_commands,
);

fn ask(rpc: &mut JsonLines, kind: &str) -> Value {
    rpc.call(json!({ "type": kind }))["data"].clone()
}

fn hello(trial: &Trial) {
    trial.home.server.always(Reply::text("Hello."));
}

/// Sends a prompt, and returns once `reply` has begun. The rest of it waits for the gate.
fn begin(rpc: &mut JsonLines, home: &Home, reply: Reply, rest: &[Reply]) -> Gate {
    let gate = Gate::default();
    home.server.then(reply.held_by(&gate)).script(rest.to_vec());
    rpc.begin("start");
    rpc.wait_until(|record| record["assistantMessageEvent"]["delta"].as_str().is_some_and(|delta| !delta.is_empty()));
    gate
}

fn add_models(trial: &Trial) {
    trial.home.add_model(json!({ "id": "mock-thinker", "reasoning": true, "cost": { "input": 1, "output": 2, "cacheRead": 0, "cacheWrite": 0 } }));
    trial.home.add_model(
        json!({ "id": "mock-wizard", "reasoning": true, "thinkingLevelMap": { "minimal": null, "xhigh": "xhigh" } }),
    );
}

fn plain_reply(trial: &mut Trial) {
    trial.home.server.then(Reply::text("Hello, 世界.").thinking("A greeting.").chunked(4));
    trial.json(&["hi"]);
}

fn thinking_on(trial: &mut Trial, api: &str) {
    trial.home.use_model(api, json!({ "reasoning": true }));
    trial.home.server.script([Reply::bash("true").thinking("Run it.").chunked(5), Reply::text("It ran.")]);
    trial.json(&["--thinking", "high", "go"]);
}

fn thinking_on_messages(trial: &mut Trial) {
    thinking_on(trial, "anthropic-messages");
}

fn thinking_on_responses(trial: &mut Trial) {
    thinking_on(trial, "openai-responses");
}

fn thinking_on_gemini(trial: &mut Trial) {
    thinking_on(trial, "google-generative-ai");
}

fn printed_replies(trial: &mut Trial) {
    trial.home.server.script([Reply::text("One."), Reply::text("Two.").thinking("Count.")]);
    trial.print(&["first", "second"]);
}

fn printed_failures(trial: &mut Trial) {
    trial.home.server.then(Raw::error(400, "no")).then(Reply::text("Half").finish(Finish::Length).usage(100, 8192));
    trial.print(&["refused"]);
    trial.print(&["cut short"]);
    trial.print(&["@missing.txt", "absent"]);
    trial.print(&["--session", "nothing", "absent"]);
}

fn attached_file(trial: &mut Trial) {
    hello(trial);
    trial.home.write("notes.txt", "buy milk\n");
    trial.json(&["@notes.txt", "summarise"]);
}

fn shell_call(trial: &mut Trial) {
    trial.home.server.script([Reply::bash("echo hi").chunked(6), Reply::text("It said hi.")]);
    trial.json(&["go"]);
}

fn failing_calls(trial: &mut Trial) {
    let calls =
        [Reply::bash("exit 3"), Reply::call("read", json!({ "path": "missing" })), Reply::call("dance", json!({}))];
    trial.home.server.script(calls).then(Reply::call("read", json!({}))).then(Reply::text("All failed."));
    trial.json(&["go"]);
}

fn edit_and_write(trial: &mut Trial) {
    trial.home.server.script([
        Reply::write("src/a.txt", "one\ntwo\n"),
        Reply::call("edit", json!({ "path": "src/a.txt", "edits": [{ "oldText": "two", "newText": "2" }] })),
        Reply::text("Done."),
    ]);
    trial.json(&["go"]);
    assert_eq!(trial.home.read("src/a.txt"), "one\n2\n");
}

fn parallel_reads(trial: &mut Trial) {
    trial.home.write("a.txt", "a\n");
    trial.home.server.script([
        Reply::call("read", json!({ "path": "a.txt" })).and_call("read", json!({ "path": "a.txt" })),
        Reply::text("Done."),
    ]);
    trial.json(&["go"]);
}

fn continued_and_forked_from_the_shell(trial: &mut Trial) {
    hello(trial);
    trial.json(&["one"]);
    trial.json(&["-c", "--name", "First", "two"]);
    let file = trial.home.session_files().remove(0);
    trial.json(&["--fork", file.to_str().unwrap(), "three"]);
}

fn steer_twice(rpc: &mut JsonLines, home: &Home) {
    let gate = begin(rpc, home, Reply::bash("true"), &[Reply::text("One."), Reply::text("Two.")]);
    rpc.data(json!({ "type": "steer", "message": "left" }));
    rpc.data(json!({ "type": "prompt", "message": "right", "streamingBehavior": "steer" }));
    ask(rpc, "get_state");
    gate.open();
    rpc.wait_for("agent_settled");
}

fn steering(trial: &mut Trial) {
    trial.rpc(&[], steer_twice);
}

fn steering_all_at_once(trial: &mut Trial) {
    trial.rpc(&[], |rpc, home| {
        rpc.data(json!({ "type": "set_steering_mode", "mode": "all" }));
        steer_twice(rpc, home);
    });
}

fn follow_ups(trial: &mut Trial) {
    trial.rpc(&[], |rpc, home| {
        for mode in ["one-at-a-time", "all"] {
            rpc.data(json!({ "type": "set_follow_up_mode", "mode": mode }));
            home.server.always(Reply::text("Next."));
            let gate = begin(rpc, home, Reply::bash("true"), &[]);
            rpc.data(json!({ "type": "follow_up", "message": "then this" }));
            rpc.data(json!({ "type": "prompt", "message": "and this", "streamingBehavior": "followUp" }));
            gate.open();
            rpc.wait_for("agent_settled");
        }
    });
}

fn prompt_while_busy(trial: &mut Trial) {
    trial.rpc(&[], |rpc, home| {
        let gate = begin(rpc, home, Reply::text("Busy."), &[]);
        rpc.call(json!({ "type": "prompt", "message": "too soon", "id": "second" }));
        gate.open();
        rpc.wait_for("agent_settled");
    });
}

fn cleared_queue(trial: &mut Trial) {
    trial.rpc(&[], |rpc, home| {
        let gate = begin(rpc, home, Reply::text("Busy."), &[]);
        rpc.data(json!({ "type": "steer", "message": "a" }));
        rpc.data(json!({ "type": "follow_up", "message": "b" }));
        ask(rpc, "clear_queue");
        gate.open();
        rpc.wait_for("agent_settled");
    });
}

fn abort_while_streaming(trial: &mut Trial) {
    trial.rpc(&[], |rpc, home| {
        begin(rpc, home, Reply::text("Half a"), &[Reply::text("Whole.")]);
        rpc.data(json!({ "type": "follow_up", "message": "queued" }));
        ask(rpc, "abort");
        ask(rpc, "get_state");
        ask(rpc, "clear_queue");
        rpc.prompt("again");
    });
}

fn abort_during_a_command(trial: &mut Trial) {
    trial.home.server.then(Reply::bash("echo begun; sleep 600"));
    trial.rpc(&[], |rpc, _| {
        rpc.begin("go");
        rpc.wait_until(|record| record["partialResult"].to_string().contains("begun"));
        ask(rpc, "abort");
    });
}

fn retry_then_success(trial: &mut Trial) {
    trial
        .home
        .server
        .script([Raw::error(503, "overloaded"), Raw::error(429, "rate limit")])
        .then(Reply::text("At last."));
    trial.json(&["go"]);
}

fn retries_exhausted(trial: &mut Trial) {
    trial.home.server.always(Raw::error(500, "internal server error"));
    trial.json(&["go"]);
}

fn retry_after_a_cut(trial: &mut Trial) {
    trial.home.server.script([Reply::text("Half").finish(Finish::Cut), Reply::text("Whole.")]);
    trial.json(&["go"]);
}

fn retry_aborted(trial: &mut Trial) {
    trial.home.set("retry", json!({ "baseDelayMs": 50_000 }));
    trial.home.server.then(Raw::error(503, "overloaded"));
    trial.rpc(&[], |rpc, _| {
        rpc.begin("go");
        rpc.wait_for("entry_appended");
        rpc.send(&json!({ "type": "abort_retry" }));
        rpc.wait_for("agent_settled");
        // Its response races with the events that it causes.
        ask(rpc, "get_state");
        rpc.records.retain(|record| record["command"] != "abort_retry" || record["success"] != true);
    });
}

fn retry_turned_off(trial: &mut Trial) {
    trial.home.server.then(Raw::error(503, "overloaded"));
    trial.rpc(&[], |rpc, _| {
        rpc.data(json!({ "type": "set_auto_retry", "enabled": false }));
        rpc.prompt("go");
    });
}

fn refused_key(trial: &mut Trial) {
    trial.home.server.then(Raw::error(401, "invalid key"));
    trial.json(&["go"]);
}

/// Two exchanges, of which a compaction keeps the second.
fn two_long_exchanges(rpc: &mut JsonLines, home: &Home, last: Step) {
    home.server.then(Reply::text("One.")).then(last).always(Reply::text("A summary."));
    rpc.prompt(&"first ".repeat(5000));
    rpc.prompt(&"second ".repeat(500));
}

fn keep_little(trial: &Trial) {
    trial.home.set("compaction", json!({ "keepRecentTokens": 800 }));
}

fn manual_compaction(trial: &mut Trial) {
    keep_little(trial);
    trial.rpc(&[], |rpc, home| {
        two_long_exchanges(rpc, home, Reply::text("Two.").into());
        rpc.data(json!({ "type": "compact", "customInstructions": "Keep the numbers." }));
        ask(rpc, "get_session_stats");
        ask(rpc, "get_messages");
        rpc.prompt("third");
    });
}

fn nothing_to_compact(trial: &mut Trial) {
    trial.rpc(&[], |rpc, _| _ = ask(rpc, "compact"));
}

fn compaction_at_the_threshold(trial: &mut Trial) {
    keep_little(trial);
    trial.rpc(&[], |rpc, home| {
        two_long_exchanges(rpc, home, Reply::text("Two.").usage(190_000, 10).into());
        rpc.prompt("third");
    });
}

fn compaction_on_overflow(trial: &mut Trial) {
    keep_little(trial);
    let overflow = Raw::error(400, "prompt is too long: 213462 tokens > 200000 maximum");
    trial.rpc(&[], |rpc, home| {
        two_long_exchanges(rpc, home, Reply::text("Two.").into());
        home.server.then(overflow);
        rpc.prompt("third");
    });
}

fn compaction_turned_off(trial: &mut Trial) {
    keep_little(trial);
    trial.rpc(&[], |rpc, home| {
        rpc.data(json!({ "type": "set_auto_compaction", "enabled": false }));
        two_long_exchanges(rpc, home, Reply::text("Two.").usage(190_000, 10).into());
        ask(rpc, "get_state");
    });
}

fn model_change(trial: &mut Trial) {
    hello(trial);
    add_models(trial);
    // Otherwise pim alone would think once it has a model that can.
    trial.rpc(&["--thinking", "off"], |rpc, _| {
        rpc.prompt("one");
        ask(rpc, "get_available_models");
        rpc.call(json!({ "type": "set_model", "provider": "mock", "modelId": "nothing" }));
        rpc.data(json!({ "type": "set_model", "provider": "mock", "modelId": "mock-thinker" }));
        rpc.prompt("two");
        ask(rpc, "cycle_model");
        ask(rpc, "cycle_model");
    });
}

fn thinking_levels(trial: &mut Trial) {
    hello(trial);
    add_models(trial);
    trial.rpc(&["--model", "wizard:low"], |rpc, _| {
        ask(rpc, "get_available_thinking_levels");
        (0..5).for_each(|_| _ = ask(rpc, "cycle_thinking_level"));
        rpc.data(json!({ "type": "set_thinking_level", "level": "max" }));
        rpc.prompt("go");
    });
    trial.rpc(&["--no-session"], |rpc, _| _ = ask(rpc, "cycle_thinking_level"));
}

fn scoped_models(trial: &mut Trial) {
    add_models(trial);
    trial.rpc(&["--models", "*wizard:high,thinker:low"], |rpc, _| {
        ask(rpc, "get_state");
        ask(rpc, "cycle_model");
        ask(rpc, "cycle_model");
    });
    trial.rpc(&["--models", "mock-model"], |rpc, _| _ = ask(rpc, "cycle_model"));
}

fn fork(trial: &mut Trial) {
    hello(trial);
    trial.rpc(&[], |rpc, _| {
        rpc.prompt("one");
        rpc.prompt("two");
        let second = ask(rpc, "get_fork_messages")["messages"][1]["entryId"].clone();
        rpc.data(json!({ "type": "fork", "entryId": second }));
        rpc.prompt("another two");
        ask(rpc, "get_messages");
    });
}

fn clone(trial: &mut Trial) {
    hello(trial);
    for flags in [&[][..], &["--no-session"]] {
        trial.rpc(flags, |rpc, _| {
            rpc.prompt("one");
            ask(rpc, "clone");
            rpc.prompt("two");
            ask(rpc, "get_entries");
        });
    }
}

fn new_and_switch(trial: &mut Trial) {
    hello(trial);
    trial.rpc(&[], |rpc, _| {
        rpc.prompt("one");
        let first = ask(rpc, "get_state")["sessionFile"].clone();
        rpc.data(json!({ "type": "new_session", "parentSession": first }));
        rpc.prompt("elsewhere");
        rpc.data(json!({ "type": "switch_session", "sessionPath": first }));
        rpc.prompt("two");
        ask(rpc, "get_state");
    });
}

fn entries_and_tree(trial: &mut Trial) {
    hello(trial);
    trial.rpc(&[], |rpc, _| {
        rpc.prompt("one");
        let leaf = ask(rpc, "get_entries")["leafId"].clone();
        rpc.prompt("two");
        rpc.data(json!({ "type": "get_entries", "since": leaf }));
        rpc.call(json!({ "type": "get_entries", "since": "nothing" }));
        ask(rpc, "get_tree");
    });
}

fn names_and_statistics(trial: &mut Trial) {
    add_models(trial);
    trial.home.server.script([Reply::bash("true").usage(1000, 50), Reply::text(" Done. ").usage(2000, 20)]);
    trial.rpc(&["--model", "mock-thinker"], |rpc, _| {
        ask(rpc, "get_last_assistant_text");
        rpc.call(json!({ "type": "set_session_name", "name": " " }));
        rpc.data(json!({ "type": "set_session_name", "name": " My work " }));
        rpc.prompt("go");
        for query in ["get_state", "get_session_stats", "get_last_assistant_text"] {
            ask(rpc, query);
        }
        rpc.data(json!({ "type": "export_html", "outputPath": "page.html" }));
    });
}

fn user_commands(trial: &mut Trial) {
    hello(trial);
    trial.rpc(&[], |rpc, home| {
        rpc.data(json!({ "type": "bash", "command": "echo seen; exit 2", "id": "mine" }));
        rpc.data(json!({ "type": "bash", "command": "echo hidden", "excludeFromContext": true }));
        rpc.prompt("go");
        let sent = home.server.last_request().texts_of("user").concat();
        assert!(sent.contains("seen") && !sent.contains("hidden"));
    });
}

fn aborted_user_command(trial: &mut Trial) {
    trial.rpc(&[], |rpc, _| {
        rpc.send(&json!({ "type": "bash", "command": "echo begun; sleep 600" }));
        rpc.wait_for("bash_execution_update");
        ask(rpc, "abort_bash");
        rpc.wait_for("response");
    });
}

fn templates_and_skills(trial: &mut Trial) {
    hello(trial);
    trial.home.write("~/.pi/agent/prompts/review.md", "---\ndescription: Review a file\n---\nReview $1 for ${@:2}.");
    trial
        .home
        .write("~/.pi/agent/skills/tidy/SKILL.md", "---\nname: tidy\ndescription: Tidies up\n---\nPut things away.");
    trial.rpc(&["--no-extensions"], |rpc, _| {
        ask(rpc, "get_commands");
        rpc.prompt("/review \"a b.rs\" bugs and style");
        rpc.prompt("/skill:tidy the desk");
        rpc.prompt("/unknown stays");
    });
}

fn bad_commands(trial: &mut Trial) {
    trial.rpc(&[], |rpc, _| {
        rpc.send_bytes(b"{not json\n");
        rpc.wait_for("response");
        rpc.call(json!({ "type": "dance", "id": "x" }));
        rpc.call(json!({ "type": "fork", "entryId": "nothing" }));
        ask(rpc, "abort");
    });
}
