//! What passes over an owner's socket: JSON, one value to a line.

use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use futures_util::StreamExt;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use tokio::io::AsyncWriteExt;
use tokio::net::UnixStream;
use tokio::net::unix::{OwnedReadHalf, OwnedWriteHalf};
use tokio_util::codec::{FramedRead, LinesCodec};

use crate::protocol::{Command, Envelope, Reply, Snapshot};

/// Both ends must have the same. The number rises when a frame changes between two releases.
pub const VERSION: &str = concat!(env!("CARGO_PKG_VERSION"), "/1");
/// How long another process may take to answer a greeting.
pub const PATIENCE: Duration = Duration::from_secs(10);
/// Room for every entry of a very long session.
const LONGEST_LINE: usize = 1 << 30;

/// The first line each way. Its shape never changes.
#[derive(Serialize, Deserialize)]
pub struct Greeting {
    pub version: String,
    /// The guest's [`Purpose`], or the owner's terms.
    pub body: Value,
}

#[derive(Serialize, Deserialize)]
pub enum Purpose {
    /// [`Request`]s and [`Frame`]s follow.
    Attach,
    /// The owner sends a [`Live`](super::Live) after each change. This does not keep the session open.
    Watch,
}

#[derive(Serialize, Deserialize)]
pub enum Request {
    Command(u64, Command),
    Subscribe(u64),
    Unsubscribe(u64),
}

/// The number is that of the request that it follows from.
#[derive(Serialize, Deserialize)]
#[allow(clippy::large_enum_variant, reason = "a frame is moved once and never stored")]
pub enum Frame {
    Reply(u64, Result<Reply, String>),
    Snapshot(u64, Snapshot),
    Event(u64, Envelope),
    /// The guest fell too far behind, and must subscribe again.
    Dropped(u64),
    /// The owner is leaving, and has not taken up any request that it has not answered.
    Farewell,
}

pub struct Reader(FramedRead<OwnedReadHalf, LinesCodec>);

impl Reader {
    /// `None` once the other end is gone or makes no sense. Nothing is lost if the wait is given up.
    pub async fn next<T: DeserializeOwned>(&mut self) -> Option<T> {
        serde_json::from_str(&self.0.next().await?.ok()?).ok()
    }
}

/// Lines wait here until the other end reads them, so that sending never blocks.
pub struct Writer {
    socket: OwnedWriteHalf,
    waiting: bytes::BytesMut,
}

impl Writer {
    pub fn push(&mut self, value: &impl Serialize) -> Result<()> {
        self.waiting.extend_from_slice(&serde_json::to_vec(value)?);
        self.waiting.extend_from_slice(b"\n");
        Ok(())
    }

    pub fn backlog(&self) -> usize {
        self.waiting.len()
    }

    /// Nothing is lost if the wait is given up.
    pub async fn flush(&mut self) -> Result<()> {
        self.socket.write_all_buf(&mut self.waiting).await?;
        self.waiting = bytes::BytesMut::new();
        Ok(())
    }

    pub async fn send(&mut self, value: &impl Serialize) -> Result<()> {
        self.push(value)?;
        self.flush().await
    }

    pub async fn greet(&mut self, body: impl Serialize) -> Result<()> {
        self.send(&Greeting { version: VERSION.to_owned(), body: serde_json::to_value(body)? }).await
    }
}

pub fn split(socket: UnixStream) -> (Reader, Writer) {
    let (incoming, socket) = socket.into_split();
    let lines = FramedRead::new(incoming, LinesCodec::new_with_max_length(LONGEST_LINE));
    (Reader(lines), Writer { socket, waiting: bytes::BytesMut::new() })
}

/// Greets the owner at `socket`, and gives its answer. `None` if nobody is there.
pub async fn call(socket: &Path, purpose: Purpose) -> Option<(Greeting, Reader, Writer)> {
    let (mut reader, mut writer) = split(UnixStream::connect(socket).await.ok()?);
    writer.greet(purpose).await.ok()?;
    Some((reader.next().await?, reader, writer))
}

impl Greeting {
    pub fn open<T: DeserializeOwned>(self) -> Result<T> {
        ensure!(self.version == VERSION, "it is version {}, and this one is {VERSION}", self.version);
        serde_json::from_value(self.body).context("it is another build of pim")
    }
}
