//! The signals that end pim, and the one that stops it.

use std::io;
use std::time::{Duration, Instant};

use nix::sys::signal::{SaFlags, SigAction, SigHandler, SigSet, Signal, sigaction};
use tokio::signal::unix::{self, SignalKind};

/// A signal can reach us after the news that it ended the editor.
const LATE_INTERRUPT: Duration = Duration::from_secs(2);

pub struct Signals {
    terminate: unix::Signal,
    hangup: unix::Signal,
    interrupt: unix::Signal,
    /// When the terminal last came back from another program.
    returned: Option<Instant>,
}

impl Signals {
    pub fn listen() -> io::Result<Self> {
        let (terminate, hangup) = (unix::signal(SignalKind::terminate())?, unix::signal(SignalKind::hangup())?);
        Ok(Self { terminate, hangup, interrupt: unix::signal(SignalKind::interrupt())?, returned: None })
    }

    /// A ctrl+c typed while the terminal was someone else's was meant for them.
    pub async fn next(&mut self, is_away: bool) -> SignalKind {
        loop {
            return tokio::select! {
                _ = self.terminate.recv() => SignalKind::terminate(),
                _ = self.hangup.recv() => SignalKind::hangup(),
                _ = self.interrupt.recv() => match self.returned {
                    _ if is_away => continue,
                    Some(returned) if returned.elapsed() < LATE_INTERRUPT => continue,
                    _ => SignalKind::interrupt(),
                },
            };
        }
    }

    /// Waits while the terminal is someone else's.
    pub async fn unless_ended<T>(&mut self, work: impl Future<Output = T>) -> Result<T, SignalKind> {
        let output = tokio::select! {
            signal = self.next(true) => return Err(signal),
            output = work => output,
        };
        self.returned = Some(Instant::now());
        Ok(output)
    }
}

/// While it lives, SIGTSTP stops pim rather than being caught. SIGSTOP would do that even with no shell to resume it.
pub struct Stoppable(Option<SigAction>);

impl Stoppable {
    pub fn new() -> Self {
        Self(on_stop(&SigAction::new(SigHandler::SigDfl, SaFlags::empty(), SigSet::empty())))
    }
}

impl Drop for Stoppable {
    fn drop(&mut self) {
        self.0.as_ref().and_then(on_stop);
    }
}

/// Gives the action that was in force.
#[allow(unsafe_code, reason = "the action is the default one, or the one that was there before it")]
fn on_stop(action: &SigAction) -> Option<SigAction> {
    unsafe { sigaction(Signal::SIGTSTP, action) }.ok()
}
