//! What a chat server needs back of its reasoning, and how a thinking block's signature holds it.
//!
//! The signature is one of: the name of the field that the text came in; OpenRouter's `reasoning_details` as a JSON
//! list; or Copilot's `{"field": …, "reasoning_opaque": …}`.

use std::borrow::Cow;

use serde_json::{Value, json};

use crate::llm::wire::history::{Block, calls};
use crate::llm::wire::json::{Json, Lenient};
use crate::protocol::Model;

const FIELDS: [&str; 3] = ["reasoning_content", "reasoning", "reasoning_text"];

/// Gathers a signature from the deltas of one reply.
#[derive(Default)]
pub struct Signature {
    field: Option<&'static str>,
    opaque: Option<String>,
    details: Vec<Value>,
}

impl Signature {
    /// Gives the delta's reasoning text, which is empty if it holds only what is to be replayed.
    pub fn read<'d>(&mut self, model: &Model, delta: &'d Value) -> Option<&'d str> {
        let opaque = delta["reasoning_opaque"].filled();
        self.opaque = opaque.map(Into::into).or(self.opaque.take());
        let details = delta["reasoning_details"].items();
        details.iter().filter(|detail| detail["type"].is_string()).for_each(|detail| self.add_detail(detail));
        // Some servers send the same text under two names.
        let Some((field, text)) = FIELDS.iter().find_map(|field| Some((*field, delta[field].filled()?))) else {
            return (opaque.is_some() || !details.is_empty()).then_some("");
        };
        self.field = Some(field_for(model, field));
        Some(text)
    }

    pub fn encode(&self) -> Option<String> {
        match (&self.opaque, self.field) {
            _ if !self.details.is_empty() => Some(json!(self.details).to_string()),
            (Some(opaque), Some(field)) => Some(json!({ "field": field, "reasoning_opaque": opaque }).to_string()),
            (Some(opaque), None) => Some(json!({ "reasoning_opaque": opaque }).to_string()),
            (None, field) => field.map(Into::into),
        }
    }

    /// Text and summaries arrive in pieces, and go back whole.
    fn add_detail(&mut self, detail: &Value) {
        let key = match detail["type"].text() {
            "reasoning.text" => "text",
            "reasoning.summary" => "summary",
            _ => return self.details.push(detail.clone()),
        };
        let continued = |last: &&mut Value| {
            let (a, b) = (&last["index"], &detail["index"]);
            last["type"] == detail["type"] && (a == b || a.is_null() || b.is_null())
        };
        let Some(last) = self.details.last_mut().filter(continued) else {
            let mut first = detail.clone();
            first[key] = detail[key].text().into();
            return self.details.push(first);
        };
        if let Value::String(text) = &mut last[key] {
            text.push_str(detail[key].text());
        }
        for name in ["signature", "id", "format", "index"] {
            let unset = |value: &Value| value.is_null() || value == "";
            if unset(&last[name]) && !unset(&detail[name]) {
                last[name] = detail[name].clone();
            }
        }
    }
}

/// Adds a reply's reasoning to `message`, under the names that it came with.
pub fn replay<'a>(model: &Model, blocks: &'a [Block], thought: Option<Cow<'a, str>>, message: &mut Json<'a>) {
    let signatures = || {
        blocks
            .iter()
            .filter_map(|block| if let Block::Thinking(it) = block { it.thinking_signature.as_deref() } else { None })
    };
    let opening = |start: char| move |signature: &&str| signature.starts_with(start);
    let raw = |signature: &'a str| serde_json::from_str(signature).ok().map(Json::Raw);
    // Older sessions keep the details on the calls.
    let on_calls = calls(blocks).filter_map(|call| call.own?.thought_signature.as_deref()).filter(opening('{'));
    let details = signatures().filter(opening('[')).find_map(raw);
    let details = details.unwrap_or_else(|| Json::unless_empty(on_calls.filter_map(raw)));
    if !matches!(details, Json::Absent) {
        return message.set("reasoning_details", details);
    }
    let copilot = signatures().filter(opening('{')).filter_map(|it| serde_json::from_str::<Value>(it).ok()).next_back();
    let name = copilot.as_ref().map_or(signatures().next(), |signature| signature["field"].as_str());
    if let (Some(field), Some(thought)) = (FIELDS.into_iter().find(|field| Some(*field) == name), thought) {
        message.set(field_for(model, field), thought);
    }
    message.set("reasoning_opaque", copilot.as_ref().and_then(|it| it.get("reasoning_opaque")).cloned());
}

/// OpenCode Go sends reasoning under one name and wants it back under another.
fn field_for(model: &Model, field: &'static str) -> &'static str {
    if model.provider == "opencode-go" && field == "reasoning" { "reasoning_content" } else { field }
}
