//! What comes of each kind of stream.

use pim::llm::Failure;
use pim::protocol::{AssistantMessage, Content, Delta, StopReason};

use super::rig::{ANTHROPIC, Answer, CHAT, FORMATS, GEMINI, RESPONSES, Rig, chat, request, sse, user};
use super::samples::{self, TEXT, THOUGHT};
use crate::support::{Finish, Gate, Raw, Reply, Value, json};

fn calls(answer: &Answer) -> Vec<String> {
    answer.message.tool_calls().map(|call| format!("{}{}", call.name, call.arguments)).collect()
}

fn thinking(message: &AssistantMessage) -> &str {
    message
        .content
        .iter()
        .find_map(|block| if let Content::Thinking(it) = block { Some(&*it.thinking) } else { None })
        .unwrap_or("")
}

const TWO_READS: [&str; 2] = [r#"read{"path":"a"}"#, r#"read{"path":"b"}"#];

#[test]
fn every_format_gives_thinking_text_calls_and_cost() {
    let rig = Rig::new();
    for (api, cost) in [(CHAT, 445.5), (ANTHROPIC, 454.5), (RESPONSES, 445.5), (GEMINI, 438.0)] {
        let answer = rig.hear(api, Raw::events(samples::stream(api)));
        assert_eq!((answer.text().as_str(), thinking(&answer.message)), (TEXT, THOUGHT), "{api}");
        assert_eq!(calls(&answer), TWO_READS, "{api}");
        assert_eq!(answer.message.stop_reason, StopReason::ToolUse);
        let usage = answer.message.usage;
        assert_eq!((usage.prompt_tokens(), usage.cache_read, usage.output, usage.total_tokens), (100, 60, 20, 120));
        assert!((usage.cost.total * 1e6 - cost).abs() < 1e-6, "{api}: {usage:?}");

        let mut followed = AssistantMessage::default();
        answer.deltas.iter().for_each(|delta| followed.apply(delta));
        assert_eq!(pim::protocol::text_of(&followed.content), TEXT);
        assert!(followed.tool_calls().eq(answer.message.tool_calls()));
    }
}

#[test]
fn a_stream_sent_a_byte_at_a_time_reads_the_same() {
    let rig = Rig::new();
    for api in FORMATS {
        let whole = rig.hear(api, Raw::events(samples::stream(api)));
        let awkward = samples::stream(api).replace("data: ", ": keep-alive\ndata:").replace('\n', "\r\n");
        let chunks = awkward.trim_end().bytes().map(|byte| vec![byte]).collect();
        let trickled = rig.hear(api, Raw { chunks, ..Raw::events("") });
        assert_eq!(trickled.text(), TEXT);
        assert_eq!((trickled.message.content, trickled.deltas), (whole.message.content, whole.deltas), "{api}");
    }
}

#[test]
fn an_emoji_that_is_cut_between_two_deltas_is_whole_again() {
    let arguments =
        |text| format!(r#"{{"tool_calls":[{{"index":0,"function":{{"name":"write","arguments":"{text}"}}}}]}}"#);
    let text = [r"a\ud83d", r"\ude00\uD83D", r"\uDE01 \ud83d\ude02", r" \\ud83d"];
    let text = text.map(|text| format!(r#"{{"content":"{text}"}}"#));
    let deltas = text.into_iter().chain([r#"{\"content\":\"\ud83d"#, r#"\ude00\"}"#].map(arguments));
    let events: String = deltas
        .map(|delta| format!("data: {{\"choices\":[{{\"delta\":{delta},\"finish_reason\":\"stop\"}}]}}\n\n"))
        .collect();
    let answer = Rig::new().hear(CHAT, Raw::events(events));
    assert_eq!(answer.text(), r"a😀😁 😂 \ud83d");
    assert_eq!(calls(&answer), [r#"write{"content":"😀"}"#]);
}

#[test]
fn calls_are_assembled_however_a_server_labels_their_pieces() {
    let (open, a, b) = (r#"{"path":"#, r#""a"}"#, r#""b"}"#);
    let (whole_a, whole_b) = (format!("{open}{a}"), format!("{open}{b}"));
    // Each piece is an index, an id, a name and arguments.
    let cases = json!({
        "no index": [[null, "x", "read", open], [null, null, null, a], [null, "y", "read", open], [null, null, null, b]],
        "no index, interleaved": [[null, "x", "read", ""], [null, "y", "read", ""], [null, "x", null, whole_a], [null, "y", null, whole_b]],
        "no index or id": [[null, null, "read", whole_a], [null, null, "read", whole_b]],
        "no index or id, name first": [[null, null, "read", ""], [null, null, null, whole_a], [null, null, "read", ""], [null, null, null, whole_b]],
        "index from one, interleaved": [[1, "x", "read", open], [2, "y", "read", open], [1, null, null, a], [2, null, null, b]],
        "always index zero": [[0, "x", "read", whole_a], [0, "y", "read", open], [0, null, null, b]],
        "name late": [[0, "x", null, open], [0, null, "read", a], [1, "y", "", open], [1, null, "read", b]],
        "name late, no index": [[null, "x", null, open], [null, null, "read", a], [null, "y", null, open], [null, null, "read", b]],
        "name and id blanked": [[0, "x", "read", open], [0, "", "", a], [1, "y", "read", open], [1, null, null, b]],
        "name and id repeated": [[0, "x", "read", open], [0, "x", "read", a], [0, "x", "read", ""], [1, "y", "read", whole_b]],
        "a new id on each piece": [[0, "x", "read", open], [0, "x2", null, a], [1, "y", "read", open], [1, "y2", "read", b]],
        "one id for both": [[0, "x", "read", whole_a], [1, "x", "read", whole_b]],
        "empty ids": [[0, "", "read", whole_a], [1, "", "read", whole_b]],
        "sent again at the end": [[0, "x", "read", open], [0, null, null, a], [1, "y", "read", whole_b], [0, "x", "read", whole_a]],
        "opened with braces": [[0, "x", "read", "{}"], [0, null, null, whole_a], [1, "y", "read", whole_b]],
        "arguments as an object, or quoted twice": [[0, "x", "read", { "path": "a" }], [1, "y", "read", json!(whole_b).to_string()]],
        "a blank piece after": [[0, "x", "read", whole_a], [1, "y", "read", whole_b], [2, null, null, null]],
    });
    let rig = Rig::new();
    for (case, pieces) in cases.as_object().unwrap() {
        let delta = |piece: &Value| json!({ "tool_calls": [{ "index": piece[0], "id": piece[1], "function": { "name": piece[2], "arguments": piece[3] } }] });
        let answer = rig.hear(CHAT, chat(&pieces.as_array().unwrap().iter().map(delta).collect::<Vec<_>>(), "stop"));
        assert_eq!(calls(&answer), TWO_READS, "{case}");
        let ids: Vec<_> = answer.message.tool_calls().map(|call| &call.id).collect();
        assert!(ids[0] != ids[1] && ids.iter().all(|id| !id.is_empty()), "{case}: {ids:?}");
        assert_eq!((answer.failure, answer.message.stop_reason), (None, StopReason::ToolUse), "{case}");
    }
}

#[test]
fn a_piece_with_a_new_id_may_open_an_inner_object() {
    let piece = |id, arguments| json!({ "tool_calls": [{ "index": 0, "id": id, "function": { "name": "edit", "arguments": arguments } }] });
    let answer = Rig::new().hear(CHAT, chat(&[piece("x", r#"{"edits":["#), piece("y", r#"{"a":1}]}"#)], "stop"));
    assert_eq!(calls(&answer), [r#"edit{"edits":[{"a":1}]}"#]);
}

#[test]
fn arguments_that_cannot_be_read_mark_the_call() {
    let rig = Rig::new();
    for api in [CHAT, ANTHROPIC, RESPONSES] {
        for (arguments, finish, reason) in [
            ("", Finish::Normal, None),
            ("null", Finish::Normal, None),
            (r#"{"path":"a","content":"hal"#, Finish::Normal, Some("cut off")),
            (r#"{"path":"a""#, Finish::Length, Some("cut off")),
            ("[1]", Finish::Normal, Some("JSON object")),
            ("path=a", Finish::Normal, Some("not valid JSON")),
        ] {
            let answer =
                rig.hear(api, Reply { calls: vec![("write".into(), arguments.into())], finish, ..Reply::text("") });
            assert_eq!(calls(&answer), ["write{}"], "{api} {arguments}");
            let malformed = answer.message.tool_calls().next().unwrap().malformed.as_deref();
            assert_eq!(malformed.is_some(), reason.is_some(), "{api} {arguments}: {malformed:?}");
            assert!(malformed.unwrap_or("").contains(reason.unwrap_or("")), "{api} {arguments}: {malformed:?}");
        }
    }
}

#[test]
fn a_stream_that_ends_anywhere_before_its_finish_is_transient() {
    let rig = Rig::new();
    for (api, trailing) in [(CHAT, 2), (ANTHROPIC, 2), (RESPONSES, 1), (GEMINI, 1)] {
        let events = samples::events(api);
        for count in 0..=events.len() - trailing {
            for (rest, cut) in [("", false), ("", true), ("data: {\"choi", false), ("data: [DONE]\n\n", false)] {
                let answer = rig.hear(api, Raw { cut, ..Raw::events(sse(&events[..count]) + rest) });
                assert!(answer.is_transient() && answer.message.is_broken(), "{api} after {count}: {answer:#?}");
            }
        }
    }
}

#[test]
fn a_finish_reason_is_needed_only_if_the_server_gives_them() {
    let rig = Rig::new();
    let model = rig.model(CHAT, json!({ "compat": { "supportsFinishReason": false } }));
    let text = Raw::events(sse(&[json!({ "choices": [{ "delta": { "content": "hi" } }] })]));
    rig.home.server.script([text.clone(), Raw { cut: true, ..text }]);
    assert_eq!(rig.ask(&request(&model, &[user("hi")])).text(), "hi");
    assert!(rig.ask(&request(&model, &[user("hi")])).is_transient());
}

#[test]
fn an_error_under_a_success_status_fails_the_reply() {
    let (rig, error) = (Rig::new(), json!({ "error": { "message": "GPU fell over" } }));
    for api in FORMATS {
        let start = sse(&samples::events(api)[..2]);
        let own_way = match api {
            CHAT => json!({ "choices": [{ "finish_reason": "error", "error": error["error"] }] }),
            RESPONSES => json!({ "type": "response.failed", "response": error }),
            _ => json!({ "type": "error", "message": "GPU fell over" }),
        };
        for body in [
            format!("{start}data: {error}\n\ndata: [DONE]\n\n"),
            format!("{start}{}", sse(&[own_way])),
            format!("{start}event: error\ndata: GPU fell over\n\n"),
            format!("{start}error: {}\n\n", error["error"]),
            format!("{start}{error:#}"),
            error.to_string(),
            "<!doctype html>\n<title>GPU fell over</title>".to_owned(),
        ] {
            let answer = rig.hear(api, Raw::events(body.clone()));
            assert!(answer.is_transient() && answer.error().contains(": GPU fell over."), "{body}: {}", answer.error());
        }
    }
}

#[test]
fn reasoning_is_kept_apart_from_the_answer() {
    let rig = Rig::new();
    let hear = |deltas: &[Value]| {
        let answer = rig.hear(CHAT, chat(deltas, "stop"));
        (thinking(&answer.message).to_owned(), answer.text())
    };
    let pair = |thinking: &str, text: &str| (thinking.to_owned(), text.to_owned());
    for field in ["reasoning_content", "reasoning", "reasoning_text"] {
        assert_eq!(hear(&[json!({ "content": "Yes", field: "Hm" })]), pair("Hm", "Yes"));
    }
    assert_eq!(hear(&[json!({ "reasoning": "Hm", "reasoning_content": "Hm", "content": "Yes" })]), pair("Hm", "Yes"));
    let parts = json!([{ "type": "thinking", "thinking": [{ "text": "Hm" }] }, { "type": "text", "text": "Yes" }]);
    assert_eq!(hear(&[json!({ "content": parts })]), pair("Hm", "Yes"));

    for (content, thought, text) in [
        ("\n<think>1 < 2 </t 考</think>\n\nYes </think>", "1 < 2 </t 考", "Yes </think>"),
        ("Use <think>tags</think>", "", "Use <think>tags</think>"),
        (" <thing>", "", " <thing>"),
        ("<thi", "", "<thi"),
    ] {
        let letters: Vec<char> = content.chars().collect();
        for size in 1..=letters.len() {
            let deltas: Vec<_> =
                letters.chunks(size).map(|piece| json!({ "content": String::from_iter(piece) })).collect();
            assert_eq!(hear(&deltas), pair(thought, text), "in pieces of {size}");
        }
    }
}

#[test]
fn a_reply_without_an_answer_is_transient() {
    let rig = Rig::new();
    for api in FORMATS {
        for reply in [Reply::text(""), Reply::text(" \n"), Reply::text("").thinking("Hm")] {
            assert!(rig.hear(api, reply).is_transient(), "{api}");
        }
        let cut_short = rig.hear(api, Reply::text("").thinking("Hm").finish(Finish::Length));
        assert_eq!((cut_short.failure, cut_short.message.stop_reason), (None, StopReason::Length), "{api}");
        let no_room = rig.hear(api, Reply::text("").usage(200_000, 0).finish(Finish::Length));
        assert_eq!(no_room.failure, Some(Failure::Overflow), "{api}");
    }
    assert!(rig.hear(CHAT, Reply::text("<think>never closed")).is_transient());
}

#[test]
fn a_reply_that_the_provider_declines_is_not_retried() {
    let rig = Rig::new();
    let incomplete = json!({ "status": "incomplete", "incomplete_details": { "reason": "content_filter" } });
    for (api, event) in [
        (CHAT, json!({ "choices": [{ "finish_reason": "content_filter" }] })),
        (ANTHROPIC, json!({ "type": "message_delta", "delta": { "stop_reason": "refusal" } })),
        (RESPONSES, json!({ "type": "response.incomplete", "response": incomplete })),
        (GEMINI, json!({ "candidates": [{ "finishReason": "SAFETY" }] })),
        (GEMINI, json!({ "promptFeedback": { "blockReason": "OTHER" } })),
    ] {
        let answer = rig.hear(api, Raw::events(sse(&[event])));
        assert!(answer.failure == Some(Failure::Fatal) && answer.error().contains("declined"), "{answer:#?}");
    }
}

#[test]
fn responses_items_may_overlap_and_lack_indexes() {
    let call =
        |id, arguments| json!({ "type": "function_call", "call_id": id, "name": "read", "arguments": arguments });
    let item = |stage, item| json!({ "type": format!("response.output_item.{stage}"), "item": item });
    let piece = |id, delta| json!({ "type": "response.function_call_arguments.delta", "item_id": id, "delta": delta });
    let events = [
        item("added", json!({ "type": "message", "id": "msg" })),
        item("added", call("x", "")),
        item("added", call("y", "")),
        piece("x", r#"{"path":"a"}"#),
        json!({ "type": "response.output_text.delta", "item_id": "msg", "delta": "Hi" }),
        piece("y", r#"{"path":"#),
        item("done", call("x", "")),
        item("done", call("y", r#"{"path":"b"}"#)),
        json!({ "type": "response.completed", "response": { "status": "completed", "usage": { "output_tokens": 32_000 } } }),
    ];
    let answer = Rig::new().hear(RESPONSES, Raw::events(sse(&events)));
    assert_eq!((answer.text(), calls(&answer)), ("Hi".to_owned(), TWO_READS.map(String::from).to_vec()));
    assert_eq!(answer.message.stop_reason, StopReason::Length, "it used the whole limit");
}

#[test]
fn a_server_that_does_not_stream_is_understood() {
    let body = json!({ "choices": [{ "message": { "content": "whole" }, "finish_reason": "stop" }] });
    assert_eq!(Rig::new().hear(CHAT, Raw::new(200, "application/json", format!("{body:#}"))).text(), "whole");
}

#[test]
fn cancelling_keeps_the_fragment() {
    let rig = Rig::new();
    for api in FORMATS {
        rig.home.server.then(Reply::text("So far").held_by(&Gate::default()));
        let answer = rig.ask_until(&rig.request(api, &[user("hi")]), |delta| matches!(delta, Delta::TextDelta { .. }));
        assert_eq!((answer.failure, answer.message.stop_reason), (Some(Failure::Aborted), StopReason::Aborted));
        assert_eq!(answer.message.content[0].as_text(), Some("So far"), "{api}");
        assert!(matches!(answer.deltas.last(), Some(Delta::TextEnd { .. })), "{api}");
    }
}

#[test]
fn events_of_the_wrong_shape_never_panic() {
    fn spoil(value: &mut Value, random: &mut fastrand::Rng) {
        let junk = json!([null, -1, 1e30, "", "x", [], [[]], {}, true]);
        match value {
            _ if random.u8(..12) == 0 => *value = junk[random.usize(..9)].clone(),
            Value::Array(items) => items.iter_mut().for_each(|item| spoil(item, random)),
            Value::Object(fields) => fields.values_mut().for_each(|field| spoil(field, random)),
            _ => {}
        }
    }
    let (rig, mut random) = (Rig::new(), fastrand::Rng::with_seed(1));
    for api in FORMATS.repeat(60) {
        let mut events = samples::events(api);
        events.iter_mut().for_each(|event| spoil(event, &mut random));
        let answer = rig.hear(api, Raw::events(sse(&events)));
        assert_eq!(answer.failure.is_some(), answer.message.is_broken());
        assert!(answer.message.tool_calls().all(|call| call.arguments.is_object()));
    }
}

#[test]
fn the_price_follows_what_was_really_billed() {
    let rig = Rig::new();
    let cost = |api, fields, events: &[Value]| {
        rig.home.server.then(Raw::events(sse(events)));
        let cost = rig.ask(&request(&rig.model(api, fields), &[user("hi")])).message.usage.cost;
        (cost.total, cost.total_from_provider == Some(true))
    };
    let openrouter = |usage| cost(CHAT, json!({ "provider": "openrouter" }), &[json!({ "usage": usage })]);
    assert_eq!(openrouter(json!({ "cost": 0.5, "is_byok": false })), (0.5, true));
    let own_key = json!({ "cost": 0.5, "is_byok": true, "cost_details": { "upstream_inference_cost": 2 } });
    assert_eq!(openrouter(own_key), (2.5, true));
    assert_eq!(openrouter(json!({ "cost": 0.5, "is_byok": true, "prompt_tokens": 1_000_000 })), (3.0, false));

    let usage = json!({ "input_tokens": 1_000_000 });
    let flex = json!({ "type": "response.completed", "response": { "service_tier": "flex", "usage": usage } });
    assert_eq!(cost(RESPONSES, json!({}), &[flex]), (1.5, false));
    let fallbacks = json!({ "compat": { "allowedFallbackModels": [{ "model": "other", "cost": { "input": 5 } }] } });
    let start = json!({ "type": "message_start", "message": { "model": "other", "usage": usage } });
    assert_eq!(cost(ANTHROPIC, fallbacks, &[start]), (5.0, false));
}
