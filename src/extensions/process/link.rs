//! Calls between pim and the host, as JSON lines on three pipes. `js/rpc.mjs` is the other end.
//!
//! Either side sends `{id, method, params}` and gets `{id, result}` or `{id, error}`; without an id, nothing comes
//! back. `{cancel: id}` aborts a call. The host may send `{id, update}` before a result. For Pi's synchronous API it
//! sends `{blocking: true, method, params}`, and waits for the answer on the third pipe.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, Weak};
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail};
use async_trait::async_trait;
use futures_util::{FutureExt, StreamExt};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use serde_json::{Value, json};
use tokio::io::AsyncWriteExt;
use tokio::net::unix::pipe::{Receiver, Sender};
use tokio::sync::{Notify, mpsc};
use tokio::time::{sleep, timeout};
use tokio_util::codec::{FramedRead, LinesCodec};
use tokio_util::sync::CancellationToken;

use super::pty::Pty;
use crate::os::Locked;
use crate::os::process::{Child, Ending};
use crate::protocol::surrogates;

/// `rpc.mjs` refuses to send a longer one.
const LONGEST_LINE: usize = 256 << 20;
const ENDED: &str = "The extension host has stopped.";
/// How long a call is out before the host is pinged, and how long the ping may take.
const HEARTBEAT: Duration = Duration::from_secs(1);

/// Answers the host. A call runs in the order sent up to its first wait, and is dropped if the host cancels it.
///
/// The host stands still during a blocking call, so one of those must never wait for the host.
#[async_trait]
pub trait Handler: Send + Sync {
    async fn handle(&self, method: &str, params: Value) -> Result<Value>;
}

/// For a host that is only called, and has nothing to ask.
pub struct Unattended;

#[async_trait]
impl Handler for Unattended {
    async fn handle(&self, method: &str, _: Value) -> Result<Value> {
        bail!("There is no session to answer {method}.")
    }
}

pub struct Link {
    /// The host has one if the session began in a terminal.
    pub pty: OnceLock<Arc<Pty>>,
    child: Child,
    input: mpsc::UnboundedSender<Vec<u8>>,
    replies: mpsc::UnboundedSender<Vec<u8>>,
    calls: Mutex<Calls>,
    called: Notify,
    ended: CancellationToken,
}

struct Calls {
    handler: Arc<dyn Handler>,
    last_id: u64,
    ours: HashMap<u64, mpsc::UnboundedSender<Incoming>>,
    theirs: HashMap<u64, CancellationToken>,
}

/// The values stay raw, so that one that cannot be read fails its own call and no other.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Incoming {
    id: Option<u64>,
    method: Option<String>,
    params: Option<Box<RawValue>>,
    blocking: bool,
    cancel: Option<u64>,
    update: Option<Box<RawValue>>,
    result: Option<Box<RawValue>>,
    error: Option<String>,
}

fn parse<T: DeserializeOwned>(raw: Option<&RawValue>) -> serde_json::Result<T> {
    serde_json::from_str(raw.map_or("null", RawValue::get))
}

impl Link {
    pub(super) fn new(
        child: Child,
        input: Sender,
        replies: Sender,
        output: Receiver,
        handler: Arc<dyn Handler>,
    ) -> Arc<Self> {
        let calls = Mutex::new(Calls { handler, last_id: 0, ours: HashMap::new(), theirs: HashMap::new() });
        let (pty, called, ended) = Default::default();
        let link = Arc::new(Self { pty, child, input: writer(input), replies: writer(replies), calls, called, ended });
        tokio::spawn(read(Arc::downgrade(&link), output, link.ended.clone()));
        link
    }

    fn calls(&self) -> MutexGuard<'_, Calls> {
        self.calls.locked()
    }

    pub(super) fn handler(&self) -> Arc<dyn Handler> {
        self.calls().handler.clone()
    }

    pub fn set_handler(&self, handler: Arc<dyn Handler>) {
        self.calls().handler = handler;
    }

    /// Sends a notification.
    pub fn tell(&self, method: &str, params: impl Serialize) {
        self.request(None, method, params);
    }

    /// Dropping the future aborts the method's signal.
    pub async fn call<T: DeserializeOwned>(&self, method: &str, params: impl Serialize) -> Result<T> {
        self.stream(method, params, &CancellationToken::new(), |_: Value| {}).await
    }

    /// [`Self::call`] with updates. `cancel` aborts the method's signal, and the method still answers.
    pub async fn stream<T: DeserializeOwned, U: DeserializeOwned>(
        &self,
        method: &str,
        params: impl Serialize,
        cancel: &CancellationToken,
        mut on_update: impl FnMut(U),
    ) -> Result<T> {
        let (sender, mut answers) = mpsc::unbounded_channel();
        let call = {
            let mut calls = self.calls();
            calls.last_id += 1;
            let id = calls.last_id;
            calls.ours.insert(id, sender);
            Outstanding { link: self, id }
        };
        self.request(Some(call.id), method, params);
        self.called.notify_one();
        let mut is_cancelled = false;
        loop {
            tokio::select! {
                biased;
                Some(answer) = answers.recv() => match answer {
                    Incoming { update: Some(update), .. } => parse(Some(&update)).into_iter().for_each(&mut on_update),
                    Incoming { error: Some(error), .. } => bail!(error),
                    Incoming { result, .. } => {
                        return parse(result.as_deref()).with_context(|| format!("The answer to {method} is not valid"));
                    }
                },
                () = self.ended.cancelled() => bail!(ENDED),
                () = cancel.cancelled(), if !is_cancelled => {
                    is_cancelled = true;
                    send(&self.input, &json!({ "cancel": call.id }));
                }
            }
        }
    }

    fn request(&self, id: Option<u64>, method: &str, params: impl Serialize) {
        #[derive(Serialize)]
        struct Request<'a, P> {
            id: Option<u64>,
            method: &'a str,
            params: P,
        }
        send(&self.input, &Request { id, method, params });
    }

    /// Waits until a call is held up because the host's thread is blocked. Nothing is sent while no call is out.
    pub async fn stalled(&self) {
        loop {
            while self.calls().ours.is_empty() {
                self.called.notified().await;
            }
            sleep(HEARTBEAT).await;
            if !self.calls().ours.is_empty()
                && timeout(HEARTBEAT, self.responsive()).await.is_err()
                && !self.has_lent_pty()
            {
                return;
            }
        }
    }

    /// The host is then expected to block, on the program that the user is in.
    fn has_lent_pty(&self) -> bool {
        self.pty.get().is_some_and(|pty| pty.is_lent())
    }

    /// Waits until the host answers, or has ended.
    pub async fn responsive(&self) {
        _ = self.call::<Value>("ping", ()).await;
    }

    pub fn has_ended(&self) -> bool {
        self.ended.is_cancelled()
    }

    pub async fn ended(&self) -> Ending {
        self.ended.cancelled().await;
        self.child.stop().await
    }

    /// Closes the host's input, on which it leaves, and kills it if it does not.
    pub async fn stop(&self) {
        _ = self.input.send(Vec::new());
        self.child.stop().await;
        self.ended.cancel();
    }

    fn receive(self: Arc<Self>, mut message: Incoming) {
        let mut calls = self.calls();
        let Some(method) = message.method.take() else {
            match (message.cancel, message.id) {
                (Some(id), _) => calls.theirs.get(&id).into_iter().for_each(CancellationToken::cancel),
                (_, Some(id)) if message.update.is_some() => {
                    _ = calls.ours.get(&id).map(|call| call.send(message).ok())
                }
                (_, Some(id)) => _ = calls.ours.remove(&id).map(|call| call.send(message).ok()),
                _ => {}
            }
            return;
        };
        let Incoming { id, params, blocking, .. } = message;
        let (handler, cancel) = (calls.handler.clone(), self.ended.child_token());
        calls.theirs.extend(id.map(|id| (id, cancel.clone())));
        drop(calls);
        let link = Arc::downgrade(&self);
        let mut work = Box::pin(async move {
            let handled = async { handler.handle(&method, parse(params.as_deref())?).await };
            let outcome = cancel.run_until_cancelled(handled).await.unwrap_or_else(|| Err(anyhow!("Aborted.")));
            let Some(link) = link.upgrade().filter(|_| blocking || id.is_some()) else { return };
            id.and_then(|id| link.calls().theirs.remove(&id));
            let answer = match outcome {
                Ok(result) => json!({ "id": id, "result": result }),
                Err(error) => json!({ "id": id, "error": format!("{error:#}") }),
            };
            send(if blocking { &link.replies } else { &link.input }, &answer);
        });
        if (&mut work).now_or_never().is_none() {
            tokio::spawn(work);
        }
    }
}

/// Tells the host when nobody waits for a call any more.
struct Outstanding<'a> {
    link: &'a Link,
    id: u64,
}

impl Drop for Outstanding<'_> {
    fn drop(&mut self) {
        if self.link.calls().ours.remove(&self.id).is_some() {
            send(&self.link.input, &json!({ "cancel": self.id }));
        }
    }
}

fn send(pipe: &mpsc::UnboundedSender<Vec<u8>>, message: &impl Serialize) {
    if let Ok(mut line) = serde_json::to_vec(message) {
        line.push(b'\n');
        _ = pipe.send(line);
    }
}

/// Writes what it is sent. Nothing, rather than a line, closes the pipe.
fn writer(mut pipe: Sender) -> mpsc::UnboundedSender<Vec<u8>> {
    let (sender, mut lines) = mpsc::unbounded_channel::<Vec<u8>>();
    tokio::spawn(async move {
        while let Some(line) = lines.recv().await
            && !line.is_empty()
            && pipe.write_all(&line).await.is_ok()
        {}
    });
    sender
}

async fn read(link: Weak<Link>, output: Receiver, ended: CancellationToken) {
    let _ended = ended.drop_guard();
    let mut lines = FramedRead::new(output, LinesCodec::new_with_max_length(LONGEST_LINE));
    while let Some(Ok(line)) = lines.next().await
        && let Some(link) = link.upgrade()
    {
        link.receive(surrogates::parse(&line).unwrap_or_default());
    }
}
