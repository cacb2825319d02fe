//! Another pim, which gets one prompt in a sandbox and is ended, with all that it started, when its time is up.

use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};

use super::record::{AgentStatus, Attempt};
use super::run::{Runner, Stopped};
use super::trace::Trace;
use crate::os::Env;
use crate::os::process::{self, Ending, Options, Program};
use crate::protocol::{Model, ThinkingLevel, now_ms};

/// Nothing of the user's that would change the score, or run outside the sandbox.
const BARE: &str = "--mode json --profile eval --no-session --no-extensions --no-mcp --no-skills --no-prompt-templates \
                    --no-context-files --no-approve";

pub struct Agent<'a> {
    pub model: &'a Model,
    pub thinking: Option<ThinkingLevel>,
    pub flags: &'a [&'a str],
    pub prompt: &'a str,
    pub seconds: u64,
    /// Whether it is reminded of the time, and of the files that its prompt names.
    pub has_deadline: bool,
    /// Holds the folder that it works in, and its memory.
    pub scratch: &'a Path,
    /// Where its trace goes.
    pub traces: &'a Path,
}

pub const WORKSPACE: &str = "workspace";
pub const MEMORY: &str = "memory";

impl Agent<'_> {
    pub async fn run(&self, runner: &Runner<'_>) -> Result<Attempt> {
        let Model { provider, id, .. } = self.model;
        // A first word that starts with `@` or `/` would not be taken as text.
        let prompt = format!("Your task:\n\n{}", self.prompt.trim());
        let thinking = self.thinking.into_iter().flat_map(|level| ["--thinking", level.name()]);
        let chosen =
            ["--provider", provider, "--model", id].into_iter().chain(thinking).chain(self.flags.iter().copied());
        let args: Vec<&str> = BARE.split(' ').chain(chosen).chain(["--", &prompt]).collect();
        let (path, cwd, env) = (process::own_program()?, self.scratch.join(WORKSPACE), self.env(runner));
        let program = Program { path: &path, args: &args, cwd: &cwd, env: &env };

        let mut trace = Trace::create(self.traces, provider, id)?;
        let (answered, cancel, started) = (trace.answered.clone(), runner.cancel.child_token(), Instant::now());
        let patience = runner.order.prompt_timeout.min(self.seconds);
        let silence = async {
            if tokio::time::timeout(Duration::from_secs(patience), answered.cancelled()).await.is_err() {
                cancel.cancel();
            }
            std::future::pending().await
        };
        let options = Options { timeout: Some(Duration::from_secs(self.seconds)), merge_streams: false };
        let finished = tokio::select! {
            finished = process::run(&program, options, &cancel, &mut trace) => finished,
            never = silence => never,
        };
        runner.reaper.reap();
        ensure!(!runner.cancel.is_cancelled(), Stopped);

        let Trace { mut effort, problem, stderr, .. } = trace;
        effort.wall_seconds = started.elapsed().as_millis() as f64 / 1000.0;
        let (agent_status, error) = match finished?.ending {
            Ending::TimedOut if answered.is_cancelled() => (AgentStatus::TaskTimeout, None),
            Ending::TimedOut | Ending::Cancelled => {
                (AgentStatus::PromptTimeout, problem.or(Some(format!("The model said nothing in {patience}s."))))
            }
            Ending::Exited(0) if problem.is_none() => (AgentStatus::Completed, None),
            _ => (AgentStatus::Error, problem.or(Some(String::from_utf8_lossy(&stderr).trim().to_owned()))),
        };
        Ok(Attempt { agent_status, error, effort })
    }

    fn env(&self, runner: &Runner) -> Env {
        let mut env = runner.config.env.clone();
        env.set(super::CHILD_VARIABLE, "1");
        env.set("PIM_HOME_DIR", &runner.config.pim_dir);
        env.set("PI_CODING_AGENT_DIR", &runner.config.agent_dir);
        env.set("PIM_SANDBOX_HIDDEN", &runner.hidden);
        env.set("PI_MEMORY_DIR", self.scratch.join(MEMORY));
        env.set("PI_SKILL_DRAFTS_DIR", self.scratch.join("skill-drafts"));
        env.set("PI_MEMORY_FINALIZE", "0");
        match self.has_deadline {
            true => env.set("PI_BENCH_DEADLINE_EPOCH", (now_ms() as u64 / 1000 + self.seconds).to_string()),
            false => env.remove("PI_BENCH_DEADLINE_EPOCH"),
        }
        env.set("PI_BENCH_FINALIZE_SECONDS", (self.seconds / 10).clamp(15, 120).min(self.seconds / 2).to_string());
        ["PI_AGENT_ROOT", "PI_MEMORY_REMOTE_URL", "PI_EVOLUTION_REMOTE"].iter().for_each(|name| env.remove(name));
        env
    }
}
