//! Exa's search, through its hosted MCP server, which works without a key.

use std::sync::Mutex;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use reqwest::Method;
use serde_json::{Value, json};
use tokio::time::Instant;

use super::{Hit, hits_in};
use crate::features::web::service::Client;
use crate::os::Locked;
use crate::protocol::surrogates;

const PROTOCOL: &str = "2025-06-18";
/// Exa allows each address about three searches a second.
const SPACING: Duration = Duration::from_millis(350);

pub async fn search(client: &Client<'_>, query: &str, wanted: usize) -> Result<Vec<Hit>> {
    take_turn().await;
    let post = |mut message: Value, session: Option<&str>| {
        message["jsonrpc"] = "2.0".into();
        let request = client.request(Method::POST, "")?.json(&message).header("mcp-protocol-version", PROTOCOL);
        let request = request.header("accept", "application/json, text/event-stream");
        anyhow::Ok(session.into_iter().fold(request, |request, id| request.header("mcp-session-id", id)))
    };
    let us = json!({ "name": "pim", "version": env!("CARGO_PKG_VERSION") });
    let hello = json!({ "protocolVersion": PROTOCOL, "capabilities": {}, "clientInfo": us });
    let greeting = client.send(post(json!({ "id": 1, "method": "initialize", "params": hello }), None)?).await?;
    let session = greeting.headers.get("mcp-session-id").and_then(|id| id.to_str().ok());
    client.send(post(json!({ "method": "notifications/initialized" }), session)?).await?;
    let call = json!({ "name": "web_search_exa", "arguments": { "query": query, "numResults": wanted } });
    let answer = client.send(post(json!({ "id": 2, "method": "tools/call", "params": call }), session)?).await?;

    let events = answer.text.lines().filter_map(|line| surrogates::parse(line.strip_prefix("data:")?).ok());
    let is_reply = |message: &Value| message["result"].is_object() || message["error"].is_object();
    let reply = answer.json().into_iter().chain(events).find(is_reply).context("its answer holds no result")?;
    let blocks = reply["result"]["content"].as_array().into_iter().flatten();
    let texts = blocks.map(|block| &block["text"]).chain([&reply["error"]["message"]]).filter_map(Value::as_str);
    let text = texts.collect::<Vec<_>>().join("\n");
    match parse(&text).filter(|_| reply["result"]["isError"] != true) {
        Some(hits) => Ok(hits),
        None if text.to_lowercase().contains("rate limit") => Err(client.pause(&client.quote(&text), None)),
        None => bail!("it gave no results but: {}", client.quote(&text)),
    }
}

async fn take_turn() {
    static NEXT: Mutex<Option<Instant>> = Mutex::new(None);
    let turn = {
        let mut next = NEXT.locked();
        let turn = next.unwrap_or_else(Instant::now).max(Instant::now());
        *next = Some(turn + SPACING);
        turn
    };
    tokio::time::sleep_until(turn).await;
}

fn parse(text: &str) -> Option<Vec<Hit>> {
    if text.starts_with("No search results") {
        return Some(Vec::new());
    }
    if let Ok(list) = surrogates::parse::<Value>(text) {
        return hits_in(list.get("results").unwrap_or(&list));
    }
    // A highlight may hold a `---` line too, so a result starts only where a title is followed by a URL.
    let hit = |block: &str| {
        let (title, rest) = block.split_once('\n')?;
        let rest = rest.strip_prefix("URL: ")?;
        let body = ["\nHighlights:", "\nText:"].iter().find_map(|label| rest.split_once(label));
        let snippet = body.map_or("", |(_, body)| body).trim().trim_end_matches("---").trim_end();
        Some(Hit { title: title.into(), url: rest.lines().next()?.into(), snippet: snippet.into() })
    };
    let hits: Vec<Hit> = format!("\n{text}").split("\nTitle: ").skip(1).filter_map(hit).collect();
    (!hits.is_empty()).then_some(hits)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_and_json_results_are_read_and_other_text_is_not() {
        let hit = |title: &str, url: &str, snippet: &str| Hit {
            title: title.into(),
            url: url.into(),
            snippet: snippet.into(),
        };
        let text = "Title: A\nURL: https://a.test\nPublished: N/A\nAuthor: N/A\nHighlights:\none\n---\ntwo\n\n---\n\n\
                    Title: B\nURL: https://b.test\nPublished: N/A\nAuthor: N/A\nText: three";
        assert_eq!(
            parse(text).unwrap(),
            [hit("A", "https://a.test", "one\n---\ntwo"), hit("B", "https://b.test", "three")]
        );
        let json = r#"{"results":[{"title":"A","url":"https://a.test","summary":"one"}]}"#;
        assert_eq!(parse(json).unwrap(), [hit("A", "https://a.test", "one")]);
        assert_eq!(parse("No search results found. Please try a different query."), Some(Vec::new()));
        assert_eq!([parse(""), parse("Search error (500)"), parse("[1]")], [None, None, None]);
    }
}
