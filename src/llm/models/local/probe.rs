//! Short questions to a local server, which may be absent, stuck, or something else altogether.

use std::time::Duration;

use anyhow::Result;
use reqwest::header::{AUTHORIZATION, CONTENT_TYPE, HeaderMap, HeaderName};
use reqwest::{Client, RequestBuilder, StatusCode, Url};
use serde_json::{Value, json};

use super::{NO_SCAN, ServerKind};
use crate::config::Config;
use crate::llm::Access;
use crate::llm::models::download;
use crate::os::http::Http;

const TIMEOUT: Duration = Duration::from_secs(2);
const LOAD_TIMEOUT: Duration = Duration::from_secs(600);

#[derive(Debug)]
pub enum ProbeError {
    /// No address was given, and default ports are not to be tried.
    Skipped,
    Absent,
    Slow,
    /// Some other program has the port.
    Foreign,
    Locked,
    Loading,
    Empty,
    /// It could not be asked, for this reason.
    Unusable(String),
}

impl ProbeError {
    pub fn explain(&self, kind: ServerKind, address: &str) -> String {
        let (name, id, variable) = (kind.name(), kind.id(), kind.address_variable());
        match self {
            Self::Skipped => format!("{name} was not looked for, as {NO_SCAN} is set. Set {variable} to use it."),
            Self::Absent => format!("{name} is not running at {address}. Start it, or set {variable}."),
            Self::Slow => format!("{name} did not answer in time at {address}. Try again, or set {variable}."),
            Self::Foreign => format!("What answers at {address} is not {name}. Check {variable}."),
            Self::Locked => format!("The server at {address} wants a valid key. Run `pim auth login {id}`."),
            Self::Loading => format!("{name} at {address} is still loading its model. Try again shortly."),
            Self::Empty => format!("{name} at {address} has no chat model. Download or load one there."),
            Self::Unusable(problem) => problem.clone(),
        }
    }
}

pub struct Probe {
    pub root: String,
    client: Client,
    headers: HeaderMap,
}

impl Probe {
    pub fn new(config: &Config, root: String, access: Access) -> Result<Self> {
        let mut headers = HeaderMap::new();
        if let Some(key) = access.api_key {
            headers.insert(AUTHORIZATION, format!("Bearer {key}").parse()?);
        }
        for (name, value) in access.headers {
            headers.insert(name.parse::<HeaderName>()?, value.parse()?);
        }
        let url: Url = root.parse()?;
        // A proxy would knock on its own ports.
        let http = if is_on_this_machine(&url) { Http::direct() } else { config.http() };
        let client = http.client(&url)?.clone();
        Ok(Self { root, client, headers })
    }

    /// The address for a message: without a password that it may hold.
    pub fn shown(&self) -> String {
        Url::parse(&self.root).map(|url| url.origin().ascii_serialization()).unwrap_or_default()
    }

    pub async fn get(&self, path: &str, query: &[(&str, &str)]) -> Result<Value, ProbeError> {
        let mut url = Url::parse(&format!("{}{path}", self.root)).map_err(|_| ProbeError::Absent)?;
        if !query.is_empty() {
            url.query_pairs_mut().extend_pairs(query);
        }
        self.send(self.client.get(url).timeout(TIMEOUT)).await
    }

    pub async fn post(&self, path: &str, body: &Value) -> Result<Value, ProbeError> {
        self.send(self.posting(path, body).timeout(TIMEOUT)).await
    }

    /// Asks for one token, which makes each of these servers load the model as it would for a real request.
    pub async fn load(&self, id: &str) -> Result<Value, ProbeError> {
        let body = json!({ "model": id, "max_tokens": 1, "messages": [{ "role": "user", "content": "Hi" }] });
        self.send(self.posting("/v1/chat/completions", &body).timeout(LOAD_TIMEOUT)).await
    }

    fn posting(&self, path: &str, body: &Value) -> RequestBuilder {
        self.client.post(format!("{}{path}", self.root)).header(CONTENT_TYPE, "application/json").body(body.to_string())
    }

    async fn send(&self, request: RequestBuilder) -> Result<Value, ProbeError> {
        let failed = |error: reqwest::Error| match error {
            _ if error.is_timeout() => ProbeError::Slow,
            _ if error.is_connect() => ProbeError::Absent,
            _ => ProbeError::Foreign,
        };
        let response = request.headers(self.headers.clone()).send().await.map_err(failed)?;
        match response.status() {
            StatusCode::OK => {}
            StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN => return Err(ProbeError::Locked),
            StatusCode::SERVICE_UNAVAILABLE => return Err(ProbeError::Loading),
            _ => return Err(ProbeError::Foreign),
        }
        download::json(response).await.map_err(|error| error.downcast().map_or(ProbeError::Foreign, failed))
    }
}

/// Whether `url` is plain HTTP on loopback, where a local server is reached without a proxy.
pub fn is_on_this_machine(url: &Url) -> bool {
    url.scheme() == "http" && matches!(url.host_str(), Some("127.0.0.1" | "localhost" | "[::1]"))
}

pub fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

pub fn words(list: &Value) -> Vec<&str> {
    items(list).filter_map(Value::as_str).collect()
}

pub fn size(number: &Value) -> Option<u64> {
    number.as_u64().filter(|size| *size > 0)
}
