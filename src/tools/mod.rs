//! The core tools.
//!
//! Each is a [`CoreTool`]: a table of parameters, from which `arguments` makes both the schema and the normaliser, a
//! function that runs it and one that makes its card. Files are opened and changed only through `disk`.

mod apply_patch;
pub(crate) mod arguments;
pub(crate) mod bash;
pub(crate) mod budget;
pub(crate) mod card;
pub(crate) mod diff;
pub(crate) mod disk;
mod edit;
mod indentation;
mod lines;
mod ls;
mod read;
pub(crate) mod search;
#[cfg(test)]
mod testing;
#[cfg(test)]
mod tests;
mod typography;
mod write;

use std::path::Path;
use std::sync::Arc;

use anyhow::{Result, bail};
use async_trait::async_trait;
use futures_util::future::BoxFuture;
use serde_json::Value;
use tokio_util::sync::CancellationToken;

use crate::engine::{Rehearsal, Tool, ToolContext};
use crate::protocol::{Model, ToolCard, ToolOutput, ToolSpec};
use arguments::Signature;
pub use bash::UserShell;
pub use bash::confined;
pub use card::Call;
use disk::Step;

/// Every core tool, in the order that the model is told of them.
pub fn all() -> Vec<Arc<dyn Tool>> {
    let tools = [
        bash::TOOL,
        read::TOOL,
        write::TOOL,
        edit::TOOL,
        apply_patch::TOOL,
        search::GLOB,
        search::GREP,
        search::FIND,
        ls::TOOL,
    ];
    tools.into_iter().map(|tool| Arc::new(tool) as Arc<dyn Tool>).collect()
}

/// A tool as a table. Features may write theirs so too, and keep their state in `Host::local`.
pub struct CoreTool {
    pub name: &'static str,
    pub summary: &'static str,
    pub description: &'static str,
    pub signature: Signature,
    pub offer: Offer,
    pub run: Run,
    pub card: fn(&Call) -> ToolCard,
}

/// When a model gets the tool.
pub enum Offer {
    ByDefault,
    OnRequest,
    /// Once it is loaded.
    Deferred,
    /// By default, as the tool that loads others.
    AsLoader,
    /// By default, unless the model is a subagent.
    NotToSubagents,
    /// In place of the named tool, for the models that prefer it.
    InsteadOf(&'static str, fn(&Model) -> bool),
}

type Planned = (Vec<Step>, ToolOutput);

/// How the tool runs. Work on files blocks, so it gets a thread of its own.
pub enum Run {
    Reads(fn(Value, &ToolContext) -> Result<ToolOutput>),
    Writes(fn(Value, &ToolContext) -> Result<ToolOutput>),
    /// Works out the steps and their report, and leaves the disk as it is.
    Edits(fn(Value, &ToolContext) -> Result<Planned>),
    Waits(fn(Value, &ToolContext) -> BoxFuture<'_, Result<ToolOutput>>),
    /// Waits, and only reads.
    Asks(fn(Value, &ToolContext) -> BoxFuture<'_, Result<ToolOutput>>),
    /// Waits, but beside its neighbours.
    Overlaps(fn(Value, &ToolContext) -> BoxFuture<'_, Result<ToolOutput>>),
}

#[async_trait]
impl Tool for CoreTool {
    fn name(&self) -> &str {
        self.name
    }

    fn summary(&self) -> &str {
        self.summary
    }

    fn spec(&self) -> ToolSpec {
        ToolSpec { name: self.name.into(), description: self.description.into(), parameters: self.signature.schema() }
    }

    fn on_by_default(&self) -> bool {
        !matches!(self.offer, Offer::OnRequest)
    }

    fn is_deferred(&self) -> bool {
        matches!(self.offer, Offer::Deferred)
    }

    fn is_loader(&self) -> bool {
        matches!(self.offer, Offer::AsLoader)
    }

    fn is_for_subagents(&self) -> bool {
        !matches!(self.offer, Offer::NotToSubagents)
    }

    fn runs_alone(&self) -> bool {
        matches!(self.run, Run::Writes(_) | Run::Edits(_) | Run::Waits(_))
    }

    fn is_read_only(&self) -> bool {
        matches!(self.run, Run::Reads(_) | Run::Asks(_))
    }

    fn variant_of(&self) -> Option<&str> {
        match self.offer {
            Offer::InsteadOf(tool, _) => Some(tool),
            _ => None,
        }
    }

    fn is_preferred_by(&self, model: &Model) -> bool {
        matches!(self.offer, Offer::InsteadOf(_, prefers) if prefers(model))
    }

    fn normalize(&self, arguments: Value) -> Result<Value, String> {
        self.signature.check(arguments)
    }

    fn rehearse(&self, arguments: &Value, context: &ToolContext) -> Option<Result<Rehearsal>> {
        let Run::Edits(plan) = self.run else { return None };
        let rehearsal = |(steps, output): (Vec<Step>, _)| Rehearsal {
            files: steps.into_iter().flat_map(Step::files).collect(),
            output,
        };
        Some(plan(arguments.clone(), context).map(rehearsal))
    }

    async fn run(&self, arguments: Value, context: &ToolContext) -> Result<ToolOutput> {
        stop_if_cancelled(&context.cancel)?;
        // Again, since a hook may have changed them.
        let arguments = self.normalize(arguments).map_err(anyhow::Error::msg)?;
        match self.run {
            Run::Waits(run) | Run::Asks(run) | Run::Overlaps(run) => run(arguments, context).await,
            Run::Edits(plan) => {
                let context = context.clone();
                tokio::task::spawn_blocking(move || disk::change(&context.cancel, || plan(arguments, &context))).await?
            }
            Run::Reads(run) | Run::Writes(run) => {
                let context = context.clone();
                tokio::task::spawn_blocking(move || run(arguments, &context)).await?
            }
        }
    }

    fn card(&self, arguments: &Value, output: Option<&ToolOutput>, cwd: &Path) -> ToolCard {
        let (arguments, _) = self.signature.normalize(arguments.clone());
        (self.card)(&Call { arguments: Value::Object(arguments), output, cwd })
    }
}

fn stop_if_cancelled(cancel: &CancellationToken) -> Result<()> {
    if cancel.is_cancelled() {
        bail!("Aborted. Nothing was changed.");
    }
    Ok(())
}
