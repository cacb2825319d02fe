//! Anthropic Messages.

mod messages;
mod stream;

use serde_json::{Value, json};

use super::ask::{ANSWER_TOKENS, Ask, Cache};
use super::declarations::Declarations;
use super::fault::Fault;
use super::format::Outgoing;
use super::history::Turn;
use super::json::{Json, Lenient, object};
use super::{breakpoints, headers};
use crate::protocol::{ThinkingLevel, ToolSpec};

/// The least that the API takes.
const MIN_BUDGET: u64 = 1024;
/// The API needs a limit even if the model's entry has none.
const DEFAULT_MAX_TOKENS: u64 = 16_384;

#[derive(Clone, Copy, PartialEq)]
enum Thinking<'a> {
    /// The model cannot think.
    Unsupported,
    Disabled,
    Budget(u64),
    Adaptive(&'a str),
    /// Adaptive, with the effort given among the messages, so that changing it keeps the cache.
    Inline(&'a str),
}

pub fn request<'a>(ask: &Ask<'a>, turns: &'a [Turn], declared: &Declarations<'a>) -> Result<Outgoing<'a>, Fault> {
    let cache = ask.cache(true);
    let (thinking, max_tokens) = plan_thinking(ask);
    let inline_effort = if let Thinking::Inline(effort) = thinking { Some(effort) } else { None };
    let system = Some(&*ask.request.system).filter(|system| !system.trim().is_empty());
    let system =
        system.map(|text| vec![object! { "type": "text", "text": text, "cache_control": breakpoints::mark(cache) }]);
    let (mode, effort) = match thinking {
        Thinking::Unsupported => (Json::Absent, None),
        Thinking::Disabled => (object! { "type": "disabled" }, None),
        Thinking::Budget(tokens) => {
            (object! { "type": "enabled", "budget_tokens": tokens, "display": "summarized" }, None)
        }
        Thinking::Adaptive(effort) => (object! { "type": "adaptive", "display": "summarized" }, Some(effort)),
        Thinking::Inline(_) => {
            // Thinking that no longer fits the history before it is dropped by the server, rather than refused.
            let binding = object! { "prefix_mismatch_behavior": "drop_block" };
            // This effort is part of the cached prompt, so it is fixed, at a level that no organisation's cap forbids.
            (object! { "type": "adaptive", "display": "summarized", "block_binding": binding }, Some("low"))
        }
    };
    let body = object! {
        "model": &ask.model.id,
        "system": system,
        "tools": tools(ask, declared, cache),
        "messages": messages::convert(ask, turns, declared, cache, inline_effort),
        "max_tokens": max_tokens,
        "stream": true,
        "thinking": mode,
        "output_config": effort.map(|effort| object! { "effort": effort }),
        "fallbacks": Json::unless_empty(fallbacks(ask).iter().map(|fallback| object! { "model": &fallback["model"] })),
    };

    let subscription = ask.key().is_some_and(|key| key.contains("sk-ant-oat"));
    let as_bearer = subscription || ask.model.provider == "github-copilot";
    let affinity: &[_] = match ask.choice("sessionAffinityFormat", if ask.is_openrouter() { "openrouter" } else { "" })
    {
        _ if !ask.switch("sendSessionAffinityHeaders", ask.is_openrouter()) => &[],
        "openrouter" => &["x-session-id"],
        _ => &["x-session-affinity"],
    };
    let mut own = headers::affinity(affinity, ask.session());
    own.extend([
        if as_bearer { headers::bearer(ask) } else { ("x-api-key", ask.key().map(Into::into)) },
        ("anthropic-version", Some("2023-06-01".into())),
        ("anthropic-beta", Some(betas(ask, thinking, subscription, declared.may_add))),
    ]);
    let mut url = ask.url("/v1/messages")?;
    url.query_pairs_mut().append_pair("beta", "true");
    Ok(Outgoing { url, headers: own, body, decoder: Box::new(stream::Blocks::new(ask)), inline_effort })
}

/// Also gives the limit on the reply, which a budget is part of.
fn plan_thinking<'a>(ask: &Ask<'a>) -> (Thinking<'a>, u64) {
    let limit = |extra| Some(ask.max_tokens(extra)).filter(|limit| *limit > 0).unwrap_or(DEFAULT_MAX_TOKENS);
    let effort = ask.mapped_effort().unwrap_or(ask.level.clamp(ThinkingLevel::Low, ThinkingLevel::High).name());
    let thinking = match () {
        () if !ask.model.reasoning => Thinking::Unsupported,
        () if !ask.thinks() => Thinking::Disabled,
        () if ask.switch("supportsMidConvoEffort", false) => Thinking::Inline(effort),
        () if ask.switch("forceAdaptiveThinking", false) => Thinking::Adaptive(effort),
        () => {
            let wanted = ask.thinking_budget().max(MIN_BUDGET);
            let limit = limit(wanted);
            let budget = wanted.min(limit.saturating_sub(ANSWER_TOKENS));
            return (if budget < MIN_BUDGET { Thinking::Disabled } else { Thinking::Budget(budget) }, limit);
        }
    };
    (thinking, limit(0))
}

fn betas(ask: &Ask, thinking: Thinking, subscription: bool, may_add_tools: bool) -> String {
    let inline = ask.switch("supportsMidConvoEffort", false);
    let old_streaming = !ask.request.tools.is_empty() && !ask.switch("supportsEagerToolInputStreaming", true);
    let betas = [
        (subscription, "oauth-2025-04-20"),
        (old_streaming, "fine-grained-tool-streaming-2025-05-14"),
        (matches!(thinking, Thinking::Budget(_)), "interleaved-thinking-2025-05-14"),
        (!fallbacks(ask).is_empty(), "server-side-fallback-2026-07-01"),
        (inline, "mid-conversation-output-config-2026-07-01"),
        (inline, "thinking-binding-controls-2026-08-01"),
        (may_add_tools, "inline-tools-2026-09-15"),
    ];
    betas.into_iter().filter_map(|(wanted, beta)| wanted.then_some(beta)).collect::<Vec<_>>().join(",")
}

/// The models that the server may hand a refused request to.
fn fallbacks<'a>(ask: &Ask<'a>) -> &'a [Value] {
    ask.compat("allowedFallbackModels").map_or(&[], Lenient::items)
}

fn declare<'a>(ask: &Ask, tool: &'a ToolSpec) -> Json<'a> {
    let eager = ask.switch("supportsEagerToolInputStreaming", true).then_some(true);
    let mut schema = no_parameters();
    // The API refuses `anyOf` and the like at a schema's root.
    for name in ["properties", "required", "additionalProperties", "$schema", "$defs", "definitions"] {
        if let Some(value) = tool.parameters.get(name) {
            schema.set(name, value);
        }
    }
    object! {
        "name": &tool.name, "description": &tool.description, "eager_input_streaming": eager, "input_schema": schema,
    }
}

fn no_parameters<'a>() -> Json<'a> {
    object! { "type": "object", "properties": json!({}), "required": json!([]) }
}

fn tools<'a>(ask: &Ask<'a>, declared: &Declarations<'a>, cache: Cache) -> Json<'a> {
    let mut tools: Vec<_> = declared.at_top.iter().map(|tool| declare(ask, tool)).collect();
    if let Some(last) = tools.last_mut().filter(|_| ask.switch("supportsCacheControlOnTools", true)) {
        last.set("cache_control", breakpoints::mark(cache));
    }
    // The server starts its prompt differently once tools can be added. A hidden tool has it do so from the first.
    tools.extend(declared.may_add.then(|| {
        object! { "name": "pim_unused", "description": "Does nothing.", "input_schema": no_parameters(), "defer_loading": true }
    }));
    Json::unless_empty(tools)
}
