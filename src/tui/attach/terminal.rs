//! Reads the clipboard through the terminal, which is the only way to it over SSH.

use std::cell::Cell;
use std::rc::Rc;
use std::time::Duration;

use anyhow::{Result, bail, ensure};
use tokio::sync::mpsc;
use tokio::task::spawn_blocking;
use tokio::time::{Instant, sleep, timeout_at};

use crate::os::clipboard::kitty::{LISTING, Packet, Query, Status};
use crate::os::clipboard::{Held, Wanted};
use crate::os::{Env, tmux};
use crate::render::image::MOST_SOURCE_BYTES;
use crate::tui::Waker;
use crate::tui::app::Effect;
use crate::tui::context::Request;

const IMAGE_TYPES: [&str; 4] = ["image/png", "image/jpeg", "image/gif", "image/webp"];
const TEXT_TYPE: &str = "text/plain";

/// The list of types needs nobody's permission, so a terminal that does not send it cannot.
const LISTING_TIME: Duration = Duration::from_secs(4);
const PERMISSION_TIME: Duration = Duration::from_secs(120);
const STALL_TIME: Duration = Duration::from_secs(10);
/// kitty queues a whole reply at once, so an Esc pressed meanwhile comes after it, and tmux may hold that for half a
/// second. A reply that took long enough for someone to cancel it waits for such a key.
const CANCELLABLE_FROM: Duration = Duration::from_millis(400);
const LATE_KEY_TIME: Duration = Duration::from_millis(800);
const BUSY_PAUSE: Duration = Duration::from_millis(200);
const BUSY_TRIES: usize = 5;

const ALWAYS_ALLOW: &str = "add `read-clipboard` to kitty's `clipboard_control`";
const PASSTHROUGH: &str = "`set -g allow-passthrough on`";

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Stage {
    #[default]
    Local,
    Listing,
    AwaitingPermission,
    /// With the bytes so far.
    Receiving(usize),
}

pub struct Terminal {
    pub packets: mpsc::UnboundedReceiver<Packet>,
    pub stage: Rc<Cell<Stage>>,
    pub waker: Waker,
    pub env: Env,
}

impl Terminal {
    pub async fn read(&mut self, wanted: Wanted) -> Result<Held> {
        let env = self.env.clone();
        let is_blocked = spawn_blocking(move || tmux::blocks_passthrough(&env)).await?;
        ensure!(!is_blocked, "tmux blocks the clipboard. Add {PASSTHROUGH} to tmux.conf and reload it.");

        let listing = String::from_utf8_lossy(&self.ask(LISTING).await?).into_owned();
        let offers = |mime_type: &&str| listing.split_whitespace().any(|offered| offered == *mime_type);
        let held = if let Some(mime_type) = IMAGE_TYPES.into_iter().find(offers).filter(|_| wanted != Wanted::Text) {
            Held::Image(self.ask(mime_type).await?)
        } else if wanted != Wanted::Image && offers(&TEXT_TYPE) {
            Held::Text(String::from_utf8_lossy(&self.ask(TEXT_TYPE).await?).into_owned())
        } else if let Some(other) = listing.split_whitespace().find(|offered| offered.starts_with("image/"))
            && wanted != Wanted::Text
        {
            bail!("The clipboard holds {other}. Copy the image as PNG, JPEG, GIF or WebP.");
        } else {
            Held::Nothing
        };
        self.stage.set(Stage::Local);
        Ok(held)
    }

    async fn ask(&mut self, mime_type: &str) -> Result<Vec<u8>> {
        for _ in 0..BUSY_TRIES {
            match self.ask_once(mime_type).await? {
                Some(bytes) => return Ok(bytes),
                None => sleep(BUSY_PAUSE).await,
            }
        }
        bail!("The terminal's clipboard is busy. Try again in a moment.")
    }

    /// `None` if the clipboard is busy.
    async fn ask_once(&mut self, mime_type: &str) -> Result<Option<Vec<u8>>> {
        let query = Query::new(mime_type, tmux::is_inside(&self.env));
        let (id, is_listing) = (query.id.clone(), mime_type == LISTING);
        self.waker.run(|cx| cx.requests.push_back(Request::Effect(Effect::Query(query))));
        self.stage.set(if is_listing { Stage::Listing } else { Stage::AwaitingPermission });
        let mut deadline = Instant::now() + if is_listing { LISTING_TIME } else { PERMISSION_TIME };
        let (mut bytes, mut began) = (Vec::new(), None);
        loop {
            let Ok(Some(packet)) = timeout_at(deadline, self.packets.recv()).await else { bail!(self.why_silent()) };
            // The rest of an earlier reply comes first, and shows that the terminal is there.
            deadline = deadline.max(Instant::now() + STALL_TIME);
            match packet.status {
                _ if packet.id != id => continue,
                Status::Begun => began = Some(Instant::now()),
                Status::Data(more) if began.is_some() => bytes.extend(more),
                Status::Done if began.is_some() => {
                    if began.is_some_and(|began| began.elapsed() >= CANCELLABLE_FROM) {
                        sleep(LATE_KEY_TIME).await;
                    }
                    return Ok(Some(bytes));
                }
                Status::Data(_) | Status::Done | Status::Damaged => bail!(self.broken_off()),
                Status::Failed(code) if code == "EBUSY" => return Ok(None),
                Status::Failed(code) if code == "EPERM" => {
                    bail!("The terminal refused. Allow it when asked, or {ALWAYS_ALLOW}.")
                }
                Status::Failed(code) => bail!("The terminal cannot read the clipboard ({code}). Name a file instead."),
            }
            let limit = MOST_SOURCE_BYTES >> 20;
            ensure!(bytes.len() <= MOST_SOURCE_BYTES, "The clipboard holds over {limit} MiB. Copy something smaller.");
            deadline = Instant::now() + STALL_TIME;
            if !is_listing {
                self.stage.set(Stage::Receiving(bytes.len()));
            }
        }
    }

    fn why_silent(&self) -> String {
        let in_tmux = if tmux::is_inside(&self.env) { format!(", with {PASSTHROUGH} in tmux") } else { String::new() };
        match self.stage.get() {
            Stage::Local | Stage::Listing => format!(
                "The terminal does not answer for its clipboard; that needs kitty{in_tmux}. Paste text with the \
                 terminal's own key, or name a file."
            ),
            Stage::AwaitingPermission => format!("kitty's question got no answer. To skip it, {ALWAYS_ALLOW}."),
            Stage::Receiving(_) => self.broken_off(),
        }
    }

    fn broken_off(&self) -> String {
        let advice = if tmux::is_inside(&self.env) { ", and stay in this tmux pane until it ends" } else { "" };
        format!("The transfer from the clipboard broke off. Try again{advice}.")
    }
}
