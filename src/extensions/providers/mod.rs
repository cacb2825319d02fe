//! Models and logins through Pi's library. `js/providers.mjs` is the other end.
//!
//! A session with extensions streams through their host. Everything else starts a host of its own when it is needed.

pub mod sign_in;

use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, Weak};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use async_trait::async_trait;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tokio_util::sync::CancellationToken;

use super::Shared;
use super::life::wanted;
use super::process::{self, Handler, Library, Link, Unattended};
use crate::config::{Config, Extension, json};
use crate::llm::models::Models;
use crate::llm::{Added, Relay, Relayed};
use crate::os::{Locked, files};
use crate::protocol::Delta;

/// How long extensions may take to load when they are only asked for their providers.
const LONGEST_SURVEY: Duration = Duration::from_secs(60);

#[derive(Default)]
pub struct Providers {
    pub(super) session: OnceLock<Weak<Shared>>,
    added: Mutex<Option<Arc<[Added]>>>,
    /// The host that streams while no extension runs.
    own: tokio::sync::Mutex<Option<Arc<Link>>>,
    renewing: Arc<tokio::sync::Mutex<()>>,
}

/// Kept between runs, so that starting on an extension's model need not wait for the extension.
#[derive(Serialize, Deserialize)]
struct Remembered {
    extensions: Vec<PathBuf>,
    providers: Vec<Added>,
}

fn memory(config: &Config) -> PathBuf {
    config.pim_dir.join("host/providers.json")
}

fn paths(extensions: &[Extension]) -> Vec<PathBuf> {
    extensions.iter().map(|extension| extension.path.clone()).collect()
}

fn recall(config: &Config) -> Option<Vec<Added>> {
    let extensions = Some(paths(&wanted(config))).filter(|paths| !paths.is_empty())?;
    let remembered: Remembered = json::read(&memory(config)).ok()??;
    (remembered.extensions == extensions).then_some(remembered.providers)
}

/// Starts a host that has no session, and gives the providers that `extensions` register in it.
async fn open(config: &Config, extensions: &[Extension], handler: Arc<dyn Handler>) -> Result<(Arc<Link>, Vec<Added>)> {
    let library = Library::find(config, extensions.iter().any(Extension::needs_bun)).await?;
    let link = process::start(&library, config, handler)?;
    let paths = Vec::from_iter(extensions.iter().map(|extension| extension.path.to_string_lossy()));
    let params = json!({ "agentDir": config.agent_dir.to_string_lossy(), "paths": paths });
    let added = tokio::time::timeout(LONGEST_SURVEY, link.call("open_models", params)).await;
    let added = added.context("Pi's library and the extensions did not load within a minute")??;
    Ok((link, added))
}

impl Providers {
    /// Models for a command or a screen, which has no session of its own.
    pub fn models(config: Arc<Config>) -> Models {
        Models::new(config).with_relay(Some(Arc::new(Self::default())))
    }

    fn known(&self) -> MutexGuard<'_, Option<Arc<[Added]>>> {
        self.added.locked()
    }

    /// Takes what extensions have registered now, and says whether that is news.
    pub(super) fn learn(&self, providers: Vec<Added>, config: &Config) -> bool {
        let is_news = *self.added(config) != *providers;
        *self.known() = Some(providers.as_slice().into());
        if recall(config).unwrap_or_default() != providers {
            let remembered = serde_json::to_vec(&Remembered { extensions: paths(&wanted(config)), providers });
            _ = files::write_atomic(&memory(config), &remembered.unwrap_or_default(), files::PRIVATE);
        }
        is_news
    }

    /// Waits for a renewal, whose new token would otherwise be lost, and ends the host.
    pub(super) async fn close(&self) {
        drop(self.renewing.lock().await);
        if let Some(link) = self.own.lock().await.take() {
            link.stop().await;
        }
    }

    fn is_added(&self, provider: &str, config: &Config) -> bool {
        self.added(config).iter().any(|added| added.id == provider)
    }

    /// The extensions that a host needs in order to know `provider`.
    fn needed_for(&self, provider: &str, config: &Config) -> Vec<Extension> {
        if self.is_added(provider, config) { wanted(config) } else { Vec::new() }
    }

    async fn link_for(&self, provider: &str, config: &Config) -> Result<Arc<Link>> {
        if let Some(shared) = self.session.get().and_then(Weak::upgrade) {
            shared.ensure().await;
            if let Some(link) = shared.link().filter(|_| shared.inner().is_started) {
                return Ok(link);
            }
        }
        ensure!(
            !self.is_added(provider, config),
            "The extension that provides {provider} is not running. /reload starts it again."
        );
        let mut own = self.own.lock().await;
        if let Some(link) = own.as_ref().filter(|link| !link.has_ended()) {
            return Ok(link.clone());
        }
        let opened = open(config, &[], Arc::new(Unattended)).await;
        Ok(own.insert(opened.with_context(|| format!("This model of {provider} needs Pi's library"))?.0).clone())
    }
}

#[async_trait]
impl Relay for Providers {
    fn added(&self, config: &Config) -> Arc<[Added]> {
        self.known().get_or_insert_with(|| recall(config).unwrap_or_default().into()).clone()
    }

    async fn survey(&self, config: &Config) -> Result<bool> {
        let extensions = wanted(config);
        if extensions.is_empty() {
            return Ok(false);
        }
        let opened = open(config, &extensions, Arc::new(Unattended)).await;
        let (link, providers) = opened.context("Cannot ask extensions for their models")?;
        link.stop().await;
        Ok(self.learn(providers, config))
    }

    async fn renew(&self, config: &Config, provider: &str, valid_ms: i64) -> Result<()> {
        let turn = self.renewing.clone().lock_owned().await;
        let (link, _) = open(config, &self.needed_for(provider, config), Arc::new(Unattended)).await?;
        let params = json!({ "provider": provider, "validMs": valid_ms });
        // In a task: once the provider has taken the old token, the new one must be saved even if nobody waits.
        let renewal = tokio::spawn(async move {
            let outcome = link.call("renew", params).await;
            link.stop().await;
            drop(turn);
            outcome
        });
        renewal.await?
    }

    async fn stream(
        &self,
        config: &Config,
        provider: &str,
        call: Value,
        on_delta: &mut (dyn FnMut(Delta) + Send),
    ) -> Result<Relayed> {
        self.link_for(provider, config).await?.stream("stream", call, &CancellationToken::new(), on_delta).await
    }
}
