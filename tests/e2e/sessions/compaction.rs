//! When a session compacts, and what a failed summary leaves.

use super::{asks_for_summary, compactions, history, of_type, with_history};
use crate::support::*;

#[test]
fn overflow_in_any_servers_words_ends_in_a_compaction_and_an_answer() {
    let llama = "request (9021 tokens) exceeds the available context size (8192 tokens), try increasing it";
    let vllm = "This model's maximum context length is 8192 tokens. However, you requested 9021 tokens.";
    let ollama = "prompt too long; exceeded max context length by 829 tokens";
    for overflow in [Raw::error(400, llama), Raw::error(400, vllm), Raw::new(500, "text/plain", ollama)] {
        let home = with_history();
        home.server.then(overflow).script([Reply::text("NOTES"), Reply::text("new answer")]);
        assert_eq!(home.run(&["-c", "-p", "new question"]).success(), "new answer\n");
        let sent = history(&home.server.last_request());
        assert!(sent.len() == 2 && sent[0].contains("NOTES") && sent[1] == "new question", "{sent:?}");
        assert_eq!(compactions(&home).len(), 1);
    }
}

#[test]
fn a_token_rate_limit_is_retried_and_not_compacted() {
    let home = with_history();
    home.server.then(Raw::error(429, "Rate limit reached: too many tokens per min")).then(Reply::text("new answer"));
    assert_eq!(home.run(&["-c", "-p", "new question"]).success(), "new answer\n");
    assert_eq!(compactions(&home).len(), 0);
}

#[test]
fn a_tool_loop_compacts_between_requests_and_what_is_typed_meanwhile_arrives_once() {
    let home = Home::new();
    home.set("compaction", json!({ "keepRecentTokens": 1 }));
    let gate = Gate::default();
    home.server.script([
        Reply::bash("echo early"),
        Reply::bash("echo late").usage(190_000, 10),
        Reply::text("NOTES").held_by(&gate),
    ]);
    home.server.always(Reply::text("done"));
    let mut rpc = home.rpc(&[]);
    rpc.begin("work");
    assert_eq!(rpc.wait_for("compaction_start")["reason"], "threshold");
    for message in ["typed first", "typed second"] {
        rpc.data(json!({ "type": "steer", "message": message }));
    }
    gate.open();
    rpc.wait_for("agent_settled");

    let last = home.server.last_request();
    assert!(last.tool_results().len() == 1 && last.tool_results()[0].contains("late"), "{}", last.text);
    assert_eq!(last.texts_of("user")[1..], ["typed first", "typed second"]);
    assert_eq!(home.server.requests().iter().filter(|request| asks_for_summary(request)).count(), 1);
}

#[test]
fn history_twice_the_window_is_summarised_in_requests_that_fit() {
    const WINDOW: usize = 8_000;
    let home = Home::new();
    for turn in 0..4 {
        home.server.then(Reply::text("ok").usage(4_000 * (turn + 1), 1));
        home.run(&["-c", "-p", &format!("{} end{turn}", "word ".repeat(3_200))]).success();
    }
    home.use_model("openai-completions", json!({ "contextWindow": WINDOW }));
    home.server.respond(|request| Reply::text(if asks_for_summary(request) { "NOTES" } else { "answer" }).into());
    assert_eq!(home.run(&["-c", "-p", "go on"]).success(), "answer\n");

    let requests = &home.server.requests()[4..];
    assert!(requests.len() > 3 && requests.iter().all(|request| request.text.len() / 4 < WINDOW));
    assert!((0..4).all(|turn| requests.iter().any(|request| request.text.contains(&format!("end{turn}")))));
    assert_eq!(compactions(&home).len(), 1);
}

#[test]
fn a_bad_summary_leaves_history_untouched_and_shows_why() {
    let cases: [(Step, &str); 3] = [
        (Raw::error(503, "the server is melting").into(), "melting"),
        (Reply::text("").into(), "empty"),
        (Reply::text("half a summ").finish(Finish::Length).into(), "cut off"),
    ];
    for (step, reason) in cases {
        let home = with_history();
        let before = home.session();
        home.server.always(step);
        let response = home.rpc(&["-c"]).call(json!({ "type": "compact" }));
        assert!(response["error"].as_str().unwrap().contains(reason), "{response}");
        assert_eq!(home.session(), before);
        assert!(home.server.requests().len() <= 5);
    }
}

#[test]
fn usage_from_before_a_compaction_does_not_start_another() {
    let home = Home::new();
    home.set("compaction", json!({ "enabled": false, "keepRecentTokens": 1 }));
    home.server.script([Reply::text("full").usage(199_000, 1), Reply::text("NOTES"), Reply::text("answer")]);
    home.run(&["-p", "question"]).success();
    home.rpc(&["-c"]).data(json!({ "type": "compact" }));
    home.set("compaction", json!({ "keepRecentTokens": 1 }));
    assert_eq!(home.run(&["-c", "-p", "next"]).success(), "answer\n");
    assert_eq!(compactions(&home).len(), 1);
}

#[test]
fn a_server_that_reports_no_usage_still_gets_compactions_at_the_preset() {
    let home = Home::new();
    home.use_model("openai-completions", json!({ "contextWindow": 40_000 }));
    home.write("~/.pim/settings.json", json!({ "compaction": { "preset": 25 } }).to_string());
    home.server.always(Reply::text("ok").usage(0, 0));
    let mut counts = Vec::new();
    for _ in 0..4 {
        let run = home.run(&["-c", "--mode", "json", &"word ".repeat(2_000)]);
        counts.push(of_type(&run.records(), "compaction_end").len());
    }
    assert_eq!((&counts[..2], counts.iter().sum::<usize>()), (&[0, 0][..], 1));
    assert!(compactions(&home)[0]["tokensBefore"].as_u64().unwrap() > 10_000);
}

#[test]
fn a_compaction_that_fails_inside_a_run_is_shown_and_not_tried_at_every_turn() {
    let home = with_history();
    let mut turns = 0;
    home.server.respond(move |request| {
        turns += usize::from(!asks_for_summary(request));
        match turns {
            _ if asks_for_summary(request) => Reply::text(""),
            ..4 => Reply::bash("true").usage(190_000, 10),
            _ => Reply::text("answer").usage(190_000, 10),
        }
        .into()
    });
    let run = home.run(&["-c", "-p", "work"]);
    assert!(run.success() == "answer\n" && run.stderr.contains("empty"), "{run:?}");
    let summaries = home.server.requests().iter().filter(|request| asks_for_summary(request)).count();
    assert_eq!(summaries, 4, "one request and its three retries");
    assert_eq!(history(&home.server.last_request())[..3], ["old question", "old answer", "work"]);
}
