//! What features and tools may do to the session that they run in.

use std::any::TypeId;
use std::sync::{Arc, Weak};

use anyhow::{Context, Result};
use serde::de::DeserializeOwned;
use serde_json::Value;
use tokio_util::sync::CancellationToken;

use super::core::Core;
use super::handle::CLOSED;
use super::{SessionHandle, questions, run};
use crate::config::Config;
use crate::os::Locked;
use crate::protocol::{
    Answer, CustomMessage, Delivery, Entry, EntryKind, Form, Level, Plan, Question, Safety, SessionState, Subagent,
    Usage,
};

/// A feature keeps only a [`WeakHost`], since the session holds the feature.
///
/// The methods lock the session's state, so `Feature::tools`, `commands` and `prompt_section`, which run under that
/// lock, must not call them.
#[derive(Clone)]
pub struct Host {
    pub(super) core: Arc<Core>,
    /// The subagent whose call a hook is looking at.
    pub(super) subagent: Option<Arc<Core>>,
}

#[derive(Clone, Default)]
pub struct WeakHost(Weak<Core>);

impl WeakHost {
    pub fn upgrade(&self) -> Result<Host> {
        self.0.upgrade().map(Host::new).context(CLOSED)
    }
}

impl Host {
    pub(super) fn new(core: Arc<Core>) -> Self {
        Self { core, subagent: None }
    }

    /// The session that made the call in question.
    fn caller(&self) -> &Arc<Core> {
        self.subagent.as_ref().unwrap_or(&self.core)
    }

    pub fn downgrade(&self) -> WeakHost {
        WeakHost(Arc::downgrade(&self.core))
    }

    /// For the commands that a front end could send. While it is held, the session stays open.
    pub fn session(&self) -> SessionHandle {
        self.core.handle.upgrade().unwrap_or_else(|| SessionHandle::channel().0)
    }

    pub fn config(&self) -> Arc<Config> {
        self.caller().state().config.clone()
    }

    pub fn state(&self) -> SessionState {
        self.core.state().describe()
    }

    /// Fires when the session begins to close.
    pub fn closing(&self) -> CancellationToken {
        self.core.closing.child_token()
    }

    /// Fires when the present run is stopped, or the session begins to close.
    pub fn stopping(&self) -> CancellationToken {
        self.core.state().activity.as_ref().map_or(&self.core.closing, |activity| &activity.cancel).child_token()
    }

    /// Runs `work` beside the session, which does not close before it ends. So it must heed [`Self::closing`].
    pub fn spawn(&self, work: impl Future<Output = ()> + Send + 'static) {
        self.core.tasks.spawn(work);
    }

    /// This session's one value of a type. Subagents share their parent's tools, so that is where a tool keeps what
    /// each session must have to itself.
    pub fn local<T: Default + Send + Sync + 'static>(&self) -> Arc<T> {
        let mut locals = self.core.locals.locked();
        let value = locals.entry(TypeId::of::<T>()).or_insert_with(|| Arc::new(T::default()));
        value.clone().downcast().unwrap_or_default()
    }

    /// Shows Markdown in every front end without storing it.
    pub fn notify(&self, level: Level, text: impl Into<String>) {
        let host = self.parent().unwrap_or_else(|| self.clone());
        host.core.state().notify(level, host.attributed(text.into()));
    }

    /// Stores a feature's state on the current branch.
    pub fn remember(&self, custom_type: &str, data: Value) -> Result<Arc<Entry>> {
        self.core.state().store(EntryKind::Custom { custom_type: custom_type.to_owned(), data })
    }

    /// What was last stored under `custom_type` on the current branch, if it has the shape of a `T`.
    pub fn recall<T: DeserializeOwned>(&self, custom_type: &str) -> Option<T> {
        let stored = self.core.state().session.last_custom(custom_type)?;
        serde_json::from_value(stored).ok()
    }

    /// All that was stored under `custom_type` on the current branch, oldest first.
    pub fn recall_all(&self, custom_type: &str) -> Vec<Value> {
        self.core.state().session.all_custom(custom_type)
    }

    /// Adds model work done elsewhere to the session's cost.
    pub fn add_usage(&self, kind: &str, provider: &str, model: &str, usage: Usage) -> Result<()> {
        let mut state = self.core.state();
        state.store(EntryKind::Usage { kind: kind.into(), provider: provider.into(), model: model.into(), usage })?;
        state.publish();
        Ok(())
    }

    /// A few words that front ends keep in view, until `None` takes them away.
    pub fn set_status(&self, key: &str, text: Option<String>) {
        let mut state = self.core.state();
        match text {
            Some(text) => state.statuses.insert(key.to_owned(), text),
            None => state.statuses.remove(key),
        };
        state.publish();
    }

    pub fn set_plan(&self, plan: Option<Arc<Plan>>) {
        let mut state = self.core.state();
        state.plan = plan;
        state.publish();
    }

    /// For a subagent's call too it is this session's, so that a change reaches subagents at once.
    pub fn safety(&self) -> Safety {
        self.core.state().config.settings.safety
    }

    /// As if it had been given on the command line.
    pub fn set_safety(&self, safety: Safety) {
        let mut state = self.core.state();
        let config = Arc::make_mut(&mut state.config);
        (config.options.safety, config.settings.safety) = (Some(safety), safety);
        state.publish();
    }

    pub fn set_subagents(&self, subagents: Vec<Subagent>) {
        let mut state = self.core.state();
        state.subagents = Arc::new(subagents);
        state.publish();
    }

    /// Says that a feature's tools or prompt section have changed. It costs the provider's cache.
    pub fn refit(&self) {
        let mut state = self.core.state();
        state.equip(&self.core.parts);
        state.publish();
    }

    /// Waits for the user, where there is one; a scripted run answers no. Dropping the future withdraws the question.
    pub async fn ask(&self, question: Question) -> Answer {
        let host = self.parent().unwrap_or_else(|| self.clone());
        questions::ask(&host.core, Question { title: host.attributed(question.title), ..question }).await
    }

    /// [`Self::ask`] for one of `options`. Gives its index, unless the user declines.
    pub async fn choose(&self, title: String, detail: String, options: Vec<String>) -> Option<usize> {
        match self.ask(Question { title, detail, form: Form::Select { options }, ..Question::default() }).await {
            Answer::Chosen { index } => Some(index),
            _ => None,
        }
    }

    /// Tells the model something between two turns. With `wake` it must answer, and an idle session starts a run.
    pub fn inform(&self, message: CustomMessage, wake: Option<Delivery>) -> Result<()> {
        let core = self.caller();
        let state = &mut *core.state();
        match &mut state.activity {
            None if wake.is_none() => return state.add_note(message).map(drop),
            None => {}
            Some(activity) => activity.is_awaited |= wake.is_some(),
        }
        state.queues.push_note(message, wake);
        if state.activity.is_none() && !core.closing.is_cancelled() {
            run::start(core, state, None)?;
        }
        Ok(())
    }
}
