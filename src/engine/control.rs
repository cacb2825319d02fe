//! The rest of [`Host`]: what it takes to drive a session from inside, as Pi's extensions do.

use std::collections::BTreeMap;
use std::sync::Arc;

use anyhow::{Result, ensure};
use serde_json::Value;

use super::handle::CLOSED;
use super::{Host, Toolbox, calls, dispatch, intake, summaries};
use crate::config::{Config, Options};
use crate::protocol::{
    Command, CompactionResult, Delivery, Disposition, Entry, EntryKind, Event, Input, Level, Reply, ToolCall,
    ToolOutput,
};
use crate::session::Session;

impl Host {
    /// Carries out a command at once. Unlike one sent through [`Self::session`], it waits for no feature to be ready.
    pub async fn command(&self, command: Command) -> Result<Reply> {
        dispatch::carry_out(&self.core, command).await
    }

    /// Sends a prompt as if from the user. Templates and skills are expanded only if asked.
    pub async fn prompt(&self, input: Input, when_busy: Option<Delivery>, expands: bool) -> Result<Disposition> {
        ensure!(!self.core.closing.is_cancelled(), CLOSED);
        intake::send(&self.core, input, when_busy, intake::Sender::Feature { expands }).await
    }

    /// Compacts at once, or during a run after the turn in progress. The run then goes on.
    pub async fn compact(&self, instructions: Option<&str>) -> Result<CompactionResult> {
        summaries::compact_soon(&self.core, instructions).await
    }

    /// Waits until no run or summary is in progress.
    pub async fn idle(&self) {
        let activity = || self.core.state().activity.clone();
        while let Some(activity) = activity() {
            activity.ended.cancelled().await;
        }
    }

    /// Lets the turn in progress be the last, although the model has not seen its tools' results.
    pub fn conclude(&self) {
        self.core.state().activity.iter_mut().for_each(|activity| activity.is_concluding = true);
    }

    /// Adds any entry to the current branch.
    pub fn store(&self, kind: EntryKind) -> Result<Arc<Entry>> {
        let mut state = self.core.state();
        let entry = state.store(kind)?;
        state.publish();
        Ok(entry)
    }

    /// Writes the session's file now, rather than with its first message.
    pub fn save(&self) -> Result<()> {
        self.core.state().session.save()
    }

    /// Lets `look` read the session's tree, under the session's lock.
    pub fn with_tree<T>(&self, look: impl FnOnce(&mut Session) -> T) -> T {
        look(&mut self.core.state().session)
    }

    pub fn emit(&self, event: Event) {
        self.core.state().emit(event);
    }

    /// Sends [`Event::Extension`].
    pub fn show(&self, method: &str, params: Value) {
        self.emit(Event::Extension { method: method.to_owned(), params: Arc::new(params) });
    }

    /// The tools that exist, whether or not the session may use them.
    pub fn every_tool(&self) -> Toolbox {
        self.core.parts.every_tool()
    }

    /// Runs a call that a tool makes. It passes the same hooks as the model's, and stays out of the transcript.
    pub async fn call_tool(&self, call: ToolCall) -> Result<ToolOutput> {
        calls::run_nested(&self.core, &call, &self.stopping()).await
    }

    /// Empty while there is no model.
    pub fn system_prompt(&self) -> Arc<str> {
        self.core.state().system_prompt()
    }

    /// Sets variables for the session's commands. `None` removes one.
    pub fn amend_env(&self, changes: BTreeMap<String, Option<String>>) {
        let mut state = self.core.state();
        for (name, value) in changes {
            let env = &mut Arc::make_mut(&mut state.config).env;
            match value {
                Some(value) => env.set(name, value),
                None => env.remove(&name),
            }
        }
    }

    /// Reads the configuration again, as if the command line had given `options`.
    pub fn set_options(&self, options: Options) {
        let mut state = self.core.state();
        let config = Config::load(state.config.cwd.clone(), state.config.env.clone(), options);
        if let Err(error) = state.reconfigure(Arc::new(config), &self.core.parts) {
            state.notify(Level::Warning, format!("{error:#}"));
        }
        state.publish();
    }
}
