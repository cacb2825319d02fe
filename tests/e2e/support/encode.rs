//! A scripted reply as server-sent events, in each wire format.

use serde_json::{Value, json};

use super::{Finish, Raw, Reply};

/// The events that carry the content, then those that end the message.
type Stream = (Vec<String>, Vec<String>);

/// Where a client of `api` is pointed. Anthropic's adds the version itself.
pub fn base_url(origin: &str, api: &str) -> String {
    format!("{origin}{}", if api == "anthropic-messages" { "" } else { "/v1" })
}

/// `serial` makes the ids in one reply differ from those in another.
pub fn encode(reply: &Reply, path: &str, serial: usize) -> Raw {
    let route = path.split('?').next().unwrap();
    let (content, ending) = match route.rsplit(['/', ':']).next().unwrap() {
        "completions" => chat_completions(reply, serial),
        "messages" => anthropic_messages(reply, serial),
        "responses" => responses(reply, serial),
        "streamGenerateContent" => gemini(reply, serial),
        _ => return Raw::error(404, &format!("{path} is not a model endpoint")),
    };
    let cut = reply.finish == Finish::Cut;
    let gate = reply.gate.clone().map(|gate| (content.len(), gate));
    let chunks = content.into_iter().chain(ending.into_iter().filter(|_| !cut)).map(String::into_bytes).collect();
    Raw { chunks, gate, cut, ..Raw::events("") }
}

fn pieces(reply: &Reply, text: &str) -> Vec<String> {
    let characters: Vec<char> = text.chars().collect();
    let size = if reply.chunk == 0 { usize::MAX } else { reply.chunk };
    characters.chunks(size).map(String::from_iter).collect()
}

fn stop_word(reply: &Reply, [stop, tools, length]: [&'static str; 3]) -> &'static str {
    match reply.finish {
        Finish::Length => length,
        _ if reply.calls.is_empty() => stop,
        _ => tools,
    }
}

fn data(payload: Value) -> String {
    format!("data: {payload}\n\n")
}

fn event(kind: &str, mut payload: Value) -> String {
    payload["type"] = kind.into();
    format!("event: {kind}\n{}", data(payload))
}

fn chat_completions(reply: &Reply, serial: usize) -> Stream {
    let chunk = |choices: Value, usage: Value| {
        let id = format!("resp_{serial}");
        data(json!({ "id": id, "object": "chat.completion.chunk", "choices": choices, "usage": usage }))
    };
    let delta = |delta: Value| chunk(json!([{ "index": 0, "delta": delta }]), Value::Null);
    let mut content = vec![delta(json!({ "role": "assistant" }))];
    content.extend(pieces(reply, &reply.thinking).iter().map(|piece| delta(json!({ "reasoning_content": piece }))));
    content.extend(pieces(reply, &reply.text).iter().map(|piece| delta(json!({ "content": piece }))));
    for (index, (name, arguments)) in reply.calls.iter().enumerate() {
        let (id, function) = (format!("call_{serial}_{index}"), json!({ "name": name, "arguments": "" }));
        content.push(delta(
            json!({ "tool_calls": [{ "index": index, "id": id, "type": "function", "function": function }] }),
        ));
        for piece in pieces(reply, arguments) {
            content.push(delta(json!({ "tool_calls": [{ "index": index, "function": { "arguments": piece } }] })));
        }
    }
    let reason = stop_word(reply, ["stop", "tool_calls", "length"]);
    let ending = vec![
        chunk(json!([{ "index": 0, "delta": {}, "finish_reason": reason }]), Value::Null),
        chunk(json!([]), json!({ "prompt_tokens": reply.input_tokens, "completion_tokens": reply.output_tokens })),
        "data: [DONE]\n\n".to_owned(),
    ];
    (content, ending)
}

fn anthropic_messages(reply: &Reply, serial: usize) -> Stream {
    let deltas = |kind: &str, key: &str, text: &str| -> Vec<Value> {
        pieces(reply, text).iter().map(|piece| json!({ "type": kind, key: piece })).collect()
    };
    let mut blocks = Vec::new();
    if !reply.thinking.is_empty() {
        let mut steps = deltas("thinking_delta", "thinking", &reply.thinking);
        steps.push(json!({ "type": "signature_delta", "signature": format!("signature-{serial}") }));
        blocks.push((json!({ "type": "thinking", "thinking": "" }), steps));
    }
    if !reply.text.is_empty() {
        blocks.push((json!({ "type": "text", "text": "" }), deltas("text_delta", "text", &reply.text)));
    }
    for (index, (name, arguments)) in reply.calls.iter().enumerate() {
        let block = json!({ "type": "tool_use", "id": format!("call_{serial}_{index}"), "name": name, "input": {} });
        blocks.push((block, deltas("input_json_delta", "partial_json", arguments)));
    }
    let usage = json!({ "input_tokens": reply.input_tokens, "output_tokens": 0 });
    let message = json!({ "id": format!("resp_{serial}"), "role": "assistant", "content": [], "usage": usage });
    let mut content = vec![event("message_start", json!({ "message": message }))];
    for (index, (block, steps)) in blocks.into_iter().enumerate() {
        content.push(event("content_block_start", json!({ "index": index, "content_block": block })));
        content
            .extend(steps.iter().map(|delta| event("content_block_delta", json!({ "index": index, "delta": delta }))));
        content.push(event("content_block_stop", json!({ "index": index })));
    }
    let reason = stop_word(reply, ["end_turn", "tool_use", "max_tokens"]);
    let end = json!({ "delta": { "stop_reason": reason }, "usage": { "output_tokens": reply.output_tokens } });
    (content, vec![event("message_delta", end), event("message_stop", json!({}))])
}

fn responses(reply: &Reply, serial: usize) -> Stream {
    // Each item when done, the field that streams into it, the event that streams it, and the text.
    let mut items = Vec::new();
    if !reply.thinking.is_empty() {
        let summary = json!([{ "type": "summary_text", "text": reply.thinking }]);
        let (id, secret) = (format!("rs_{serial}"), format!("signature-{serial}"));
        let item = json!({ "type": "reasoning", "id": id, "summary": summary, "encrypted_content": secret });
        items.push((item, ("summary", json!([])), "response.reasoning_summary_text.delta", &reply.thinking));
    }
    if !reply.text.is_empty() {
        let parts = json!([{ "type": "output_text", "text": reply.text, "annotations": [] }]);
        let item = json!({ "type": "message", "id": format!("msg_{serial}"), "role": "assistant", "content": parts });
        items.push((item, ("content", json!([])), "response.output_text.delta", &reply.text));
    }
    for (index, (name, arguments)) in reply.calls.iter().enumerate() {
        let (id, call_id) = (format!("fc_{serial}_{index}"), format!("call_{serial}_{index}"));
        let item =
            json!({ "type": "function_call", "id": id, "call_id": call_id, "name": name, "arguments": arguments });
        items.push((item, ("arguments", json!("")), "response.function_call_arguments.delta", arguments));
    }
    let id = format!("resp_{serial}");
    let mut content = vec![event("response.created", json!({ "response": { "id": id, "status": "in_progress" } }))];
    for (index, (item, (field, empty), kind, text)) in items.iter().enumerate() {
        let mut started = item.clone();
        started[field] = empty.clone();
        content.push(event("response.output_item.added", json!({ "output_index": index, "item": started })));
        for piece in pieces(reply, text) {
            content.push(event(kind, json!({ "output_index": index, "item_id": item["id"], "delta": piece })));
        }
        content.push(event("response.output_item.done", json!({ "output_index": index, "item": item })));
    }
    let (input, output) = (reply.input_tokens, reply.output_tokens);
    let usage = json!({ "input_tokens": input, "output_tokens": output, "total_tokens": input + output });
    let status = stop_word(reply, ["completed", "completed", "incomplete"]);
    let details = (status == "incomplete").then(|| json!({ "reason": "max_output_tokens" }));
    let output: Vec<&Value> = items.iter().map(|(item, ..)| item).collect();
    let response =
        json!({ "id": id, "status": status, "incomplete_details": details, "output": output, "usage": usage });
    (content, vec![event(&format!("response.{status}"), json!({ "response": response }))])
}

fn gemini(reply: &Reply, serial: usize) -> Stream {
    let part = |part: Value| {
        let candidate = json!({ "content": { "role": "model", "parts": [part] } });
        data(json!({ "responseId": format!("resp_{serial}"), "candidates": [candidate] }))
    };
    let thoughts = pieces(reply, &reply.thinking).into_iter().map(|piece| json!({ "text": piece, "thought": true }));
    let texts = pieces(reply, &reply.text).into_iter().map(|piece| json!({ "text": piece }));
    let calls = reply.calls.iter().enumerate().map(|(index, (name, arguments))| {
        let arguments: Value = serde_json::from_str(arguments).unwrap();
        json!({ "functionCall": { "id": format!("call_{serial}_{index}"), "name": name, "args": arguments } })
    });
    let (input, output) = (reply.input_tokens, reply.output_tokens);
    let usage = json!({ "promptTokenCount": input, "candidatesTokenCount": output, "totalTokenCount": input + output });
    let reason = stop_word(reply, ["STOP", "STOP", "MAX_TOKENS"]);
    let end = data(json!({ "candidates": [{ "finishReason": reason }], "usageMetadata": usage }));
    (thoughts.chain(texts).chain(calls).map(part).collect(), vec![end])
}
