//! A request that Pi's library makes for us.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use serde_json::{Value, json};

use super::fault::{Complaint, Fault};
use super::reply::Reply;
use super::retell::retell;
use crate::config::Config;
use crate::llm::{Access, Failure, Relay, Relayed, Request};
use crate::protocol::{Delta, Message, StopReason, ThinkingLevel};

pub async fn converse(
    relay: &dyn Relay,
    request: &Request,
    access: &Access,
    config: &Config,
    reply: &mut Reply<'_>,
) -> Result<(), Fault> {
    let mut places = HashMap::new();
    let mut on_delta = |delta| follow(delta, &mut places, reply);
    let outcome = relay.stream(config, &request.model.provider, call(request, access, config), &mut on_delta).await;
    let Relayed { mut message, is_overflow, is_transient } =
        outcome.map_err(|error| Fault::fatal(format!("{error:#}"), ""))?;
    reply.end_all();
    let problem = message.error_message.take().unwrap_or_default();
    reply.message = message;
    if !matches!(reply.message.stop_reason, StopReason::Error | StopReason::Aborted) {
        return Ok(());
    }
    let cause = format!("The request to {} failed", request.model.provider);
    Err(match Fault::from(Complaint::of_value(&json!({ "message": problem }))) {
        spent if spent.failure == Failure::Quota => spent,
        _ if is_overflow => Fault::overflow().quoting(problem),
        _ if is_transient => Fault::transient(cause).quoting(problem),
        _ => Fault::fatal(cause, "/login changes its credentials, and /model the model.").quoting(problem),
    })
}

fn call(request: &Request, access: &Access, config: &Config) -> Value {
    let message = |message: &Arc<Message>| match &**message {
        Message::User(_) | Message::Assistant(_) | Message::ToolResult(_) => Some(json!(message)),
        other => retell(other).map(|content| json!({ "role": "user", "content": content, "timestamp": 0 })),
    };
    let object = |pairs: &[(String, String)]| json!(BTreeMap::from_iter(pairs.iter().cloned()));
    json!({
        "model": request.model,
        "systemPrompt": request.system,
        "messages": Vec::from_iter(request.messages.iter().filter_map(message)),
        "tools": request.tools,
        "blockImages": config.settings.images.block_images,
        "isTapped": request.tap.is_some(),
        "options": {
            "apiKey": access.api_key,
            "headers": object(&access.headers),
            "env": object(&access.env),
            "reasoning": (request.thinking != ThinkingLevel::Off).then_some(request.thinking),
            "maxTokens": request.max_tokens,
            "sessionId": request.session_id,
            "cacheRetention": request.session_id.is_none().then_some("none"),
        },
    })
}

/// `places` has our index for each of theirs, since an extension's stream may skip some or repeat them.
fn follow(delta: Delta, places: &mut HashMap<usize, usize>, reply: &mut Reply) {
    match delta {
        Delta::TextStart { content_index } => _ = places.insert(content_index, reply.start_text()),
        Delta::ThinkingStart { content_index } => _ = places.insert(content_index, reply.start_thinking(None)),
        Delta::ToolcallStart { content_index, id, tool_name } => {
            places.insert(content_index, reply.start_call(&id, &tool_name));
        }
        Delta::TextDelta { content_index, delta }
        | Delta::ThinkingDelta { content_index, delta }
        | Delta::ToolcallDelta { content_index, delta } => {
            places.get(&content_index).into_iter().for_each(|&at| reply.push(at, &delta));
        }
        Delta::TextEnd { content_index, content } | Delta::ThinkingEnd { content_index, content } => {
            let Some(&at) = places.get(&content_index) else { return };
            reply.settle(at, &content);
            reply.end(at);
        }
        Delta::ToolcallEnd { content_index, tool_call } => {
            let Some(&at) = places.get(&content_index) else { return };
            reply.settle(at, &tool_call.arguments.to_string());
            reply.end(at);
        }
    }
}
