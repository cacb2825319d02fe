//! OpenAI Chat Completions, which most servers speak, each with an accent.

mod calls;
mod dialect;
#[cfg(test)]
mod fuzz;
mod messages;
mod reasoning;
mod stream;
mod think_tags;
mod thinking;

use serde_json::Value;

use self::dialect::Dialect;
use super::ask::{Ask, Cache};
use super::declarations::Declarations;
use super::fault::Fault;
use super::format::Outgoing;
use super::history::Turn;
use super::json::{Json, object};
use super::{breakpoints, headers};
use crate::protocol::ToolSpec;

pub fn request<'a>(ask: &Ask<'a>, turns: &'a [Turn], declared: &Declarations<'a>) -> Result<Outgoing<'a>, Fault> {
    let dialect = Dialect::of(ask);
    let cache = ask.cache(dialect.long_cache);
    let marks = if dialect.cache_marks { cache } else { Cache::Off };
    let keyed = match ask.choice("promptCacheKeyMode", "auto") {
        "auto" => cache == Cache::Long || ask.base_url().contains("api.openai.com"),
        mode => mode == "enabled",
    };
    let routing = ask
        .compat("vercelGatewayRouting")
        .filter(|routing| ["only", "order"].iter().any(|key| routing.get(key).is_some()));
    let gateway = |routing: &'a Value| object! { "only": routing.get("only"), "order": routing.get("order") };
    let max_tokens = ask.max_tokens(0);

    let mut body = object! {
        "model": ask.model_name(),
        "messages": messages::convert(ask, &dialect, turns, declared, marks),
        "stream": true,
        "stream_options": ask.switch("supportsUsageInStreaming", true).then(|| object! { "include_usage": true }),
        "store": dialect.store.then_some(false),
        "prompt_cache_key": ask.cache_key().filter(|_| keyed),
        "prompt_cache_retention": (cache == Cache::Long).then_some("24h"),
        "tools": tools(ask, &declared.at_top, turns, marks),
        "tool_stream": (ask.switch("zaiToolStream", false) && !ask.request.tools.is_empty()).then_some(true),
        "priority": ask.compat("vllmPriority"),
        "provider": ask.compat("openRouterRouting"),
        "providerOptions": routing.map(|routing| object! { "gateway": gateway(routing) }),
    };
    body.set(dialect.max_tokens_field, (max_tokens > 0).then_some(max_tokens));
    thinking::add(ask, &dialect, max_tokens, &mut body);
    ask.add_sampling(&mut body);

    let mut own = headers::affinity(dialect.affinity_headers, ask.session());
    own.push(headers::bearer(ask));
    let decoder = Box::new(stream::Chunks::new(ask));
    Ok(Outgoing { url: ask.url("/chat/completions")?, headers: own, body, decoder, inline_effort: None })
}

fn declare<'a>(ask: &Ask, tools: &[&'a ToolSpec]) -> Vec<Json<'a>> {
    let strict = ask.switch("supportsStrictMode", false).then_some(false);
    let declared = tools.iter().map(|&tool| {
        let function = object! {
            "name": &tool.name, "description": &tool.description, "parameters": &tool.parameters, "strict": strict,
        };
        object! { "type": "function", "function": function }
    });
    declared.collect()
}

fn tools<'a>(ask: &Ask, tools: &[&'a ToolSpec], turns: &[Turn], marks: Cache) -> Json<'a> {
    let mut declared = declare(ask, tools);
    let used_tools = || turns.iter().any(|turn| matches!(turn, Turn::Results(_)));
    match declared.last_mut() {
        Some(last) => last.set("cache_control", breakpoints::mark(marks)),
        None if ask.switch("requiresToolsWithToolHistory", false) && used_tools() => {}
        None => return Json::Absent,
    }
    declared.into()
}
