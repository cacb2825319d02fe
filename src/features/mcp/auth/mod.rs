//! Proving to a remote server who calls: with an OAuth token that Pi shares, or with a provider's login.

mod authority;
mod callback;
mod client;
mod sign_in;
mod store;

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};

use super::definition::Definition;
use crate::config::Config;
pub use client::{Authorized, Bearer};
pub use sign_in::SignIn;
pub use store::Store;

pub const USUAL_PATIENCE: Duration = Duration::from_secs(300);

/// Says whether there was a sign-in.
pub async fn sign_out(definition: &Definition, config: &Arc<Config>) -> Result<bool> {
    Store::of(definition, config)?.remove().await
}

pub async fn within(patience: Duration, sign_in: impl Future<Output = Result<()>>) -> Result<()> {
    let outcome = tokio::time::timeout(patience, sign_in).await.ok();
    outcome.with_context(|| format!("The sign-in was not done within {} s. Start it again.", patience.as_secs()))?
}
