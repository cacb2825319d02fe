//! The Bot API. Every address holds the token, so every error is cleaned of it here.

use std::fmt::Display;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result};
use bstr::ByteSlice;
use reqwest::multipart::Form;
use reqwest::{Client, RequestBuilder, StatusCode};
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::time::timeout;

use crate::config::Config;
use crate::os::http::read_body;
use crate::render::text::{clip, one_line};

const POLL_SECONDS: u64 = 25;
const LONGEST_FLOOD_SECONDS: u64 = 24 * 3600;
/// A link that has died says nothing, so a call that takes longer is given up.
const PATIENCE: Duration = Duration::from_secs(POLL_SECONDS + 10);
const FILE_PATIENCE: Duration = Duration::from_secs(600);
/// Room for the 100 updates of one poll, each with a long rich message and another that it replies to.
const LARGEST_ANSWER: usize = 64 << 20;
/// Telegram's own limit, which it words as [`TOO_BIG`].
const LARGEST_DOWNLOAD: usize = 20 << 20;
pub const TOO_BIG: &str = "file is too big";

#[derive(Deserialize)]
struct Success {
    result: Value,
}

#[derive(Deserialize)]
struct Refusal {
    error_code: u64,
    description: String,
    #[serde(default)]
    parameters: Value,
}

#[derive(Debug, thiserror::Error)]
pub enum Fault {
    #[error("Telegram asks for a pause of {0:?}")]
    Flood(Duration),
    /// Asking again will not help.
    #[error("{description}")]
    Refused { code: u64, description: String },
    /// Telegram may or may not have acted.
    #[error("{0}")]
    Unreachable(String),
}

impl Fault {
    pub fn says(&self, words: &str) -> bool {
        matches!(self, Self::Refused { description, .. } if description.contains(words))
    }

    /// How long to wait after this has happened `failures` times in a row.
    pub fn pause(&self, failures: u32) -> Duration {
        match self {
            Self::Flood(pause) => *pause,
            _ => Duration::from_millis(250 << failures.min(7)),
        }
    }
}

pub struct Api {
    client: Client,
    methods: String,
    files: String,
    token: String,
}

impl Api {
    pub fn new(config: &Config, api_url: &str, token: &str) -> Result<Self> {
        super::settings::check_token(token)?;
        let url = api_url.parse().ok().filter(|url: &url::Url| ["http", "https"].contains(&url.scheme()));
        let url = url.context("apiUrl must be an http:// or https:// address.")?;
        let client = config.http().client(&url)?.clone();
        let origin = api_url.trim_end_matches('/');
        let (methods, files) = (format!("{origin}/bot{token}"), format!("{origin}/file/bot{token}"));
        Ok(Self { client, methods, files, token: token.into() })
    }

    pub async fn call(&self, method: &str, params: Value) -> Result<Value, Fault> {
        self.upload(method, params, None).await
    }

    /// `file` names a parameter and the file to send as it. Parameters that are `null` are left out.
    pub async fn upload(&self, method: &str, mut params: Value, file: Option<(&str, PathBuf)>) -> Result<Value, Fault> {
        params.as_object_mut().into_iter().for_each(|params| params.retain(|_, value| !value.is_null()));
        let request = self.client.post(format!("{}/{method}", self.methods));
        let (request, patience) = match file {
            Some((name, path)) => {
                let form = form_of(&params).file(name.to_owned(), path).await.map_err(refusal)?;
                (request.multipart(form), FILE_PATIENCE)
            }
            None => (request.json(&params), PATIENCE),
        };
        let too_large = || self.unreachable(format!("The Bot API's answer is over {} MiB", LARGEST_ANSWER >> 20));
        let (status, body) = self.fetch(request, patience, LARGEST_ANSWER).await?.ok_or_else(too_large)?;
        let garbled = |_| self.unreachable(format!("The answer is not the Bot API's: {status}, {}", body.as_bstr()));
        if status.is_success() {
            return serde_json::from_slice(&body).map(|Success { result }| result).map_err(garbled);
        }
        let error: Refusal = serde_json::from_slice(&body).map_err(garbled)?;
        Err(match error.error_code {
            429 => {
                let seconds = error.parameters["retry_after"].as_u64().unwrap_or(5);
                Fault::Flood(Duration::from_secs(seconds.clamp(1, LONGEST_FLOOD_SECONDS)))
            }
            500.. => self.unreachable(error.description),
            code => Fault::Refused { code, description: self.cleaned(error.description) },
        })
    }

    /// Waits for updates. Asking from `offset` on tells Telegram to forget the earlier ones.
    pub async fn updates(&self, offset: Option<i64>) -> Result<Vec<Value>, Fault> {
        let params =
            json!({ "offset": offset, "timeout": POLL_SECONDS, "allowed_updates": ["message", "callback_query"] });
        serde_json::from_value(self.call("getUpdates", params).await?).map_err(|error| self.unreachable(error))
    }

    pub async fn download(&self, file_id: &str, destination: &Path) -> Result<(), Fault> {
        let file = self.call("getFile", json!({ "file_id": file_id })).await?;
        let path = file["file_path"].as_str().ok_or_else(|| refusal("Telegram no longer has it"))?;
        // A self-hosted server in local mode names a file on this machine.
        if path.starts_with('/') {
            let unread = |error| refusal(format!("pim must be able to read the Bot API server's folder: {error}"));
            return tokio::fs::copy(path, destination).await.map(drop).map_err(unread);
        }
        let request = self.client.get(format!("{}/{path}", self.files));
        match self.fetch(request, FILE_PATIENCE, LARGEST_DOWNLOAD).await?.ok_or_else(|| refusal(TOO_BIG))? {
            (status, content) if status.is_success() => tokio::fs::write(destination, content).await.map_err(refusal),
            (status, _) => Err(self.unreachable(status)),
        }
    }

    /// `None` if the body has more than `most` bytes.
    async fn fetch(
        &self,
        request: RequestBuilder,
        patience: Duration,
        most: usize,
    ) -> Result<Option<(StatusCode, Vec<u8>)>, Fault> {
        let read = async {
            let (mut response, mut body) = (request.send().await.map_err(reqwest::Error::without_url)?, Vec::new());
            anyhow::Ok(read_body(&mut response, &mut body, most).await?.then_some((response.status(), body)))
        };
        let answer = timeout(patience, read).await.map_err(|_| self.unreachable("Telegram did not answer"))?;
        answer.map_err(|error| self.unreachable(error))
    }

    fn unreachable(&self, error: impl Display) -> Fault {
        Fault::Unreachable(self.cleaned(error))
    }

    /// Only the part after the colon is secret, and it is the same in an address that a proxy has percent-encoded.
    fn cleaned(&self, error: impl Display) -> String {
        let secret = self.token.rsplit(':').next().unwrap_or_default();
        clip(&one_line(&format!("{error:#}").replace(secret, "<token>")), 300).into_owned()
    }
}

fn form_of(params: &Value) -> Form {
    params.as_object().into_iter().flatten().fold(Form::new(), |form, (name, value)| {
        form.text(name.clone(), value.as_str().map_or_else(|| value.to_string(), Into::into))
    })
}

pub fn refusal(cause: impl Display) -> Fault {
    Fault::Refused { code: 400, description: cause.to_string() }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::config::Options;
    use crate::os::Env;

    #[tokio::test(start_paused = true)]
    async fn a_poll_on_a_silent_link_is_given_up() {
        let (home, silent) = (tempfile::tempdir().unwrap(), std::net::TcpListener::bind("127.0.0.1:0").unwrap());
        let config = Config::load(home.path().into(), Env::from_iter([("HOME", home.path())]), Options::default());
        let api = Api::new(&config, &format!("http://{}", silent.local_addr().unwrap()), "1:secret").unwrap();
        assert_eq!(api.updates(None).await.unwrap_err().to_string(), "Telegram did not answer");
    }
}
