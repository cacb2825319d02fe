//! The channel that takes a session's events to one subscriber.

use std::ops::{Deref, DerefMut};
use std::sync::Arc;
use std::time::Instant;

use tokio::sync::{Notify, mpsc};
use tokio::time::timeout_at;

use crate::protocol::{Envelope, Event};

/// A session's events, in order. It ends when the session closes or changes its owner: subscribe again to tell which.
#[derive(Debug)]
pub struct Events {
    receiver: mpsc::UnboundedReceiver<Envelope>,
    run_ended: Arc<Notify>,
}

pub struct Subscriber {
    sender: mpsc::UnboundedSender<Envelope>,
    run_ended: Arc<Notify>,
}

impl Events {
    pub fn channel() -> (Subscriber, Self) {
        let ((sender, receiver), run_ended) = (mpsc::unbounded_channel(), Arc::new(Notify::new()));
        (Subscriber { sender, run_ended: run_ended.clone() }, Self { receiver, run_ended })
    }

    /// Lets events gather, rather than wake the reader one by one, until `deadline` or the end of a run.
    pub async fn gather(&self, deadline: Instant) {
        _ = timeout_at(deadline.into(), self.run_ended.notified()).await;
    }
}

impl Deref for Events {
    type Target = mpsc::UnboundedReceiver<Envelope>;

    fn deref(&self) -> &Self::Target {
        &self.receiver
    }
}

impl DerefMut for Events {
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.receiver
    }
}

impl Subscriber {
    /// Whether it is still read.
    pub fn send(&self, envelope: Envelope) -> bool {
        let ends_run = matches!(envelope.event, Event::AgentEnd { .. } | Event::AgentSettled { .. });
        let is_read = self.sender.send(envelope).is_ok();
        if ends_run {
            self.run_ended.notify_one();
        }
        is_read
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use futures_util::FutureExt;

    use super::*;

    #[tokio::test]
    async fn only_the_end_of_a_run_wakes_a_reader_that_lets_events_gather() {
        let (subscriber, events) = Events::channel();
        let send = |event| subscriber.send(Envelope { session_id: "a".into(), sequence: 0, event });
        let gather = || events.gather(Instant::now() + Duration::from_secs(3600)).now_or_never();
        assert!(send(Event::TurnStart));
        assert_eq!(gather(), None);
        assert!(send(Event::AgentSettled { aborted: false }));
        assert_eq!((gather(), events.len()), (Some(()), 2));
    }
}
