//! Messages and events for tests to play to a transcript.

use std::sync::Arc;

use serde_json::{Value, json};

use crate::protocol::*;

pub fn said(text: &str) -> Message {
    ended(vec![Content::text(text)], StopReason::Stop)
}

pub fn ended(content: Vec<Content>, stop_reason: StopReason) -> Message {
    let error_message = (stop_reason == StopReason::Error).then(|| "The server is overloaded (529).".to_owned());
    Message::Assistant(AssistantMessage { content, stop_reason, error_message, ..AssistantMessage::default() })
}

pub fn thought(text: &str) -> Content {
    Content::Thinking(Thinking { thinking: text.into(), ..Thinking::default() })
}

/// The call's id is the tool's name.
pub fn call(name: &str, arguments: Value) -> Content {
    Content::ToolCall(ToolCall { id: name.into(), name: name.into(), arguments, ..ToolCall::default() })
}

pub fn result(name: &str, output: ToolOutput) -> Message {
    let ToolOutput { content, details, is_error, .. } = output;
    let (tool_call_id, tool_name) = (name.into(), name.into());
    Message::ToolResult(ToolResult { tool_call_id, tool_name, content, details, is_error, ..ToolResult::default() })
}

/// A call and its result.
pub fn used(name: &str, arguments: Value, output: ToolOutput) -> [Message; 2] {
    [ended(vec![call(name, arguments)], StopReason::ToolUse), result(name, output)]
}

pub fn ran(command: &str, output: &str) -> [Message; 2] {
    used("bash", json!({"command": command}), ToolOutput::text(output))
}

pub fn edited(path: &str, hunks: &str) -> [Message; 2] {
    used("edit", json!({"path": path, "edits": []}), ToolOutput::text("Edited.").with_details(json!({"patch": hunks})))
}

pub fn entry(id: &str, kind: EntryKind) -> Arc<Entry> {
    Arc::new(Entry { kind, id: id.into(), parent_id: None, timestamp: String::new() })
}

/// The entry's id is `last`.
pub fn stored(message: Message) -> Event {
    Event::Stored { entry: entry("last", EntryKind::Message { message: message.into() }) }
}

/// The entries' ids are numbers from `first` on. There are earlier ones unless that is 0.
pub fn page(first: usize, messages: impl IntoIterator<Item = Message>) -> Page {
    let numbered = (first..).zip(messages);
    let entries = numbered.map(|(id, message)| entry(&id.to_string(), EntryKind::Message { message: message.into() }));
    Page { entries: entries.collect(), has_earlier: first > 0 }
}

pub fn started() -> Event {
    Event::MessageStart { message: ended(Vec::new(), StopReason::Pending).into() }
}

pub fn streamed(delta: Delta) -> Event {
    Event::MessageUpdate { usage: Usage::default(), delta }
}

pub fn wrote(text: &str) -> Event {
    streamed(Delta::TextDelta { content_index: 0, delta: text.into() })
}

pub fn began(name: &str) -> Event {
    Event::ToolExecutionStart { tool_call_id: name.into(), tool_name: name.into(), args: Arc::default() }
}

pub fn printed(name: &str, text: &str) -> Event {
    let (tool_call_id, tool_name, partial_result) = (name.into(), name.into(), ToolOutput::text(text).into());
    Event::ToolExecutionUpdate { tool_call_id, tool_name, args: Arc::default(), partial_result }
}

pub const SETTLED: Event = Event::AgentSettled { aborted: false };
