//! Running other programs where they can neither hang us nor take the terminal.
//!
//! [`run`] starts a [`Program`] in a session of its own, feeds what it prints to an [`Observer`], and ends the whole
//! session on a timeout or a cancel. A [`Child`] lives on and is talked to. [`kill_all`] ends whatever still runs
//! when pim leaves.

mod child;
mod execute;
mod orphans;
mod output;
mod running;
mod spawn;

use std::io;
use std::os::fd::{AsFd, OwnedFd};
use std::path::{Path, PathBuf};
use std::time::Duration;

use nix::sys::wait::WaitStatus;
use tokio::io::AsyncReadExt;
use tokio::net::unix::pipe::Receiver;
use tokio::time::{Instant, sleep, sleep_until};
use tokio_util::sync::CancellationToken;

pub use child::Child;
pub use execute::execute;
pub use orphans::Reaper;
pub use output::{Printed, output};
use running::Running;
pub use running::kill_all;
pub use spawn::Program;

/// Between SIGTERM and SIGKILL.
const GRACE: Duration = Duration::from_secs(2);
/// How long a child that outlives the program may go on printing, as the `tee` in `> >(tee log)` does.
const LAST_WORDS: Duration = Duration::from_millis(100);
const REPORT_EVERY: Duration = Duration::from_millis(100);
const CHUNK_BYTES: usize = 64 * 1024;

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
    let pipes = [Pipe::new(Stream::Out, out.into())?, Pipe::new(Stream::Err, err.into())?];
    let mut output = Output { pipes, observer, has_news: false, next_report: None };

    let ending = output.read_during(ending_of(&running, options.timeout, cancel)).await?;
    if ending.exit_code().is_none() {
        output.read_during(running.terminate(GRACE)).await;
    }
    running.release();
    _ = tokio::time::timeout(LAST_WORDS, async { while output.read_some().await {} }).await;

    let mut left_children = false;
    for pipe in output.pipes {
        left_children |= pipe.abandon(output.observer, program);
    }
    Ok(Finished { ending, left_children })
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

struct Output<'a> {
    pipes: [Pipe; 2],
    observer: &'a mut dyn Observer,
    has_news: bool,
    next_report: Option<Instant>,
}

impl Output<'_> {
    async fn read_during<T>(&mut self, work: impl Future<Output = T>) -> T {
        let mut work = std::pin::pin!(work);
        loop {
            tokio::select! {
                biased;
                result = &mut work => return result,
                more = self.read_some() => if !more {
                    self.report();
                    return work.await;
                },
            }
        }
    }

    /// Passes on one chunk or makes one report. False once both pipes have closed.
    async fn read_some(&mut self) -> bool {
        let [out, err] = &mut self.pipes;
        if !out.is_open && !err.is_open {
            return false;
        }
        let due = self.next_report.unwrap_or_else(Instant::now);
        let pipe = tokio::select! {
            () = out.fill(), if out.is_open => Some(out),
            () = err.fill(), if err.is_open => Some(err),
            () = async { sleep_until(due).await }, if self.has_news => None,
        };
        if let Some(pipe) = pipe.filter(|pipe| pipe.is_open) {
            self.observer.receive(pipe.stream, &pipe.chunk);
            self.has_news = true;
        }
        if Instant::now() >= due {
            self.report();
        }
        true
    }

    fn report(&mut self) {
        if std::mem::take(&mut self.has_news) {
            self.observer.report();
            self.next_report = Some(Instant::now() + REPORT_EVERY);
        }
    }
}

struct Pipe {
    stream: Stream,
    receiver: Receiver,
    chunk: Vec<u8>,
    is_open: bool,
}

impl Pipe {
    fn new(stream: Stream, fd: OwnedFd) -> io::Result<Self> {
        let receiver = Receiver::from_owned_fd(fd)?;
        Ok(Self { stream, receiver, chunk: Vec::with_capacity(CHUNK_BYTES), is_open: true })
    }

    async fn fill(&mut self) {
        self.chunk.clear();
        self.is_open = self.receiver.read_buf(&mut self.chunk).await.is_ok_and(|count| count > 0);
    }

    /// Takes what is waiting, and says whether someone may still write.
    ///
    /// Closing our end would kill that writer with SIGPIPE, and not reading would block it. So the pipe goes to a
    /// `cat`, which outlives pim and ends when the last writer does.
    fn abandon(mut self, observer: &mut dyn Observer, program: &Program) -> bool {
        if !self.is_open {
            return false;
        }
        self.chunk.resize(rustix::io::ioctl_fionread(&self.receiver).unwrap_or(0) as usize + 1, 0);
        // The second read tells a pipe that has closed from one that is only quiet.
        for _ in 0..2 {
            match rustix::io::read(&self.receiver, &mut self.chunk[..]) {
                Ok(0) => return false,
                Ok(count) => observer.receive(self.stream, &self.chunk[..count]),
                Err(_) => break,
            }
        }
        let cat = program.env.which("cat").unwrap_or_else(|| Path::new("/bin/cat").into());
        if let Ok(fd) = self.receiver.into_blocking_fd()
            && let Ok(pid) = spawn::helper(&cat, &[], fd.as_fd())
        {
            _ = std::thread::Builder::new().spawn(move || spawn::wait(pid));
        }
        true
    }
}
