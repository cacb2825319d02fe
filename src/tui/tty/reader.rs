//! The one reader of the terminal. It has a thread, so that a slow frame cannot make a split sequence time out.

use std::fs::File;
use std::io::{self, PipeReader, PipeWriter, Read};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::io::Errno;
use tokio::sync::mpsc;

use super::decoder::{Decoder, Received};
use super::packets;

const READ_BYTES: usize = 16 * 1024;
/// How long leaving may wait for the rest of a clipboard, which would be typed into the shell.
const LONGEST_DRAIN: Duration = Duration::from_secs(60);

pub struct Reader {
    received: mpsc::UnboundedReceiver<Received>,
    expected: mpsc::UnboundedSender<String>,
    /// Closing it ends the thread.
    stop: PipeWriter,
    thread: JoinHandle<Source>,
}

impl Reader {
    pub fn start(terminal: File, escape_wait: Duration) -> io::Result<Self> {
        let (stopped, stop) = io::pipe()?;
        let (sender, received) = mpsc::unbounded_channel();
        let (expected, ids) = mpsc::unbounded_channel();
        let mut source =
            Source { terminal, expected: ids, decoder: Decoder::new(escape_wait), bytes: vec![0; READ_BYTES] };
        let thread = std::thread::Builder::new().name("terminal input".into()).spawn(move || {
            while source.read(Some(&stopped), source.decoder.wait()) {
                std::iter::from_fn(|| source.decoder.pop()).for_each(|received| _ = sender.send(received));
            }
            source
        })?;
        Ok(Self { received, expected, stop, thread })
    }

    /// Says that the clipboard's packets with this id are about to come.
    pub fn expect(&self, id: String) {
        _ = self.expected.send(id);
    }

    /// `None` once the terminal is gone.
    pub async fn next(&mut self) -> Option<Received> {
        self.received.recv().await
    }

    pub fn ready(&mut self) -> Option<Received> {
        self.received.try_recv().ok()
    }

    /// Stops reading, calls `ask` to send `CSI c`, and throws away what comes before the answer. On a slow link, mouse
    /// and key reports are still on their way after their modes were turned off, and would reach the shell.
    pub fn finish(self, ask: impl FnOnce(), patience: Duration) {
        drop(self.stop);
        let source = self.thread.join();
        ask();
        let (Ok(mut source), deadline) = (source, Instant::now() + patience) else { return };
        while let Some(left) = deadline.checked_duration_since(Instant::now())
            && source.read(None, Some(left))
            && !std::iter::from_fn(|| source.decoder.pop()).any(|received| received == Received::Attributes)
        {}
        while source.decoder.packets.is_flowing(Instant::now())
            && Instant::now() < deadline + LONGEST_DRAIN
            && source.read(None, Some(packets::PAUSE))
        {}
    }
}

struct Source {
    terminal: File,
    /// The ids of clipboard replies.
    expected: mpsc::UnboundedReceiver<String>,
    decoder: Decoder,
    bytes: Vec<u8>,
}

impl Source {
    /// Whether there may be more to read.
    fn read(&mut self, stopped: Option<&PipeReader>, wait: Option<Duration>) -> bool {
        let mut watched = vec![PollFd::new(&self.terminal, PollFlags::IN)];
        watched.extend(stopped.map(|pipe| PollFd::new(pipe, PollFlags::IN)));
        match poll(&mut watched, wait.and_then(|wait| Timespec::try_from(wait).ok()).as_ref()) {
            Ok(0) => self.decoder.time_out(),
            Err(Errno::INTR) => {}
            Err(_) => return false,
            Ok(_) if watched.get(1).is_some_and(|pipe| !pipe.revents().is_empty()) => return false,
            Ok(_) => {
                while let Ok(id) = self.expected.try_recv() {
                    self.decoder.packets.expect(id, Instant::now());
                }
                match self.terminal.read(&mut self.bytes) {
                    Ok(0) => return false,
                    Ok(count) => self.decoder.feed(&self.bytes[..count], Instant::now()),
                    Err(error) => {
                        return matches!(error.kind(), io::ErrorKind::Interrupted | io::ErrorKind::WouldBlock);
                    }
                }
            }
        }
        true
    }
}
