//! Tools that the model is told of only once they are loaded. Which ones are is kept on the branch.

use std::sync::Arc;

use anyhow::Result;
use serde_json::json;

use super::kit::Kit;
use super::{Host, Tool};
use crate::protocol::EntryKind;
use crate::session::Session;

const LOADED: &str = "pim-loaded-tools";

/// The names loaded on the current branch, in the order they were.
pub fn loaded(session: &mut Session) -> Vec<String> {
    session.last_custom(LOADED).and_then(|names| serde_json::from_value(names).ok()).unwrap_or_default()
}

/// Has `heir` begin with the deferred tools that `kit` declares.
pub fn bequeath(kit: &Kit, heir: &mut Session) -> Result<()> {
    let names: Vec<&str> = kit.declared.iter().filter(|tool| tool.is_deferred()).map(|tool| tool.name()).collect();
    if !names.is_empty() {
        heir.append(EntryKind::Custom { custom_type: LOADED.into(), data: json!(names) })?;
    }
    Ok(())
}

impl Host {
    /// Every tool that this session may call, loaded or not.
    pub fn tools(&self) -> Arc<[Arc<dyn Tool>]> {
        self.core.state().kit.reachable.clone()
    }

    /// The deferred tools that this branch has loaded, whether or not they are in reach now.
    pub fn loaded_tools(&self) -> Vec<String> {
        self.core.state().loaded.clone()
    }

    /// Declares these deferred tools from the next request on. Names that are out of reach are passed over.
    pub fn load_tools(&self, names: &[&str]) -> Result<()> {
        let state = &mut *self.core.state();
        let waiting = state.kit.reachable.iter().filter(|tool| tool.is_deferred() && !state.kit.declares(tool.name()));
        let new = waiting.map(|tool| tool.name()).filter(|name| names.contains(name));
        let loaded: Vec<String> = state.loaded.iter().cloned().chain(new.map(Into::into)).collect();
        if loaded.len() > state.loaded.len() {
            state.store(EntryKind::Custom { custom_type: LOADED.into(), data: json!(loaded) })?;
            state.loaded = loaded;
            state.equip(&self.core.parts);
        }
        Ok(())
    }
}
