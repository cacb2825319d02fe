//! A guest's end of the socket: a handle to a session in another process. It closes with the connection.
//!
//! A call that is dropped unanswered was never taken up.

use std::collections::HashMap;

use anyhow::{Context, Result, anyhow};
use tokio::sync::{mpsc, oneshot};

use super::wire::{Frame, Reader, Request, Writer};
use crate::engine::{Call, Events, SessionHandle, Subscriber};
use crate::protocol::{Reply, Snapshot};

pub fn handle(reader: Reader, writer: Writer) -> SessionHandle {
    let (handle, calls) = SessionHandle::channel();
    tokio::spawn(async move {
        let mut waiting = Waiting::default();
        // The handle is closed by the time that those who wait hear of it.
        if waiting.exchange(calls, reader, writer).await.is_err() {
            for answer in waiting.replies.into_values() {
                _ = answer.send(Err(anyhow!("The pim that ran this session ended before it answered.")));
            }
        }
    });
    handle
}

/// By the number of the request.
#[derive(Default)]
struct Waiting {
    replies: HashMap<u64, oneshot::Sender<Result<Reply>>>,
    snapshots: HashMap<u64, oneshot::Sender<(Snapshot, Events)>>,
    subscribers: HashMap<u64, Subscriber>,
}

impl Waiting {
    async fn exchange(
        &mut self,
        mut calls: mpsc::UnboundedReceiver<Call>,
        mut reader: Reader,
        mut writer: Writer,
    ) -> Result<()> {
        let mut can_write = true;
        for id in 0.. {
            tokio::select! {
                // What the owner sent before it left is still there to be read.
                written = writer.flush(), if writer.backlog() > 0 && can_write => can_write = written.is_ok(),
                call = calls.recv() => match call {
                    Some(call) => writer.push(&self.request(id, call))?,
                    None => break,
                },
                frame = reader.next() => match frame.context("gone")? {
                    Frame::Farewell => return Ok(()),
                    frame => if let Some(unwanted) = self.take(frame) {
                        writer.push(&Request::Unsubscribe(unwanted))?;
                    },
                },
            }
        }
        writer.flush().await
    }

    fn request(&mut self, id: u64, call: Call) -> Request {
        match call {
            Call::Command(command, answer) => {
                self.replies.insert(id, answer);
                Request::Command(id, command)
            }
            Call::Subscribe(answer) => {
                self.snapshots.insert(id, answer);
                Request::Subscribe(id)
            }
        }
    }

    /// Gives the number of a subscription that nobody reads any more.
    fn take(&mut self, frame: Frame) -> Option<u64> {
        match frame {
            Frame::Reply(id, reply) => _ = self.replies.remove(&id)?.send(reply.map_err(|error| anyhow!(error))),
            Frame::Snapshot(id, snapshot) => {
                let (subscriber, events) = Events::channel();
                _ = self.snapshots.remove(&id)?.send((snapshot, events));
                self.subscribers.insert(id, subscriber);
            }
            Frame::Event(id, envelope) => {
                if !self.subscribers.get(&id)?.send(envelope) {
                    return self.subscribers.remove(&id).map(|_| id);
                }
            }
            Frame::Dropped(id) => _ = self.subscribers.remove(&id),
            Frame::Farewell => {}
        }
        None
    }
}
