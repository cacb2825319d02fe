//! `Wire` alone, in this process, in front of the scripted server.

use std::sync::Arc;

use pim::config::Options;
use pim::llm::wire::Wire;
use pim::llm::{Access, Completion, Credentials, Failure, Progress, Provider, Request};
use pim::protocol::{AssistantMessage, Delta, Message, Model, ThinkingLevel, text_of};
use tokio::runtime::Runtime;
use tokio_util::sync::CancellationToken;

use crate::support::{self, Home, Raw, Step, Value, json, merged};

pub const CHAT: &str = "openai-completions";
pub const ANTHROPIC: &str = "anthropic-messages";
pub const RESPONSES: &str = "openai-responses";
pub const GEMINI: &str = "google-generative-ai";
pub const FORMATS: [&str; 4] = [CHAT, ANTHROPIC, RESPONSES, GEMINI];

/// Shaped as a ChatGPT token for the account `acct`, which the Codex backend needs and the others do not mind.
pub const KEY: &str = "sk-e30.eyJodHRwczovL2FwaS5vcGVuYWkuY29tL2F1dGgiOnsiY2hhdGdwdF9hY2NvdW50X2lkIjoiYWNjdCJ9fQ.x";
/// One pixel.
pub const PNG: &str =
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg==";

struct Fixed(Access);

#[async_trait::async_trait]
impl Credentials for Fixed {
    async fn access(&self, model: &Model) -> anyhow::Result<Access> {
        let headers = model.extra.get("headers").and_then(Value::as_object).into_iter().flatten();
        let headers = headers.map(|(name, value)| (name.clone(), value.as_str().unwrap().to_owned())).collect();
        Ok(Access { headers, ..self.0.clone() })
    }
}

pub struct Rig {
    pub home: Home,
    wire: Wire,
    pub runtime: Runtime,
}

#[derive(Debug)]
pub struct Answer {
    pub message: AssistantMessage,
    pub failure: Option<Failure>,
    pub deltas: Vec<Delta>,
    pub notices: Vec<String>,
}

impl Rig {
    pub fn new() -> Self {
        Self::in_home(Home::empty())
    }

    pub fn in_home(home: Home) -> Self {
        Self::with_access(home, Access { api_key: Some(KEY.into()), ..Access::default() })
    }

    pub fn with_access(home: Home, access: Access) -> Self {
        let config = home.config(Options::default());
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
        Self { wire: Wire::new(Arc::new(config), Arc::new(Fixed(access))), home, runtime }
    }

    /// A model that thinks and sees, with `fields` over its definition.
    pub fn model(&self, api: &str, fields: Value) -> Value {
        let model = json!({
            "id": "m", "provider": "mock", "api": api, "baseUrl": self.home.server.origin, "reasoning": true,
            "input": ["text", "image"], "contextWindow": 200_000, "maxTokens": 32_000,
            "cost": { "input": 3, "output": 15, "cacheRead": 0.3, "cacheWrite": 3.75 },
        });
        merged(model, &fields)
    }

    pub fn request(&self, api: &str, messages: &[Value]) -> Request {
        request(&self.model(api, json!({})), messages)
    }

    pub fn ask(&self, request: &Request) -> Answer {
        self.ask_until(request, |_| false)
    }

    /// Cancels at the first delta that is `enough`.
    pub fn ask_until(&self, request: &Request, enough: impl Fn(&Delta) -> bool + Sync) -> Answer {
        let (cancel, mut deltas, mut notices) = (CancellationToken::new(), Vec::new(), Vec::new());
        let mut report = |progress| match progress {
            Progress::Delta { delta, .. } => {
                enough(&delta).then(|| cancel.cancel());
                deltas.push(delta);
            }
            Progress::Notice(notice) => notices.push(notice),
        };
        let Completion { message, failure } = self.runtime.block_on(self.wire.stream(request, &cancel, &mut report));
        Answer { message, failure, deltas, notices }
    }

    /// What comes of one scripted response.
    pub fn hear(&self, api: &str, response: impl Into<Step>) -> Answer {
        self.home.server.then(response);
        self.ask(&self.request(api, &[user("hi")]))
    }

    /// What the server is sent for `request`.
    #[track_caller]
    pub fn sent(&self, request: &Request) -> support::Request {
        self.home.server.then(support::Reply::text("ok"));
        assert_eq!(self.ask(request).text(), "ok");
        self.home.server.last_request()
    }
}

impl Answer {
    /// The text of a reply that must have succeeded.
    #[track_caller]
    pub fn text(&self) -> String {
        assert_eq!(self.failure, None, "{:?}", self.message.error_message);
        text_of(&self.message.content)
    }

    #[track_caller]
    pub fn error(&self) -> &str {
        self.message.error_message.as_deref().unwrap_or_else(|| panic!("no error in {self:#?}"))
    }

    pub fn is_transient(&self) -> bool {
        matches!(self.failure, Some(Failure::Transient { .. }))
    }

    /// The message as a session file holds it.
    pub fn stored(&self) -> Value {
        json!(Message::Assistant(self.message.clone()))
    }

    /// The reply, then a result for each of its calls.
    pub fn with_results(&self) -> Vec<Value> {
        let results = self.message.tool_calls().map(|call| {
            let content = [json!({ "type": "text", "text": "contents" })];
            json!({ "role": "toolResult", "toolCallId": call.id, "toolName": call.name, "content": content, "isError": false, "timestamp": 2 })
        });
        [self.stored()].into_iter().chain(results).collect()
    }
}

pub fn request(model: &Value, messages: &[Value]) -> Request {
    Request {
        model: serde_json::from_value(model.clone()).unwrap(),
        system: "Be brief.".into(),
        messages: serde_json::from_value(json!(messages)).unwrap(),
        tools: serde_json::from_value(tools()).unwrap(),
        thinking: ThinkingLevel::Medium,
        session_id: Some("session-1".into()),
        ..Request::default()
    }
}

pub fn tools() -> Value {
    let properties =
        json!({ "path": { "type": "string" }, "const": { "anyOf": [{ "const": "a" }, { "const": true }] } });
    let parameters = json!({ "type": "object", "title": "Read", "properties": properties, "required": ["path"] });
    json!([
        { "name": "read", "description": "Reads a file.", "parameters": parameters },
        { "name": "clock", "description": "Tells the time.", "parameters": { "type": "object" } },
    ])
}

pub fn user(text: &str) -> Value {
    json!({ "role": "user", "content": [{ "type": "text", "text": text }], "timestamp": 1 })
}

pub fn image() -> Value {
    json!({ "type": "image", "mimeType": "image/png", "data": PNG })
}

pub fn user_with_image(timestamp: i64) -> Value {
    json!({ "role": "user", "content": [{ "type": "text", "text": "look" }, image()], "timestamp": timestamp })
}

pub fn sse(events: &[Value]) -> String {
    let name = |event: &Value| event["type"].as_str().map(|name| format!("event: {name}\n")).unwrap_or_default();
    events.iter().map(|event| format!("{}data: {event}\n\n", name(event))).collect()
}

/// A chat completion with these deltas.
pub fn chat(deltas: &[Value], finish_reason: &str) -> Raw {
    let chunks = deltas.iter().map(|delta| json!({ "choices": [{ "delta": delta }] }));
    let end = json!({ "choices": [{ "delta": {}, "finish_reason": finish_reason }] });
    Raw::events(sse(&chunks.chain([end]).collect::<Vec<_>>()) + "data: [DONE]\n\n")
}
