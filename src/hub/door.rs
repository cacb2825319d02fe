//! The owner's end of a session's socket.

use std::collections::HashMap;
use std::sync::Arc;

use anyhow::{Context, Result};
use futures_util::stream::{self, AbortHandle, FuturesUnordered, SelectAll};
use futures_util::{StreamExt, TryFutureExt};
use tokio::net::{UnixListener, UnixStream};
use tokio::sync::oneshot;
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use super::terms::Terms;
use super::wire::{self, Frame, Greeting, PATIENCE, Purpose, Reader, Request, Writer};
use super::{lifetime, live};
use crate::engine::{Call, SessionHandle, WeakHandle};

/// How many bytes may wait for a guest that is not reading. Beyond that it loses its subscriptions.
const MOST_BACKLOG: usize = 8 << 20;

#[derive(Clone)]
pub struct Door {
    pub session: WeakHandle,
    pub terms: Arc<Terms>,
    pub released: CancellationToken,
    pub guests: Guests,
}

#[derive(Clone, Default)]
pub struct Guests {
    connections: TaskTracker,
    /// From here on their requests are left for the next owner.
    pub turned_away: CancellationToken,
}

impl Guests {
    /// Waits until they have been told that the session has closed.
    pub async fn see_off(&self) {
        self.connections.close();
        _ = timeout(PATIENCE / 10, self.connections.wait()).await;
    }
}

impl Door {
    pub async fn admit(self, listener: UnixListener) {
        while let Some(accepted) = self.released.run_until_cancelled(listener.accept()).await {
            match accepted {
                Ok((socket, _)) => _ = tokio::spawn(self.clone().receive(socket)),
                // Out of file descriptors, most likely.
                Err(_) => sleep(PATIENCE / 10).await,
            }
        }
    }

    async fn receive(self, socket: UnixStream) -> Result<()> {
        let (mut reader, mut writer) = wire::split(socket);
        let greeting: Greeting = timeout(PATIENCE, reader.next()).await?.context("no greeting")?;
        let session = self.session.upgrade().context("closing")?;
        writer.greet(&self.terms).await?;
        match greeting.open()? {
            Purpose::Attach => {
                _ = self.guests.connections.track_future(self.serve(&session, reader, writer)).await;
                if self.terms.is_served() {
                    lifetime::outlast(session).await;
                }
            }
            Purpose::Watch => {
                let mut latest = live::follow(session).await?;
                loop {
                    let now = latest.borrow_and_update().clone();
                    writer.send(&now).await?;
                    tokio::select! {
                        changed = latest.changed() => changed?,
                        _ = reader.next::<()>() => break,
                    }
                }
            }
        }
        Ok(())
    }

    async fn serve(&self, session: &SessionHandle, mut reader: Reader, mut writer: Writer) -> Result<()> {
        let (mut feeds, mut replies) = (SelectAll::new(), FuturesUnordered::new());
        let mut subscriptions: HashMap<u64, AbortHandle> = HashMap::new();
        loop {
            let backlog = writer.backlog();
            // Events come before replies, so that a guest hears what a command caused before its answer.
            tokio::select! {
                biased;
                written = writer.flush(), if backlog > 0 => written?,
                Some(frame) = feeds.next() => if backlog < MOST_BACKLOG {
                    writer.push(&frame)?;
                } else {
                    for (id, subscription) in subscriptions.drain() {
                        subscription.abort();
                        writer.push(&Frame::Dropped(id))?;
                    }
                },
                Some(frame) = replies.next() => if let Ok(frame) = frame { writer.push(&frame)? },
                () = self.released.cancelled(), if replies.is_empty() => {
                    return timeout(PATIENCE, writer.send(&Frame::Farewell)).await?;
                }
                request = reader.next(), if backlog < MOST_BACKLOG => match request.context("gone")? {
                    _ if self.guests.turned_away.is_cancelled() => {}
                    // A session that is closing answers neither of these.
                    Request::Command(id, command) => {
                        let (answer, reply) = oneshot::channel();
                        session.pass(Call::Command(command, answer));
                        replies.push(reply.map_ok(move |reply| Frame::Reply(id, reply.map_err(|error| format!("{error:#}")))));
                    }
                    Request::Subscribe(id) => if let Ok((snapshot, mut events)) = session.subscribe().await {
                        writer.push(&Frame::Snapshot(id, snapshot))?;
                        let events = stream::poll_fn(move |context| events.poll_recv(context));
                        let (feed, subscription) = stream::abortable(events.map(move |event| Frame::Event(id, event)));
                        feeds.push(feed.boxed());
                        subscriptions.insert(id, subscription);
                    },
                    Request::Unsubscribe(id) => subscriptions.remove(&id).iter().for_each(AbortHandle::abort),
                },
            }
        }
    }
}
