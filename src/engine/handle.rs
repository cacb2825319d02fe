//! A front end's hold on a session.

use anyhow::{Context, Result};
use tokio::sync::{mpsc, oneshot};

use super::Events;
use crate::protocol::{Command, Reply, Snapshot};

pub(super) const CLOSED: &str = "The session is closed.";

/// What a handle sends to whatever serves the session.
pub enum Call {
    Command(Command, oneshot::Sender<Result<Reply>>),
    Subscribe(oneshot::Sender<(Snapshot, Events)>),
}

/// Commands are taken up in the order they are sent. The session closes when its last handle is dropped.
#[derive(Clone, Debug)]
pub struct SessionHandle {
    calls: mpsc::UnboundedSender<Call>,
}

impl SessionHandle {
    /// A handle, and the end that its calls arrive at.
    pub fn channel() -> (Self, mpsc::UnboundedReceiver<Call>) {
        let (calls, receiver) = mpsc::unbounded_channel();
        (Self { calls }, receiver)
    }

    pub fn same_session(&self, other: &Self) -> bool {
        self.calls.same_channel(&other.calls)
    }

    pub fn downgrade(&self) -> WeakHandle {
        WeakHandle(self.calls.downgrade())
    }

    /// Sends `command` at once; the future gives the reply as the type that the command names.
    pub fn ask<T>(&self, command: Command) -> impl Future<Output = Result<T>> + Send + use<T>
    where
        T: TryFrom<Reply, Error = anyhow::Error>,
    {
        let reply = self.reply_to(command);
        async move { T::try_from(reply.await?) }
    }

    pub fn reply_to(&self, command: Command) -> impl Future<Output = Result<Reply>> + Send + use<> {
        let (answer, reply) = oneshot::channel();
        self.pass(Call::Command(command, answer));
        async move { reply.await.ok().context(CLOSED)? }
    }

    /// For whatever stands between a front end and the session.
    pub fn pass(&self, call: Call) {
        _ = self.calls.send(call);
    }

    /// Waits until the session takes no more calls.
    pub async fn closed(&self) {
        self.calls.closed().await;
    }

    /// [`Self::ask`] for the commands that answer nothing.
    pub fn tell(&self, command: Command) -> impl Future<Output = Result<()>> + Send + use<> {
        self.ask(command)
    }

    /// The session as it is now, and every event from that moment on.
    pub async fn subscribe(&self) -> Result<(Snapshot, Events)> {
        loop {
            let (answer, reply) = oneshot::channel();
            self.pass(Call::Subscribe(answer));
            if let Ok(subscribed) = reply.await {
                return Ok(subscribed);
            }
            // The owner changed meanwhile, or this says what is wrong.
            self.reply_to(Command::State).await?;
        }
    }
}

/// A handle that does not keep its session open.
#[derive(Clone, Debug)]
pub struct WeakHandle(mpsc::WeakUnboundedSender<Call>);

impl WeakHandle {
    pub fn upgrade(&self) -> Option<SessionHandle> {
        self.0.upgrade().filter(|calls| !calls.is_closed()).map(|calls| SessionHandle { calls })
    }
}
