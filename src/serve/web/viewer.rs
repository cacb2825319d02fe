//! What one page has of one session, and what it lacks.
//!
//! Nothing is queued for a page. When it can take more, it is sent the difference between what it has and the
//! scene as it is then. So a stalled page costs nothing, and misses nothing.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::Result;
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::sync::{Semaphore, mpsc};
use tokio::task::spawn_blocking;

use super::room::{Room, Scene};
use super::{blocks, status};
use crate::protocol::{Command, Level, Page};
use crate::render::html::Stream;
use crate::view::{Block, BlockId, Kind};

/// How many blocks a page gets when it opens a session, and each time it asks for more.
const PAGE: usize = 40;
const FRAME: Duration = Duration::from_millis(40);
/// Each render takes a thread, and each thread memory.
static RENDERERS: Semaphore = Semaphore::const_new(2);

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Wish {
    Earlier,
    /// The body of a folded call.
    Unfold {
        block: BlockId,
    },
    /// The reader has left the end, or has come back to it. While away, they keep the blocks that are summarised.
    Read {
        back: bool,
    },
}

/// What a page has already, when it comes back after losing its connection.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Place {
    edition: Option<u32>,
    first: Option<BlockId>,
    unfolded: BTreeSet<BlockId>,
    reads_back: bool,
}

#[derive(Default)]
struct Viewer {
    place: Place,
    sent: BTreeMap<BlockId, Sent>,
    status: Value,
    /// Some streaming text was kept for a later update.
    is_behind: bool,
}

struct Sent {
    stamp: Stamp,
    stream: Option<Box<Stream>>,
}

#[derive(Clone, Copy, PartialEq)]
struct Stamp {
    version: u64,
    /// The length of a text that is streaming.
    streamed: Option<usize>,
}

fn streaming_text(block: &Block) -> Option<&str> {
    match &block.kind {
        Kind::Reply { text, streaming: true } | Kind::Thinking { text, streaming: true } => Some(text),
        _ => None,
    }
}

/// Keeps a page up to date, with messages that carry `view`, until the session closes.
pub async fn serve(
    room: Arc<Room>,
    view: u64,
    place: Place,
    wishes: &mut mpsc::UnboundedReceiver<Wish>,
    page: &mpsc::Sender<String>,
) -> Result<()> {
    let mut _share = place.reads_back.then(|| room.reading_back.clone());
    let (mut viewer, mut changes) = (Viewer { place, ..Viewer::default() }, room.changed.subscribe());
    loop {
        let slot = page.reserve().await?;
        let (scene, renderer) = (room.scene.clone().lock_owned().await, RENDERERS.acquire().await?);
        changes.mark_unchanged();
        let home = room.opened.config.env.home();
        let (update, returned) = spawn_blocking(move || (viewer.update(&scene, &home), viewer)).await?;
        viewer = returned;
        drop(renderer);
        match update {
            Some(update) => slot.send(json!({ "type": "update", "view": view, "update": update }).to_string()),
            None => drop(slot),
        }
        tokio::time::sleep(FRAME).await;
        tokio::select! {
            () = room.ended.cancelled() => return Ok(()),
            changed = changes.changed() => changed?,
            () = std::future::ready(()), if viewer.is_behind => {}
            Some(wish) = wishes.recv() => match wish {
                Wish::Earlier => if let Err(error) = viewer.reach_back(&room).await {
                    room.change(|scene| scene.transcript.notice(Level::Error, &format!("{error:#}"))).await;
                },
                Wish::Unfold { block } => {
                    viewer.place.unfolded.insert(block);
                    viewer.sent.remove(&block);
                }
                Wish::Read { back } => _share = back.then(|| room.reading_back.clone()),
            },
        }
    }
}

impl Viewer {
    /// Where the page's first block is in the transcript.
    fn start(&self, scene: &Scene) -> usize {
        self.place.first.map_or(0, |first| scene.transcript.position(first).unwrap_or_else(|next| next))
    }

    async fn reach_back(&mut self, room: &Room) -> Result<()> {
        let mut scene = room.scene.lock().await;
        while let Some(before) = scene.transcript.earlier().filter(|_| self.start(&scene) < PAGE) {
            let history = Command::History { before: Some(before.to_owned()), limit: 3 * PAGE };
            let earlier: Page = room.opened.session.ask(history).await?;
            scene.transcript.prepend(&earlier);
        }
        let first = scene.transcript.blocks().get(self.start(&scene).saturating_sub(PAGE));
        self.place.first = first.map(|block| block.id);
        Ok(())
    }

    fn update(&mut self, scene: &Scene, home: &Path) -> Option<Value> {
        let (transcript, is_first) = (&scene.transcript, self.status.is_null());
        let is_new = self.place.edition != Some(scene.edition);
        if is_new {
            *self = Self { place: Place { edition: Some(scene.edition), ..Place::default() }, ..Self::default() };
        }
        if self.place.first.is_none() {
            let all = transcript.blocks();
            self.place.first = all.get(all.len().saturating_sub(PAGE)).map(|block| block.id);
        }
        self.is_behind = false;
        let start = self.start(scene);
        let blocks: Vec<Value> = transcript.blocks().range(start..).filter_map(|it| self.block(it, scene)).collect();
        let gone: Vec<BlockId> =
            self.sent.extract_if(.., |id, _| transcript.get(*id).is_none()).map(|it| it.0).collect();

        let mut status = status::describe(scene, home, &self.status);
        status["hasEarlier"] = (start > 0 || transcript.earlier().is_some()).into();
        let status = (status != self.status).then(|| {
            self.status.clone_from(&status);
            status
        });
        (status.is_some() || !blocks.is_empty() || !gone.is_empty()).then(|| {
            let is_whole = is_new || is_first;
            json!({ "edition": scene.edition, "whole": is_whole, "blocks": blocks, "gone": gone, "status": status })
        })
    }

    /// A streaming text comes as an empty frame, then as growth, and once more whole at its end.
    fn block(&mut self, block: &Block, scene: &Scene) -> Option<Value> {
        let text = streaming_text(block);
        let (stamp, known) =
            (Stamp { version: block.version, streamed: text.map(str::len) }, self.sent.get_mut(&block.id));
        if known.as_ref().is_some_and(|known| known.stamp == stamp) {
            return None;
        }
        let known = known.filter(|known| text.is_some() && known.stamp.version == stamp.version);
        if known.iter().flat_map(|known| &known.stream).any(|stream| stream.pace.is_resting(Instant::now())) {
            self.is_behind = true;
            return None;
        }
        let stream = known.and_then(|known| known.stream.take());
        let is_unfolded = self.place.unfolded.contains(&block.id);
        let html = stream.is_none().then(|| blocks::html(block, &scene.transcript, is_unfolded));
        let mut stream = text.map(|_| stream.unwrap_or_default());
        let growth = stream.as_mut().zip(text).map(|(stream, text)| stream.grow(text));
        self.sent.insert(block.id, Sent { stamp, stream });
        Some(json!({ "id": block.id, "html": html, "growth": growth }))
    }
}
