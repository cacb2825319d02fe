//! Work whose result is wanted on the UI thread.

use futures_util::StreamExt;
use futures_util::future::LocalBoxFuture;
use futures_util::stream::FuturesUnordered;
use tokio::sync::mpsc;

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
    waker: Waker,
    woken: mpsc::UnboundedReceiver<SentCallback>,
}

impl Default for Tasks {
    fn default() -> Self {
        let (sender, woken) = mpsc::unbounded_channel();
        Self { futures: FuturesUnordered::new(), waker: Waker(sender), woken }
    }
}

impl Tasks {
    pub fn push(&mut self, future: impl Future<Output = Callback> + 'static) {
        self.futures.push(Box::pin(future));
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
