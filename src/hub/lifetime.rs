//! How long a served session stays open: while someone holds it or it has work, and no longer.

use tokio_util::sync::CancellationToken;

use super::{Hub, Opened};
use crate::engine::SessionHandle;
use crate::os::memory;
use crate::protocol::{Command, Event, SessionState};

impl Hub {
    /// `opened`, with a handle that a served front end may drop in the middle of a run.
    pub(super) fn kept(&self, opened: Opened) -> Opened {
        if !self.is_served() {
            return opened;
        }
        let (inner, (session, mut calls)) = (opened.session, SessionHandle::channel());
        tokio::spawn(async move {
            while let Some(call) = tokio::select! { biased; () = inner.closed() => None, call = calls.recv() => call } {
                inner.pass(call);
            }
            drop(calls);
            outlast(inner).await;
        });
        Opened { session, ..opened }
    }

    /// For a script that is done: lets what guests have started in its session finish, and takes no more from them.
    pub async fn wind_down(&self, session: &SessionHandle) {
        let Ok(state) = session.ask::<SessionState>(Command::State).await else { return };
        if let Some(own) = state.file.and_then(|file| self.own(&file)) {
            wait_for_rest(session).await;
            own.guests.turned_away.cancel();
            wait_for_rest(session).await;
        }
    }

    /// Waits for a moment at which no session that this process owns is at work.
    pub async fn rest(&self) {
        loop {
            let mut was_resting = true;
            for session in self.own_sessions() {
                was_resting &= !wait_for_rest(&session).await;
            }
            if was_resting {
                return;
            }
        }
    }
}

/// Holds the session until closing it would lose nothing.
pub async fn outlast(session: SessionHandle) {
    wait_while(&session, |state| state.is_working() || !state.queued.is_empty()).await;
}

/// Gives the system what a session was using, once it has closed.
pub async fn give_back_memory(released: CancellationToken) {
    released.cancelled().await;
    tokio::task::spawn_blocking(|| memory::returning(|| ()));
}

/// Says whether there was anything to wait for.
async fn wait_for_rest(session: &SessionHandle) -> bool {
    let was_working = session.ask::<SessionState>(Command::State).await.is_ok_and(|state| state.is_working());
    if was_working {
        wait_while(session, SessionState::is_working).await;
    }
    was_working
}

async fn wait_while(session: &SessionHandle, holds: impl Fn(&SessionState) -> bool) {
    let Ok((snapshot, mut events)) = session.subscribe().await else { return };
    let mut is_waiting = holds(&snapshot.state);
    drop(snapshot);
    // A run may follow a summary at once, so what has happened since counts too.
    while is_waiting || !events.is_empty() {
        match events.recv().await.map(|envelope| envelope.event) {
            Some(Event::StateChanged { state }) => is_waiting = holds(&state),
            Some(_) => {}
            None => return,
        }
    }
}
