//! Running other programs where they can neither hang us nor take the terminal.
//!
//! [`run`] starts a [`Program`] in a session of its own, feeds what it prints to an [`Observer`], and ends the whole
//! session on a timeout or a cancel. A [`Child`] lives on and is talked to. [`kill_all`] ends whatever still runs
//! when pim leaves.

mod child;
mod execute;
mod orphans;
mod output;
mod pipes;
mod running;
mod spawn;

use std::io;
use std::os::fd::AsFd;
use std::path::PathBuf;
use std::time::Duration;

use nix::sys::wait::WaitStatus;
use tokio::time::sleep;
use tokio_util::sync::CancellationToken;

pub use child::Child;
pub use execute::execute;
pub use orphans::Reaper;
pub use output::{Printed, output};
use pipes::Pipes;
use running::Running;
pub use running::kill_all;
pub use spawn::Program;

/// Between SIGTERM and SIGKILL.
const GRACE: Duration = Duration::from_secs(2);
/// How long a child that outlives the program may go on printing, as the `tee` in `> >(tee log)` does.
const LAST_WORDS: Duration = Duration::from_millis(100);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stream {
    Out,
    Err,
}

pub trait Observer: Send {
    fn receive(&mut self, stream: Stream, bytes: &[u8]);

    /// A good moment to show what has arrived: at the first output, then ten times a second at most.
    fn report(&mut self);
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ending {
    Exited(i32),
    Signalled(nix::sys::signal::Signal),
    TimedOut,
    Cancelled,
}

impl Ending {
    fn of(status: WaitStatus) -> Option<Self> {
        match status {
            WaitStatus::Exited(_, code) => Some(Self::Exited(code)),
            WaitStatus::Signaled(_, signal, _) => Some(Self::Signalled(signal)),
            _ => None,
        }
    }

    /// The status as a shell gives it, if the program ended by itself.
    pub fn exit_code(self) -> Option<i32> {
        match self {
            Self::Exited(code) => Some(code),
            Self::Signalled(signal) => Some(128 + signal as i32),
            Self::TimedOut | Self::Cancelled => None,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Finished {
    pub ending: Ending,
    /// A child still holds the output open. It lives on, and what it prints from now on is dropped.
    pub left_children: bool,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Options {
    pub timeout: Option<Duration>,
    /// Both streams arrive as [`Stream::Out`], in the order they were written.
    pub merge_streams: bool,
}

/// How pim starts another of itself. On Linux that works even after an update has replaced the file.
pub fn own_program() -> io::Result<PathBuf> {
    if cfg!(target_os = "linux") { Ok("/proc/self/exe".into()) } else { std::env::current_exe() }
}

/// Runs `program` to its end. Dropping the future kills it.
pub async fn run(
    program: &Program<'_>,
    options: Options,
    cancel: &CancellationToken,
    observer: &mut dyn Observer,
) -> io::Result<Finished> {
    let (out, out_writer) = io::pipe()?;
    let (err, err_writer) = io::pipe()?;
    let stderr = if options.merge_streams { &out_writer } else { &err_writer };
    let mut running = Running::start(program, &[None, Some(out_writer.as_fd()), Some(stderr.as_fd())])?;
    drop((out_writer, err_writer));
    let mut pipes = Pipes::new(out.into(), err.into(), observer)?;

    let ending = pipes.read_during(ending_of(&running, options.timeout, cancel)).await?;
    if ending.exit_code().is_none() {
        pipes.read_during(running.terminate(GRACE)).await;
    }
    running.release();
    Ok(Finished { ending, left_children: pipes.finish(program).await })
}

async fn ending_of(running: &Running, timeout: Option<Duration>, cancel: &CancellationToken) -> io::Result<Ending> {
    let leader = running.leader();
    tokio::select! {
        biased;
        status = tokio::task::spawn_blocking(move || spawn::wait(leader)) => {
            Ending::of(status??).ok_or_else(|| io::Error::other("it neither exited nor was killed"))
        }
        () = cancel.cancelled() => Ok(Ending::Cancelled),
        () = async { sleep(timeout.unwrap_or_default()).await }, if timeout.is_some() => Ok(Ending::TimedOut),
    }
}

/// Adds `bytes` to `kept`, of which only the last `most` stay.
fn keep_end(kept: &mut Vec<u8>, bytes: &[u8], most: usize) {
    kept.extend(bytes);
    kept.drain(..kept.len().saturating_sub(most));
}
