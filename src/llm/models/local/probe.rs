//! Short questions to a local server, which may be absent, stuck, or something else altogether.

use std::time::Duration;

use anyhow::Result;
use reqwest::header::{AUTHORIZATION, CONTENT_TYPE, HeaderMap, HeaderName};
use reqwest::{Client, RequestBuilder, StatusCode, Url};
use serde_json::{Value, json};

use crate::config::Config;
use crate::llm::Access;

const TIMEOUT: Duration = Duration::from_secs(2);
const LOAD_TIMEOUT: Duration = Duration::from_secs(600);
const LONGEST_ANSWER: usize = 8 << 20;

#[derive(Debug)]
pub enum ProbeError {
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

pub struct Probe {
    pub root: String,
    client: Client,
    headers: HeaderMap,
}

impl Probe {
    pub fn new(_config: &Config, root: String, access: Access) -> Result<Self> {
        let mut headers = HeaderMap::new();
        if let Some(key) = access.api_key {
            headers.insert(AUTHORIZATION, format!("Bearer {key}").parse()?);
        }
        for (name, value) in access.headers {
            headers.insert(name.parse::<HeaderName>()?, value.parse()?);
        }
        let client = Client::builder().no_proxy().redirect(reqwest::redirect::Policy::none()).build()?;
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
        let mut response = request.headers(self.headers.clone()).send().await.map_err(failed)?;
        match response.status() {
            StatusCode::OK => {}
            StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN => return Err(ProbeError::Locked),
            StatusCode::SERVICE_UNAVAILABLE => return Err(ProbeError::Loading),
            _ => return Err(ProbeError::Foreign),
        }
        let mut body = Vec::new();
        while let Some(chunk) = response.chunk().await.map_err(failed)? {
            body.extend(chunk);
            if body.len() > LONGEST_ANSWER {
                return Err(ProbeError::Foreign);
            }
        }
        serde_json::from_slice(&body).map_err(|_| ProbeError::Foreign)
    }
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
