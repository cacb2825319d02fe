//! `propose_plan`, the way out of plan mode. The gate lets it run only once the user has accepted the plan.

use serde_json::Value;

use crate::engine::Host;
use crate::protocol::{Answer, CardBody, Form, Question, ToolCard, ToolOutput};
use crate::tools::arguments::{Kind, Param, Signature};
use crate::tools::{Call, CoreTool, Offer, Run};

const REFUSED_BECAUSE: &str = "The user did not accept the plan: ";

pub const TOOL: CoreTool = CoreTool {
    name: "propose_plan",
    summary: "Ask to leave plan mode",
    description: "Show the user your plan. If they accept it, plan mode ends.",
    signature: Signature::new(&[Param::required("plan", Kind::Text).about("Markdown")]),
    offer: Offer::NotToSubagents,
    run: Run::Writes(|_, _| Ok(ToolOutput::text("The user accepted the plan. Carry it out."))),
    card,
};

fn card(call: &Call) -> ToolCard {
    let state = match call.output {
        None => "proposed".into(),
        Some(output) if !output.is_error => "accepted".into(),
        Some(output) => match output.to_text().strip_prefix(REFUSED_BECAUSE) {
            Some(reason) => format!("not accepted · {reason}"),
            None => "not accepted".into(),
        },
    };
    ToolCard { body: shown(call.text("plan")), ..call.card("Plan", state) }
}

fn shown(plan: &str) -> CardBody {
    CardBody::Markdown { text: plan.into() }
}

pub async fn put(arguments: &Value, host: &Host) -> Result<(), String> {
    let (body, form) = (shown(arguments["plan"].as_str().unwrap_or_default()), Form::Approve { always: None });
    match host.ask(Question { title: "Accept this plan?".into(), body, form, ..Question::default() }).await {
        Answer::Yes => Ok(()),
        Answer::No { reason: Some(reason) } => Err(format!("{REFUSED_BECAUSE}{reason}")),
        _ if host.config().options.mode.has_user() => {
            Err("The user did not accept the plan. Ask what to change.".into())
        }
        _ => Err("Nobody can accept a plan in a scripted run. Give it as your answer.".into()),
    }
}
