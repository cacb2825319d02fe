//! The hosted services: where each is, its key, and one way to ask any of them.

use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail, ensure};
use reqwest::header::HeaderMap;
use reqwest::{Method, RequestBuilder, StatusCode, Url};
use serde_json::Value;

use super::breaker::{self, Breaker};
use crate::config::Config;
use crate::llm::wire::Complaint;
use crate::os::http::{Http, read_body};
use crate::protocol::surrogates;
use crate::render::text::{clip, one_line};

const MOST_ANSWER_MIB: usize = 8;
const MOST_QUOTED: usize = 200;

pub struct Service {
    pub name: &'static str,
    /// Its part in the names of its variable, `PIM_<ID>_URL`, and of its entry in the breaker's file.
    id: &'static str,
    url: &'static str,
    /// Whose key it takes, as in `<ACCOUNT>_API_KEY` and the setting `<account>.apiKey`.
    account: &'static str,
    /// Where the key goes, if not into `Authorization`.
    key_header: Option<&'static str>,
    needs_key: bool,
}

impl Service {
    pub const EXA: Self = Self::new("Exa", "exa", "https://mcp.exa.ai/mcp").key_in("x-api-key");
    pub const FIRECRAWL: Self = Self::new("Firecrawl", "firecrawl", "https://api.firecrawl.dev");
    pub const SERPER: Self = Self::new("Serper", "serper", "https://google.serper.dev").key_in("x-api-key").paid();
    pub const JINA_SEARCH: Self =
        Self { account: "jina", ..Self::new("Jina", "jina_search", "https://s.jina.ai").paid() };
    pub const JINA_READER: Self = Self { account: "jina", ..Self::new("Jina", "jina_reader", "https://r.jina.ai") };
    pub const TINYFISH: Self =
        Self::new("TinyFish", "tinyfish", "https://api.fetch.tinyfish.ai").key_in("x-api-key").paid();
    pub const SEARCH1API: Self = Self::new("Search1API", "search1api", "https://api.search1api.com").paid();

    const fn new(name: &'static str, id: &'static str, url: &'static str) -> Self {
        Self { name, id, url, account: id, key_header: None, needs_key: false }
    }

    const fn key_in(self, header: &'static str) -> Self {
        Self { key_header: Some(header), ..self }
    }

    const fn paid(self) -> Self {
        Self { needs_key: true, ..self }
    }

    fn key_variable(&self) -> String {
        format!("{}_API_KEY", self.account.to_uppercase())
    }

    pub fn key(&self, config: &Config) -> Option<String> {
        let saved = config.setting(&[self.account, "apiKey"]);
        let key = config.env.get(&self.key_variable()).or(saved.as_str())?.trim();
        (!key.is_empty()).then(|| key.to_owned())
    }
}

/// A service as one session reaches it.
pub struct Client<'a> {
    service: &'a Service,
    config: &'a Config,
    http: &'a Http,
    key: Option<String>,
}

pub struct Answer {
    pub headers: HeaderMap,
    pub text: String,
}

impl Answer {
    pub fn json(&self) -> Result<Value> {
        surrogates::parse(&self.text).ok().context("its answer is not JSON")
    }
}

impl<'a> Client<'a> {
    /// Fails while the service is paused, or if it lacks a key that it needs.
    pub fn new(service: &'a Service, config: &'a Config, http: &'a Http) -> Result<Self> {
        let client = Self { service, config, http, key: service.key(config) };
        ensure!(client.key.is_some() || !service.needs_key, "it needs {}", service.key_variable());
        client.breaker().admit(jiff::Timestamp::now())?;
        Ok(client)
    }

    /// A key has a quota of its own, so adding one ends the wait.
    fn breaker(&self) -> Breaker {
        Breaker::new(
            &self.config.pim_dir,
            format!("{}{}", self.service.id, if self.key.is_some() { "+key" } else { "" }),
        )
    }

    pub fn request(&self, method: Method, path: &str) -> Result<RequestBuilder> {
        let variable = format!("PIM_{}_URL", self.service.id.to_uppercase());
        let base = self.config.env.get(&variable).unwrap_or(self.service.url).trim().trim_end_matches('/');
        let url = Url::parse(&format!("{base}{path}")).with_context(|| format!("{variable} is not a URL"))?;
        let request = self.http.client(&url)?.request(method, url).timeout(super::patience(self.config));
        Ok(match (&self.key, self.service.key_header) {
            (None, _) => request,
            (Some(key), Some(header)) => request.header(header, key),
            (Some(key), None) => request.bearer_auth(key),
        })
    }

    pub async fn post(&self, path: &str, body: Value) -> Result<Value> {
        self.send(self.request(Method::POST, path)?.json(&body)).await?.json()
    }

    pub async fn send(&self, request: RequestBuilder) -> Result<Answer> {
        let explain = |error| super::unreachable(&error, self.config);
        let mut response = request.send().await.map_err(explain)?;
        let mut body = Vec::new();
        let is_whole = read_body(&mut response, &mut body, MOST_ANSWER_MIB << 20).await.map_err(explain)?;
        ensure!(is_whole, "its answer is over {MOST_ANSWER_MIB} MiB");
        let (status, headers) = (response.status(), response.headers().clone());
        let answer = Answer { headers, text: String::from_utf8_lossy(&body).into_owned() };
        if status.is_success() {
            return Ok(answer);
        }
        let Complaint { message, wait, .. } = Complaint::of_response(status, &answer.headers, &answer.text);
        let message = self.quote(&format!("HTTP {} {message}", status.as_u16()));
        match status {
            StatusCode::TOO_MANY_REQUESTS | StatusCode::PAYMENT_REQUIRED => {
                let body = answer.json().unwrap_or_default();
                let seconds = body["retry_after_seconds"].as_f64().or(body["retryAfter"].as_f64());
                let wait = wait.or(seconds.and_then(|seconds| Duration::try_from_secs_f64(seconds).ok()));
                // Only the keyless quotas of Exa and Firecrawl, and spent credit, last for the day.
                let is_brief = self.key.is_some() || self.service.account == "jina";
                let usual = (is_brief && status == StatusCode::TOO_MANY_REQUESTS).then_some(breaker::MINUTE);
                Err(self.pause(&message, wait.or(usual)))
            }
            StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN => {
                bail!("{message} (check {})", self.service.key_variable())
            }
            _ => bail!(message),
        }
    }

    /// Leaves the service alone for a while, and gives the error that says so.
    pub fn pause(&self, reason: &str, wait: Option<Duration>) -> anyhow::Error {
        anyhow!(self.breaker().trip(reason, wait, jiff::Timestamp::now()))
    }

    pub fn succeeded(&self) {
        self.breaker().clear();
    }

    /// The service's own words: short, on one line and without the key.
    pub fn quote(&self, words: &str) -> String {
        let words = self.key.as_ref().map_or_else(|| words.to_owned(), |key| words.replace(key, "[key]"));
        clip(&one_line(&words), MOST_QUOTED).into_owned()
    }

    /// The error for an answer that lacks what it should hold.
    pub fn nonsense(&self, answer: &Value) -> anyhow::Error {
        match Complaint::of_value(answer).message.as_str() {
            "" => anyhow!("its answer is not in the expected form"),
            message => anyhow!(self.quote(message)),
        }
    }
}
