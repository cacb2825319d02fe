//! A goal's state, which follows the session's branch, and the limits that keep its run bounded.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::evidence::Evidence;
use crate::render::amount::count;

pub const MOST_TURNS: usize = 12;
pub const MOST_SUBAGENTS: usize = 4;
const MOST_IDLE_TURNS: usize = 2;
const MOST_SAME_FAILURES: usize = 3;
const MOST_FRESH_STARTS: usize = 8;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    #[default]
    Active,
    Paused,
    Blocked,
    Complete,
    Dropped,
    /// It goes on in another session.
    Moved,
}

impl Status {
    pub fn name(self) -> &'static str {
        match self {
            Self::Active => "active",
            Self::Paused => "paused",
            Self::Blocked => "blocked",
            Self::Complete => "complete",
            Self::Dropped => "dropped",
            Self::Moved => "moved",
        }
    }

    pub fn is_open(self) -> bool {
        matches!(self, Self::Active | Self::Paused | Self::Blocked)
    }
}

/// What is done as the window fills.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Pressure {
    #[default]
    None,
    Brief,
    Checkpoint,
    Handover,
}

impl Pressure {
    pub fn at(tokens: u64, window: u64) -> Self {
        match tokens.saturating_mul(100).checked_div(window) {
            Some(85..) => Self::Handover,
            Some(75..) => Self::Checkpoint,
            Some(60..) => Self::Brief,
            _ => Self::None,
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Goal {
    /// A number, since it names a folder and a session file can come from anywhere.
    pub id: u64,
    pub objective: String,
    pub status: Status,
    /// Why it has that status.
    pub reason: String,
    pub phase: String,
    /// What the agent last wrote down for whoever goes on.
    pub notes: String,
    pub checkpoints: usize,
    pub subagents: usize,
    /// The automatic turns in this session, and how many of the last used no tool.
    pub turns: usize,
    pub idle_turns: usize,
    /// Handovers and compactions.
    pub fresh_starts: usize,
    pub pressure: Pressure,
    pub evidence: Evidence,
}

impl Goal {
    pub fn folder(&self, agent_dir: &std::path::Path) -> PathBuf {
        agent_dir.join(format!("workflow-runs/autogoal-{}", self.id))
    }

    pub fn renew(&mut self) {
        (self.turns, self.idle_turns, self.fresh_starts, self.evidence.same_failures) = (0, 0, 0, 0);
    }

    /// Why the run must stop at once.
    pub fn dead_end(&self) -> Option<String> {
        if self.evidence.same_failures >= MOST_SAME_FAILURES {
            return Some(format!("A check failed in the same way {MOST_SAME_FAILURES} times."));
        }
        (self.fresh_starts > MOST_FRESH_STARTS).then(|| format!("It filled the context {} times.", self.fresh_starts))
    }

    /// Why the agent is not to be prompted again.
    pub fn exhaustion(&self) -> Option<String> {
        if self.idle_turns >= MOST_IDLE_TURNS {
            return Some(format!("{} in a row used no tool.", count(self.idle_turns, "automatic turn")));
        }
        (self.turns >= MOST_TURNS).then(|| format!("It has had its {MOST_TURNS} automatic turns."))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_steps_begin_at_60_75_and_85_percent() {
        let steps = [599, 600, 749, 750, 849, 850].map(|tokens| Pressure::at(tokens, 1000) as u8);
        assert_eq!(steps, [0, 1, 1, 2, 2, 3]);
        assert_eq!(Pressure::at(5, 0), Pressure::None);
    }
}
