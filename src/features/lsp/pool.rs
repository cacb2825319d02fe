//! A session's running servers, which its subagents share, and the trust that starting one takes.

use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use anyhow::{Result, bail};
use futures_util::future::join_all;
use tokio::task::JoinHandle;

use super::catalogue::Choice;
use super::client::Client;
use crate::config::{Config, DefaultTrust, Trust, TrustAnswer};
use crate::engine::Host;
use crate::os::Locked;

#[derive(Default)]
pub struct Pool {
    state: Mutex<State>,
    /// Held while a server starts, or trust is asked for, so that neither happens twice.
    turn: tokio::sync::Mutex<()>,
}

#[derive(Default)]
struct State {
    clients: Vec<Arc<Client>>,
    idle_timeout: Option<Duration>,
    idle_timer: Option<JoinHandle<()>>,
    was_declined: bool,
}

impl Pool {
    pub fn of(host: &Host) -> Arc<Self> {
        host.parent().as_ref().unwrap_or(host).local()
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.locked()
    }

    pub fn running(&self) -> Vec<Arc<Client>> {
        let mut state = self.state();
        state.clients.retain(|client| client.is_alive());
        state.clients.clone()
    }

    pub async fn client(&self, choice: Choice, config: &Config, patience: Duration) -> Result<Arc<Client>> {
        let _turn = self.turn.lock().await;
        let is_it = |client: &Arc<Client>| client.choice.name == choice.name && client.choice.root == choice.root;
        if let Some(client) = self.running().into_iter().find(is_it) {
            return Ok(client);
        }
        let client = Arc::new(Client::start(choice, config, patience).await?);
        self.state().clients.push(client.clone());
        // Most announce their first indexing a moment after they start.
        _ = tokio::time::timeout(patience, client.settle(|_| true)).await;
        Ok(client)
    }

    pub async fn close(&self, is_chosen: impl Fn(&Arc<Client>) -> bool) -> usize {
        let chosen: Vec<_> = self.state().clients.extract_if(.., |client| is_chosen(client)).collect();
        join_all(chosen.iter().map(|client| client.close())).await.len()
    }

    pub fn set_idle_timeout(&self, milliseconds: Option<u64>) {
        self.state().idle_timeout = milliseconds.filter(|time| *time > 0).map(Duration::from_millis);
    }

    /// Starts the wait after which servers that nothing is using are closed.
    pub fn rest(self: &Arc<Self>) {
        let (mut state, pool) = (self.state(), Arc::downgrade(self));
        state.idle_timer.take().inspect(JoinHandle::abort);
        state.idle_timer = state.idle_timeout.map(|time| {
            tokio::spawn(async move {
                tokio::time::sleep(time).await;
                if let Some(pool) = pool.upgrade() {
                    pool.close(|client| Arc::strong_count(client) == 1).await;
                }
            })
        });
    }

    /// Unlike a project's settings, a language server needs trust in every folder, also one with no `.pi`.
    pub async fn require_trust(&self, host: &Host) -> Result<()> {
        let _turn = self.turn.lock().await;
        // A subagent's worktree is a copy of its parent's folder.
        let owner = host.parent().and_then(|parent| parent.downgrade().upgrade().ok());
        let config = owner.as_ref().unwrap_or(host).config();
        let trust = if config.trust == Trust::Trusted { Trust::Trusted } else { config.reload().trust };
        let was_declined = self.state().was_declined;
        let is_trusted = match (trust, config.settings.default_project_trust) {
            (Trust::Trusted, _) | (Trust::NotNeeded, DefaultTrust::Always) => true,
            (Trust::NotNeeded | Trust::Undecided, DefaultTrust::Ask) if !was_declined => ask(host, config).await?,
            _ => false,
        };
        self.state().was_declined = !is_trusted;
        if !is_trusted {
            bail!(
                "A language server runs the project's code, and the user has not trusted this project. \
                 They can, with /trust or --approve. Until then use grep and read."
            );
        }
        Ok(())
    }
}

async fn ask(host: &Host, config: Arc<Config>) -> Result<bool> {
    let options = ["Not now", "Trust it for this run", "Trust it from now on"].map(String::from).into();
    let detail = format!(
        "A language server runs code from {}, such as build scripts and plugins. \
         Trust also lets the folder's own settings, extensions and MCP servers load.",
        config.cwd.display()
    );
    let answer = match host.choose("Trust this project?".into(), detail, options).await {
        Some(1) => TrustAnswer::TrustThisRun,
        Some(2) => TrustAnswer::Trust,
        _ => return Ok(false),
    };
    tokio::task::spawn_blocking(move || config.answer_trust(answer)).await?.map(|_| true)
}
