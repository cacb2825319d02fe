//! Which agents know each file as it is now. An edit needs its old text to match, but `write` would erase what another
//! agent has changed since the writer last looked.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Mutex;

use crate::engine::Host;
use crate::os::{Locked, files};
use crate::protocol::ToolCall;
use crate::tools::disk;

/// A subagent's session id, or `None` for the parent.
type Agent = Option<String>;

/// For each file, the agents that have seen it, and whether it is still as they saw it.
#[derive(Default)]
pub struct Sightings(Mutex<HashMap<PathBuf, HashMap<Agent, bool>>>);

impl Sightings {
    /// A change counts from its start, so that of two at once only the first goes on.
    pub fn admit(&self, call: &ToolCall, host: &Host) -> Result<(), String> {
        let is_read = call.name == "read";
        let named = if is_read { Vec::from_iter(call.arguments["path"].as_str()) } else { disk::written_paths(call) };
        for written in named {
            let (path, agent) = (locate(written, host), agent(host));
            let mut all = self.0.locked();
            let is_current = all.get(&path).and_then(|seen| seen.get(&agent)) != Some(&false) || !path.exists();
            if call.name == "write" && !is_current {
                return Err(format!(
                    "Nothing was changed: another agent has changed {written} since you saw it. Read it again first."
                ));
            }
            let seen = all.entry(path).or_default();
            if !is_read {
                seen.values_mut().for_each(|is_current| *is_current = false);
            }
            seen.insert(agent, is_read || is_current);
        }
        Ok(())
    }

    /// A change counts again at its end, for those who read the file while it waited.
    pub fn conclude(&self, call: &ToolCall, host: &Host) {
        for written in disk::written_paths(call) {
            let (path, agent) = (locate(written, host), agent(host));
            for (other, is_current) in self.0.locked().entry(path).or_default() {
                *is_current &= *other == agent;
            }
        }
    }
}

fn locate(written: &str, host: &Host) -> PathBuf {
    files::real_path(&host.config().resolve(written))
}

fn agent(host: &Host) -> Agent {
    host.subagent().map(|subagent| subagent.state().header.id)
}
