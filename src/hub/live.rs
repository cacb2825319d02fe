//! The sessions that are open now, in any process, kept up to date without polling.

use std::collections::HashSet;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, Result};
use notify::{EventKindMask, RecommendedWatcher, RecursiveMode, Watcher};
use serde::{Deserialize, Serialize};
use tokio::sync::{Notify, watch};
use tokio::task::JoinSet;

use super::Hub;
use super::ownership::{self, Record};
use super::wire::{self, Purpose};
use crate::engine::SessionHandle;
use crate::os::files::create_private_dir;
use crate::protocol::{Event, SessionState};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Live {
    /// A session with no message yet has nothing there, but can be opened by it all the same.
    pub file: PathBuf,
    pub id: String,
    pub cwd: PathBuf,
    pub name: Option<String>,
    /// The owner's.
    pub pid: u32,
    pub running: bool,
    /// A question waits for an answer.
    pub asking: bool,
}

impl Live {
    fn of(state: &SessionState) -> Self {
        Self {
            file: state.file.clone().unwrap_or_default(),
            id: state.header.id.clone(),
            cwd: state.cwd.clone(),
            name: state.name.clone(),
            pid: std::process::id(),
            running: state.is_working(),
            asking: !state.questions.is_empty(),
        }
    }
}

/// Follows one session until it closes, without holding it open.
pub async fn follow(session: SessionHandle) -> Result<watch::Receiver<Live>> {
    let (snapshot, mut events) = session.subscribe().await?;
    let (sender, latest) = watch::channel(Live::of(&snapshot.state));
    tokio::spawn(async move {
        while let Some(envelope) = events.recv().await.filter(|_| !sender.is_closed()) {
            if let Event::StateChanged { state } = envelope.event {
                let now = Live::of(&state);
                sender.send_if_modified(|known| std::mem::replace(known, now.clone()) != now);
            }
        }
    });
    Ok(latest)
}

impl Hub {
    /// Every open session that has a file. The list fills within moments, and is kept while a receiver lives.
    pub fn live(&self) -> Result<watch::Receiver<Vec<Live>>> {
        let (folder, changed) = (ownership::folder(&self.config.pim_dir), Arc::new(Notify::new()));
        let cannot = || format!("Cannot watch {} for open sessions", folder.display());
        create_private_dir(&folder).with_context(cannot)?;
        let (wake, writes) = (changed.clone(), notify::Config::default().with_event_kinds(EventKindMask::CORE));
        let mut watcher = RecommendedWatcher::new(move |_| wake.notify_one(), writes).with_context(cannot)?;
        watcher.watch(&folder, RecursiveMode::NonRecursive).with_context(cannot)?;

        let (list, receiver) = watch::channel(Vec::new());
        tokio::spawn(async move {
            let (_watcher, mut followers, mut known) = (watcher, JoinSet::new(), HashSet::new());
            loop {
                let records: HashSet<Record> = ownership::records(&folder).collect();
                for record in records.difference(&known) {
                    followers.spawn(list_while_open(record.socket.clone(), list.clone()));
                }
                known = records;
                while followers.try_join_next().is_some() {}
                tokio::select! {
                    () = changed.notified() => {}
                    () = list.closed() => return,
                }
            }
        });
        Ok(receiver)
    }
}

/// The connection ends with the session, even when its owner is killed.
async fn list_while_open(socket: PathBuf, list: watch::Sender<Vec<Live>>) {
    let Some((_, mut reader, _writer)) = wire::call(&socket, Purpose::Watch).await else { return };
    let mut last: Option<Live> = None;
    loop {
        let now: Option<Live> = reader.next().await;
        list.send_modify(|list| {
            if let Some(at) = list.iter().position(|live| Some(live) == last.as_ref()) {
                list.remove(at);
            }
            list.extend(now.clone());
        });
        last = now;
        if last.is_none() {
            return;
        }
    }
}
