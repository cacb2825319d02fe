//! One pass over the tasks with one harness.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use tempfile::TempDir;
use tokio_util::sync::CancellationToken;

use super::agent::{self, Agent};
use super::folders::{everything_in, write};
use super::harness::{self, Harness};
use super::record::{AgentStatus, Graded, Record, State, Status, word};
use super::tasks::{Suite, Task};
use super::{Order, grader, job};
use crate::config::Config;
use crate::llm::models::{Choice, Models};
use crate::os::process::Reaper;
use crate::os::{files, sandbox};
use crate::protocol::Sandbox;
use crate::render::text::one_line;

pub const FILES: &str = "files.json";
const MOST_LISTED_FILES: usize = 2000;
const MOST_HASHED_BYTES: u64 = 64 << 20;
/// These write to the user's notes, or read files in pim's own process.
const NEVER_OFFERED: &str = "daily_log,lsp";

#[derive(Debug, thiserror::Error)]
#[error("The job was stopped.")]
pub struct Stopped;

pub struct Runner<'a> {
    pub order: &'a Order,
    pub config: &'a Config,
    pub cancel: CancellationToken,
    pub reaper: Reaper,
    pub record: Record,
    /// As it was when the job began.
    pub harness: Harness,
    pub evolver: Choice,
    /// The paths that no agent may read, with `:` between them.
    pub hidden: String,
    measured: Choice,
    suite: Arc<Suite>,
    tell: fn(&str),
}

impl<'a> Runner<'a> {
    /// Finds whatever is wrong with the order before anything is spent.
    pub async fn new(
        order: &'a Order,
        config: &'a Arc<Config>,
        cancel: CancellationToken,
        tell: fn(&str),
    ) -> Result<Self> {
        match order.sandbox {
            Sandbox::Off => {
                ensure!(order.rounds == 0, "Evolving needs the sandbox, which keeps the graders out of reach.")
            }
            _ => sandbox::check().context("Tasks run in the sandbox, unless you give `pim bench run --sandbox=off`")?,
        }
        let suite = Suite::open(order.from.as_deref(), &order.names, config)?;
        let users = config.env.get("PIM_SANDBOX_HIDDEN").into_iter().flat_map(|list| list.split(':'));
        let users = users.filter(|path| !path.is_empty()).map(|path| config.resolve(path));
        let hidden =
            std::env::join_paths(users.chain(suite.secrets.clone())).ok().and_then(|list| list.into_string().ok());
        let hidden = hidden.context("The sandbox cannot hide a path with a colon in it. Rename the tasks' folder.")?;
        let harness = Harness::read(&harness::folder(config))?;

        let models = Models::new(config.clone());
        let choose = async |pattern: &Option<String>| {
            let choice = match pattern {
                Some(pattern) => models.resolve(None, pattern).await?,
                None => Choice { model: models.default_model().await?, thinking: None },
            };
            models.require_credentials(&choice.model.provider).map(|()| choice)
        };
        let measured = choose(&order.model).await?;
        let evolver = if order.evolver.is_some() { choose(&order.evolver).await? } else { measured.clone() };
        let record = Record::new(&job::folder(config), measured.model.key(), order.rounds)?;
        Ok(Self {
            order,
            config,
            cancel,
            reaper: Reaper::new()?,
            record,
            harness,
            evolver,
            hidden,
            measured,
            suite: suite.into(),
            tell,
        })
    }

    pub fn step(&mut self, step: &str) -> Result<()> {
        let step = match self.record.rounds.len() - 1 {
            _ if self.order.rounds == 0 => one_line(step),
            0 => format!("baseline, {}", one_line(step)),
            round => format!("round {round}/{}, {}", self.order.rounds, one_line(step)),
        };
        self.record.state = State::Running(step.clone());
        self.record.save()?;
        (self.tell)(&step);
        Ok(())
    }

    /// Adds the results to the last round.
    pub async fn evaluate(&mut self, harness: &Harness) -> Result<()> {
        let (suite, folder) = (self.suite.clone(), self.record.round_folder());
        harness.write(&folder.join("harness"))?;
        for (index, task) in suite.tasks.iter().enumerate() {
            self.step(&format!("task {}/{} {}", index + 1, suite.tasks.len(), task.name))?;
            let graded = self.attempt(task, harness, &folder.join("tasks").join(&task.name)).await?;
            let results = &mut self.record.round().results;
            results.push(graded);
            write(&folder.join("results.json"), serde_json::to_vec_pretty(results)?)?;
        }
        Ok(())
    }

    /// Fails if the last round says nothing about the agent.
    pub fn require_answers(&mut self) -> Result<()> {
        let mut attempts = self.record.round().results.iter().map(|graded| &graded.attempt);
        if attempts.all(|attempt| attempt.effort.turns == 0 && attempt.agent_status != AgentStatus::TaskTimeout) {
            bail!("The model answered no task, so nothing was measured. `pim doctor` checks the set-up.");
        }
        Ok(())
    }

    async fn attempt(&self, task: &Task, harness: &Harness, traces: &Path) -> Result<Graded> {
        let (_scratch, scratch) = scratch()?;
        let (workspace, given) = (scratch.join(agent::WORKSPACE), scratch.join("harness"));
        task.lay_out(&workspace)?;
        harness.write(&given)?;
        write(&given.join(harness::INSTRUCTIONS), harness.text(harness::INSTRUCTIONS))?;
        write(&scratch.join(agent::MEMORY).join(harness::MEMORY), harness.text(harness::MEMORY))?;
        let flags = [
            format!("--sandbox={}", word(self.order.sandbox)),
            format!("--append-system-prompt={}", given.join(harness::INSTRUCTIONS).display()),
            format!("--skill={}", given.join(harness::SKILLS).display()),
            format!("--exclude-tools={NEVER_OFFERED},{}", harness.settings.exclude_tools.join(",")),
        ];
        let agent = Agent {
            model: &self.measured.model,
            thinking: harness.settings.thinking.or(self.measured.thinking),
            flags: &flags.each_ref().map(String::as_str),
            prompt: &task.prompt,
            seconds: self.order.timeout.unwrap_or(task.seconds),
            has_deadline: true,
            scratch: &scratch,
            traces,
        };
        let attempt = agent.run(self).await?;
        // Before the grader, whose files are not the agent's to see.
        write(&traces.join(FILES), serde_json::to_vec_pretty(&list_files(&workspace))?)?;
        let score = self.cancel.run_until_cancelled(grader::grade(task, &workspace, self)).await;
        self.reaper.reap();
        let (status, overall_score, grader_error) = match score.ok_or(Stopped)? {
            Ok(score) => (if score >= 1.0 { Status::Pass } else { Status::Fail }, score, None),
            Err(error) => (Status::GraderError, 0.0, Some(format!("{error:#}"))),
        };
        Ok(Graded { task: task.name.clone(), status, overall_score, grader_error, attempt })
    }
}

/// Away from pim's own folder and from any repository, with its real path.
pub fn scratch() -> Result<(TempDir, PathBuf)> {
    let folder = TempDir::with_prefix("pim-bench-")?;
    let path = files::real_path(folder.path());
    Ok((folder, path))
}

fn list_files(workspace: &Path) -> Vec<Value> {
    let found = everything_in(workspace).filter(|entry| entry.file_type().is_some_and(|kind| kind.is_file()));
    let describe = |entry: ignore::DirEntry| {
        let (path, size) = (entry.path().strip_prefix(workspace).ok()?, entry.metadata().ok()?.len());
        let mut hasher = Sha256::new();
        let is_hashed = size <= MOST_HASHED_BYTES
            && File::open(entry.path()).and_then(|mut file| std::io::copy(&mut file, &mut hasher)).is_ok();
        let hash = is_hashed.then(|| format!("{:x}", hasher.finalize()));
        Some(json!({ "path": path.to_string_lossy(), "size": size, "sha256": hash }))
    };
    found.filter_map(describe).take(MOST_LISTED_FILES).collect()
}
