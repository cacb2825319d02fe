//! The providers and logins that need the [`Relay`].

use std::sync::Arc;

use anyhow::{Context, Result};

use super::access::Source;
use super::{Models, View};
use crate::llm::wire::is_native;
use crate::llm::{Added, Relay};
use crate::protocol::{Model, now_ms};

pub const BEDROCK: &str = "amazon-bedrock";
pub const VERTEX: &str = "google-vertex";

/// Any one of these means that the AWS SDK has credentials to find.
const AWS_VARIABLES: [&str; 6] = [
    "AWS_BEARER_TOKEN_BEDROCK",
    "AWS_PROFILE",
    "AWS_SECRET_ACCESS_KEY",
    "AWS_CONTAINER_CREDENTIALS_RELATIVE_URI",
    "AWS_CONTAINER_CREDENTIALS_FULL_URI",
    "AWS_WEB_IDENTITY_TOKEN_FILE",
];

impl Models {
    #[must_use]
    pub fn with_relay(self, relay: Option<Arc<dyn Relay>>) -> Self {
        Self { relay, ..self }
    }

    /// Whether choosing a model has met with something that is not there.
    pub fn has_doubts(&self) -> bool {
        !self.state().notes.is_empty()
    }

    /// Makes sure that a subscription's token is good for `valid_ms` more. One that is starts nothing.
    pub async fn renew(&self, provider: &str, valid_ms: i64) -> Result<()> {
        let Some(relay) = &self.relay else { return Ok(()) };
        let _turn = self.renewing.lock().await;
        let deadline = now_ms().saturating_add(valid_ms) as f64;
        if !matches!(self.view().source(provider), Some(Source::Subscription(login)) if login.expires <= deadline) {
            return Ok(());
        }
        relay.renew(&self.config, provider, valid_ms).await.with_context(|| {
            format!("Cannot renew the {provider} login. Try again, or sign in with `pim auth login {provider}`")
        })
    }
}

impl View<'_> {
    pub(super) fn added(&self, provider: &str) -> Option<&Added> {
        self.all_added.iter().find(|added| added.id == provider)
    }

    pub(super) fn is_relayed(&self, model: &Model) -> bool {
        !is_native(model) || self.added(&model.provider).is_some()
    }

    /// Where a cloud's own SDK will find credentials.
    pub(super) fn cloud_credentials(&self, provider: &str) -> Option<&'static str> {
        let get = |name| self.variables(provider).get(name);
        match provider {
            BEDROCK => AWS_VARIABLES.into_iter().find(|name| get(name).is_some()),
            VERTEX => {
                get("GOOGLE_CLOUD_PROJECT").or(get("GCLOUD_PROJECT")).and(get("GOOGLE_CLOUD_LOCATION"))?;
                let usual = "~/.config/gcloud/application_default_credentials.json";
                let file = self.config.resolve(get("GOOGLE_APPLICATION_CREDENTIALS").unwrap_or(usual));
                file.is_file().then_some("Google's default credentials")
            }
            _ => None,
        }
    }
}
