//! What the tasks of one session share.

use std::any::{Any, TypeId};
use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard};

use anyhow::{Result, bail};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use super::state::State;
use super::{Feature, Host, Parts, WeakHandle};
use crate::llm::models::Models;
use crate::os::Locked;

type Features = Arc<[Arc<dyn Feature>]>;

pub struct Core {
    state: Mutex<State>,
    pub parts: Parts,
    pub handle: WeakHandle,
    /// Keeps prompts in the order sent while hooks look at them.
    pub intake: tokio::sync::Mutex<()>,
    /// Keeps commands in the order sent while features get ready.
    readying: tokio::sync::Mutex<()>,
    /// Everything that may still write to the session.
    pub tasks: TaskTracker,
    /// The parent of every other token.
    pub closing: CancellationToken,
    /// See [`Host::local`].
    pub locals: Mutex<HashMap<TypeId, Arc<dyn Any + Send + Sync>>>,
}

/// The one thing that a session does with its model at a time: a run, or a summary.
#[derive(Clone, Default)]
pub struct Activity {
    pub is_run: bool,
    /// A front end's prompt began it.
    pub is_prompted: bool,
    /// A prompt was sent meanwhile, and waits in a queue.
    pub is_awaited: bool,
    /// It is to end after the turn in progress.
    pub is_suspending: bool,
    /// See [`Host::conclude`].
    pub is_concluding: bool,
    pub cancel: CancellationToken,
    pub ended: CancellationToken,
}

impl Core {
    pub fn new(state: State, parts: Parts, handle: WeakHandle) -> Self {
        let (intake, readying, tasks, closing, locals) = Default::default();
        Self { state: Mutex::new(state), parts, handle, intake, readying, tasks, closing, locals }
    }

    /// Never held across an `await`.
    pub fn state(&self) -> MutexGuard<'_, State> {
        self.state.locked()
    }

    pub fn models(&self) -> Arc<Models> {
        self.state().choice.models.clone()
    }

    /// The features that are on, and the host that their hooks get.
    pub fn hooks(self: &Arc<Self>) -> (Features, Host) {
        (self.state().kit.features.clone(), Host::new(self.clone()))
    }

    /// The features that see this session's tool calls: for a subagent, its parent's.
    pub fn guards(self: &Arc<Self>) -> Result<(Features, Host)> {
        let Some(parent) = &self.parts.parent else { return Ok(self.hooks()) };
        let (features, host) = parent.host.upgrade()?.core.hooks();
        Ok((features, Host { subagent: Some(self.clone()), ..host }))
    }

    pub async fn ready(self: &Arc<Self>) -> Result<()> {
        let _turn = self.readying.lock().await;
        let (features, host) = self.hooks();
        for feature in features.iter() {
            feature.ready(&host).await?;
        }
        Ok(())
    }

    /// Lets features catch up with a change of branch or settings, if there was one.
    pub async fn refresh_features(self: &Arc<Self>) {
        let Some(before) = self.state().unrefreshed.take() else { return };
        self.state().follow_branch(&self.parts);
        let (features, host) = self.hooks();
        features.iter().for_each(|feature| feature.refresh(&host));
        for feature in before.iter().filter(|was_on| !features.iter().any(|is_on| Arc::ptr_eq(was_on, is_on))) {
            feature.stop(&host).await;
        }
    }

    /// Claims the session until [`State::end_activity`].
    pub fn begin(&self, state: &mut State, is_run: bool) -> Result<CancellationToken> {
        if state.activity.is_some() {
            bail!("The agent is busy. Wait for it to finish, or stop it first.");
        }
        state.follow_file()?;
        let cancel = self.closing.child_token();
        state.activity = Some(Activity { is_run, cancel: cancel.clone(), ..Activity::default() });
        state.publish();
        Ok(cancel)
    }

    /// Stops the activity, and waits until it has ended.
    pub async fn abort(&self) {
        let activity = self.state().activity.clone();
        if let Some(activity) = activity {
            activity.cancel.cancel();
            activity.ended.cancelled().await;
        }
    }
}
