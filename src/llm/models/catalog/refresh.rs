//! Downloads newer model lists. This happens only when the user asks.

use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use futures_util::{StreamExt, stream};
use reqwest::header::LAST_MODIFIED;
use reqwest::{Client, StatusCode, Url};
use serde_json::Value;
use serde_json::value::to_raw_value;

use super::providers::GENERATED_AT;
use super::{BuiltIn, PROVIDERS, STORE_FILE, Saved, read_store};
use crate::config::Config;
use crate::llm::models::download;
use crate::os::files;
use crate::protocol::now_ms;

const ENDPOINT_VARIABLE: &str = "PIM_CATALOG_URL";
const DEFAULT_ENDPOINT: &str = "https://pi.dev";
const TIMEOUT: Duration = Duration::from_secs(15);
const AT_ONCE: usize = 8;

#[derive(Debug, Default)]
pub struct Refreshed {
    /// How many providers have a list that is newer than the built-in one.
    pub newer: usize,
    /// Models that were passed over, by provider.
    pub warnings: Vec<String>,
    /// Each of these providers keeps the list it had.
    pub failures: Vec<String>,
}

pub async fn refresh_catalog(config: &Config) -> Result<Refreshed> {
    let endpoint = config.env.get(ENDPOINT_VARIABLE).unwrap_or(DEFAULT_ENDPOINT).trim().trim_end_matches('/');
    let url = Url::parse(endpoint).ok().filter(Url::has_host);
    let url = url.with_context(|| format!("{ENDPOINT_VARIABLE} is not a URL. Write it like {DEFAULT_ENDPOINT}."))?;
    let (host, client) = (url.origin().ascii_serialization(), config.http().client(&url)?.clone());
    let ask = |provider: &'static BuiltIn| {
        let fetched = fetch(&client, format!("{endpoint}/api/models/providers/{}?types=chat", provider.id));
        async move { (provider, fetched.await) }
    };
    let mut answers = stream::iter(PROVIDERS.iter().filter(|provider| provider.native)).map(ask).buffered(AT_ONCE);
    let (mut store, mut refreshed, mut answered) = (read_store(&config.pim_dir), Refreshed::default(), false);
    while let Some((provider, answer)) = answers.next().await {
        match answer {
            Ok(None) => {}
            Ok(Some(saved)) if saved.last_modified <= Some(GENERATED_AT) => answered = true,
            Ok(Some(saved)) => {
                let skipped = saved.models.len() - provider.admit(&saved.models, None).len();
                if skipped > 0 {
                    let id = provider.id;
                    refreshed.warnings.push(format!("{id}: left out {skipped} that are malformed or on a new host."));
                }
                store.insert(provider.id.to_owned(), to_raw_value(&saved)?);
                (refreshed.newer, answered) = (refreshed.newer + 1, true);
            }
            Err(error) if !answered && error.downcast_ref().is_some_and(is_unreachable) => {
                bail!("Cannot reach {host}: {}. Check the connection, or set {ENDPOINT_VARIABLE}.", error.root_cause())
            }
            Err(error) => refreshed.failures.push(format!("{}: {}", provider.id, error.root_cause())),
        }
    }
    let reason = refreshed.failures.first().map(|failure| format!(" ({failure})")).unwrap_or_default();
    ensure!(answered, "{host} gave no model list{reason}. Try again later, or set {ENDPOINT_VARIABLE}.");
    let path = config.pim_dir.join(STORE_FILE);
    files::save(&path, &serde_json::to_vec(&store)?, files::PRIVATE)
        .with_context(|| format!("Cannot save {}", path.display()))?;
    Ok(refreshed)
}

fn is_unreachable(error: &reqwest::Error) -> bool {
    error.is_connect() || error.is_timeout()
}

/// `None` if no list is published for this provider.
async fn fetch(client: &Client, url: String) -> Result<Option<Saved>> {
    let response = client.get(url).timeout(TIMEOUT).send().await.map_err(reqwest::Error::without_url)?;
    match response.status() {
        StatusCode::OK => {}
        StatusCode::NOT_FOUND | StatusCode::NOT_IMPLEMENTED => return Ok(None),
        status => bail!("HTTP {status}"),
    }
    let date = response.headers().get(LAST_MODIFIED).map(|date| date.as_bytes());
    let date = date.and_then(|date| jiff::fmt::rfc2822::DateTimeParser::new().parse_timestamp(date).ok());
    let mut list = download::json(response).await?;
    let entries: Vec<Value> = match list.get_mut("models").map(Value::take).unwrap_or(list) {
        Value::Array(entries) => entries,
        Value::Object(entries) => entries.into_values().collect(),
        _ => Vec::new(),
    };
    let is_chat_model = |entry: &&Value| entry["id"].is_string() && entry.get("type").is_none_or(|kind| kind == "chat");
    let models: Vec<_> = entries.iter().filter(is_chat_model).flat_map(to_raw_value).collect();
    ensure!(!models.is_empty(), "the answer lists no models");
    let last_modified = Some(date.map_or_else(now_ms, |date| date.as_millisecond()));
    Ok(Some(Saved { models, last_modified, checked_at: now_ms() }))
}
