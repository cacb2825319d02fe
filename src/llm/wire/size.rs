//! About how many bytes of text a request comes to, for estimating its tokens.

use std::sync::Arc;

use serde_json::Value;

use super::retell::retell;
use crate::protocol::{Content, Message, ToolSpec};

/// As much text as takes the tokens of an ordinary image.
const IMAGE_BYTES: usize = 4800;

pub fn message_bytes(message: &Message) -> usize {
    match message {
        Message::Assistant(reply) => content_bytes(&reply.content),
        Message::ToolResult(result) => content_bytes(&result.content),
        other => retell(other).map_or(0, |content| content_bytes(&content)),
    }
}

/// What every request carries besides history.
pub fn overhead_bytes(system: &str, tools: &[Arc<ToolSpec>]) -> usize {
    let tools = tools.iter().map(|tool| tool.name.len() + tool.description.len() + value_bytes(&tool.parameters));
    system.len() + tools.sum::<usize>()
}

fn content_bytes(content: &[Content]) -> usize {
    let bytes = |block: &Content| match block {
        Content::Text(block) => block.text.len(),
        Content::Thinking(block) => block.thinking.len(),
        Content::ToolCall(call) => call.name.len() + value_bytes(&call.arguments),
        Content::Image(_) => IMAGE_BYTES,
        Content::Unknown => 0,
    };
    content.iter().map(bytes).sum()
}

fn value_bytes(value: &Value) -> usize {
    match value {
        Value::String(text) => text.len() + 2,
        Value::Array(items) => items.iter().map(value_bytes).sum(),
        Value::Object(fields) => fields.iter().map(|(name, value)| name.len() + 4 + value_bytes(value)).sum(),
        _ => 4,
    }
}
