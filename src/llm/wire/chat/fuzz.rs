//! Generated and damaged event streams, and the tool arguments in them.

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use serde_json::{Value, json};

use super::stream::Chunks;
use crate::llm::wire::format::Decoder;
use crate::llm::wire::json;
use crate::llm::wire::reply::Reply;
use crate::llm::wire::sse::Events;
use crate::mutation::{Cuts, cuts, mutated, mutated_text, one_of, text_from};
use crate::protocol::{AssistantMessage, Content, Message, Model, ToolCall};

const JSON_PIECES: &[&str] = &[
    "a", " ", "語", "😀", "\n", "\t", "\"", "\\", "\\u", "\\ud83d", "\\ude00", "{", "}", "{}", "[", "]", ",", ":",
    "1e999",
];
const EVENT_PIECES: &[&str] =
    &["\n", "\r", "\r\n", "\n\n", "data:", "event: error\n", ":", "\u{feff}", "語", "\\ud83d\""];

fn arguments() -> impl Strategy<Value = Value> {
    let text = || text_from(JSON_PIECES, 5);
    let object = move |values| vec((text(), values), 0..4).prop_map(Value::from_iter);
    let leaf = prop_oneof![text().prop_map(Value::from), any::<Option<i32>>().prop_map(Value::from)];
    let value = leaf.prop_recursive(3, 12, 3, move |inner| {
        prop_oneof![vec(inner.clone(), 0..3).prop_map(Value::from), object(inner)]
    });
    object(value.boxed())
}

/// The reply that these deltas make.
fn decoded(deltas: impl IntoIterator<Item = Value>) -> AssistantMessage {
    let (model, mut report, mut chunks) = (Model::default(), |_| {}, Chunks::default());
    let mut reply = Reply::new(&model, &mut report);
    for delta in deltas {
        assert!(chunks.event(&json!({ "choices": [{ "delta": delta }] }), &mut reply).is_ok());
    }
    chunks.close(&mut reply, true);
    reply.end_all();
    reply.message
}

/// How a server labels the pieces of a call after the first.
#[derive(Clone, Copy, Debug)]
enum Labels {
    Index,
    Nothing,
    IndexZero,
    Repeated,
    NewIds,
}

fn streamed(calls: &[String], cuts: &Cuts, labels: Labels) -> Vec<ToolCall> {
    let mut deltas = Vec::new();
    for (number, arguments) in calls.iter().enumerate() {
        for (part, piece) in cuts.of_text(arguments).into_iter().enumerate() {
            let (id, first) = (format!("call{number}"), part == 0);
            let (index, id, is_named) = match labels {
                Labels::Index => (Some(number), first.then_some(id), first),
                Labels::Nothing => (None, first.then_some(id), first),
                Labels::IndexZero => (Some(0), first.then_some(id), first),
                Labels::Repeated => (Some(number), Some(id), true),
                Labels::NewIds => (Some(number), Some(format!("{id}-{part}")), true),
            };
            let function = json!({ "name": is_named.then_some("tool"), "arguments": piece });
            deltas.push(json!({ "tool_calls": [{ "index": index, "id": id, "function": function }] }));
        }
    }
    decoded(deltas).tool_calls().cloned().collect()
}

/// The data of each event, and what was no event.
fn framed<'a>(chunks: impl IntoIterator<Item = &'a [u8]>) -> (Vec<String>, String) {
    let mut events = Events::default();
    let mut found: Vec<String> = chunks.into_iter().flat_map(|chunk| events.push(chunk).unwrap()).collect();
    found.extend(events.finish());
    (found, events.stray)
}

/// A stream, and the data of its events.
fn stream() -> impl Strategy<Value = (String, Vec<String>)> {
    let others = text_from(&[": ping\n", "event: delta\n", "id: 1\n", "retry: 5\n"], 2);
    let event = (others, one_of(&["data:", "data: "]), vec("[a:{語][a :\"]{0,4}", 1..3));
    (vec(event, 0..5), one_of(&["\n", "\r\n", "\r"])).prop_map(|(events, ending)| {
        let each =
            |lines: &[String], start: &str| lines.iter().map(|line| format!("{start}{line}\n")).collect::<String>();
        let text: String =
            events.iter().map(|(others, field, lines)| format!("{others}{}\n", each(lines, field))).collect();
        (text.replace('\n', &ending), events.iter().map(|(.., lines)| each(lines, "")).collect())
    })
}

#[test]
fn a_piece_with_a_new_id_may_open_an_inner_object_and_end_inside_a_number() {
    let piece = |(id, arguments)| json!({ "tool_calls": [{ "index": 0, "id": id, "function": { "name": "tool", "arguments": arguments } }] });
    let reply = decoded([("x", r#"{"a":"#), ("y", r#"{"b":-"#), ("z", "1}}")].map(piece));
    assert_eq!(Vec::from_iter(reply.tool_calls().map(|call| call.arguments.clone())), [json!({ "a": { "b": -1 } })]);
}

proptest! {
    #[test]
    fn arguments_arrive_whole_however_they_are_cut_and_labelled(
        calls in vec(arguments(), 1..4),
        cuts in cuts(),
        labels in select(&[Labels::Index, Labels::Nothing, Labels::IndexZero, Labels::Repeated, Labels::NewIds][..]),
        is_indented: bool,
    ) {
        let texts: Vec<_> = calls.iter().map(|call| if is_indented { format!("{call:#}") } else { call.to_string() }).collect();
        let found: Vec<_> = streamed(&texts, &cuts, labels).into_iter().map(|call| (call.arguments, call.malformed)).collect();
        prop_assert_eq!(found, calls.into_iter().map(|call| (call, None)).collect::<Vec<_>>());
    }

    #[test]
    fn arguments_that_stop_short_never_run(call in arguments(), end: Index, cuts in cuts(), has_raw_breaks: bool) {
        let text = if has_raw_breaks { with_raw_breaks(&call) } else { call.to_string() };
        let start = text[..text.floor_char_boundary(1 + end.index(text.len() - 1))].to_owned();
        prop_assert!(streamed(&[start], &cuts, Labels::Index)[0].malformed.is_some());
    }

    #[test]
    fn raw_line_breaks_in_strings_mean_what_escaped_ones_do(call in arguments()) {
        prop_assert_eq!(json::parse(&with_raw_breaks(&call)).unwrap(), call);
    }

    #[test]
    fn any_arguments_make_a_reply_that_can_be_stored_and_read_again(
        text in mutated_text(arguments().prop_map(|call| call.to_string()), JSON_PIECES),
        depth in prop_oneof![Just(0), 0..140_usize],
        cuts in cuts(),
    ) {
        let text = format!("{}{text}{}", "{\"a\":".repeat(depth), "}".repeat(depth));
        for call in streamed(&[text], &cuts, Labels::Index) {
            prop_assert!(call.arguments.is_object());
            let reply = Message::Assistant(AssistantMessage { content: vec![Content::ToolCall(call)], ..Default::default() });
            // As deep as an event or a response ever holds a message.
            let stored = json!({ "data": { "entries": [{ "message": reply }] } }).to_string();
            prop_assert!(serde_json::from_str::<Value>(&stored).is_ok());
        }
    }

    #[test]
    fn think_tags_are_found_however_the_text_is_cut(
        text in text_from(&["<think>", "</think>", "<", "</", "think", ">", " ", "\n", "a", "語"], 8),
        cuts in cuts(),
    ) {
        let content = |pieces: Vec<&str>| decoded(pieces.into_iter().map(|piece| json!({ "content": piece }))).content;
        prop_assert_eq!(content(cuts.of_text(&text)), content(vec![&text]));
    }

    #[test]
    fn events_arrive_as_they_were_sent((text, data) in stream(), cuts in cuts()) {
        prop_assert_eq!(framed(cuts.of_bytes(text.as_bytes())), (data, String::new()));
    }

    #[test]
    fn a_damaged_stream_reads_the_same_however_it_is_cut(
        bytes in mutated(stream().prop_map(|(text, _)| text.into_bytes()), EVENT_PIECES),
        cuts in cuts(),
    ) {
        prop_assert_eq!(framed(cuts.of_bytes(&bytes)), framed([&bytes[..]]));
    }

    #[test]
    fn text_survives_a_gateway_that_cuts_it_in_utf16(text in text_from(JSON_PIECES, 8), size in 1..4_usize) {
        let escaped = |unit: &u16| match char::from_u32((*unit).into()) {
            Some(special @ ('"' | '\\' | '\n' | '\t')) => special.escape_default().to_string(),
            Some(plain) => plain.to_string(),
            None => format!("\\u{unit:04x}"),
        };
        let event = |units: &[u16]| format!("data: {{\"delta\":\"{}\"}}\n\n", units.iter().map(escaped).collect::<String>());
        let stream: String = text.encode_utf16().collect::<Vec<_>>().chunks(size).map(event).collect();
        let delta = |data: &String| json::parse(data).unwrap()["delta"].as_str().unwrap().to_owned();
        prop_assert_eq!(framed([stream.as_bytes()]).0.iter().map(delta).collect::<String>(), text);
    }
}

/// As a model writes it that forgets to escape line breaks.
fn with_raw_breaks(call: &Value) -> String {
    call.to_string().split("\\\\").map(|part| part.replace("\\n", "\n")).collect::<Vec<_>>().join("\\\\")
}
