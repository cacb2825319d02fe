//! Leaving one session for another. Extensions may forbid it, and their host goes along rather than start again.

use std::path::PathBuf;
use std::sync::{Arc, Mutex, Weak};

use anyhow::Result;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::Shared;
use super::life::Start;
use crate::engine::{Host, SessionHandle, Vetoed};
use crate::os::Locked;
use crate::protocol::Command;

/// Where a front end is going. An extension asks for one with the event `switch`.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(tag = "to", rename_all = "lowercase", rename_all_fields = "camelCase")]
pub enum Move {
    New {
        parent: Option<PathBuf>,
    },
    Resume {
        file: PathBuf,
    },
    /// With no entry, at the end of the current branch.
    Fork {
        entry_id: Option<String>,
        position: Position,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Position {
    Before,
    At,
}

/// The sessions of this process that are being left, by id.
static LEAVING: Mutex<Vec<(String, Weak<Shared>)>> = Mutex::new(Vec::new());

#[derive(Serialize, Deserialize)]
struct Arrival {
    from: String,
    start: Start,
}

/// Makes a move, in which `open` opens the session that `session_of` names. It fails with [`Vetoed`] if an extension
/// objects. The caller then follows the new session and closes the old one.
pub async fn make<T>(
    from: &SessionHandle,
    to: &Move,
    open: impl Future<Output = Result<T>>,
    session_of: impl Fn(&T) -> &SessionHandle,
) -> Result<T> {
    let call = |session: &SessionHandle, method: &str, params| {
        session.ask::<Value>(Command::Extension { method: method.to_owned(), params })
    };
    let arrival = call(from, "leave", serde_json::to_value(to).unwrap_or_default()).await.unwrap_or_default();
    let opened = if arrival == false { Err(Vetoed.into()) } else { open.await };
    match opened.as_ref().map(session_of) {
        _ if arrival.is_null() => {}
        Ok(session) if !session.same_session(from) => _ = call(session, "arrive", arrival).await,
        _ => _ = call(from, "stayed", Value::Null).await,
    }
    opened
}

impl Shared {
    /// Gives what the next session must be told, `false` if an extension objects, or `null` if none is running.
    pub(super) async fn leave(self: &Arc<Self>, to: Move, host: &Host) -> Value {
        let Some(link) = self.link() else { return Value::Null };
        let may_object = self.registered().hears(&["session_before_switch", "session_before_fork"]);
        if may_object && matches!(link.call("may_leave", &to).await, Ok(false)) {
            return json!(false);
        }
        let reason = match to {
            Move::New { .. } => "new",
            Move::Resume { .. } => "resume",
            Move::Fork { .. } => "fork",
        };
        let state = host.state();
        let mut leaving = LEAVING.locked();
        leaving.retain(|(id, shared)| *id != state.header.id && shared.strong_count() > 0);
        leaving.push((state.header.id.clone(), Arc::downgrade(self)));
        serde_json::to_value(Arrival {
            from: state.header.id,
            start: Start { reason: reason.to_owned(), previous_session_file: state.file },
        })
        .unwrap_or_default()
    }

    pub(super) async fn arrive(self: &Arc<Self>, arrival: Value, host: &Host) -> Result<()> {
        let Arrival { from, start } = serde_json::from_value(arrival)?;
        let leaving = LEAVING.locked().iter().find(|(id, _)| *id == from).cloned();
        let old = leaving.and_then(|(_, old)| old.upgrade());
        let _turn = self.turn.lock().await;
        if self.inner().wanted.is_some() {
            // This session was open already, with a host of its own.
            old.and_then(|old| old.link()).into_iter().for_each(|link| link.tell("stayed", ()));
            return Ok(());
        }
        self.inner().due = Some(start.clone());
        let Some(old) = old else { return Ok(()) };
        let (_old_turn, old_host) = (old.turn.lock().await, old.inner().session.upgrade()?);
        let target = host.state().file;
        // A run that goes on still needs its guards.
        if old_host.state().running {
            old.inner().leaving = Some(Start { reason: start.reason, previous_session_file: target });
            return Ok(());
        }
        old.shut_down(&start.reason, target, &old_host).await;
        let running = {
            let mut inner = old.inner();
            // Another front end may go on using it.
            (inner.due, inner.is_ready) = (Some(Start::because("resume")), false);
            inner.running.take()
        };
        running.into_iter().for_each(|running| self.adopt(running.link, running.is_for_bun));
        Ok(())
    }
}
