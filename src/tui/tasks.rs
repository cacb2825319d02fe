//! Work whose result is wanted on the UI thread.

use std::rc::Rc;

use futures_util::future::LocalBoxFuture;
use futures_util::stream::FuturesUnordered;
use futures_util::{FutureExt, StreamExt};
use tokio::sync::mpsc;
use tokio::task::JoinError;

use super::Context;

pub type Callback = Box<dyn FnOnce(&mut Context)>;
type SentCallback = Box<dyn FnOnce(&mut Context) + Send>;

/// Reaches the UI thread from any other.
#[derive(Clone)]
pub struct Waker(mpsc::UnboundedSender<SentCallback>);

impl Waker {
    /// Asks for a frame.
    pub fn wake(&self) {
        self.run(|_| {});
    }

    /// Runs `callback` on the UI thread, and draws a frame.
    pub fn run(&self, callback: impl FnOnce(&mut Context) + Send + 'static) {
        _ = self.0.send(Box::new(callback));
    }
}

pub struct Tasks {
    futures: FuturesUnordered<LocalBoxFuture<'static, Callback>>,
    /// Each unfinished thread holds a share.
    threads: Rc<()>,
    waker: Waker,
    woken: mpsc::UnboundedReceiver<SentCallback>,
}

impl Default for Tasks {
    fn default() -> Self {
        let (sender, woken) = mpsc::unbounded_channel();
        Self { futures: FuturesUnordered::new(), threads: Rc::default(), waker: Waker(sender), woken }
    }
}

impl Tasks {
    pub fn push(&mut self, future: LocalBoxFuture<'static, Callback>) {
        self.futures.push(future);
    }

    /// The thread starts when the future is first polled, which is after the input in hand has been dealt with.
    pub fn on_thread<T, F>(&self, work: F) -> impl Future<Output = Result<T, JoinError>> + use<T, F>
    where
        T: Send + 'static,
        F: FnOnce() -> T + Send + 'static,
    {
        let counted = self.threads.clone();
        async { tokio::task::spawn_blocking(work).await }.inspect(move |_| drop(counted))
    }

    /// Whether a thread's result is still to come.
    #[cfg(test)]
    pub fn waits_for_thread(&self) -> bool {
        Rc::strong_count(&self.threads) > 1
    }

    pub fn waker(&self) -> Waker {
        self.waker.clone()
    }

    /// The next result. Nothing is lost if the wait is given up.
    pub async fn next(&mut self) -> Callback {
        tokio::select! {
            biased;
            Some(callback) = self.futures.next() => callback,
            Some(callback) = self.woken.recv() => callback,
        }
    }
}
