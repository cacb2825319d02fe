//! One session as the server holds it. Its events are folded once, however many pages show it.

use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::Result;
use tokio::sync::{Mutex, Notify, watch};
use tokio_util::sync::CancellationToken;

use super::rooms::key;
use crate::config::Trust;
use crate::engine::{Events, Toolbox};
use crate::hub::Opened;
use crate::protocol::{Event, Level, Message, Retry, SessionState, Snapshot, now_ms};
use crate::view::Transcript;

/// How long a session at rest stays loaded after the last page has left it.
const LINGER: Duration = Duration::from_secs(30 * 60);
/// The same for one that was only read. Each may have an extension host, so browsing must not pile them up.
const LINGER_IF_READ: Duration = Duration::from_secs(60);
/// The statuses that stand for work which would end with the session. An extension's may stay for good.
const WORK: [&str; 3] = ["jobs", "subagents", "bench"];
const UNTRUSTED: &str = "This folder is not trusted yet, so its own settings, prompts and skills are not loaded. To load \
                         them, run `pim` in it and choose **Trust this folder**, then start a new session here.";

#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    Main,
    /// It is only read, by the one page that asked for it.
    Subagent,
}

pub struct Room {
    role: Role,
    pub key: String,
    pub opened: Opened,
    pub scene: Arc<Mutex<Scene>>,
    /// Each page that shows the session holds a receiver.
    pub changed: watch::Sender<()>,
    pub ended: CancellationToken,
    /// Each page whose reader has left the end holds a share.
    pub reading_back: Arc<()>,
}

pub struct Scene {
    /// Block ids mean something only within one edition.
    pub edition: u32,
    pub transcript: Transcript,
    pub state: Arc<SessionState>,
    /// When the run began, and when the next attempt is due, in milliseconds since the epoch.
    pub since: Option<i64>,
    pub retry: Option<(i64, Retry)>,
    /// The key of the session that the work has moved to.
    pub successor: Option<String>,
    /// The prompt that the conversation has gone back to, for the draft.
    pub offer: Option<String>,
    /// Something has run in it, or a page has sent something.
    pub is_used: bool,
    /// What was queued when the last owner left, until something else is.
    pub dropped: Vec<String>,
}

impl Scene {
    fn new(snapshot: &Snapshot, tools: &Toolbox) -> Self {
        let transcript = Transcript::new(snapshot, tools.clone(), Instant::now());
        let asked = snapshot.recent.entries.iter().rev().find_map(|entry| match &**entry.message()? {
            Message::User(prompt) => Some(prompt.timestamp),
            _ => None,
        });
        let since = snapshot.state.running.then(|| asked.unwrap_or_else(now_ms));
        Self {
            edition: fastrand::u32(..),
            transcript,
            state: Arc::new(snapshot.state.clone()),
            since,
            retry: None,
            successor: None,
            offer: None,
            dropped: Vec::new(),
            // A blank session has no file to come back from.
            is_used: snapshot.state.running || asked.is_none(),
        }
    }

    /// How long it stays loaded with no page, or `None` while it is at work.
    fn linger(&self) -> Option<Duration> {
        let is_working = self.state.running || WORK.iter().any(|key| self.state.statuses.contains_key(*key));
        (!is_working).then_some(if self.is_used { LINGER } else { LINGER_IF_READ })
    }

    fn apply(&mut self, event: &Event) {
        self.transcript.apply(event, Instant::now());
        match event {
            Event::StateChanged { state } => self.state = state.clone(),
            Event::QueueUpdate(_) => self.dropped.clear(),
            Event::BranchChanged { .. } => (self.edition, self.offer) = (fastrand::u32(..), None),
            Event::Extension { method, params } if method == "offer_prompt" => {
                self.offer = params["text"].as_str().map(Into::into);
            }
            Event::HandedOver { to } => self.successor = to.file.as_deref().map(key),
            Event::AgentStart => {
                (self.since, self.is_used, self.offer) = (self.since.or_else(|| Some(now_ms())), true, None);
            }
            Event::AgentSettled { .. } => (self.since, self.retry) = (None, None),
            Event::AutoRetryStart(retry) | Event::SummarizationRetryScheduled(retry) => {
                self.retry = Some((now_ms().saturating_add_unsigned(retry.delay_ms), retry.clone()));
            }
            Event::TurnStart | Event::MessageStart { .. } | Event::SummarizationRetryFinished => self.retry = None,
            _ => {}
        }
    }
}

impl Room {
    pub async fn join(opened: Opened, role: Role) -> Result<(Arc<Self>, Events)> {
        let (snapshot, events) = opened.session.subscribe().await?;
        let mut scene = Scene::new(&snapshot, &opened.tools);
        let untrusted = (opened.config.trust == Trust::Undecided && role == Role::Main).then_some(UNTRUSTED);
        for warning in snapshot.warnings.iter().map(String::as_str).chain(untrusted) {
            scene.transcript.notice(Level::Warning, warning);
        }
        let state = &snapshot.state;
        let key = match role {
            Role::Main => key(state.file.as_deref().unwrap_or(state.header.id.as_ref())),
            Role::Subagent => uuid::Uuid::new_v4().to_string(),
        };
        let (scene, changed, ended) = (Arc::new(Mutex::new(scene)), watch::Sender::new(()), CancellationToken::new());
        Ok((Arc::new(Self { role, key, opened, scene, changed, ended, reading_back: Arc::default() }), events))
    }

    pub async fn change(&self, change: impl FnOnce(&mut Scene)) {
        change(&mut *self.scene.lock().await);
        self.changed.send_replace(());
    }

    pub async fn state(&self) -> Arc<SessionState> {
        self.scene.lock().await.state.clone()
    }

    fn needs_history(&self) -> bool {
        // Once a subagent has ended, it cannot be asked for its history again.
        Arc::strong_count(&self.reading_back) > 1 || (self.role == Role::Subagent && !self.changed.is_closed())
    }

    async fn deserted(&self) {
        loop {
            self.changed.closed().await;
            let linger = self.scene.lock().await.linger();
            tokio::time::sleep(linger.unwrap_or(LINGER)).await;
            if self.changed.is_closed() && self.scene.lock().await.linger() == linger {
                return;
            }
        }
    }

    /// Follows the session until it closes or nobody needs it. `listed` hears when its row may have changed.
    pub async fn keep(&self, mut events: Events, listed: &Notify) {
        loop {
            let (is_at_rest, mut batch) = (self.scene.lock().await.linger().is_some(), Vec::new());
            tokio::select! {
                _ = events.recv_many(&mut batch, usize::MAX) => {}
                () = self.deserted(), if is_at_rest => return,
            }
            if batch.is_empty() && self.role == Role::Subagent {
                return self.deserted().await;
            } else if batch.is_empty() {
                // The session has a new owner, or has closed.
                let Ok((snapshot, resumed)) = self.opened.session.subscribe().await else { return };
                events = resumed;
                self.change(|scene| {
                    let dropped = snapshot.dropped(&scene.state.queued);
                    *scene = Scene { is_used: scene.is_used, dropped, ..Scene::new(&snapshot, &self.opened.tools) }
                })
                .await;
            }
            self.change(|scene| {
                batch.iter().for_each(|envelope| scene.apply(&envelope.event));
                if batch.iter().any(|it| matches!(it.event, Event::CompactionEnd { .. })) && !self.needs_history() {
                    scene.transcript.forget_summarised();
                }
            })
            .await;
            let is_prompt =
                |event: &Event| matches!(event, Event::MessageEnd { message } if matches!(**message, Message::User(_)));
            if batch.iter().any(|envelope| is_prompt(&envelope.event)) {
                listed.notify_one();
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_work_keeps_a_session_loaded_with_no_page() {
        let linger = |status: &str, is_used| {
            let mut snapshot = Snapshot::default();
            snapshot.state.statuses.insert(status.into(), "shown".into());
            let mut scene = Scene { is_used, ..Scene::new(&snapshot, &Toolbox::default()) };
            scene.transcript.notice(Level::Info, "Not empty");
            scene.linger()
        };
        assert_eq!(linger("an-extension", true), Some(LINGER));
        assert_eq!(linger("an-extension", false), Some(LINGER_IF_READ));
        assert_eq!(linger("jobs", false), None);
    }
}
