//! One `generateContent` request, to Google or to a gateway that the user has chosen.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use reqwest::{Client, StatusCode, Url};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::config::{Config, json};
use crate::llm::models::Models;
use crate::llm::wire::Complaint;
use crate::os::http::read_body;
use crate::protocol::{Model, Usage};
use crate::render::text::{clip, one_line};

const FILE: &str = "media-tools.json";
const GOOGLE: &str = "https://generativelanguage.googleapis.com/v1beta";
const GOOGLE_VARIABLE: &str = "PIM_GEMINI_URL";
const GATEWAY_KEY_VARIABLE: &str = "ZHIZENGZENG_API_KEY";
const RETRY_AFTER: Duration = Duration::from_millis(500);
const MOST_ANSWER_BYTES: usize = 4 << 20;

/// The service is down, busy or slow, through no fault of the call.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Outage(pub String);

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", default)]
struct Settings {
    base_url: String,
    api_key: String,
    vision_model: String,
    request_timeout_ms: u64,
    deadline_ms: u64,
}

impl Default for Settings {
    fn default() -> Self {
        let (base_url, api_key, vision_model) = (String::new(), String::new(), "gemini-3.1-pro-preview".into());
        Self { base_url, api_key, vision_model, request_timeout_ms: 30_000, deadline_ms: 65_000 }
    }
}

pub struct Gemini {
    pub usage: Usage,
    pub was_asked: bool,
    settings: Settings,
    client: Client,
    url: Url,
    key: String,
    /// For its prices.
    model: Option<Arc<Model>>,
}

impl Gemini {
    pub async fn new(config: &Arc<Config>) -> Result<Self> {
        let files = [&config.pim_dir, &config.agent_dir].map(|folder| folder.join(FILE));
        let settings: Settings =
            files.iter().find_map(|file| json::read(file).transpose()).transpose()?.unwrap_or_default();
        let models = Models::new(config.clone());
        let own_key = Some(settings.api_key.trim()).filter(|key| !key.is_empty());
        let base = settings.base_url.trim().trim_end_matches('/');
        let google = config.env.get(GOOGLE_VARIABLE).unwrap_or(GOOGLE).trim_end_matches('/');
        // A key goes only where it belongs: the provider's to the provider's address, and the file's to the file's.
        let (base, key) = if base.is_empty() || google.starts_with(&format!("{base}/")) || base == google {
            match own_key.filter(|_| !base.is_empty()) {
                Some(key) => (google.to_owned(), Some(key.to_owned())),
                None => {
                    let proxied = models.usual_model("google").filter(|model| model.base_url != GOOGLE);
                    let address = proxied.as_ref().map_or(google, |model| model.base_url.trim_end_matches('/'));
                    (address.to_owned(), models.secret("google").await.ok().flatten())
                }
            }
        } else {
            let path = if base.ends_with("/v1beta") { "" } else { "/google/v1beta" };
            (format!("{base}{path}"), config.env.get(GATEWAY_KEY_VARIABLE).or(own_key).map(|key| key.trim().to_owned()))
        };
        let key = key.with_context(|| {
            format!(
                "gemini_vision has no key. The user can set GEMINI_API_KEY or sign in to Google with /login, or put a \
                 gateway's baseUrl and apiKey in ~/.pim/{FILE}. Meanwhile use video_frames and read."
            )
        })?;
        let url = Url::parse(&format!("{base}/models/{}:generateContent", settings.vision_model));
        let url = url.with_context(|| format!("Correct baseUrl in {FILE}"))?;
        let client = config.http().client(&url)?.clone();
        let model = models.find("google", &settings.vision_model);
        Ok(Self { usage: Usage::default(), was_asked: false, settings, client, url, key, model })
    }

    /// Where requests go, unless the user has named an address for this tool.
    pub fn default_address(&self) -> Option<&str> {
        self.settings.base_url.trim().is_empty().then_some(self.url.as_str())
    }

    /// For the whole call, ffmpeg included.
    pub fn deadline(&self) -> Duration {
        Duration::from_millis(self.settings.deadline_ms)
    }

    pub async fn ask(&mut self, media: &[Value], question: Value, wants_json: bool) -> Result<String> {
        let mut body =
            json!({ "contents": [{ "role": "user", "parts": media.iter().chain([&question]).collect::<Vec<_>>() }] });
        if wants_json {
            body["generationConfig"] = json!({ "responseMimeType": "application/json" });
        }
        self.was_asked = true;
        let reply = match self.send(&body).await {
            Err(error) if error.is::<Outage>() => {
                tokio::time::sleep(RETRY_AFTER.mul_f64(0.75 + fastrand::f64() / 2.0)).await;
                self.send(&body).await?
            }
            outcome => outcome?,
        };
        self.count(&reply["usageMetadata"]);
        let candidate = &reply["candidates"][0];
        let parts = candidate["content"]["parts"].as_array().into_iter().flatten();
        let answer: String =
            parts.filter(|part| part["thought"] != true).filter_map(|part| part["text"].as_str()).collect();
        let reason = reply["promptFeedback"]["blockReason"].as_str().or(candidate["finishReason"].as_str());
        let reason = reason.map_or_else(|| Complaint::of_value(&reply).message, String::from);
        ensure!(
            !answer.trim().is_empty(),
            "Gemini gave no answer ({}). Ask in another way, or use video_frames and read.",
            self.quote(&reason)
        );
        Ok(if reason == "MAX_TOKENS" { format!("{answer}… [cut at Gemini's output limit]") } else { answer })
    }

    async fn send(&self, body: &Value) -> Result<Value> {
        let outage = |what: &str| {
            Outage(format!(
                "Gemini is unavailable: {}. Try again later, or use video_frames and read.",
                self.quote(what)
            ))
        };
        let lost = |error: reqwest::Error| outage(&anyhow::Error::from(error.without_url()).root_cause().to_string());
        let request = self.client.post(self.url.clone()).header("x-goog-api-key", &self.key).json(body);
        let mut response =
            request.timeout(Duration::from_millis(self.settings.request_timeout_ms)).send().await.map_err(lost)?;
        let mut bytes = Vec::new();
        read_body(&mut response, &mut bytes, MOST_ANSWER_BYTES).await.map_err(lost)?;
        let status = response.status();
        if status.is_success() {
            return serde_json::from_slice(&bytes).map_err(|_| outage("its answer is not JSON").into());
        }
        let said = Complaint::of_response(status, response.headers(), &String::from_utf8_lossy(&bytes)).message;
        let said = format!("HTTP {} {said}", status.as_u16());
        ensure!(status != StatusCode::TOO_MANY_REQUESTS && !status.is_server_error(), outage(&said));
        bail!(
            "Gemini refused the request: {}. Check the files; the user can check the key and {FILE}.",
            self.quote(&said)
        )
    }

    fn quote(&self, words: &str) -> String {
        let words = one_line(&words.replace(&self.key, "[key]"));
        if words.is_empty() { "no reason given".into() } else { clip(words.trim_end_matches('.'), 300).into_owned() }
    }

    fn count(&mut self, tokens: &Value) {
        let of = |name: &str| tokens[name].as_u64().unwrap_or_default().min(u32::MAX.into());
        let (input, output) = (of("promptTokenCount"), of("candidatesTokenCount") + of("thoughtsTokenCount"));
        let mut usage = Usage { input, output, total_tokens: input + output, ..Usage::default() };
        usage.cost = self.model.as_ref().map(|model| model.cost_of(&usage)).unwrap_or_default();
        self.usage += usage;
    }
}
