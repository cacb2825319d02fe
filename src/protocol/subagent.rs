//! The sessions that a session has started.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

/// Names another session: by its id while it runs in this process, and otherwise by its file.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct SessionLink {
    pub id: String,
    pub file: Option<PathBuf>,
}

/// Its text comes from models, so it must be made inert before it is shown.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Subagent {
    /// Counts from 1 on each branch.
    pub number: usize,
    /// The start of its prompt.
    pub task: String,
    pub session: SessionLink,
    pub status: SubagentStatus,
    /// What it is doing now.
    pub activity: String,
    pub model: String,
    pub tool_calls: usize,
    /// US dollars.
    pub cost: f64,
    pub context_tokens: u64,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum SubagentStatus {
    /// For others to finish first.
    #[default]
    Waiting,
    Running,
    Done,
    Failed,
    Stopped,
}

impl SubagentStatus {
    pub fn is_over(self) -> bool {
        !matches!(self, Self::Waiting | Self::Running)
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Waiting => "waiting",
            Self::Running => "running",
            Self::Done => "done",
            Self::Failed => "failed",
            Self::Stopped => "stopped",
        }
    }
}
