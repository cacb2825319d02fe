//! A server over time: it connects in the background, may be lost, and connects again when it is next needed.

use std::sync::{Arc, Mutex};
use std::time::SystemTime;

use anyhow::{Result, anyhow, bail};
use tokio::sync::watch;
use tokio::task::JoinHandle;

use super::auth::Store;
use super::definition::Definition;
use super::fault::Fault;
use super::files::Entry;
use super::link::{Link, RETRY_AFTER};
use crate::config::Config;
use crate::os::Locked;

pub struct Server {
    pub entry: Entry,
    pub config: Arc<Config>,
    state: watch::Sender<State>,
    /// Kept through a lost connection, so that a call to one of its tools can bring the server back.
    offer: Mutex<Arc<Offer>>,
    task: Mutex<Option<JoinHandle<()>>>,
    /// When the file of sign-ins had last changed, as of the last try to connect.
    logins_seen: Mutex<Option<SystemTime>>,
    on_change: OnChange,
}

/// Told when what the server offers has changed, or it has failed to connect.
pub type OnChange = Arc<dyn Fn(&Server) + Send + Sync>;

#[derive(Clone)]
pub enum State {
    Off,
    Connecting,
    Connected(Arc<Link>),
    /// It was connected.
    Dropped(Fault),
    Failed(Fault),
}

#[derive(Default, PartialEq)]
pub struct Offer {
    pub tools: Vec<rmcp::model::Tool>,
    pub has_resources: bool,
    pub instructions: String,
}

impl Server {
    pub fn start(entry: Entry, config: Arc<Config>, on_change: OnChange) -> Arc<Self> {
        let (state, (offer, task, logins_seen)) = (watch::Sender::new(State::Off), Default::default());
        let server = Arc::new(Self { entry, config, state, offer, task, logins_seen, on_change });
        if server.definition().is_enabled() {
            server.connect();
        }
        server
    }

    pub fn definition(&self) -> &Definition {
        &self.entry.definition
    }

    pub fn name(&self) -> &str {
        &self.definition().name
    }

    pub fn state(&self) -> State {
        self.state.borrow().clone()
    }

    pub fn offer(&self) -> Arc<Offer> {
        self.offer.locked().clone()
    }

    /// What the server answered, if it wants a sign-in.
    pub fn challenge(&self) -> Option<String> {
        match self.state() {
            State::Dropped(Fault::Unauthorized(header)) | State::Failed(Fault::Unauthorized(header)) => Some(header),
            _ => None,
        }
    }

    /// Whether someone may have signed in since this was last asked.
    pub fn has_new_login(&self) -> bool {
        let changed = Store::path(&self.config).metadata().and_then(|file| file.modified()).ok();
        std::mem::replace(&mut *self.logins_seen.locked(), changed) != changed
    }

    /// Starts afresh, whatever the state.
    pub fn connect(self: &Arc<Self>) {
        let mut task = self.task.locked();
        task.take().inspect(JoinHandle::abort);
        self.has_new_login();
        self.state.send_replace(State::Connecting);
        *task = Some(tokio::spawn(self.clone().live()));
    }

    pub async fn settled(&self) -> State {
        _ = self.state.subscribe().wait_for(|state| !matches!(state, State::Connecting)).await;
        self.state()
    }

    pub async fn close(&self) {
        let task = self.task.locked().take();
        if let Some(task) = task {
            task.abort();
            _ = task.await;
        }
        if let State::Connected(link) = self.state.send_replace(State::Off)
            && let Some(link) = Arc::into_inner(link)
        {
            link.close().await;
        }
    }

    /// Makes a request, connecting first if need be. Only one that `is_safe` to repeat is tried again.
    pub async fn ask<T, F>(self: &Arc<Self>, is_safe: bool, request: impl Fn(Arc<Link>) -> F) -> Result<T>
    where
        F: Future<Output = Result<T, Fault>>,
    {
        if matches!(self.state(), State::Dropped(_) | State::Failed(_)) {
            self.connect();
        }
        let link = match self.settled().await {
            State::Connected(link) => link,
            State::Dropped(fault) | State::Failed(fault) => bail!(self.explain(&fault)),
            State::Off | State::Connecting => bail!("MCP server {} is turned off. /mcp turns it on.", self.name()),
        };
        let mut outcome = request(link.clone()).await;
        if is_safe && matches!(outcome, Err(Fault::Passing(_))) {
            tokio::time::sleep(RETRY_AFTER[0]).await;
            outcome = request(link.clone()).await;
        }
        outcome.map_err(|fault| {
            if matches!(fault, Fault::Lost(_) | Fault::Passing(_) | Fault::Unauthorized(_)) {
                self.drop_link(&link, fault.clone());
            }
            anyhow!(self.explain(&fault))
        })
    }

    /// `fault` with what to do about it.
    pub fn explain(&self, fault: &Fault) -> String {
        let (name, remote) = (self.name(), self.definition().remote());
        match (fault, remote) {
            (Fault::Unauthorized(_), Some(remote)) => match &remote.auth {
                Some(auth) => format!("MCP server {name} refused the login. Run `pim auth login {}`.", auth.provider),
                None if remote.uses_oauth() => {
                    format!("MCP server {name} needs a sign-in. Run /mcp login {name}, or pim mcp login {name}.")
                }
                None => format!("MCP server {name} refused its Authorization header. Check it in mcp.json."),
            },
            (Fault::Lost(_) | Fault::Passing(_), _) => {
                format!("MCP server {name}: {fault}\nThe next call tries again, as does /mcp reconnect {name}.")
            }
            _ => format!("MCP server {name}: {fault}"),
        }
    }

    /// Does nothing if another connection has taken the place of `link`.
    fn drop_link(&self, link: &Arc<Link>, fault: Fault) {
        self.state.send_modify(|state| {
            if matches!(state, State::Connected(current) if Arc::ptr_eq(current, link)) {
                *state = State::Dropped(fault);
            }
        });
    }

    async fn live(self: Arc<Self>) {
        let mut outcome = self.open().await;
        for wait in RETRY_AFTER {
            if matches!(outcome, Err(Fault::Passing(_))) {
                tokio::time::sleep(wait).await;
                outcome = self.open().await;
            }
        }
        let link = match outcome {
            Ok(link) => Arc::new(link),
            Err(fault) => {
                self.state.send_replace(State::Failed(fault));
                return (self.on_change)(&self);
            }
        };
        self.state.send_replace(State::Connected(link.clone()));
        let relist = async {
            loop {
                link.service.service().tools_changed.notified().await;
                // The old list stays if the new one cannot be had.
                _ = self.take_offer(&link).await;
            }
        };
        tokio::select! {
            fault = link.lost() => self.drop_link(&link, fault),
            () = link.follow_changes() => {}
            () = relist => {}
        }
    }

    async fn open(&self) -> Result<Link, Fault> {
        let link = Link::open(self.definition(), &self.config).await?;
        self.take_offer(&link).await?;
        Ok(link)
    }

    async fn take_offer(&self, link: &Link) -> Result<(), Fault> {
        let about = link.service.peer_info();
        let offer = Arc::new(Offer {
            tools: link.tools().await?,
            has_resources: about.as_ref().is_some_and(|server| server.capabilities.resources.is_some()),
            instructions: about.and_then(|server| server.instructions.clone()).unwrap_or_default(),
        });
        let before = std::mem::replace(&mut *self.offer.locked(), offer.clone());
        if before != offer {
            (self.on_change)(self);
        }
        Ok(())
    }
}
