//! What a job has done so far, as it is saved and as it is shown.

use std::fs;
use std::iter::Sum;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::folders::write;
use crate::config::{Config, json};
use crate::os::paths;
use crate::render::amount::{elapsed, tokens};
use crate::render::markdown::code_span;
use crate::render::text::{clip, one_line};

const FILE: &str = "status.json";

#[derive(Serialize, Deserialize)]
pub struct Record {
    #[serde(skip)]
    pub folder: PathBuf,
    pub model: String,
    pub state: State,
    pub planned_rounds: u32,
    /// Never empty: the first is the baseline, and all there is to a plain run.
    pub rounds: Vec<Round>,
}

#[derive(PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum State {
    /// With the step that it is at.
    Running(String),
    Finished,
    Stopped,
    Failed(String),
}

#[derive(Default, Serialize, Deserialize)]
pub struct Round {
    pub verdict: Option<Verdict>,
    pub summary: String,
    pub manifest: Value,
    pub evolver: Effort,
    pub results: Vec<Graded>,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    Kept,
    Reverted,
    Unchanged,
    Invalid,
}

#[derive(Serialize, Deserialize)]
pub struct Graded {
    pub task: String,
    pub status: Status,
    pub overall_score: f64,
    pub grader_error: Option<String>,
    #[serde(flatten)]
    pub attempt: Attempt,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    Pass,
    Fail,
    GraderError,
}

#[derive(Serialize, Deserialize)]
pub struct Attempt {
    pub agent_status: AgentStatus,
    pub error: Option<String>,
    #[serde(flatten)]
    pub effort: Effort,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum AgentStatus {
    Completed,
    /// The model never began to answer.
    PromptTimeout,
    /// It did, and the work outlasted the task's time.
    TaskTimeout,
    Error,
}

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct Effort {
    pub turns: u64,
    pub tool_calls: u64,
    /// Cached ones included.
    pub input_tokens: u64,
    pub output_tokens: u64,
    /// US dollars.
    pub cost: f64,
    pub wall_seconds: f64,
}

impl Sum for Effort {
    fn sum<I: Iterator<Item = Self>>(efforts: I) -> Self {
        efforts.fold(Self::default(), |a, b| Self {
            turns: a.turns + b.turns,
            tool_calls: a.tool_calls + b.tool_calls,
            input_tokens: a.input_tokens + b.input_tokens,
            output_tokens: a.output_tokens + b.output_tokens,
            cost: a.cost + b.cost,
            wall_seconds: a.wall_seconds + b.wall_seconds,
        })
    }
}

impl Effort {
    fn cells(self) -> String {
        let time = elapsed(Duration::try_from_secs_f64(self.wall_seconds).unwrap_or_default());
        format!("{} | {} | ${:.3} | {time}", self.turns, tokens(self.input_tokens + self.output_tokens), self.cost)
    }
}

impl Round {
    pub fn score(&self) -> f64 {
        self.results.iter().fold(0.0, |sum, graded| sum + graded.overall_score) / self.results.len().max(1) as f64
    }

    /// The tasks that pass now and did not `before`, and the reverse.
    pub fn flips(&self, before: &Self) -> (Vec<&str>, Vec<&str>) {
        let flipped = |to: bool| {
            let pairs = self.results.iter().zip(&before.results);
            let flipped =
                pairs.filter(|(now, then)| (now.status == Status::Pass, then.status == Status::Pass) == (to, !to));
            flipped.map(|(now, _)| now.task.as_str()).collect()
        };
        (flipped(true), flipped(false))
    }

    fn effort(&self) -> Effort {
        self.results.iter().map(|graded| graded.attempt.effort).sum()
    }

    fn table(&self) -> String {
        let mut text =
            "| Task | Result | Score | Turns | Tokens | Cost | Time |\n|---|---|--:|--:|--:|--:|--:|\n".to_owned();
        let mut problems = String::new();
        for Graded { task, status, overall_score, grader_error, attempt } in &self.results {
            let ending = Some(attempt.agent_status).filter(|ending| *ending != AgentStatus::Completed);
            let result = word(status) + &ending.map(|ending| format!(", {}", word(ending))).unwrap_or_default();
            text += &format!("| {} | {result} | {overall_score:.2} | {} |\n", cell(task), attempt.effort.cells());
            for problem in attempt.error.iter().chain(grader_error) {
                problems += &format!("- {}: {}\n", cell(task), cell(&clip(problem, 300)));
            }
        }
        let passed = self.results.iter().filter(|graded| graded.status == Status::Pass).count();
        let (count, score, effort) = (self.results.len(), self.score(), self.effort().cells());
        format!("{text}| **All** | {passed} of {count} pass | {score:.2} | {effort} |\n\n{problems}\n")
    }
}

impl Record {
    /// In a folder whose name sorts by time.
    pub fn new(jobs: &Path, model: String, planned_rounds: u32) -> Result<Self> {
        let folder = jobs.join(jiff::Timestamp::now().strftime("%Y%m%dT%H%M%S%.3fZ").to_string());
        fs::create_dir(&folder)?;
        Ok(Self { folder, model, state: State::Running(String::new()), planned_rounds, rounds: vec![Round::default()] })
    }

    pub fn latest(jobs: &Path) -> Result<Option<Self>> {
        let folders = fs::read_dir(jobs)?.flatten().map(|entry| entry.path());
        let Some(folder) = folders.filter(|folder| folder.join(FILE).exists()).max() else { return Ok(None) };
        let record = json::read::<Self>(&folder.join(FILE))?.filter(|record| !record.rounds.is_empty());
        Ok(record.map(|record| Self { folder, ..record }))
    }

    pub fn save(&self) -> Result<()> {
        write(&self.folder.join(FILE), serde_json::to_vec_pretty(self)?)
    }

    /// The last one.
    pub fn round(&mut self) -> &mut Round {
        let last = self.rounds.len() - 1;
        &mut self.rounds[last]
    }

    pub fn best(&self) -> &Round {
        self.rounds.iter().rfind(|round| round.verdict == Some(Verdict::Kept)).unwrap_or(&self.rounds[0])
    }

    pub fn round_folder(&self) -> PathBuf {
        self.folder_of(self.rounds.len() - 1)
    }

    pub fn folder_of(&self, round: usize) -> PathBuf {
        if self.planned_rounds == 0 { self.folder.clone() } else { self.folder.join(format!("round-{round}")) }
    }

    /// Markdown.
    pub fn report(&self, config: &Config) -> String {
        let state = match &self.state {
            State::Running(step) => format!("is at {}.", cell(step)),
            State::Finished => "has finished.".to_owned(),
            State::Stopped => "was stopped.".to_owned(),
            State::Failed(why) => format!("failed. {}", one_line(why)),
        };
        let kind = if self.planned_rounds == 0 { "run" } else { "evolve job" };
        let mut text = format!("The {kind} with {} {state}\n\n", code_span(&self.model));
        if self.rounds.len() > 1 {
            text += &self.rounds_table();
            text += "\nWith the best harness:\n\n";
        }
        if !self.best().results.is_empty() {
            text += &self.best().table();
        }
        text + &format!("Results and traces: {}", code_span(&paths::with_tilde(&self.folder, &config.env.home())))
    }

    fn rounds_table(&self) -> String {
        let rows = self.rounds.iter().enumerate().map(|(number, round)| {
            let verdict =
                round.verdict.map_or_else(|| if number == 0 { "baseline" } else { "unfinished" }.into(), word);
            let is_measured = number == 0 || matches!(round.verdict, Some(Verdict::Kept | Verdict::Reverted));
            let score = if is_measured { format!("{:.2}", round.score()) } else { String::new() };
            let effort = Effort::sum([round.effort(), round.evolver].into_iter()).cells();
            format!("| {number} | {verdict} | {score} | {effort} | {} |\n", cell(&clip(&round.summary, 120)))
        });
        let head =
            "| Round | Verdict | Score | Turns | Tokens | Cost | Time | Change |\n|--:|---|--:|--:|--:|--:|--:|---|\n";
        head.to_owned() + &String::from_iter(rows)
    }
}

/// A variant's name, as people read it.
pub fn word(variant: impl Serialize) -> String {
    serde_json::json!(variant).as_str().unwrap_or_default().replace('_', " ")
}

/// Any text, so that it stays text in a Markdown table.
pub fn cell(text: &str) -> String {
    let escaped = |letter: char| "\\`*_[]<>|~&$".contains(letter).then_some('\\').into_iter().chain([letter]);
    one_line(text).chars().flat_map(escaped).collect()
}
