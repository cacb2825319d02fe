//! The `job` tool and `/jobs`. The jobs themselves are `bash`'s, which starts none while this is off.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use async_trait::async_trait;
use serde_json::Value;

use crate::engine::{Feature, Host, Tool, ToolContext};
use crate::protocol::{SlashCommand, ToolCard, ToolOutput};
use crate::render::markdown::fenced;
use crate::tools::arguments::{Kind, Param, Signature};
use crate::tools::bash::jobs::{Job, Jobs, TOOL_NAME};
use crate::tools::bash::with_status;
use crate::tools::{Call, CoreTool, Offer, Run, budget};

const SUMMARY: &str = "Run long commands in the background";
const USUAL_WAIT: f64 = 600.0;
const NONE: &str = "There are no jobs.";

const TOOL: CoreTool = CoreTool {
    name: TOOL_NAME,
    summary: SUMMARY,
    description: "Manage the background jobs that bash started. read, wait and stop take an id, and give the job's \
                  state and its output since the last call.",
    signature: Signature::new(&[
        Param::required("action", Kind::OneOf(&["list", "read", "wait", "stop"])),
        Param::optional("id", Kind::AtLeast(1)).or(&["job", "jobId"]),
        Param::optional("timeout", Kind::Positive).about("Seconds to wait; default 600. The job goes on after it"),
    ]),
    offer: Offer::Deferred,
    run: Run::Waits(|arguments, context| Box::pin(run(arguments, context))),
    card,
};

pub struct BackgroundJobs;

#[async_trait]
impl Feature for BackgroundJobs {
    fn name(&self) -> &str {
        "jobs"
    }

    fn summary(&self) -> &str {
        SUMMARY
    }

    fn tools(&self) -> Vec<Arc<dyn Tool>> {
        vec![Arc::new(TOOL)]
    }

    fn commands(&self) -> Vec<SlashCommand> {
        vec![SlashCommand::new("jobs", "[stop <id>]", "Show background jobs, or stop one")]
    }

    async fn run_command(&self, _: &str, arguments: &str, host: &Host) -> Result<Option<String>> {
        let jobs = host.local::<Jobs>().all();
        Ok(Some(match arguments.split_whitespace().collect::<Vec<_>>()[..] {
            [] if jobs.is_empty() => NONE.to_owned(),
            [] => jobs.iter().map(|job| describe(job)).collect::<Vec<_>>().join("\n"),
            ["stop", id] if let Ok(id) = id.parse() => {
                let job = find(&jobs, Some(id))?;
                job.stop();
                return Ok((!job.is_running()).then(|| format!("Job {id} had ended: {}.", job.state())));
            }
            _ => bail!("Write it as /jobs, or /jobs stop <id>."),
        }))
    }

    async fn stop(&self, host: &Host) {
        host.local::<Jobs>().all().iter().for_each(|job| job.stop());
    }
}

fn describe(job: &Job) -> String {
    let printed = job.last_lines().filter(|_| job.is_running()).unwrap_or_default();
    format!(
        "**Job {}** · {}\n\n{}",
        job.id,
        job.state(),
        fenced("", format!("$ {}\n{printed}", job.title()).trim_end())
    )
}

/// A sole job needs no id.
fn find(jobs: &[Arc<Job>], id: Option<u64>) -> Result<&Arc<Job>> {
    let known = || match jobs {
        [] => "Jobs do not outlive the pim that started them.".to_owned(),
        _ => format!("The latest are: {}.", budget::listed(jobs.iter().rev().map(|job| job.id))),
    };
    match (id, jobs) {
        (None, [only]) => Ok(only),
        (None, []) => bail!(NONE),
        (None, _) => bail!("Give the job's id. {}", known()),
        (Some(id), _) => {
            jobs.iter().find(|job| job.id as u64 == id).with_context(|| format!("There is no job {id}. {}", known()))
        }
    }
}

async fn run(arguments: Value, context: &ToolContext) -> Result<ToolOutput> {
    let jobs = context.host.upgrade()?.local::<Jobs>().all();
    if arguments["action"] == "list" {
        let rows = jobs.iter().map(|job| format!("{}: {}: {}", job.id, job.state(), job.title()));
        return Ok(ToolOutput::text(rows.reduce(|rows, row| rows + "\n" + &row).unwrap_or_else(|| NONE.into())));
    }
    let job = find(&jobs, arguments["id"].as_u64())?;
    if arguments["action"] == "stop" {
        job.stop();
    }
    if arguments["action"] != "read" {
        let patience = Duration::try_from_secs_f64(arguments["timeout"].as_f64().unwrap_or(USUAL_WAIT));
        context.cancel.run_until_cancelled(tokio::time::timeout(patience.unwrap_or(Duration::MAX), job.wait())).await;
    }
    Ok(job.read())
}

fn card(call: &Call) -> ToolCard {
    let id = call.arguments["id"].as_u64().map(|id| id.to_string()).unwrap_or_default();
    let mut card = with_status(call.card("Job", format!("{} {id}", call.text("action"))), call);
    if card.outcome.starts_with("job ") {
        card.outcome = "running".into();
    }
    card
}
