//! The words that `/bench` and `pim bench` share.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Result;
use clap::{Args, Subcommand, value_parser};
use serde::{Deserialize, Serialize};

use super::job;
use super::tasks::{MOST_SECONDS, Suite};
use crate::config::Config;
use crate::protocol::Sandbox;

#[derive(Args, Debug)]
pub struct Request {
    #[command(subcommand)]
    verb: Option<Verb>,
}

#[derive(Debug, Subcommand)]
enum Verb {
    /// Show the job that is running, or the last one
    Status,
    /// List the tasks
    Tasks {
        /// The tasks in this folder, instead of pim's and your own
        #[arg(long, value_name = "DIR")]
        from: Option<PathBuf>,
    },
    /// Run tasks and grade them
    Run {
        /// All of them, if none is named
        #[arg(value_name = "TASK")]
        names: Vec<String>,
        #[command(flatten)]
        options: JobOptions,
    },
    /// Let an agent change the instructions, and keep each change that raises the score
    Evolve {
        #[arg(default_value_t = 5, value_parser = value_parser!(u32).range(1..=100))]
        rounds: u32,
        /// Only this task; may be repeated
        #[arg(long = "task", value_name = "TASK")]
        names: Vec<String>,
        /// The model that proposes changes, if not the one that is measured
        #[arg(long, value_name = "PATTERN")]
        evolver: Option<String>,
        #[command(flatten)]
        options: JobOptions,
    },
    /// End the job that is running, with all that it started
    Stop,
    /// What a detached job's own process is told.
    #[command(hide = true)]
    Job { order: String },
}

#[derive(Args, Debug, Serialize, Deserialize)]
pub struct JobOptions {
    /// The model to measure, as in openai/gpt-5:high
    #[arg(long, value_name = "PATTERN")]
    pub model: Option<String>,
    /// The tasks in this folder, instead of pim's and your own
    #[arg(long, value_name = "DIR")]
    pub from: Option<PathBuf>,
    /// The time for each task, instead of its own
    #[arg(long, value_name = "SECONDS", value_parser = value_parser!(u64).range(1..=MOST_SECONDS))]
    pub timeout: Option<u64>,
    /// How long the model may take to begin its first reply
    #[arg(long, value_name = "SECONDS", default_value_t = 300, value_parser = value_parser!(u64).range(1..=MOST_SECONDS))]
    pub prompt_timeout: u64,
    /// Leave the job running in the background
    #[arg(long)]
    #[serde(skip)]
    pub detach: bool,
}

/// What a job is to do.
#[derive(Debug, Serialize, Deserialize)]
pub struct Order {
    pub names: Vec<String>,
    /// Of evolving. A plain run has none.
    pub rounds: u32,
    pub evolver: Option<String>,
    pub options: JobOptions,
    pub sandbox: Sandbox,
    /// Whether this process was started for it alone.
    #[serde(skip)]
    pub is_detached: bool,
}

pub enum Action {
    /// Markdown.
    Show(String),
    Start(Order),
}

impl Request {
    /// Does all that needs no job.
    pub async fn settle(self, config: &Arc<Config>) -> Result<Action> {
        let config = config.clone();
        tokio::task::spawn_blocking(move || {
            let sandbox = config.options.sandbox.unwrap_or(config.settings.sandbox.max(Sandbox::On));
            let start = |names, rounds, evolver, options| {
                Action::Start(Order { names, rounds, evolver, options, sandbox, is_detached: false })
            };
            Ok(match self.verb.unwrap_or(Verb::Status) {
                Verb::Status => Action::Show(job::status(&config)?),
                Verb::Stop => Action::Show(job::stop(&config)?),
                Verb::Tasks { from } => Action::Show(Suite::open(from.as_deref(), &[], &config)?.table()),
                Verb::Run { names, options } => start(names, 0, None, options),
                Verb::Evolve { rounds, names, evolver, options } => start(names, rounds, evolver, options),
                Verb::Job { order } => Action::Start(Order { is_detached: true, ..serde_json::from_str(&order)? }),
            })
        })
        .await?
    }
}
