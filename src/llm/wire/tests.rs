//! Properties that must hold for any history and any split of a stream.

use std::collections::HashSet;
use std::sync::Arc;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};

use super::history::{Block, IdRule, Part, Rules, Turn, calls, repair};
use super::json;
use super::refusals::Refusals;
use super::retell::retell;
use super::sse::Events;
use crate::protocol::{Message, Model, text_of};

fn message(value: Value) -> Arc<Message> {
    Arc::new(serde_json::from_value(value).unwrap())
}

fn repaired(messages: &[Arc<Message>], ids: IdRule) -> Vec<Turn<'_>> {
    let model = Model { id: "own".into(), ..Model::default() };
    repair(messages, &Rules { model: &model, ids, block_images: false, refusals: &Refusals::default() })
}

/// One line for each turn.
fn outline(turns: &[Turn]) -> Vec<String> {
    let block = |block: &Block| match block {
        Block::Text(text, _) => (*text).to_owned(),
        Block::Thinking(_) => "thinking".to_owned(),
        Block::Call(call) => format!("{}:{}{}", call.id, call.name, call.arguments),
    };
    let part = |part: &Part| if let Part::Text(text) = part { text.to_string() } else { "image".to_owned() };
    let line = |turn: &Turn| match turn {
        Turn::User(parts) => Vec::from_iter(parts.iter().map(part)),
        Turn::Assistant(_, blocks) => blocks.iter().map(block).collect(),
        Turn::Results(outcomes) => outcomes.iter().map(|outcome| format!("{}={}", outcome.id, outcome.text)).collect(),
    };
    turns.iter().map(|turn| line(turn).join(" ")).collect()
}

fn any_message() -> impl Strategy<Value = Arc<Message>> {
    let one_of = |values: Value| prop::sample::select(values.as_array().unwrap().clone());
    let id = || one_of(json!(["", "a", "b", "a|fc_1", "a|fc_2", "functions.read:0", "x".repeat(80), "é"]));
    let call = (id(), one_of(json!(["", null, "read", "a b"])), one_of(json!([null, {}, { "a": 1 }, "text", [1]])))
        .prop_map(
            |(id, name, arguments)| json!({ "type": "toolCall", "id": id, "name": name, "arguments": arguments }),
        );
    let other = one_of(json!([
        { "type": "text", "text": "hi" },
        { "type": "text", "text": " " },
        { "type": "thinking", "thinking": "hm", "thinkingSignature": "signed" },
    ]));
    let content = prop::collection::vec(prop_oneof![call, other], 0..4);
    let reply = (content, one_of(json!(["own", "other"])), one_of(json!(["stop", "toolUse", "error", "aborted"])))
        .prop_map(|(content, model, stop)| json!({ "role": "assistant", "content": content, "model": model, "stopReason": stop }));
    let result = id().prop_map(|id| json!({ "role": "toolResult", "toolCallId": id, "content": "done" }));
    let user =
        one_of(json!([{ "role": "user", "content": "go" }, { "role": "user", "content": "" }, { "role": "system" }]));
    prop_oneof![reply, result, user].prop_map(message)
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn any_history_becomes_one_that_providers_accept(messages in prop::collection::vec(any_message(), 0..12), nine: bool) {
        let turns = repaired(&messages, if nine { IdRule::NineAlphanumerics } else { IdRule::UpTo(40) });
        let fits = |text: &str, length| {
            (1..=length).contains(&text.len()) && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-".contains(&byte))
        };
        let (mut seen, mut unanswered) = (HashSet::new(), Vec::new());
        for turn in &turns {
            let answered = if let Turn::Results(outcomes) = turn { outcomes.iter().map(|it| &it.id).collect() } else { vec![] };
            prop_assert_eq!(answered, std::mem::take(&mut unanswered));
            let Turn::Assistant(reply, blocks) = turn else { continue };
            let own = reply.model == "own";
            prop_assert!(!reply.is_broken() && !blocks.is_empty());
            prop_assert!(own || !blocks.iter().any(|block| matches!(block, Block::Thinking(_))));
            for call in calls(blocks) {
                prop_assert!(!call.id.is_empty() && seen.insert(&call.id));
                prop_assert!(own || (fits(&call.id, 40) && (!nine || call.id.len() == 9)));
                prop_assert!(fits(&call.name, 64) && call.arguments.is_object());
                unanswered.push(&call.id);
            }
        }
        prop_assert!(unanswered.is_empty());
    }

    #[test]
    fn later_turns_never_change_earlier_ones(
        earlier in prop::collection::vec(any_message(), 0..8),
        later in prop::collection::vec(any_message(), 0..8),
    ) {
        let reply = message(json!({ "role": "assistant", "content": "so" }));
        let all = [earlier.clone(), vec![reply], later].concat();
        let outline = |messages| outline(&repaired(messages, IdRule::UpTo(40)));
        prop_assert!(outline(&all).starts_with(&outline(&earlier)));
    }

    #[test]
    fn events_read_the_same_however_they_are_split(size in 1..40_usize, ending in "\n|\r\n|\r") {
        let stream = "\u{feff}data:日本\n\n: comment\n\nevent: x\nid: 1\nunknown: field\ndata: a\ndata:  b\n\n\ndata: last";
        let (stream, mut events) = (stream.replace('\n', &ending), Events::default());
        let mut found: Vec<_> = stream.as_bytes().chunks(size).flat_map(|chunk| events.push(chunk).unwrap()).collect();
        found.extend(events.finish());
        prop_assert_eq!(found, ["日本\n", "a\n b\n", "last\n"]);
        prop_assert_eq!(events.stray, "unknown: field\n");
    }
}

#[test]
fn results_follow_their_calls_and_a_missing_one_warns_of_effects() {
    let call = |id| json!({ "type": "toolCall", "id": id, "name": "bash", "arguments": null });
    let result = |id, text| json!({ "role": "toolResult", "toolCallId": id, "content": text });
    let messages = [
        result("stray", "lost"),
        json!({ "role": "assistant", "content": [call("a"), call("b"), call("c")] }),
        result("b", "second"),
        json!({ "role": "custom", "content": "aside" }),
        result("a", "first"),
        result("a", "again"),
    ]
    .map(message);
    let lines = outline(&repaired(&messages, IdRule::UpTo(40)));
    assert_eq!([&lines[0], &lines[2]], ["a:bash{} b:bash{} c:bash{}", "aside"]);
    assert!(lines[1].starts_with("a=first b=second c=") && lines[1].contains("may have run"), "{lines:?}");
}

#[test]
fn the_users_commands_and_summaries_are_retold() {
    let retold = |value| retell(&message(value)).map(|content| text_of(&content));
    let failed = json!({
        "role": "bashExecution", "command": "make", "output": "no\n", "exitCode": 2, "truncated": true, "fullOutputPath": "/log",
    });
    assert_eq!(
        retold(failed).unwrap(),
        "I ran `make`:\n```\nno\n```\nIts exit code was 2.\nThat is part of the output. More of it is in /log"
    );
    assert_eq!(retold(json!({ "role": "bashExecution", "command": "ls", "excludeFromContext": true })), None);
    for role in ["branchSummary", "compactionSummary"] {
        assert!(
            retold(json!({ "role": role, "summary": "So far" })).unwrap().ends_with("<summary>\nSo far\n</summary>")
        );
    }
}

#[test]
fn slips_inside_json_strings_are_forgiven() {
    for (written, meant) in [
        ("{\n\"a\": \"one\n\ttwo\"}", "one\n\ttwo"),
        (r#"{"a": "\d+ \\ \" \u00e9 C:\users"}"#, "\\d+ \\ \" é C:\\users"),
        (r#"{"a": "\ud83d\ude00 \ud83d!"}"#, "😀 \u{fffd}!"),
    ] {
        assert_eq!(json::parse(written).unwrap(), json!({ "a": meant }));
    }
    assert!(json::parse("{\"a\": \"one\ntw").is_err());
}

#[test]
fn an_endless_event_is_refused() {
    let (mut events, chunk) = (Events::default(), vec![b'x'; 1 << 20]);
    assert_eq!((0..40).position(|_| events.push(&chunk).is_err()), Some(32));
}
