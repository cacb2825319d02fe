//! `subagent`: hands a task to a fresh session in this process.
//!
//! `team` keeps the list that front ends show and says whose turn it is, and `errand` takes one subagent from its
//! prompt to its report.

mod errand;
mod sightings;
mod team;
mod transcripts;
mod worktree;

use std::sync::Arc;

use anyhow::{Context, Result, bail};
use async_trait::async_trait;
use serde_json::{Value, json};

use self::errand::{Errand, Report, Task, start};
use self::sightings::Sightings;
use self::team::Team;
pub use self::worktree::folder as worktrees;
use crate::engine::{Feature, Host, Tool, ToolContext};
use crate::llm::Request;
use crate::protocol::{
    CustomMessage, Delivery, Level, SlashCommand, Subagent, SubagentStatus, ToolCall, ToolCard, ToolOutput,
};
use crate::render::amount;
use crate::render::markdown::fenced;
use crate::tools::arguments::{Kind, Param, Signature, take};
use crate::tools::{Call, CoreTool, Offer, Run};

const SUMMARY: &str = "Let the agent hand tasks to other sessions";
const NONE: &str = "There are no subagents.";
const ROLE: &str = "You are a subagent. Another agent gave you this task, cannot answer questions, and sees only your \
                    last reply, so put all that it needs there.";
const IN_WORKTREE: &str = " The working directory is your own git worktree: change files only there.";

const TOOL: CoreTool = CoreTool {
    name: "subagent",
    summary: SUMMARY,
    description: "Give a task to a fresh agent that has your tools but not this conversation, and get its last reply. \
                  Calls in one reply run at once.",
    signature: Signature {
        params: &[
            Param::optional("prompt", Kind::Text)
                .about("The whole task, with all that it needs to know")
                .or(&["task", "message"]),
            Param::optional("model", Kind::Text).about("Default yours"),
            Param::optional("worktree", Kind::Flag).about("Work in a new git worktree of HEAD"),
            Param::optional("background", Kind::Flag)
                .about("Return an id now; the reply comes later")
                .or(&["runInBackground"]),
            Param::optional("action", Kind::OneOf(&["spawn", "status", "stop", "steer"]))
                .about("Default spawn. The others take an id; steer sends it prompt"),
            Param::optional("id", Kind::AtLeast(1)),
        ],
        reshape: |given| {
            // Captions that other agents ask for.
            ["description", "reason"].iter().for_each(|name| _ = take(given, &[name]));
            Ok(())
        },
    },
    offer: Offer::NotToSubagents,
    run: Run::Overlaps(|arguments, context| Box::pin(run(arguments, context))),
    card,
};

pub struct Subagents;

#[async_trait]
impl Feature for Subagents {
    fn name(&self) -> &str {
        "subagent"
    }

    fn summary(&self) -> &str {
        SUMMARY
    }

    fn tools(&self) -> Vec<Arc<dyn Tool>> {
        vec![Arc::new(TOOL)]
    }

    fn commands(&self) -> Vec<SlashCommand> {
        vec![SlashCommand::new("subagents", "[stop <id>]", "Show subagents, or stop one")]
    }

    async fn run_command(&self, _: &str, arguments: &str, host: &Host) -> Result<Option<String>> {
        let team = host.local::<Team>();
        match arguments.split_whitespace().collect::<Vec<_>>()[..] {
            [] => Ok(Some(roll(&team.all()).map_or_else(|| NONE.into(), |roll| fenced("", &roll)))),
            ["stop", id] if let Ok(id) = id.parse() => {
                team.control(id).map(|control| control.stop.cancel()).map(|()| None)
            }
            _ => bail!("Write it as /subagents, or /subagents stop <id>."),
        }
    }

    fn refresh(&self, host: &Host) {
        host.local::<Team>().restore(host);
    }

    async fn stop(&self, host: &Host) {
        host.local::<Team>().stop_all();
    }

    fn shapes_subagents(&self) -> bool {
        true
    }

    async fn before_request(&self, request: &mut Request, host: &Host) {
        if host.subagent().is_none() {
            return host.local::<Team>().mark_read();
        }
        let config = host.config();
        let place = if config.cwd.starts_with(worktree::folder(&config)) { IN_WORKTREE } else { "" };
        request.system = format!("{}\n\n{ROLE}{place}", request.system).into();
    }

    async fn before_tool(&self, call: &mut ToolCall, host: &Host) -> Result<(), String> {
        host.local::<Sightings>().admit(call, host)
    }

    async fn after_tool(&self, call: &ToolCall, output: &mut ToolOutput, host: &Host) {
        if !output.is_error {
            host.local::<Sightings>().conclude(call, host);
        }
    }

    /// Stopping a run stops every subagent. A run that pim exits after waits for the next one to report.
    async fn settled(&self, host: &Host) {
        let (team, stopping) = (host.local::<Team>(), host.stopping());
        if host.config().options.mode.is_one_shot() {
            stopping.run_until_cancelled(team.news()).await;
        }
        if stopping.is_cancelled() {
            team.stop_all();
        }
    }
}

async fn run(arguments: Value, context: &ToolContext) -> Result<ToolOutput> {
    let host = context.host.upgrade()?;
    let team = host.local::<Team>();
    let prompt = || arguments["prompt"].as_str().filter(|text| !text.trim().is_empty()).context("Give the prompt.");
    let id = arguments["id"].as_u64().map(|id| id as usize);
    let control = || team.control(id.context("Give the subagent's id.")?);
    match arguments["action"].as_str() {
        Some("status") => {
            let listed = id.map_or_else(|| Ok(team.all()), |id| team.get(id).map(|one| vec![one]))?;
            Ok(ToolOutput::text(roll(&listed).unwrap_or_else(|| NONE.into())))
        }
        Some("stop") => {
            control()?.stop.cancel();
            Ok(ToolOutput::text("It is stopping. What it has so far will follow."))
        }
        Some("steer") => {
            control()?.steer.send(prompt()?.to_owned()).ok().context("It has just ended.")?;
            Ok(ToolOutput::text("It gets the message before its next step."))
        }
        _ => {
            let model = arguments["model"].as_str().map(Into::into);
            let task = Task { prompt: prompt()?.to_owned(), model, in_worktree: arguments["worktree"] == true };
            let errand = start(&host, task).await?;
            if arguments["background"] == true { Ok(leave(errand, host)) } else { attend(errand, context).await }
        }
    }
}

async fn attend(errand: Errand, context: &ToolContext) -> Result<ToolOutput> {
    let show = |now: &Subagent| (context.progress)(ToolOutput::text(&now.activity).with_details(json!(now)));
    let Report { subagent, text } = errand.finish(&context.cancel, show).await?;
    let is_error = subagent.status != SubagentStatus::Done;
    Ok(ToolOutput { is_error, ..ToolOutput::text(text).with_details(json!(subagent)) })
}

/// Its report reaches the model between two turns. One that was stopped starts no run.
fn leave(errand: Errand, host: Host) -> ToolOutput {
    let (started, expected) = (errand.subagent(), host.local::<Team>().expect());
    host.clone().spawn(async move {
        let deliver = async {
            let Report { subagent, text } = errand.finish(&host.closing(), |_| {}).await?;
            let news = format!("Subagent {} ({}) reports:\n\n{text}", subagent.number, subagent.status.name());
            let note = CustomMessage { details: json!(subagent), ..CustomMessage::shown("subagent", news) };
            let wakes = subagent.status != SubagentStatus::Stopped;
            host.inform(note, wakes.then_some(Delivery::Steer))?;
            anyhow::Ok(wakes)
        };
        expected.settle(deliver.await.unwrap_or_else(|error| {
            host.notify(Level::Warning, format!("{error:#}"));
            false
        }));
    });
    let told =
        format!("Started subagent {}. Its reply will be sent to you, also after you end your turn.", started.number);
    ToolOutput::text(told).with_details(json!(started))
}

/// `3 calls · 12.1K tokens · $0.04`
pub fn spent(subagent: &Subagent) -> String {
    let parts = [
        (subagent.tool_calls > 0).then(|| amount::count(subagent.tool_calls, "call")),
        (subagent.context_tokens > 0).then(|| format!("{} tokens", amount::tokens(subagent.context_tokens))),
        (subagent.cost > 0.0).then(|| amount::dollars(subagent.cost)),
    ];
    parts.into_iter().flatten().collect::<Vec<_>>().join(" · ")
}

fn roll(subagents: &[Subagent]) -> Option<String> {
    let row = |one: &Subagent| {
        let facts = [one.status.name(), &one.model, &spent(one), &one.activity];
        let facts: Vec<&str> = facts.into_iter().filter(|fact| !fact.is_empty()).collect();
        format!("{}. {}\n   {}", one.number, one.task, facts.join(" · "))
    };
    subagents.iter().map(row).reduce(|rows, row| rows + "\n" + &row)
}

fn card(call: &Call) -> ToolCard {
    let action = Some(call.text("action")).filter(|action| !["", "spawn"].contains(action));
    if let Some(action) = action {
        let id = call.arguments["id"].as_u64().map(|id| id.to_string()).unwrap_or_default();
        return call.card("Subagent", format!("{action} {id} {}", call.text("prompt")));
    }
    let mut card = call.card("Subagent", call.text("prompt").to_owned());
    let known = call.output.and_then(|output| serde_json::from_value::<Subagent>(output.details.clone()).ok());
    if let Some(subagent) = known.filter(|subagent| subagent.number > 0) {
        card.label = format!("Subagent {}", subagent.number);
        card.note = if call.text("model").is_empty() { String::new() } else { format!("({})", subagent.model) };
        card.outcome = if call.arguments["background"] == true { "background".into() } else { spent(&subagent) };
        card.session = Some(subagent.session);
    }
    card
}
