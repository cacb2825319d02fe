//! What a feature may add to a session, and where it may step in.

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use serde_json::Value;
use tokio_util::sync::CancellationToken;

use super::{Host, Tool, ToolContext, compaction};
use crate::config::Config;
use crate::llm::{Relay, Request};
use crate::protocol::{
    AssistantMessage, BashExecution, BranchSummary, Compaction, CompactionReason, Delivery, Event, FeatureInfo, Input,
    SlashCommand, ToolCall, ToolOutput,
};

/// Each session has its own instance. Hooks run in the order the features are listed, and only while it is on.
#[async_trait]
pub trait Feature: Send + Sync {
    /// Its key under `extensions.toggles`.
    fn name(&self) -> &str;

    /// A few words for the `/pim` list.
    fn summary(&self) -> &str;

    /// Whether it is on where the user has not said.
    fn availability(&self, _config: &Config) -> Availability {
        Availability::On
    }

    /// More lines for the `/pim` list, for parts of it that it turns on and off itself.
    fn switches(&self, _config: &Config) -> Vec<FeatureInfo> {
        Vec::new()
    }

    fn tools(&self) -> Vec<Arc<dyn Tool>> {
        Vec::new()
    }

    /// Reaches the models and renews the logins that pim cannot by itself. The first feature that has one is used.
    fn relay(&self) -> Option<Arc<dyn Relay>> {
        None
    }

    /// May take any tool away, or turn on one that neither the command line nor `/pim` has ruled out.
    fn wants_tool(&self, _tool: &dyn Tool) -> Option<bool> {
        None
    }

    fn commands(&self) -> Vec<SlashCommand> {
        Vec::new()
    }

    /// Runs one of [`Self::commands`], and gives Markdown to show.
    async fn run_command(&self, name: &str, _arguments: &str, _host: &Host) -> anyhow::Result<Option<String>> {
        anyhow::bail!("{} has no command /{name}.", self.name())
    }

    /// Added to the system prompt. A change costs the provider's cache.
    fn prompt_section(&self) -> Option<String> {
        None
    }

    /// The session has opened, moved to another branch or taken new settings, or the feature was turned on.
    /// It comes before the first frame, so anything slow belongs in a task.
    fn refresh(&self, _host: &Host) {}

    /// Prompts and commands wait for this, and an error refuses them. It is first called when a front end joins.
    async fn ready(&self, _host: &Host) -> anyhow::Result<()> {
        Ok(())
    }

    /// Answers `Command::Extension`, or leaves it to another.
    async fn serve(&self, _method: &str, _params: &Value, _host: &Host) -> Option<anyhow::Result<Value>> {
        None
    }

    /// Sees each event as it is sent, under the session's lock.
    fn observe(&self, _event: &Event) {}

    /// The feature was turned off, or the session is closing.
    async fn stop(&self, _host: &Host) {}

    /// May rewrite what the user sent, or keep it by returning `None`.
    async fn on_input(&self, input: Input, _queued_as: Option<Delivery>, _host: &Host) -> Option<Input> {
        Some(input)
    }

    /// A run is about to begin, with a prompt unless something queued starts it.
    async fn before_run(&self, _prompt: Option<&Input>, _host: &Host) {}

    /// May change what is sent. The session stays as it is.
    async fn before_request(&self, _request: &mut Request, _host: &Host) {}

    /// Whether [`Self::before_request`] sees the requests of subagents too.
    fn shapes_subagents(&self) -> bool {
        false
    }

    /// May change a reply before it is stored.
    async fn after_reply(&self, _reply: &mut AssistantMessage, _host: &Host) {}

    /// May change the arguments, or block the call with a reason for the model.
    ///
    /// This and [`Self::after_tool`] see subagents' calls too, several at once. Then [`Host::config`] is the
    /// subagent's, whose folder may differ, and the rest of `host` is this session's.
    async fn before_tool(&self, _call: &mut ToolCall, _host: &Host) -> Result<(), String> {
        Ok(())
    }

    /// May block a call, which no hook can change any more: this comes after every [`Self::before_tool`].
    async fn permit(
        &self,
        _tool: &Arc<dyn Tool>,
        _arguments: &Value,
        _context: &ToolContext,
        _host: &Host,
    ) -> Result<(), String> {
        Ok(())
    }

    async fn after_tool(&self, _call: &ToolCall, _output: &mut ToolOutput, _host: &Host) {}

    async fn turn_end(&self, _reply: &AssistantMessage, _timing: Timing, _host: &Host) {}

    /// The run is over, and front ends are about to hear so.
    async fn settled(&self, _host: &Host) {}

    async fn before_compact(
        &self,
        _plan: &compaction::Plan,
        _reason: CompactionReason,
        _instructions: Option<&str>,
        _host: &Host,
    ) -> Ruling<Compaction> {
        Ruling::Proceed
    }

    async fn before_navigate(
        &self,
        _target_id: &str,
        _summarize: bool,
        _instructions: Option<&str>,
        _host: &Host,
    ) -> Ruling<BranchSummary> {
        Ruling::Proceed
    }

    /// May run the user's own command in place of the shell.
    async fn run_shell(
        &self,
        _asked: &BashExecution,
        _cancel: &CancellationToken,
        _on_output: &mut (dyn for<'a> FnMut(&'a str) + Send),
        _host: &Host,
    ) -> Option<anyhow::Result<BashExecution>> {
        None
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Availability {
    /// Not listed in `/pim`, and cannot be turned off.
    Always,
    On,
    Off,
}

/// How long one request took.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Timing {
    /// From sending it to the first text, thinking or arguments.
    pub wait: Duration,
    /// From there to the end of the reply.
    pub decode: Duration,
}

/// A feature's say in a compaction or a move in the tree. The first that does not `Proceed` decides.
pub enum Ruling<T> {
    Proceed,
    Cancel,
    /// Leave things as they are. The user chose so, and needs no error.
    Stay,
    /// Use this summary, and ask the model for none.
    Instead(T),
}

#[derive(Debug, thiserror::Error)]
#[error("An extension cancelled this.")]
pub struct Vetoed;
