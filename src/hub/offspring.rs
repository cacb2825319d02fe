//! The sessions that features start, and how a front end gets to see one.

use std::path::Path;

use anyhow::{Context, Result, anyhow, ensure};
use async_trait::async_trait;
use tokio::sync::mpsc;
use tokio::time::timeout;

use super::ownership::{Claim, Ownership};
use super::terms::Terms;
use super::wire::{self, PATIENCE, Purpose};
use super::{Hub, Opened, Target, remote};
use crate::config::Config;
use crate::engine::{Call, Events, Launch, Parts, SessionHandle, Sessions};
use crate::protocol::{Command, SessionLink, SessionState, Snapshot};
use crate::session::Session;

#[async_trait]
impl Sessions for Hub {
    async fn start(
        &self,
        session: Session,
        config: Config,
        launch: Launch,
        parts: Option<Parts>,
    ) -> Result<SessionHandle> {
        let hub = Self { launch: launch.into(), ..self.clone() };
        let opened = match parts {
            Some(parts) => hub.adopt_with(session, config, parts).await?,
            None => hub.kept(hub.adopt(session, config).await?),
        };
        Ok(opened.session)
    }
}

impl Hub {
    /// The session that the work was handed over to.
    pub async fn successor(&self, link: SessionLink) -> Result<Opened> {
        match self.find(&link.id) {
            Some(opened) => Ok(opened),
            None => {
                self.open(Target::File(link.file.context("The work went on in a session that is not saved.")?)).await
            }
        }
    }

    /// A subagent's transcript: the session itself while it runs, and afterwards one that can only be read.
    ///
    /// The events of a running one end when it does. To page back after that, watch it again.
    pub async fn watch(&self, link: &SessionLink) -> Result<SessionHandle> {
        if let Some(running) = self.find(&link.id) {
            return Ok(running.session);
        }
        let file = link.file.clone().context("This transcript is gone, because the session is not being saved.")?;
        if let Some(elsewhere) = self.visit(&file).await {
            return Ok(elsewhere);
        }
        ensure!(file.exists(), "This transcript is gone. One is kept for 30 days.");
        let session = tokio::task::spawn_blocking(move || Session::open(file)).await??;
        let (handle, calls) = SessionHandle::channel();
        tokio::spawn(serve_stored(session, calls));
        Ok(handle)
    }

    /// The session at `file`, if another process is running it. Unlike a guest, a watcher never takes over.
    async fn visit(&self, file: &Path) -> Option<SessionHandle> {
        let Ok(Claim::Lost(record)) = Ownership::claim(&self.config.pim_dir, file) else { return None };
        let (greeting, reader, writer) =
            timeout(PATIENCE, wire::call(&record.socket, Purpose::Attach)).await.ok()??;
        greeting.open::<Terms>().ok().map(|_| remote::handle(reader, writer))
    }
}

async fn serve_stored(mut session: Session, mut calls: mpsc::UnboundedReceiver<Call>) {
    let header = session.header().clone();
    let (cwd, file) = (header.cwd.clone(), session.path().map(Into::into));
    let state = SessionState { header, cwd, file, cost: session.cost(), ..SessionState::default() };
    while let Some(call) = calls.recv().await {
        match call {
            Call::Subscribe(answer) => {
                let snapshot = Snapshot { state: state.clone(), recent: session.recent(), ..Snapshot::default() };
                _ = answer.send((snapshot, Events::channel().1));
            }
            Call::Command(command, answer) => {
                _ = answer.send(match command {
                    Command::State => Ok(state.clone().into()),
                    Command::History { before, limit } => Ok(session.page(before.as_deref(), limit).into()),
                    _ => Err(anyhow!("This subagent has ended. Its transcript can only be read.")),
                });
            }
        }
    }
}
