//! OpenAI Responses, also as Azure and the Codex backend serve it. Nothing is stored on the server.

mod input;
mod stream;

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use reqwest::Url;
use serde_json::Value;

use super::ask::{Ask, Cache};
use super::declarations::Declarations;
use super::fault::Fault;
use super::format::Outgoing;
use super::headers;
use super::history::Turn;
use super::json::{Json, Lenient, object};
use crate::protocol::ToolSpec;

/// The least that the API takes.
const MIN_OUTPUT_TOKENS: u64 = 16;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Variant {
    Standard,
    Azure,
    Codex,
}

pub fn request<'a>(
    variant: Variant,
    ask: &Ask<'a>,
    turns: &'a [Turn],
    declared: &Declarations<'a>,
) -> Result<Outgoing<'a>, Fault> {
    let codex = variant == Variant::Codex;
    // A ChatGPT token on OpenAI's own API, which then refuses several fields.
    let signed_in = ask.model.provider == "openai" && ask.access.is_oauth;
    let effort = ask.model.reasoning.then(|| ask.effort().unwrap_or("none"));
    let inline = match variant {
        Variant::Standard => ask.thinks() && !signed_in,
        Variant::Azure => false,
        Variant::Codex => true,
    };
    let inline_effort = effort.filter(|_| inline && ask.switch("supportsMidConvoEffort", false));
    let (items, fixed_effort) = input::convert(variant, ask, turns, declared, inline_effort);
    let reasoning = effort
        .filter(|_| ask.thinks() || ask.model.provider != "github-copilot")
        .map(|effort| object! { "effort": fixed_effort.unwrap_or(effort), "summary": (ask.thinks() || codex).then_some("auto") });
    let encrypted = codex || ask.thinks() || (ask.model.reasoning && ask.model.provider == "xai");
    let limit =
        Some(ask.max_tokens(0)).filter(|limit| *limit > 0 && !signed_in && ask.switch("supportsMaxOutputTokens", true));
    let limit = limit.map(|limit| limit.max(MIN_OUTPUT_TOKENS));

    let mut body = object! {
        "model": ask.model_name(),
        "tools": tools(variant, ask, &declared.at_top),
        "input": items,
        "stream": true,
        "store": false,
        "prompt_cache_key": ask.cache_key().filter(|_| ask.choice("promptCacheKeyMode", "auto") != "disabled"),
        "max_output_tokens": limit,
        "reasoning": reasoning,
        "include": encrypted.then(|| vec![Json::from("reasoning.encrypted_content")]),
        "text": codex.then(|| object! { "verbosity": "low" }),
        "tool_choice": codex.then_some("auto"),
        "parallel_tool_calls": codex.then_some(true),
    };
    if variant == Variant::Standard && !signed_in {
        match (ask.cache(true), ask.switch("supportsExplicitPromptCacheMode", false)) {
            (Cache::Off, true) => body.set("prompt_cache_options", object! { "mode": "explicit" }),
            (Cache::Long, true) => body.set("prompt_cache_options", object! { "ttl": "30m" }),
            (Cache::Long, false) => body.set("prompt_cache_retention", "24h"),
            _ => {}
        }
    }
    ask.add_sampling(&mut body);

    let (url, headers) = match variant {
        Variant::Standard => standard_endpoint(ask)?,
        Variant::Azure => azure_endpoint(ask)?,
        Variant::Codex => codex_endpoint(ask)?,
    };
    Ok(Outgoing { url, headers, body, decoder: Box::new(stream::Items::new(limit)), inline_effort })
}

fn tools<'a>(variant: Variant, ask: &Ask, tools: &[&'a ToolSpec]) -> Json<'a> {
    let strict = ask.switch("supportsStrictMode", variant != Variant::Standard).then_some(false);
    Json::unless_empty(tools.iter().map(|&tool| {
        object! {
            "type": "function",
            "name": &tool.name,
            "description": &tool.description,
            "parameters": &tool.parameters,
            "strict": strict,
        }
    }))
}

type Endpoint = (Url, Vec<headers::Header>);

fn standard_endpoint(ask: &Ask) -> Result<Endpoint, Fault> {
    let names: &[_] =
        match ask.choice("sessionAffinityFormat", if ask.is_openrouter() { "openrouter" } else { "openai" }) {
            "openrouter" => &["x-session-id"],
            "openai" => &["session-id", "x-client-request-id"],
            _ => &["x-client-request-id"],
        };
    let mut own = headers::affinity(names, ask.session());
    own.push(headers::bearer(ask));
    Ok((ask.url("/responses")?, own))
}

fn azure_endpoint(ask: &Ask) -> Result<Endpoint, Fault> {
    let mut url = ask.url("/responses")?;
    if !url.query_pairs().any(|(name, _)| name == "api-version") {
        url.query_pairs_mut().append_pair("api-version", ask.variable("AZURE_OPENAI_API_VERSION").unwrap_or("v1"));
    }
    Ok((url, vec![("api-key", ask.key().map(Into::into))]))
}

fn codex_endpoint(ask: &Ask) -> Result<Endpoint, Fault> {
    let base = ask.base_url().trim_end_matches('/');
    let rest = [("/codex/responses", ""), ("/codex", "/responses")].into_iter().find(|(end, _)| base.ends_with(end));
    let account = ask.key().and_then(chatgpt_account);
    let account = account.ok_or_else(|| Fault::fatal("The token names no ChatGPT account", "Sign in again."))?;
    let mut own = headers::affinity(&["session-id", "x-client-request-id"], ask.cache_key());
    own.extend([
        headers::bearer(ask),
        ("chatgpt-account-id", Some(account)),
        ("originator", Some("pim".into())),
        ("openai-beta", Some("responses=experimental".into())),
        ("accept", Some("text/event-stream".into())),
    ]);
    Ok((ask.url(rest.map_or("/codex/responses", |(_, rest)| rest))?, own))
}

/// The account that a JSON web token was issued for.
fn chatgpt_account(token: &str) -> Option<String> {
    let claims = URL_SAFE_NO_PAD.decode(token.split('.').nth(1)?.trim_end_matches('=')).ok()?;
    let claims: Value = serde_json::from_slice(&claims).ok()?;
    claims["https://api.openai.com/auth"]["chatgpt_account_id"].filled().map(Into::into)
}
