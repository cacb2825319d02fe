//! Where a request declares each tool. One that was loaded on the way goes into the history if the model takes it
//! there, so that all before it stays in the provider's cache.

use serde_json::{Value, json};

use super::history::Turn;
use super::json::Lenient;
use crate::llm::Request;
use crate::protocol::ToolSpec;

/// Where a reply names the tools that its request added, so that later requests put them in the same place.
const ADDED: &str = "pimToolsAdded";

pub struct Declarations<'a> {
    pub at_top: Vec<&'a ToolSpec>,
    /// Whether the history may hold tools.
    pub may_add: bool,
    /// Each with the position of the turn that it follows.
    added: Vec<(usize, &'a ToolSpec)>,
}

impl<'a> Declarations<'a> {
    pub fn new(request: &'a Request, turns: &[Turn], model_takes_them: bool) -> Self {
        let is_loaded = |tool: &ToolSpec| request.loaded.contains(&tool.name);
        let may_add = model_takes_them && !request.tools.iter().all(|tool| is_loaded(tool));
        let (mut at_top, mut added) = (Vec::new(), Vec::new());
        for tool in &request.tools {
            match (may_add && is_loaded(tool)).then(|| place(&tool.name, turns)).flatten() {
                Some(position) => added.push((position, &**tool)),
                None => at_top.push(&**tool),
            }
        }
        Self { at_top, may_add, added }
    }

    pub fn after(&self, position: usize) -> Vec<&'a ToolSpec> {
        self.added.iter().filter(|(after, _)| *after == position).map(|(_, tool)| *tool).collect()
    }

    /// What the reply to `turns` must keep.
    pub fn record(&self, turns: &[Turn]) -> Option<(String, Value)> {
        let names: Vec<_> = self.after(turns.len().checked_sub(1)?).into_iter().map(|tool| &tool.name).collect();
        (!names.is_empty()).then(|| (ADDED.into(), json!(names)))
    }
}

/// Before the first reply that had the tool. If there is none, or it has been summarised away, at the end.
fn place(name: &str, turns: &[Turn]) -> Option<usize> {
    let lists_it = |names: &Value| names.items().iter().any(|added| added == name);
    let had_it =
        |turn: &Turn| matches!(turn, Turn::Assistant(reply, _) if reply.extra.get(ADDED).is_some_and(lists_it));
    let position = turns.iter().position(had_it).unwrap_or(turns.len()).checked_sub(1)?;
    (!matches!(turns[position], Turn::Assistant(..))).then_some(position)
}
