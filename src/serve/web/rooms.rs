//! The sessions that pages have open, and the list of all that they could.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use anyhow::{Context, Result};
use serde::Serialize;
use tokio::sync::{Notify, watch};
use tokio::task::spawn_blocking;

use super::digest;
use super::room::{Role, Room};
use crate::hub::{Opened, Target};
use crate::os::{Locked, paths};
use crate::render::text::{clip, one_line};
use crate::repo::fuzzy::Words;
use crate::serve::daemon::Daemon;
use crate::session::store::{self, SessionSummary};

/// Older sessions are found by searching.
const MOST_LISTED: usize = 150;
const TITLE_WIDTH: usize = 100;
const LIST_PAUSE: Duration = Duration::from_millis(300);

/// What a page calls a session. Only the end of its path counts, since links may lead to the rest.
pub fn key(file: &Path) -> String {
    digest(file.iter().rev().take(2).flat_map(|part| part.as_encoded_bytes()).copied().collect::<Vec<_>>(), 8)
}

#[derive(PartialEq, Serialize)]
pub struct Row {
    key: String,
    title: String,
    folder: String,
    /// In milliseconds since the epoch.
    modified: i64,
    running: bool,
    asking: bool,
}

pub struct Rooms {
    daemon: Daemon,
    open: Mutex<HashMap<String, Arc<Room>>>,
    stale: Notify,
    /// `None` while no page wants it.
    list: watch::Sender<Option<Vec<Row>>>,
}

impl Rooms {
    pub fn new(daemon: Daemon) -> Arc<Self> {
        Arc::new(Self { daemon, open: Mutex::default(), stale: Notify::new(), list: watch::Sender::new(None) })
    }

    fn open(&self) -> MutexGuard<'_, HashMap<String, Arc<Room>>> {
        self.open.locked()
    }

    pub async fn get(self: &Arc<Self>, wanted: &str) -> Result<Arc<Room>> {
        if let Some(room) = self.open().get(wanted) {
            return Ok(room.clone());
        }
        let is_wanted = |file: &PathBuf| key(file) == wanted;
        let mut file = self.daemon.live().borrow().iter().map(|live| live.file.clone()).find(is_wanted);
        if file.is_none() {
            file = self.summaries().await?.into_iter().map(|summary| summary.path).find(is_wanted);
        }
        let file = file.context("This session is gone. Pick another, or start a new one.")?;
        self.enter(self.daemon.hub.open(Target::File(file)).await?, Role::Main).await
    }

    pub async fn enter(self: &Arc<Self>, opened: Opened, role: Role) -> Result<Arc<Room>> {
        let (new, events) = Room::join(opened, role).await?;
        let room = self.open().entry(new.key.clone()).or_insert_with(|| new.clone()).clone();
        if Arc::ptr_eq(&room, &new) {
            let rooms = self.clone();
            tokio::spawn(async move {
                rooms.daemon.stopping.run_until_cancelled(new.keep(events, &rooms.stale)).await;
                rooms.open().remove(&new.key);
                new.ended.cancel();
            });
        }
        Ok(room)
    }

    pub fn watch_list(&self) -> watch::Receiver<Option<Vec<Row>>> {
        let mut list = self.list.subscribe();
        list.mark_changed();
        self.stale.notify_one();
        list
    }

    /// Reads the list again whenever a session starts or stops, while any page is open.
    pub async fn keep_list(&self) {
        let mut live = self.daemon.live();
        loop {
            tokio::select! {
                Ok(()) = live.changed() => {}
                () = self.stale.notified() => {}
            }
            let rows = if self.list.is_closed() { None } else { self.search("").await.ok() };
            self.list.send_if_modified(|list| std::mem::replace(list, rows) != *list);
            tokio::time::sleep(LIST_PAUSE).await;
        }
    }

    pub async fn search(&self, query: &str) -> Result<Vec<Row>> {
        let (summaries, words) = (self.summaries().await?, Words::new(query));
        let (live, home) = (self.daemon.live(), self.daemon.hub.config().env.home());
        let live: HashMap<_, _> = live.borrow().iter().map(|it| (key(&it.file), (it.running, it.asking))).collect();
        let row = |summary: SessionSummary| {
            let (key, folder) = (key(&summary.path), paths::with_tilde(&summary.cwd, &home));
            let title = summary.name.as_deref().unwrap_or(&summary.first_prompt);
            let (running, asking) = live.get(&key).copied().unwrap_or_default();
            words.all_in(&[title, &folder, &summary.first_prompt, &summary.last_reply]).then(|| {
                let title = clip(&one_line(title), TITLE_WIDTH).into_owned();
                Row { key, title, folder, modified: summary.modified.as_millisecond(), running, asking }
            })
        };
        Ok(summaries.into_iter().filter_map(row).take(MOST_LISTED).collect())
    }

    async fn summaries(&self) -> Result<Vec<SessionSummary>> {
        let config = self.daemon.hub.config();
        Ok(spawn_blocking(move || store::list_all(&config)).await?)
    }
}
