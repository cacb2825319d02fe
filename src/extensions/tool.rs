//! An extension's tool, as the engine sees it.

use std::path::Path;
use std::sync::{Arc, Weak};

use anyhow::{Context, Result, anyhow};
use async_trait::async_trait;
use serde::Deserialize;
use serde_json::{Value, json};

use super::Shared;
use crate::engine::{Tool, ToolContext, Toolbox};
use crate::protocol::{ToolCall, ToolCard, ToolOutput, ToolSpec};

#[derive(PartialEq, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Definition {
    #[serde(flatten)]
    pub spec: ToolSpec,
    label: String,
    /// Lines for the system prompt, while the model has this tool.
    pub guidelines: Vec<String>,
    exposure: String,
    default_active: bool,
    read_only: bool,
    /// Whether it changes how other tools are declared.
    pub shapes_loadout: bool,
}

impl Definition {
    /// Whether it can be called without being declared.
    pub fn is_on_demand(&self) -> bool {
        ["codemode", "deferred"].contains(&self.exposure.as_str())
    }
}

struct Remote {
    definition: Arc<Definition>,
    is_selected: bool,
    shared: Weak<Shared>,
}

impl Shared {
    pub fn tools(self: &Arc<Self>) -> Vec<Arc<dyn Tool>> {
        let inner = self.inner();
        let tool = |definition: &Arc<Definition>| -> Arc<dyn Tool> {
            let is_selected = inner.selection.get(&definition.spec.name) == Some(&true);
            Arc::new(Remote { definition: definition.clone(), is_selected, shared: Arc::downgrade(self) })
        };
        inner.registered.tools.iter().filter(|definition| definition.exposure != "hidden").map(tool).collect()
    }

    pub fn wants_tool(&self, tool: &dyn Tool) -> Option<bool> {
        let inner = self.inner();
        let registered = &inner.registered;
        if let Some(base) = tool.variant_of() {
            // Extensions know only Pi's tools, so a variant would slip past whatever they do about those.
            let is_watched = registered.hears(&["tool_call", "tool_result"]) || registered.tool(base).is_some();
            return (is_watched || inner.selection.get(base) == Some(&false)).then_some(false);
        }
        inner
            .selection
            .get(tool.name())
            .copied()
            .filter(|_| !registered.tool(tool.name()).is_some_and(Definition::is_on_demand))
    }
}

#[async_trait]
impl Tool for Remote {
    fn name(&self) -> &str {
        &self.definition.spec.name
    }

    fn summary(&self) -> &str {
        &self.definition.label
    }

    fn spec(&self) -> ToolSpec {
        self.definition.spec.clone()
    }

    fn is_built_in(&self) -> bool {
        false
    }

    fn on_by_default(&self) -> bool {
        self.definition.default_active || self.definition.is_on_demand()
    }

    fn is_deferred(&self) -> bool {
        self.definition.is_on_demand() && !self.is_selected
    }

    fn is_read_only(&self) -> bool {
        self.definition.read_only
    }

    async fn run(&self, input: Value, context: &ToolContext) -> Result<ToolOutput> {
        let shared = self.shared.upgrade().context("The session is closed.")?;
        let (link, cwd) = (shared.connected()?, context.config.cwd.to_string_lossy());
        let call = json!({ "id": context.call_id, "name": self.name(), "input": input, "cwd": cwd });
        shared.inner().callers.insert(context.call_id.clone(), context.host.clone());
        let output = link.stream("run_tool", call, &context.cancel, &*context.progress).await;
        shared.inner().callers.remove(&context.call_id);
        output.map_err(|error| match link.has_ended() {
            true => anyhow!("The extension host ended during this call, which may have done part of its work."),
            false => error,
        })
    }

    fn card(&self, arguments: &Value, output: Option<&ToolOutput>, cwd: &Path) -> ToolCard {
        let call = ToolCall { name: self.name().to_owned(), arguments: arguments.clone(), ..ToolCall::default() };
        Toolbox::default().card(&call, output, cwd)
    }
}
