//! Handing a run to a new process that has no terminal, between two turns.
//!
//! The new process gets the session's lock as its standard input, so no other can come in between. Its standard
//! output is a socket, over which the two agree.

use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::path::PathBuf;
use std::process::Stdio;
use std::sync::Arc;

use anyhow::{Context, Result, anyhow};
use serde::{Deserialize, Serialize};

use super::ownership::Ownership;
use super::terms::Terms;
use super::wire::{self, Greeting, Reader, Writer};
use super::{Hub, lifetime};
use crate::engine::{Launch, SessionHandle};
use crate::protocol::{Command, SessionState, Withdrawn};
use crate::render::amount;

/// The flag of `pim serve` that makes it a background owner.
pub const BACKGROUND_FLAG: &str = "background-owner";

#[derive(Serialize, Deserialize)]
struct Handover {
    file: PathBuf,
    terms: Terms,
    key: Option<Key>,
    queued: Withdrawn,
}

/// `--api-key`, with the flags that say whose key it is, so that it never goes to another provider.
#[derive(Serialize, Deserialize)]
struct Key {
    api_key: String,
    provider: Option<String>,
    model: Option<String>,
    /// The provider and id of the model in use, which may be another by now.
    now: Option<(String, String)>,
}

/// Work that runs beside the turns, which no other process can take over.
#[derive(Debug, thiserror::Error)]
#[error("Detaching stops {0}")]
pub struct SideWork(String);

impl SideWork {
    pub fn of(state: &SessionState) -> Option<Self> {
        let subagents = state.subagents.iter().filter(|subagent| !subagent.status.is_over()).count();
        let kinds =
            [state.statuses.get("jobs").cloned(), (subagents > 0).then(|| amount::count(subagents, "subagent"))];
        kinds.into_iter().flatten().reduce(|first, second| format!("{first} and {second}")).map(Self)
    }
}

impl Hub {
    /// Waits for the turn in progress, and gives the process in which the run goes on. `session` closes.
    ///
    /// After an error the session is still open here, unless the error says how to resume it. [`SideWork`] is one,
    /// unless the user has agreed to stop that.
    pub async fn detach(&self, session: &SessionHandle, stops_side_work: bool) -> Result<u32> {
        let state: SessionState = session.ask(Command::State).await?;
        let file = state.file.context("This session is not saved, so no other process can take it.")?;
        let own = self.own(&file).context("This process does not own the session.")?;
        let (ownership, terms) = (own.ownership.upgrade().context("The session is closed.")?, Terms::clone(&own.terms));
        let suspended = session.ask(Command::Suspend);
        let heir = self.start_heir(&ownership, &terms).await.context("Cannot start a background process");
        let queued = suspended.await?;
        let state: SessionState = session.ask(Command::State).await?;
        let side_work = SideWork::of(&state).filter(|_| !stops_side_work);
        let (pid, mut reader, mut writer) = match side_work.map_or(heir, |work| Err(work.into())) {
            Ok(heir) => heir,
            Err(error) => return session.tell(Command::Resume { queued }).await.and(Err(error)),
        };
        let terms = terms.with_safety(state.safety, self);
        session.tell(Command::Close).await?;
        ownership.pass_on();
        own.guests.see_off().await;
        let Launch { provider, model, api_key, .. } = Launch::clone(&self.launch);
        let key = api_key.map(|api_key| Key {
            provider,
            model,
            api_key,
            now: state.model.map(|now| (now.provider.clone(), now.id.clone())),
        });
        let hand_over = async {
            writer.send(&Handover { file, terms, key, queued }).await?;
            let outcome: Result<(), String> = reader.next().await.context("it has ended")?;
            outcome.map_err(|error| anyhow!(error))
        };
        hand_over.await.context("The background process did not take the run. pim -c resumes the session")?;
        Ok(pid)
    }

    async fn start_heir(&self, ownership: &Ownership, terms: &Terms) -> Result<(u32, Reader, Writer)> {
        let (ours, theirs) = UnixStream::pair()?;
        let heir = tokio::process::Command::new(crate::os::process::own_program()?)
            .arg0("pim")
            .args(["serve", &format!("--{BACKGROUND_FLAG}")])
            .envs(self.config.env.iter())
            .current_dir(&terms.cwd)
            .stdin(ownership.lock_file().try_clone()?)
            .stdout(OwnedFd::from(theirs))
            .stderr(Stdio::null())
            .spawn()?;
        let (mut reader, writer) = split(ours)?;
        reader.next::<Greeting>().await.context("it ended at once")?.open::<()>()?;
        Ok((heir.id().unwrap_or_default(), reader, writer))
    }

    /// The other side of [`Self::detach`]. It returns once the run is over and nobody is attached.
    pub async fn inherit(&self) -> Result<()> {
        rustix::process::setsid()?;
        let lock = std::io::stdin().as_fd().try_clone_to_owned()?;
        let (mut reader, mut writer) = split(std::io::stdout().as_fd().try_clone_to_owned()?.into())?;
        let nothing = std::fs::File::options().read(true).write(true).open("/dev/null")?;
        rustix::stdio::dup2_stdin(&nothing).and_then(|()| rustix::stdio::dup2_stdout(&nothing))?;
        writer.greet(()).await?;
        // The user may have stopped the run instead.
        let Some(Handover { file, terms, key, queued }) = reader.next().await else { return Ok(()) };

        let mut hub = terms.bind(self);
        let mut model_in_use = None;
        if let Some(Key { api_key, provider, model: Some(model), now }) = key {
            let (api_key, model) = (Some(api_key), Some(model));
            (hub.launch, model_in_use) =
                (Arc::new(Launch { api_key, provider, model, ..Launch::clone(&hub.launch) }), now);
        }
        let choose = model_in_use.map(|(provider, id)| Command::SetModel { provider, id });
        let first = choose.into_iter().chain([Command::Resume { queued }]).collect();
        let ownership = Ownership::inherit(&hub.config.pim_dir, &file, lock.into());
        let resumed = hub.take_over(&file, ownership, first).await;
        _ = writer.send(&resumed.as_ref().map(drop).map_err(|error| format!("{error:#}"))).await;
        lifetime::outlast(resumed?.session).await;
        // The run may have moved on to another session.
        loop {
            let Some(released) = self.held().first().map(|held| held.released.clone()) else { return Ok(()) };
            released.cancelled().await;
        }
    }
}

fn split(socket: UnixStream) -> Result<(Reader, Writer)> {
    socket.set_nonblocking(true)?;
    Ok(wire::split(tokio::net::UnixStream::from_std(socket)?))
}
