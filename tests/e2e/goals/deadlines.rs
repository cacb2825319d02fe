//! Bench control.

use std::time::{SystemTime, UNIX_EPOCH};

use super::*;

fn epoch_in(seconds: u64) -> String {
    (SystemTime::now().duration_since(UNIX_EPOCH).unwrap().as_secs() + seconds).to_string()
}

fn manifests(home: &Home) -> Vec<Value> {
    let entries = home.session().into_iter().filter(|entry| entry["customType"] == "pim-bench-manifest");
    entries.map(|entry| entry["data"].clone()).collect()
}

/// The model researches without end, and writes only when it is told to finish.
#[test]
fn a_deadline_leaves_the_requested_file_in_place() {
    let home = Home::new().with_env("PI_BENCH_FINALIZE_SECONDS", "3596");
    let mut count = 0;
    home.server.respond(move |request| {
        count += 1;
        match request.last_prompt().contains("Finish now") {
            _ if request.tool_results().last().is_some_and(|result| result.contains("report.md")) => {
                Reply::text("Done.")
            }
            true => Reply::write("out/report.md", "So far."),
            false if request.last_prompt().contains("missing") => Reply::bash("sleep 3000"),
            false => Reply::bash(&format!("sleep 0.2; echo {count}")),
        }
        .into()
    });
    home.write("input.csv", "1");
    home.run(&["--deadline", "1h", "-p", "Study input.csv and write out/report.md"]).success();

    assert_eq!(home.read("out/report.md"), "So far.");
    assert_has(&home.server.last_request().last_prompt(), "Still missing or empty: out/report.md. If");
    let [manifest] = &manifests(&home)[..] else { panic!("there must be one manifest") };
    assert_eq!(manifest["deadlineEpoch"].as_i64().unwrap() - manifest["finalizeEpoch"].as_i64().unwrap(), 3596);
}

#[test]
fn an_answer_that_leaves_the_file_empty_gets_one_more_turn() {
    let home = Home::new().with_env("PI_BENCH_DEADLINE_EPOCH", &epoch_in(3600));
    home.write("answer.txt", "");
    home.server.script([Reply::text("It is 42."), write("42"), Reply::text("Written.")]);
    assert_eq!(home.run(&["-p", "Fill in answer.txt, like example.txt"]).success(), "Written.\n");
    assert_has(&home.server.request(1).last_prompt(), "Still missing or empty: answer.txt, example.txt");
}

#[test]
fn finalisation_blocks_the_network_and_installs_for_subagents_too() {
    let home =
        Home::new().with_env("PI_BENCH_DEADLINE_EPOCH", &epoch_in(3600)).with_env("PI_BENCH_FINALIZE_SECONDS", "7200");
    let url = format!("{}/page", home.server.origin);
    let slow = [
        Reply::call("web_search", json!({ "query": "more" })),
        Reply::call("web_fetch", json!({ "url": url })),
        Reply::call("gemini_vision", json!({ "paths": ["a.png"], "question": "What?" })),
        Reply::bash(&format!("true && bash -c 'curl {url}'")),
        Reply::bash(&format!("timeout 5 wget {url}")),
        Reply::bash("git -C . clone ./nothing"),
        Reply::bash("python3 -m pip install --no-index ./nothing"),
    ];
    home.server.script(slow.clone()).script([
        Reply::bash("echo curl install; python3 todo.py add milk 2>/dev/null; true"),
        Reply::call("subagent", json!({ "prompt": "Look" })),
    ]);
    home.server.script([slow[0].clone(), Reply::text("Nothing."), Reply::text("Done.")]);
    home.run(&["-p", "go"]).success();

    assert_has(&home.server.request(0).last_prompt(), "Finish now");
    let results = home.server.last_request().tool_results();
    assert_each_has(&results[..7], &["the deadline is near"; 7]);
    assert_each_has(&home.server.request(10).tool_results(), &["the deadline is near"]);
    assert_eq!(results[7].trim(), "curl install");
}

#[test]
fn a_goal_ends_at_the_deadline() {
    let home = Home::new().with_env("PI_BENCH_FINALIZE_SECONDS", "7200");
    home.server.then(Reply::text("Hm."));
    assert_has(home.run(&["--deadline", "1h", "-p", "/autogoal Think"]).failure(), "The deadline has come");
}

#[test]
fn the_lowest_search_limit_holds_across_turns_resumes_and_subagents() {
    let home = Home::new();
    let search = |query: &str| Reply::call("web_search", json!({ "query": query }));
    home.server.script([search("a"), Reply::text("One."), Reply::call("subagent", json!({ "prompt": "Look" }))]);
    home.server.script([search("b"), Reply::text("Two."), Reply::text("So.")]);
    home.run(&["-p", "Use at most 9 searches", "最多搜索3次"]).success();

    home.server.script([search("c").and_call("web_search", json!({ "query": "d" })), Reply::text("Three.")]);
    home.run(&["-c", "-p", "Use at most 5 searches"]).success();
    let results = home.server.last_request().tool_results();
    assert_eq!(
        Vec::from_iter(results.iter().map(|result| result.contains("limit on searches is 3"))),
        [false, false, false, true]
    );
}

#[test]
fn a_deadline_that_cannot_be_meant_is_named() {
    let home = Home::new().with_env("PI_BENCH_DEADLINE_EPOCH", "soon");
    assert_has(home.run(&["--deadline", "600", "-p", "go"]).failure(), "A span needs its unit");
    assert_has(home.run(&["--deadline", "tea", "-p", "go"]).failure(), "write a span");
    home.server.then(Reply::text("Hello."));
    assert_has(&home.run(&["--profile", "eval", "-p", "go"]).stderr, "PI_BENCH_DEADLINE_EPOCH is ignored");
    let manifest = &manifests(&home)[0];
    assert_has(&manifest["warnings"].to_string(), "is ignored");
    assert_eq!(
        (&manifest["agentVersion"], &manifest["deadlineEpoch"]),
        (&json!(env!("CARGO_PKG_VERSION")), &Value::Null)
    );
}
