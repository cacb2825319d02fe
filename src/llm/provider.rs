//! The seam between the engine and a model.

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use reqwest::header::HeaderMap;
use serde_json::Value;
use tokio_util::sync::CancellationToken;

use super::Relay;
use crate::protocol::{AssistantMessage, Delta, Message, Model, ThinkingLevel, ToolSpec, Usage};

#[derive(Clone, Default)]
pub struct Request {
    pub model: Arc<Model>,
    pub system: Arc<str>,
    /// History as the session has it. The provider repairs it for the model.
    pub messages: Vec<Arc<Message>>,
    pub tools: Vec<Arc<ToolSpec>>,
    /// The names of those among `tools` that were loaded on demand.
    pub loaded: Vec<String>,
    pub thinking: ThinkingLevel,
    /// Caps the reply below the model's own limit.
    pub max_tokens: Option<u64>,
    /// Keys the provider's prompt cache. `None` for a one-off request, which is not worth caching.
    pub session_id: Option<Arc<str>>,
    pub tap: Option<Arc<dyn Tap>>,
}

/// Sees a request as it goes over the wire.
#[async_trait]
pub trait Tap: Send + Sync {
    /// May change what is sent. An error fails the request.
    async fn outgoing(&self, body: &mut Value, headers: &mut HeaderMap) -> anyhow::Result<()>;

    fn response(&self, status: u16, headers: &HeaderMap);

    /// The data of one server-sent event.
    fn event(&self, data: &str);
}

/// What a provider reports while it works.
#[derive(Debug)]
#[allow(clippy::large_enum_variant, reason = "the large one is the commonest, so a box would only add work")]
pub enum Progress {
    /// `usage` is the total so far.
    Delta { delta: Delta, usage: Usage },
    /// Something the user should know, such as that the request was sent again without its images.
    Notice(String),
}

/// A finished reply. With a `failure`, the message holds the fragment that came and says why it ends there.
#[derive(Debug)]
pub struct Completion {
    pub message: AssistantMessage,
    pub failure: Option<Failure>,
}

/// How the error of a [`Failure::Overflow`] ends.
pub const OVERFLOW_ADVICE: &str = "/compact to shorten it.";

/// Why a request failed, as far as the caller can act on it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Failure {
    /// Rate limited, overloaded, cut off or empty: the same request may work later.
    Transient {
        retry_after: Option<Duration>,
    },
    /// The history is more than the window holds.
    Overflow,
    /// The quota is spent. Waiting will not help, but another model may.
    Quota,
    /// The server objects to what was sent, in words that pim does not know.
    Rejected,
    /// Only the user can mend it.
    Fatal,
    Aborted,
}

#[async_trait]
pub trait Provider: Send + Sync {
    /// Makes one attempt. Retrying is the caller's business.
    async fn stream(
        &self,
        request: &Request,
        cancel: &CancellationToken,
        report: &mut (dyn FnMut(Progress) + Send),
    ) -> Completion;
}

/// What lets one request in.
#[derive(Clone, Default)]
pub struct Access {
    pub api_key: Option<String>,
    /// The key is a subscription's token.
    pub is_oauth: bool,
    /// From the provider's and the model's configuration, with values resolved. They win over the format's own.
    pub headers: Vec<(String, String)>,
    /// Replaces the model's own, as Azure and Cloudflare need.
    pub base_url: Option<String>,
    /// Variables stored with the credential. They win over the session's environment.
    pub env: Vec<(String, String)>,
    /// Makes the request, if pim cannot.
    pub relay: Option<Arc<dyn Relay>>,
}

#[async_trait]
pub trait Credentials: Send + Sync {
    /// The error says how to get a key.
    async fn access(&self, model: &Model) -> anyhow::Result<Access>;
}
