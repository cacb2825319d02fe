//! `web_search`: asks one provider after another until one answers.

mod duckduckgo;
mod exa;

use anyhow::{Result, bail, ensure};
use reqwest::Method;
use serde_json::{Value, json};

use super::service::{Client, Service};
use crate::config::{Config, SearchProvider};
use crate::os::http::Http;
use crate::protocol::{ToolCard, ToolOutput};
use crate::render::amount::count;
use crate::render::text::{clip, one_line};
use crate::tools::Call;

const USUAL_RESULTS: u64 = 5;
const MOST_RESULTS: u64 = 10;
const MOST_QUERY_CHARS: usize = 2000;
const SNIPPET_WIDTH: usize = 500;
const TITLE_WIDTH: usize = 200;
const MOST_URL_BYTES: usize = 2000;

#[derive(Debug, PartialEq)]
struct Hit {
    title: String,
    url: String,
    snippet: String,
}

pub async fn run(arguments: &Value, config: &Config, http: &Http) -> Result<ToolOutput> {
    let query = arguments["query"].as_str().unwrap_or_default().trim();
    ensure!(!query.is_empty(), "The query is empty. Say what to search for.");
    ensure!(query.chars().count() <= MOST_QUERY_CHARS, "The query is over {MOST_QUERY_CHARS} characters. Shorten it.");
    let wanted = arguments["numResults"].as_u64().unwrap_or(USUAL_RESULTS).min(MOST_RESULTS) as usize;
    let mut reasons = String::new();
    for provider in order(config) {
        let name = if provider == SearchProvider::Duckduckgo { "DuckDuckGo" } else { service_of(provider).name };
        match ask(provider, query, wanted, config, http).await {
            Ok(hits) => return Ok(present(hits, wanted, name)),
            Err(reason) => reasons += &format!("- {name}: {reason:#}\n"),
        }
    }
    ensure!(!reasons.is_empty(), "The setting web.searchProviders is empty. Ask the user to name a provider there.");
    bail!(
        "No search provider answered.\n{reasons}Try again later, or use web_fetch on a site that you know. The user \
         can add a key: EXA_API_KEY, FIRECRAWL_API_KEY, SERPER_API_KEY or JINA_API_KEY."
    )
}

/// DuckDuckGo challenges programs that ask it directly, so its page is read through Jina.
fn service_of(provider: SearchProvider) -> &'static Service {
    match provider {
        SearchProvider::Exa => &Service::EXA,
        SearchProvider::Firecrawl => &Service::FIRECRAWL,
        SearchProvider::Serper => &Service::SERPER,
        SearchProvider::Jina => &Service::JINA_SEARCH,
        SearchProvider::Duckduckgo => &Service::JINA_READER,
    }
}

/// The user's order, or those with a key and then those that need none.
fn order(config: &Config) -> Vec<SearchProvider> {
    use SearchProvider::*;
    config.settings.web.search_providers.clone().unwrap_or_else(|| {
        let has_key = |provider: &SearchProvider| service_of(*provider).key(config).is_some();
        let keyless = [Exa, Firecrawl].into_iter().filter(|provider| !has_key(provider));
        [Exa, Firecrawl, Serper, Jina].into_iter().filter(has_key).chain(keyless).chain([Duckduckgo]).collect()
    })
}

async fn ask(provider: SearchProvider, query: &str, wanted: usize, config: &Config, http: &Http) -> Result<Vec<Hit>> {
    let client = Client::new(service_of(provider), config, http)?;
    let hits = match provider {
        SearchProvider::Exa => exa::search(&client, query, wanted).await?,
        SearchProvider::Duckduckgo => duckduckgo::search(&client, query).await?,
        SearchProvider::Firecrawl => {
            let answer =
                client.post("/v2/search", json!({ "query": query, "limit": wanted, "sources": ["web"] })).await?;
            // A source with no results is left out.
            let is_empty = answer["success"] == true && answer["data"].is_object() && answer["data"]["web"].is_null();
            hits_in(&answer["data"]["web"]).or(is_empty.then(Vec::new)).ok_or_else(|| client.nonsense(&answer))?
        }
        SearchProvider::Serper => {
            let answer = client.post("/search", json!({ "q": query, "num": wanted })).await?;
            hits_in(&answer["organic"]).ok_or_else(|| client.nonsense(&answer))?
        }
        SearchProvider::Jina => {
            let request = client.request(Method::GET, "/")?.query(&[("q", query), ("count", &wanted.to_string())]);
            let request = request.header("accept", "application/json").header("x-respond-with", "no-content");
            let answer = client.send(request).await?.json()?;
            hits_in(&answer["data"]).ok_or_else(|| client.nonsense(&answer))?
        }
    };
    client.succeeded();
    Ok(hits)
}

/// Reads a list of results in any provider's spelling. A list with nothing usable in it is no answer.
fn hits_in(list: &Value) -> Option<Vec<Hit>> {
    let hit = |item: &Value| {
        let field = |names: &[&str]| names.iter().find_map(|name| item[name].as_str()).map(String::from);
        let snippet = field(&["snippet", "description", "summary", "text"]).unwrap_or_default();
        Some(Hit { title: field(&["title"]).unwrap_or_default(), url: field(&["url", "link"])?, snippet })
    };
    let items = list.as_array()?;
    Some(items.iter().filter_map(hit).collect::<Vec<_>>()).filter(|hits| items.is_empty() || !hits.is_empty())
}

fn present(hits: Vec<Hit>, wanted: usize, provider: &str) -> ToolOutput {
    let row = |hit: &Hit| {
        let [title, url, snippet] = [&hit.title, &hit.url, &hit.snippet].map(|text| one_line(text));
        format!("title: {}\nurl: {url}\nsnippet: {}", clip(&title, TITLE_WIDTH), clip(&snippet, SNIPPET_WIDTH))
    };
    let rows: Vec<String> = hits.iter().filter(|hit| hit.url.len() <= MOST_URL_BYTES).take(wanted).map(row).collect();
    let text = if rows.is_empty() { "No results. Try other words.".into() } else { rows.join("\n\n") };
    ToolOutput::text(text).with_details(json!({ "provider": provider, "results": rows.len() }))
}

pub fn card(call: &Call) -> ToolCard {
    let note = |output: &ToolOutput| {
        let (results, provider) = (output.details["results"].as_u64()?, output.details["provider"].as_str()?);
        Some(format!("({}, {provider})", count(results as usize, "result")))
    };
    ToolCard {
        note: call.success().and_then(note).unwrap_or_default(),
        ..call.card("Search", call.text("query").into())
    }
}
