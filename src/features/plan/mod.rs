//! `update_plan`, `/plan-status` and `/plan-clear`. The plan is part of the session's state, which front ends draw.

mod ops;
#[cfg(test)]
mod tests;

use std::sync::Arc;

use anyhow::Result;
use async_trait::async_trait;
use serde_json::{Value, json};

use crate::engine::{Feature, Host, Tool, ToolContext};
use crate::protocol::{Plan, PlanRound, SlashCommand, StepStatus, ToolCard, ToolOutput};
use crate::render::markdown::fenced;
use crate::tools::arguments::{Kind, Param, Signature};
use crate::tools::{Call, CoreTool, Offer, Run};

const SUMMARY: &str = "Let the agent keep a plan that you can watch";
const STORED: &str = "pim-plan";
const NONE: &str = "There is no plan.";

const OP: &[Param] = &[
    Param::required("op", Kind::OneOf(&["init", "append", "start", "done", "drop", "rm", "note", "list"])),
    Param::optional("items", Kind::Texts).or(&["tasks", "steps"]),
    Param::optional("task", Kind::Text).or(&["item", "step"]),
    Param::optional("phase", Kind::Text),
    Param::optional("text", Kind::Text).or(&["note"]),
];

const TOOL: CoreTool = CoreTool {
    name: "update_plan",
    summary: SUMMARY,
    description: "Keep the user's checklist for work of 3+ steps; post it before you begin. init and append take \
                  short items, and a phase if any. Other ops name a task by its exact text, or a phase. note adds one \
                  sentence of text. After done, the next task starts by itself.",
    signature: Signature { params: &[Param::required("ops", Kind::Records(OP))], reshape: ops::reshape },
    offer: Offer::NotToSubagents,
    run: Run::Waits(|arguments, context| Box::pin(async { run(arguments, context) })),
    card,
};

pub struct Planning;

#[async_trait]
impl Feature for Planning {
    fn name(&self) -> &str {
        "plan"
    }

    fn summary(&self) -> &str {
        SUMMARY
    }

    fn tools(&self) -> Vec<Arc<dyn Tool>> {
        vec![Arc::new(TOOL)]
    }

    fn commands(&self) -> Vec<SlashCommand> {
        vec![
            SlashCommand::new("plan-status", "", "Show the plan, with earlier plans and notes"),
            SlashCommand::new("plan-clear", "", "Empty the plan"),
        ]
    }

    async fn run_command(&self, name: &str, _: &str, host: &Host) -> Result<Option<String>> {
        let Some(plan) = host.state().plan else { return Ok(Some(NONE.into())) };
        if name == "plan-clear" {
            save(Plan::default(), host)?;
            return Ok(Some("The plan is cleared.".into()));
        }
        let rounds: Vec<String> = plan.rounds.iter().map(|round| checklist(round, true)).collect();
        Ok(Some(fenced("", &rounds.join("\n\n"))))
    }

    fn refresh(&self, host: &Host) {
        show(host.recall(STORED).unwrap_or_default(), host);
    }

    async fn stop(&self, host: &Host) {
        host.set_plan(None);
    }
}

fn show(plan: Plan, host: &Host) {
    host.set_plan((!plan.rounds.is_empty()).then(|| Arc::new(plan)));
}

fn save(plan: Plan, host: &Host) -> Result<()> {
    host.remember(STORED, json!(plan))?;
    show(plan, host);
    Ok(())
}

fn run(mut arguments: Value, context: &ToolContext) -> Result<ToolOutput> {
    let host = context.host.upgrade()?;
    let before = host.state().plan.unwrap_or_default();
    let listed = |plan: &Plan| plan.rounds.last().map_or_else(|| NONE.into(), |round| checklist(round, false));
    let plan = match ops::apply(&before, serde_json::from_value(arguments["ops"].take())?) {
        Ok(plan) => plan,
        Err(error) => return Ok(ToolOutput::error(format!("{error:#} Nothing was changed.\n{}", listed(&before)))),
    };
    let mut output = ToolOutput::text(listed(&plan));
    if let Some(round) = plan.rounds.last() {
        output.details = json!({ "progress": round.progress(), "current": round.current().map(|step| &step.text) });
    }
    if plan != *before {
        save(plan, &host)?;
    }
    Ok(output)
}

fn checklist(round: &PlanRound, with_notes: bool) -> String {
    let mut lines = Vec::new();
    for phase in &round.phases {
        lines.extend((!phase.name.is_empty()).then(|| format!("{}:", phase.name)));
        for step in &phase.steps {
            let mark = match step.status {
                StepStatus::Pending => ' ',
                StepStatus::InProgress => '>',
                StepStatus::Completed => 'x',
                StepStatus::Abandoned => '-',
            };
            lines.push(format!("[{mark}] {}", step.text));
            lines.extend(step.notes.iter().filter(|_| with_notes).map(|note| format!("    - {note}")));
        }
    }
    let (done, total) = round.progress();
    lines.push(format!("{done}/{total} done"));
    lines.join("\n")
}

fn card(call: &Call) -> ToolCard {
    let details = call.success().map_or(&Value::Null, |output| &output.details);
    let mut card = call.card("Plan", details["current"].as_str().unwrap_or_default().to_owned());
    if let Some([done, total]) = details["progress"].as_array().map(Vec::as_slice) {
        card.outcome = format!("{done}/{total}");
        if done == total && done != 0 {
            card.subject = "all done".into();
        }
    }
    card
}
