//! Joining a session that another process owns, and staying with it when the owner changes.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Error, Result, anyhow, bail};
use futures_util::future::BoxFuture;
use futures_util::stream::FuturesUnordered;
use futures_util::{FutureExt, StreamExt};
use tokio::sync::{mpsc, oneshot};
use tokio::time::{sleep, timeout};
use tokio_util::sync::{CancellationToken, DropGuard};

use super::ownership::{self, Claim, Ownership};
use super::terms::Terms;
use super::wire::{self, PATIENCE, Purpose};
use super::{Held, Hub, Opened, remote};
use crate::engine::{Call, SessionHandle};
use crate::llm::models::can_mean;
use crate::protocol::{Command, Reply, SessionState};

/// An owner that is starting or leaving holds the lock for a moment without listening.
const RETRY_AFTER: Duration = Duration::from_millis(20);

pub enum Place {
    Owner(Ownership),
    Guest(Box<Visit>),
}

pub struct Visit {
    owner: u32,
    session: SessionHandle,
    terms: Terms,
}

impl Hub {
    /// Takes the session's lock, or connects to whoever has it.
    pub(super) async fn find_place(&self, file: &Path) -> Result<Place> {
        let deadline = Instant::now() + PATIENCE;
        loop {
            let record = match Ownership::claim(&self.config.pim_dir, file)? {
                Claim::Won(ownership) => return Ok(Place::Owner(ownership)),
                Claim::Lost(record) => record,
            };
            let refusal = |reason: &str| ownership::in_use(file, record.pid, &format!(", and {reason}"));
            if let Ok(Some((greeting, reader, writer))) =
                timeout(PATIENCE, wire::call(&record.socket, Purpose::Attach)).await
            {
                let terms: Terms = greeting.open().map_err(|error| refusal(&error.to_string()))?;
                let ours = Terms::new(&self.config, &self.launch);
                if let Some(excess) = ours.stricter_than(&terms, self, &self.parts().every_tool()) {
                    bail!(refusal(&format!("there it {excess}, which this command rules out")));
                }
                let session = remote::handle(reader, writer);
                if let Some(excess) = ours.safer_than(&session).await? {
                    bail!(refusal(&format!("there it {excess}, which this command rules out")));
                }
                if let Some(model) = self.unasked_model(&session).await? {
                    bail!(refusal(&format!("there it uses {model}, which --model rules out")));
                }
                return Ok(Place::Guest(Box::new(Visit { owner: record.pid, session, terms })));
            }
            if Instant::now() >= deadline {
                bail!(refusal("it does not answer; it may be suspended"));
            }
            sleep(RETRY_AFTER).await;
        }
    }

    /// The session's model, if the command line names another. A server's is only for the sessions that it starts.
    async fn unasked_model(&self, session: &SessionHandle) -> Result<Option<String>> {
        let Some(pattern) = self.launch.model.as_ref().filter(|_| !self.is_served()) else { return Ok(None) };
        let pattern = self.launch.provider.as_ref().map_or(pattern.clone(), |provider| format!("{provider}/{pattern}"));
        let SessionState { model, .. } = session.ask(Command::State).await?;
        Ok(model.filter(|model| !can_mean(&pattern, model.clone())).map(|model| model.key()))
    }

    /// For a hub that is bound to the last owner's terms.
    pub(super) async fn take_over(&self, file: &Path, ownership: Ownership, first: Vec<Command>) -> Result<Opened> {
        self.keep_limits(file)?;
        self.open_owned(file, Some(self.config.reload()), ownership, first).await
    }

    pub(super) fn attach(&self, file: &Path, visit: Visit) -> Opened {
        let ((session, calls), released) = (SessionHandle::channel(), CancellationToken::new());
        let config = self.config_for(visit.terms.cwd.clone()).into();
        let opened = Opened { session, config, tools: self.parts().every_tool() };
        self.held().push(Held::new(&opened, Some(file), released.clone(), None));
        let has_choices = self.launch.model.is_some() || self.launch.thinking.is_some();
        let warning = (has_choices && !self.is_served()).then(|| {
            format!("This session is open in process {}, so it keeps its model and thinking level.", visit.owner)
        });
        let relay =
            Relay { hub: self.clone(), file: file.to_owned(), visit, is_guest: true, warning, is_followed: false };
        tokio::spawn(relay.run(calls, released.drop_guard()));
        opened
    }
}

/// Passes a front end's calls to whoever owns the session now.
struct Relay {
    hub: Hub,
    file: PathBuf,
    visit: Visit,
    is_guest: bool,
    /// For the next snapshot.
    warning: Option<String>,
    /// Whether anyone has subscribed since the owner last changed.
    is_followed: bool,
}

impl Relay {
    async fn run(mut self, mut calls: mpsc::UnboundedReceiver<Call>, released: DropGuard) {
        // Each gives its call back if the owner left without taking it up.
        let (mut passed, mut untaken) = (FuturesUnordered::new(), BTreeMap::new());
        for number in 0_u64.. {
            tokio::select! {
                biased;
                Some((number, call)) = passed.next() => if let Some(call) = call {
                    untaken.insert(number, call);
                },
                () = self.visit.session.closed(), if passed.is_empty() => {
                    if !self.is_guest {
                        return;
                    }
                    if let Err(failure) = self.follow_owner().await {
                        drop(released);
                        return refuse(untaken.into_values().collect(), calls, failure).await;
                    }
                    self.is_followed = false;
                    for (number, call) in std::mem::take(&mut untaken) {
                        passed.extend(self.pass(number, call));
                    }
                }
                call = calls.recv() => match call {
                    // A guest that leaves closes nothing.
                    Some(Call::Command(Command::Close, answer)) if self.is_guest => {
                        _ = answer.send(Ok(Reply::Done(())));
                        return;
                    }
                    Some(call) => passed.extend(self.pass(number, call)),
                    None => break,
                },
            }
        }
        drop((self, released));
        passed.count().await;
    }

    fn pass(&mut self, number: u64, call: Call) -> Option<BoxFuture<'static, (u64, Option<Call>)>> {
        let untaken = match call {
            // Its receipt would count in events that the sender is not getting.
            Call::Command(Command::Enqueue { .. }, _) if !self.is_followed => return None,
            Call::Command(command, answer) => {
                let (ours, reply) = oneshot::channel();
                self.visit.session.pass(Call::Command(command.clone(), ours));
                let forward = move |reply| match reply {
                    Ok(reply) => answer.send(reply).ok().and(None),
                    Err(_) => Some(Call::Command(command, answer)),
                };
                reply.map(forward).boxed()
            }
            Call::Subscribe(answer) => {
                let (warning, (ours, subscribed)) = (self.warning.take(), oneshot::channel());
                self.visit.session.pass(Call::Subscribe(ours));
                self.is_followed = true;
                let forward = async move {
                    let Ok((mut snapshot, events)) = subscribed.await else { return Some(Call::Subscribe(answer)) };
                    snapshot.warnings.extend(warning);
                    answer.send((snapshot, events)).ok().and(None)
                };
                forward.boxed()
            }
        };
        Some(untaken.map(move |call| (number, call)).boxed())
    }

    async fn follow_owner(&mut self) -> Result<()> {
        let hub = self.visit.terms.bind(&self.hub);
        match hub.find_place(&self.file).await? {
            Place::Guest(visit) => self.visit = *visit,
            Place::Owner(ownership) => {
                let opened = hub.take_over(&self.file, ownership, Vec::new()).await?;
                (self.visit.session, self.is_guest) = (hub.kept(opened).session, false);
            }
        }
        Ok(())
    }
}

/// Answers every command with the reason that the session is lost.
async fn refuse(mut waiting: Vec<Call>, mut calls: mpsc::UnboundedReceiver<Call>, failure: Error) {
    while !waiting.is_empty() || calls.recv_many(&mut waiting, 1).await > 0 {
        if let Some(Call::Command(_, answer)) = waiting.pop() {
            _ = answer.send(Err(anyhow!("{failure:#}")));
        }
    }
}
