//! Passes what a program prints to an [`Observer`].

use std::io;
use std::os::fd::{AsFd, OwnedFd};
use std::path::Path;
use std::time::Duration;

use tokio::io::AsyncReadExt;
use tokio::net::unix::pipe::Receiver;
use tokio::time::{Instant, sleep_until, timeout};

use super::{LAST_WORDS, Observer, Program, Stream, spawn};

const REPORT_EVERY: Duration = Duration::from_millis(100);
const CHUNK_BYTES: usize = 64 * 1024;

pub(super) struct Pipes<'a> {
    pipes: [Pipe; 2],
    observer: &'a mut dyn Observer,
    has_news: bool,
    next_report: Option<Instant>,
}

impl<'a> Pipes<'a> {
    pub fn new(out: OwnedFd, err: OwnedFd, observer: &'a mut dyn Observer) -> io::Result<Self> {
        let pipes = [Pipe::new(Stream::Out, out)?, Pipe::new(Stream::Err, err)?];
        Ok(Self { pipes, observer, has_news: false, next_report: None })
    }

    /// Reads the last words of a program that has ended, and says whether a child of it may still write.
    pub async fn finish(mut self, program: &Program<'_>) -> bool {
        _ = timeout(LAST_WORDS, async { while self.read_some().await {} }).await;
        self.pipes.map(|pipe| pipe.abandon(self.observer, program)).contains(&true)
    }

    pub async fn read_during<T>(&mut self, work: impl Future<Output = T>) -> T {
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
