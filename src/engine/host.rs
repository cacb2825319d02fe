//! What features and tools may do to the session that they run in.

use std::sync::{Arc, Weak};

use anyhow::{Context, Result};
use serde_json::Value;
use tokio_util::sync::CancellationToken;

use super::core::Core;
use super::handle::CLOSED;
use super::{SessionHandle, questions, run};
use crate::config::Config;
use crate::protocol::{Answer, CustomMessage, Delivery, Entry, EntryKind, Level, Plan, Question, SessionState};

/// A feature keeps only a [`WeakHost`], since the session holds the feature.
///
/// The methods lock the session's state, so `Feature::tools`, `commands` and `prompt_section`, which run under that
/// lock, must not call them.
#[derive(Clone)]
pub struct Host(pub(super) Arc<Core>);

#[derive(Clone, Default)]
pub struct WeakHost(Weak<Core>);

impl WeakHost {
    pub fn upgrade(&self) -> Result<Host> {
        self.0.upgrade().map(Host).context(CLOSED)
    }
}

impl Host {
    pub fn downgrade(&self) -> WeakHost {
        WeakHost(Arc::downgrade(&self.0))
    }

    /// For the commands that a front end could send. While it is held, the session stays open.
    pub fn session(&self) -> SessionHandle {
        self.0.handle.upgrade().unwrap_or_else(|| SessionHandle::channel().0)
    }

    pub fn config(&self) -> Arc<Config> {
        self.0.state().config.clone()
    }

    pub fn state(&self) -> SessionState {
        self.0.state().describe()
    }

    /// Fires when the session begins to close.
    pub fn closing(&self) -> CancellationToken {
        self.0.closing.child_token()
    }

    /// Shows Markdown in every front end without storing it.
    pub fn notify(&self, level: Level, text: impl Into<String>) {
        self.0.state().notify(level, text);
    }

    /// Stores a feature's state on the current branch.
    pub fn remember(&self, custom_type: &str, data: Value) -> Result<Arc<Entry>> {
        self.0.state().store(EntryKind::Custom { custom_type: custom_type.to_owned(), data })
    }

    /// What was last stored under `custom_type` on the current branch.
    pub fn recall(&self, custom_type: &str) -> Option<Value> {
        self.0.state().session.last_custom(custom_type)
    }

    /// A few words that front ends keep in view, until `None` takes them away.
    pub fn set_status(&self, key: &str, text: Option<String>) {
        let mut state = self.0.state();
        match text {
            Some(text) => state.statuses.insert(key.to_owned(), text),
            None => state.statuses.remove(key),
        };
        state.publish();
    }

    pub fn set_plan(&self, plan: Option<Arc<Plan>>) {
        let mut state = self.0.state();
        state.plan = plan;
        state.publish();
    }

    /// Says that a feature's tools or prompt section have changed. It costs the provider's cache.
    pub fn refit(&self) {
        let mut state = self.0.state();
        state.equip(&self.0.parts);
        state.publish();
    }

    /// Waits for the user, where there is one; a scripted run answers no. Dropping the future withdraws the question.
    pub async fn ask(&self, question: Question) -> Answer {
        questions::ask(&self.0, question).await
    }

    /// Tells the model something between two turns. With `wake` it must answer, and an idle session starts a run.
    pub fn inform(&self, message: CustomMessage, wake: Option<Delivery>) -> Result<()> {
        let state = &mut *self.0.state();
        match &mut state.activity {
            None if wake.is_none() => return state.add_note(message).map(drop),
            None => {}
            Some(activity) => activity.is_awaited |= wake.is_some(),
        }
        state.queues.push_note(message, wake);
        if state.activity.is_none() && !self.0.closing.is_cancelled() {
            run::start(&self.0, state, None)?;
        }
        Ok(())
    }
}
