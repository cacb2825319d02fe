//! Finds the message, the codes and the wait in an error, in whatever shape a server sends it.

use std::sync::LazyLock;
use std::time::Duration;

use jiff::{SignedDuration, Timestamp};
use regex::Regex;
use reqwest::StatusCode;
use reqwest::header::HeaderMap;
use serde_json::Value;

use super::{Fault, verdict};
use crate::llm::Failure;
use crate::llm::wire::json::Lenient;

/// Gateways wrap the error of the server behind them, sometimes more than once.
const MAX_NESTING: usize = 8;

#[derive(Default)]
pub struct Complaint {
    /// The response's, or the one that an error inside a stream gives itself.
    pub(super) status: Option<u16>,
    /// For people. Never JSON or HTML.
    pub message: String,
    /// For programs, such as `insufficient_quota`.
    pub(super) codes: String,
    pub wait: Option<Duration>,
    /// The `x-should-retry` header, which OpenAI's and Anthropic's SDKs obey.
    pub(super) should_retry: Option<bool>,
    /// Where the request went.
    pub(super) address: Option<String>,
}

impl Complaint {
    pub fn of_response(status: StatusCode, headers: &HeaderMap, body: &str) -> Self {
        let header = |name: &str| headers.get(name)?.to_str().ok().map(str::trim);
        let mut complaint = Self::of_text(body);
        complaint.status = Some(status.as_u16());
        complaint.should_retry = header("x-should-retry").and_then(|value| value.parse().ok());
        let millis = header("retry-after-ms").and_then(|millis| seconds(millis.parse::<f64>().ok()? / 1e3));
        complaint.wait = millis.or_else(|| retry_after(header("retry-after")?)).or(complaint.wait);
        if let Some(location) = header("location").filter(|_| status.is_redirection()) {
            complaint.message = location.split('?').next().unwrap_or_default().to_owned();
        }
        complaint
    }

    /// A login or a query in `url` may be a key, so both are left out.
    pub fn at(self, url: &reqwest::Url) -> Self {
        Self { address: Some(format!("{}{}", url.origin().ascii_serialization(), url.path())), ..self }
    }

    /// The error that an event carries, if it does.
    pub fn of_event(event: &Value) -> Option<Self> {
        let error = &event["error"];
        let carried = error.filled().is_some() || error.as_object().is_some_and(|fields| !fields.is_empty());
        (carried || event["type"] == "error" || event["object"] == "error").then(|| Self::of_value(event))
    }

    pub fn of_value(error: &Value) -> Self {
        let mut complaint = Self::default();
        complaint.read_value(error, 0);
        complaint
    }

    /// Text that a successful response held outside any event. `alone` says that no reply had begun.
    pub fn of_stray(text: &str, alone: bool) -> Fault {
        let complaint = Self::of_text(text);
        let message = complaint.message.clone();
        match Fault::from(complaint) {
            fault if alone && matches!(fault.failure, Failure::Transient { .. }) => {
                let advice = "Check the model's baseUrl and api in models.json.";
                Fault::transient("The server's answer is not a model's reply").quoting(message).advising(advice)
            }
            fault => fault,
        }
    }

    fn of_text(text: &str) -> Self {
        let mut complaint = Self::default();
        complaint.read_text(text.trim().trim_start_matches("event: error").trim_start().trim_start_matches("data:"), 0);
        complaint
    }

    fn read_value(&mut self, value: &Value, depth: usize) {
        match value {
            _ if depth > MAX_NESTING => {}
            Value::String(text) => self.read_text(text, depth + 1),
            Value::Array(items) => items.iter().take(4).for_each(|item| self.read_value(item, depth + 1)),
            Value::Object(_) => {
                for code in ["code", "error_code", "type", "status", "reason", "quotaId"].map(|name| &value[name]) {
                    let number = code.as_u64().or_else(|| code.text().parse().ok());
                    self.status =
                        self.status.or(number.filter(|code| (400..600).contains(code)).map(|code| code as u16));
                    self.codes.extend([number.map_or(code.text().to_owned(), |code| format!("#{code}")), " ".into()]);
                }
                let resets_in = value["resets_at"].as_f64().map(|at| at - Timestamp::now().as_second() as f64);
                self.wait = duration(value["retryDelay"].text()).or(resets_in.and_then(seconds)).or(self.wait);
                for name in ["message", "msg", "error", "errors", "detail", "details", "violations"] {
                    self.read_value(&value[name], depth + 1);
                }
                // OpenRouter puts the provider's own words here.
                self.read_value(&value["metadata"]["raw"], depth + 1);
            }
            _ => {}
        }
    }

    fn read_text(&mut self, text: &str, depth: usize) {
        static PATTERNS: LazyLock<[Regex; 4]> = LazyLock::new(|| {
            [
                r#"^\[?\s*\{|\[?\{\s*["']"#,
                r#"["'](?:message|error|detail)["']\s*:\s*(?:"((?:[^"\\]|\\.)*)|'([^']*))"#,
                r"(?is)<(?:title|h1)[^>]*>([^<]*)",
                r"(?i)(?:try again|retry) (?:in|after) ((?:[0-9.]+ ?(?:ms|h|m|s|[a-z]*seconds?|minutes?|hours?))+)\b",
            ]
            .map(|pattern| Regex::new(pattern).expect("the pattern is valid"))
        });
        let [json, message, title, wait] = &*PATTERNS;
        let first_group = |pattern: &Regex, text| pattern.captures(text)?.iter().skip(1).flatten().next();
        let text = text.trim();
        if text.starts_with('<') {
            return self.say(first_group(title, text).map_or("", |title| title.as_str()));
        }
        let (prose, embedded) = text.split_at(json.find(text).map_or(text.len(), |found| found.start()));
        self.say(prose);
        self.wait = self.wait.or_else(|| duration(first_group(wait, prose)?.as_str()));
        match serde_json::Deserializer::from_str(embedded).into_iter().next() {
            Some(Ok(value)) => self.read_value(&value, depth + 1),
            // Cut short, or printed by Python.
            _ => self.say(first_group(message, embedded).map_or("", |message| message.as_str())),
        }
    }

    fn say(&mut self, words: &str) {
        let words = words.trim().trim_end_matches([':', '-', ' ']);
        if !self.message.contains(words) {
            self.message.extend([if self.message.is_empty() { "" } else { ": " }, words]);
        }
    }
}

impl From<Complaint> for Fault {
    fn from(complaint: Complaint) -> Self {
        verdict::of_complaint(&complaint).quoting(complaint.message)
    }
}

/// Seconds or a date.
fn retry_after(value: &str) -> Option<Duration> {
    let until_date = || {
        let date = jiff::fmt::rfc2822::DateTimeParser::new().parse_timestamp(value).or_else(|_| value.parse());
        Some(Timestamp::now().duration_until(date.ok()?).as_secs_f64())
    };
    seconds(value.parse().ok().or_else(until_date)?)
}

fn seconds(count: f64) -> Option<Duration> {
    Duration::try_from_secs_f64(if count < 0.0 { 0.0 } else { count }).ok()
}

/// As in `1.5s`, `6m0s` or `20 seconds`.
fn duration(text: &str) -> Option<Duration> {
    text.to_lowercase().parse::<SignedDuration>().ok()?.try_into().ok()
}
