//! An orderly end on a signal, for the front ends that have no screen.

use std::process::ExitCode;
use std::sync::{Arc, OnceLock};

use anyhow::Result;
use tokio::signal::unix::{Signal, SignalKind, signal};

use crate::hub::Hub;
use crate::os;

#[derive(Clone, Default)]
pub struct Stopping(Arc<OnceLock<u8>>);

impl Stopping {
    /// What a shell would report for the signal that came, if one did.
    pub fn exit_code(&self) -> Option<ExitCode> {
        self.0.get().copied().map(ExitCode::from)
    }
}

/// The signals that ask a process to end.
pub struct Endings([Signal; 3]);

pub fn endings() -> Result<Endings> {
    Ok(Endings([signal(SignalKind::hangup())?, signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?]))
}

impl Endings {
    /// The exit code for the next one.
    pub async fn recv(&mut self) -> u8 {
        let [hangup, interrupt, terminate] = &mut self.0;
        tokio::select! {
            _ = hangup.recv() => 129,
            _ = interrupt.recv() => 130,
            _ = terminate.recv() => 143,
        }
    }
}

/// The first signal closes the sessions and exits; a second exits at once.
pub fn close_on_signal(hub: Hub) -> Result<Stopping> {
    let mut next = endings()?;
    let stopping = Stopping::default();
    let noted = stopping.clone();
    // A task of its own, since the front end may be stuck writing to a full pipe.
    tokio::spawn(async move {
        let code = next.recv().await;
        _ = noted.0.set(code);
        tokio::select! {
            () = hub.close_all() => {}
            _ = next.recv() => {}
        }
        os::process::kill_all();
        std::process::exit(code.into());
    });
    Ok(stopping)
}
