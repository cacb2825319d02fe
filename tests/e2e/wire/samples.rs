//! One reply in each format, in the shapes of the providers' SDKs: signed thinking, text, and two calls.
//!
//! Every signature starts with [`SIGNED`].

use super::rig::{ANTHROPIC, CHAT, GEMINI, sse};
use crate::support::{Value, json};

pub const SIGNED: &str = "U0lHTkVE";
pub const THOUGHT: &str = "考え中";
pub const TEXT: &str = "日本語 😀 text";

pub fn stream(api: &str) -> String {
    sse(&events(api)) + if api == CHAT { "data: [DONE]\n\n" } else { "" }
}

pub fn events(api: &str) -> Vec<Value> {
    match api {
        CHAT => chat(),
        ANTHROPIC => anthropic(),
        GEMINI => gemini(),
        _ => responses(),
    }
}

fn chat() -> Vec<Value> {
    let chunk = |delta| json!({ "id": "reply-1", "model": "m-2027", "choices": [{ "index": 0, "delta": delta }] });
    let thought = |text| json!({ "reasoning": text, "reasoning_details": [{ "type": "reasoning.text", "text": text, "index": 0 }] });
    let call = |index, id, arguments| json!({ "tool_calls": [{ "index": index, "id": id, "type": "function", "function": { "name": "read", "arguments": arguments } }] });
    let usage = json!({
        "prompt_tokens": 100, "completion_tokens": 20,
        "prompt_tokens_details": { "cached_tokens": 60, "cache_write_tokens": 10 },
        "completion_tokens_details": { "reasoning_tokens": 5 },
    });
    vec![
        chunk(json!({ "role": "assistant", "content": "" })),
        chunk(thought("考え")),
        chunk(thought("中")),
        chunk(json!({ "reasoning_details": [{ "type": "reasoning.text", "signature": SIGNED, "index": 0 }] })),
        chunk(json!({ "content": "日本語 😀" })),
        chunk(json!({ "content": " text" })),
        chunk(call(0, "call_c1", "")),
        chunk(json!({ "tool_calls": [{ "index": 0, "function": { "arguments": r#"{"path":"a"}"# } }] })),
        chunk(call(1, "call_c2", r#"{"path":"b"}"#)),
        json!({ "choices": [{ "index": 0, "delta": {}, "finish_reason": "tool_calls" }] }),
        json!({ "choices": [], "usage": usage }),
    ]
}

fn anthropic() -> Vec<Value> {
    let usage = json!({
        "input_tokens": 30, "output_tokens": 1, "cache_read_input_tokens": 60, "cache_creation_input_tokens": 10,
        "cache_creation": { "ephemeral_1h_input_tokens": 4 },
    });
    let call = |id, path| {
        let arguments =
            ["", r#"{"path":"#, path].map(|piece| json!({ "type": "input_json_delta", "partial_json": piece }));
        (json!({ "type": "tool_use", "id": id, "name": "read", "input": {} }), json!(arguments))
    };
    let blocks = [
        (
            json!({ "type": "thinking", "thinking": "" }),
            json!([{ "type": "thinking_delta", "thinking": THOUGHT }, { "type": "signature_delta", "signature": SIGNED }]),
        ),
        (json!({ "type": "redacted_thinking", "data": format!("{SIGNED}AAAA") }), json!([])),
        (json!({ "type": "text", "text": "" }), json!([{ "type": "text_delta", "text": TEXT }])),
        call("toolu_1", r#""a"}"#),
        call("toolu_2", r#""b"}"#),
    ];
    let mut events =
        vec![json!({ "type": "message_start", "message": { "id": "reply-1", "model": "m-2027", "usage": usage } })];
    for (index, (block, deltas)) in blocks.into_iter().enumerate() {
        events.push(json!({ "type": "content_block_start", "index": index, "content_block": block }));
        let delta = |delta| json!({ "type": "content_block_delta", "index": index, "delta": delta });
        events.extend(deltas.as_array().unwrap().iter().map(delta));
        events.extend([json!({ "type": "content_block_stop", "index": index }), json!({ "type": "ping" })]);
    }
    events.push(
        json!({ "type": "message_delta", "delta": { "stop_reason": "tool_use" }, "usage": { "output_tokens": 20 } }),
    );
    events.push(json!({ "type": "message_stop" }));
    events
}

fn responses() -> Vec<Value> {
    let call = |number: u8, arguments: &str| {
        let (id, call_id) = (format!("fc_{number}"), format!("call_r{number}"));
        let item = |arguments| json!({ "type": "function_call", "id": id, "call_id": call_id, "name": "read", "arguments": arguments });
        (item(""), "function_call_arguments", arguments.to_owned(), item(arguments))
    };
    // As from Azure, the encrypted content comes only with the last event.
    let reasoning =
        json!({ "type": "reasoning", "id": "rs_1", "summary": [{ "type": "summary_text", "text": THOUGHT }] });
    let message = json!({ "type": "message", "id": "msg_1", "phase": "commentary", "content": [{ "type": "output_text", "text": TEXT }] });
    let items = [
        (json!({ "type": "reasoning", "id": "rs_1" }), "reasoning_summary_text", THOUGHT.to_owned(), reasoning),
        (json!({ "type": "message", "id": "msg_1" }), "output_text", TEXT.to_owned(), message),
        call(1, r#"{"path":"a"}"#),
        call(2, r#"{"path":"b"}"#),
    ];
    let mut events = vec![json!({ "type": "response.created", "response": { "id": "reply-1" } })];
    for (index, (added, kind, delta, done)) in items.into_iter().enumerate() {
        events.extend([
            json!({ "type": "response.output_item.added", "output_index": index, "item": added }),
            json!({ "type": format!("response.{kind}.delta"), "output_index": index, "item_id": added["id"], "delta": delta }),
            json!({ "type": "response.output_item.done", "output_index": index, "item": done }),
        ]);
    }
    let usage = json!({
        "input_tokens": 100, "output_tokens": 20, "total_tokens": 120,
        "input_tokens_details": { "cached_tokens": 60, "cache_write_tokens": 10 },
        "output_tokens_details": { "reasoning_tokens": 5 },
    });
    let output = json!([{ "type": "reasoning", "id": "rs_1", "encrypted_content": SIGNED }]);
    let response = json!({ "id": "reply-1", "status": "completed", "output": output, "usage": usage });
    events.push(json!({ "type": "response.completed", "response": response }));
    events
}

fn gemini() -> Vec<Value> {
    let chunk =
        |parts| json!({ "responseId": "reply-1", "candidates": [{ "content": { "role": "model", "parts": parts } }] });
    let call = |id, path| json!({ "id": id, "name": "read", "args": { "path": path } });
    let mut last = chunk(json!([
        { "functionCall": call("g1", "a"), "thoughtSignature": format!("{SIGNED}BBBB") },
        { "functionCall": call("g2", "b") },
    ]));
    last["candidates"][0]["finishReason"] = json!("STOP");
    last["usageMetadata"] = json!({
        "promptTokenCount": 100, "cachedContentTokenCount": 60, "candidatesTokenCount": 15, "thoughtsTokenCount": 5,
        "totalTokenCount": 120,
    });
    vec![
        chunk(json!([{ "text": THOUGHT, "thought": true }])),
        chunk(json!([{ "text": "日本語 😀" }])),
        chunk(json!([{ "text": " text", "thoughtSignature": format!("{SIGNED}AAAA") }])),
        last,
    ]
}
