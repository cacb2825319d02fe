//! What the engine needs of a tool.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use async_trait::async_trait;
use serde_json::Value;
use tokio_util::sync::CancellationToken;

use super::WeakHost;
use crate::config::Config;
use crate::os::Env;
use crate::protocol::{BashExecution, CardBody, Model, ToolCall, ToolCard, ToolOutput, ToolSpec};

#[async_trait]
pub trait Tool: Send + Sync {
    fn name(&self) -> &str;

    /// A few words for the `/pim` list.
    fn summary(&self) -> &str;

    /// What the model is told. It must not vary between calls, or provider caches miss.
    fn spec(&self) -> ToolSpec;

    /// One that is not replaces the built-in tool of its name, and `defaultTools` does not leave it out.
    fn is_built_in(&self) -> bool {
        true
    }

    /// Whether the model gets it without the user asking.
    fn on_by_default(&self) -> bool {
        true
    }

    /// Whether it is left out of requests until `tool_search` or a call by its name loads it.
    fn is_deferred(&self) -> bool {
        false
    }

    /// Whether it loads deferred tools. In a session that has no such tool, all are declared.
    fn is_loader(&self) -> bool {
        false
    }

    /// Whether a subagent of the session gets it too.
    fn is_for_subagents(&self) -> bool {
        true
    }

    /// Such a call is dropped at once when the run is stopped.
    fn is_read_only(&self) -> bool {
        false
    }

    /// Whether a call waits for those before it, and holds up those after it.
    fn runs_alone(&self) -> bool {
        !self.is_read_only()
    }

    /// The tool whose job this one does in another way. Where both are allowed a model gets one, and excluding that
    /// tool excludes this one.
    fn variant_of(&self) -> Option<&str> {
        None
    }

    /// Whether `model` should get this variant in place of the tool it stands for.
    fn is_preferred_by(&self, _model: &Model) -> bool {
        false
    }

    /// Brings arguments to their declared names and types before any hook sees them, or says what is wrong.
    fn normalize(&self, arguments: Value) -> Result<Value, String> {
        Ok(arguments)
    }

    /// For a tool that only changes files, what a call would do, with nothing done. It blocks.
    fn rehearse(&self, _arguments: &Value, _context: &ToolContext) -> Option<anyhow::Result<Rehearsal>> {
        None
    }

    /// An error becomes a failed result with the error's text.
    async fn run(&self, arguments: Value, context: &ToolContext) -> anyhow::Result<ToolOutput>;

    /// `arguments` are as the model wrote them, and may be wrong. `output` may be partial, or written by Pi.
    fn card(&self, arguments: &Value, output: Option<&ToolOutput>, cwd: &Path) -> ToolCard;
}

pub struct Rehearsal {
    /// Each file with its new content, or none if it would be removed or take another's place.
    pub files: Vec<(PathBuf, Option<Vec<u8>>)>,
    pub output: ToolOutput,
}

#[derive(Clone)]
pub struct ToolContext {
    pub call_id: String,
    pub host: WeakHost,
    pub config: Arc<Config>,
    pub model: Arc<Model>,
    /// The whole environment for commands.
    pub env: Env,
    /// A tool that has not returned soon after this fires is dropped.
    pub cancel: CancellationToken,
    /// Shows the output so far, in place of what was shown before.
    pub progress: Arc<dyn Fn(ToolOutput) + Send + Sync>,
}

impl ToolContext {
    pub fn resolve(&self, path: &str) -> PathBuf {
        self.config.resolve(path)
    }
}

/// Runs the commands that the user gives with `!` or over RPC.
#[async_trait]
pub trait Shell: Send + Sync {
    async fn run(
        &self,
        command: &str,
        config: &Config,
        cancel: &CancellationToken,
        on_output: &mut (dyn for<'a> FnMut(&'a str) + Send),
    ) -> anyhow::Result<BashExecution>;
}

/// Every tool that the program has, whether or not a session may use it.
#[derive(Clone, Default)]
pub struct Toolbox(Arc<[Arc<dyn Tool>]>);

impl Toolbox {
    pub fn iter(&self) -> impl Iterator<Item = &Arc<dyn Tool>> {
        self.0.iter()
    }

    pub fn get(&self, name: &str) -> Option<&Arc<dyn Tool>> {
        self.iter().find(|tool| tool.name() == name)
    }

    /// The card for any call, also one to a tool that only another program has.
    pub fn card(&self, call: &ToolCall, output: Option<&ToolOutput>, cwd: &Path) -> ToolCard {
        if let Some(tool) = self.get(&call.name) {
            return tool.card(&call.arguments, output, cwd);
        }
        let values = call.arguments.as_object().into_iter().flat_map(|arguments| arguments.values());
        let words: Vec<String> =
            values.map(|value| value.as_str().map_or_else(|| value.to_string(), Into::into)).collect();
        let body = output.map(|output| CardBody::Output { text: output.to_text() }).unwrap_or_default();
        ToolCard { label: call.name.clone(), subject: words.join(" "), body, ..ToolCard::default() }
    }
}

impl FromIterator<Arc<dyn Tool>> for Toolbox {
    fn from_iter<I: IntoIterator<Item = Arc<dyn Tool>>>(tools: I) -> Self {
        Self(tools.into_iter().collect())
    }
}
