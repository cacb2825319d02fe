//! A call that another engine is about to run, as Pi's does in a session that an extension has made.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::Arc;

use anyhow::{Result, anyhow, bail};
use async_trait::async_trait;
use serde::Deserialize;
use serde_json::Value;

use super::Gate;
use super::review::Call;
use crate::config::{Config, Options};
use crate::engine::{Feature, Host, Tool, ToolContext};
use crate::os::Env;
use crate::protocol::{Safety, ToolCard, ToolOutput, ToolSpec};
use crate::tools;

/// The method of `Command::Extension` that fails if the call must not run.
pub const JUDGE: &str = "safety.judge";
/// The same as a program's first argument, before the mode. The call is on standard input.
const JUDGE_APART: &str = "--judge-call";

#[derive(Deserialize)]
struct ForeignCall {
    name: String,
    arguments: Value,
    cwd: PathBuf,
}

impl ForeignCall {
    /// pim's tools have the names and parameters of Pi's.
    fn tool(&self) -> Arc<dyn Tool> {
        let known = tools::all().into_iter().find(|tool| tool.name() == self.name);
        known.unwrap_or_else(|| Arc::new(Unknown(self.name.clone())))
    }
}

fn context(config: Config) -> ToolContext {
    let (call_id, host, model, cancel) = Default::default();
    let env = config.env.clone();
    ToolContext { call_id, host, config: config.into(), model, env, cancel, progress: Arc::new(|_| {}) }
}

pub async fn judge(gate: &Gate, params: &Value, host: &Host) -> Result<()> {
    let (call, mut config) = (ForeignCall::deserialize(params)?, Config::clone(&host.config()));
    config.cwd = config.resolve(&call.cwd);
    gate.permit(&call.tool(), &call.arguments, &context(config), host).await.map_err(|reason| anyhow!(reason))
}

/// For an engine in a process of its own, which has no session to ask. A refusal goes to standard error.
pub fn judge_if_asked(arguments: &[OsString]) -> Option<ExitCode> {
    let [_, flag, mode] = arguments else { return None };
    let verdict = (flag == JUDGE_APART).then(|| judge_apart(&mode.to_string_lossy()))?;
    Some(
        verdict
            .inspect_err(|reason| eprintln!("Not run. {reason:#}"))
            .map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS),
    )
}

fn judge_apart(mode: &str) -> Result<()> {
    let (mode, foreign): (Safety, ForeignCall) =
        (serde_json::from_value(mode.into())?, serde_json::from_reader(std::io::stdin().lock())?);
    let context = context(Config::load(foreign.cwd.clone(), Env::of_process(), Options::default()));
    context.config.require_restraints()?;
    let call = Call { tool: foreign.tool(), arguments: foreign.arguments, context, mode, state: Arc::default() };
    let review = tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(call.review());
    let review = review.map_err(|reason| anyhow!("{}", reason.trim_start_matches("Not run. ")))?;
    let change = review.change.filter(|_| matches!(mode, Safety::Ask | Safety::Plan));
    match review.harm.or_else(|| change.map(|_| format!("may change something, and safety is {}", mode.name()))) {
        Some(why) => bail!("It {why}. Nobody can approve it here. Do without it, or tell the user what to run."),
        None => Ok(()),
    }
}

/// A tool that only the other engine has.
struct Unknown(String);

#[async_trait]
impl Tool for Unknown {
    fn name(&self) -> &str {
        &self.0
    }

    fn summary(&self) -> &str {
        ""
    }

    fn spec(&self) -> ToolSpec {
        ToolSpec { name: self.0.clone(), description: String::new(), parameters: Value::Null }
    }

    async fn run(&self, _: Value, _: &ToolContext) -> Result<ToolOutput> {
        bail!("pim has no tool {}.", self.0)
    }

    fn card(&self, _: &Value, _: Option<&ToolOutput>, _: &Path) -> ToolCard {
        ToolCard::default()
    }
}
