//! What a goal makes of tool calls: evidence from the agent's own, and limits on its subagents'.

use anyhow::{Result, ensure};
use serde_json::{Value, json};
use tokio::task::spawn_blocking;

use super::commands::Meaning;
use super::evidence;
use super::goal::MOST_SUBAGENTS;
use super::record::Record;
use super::run::Run;
use crate::config::Config;
use crate::features::safety::shell::Script;
use crate::os::files;
use crate::protocol::{Content, ToolCall, ToolOutput};
use crate::render::text::{clip, one_line};
use crate::tools::disk;

/// A check that became a background job would give no verdict.
const CHECK_SECONDS: u64 = 3600;
const COMMAND_CELLS: usize = 300;

async fn meaning(call: &ToolCall, config: &Config) -> Option<Meaning> {
    let command = call.arguments["command"].as_str().filter(|_| call.name == "bash")?;
    Some(Meaning::of(&Script::read_apart(command, &config.cwd, &config.env).await))
}

fn starts_subagent(call: &ToolCall) -> bool {
    call.name == "subagent" && call.arguments["action"].as_str().is_none_or(|action| action == "spawn")
}

impl Run<'_> {
    pub async fn before_call(&self, call: &mut ToolCall) {
        let is_unlimited = call.arguments["timeout"].is_null() && call.arguments["background"] != true;
        if is_unlimited && meaning(call, &self.host.config()).await.is_some_and(|meaning| meaning.runs_check) {
            call.arguments["timeout"] = CHECK_SECONDS.into();
        }
    }

    pub async fn permit(&self, call: &ToolCall) -> Result<()> {
        if self.host.subagent().is_some() {
            return self.confine(call).await;
        }
        self.live().command_since = evidence::now();
        if starts_subagent(call) {
            self.change(|goal| {
                ensure!(
                    goal.subagents < MOST_SUBAGENTS,
                    "a goal gets {MOST_SUBAGENTS} subagents. Do the rest yourself."
                );
                goal.subagents += 1;
                Ok(())
            })??;
        }
        Ok(())
    }

    /// Keeps a subagent's changes out of the goal's own folder.
    async fn confine(&self, call: &ToolCall) -> Result<()> {
        let (config, shared) = (self.host.config(), files::real_path(&self.host.state().cwd));
        let (own, meaning) = (files::real_path(&config.cwd), meaning(call, &config).await);
        let mut written = Vec::from_iter(disk::written_paths(call).into_iter().map(|path| config.resolve(path)));
        if own == shared {
            let is_harmless = written.is_empty() && meaning.is_none_or(|meaning| meaning.only_checks);
            ensure!(
                is_harmless,
                "in a goal, a subagent without a worktree only reads and checks. Report what you would change."
            );
        } else {
            written.extend(meaning.into_iter().flat_map(|meaning| meaning.written));
            let mut written = written.iter().map(|path| files::real_path(path));
            ensure!(
                !written.any(|path| path.starts_with(&shared) && !path.starts_with(&own)),
                "change files only in your worktree."
            );
        }
        Ok(())
    }

    pub async fn after_call(&self, call: &ToolCall, output: &mut ToolOutput) -> Result<()> {
        let config = self.host.config();
        self.live().is_idling &= call.name == super::NAME;
        let meaning = meaning(call, &config).await.unwrap_or_default();
        self.change(|goal| {
            // It never started.
            if starts_subagent(call) && output.is_error && output.details.is_null() {
                goal.subagents = goal.subagents.saturating_sub(1);
            }
            if !output.is_error {
                disk::written_paths(call).iter().for_each(|path| goal.evidence.note_write(&config.resolve(path)));
                let read =
                    call.arguments["path"].as_str().filter(|_| call.name == "read").map(|path| config.resolve(path));
                read.iter().chain(&meaning.shown).for_each(|path| goal.evidence.note_read(path));
            }
            if call.name == "bash" && !meaning.only_checks {
                goal.evidence.note_command();
            }
            let inside =
                meaning.written.iter().filter(|path| path.starts_with(config.project_root()) && path.is_file());
            inside.for_each(|path| goal.evidence.note_write(path));
        })?;
        let is_job = output.details["outcome"].as_str().is_some_and(|outcome| outcome.starts_with("job "));
        match meaning.flaw.or(is_job.then_some("it runs in the background")) {
            _ if !meaning.runs_check || self.host.stopping().is_cancelled() => {}
            Some(flaw) if !output.is_error => {
                output.content.push(Content::text(format!("\n[For the goal this check does not count: {flaw}.]")));
            }
            _ => self.note_check(&call.arguments["command"], output, meaning.only_checks).await?,
        }
        Ok(())
    }

    async fn note_check(&self, command: &Value, output: &ToolOutput, is_alone: bool) -> Result<()> {
        let command = clip(&one_line(command.as_str().unwrap_or_default()), COMMAND_CELLS).into_owned();
        let (goal, cwd) = (self.goal()?, self.host.config().cwd.clone());
        Record(&goal, self.host).event("validation", json!({ "command": command, "passed": !output.is_error }));
        let spilled = output.details["fullOutputPath"].as_str().unwrap_or("\0");
        let failure = output.is_error.then(|| output.to_text().replace(spilled, ""));
        let (mut evidence, since) = (goal.evidence, is_alone.then_some(self.live().command_since));
        let noted = spawn_blocking(move || {
            evidence.note_check(command, failure.as_deref(), since, &cwd);
            evidence
        });
        let evidence = noted.await?;
        self.change(|now| now.evidence = if now.id == goal.id { evidence } else { std::mem::take(&mut now.evidence) })
    }
}
