//! The `autogoal` tool, which the agent has while a goal is open.

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

use super::NAME;
use super::goal::Status;
use super::record::Record;
use super::run::Run;
use crate::engine::ToolContext;
use crate::protocol::ToolOutput;
use crate::tools::arguments::{Kind, Param, Signature};
use crate::tools::{self, CoreTool, Offer};

const MOST_TEXT_CHARS: usize = 8000;

pub const TOOL: CoreTool = CoreTool {
    name: NAME,
    summary: super::SUMMARY,
    description: "Get the goal's state, save a checkpoint, or change its status. resume and drop only when the user asks.",
    signature: Signature::new(&[
        Param::required("op", Kind::OneOf(&["get", "complete", "pause", "resume", "block", "drop", "checkpoint"]))
            .or(&["action"]),
        Param::optional("reason", Kind::Text)
            .about("For checkpoint: what is done, what you learnt and what comes next"),
        Param::optional("phase", Kind::Text),
    ]),
    offer: Offer::NotToSubagents,
    run: tools::Run::Waits(|arguments, context| Box::pin(run(arguments, context))),
    card: |call| call.card("Goal", format!("{} {}", call.text("op"), call.text("phase")).trim_end().to_owned()),
};

async fn run(arguments: Value, context: &ToolContext) -> Result<ToolOutput> {
    let host = context.host.upgrade()?;
    let run = Run::of(&host);
    let text = |name: &str| arguments[name].as_str().map(str::trim).filter(|text| !text.is_empty());
    let (reason, phase) = (text("reason"), text("phase"));
    let is_short = [reason, phase].iter().flatten().all(|text| text.chars().count() <= MOST_TEXT_CHARS);
    ensure!(is_short, "Keep reason and phase under {MOST_TEXT_CHARS} characters.");
    if let Some(phase) = phase {
        run.change(|goal| phase.clone_into(&mut goal.phase))?;
    }
    let stop = async |status: Status| {
        run.stop(status, reason.unwrap_or_default()).await?;
        anyhow::Ok(format!("The goal is {}. Tell the user how things stand, and end your turn.", status.name()))
    };
    Ok(ToolOutput::text(match text("op").unwrap_or_default() {
        "complete" => {
            let issues = run.verdict().await?.issues;
            if !issues.is_empty() {
                Record(&run.goal()?, &host).event("refused", json!(issues));
                return Ok(ToolOutput::error(format!("The goal is not complete.\n- {}", issues.join("\n- "))));
            }
            stop(Status::Complete).await?
        }
        "checkpoint" => {
            run.change(|goal| reason.iter().for_each(|notes| (*notes).clone_into(&mut goal.notes)))?;
            run.checkpoint("The agent asked for it.").await?
        }
        "resume" if run.is_active() => "The goal is active.".into(),
        "resume" => {
            // Or the agent could renew its own budget.
            ensure!(run.live().user_has_spoken, "Only the user can have the goal resumed. End your turn.");
            run.resume()?;
            "The goal is active again.".into()
        }
        "block" => {
            reason.context("Give the reason: what stands in the way, and what the user can do.")?;
            stop(Status::Blocked).await?
        }
        "pause" => stop(Status::Paused).await?,
        "drop" => stop(Status::Dropped).await?,
        _ => run.report().await?,
    }))
}
