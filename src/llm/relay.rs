//! What pim leaves to Pi's library: renewing logins, other wire formats, and the providers that extensions register.

use std::sync::Arc;

use anyhow::Result;
use async_trait::async_trait;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::config::Config;
use crate::protocol::{AssistantMessage, Delta, Model};

#[async_trait]
pub trait Relay: Send + Sync {
    /// What extensions have registered, or did when they last ran.
    fn added(&self, config: &Config) -> Arc<[Added]>;

    /// Loads the extensions to see what they register. Says whether [`Self::added`] has changed.
    async fn survey(&self, config: &Config) -> Result<bool>;

    /// Renews the login in `auth.json`, under Pi's lock, unless it is good for `valid_ms` more.
    async fn renew(&self, config: &Config, provider: &str, valid_ms: i64) -> Result<()>;

    /// Makes one request to a model of `provider`. Dropping the future aborts it.
    async fn stream(
        &self,
        config: &Config,
        provider: &str,
        call: Value,
        on_delta: &mut (dyn FnMut(Delta) + Send),
    ) -> Result<Relayed>;
}

/// A provider that an extension has registered or changed. Its requests all go through the extension host.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Added {
    pub id: String,
    pub name: String,
    pub models: Vec<Arc<Model>>,
    /// Whether it works with nothing in `auth.json`.
    pub has_key: bool,
    pub takes_key: bool,
    /// What signing in to it is called.
    pub subscription: Option<String>,
}

/// A finished reply, and what the library makes of its error.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Relayed {
    pub message: AssistantMessage,
    pub is_overflow: bool,
    pub is_transient: bool,
}
