//! A program that lives beside a session and talks on its standard streams, such as a language server.

use std::io;
use std::os::fd::{AsFd, BorrowedFd};
use std::sync::Arc;
use std::time::Duration;

use nix::sys::wait::WaitStatus;
use tokio::io::AsyncReadExt;
use tokio::net::unix::pipe::{Receiver, Sender};
use tokio::sync::{oneshot, watch};
use tokio::time::timeout;
use tokio_util::sync::{CancellationToken, DropGuard};

use super::running::Running;
use super::{Ending, LAST_WORDS, Program, keep_end, spawn};

const KEPT_BYTES: usize = 4096;
/// For each step of [`Child::stop`].
const PATIENCE: Duration = Duration::from_millis(300);

/// It has a session of its own, all of which ends with it, with the last clone of this handle, or with pim.
#[derive(Clone)]
pub struct Child {
    news: watch::Receiver<News>,
    stop: CancellationToken,
    _stop_when_dropped: Arc<DropGuard>,
}

#[derive(Default)]
struct News {
    stderr: Vec<u8>,
    ending: Option<Ending>,
}

impl Child {
    /// Gives the child, its input and its output.
    pub fn start(program: &Program) -> io::Result<(Self, Sender, Receiver)> {
        let (in_reader, input) = io::pipe()?;
        let (output, out_writer) = io::pipe()?;
        let (errors, err_writer) = io::pipe()?;
        let streams = [in_reader.as_fd(), out_writer.as_fd(), err_writer.as_fd()].map(Some);
        let child = Self::follow(Running::start(program, &streams)?, Some(Receiver::from_owned_fd(errors.into())?))?;
        Ok((child, Sender::from_owned_fd(input.into())?, Receiver::from_owned_fd(output.into())?))
    }

    /// Gives it these descriptors, numbered from 0, with `/dev/null` for `None`.
    pub fn with_streams(program: &Program, streams: &[Option<BorrowedFd>]) -> io::Result<Self> {
        // One of ours may have the very number that another is about to get.
        let raise = |stream| rustix::io::fcntl_dupfd_cloexec(stream, streams.len() as i32);
        let raised = streams.iter().map(|stream| stream.map(raise).transpose()).collect::<Result<Vec<_>, _>>()?;
        let streams: Vec<_> = raised.iter().map(|stream| stream.as_ref().map(AsFd::as_fd)).collect();
        Self::follow(Running::start(program, &streams)?, None)
    }

    fn follow(running: Running, stderr: Option<Receiver>) -> io::Result<Self> {
        let (report, status) = oneshot::channel();
        let leader = running.leader();
        // Not on the runtime's pool, whose threads it waits for when it shuts down.
        std::thread::Builder::new().spawn(move || report.send(spawn::wait(leader)))?;
        let (sender, news) = watch::channel(News::default());
        let stop = CancellationToken::new();
        tokio::spawn(supervise(running, status, stderr, sender, stop.clone()));
        Ok(Self { news, _stop_when_dropped: Arc::new(stop.clone().drop_guard()), stop })
    }

    /// The end of what it has written to stderr.
    pub fn stderr(&self) -> String {
        String::from_utf8_lossy(&self.news.borrow().stderr).trim().to_owned()
    }

    pub fn ending(&self) -> Option<Ending> {
        self.news.borrow().ending
    }

    /// How it ended, and what it printed last.
    pub fn epitaph(&self) -> String {
        let end = match self.ending() {
            Some(Ending::Exited(code)) => format!("it exited with status {code}."),
            Some(Ending::Signalled(signal)) => format!("it was killed by {signal}."),
            _ => "it stopped answering.".to_owned(),
        };
        let stderr = self.stderr();
        if stderr.is_empty() { end } else { format!("{end} It printed:\n{stderr}") }
    }

    /// Waits until it has ended and [`Self::stderr`] is complete.
    pub async fn ended(&self) -> Ending {
        _ = self.news.clone().wait_for(|news| news.ending.is_some()).await;
        self.ending().unwrap_or(Ending::Cancelled)
    }

    /// Gives it a moment to leave, as most do once their input is closed, then sends SIGTERM, then SIGKILL.
    pub async fn stop(&self) -> Ending {
        _ = timeout(PATIENCE, self.ended()).await;
        self.stop.cancel();
        self.ended().await
    }
}

async fn supervise(
    running: Running,
    status: oneshot::Receiver<io::Result<WaitStatus>>,
    stderr: Option<Receiver>,
    news: watch::Sender<News>,
    stop: CancellationToken,
) {
    let life = async move {
        let status = stop.run_until_cancelled(status).await;
        running.terminate(PATIENCE).await;
        status.and_then(|status| Ending::of(status.ok()?.ok()?)).unwrap_or(Ending::Cancelled)
    };
    let listening = async {
        let Some(mut stderr) = stderr else { return };
        let mut chunk = [0; KEPT_BYTES];
        while let Ok(count @ 1..) = stderr.read(&mut chunk).await {
            news.send_modify(|news| keep_end(&mut news.stderr, &chunk[..count], KEPT_BYTES));
        }
    };
    tokio::pin!(life, listening);
    let ending = tokio::select! {
        ending = &mut life => {
            _ = timeout(LAST_WORDS, listening).await;
            ending
        }
        () = &mut listening => life.await,
    };
    news.send_modify(|news| news.ending = Some(ending));
}

#[cfg(test)]
mod tests {
    use std::path::Path;

    use tokio::io::AsyncWriteExt;

    use super::*;
    use crate::os::Env;

    fn start(script: &str) -> (Child, Sender, Receiver) {
        let (path, env) = (Path::new(spawn::SH), Env::of_process());
        Child::start(&Program { path, args: &["-c", script], cwd: Path::new("/"), env: &env }).unwrap()
    }

    #[tokio::test]
    async fn it_talks_and_leaves_its_last_words() {
        let (child, mut input, mut output) = start("read -r line; echo \"$line\"; seq 9999 >&2; exit 3");
        input.write_all(b"hello\n").await.unwrap();
        let mut said = String::new();
        output.read_to_string(&mut said).await.unwrap();
        assert_eq!((said.as_str(), child.ended().await), ("hello\n", Ending::Exited(3)));
        assert!(child.stderr().ends_with("\n9999") && child.stderr().len() <= KEPT_BYTES);
    }

    #[tokio::test]
    async fn dropping_it_ends_even_children_that_ignore_sigterm() {
        let (child, _input, mut output) = start("trap '' TERM; sleep 600 & echo; wait");
        output.read_u8().await.unwrap();
        drop(child);
        // The pipe closes only when the last process that holds it has gone.
        assert_eq!(output.read_to_end(&mut Vec::new()).await.unwrap(), 0);
    }
}
