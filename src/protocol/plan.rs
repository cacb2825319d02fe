//! The agent's plan, as every front end shows it.

use serde::{Deserialize, Serialize};

/// The plans made on this branch, oldest first. The last is the one being worked on.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Plan {
    pub rounds: Vec<PlanRound>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct PlanRound {
    pub phases: Vec<PlanPhase>,
}

impl PlanRound {
    pub fn steps(&self) -> impl DoubleEndedIterator<Item = &PlanStep> {
        self.phases.iter().flat_map(|phase| &phase.steps)
    }

    pub fn current(&self) -> Option<&PlanStep> {
        self.steps().find(|step| step.status == StepStatus::InProgress)
    }

    /// How many steps are done, and how many there are without the abandoned ones.
    pub fn progress(&self) -> (usize, usize) {
        let count = |status| self.steps().filter(|step| step.status == status).count();
        (count(StepStatus::Completed), self.steps().count() - count(StepStatus::Abandoned))
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct PlanPhase {
    pub name: String,
    pub steps: Vec<PlanStep>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct PlanStep {
    pub text: String,
    pub status: StepStatus,
    pub notes: Vec<String>,
}

impl PlanStep {
    pub fn is_open(&self) -> bool {
        matches!(self.status, StepStatus::Pending | StepStatus::InProgress)
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum StepStatus {
    #[default]
    Pending,
    InProgress,
    Completed,
    Abandoned,
}
