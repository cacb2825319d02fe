//! The safety gate. It sees each call as it will run, and asks the user before one that the mode does not pass.
//!
//! `shell` reads a script, `rules` says what is wrong with one, `review` gathers that for a call of any tool, and this
//! file decides what follows.

mod foreign;
mod grants;
mod originals;
mod proposal;
mod review;
mod rules;
pub mod shell;
#[cfg(test)]
mod tests;
mod wishes;

use std::sync::{Arc, Mutex};

use anyhow::{Context, Result};
use async_trait::async_trait;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

pub use self::foreign::judge_if_asked;
use self::grants::Grants;
use self::originals::Originals;
use self::review::{Call, Review};
pub use self::rules::{edited, read_only::only_reads, redact, replaced};
use self::wishes::Wishes;
use crate::config::{Config, Options};
use crate::engine::{Availability, Feature, Host, Tool, ToolContext};
use crate::os::{Locked, sandbox};
use crate::protocol::{Answer, Delivery, Form, Input, Level, Question, Safety, Sandbox, SlashCommand, ToolCard};
use crate::render::text;

const CHOSEN: &str = "pim-safety";
/// Not `plan`, which would take the name from many an extension and template.
const PLAN_COMMAND: &str = "plan-mode";
const PLANNING: &str =
    "You are in plan mode, where nothing can be changed. Read what you need, then call propose_plan.";

#[derive(Default)]
pub struct Gate(Arc<Mutex<State>>);

#[derive(Default)]
struct State {
    /// As of the last refresh or change. `None` until the session has opened.
    mode: Option<Safety>,
    /// What the command line gave.
    flag: Option<Safety>,
    /// Where an accepted plan leads.
    before_plan: Option<Safety>,
    grants: Grants,
    wishes: Wishes,
    originals: Originals,
}

/// What `/safety` chose, and the flag that it overruled.
#[derive(Serialize, Deserialize)]
struct Chosen {
    mode: Safety,
    flag: Option<Safety>,
}

fn meaning(mode: Safety) -> &'static str {
    match mode {
        Safety::Standard => "asks only before what cannot be undone, or leaks",
        Safety::Strict => "also guards installs, links and the files that were there before",
        Safety::Ask => "asks before each write and command",
        Safety::Plan => "read-only until you accept a plan",
        Safety::Off => "never asks",
    }
}

/// On one line, as in `Bash(rm -rf ~)`.
fn named(call: &ToolCard) -> String {
    const WIDEST_SUBJECT: usize = 200;
    format!("{}({})", call.label, text::clip(&text::one_line(&redact(&call.subject)), WIDEST_SUBJECT))
}

impl Gate {
    fn choose(&self, mode: Safety, host: &Host) -> Result<()> {
        host.set_safety(mode);
        self.follow(host);
        let flag = self.0.locked().flag;
        host.remember(CHOSEN, json!(Chosen { mode, flag })).map(drop)
    }

    /// Plan mode has a tool and a line in the prompt.
    fn follow(&self, host: &Host) {
        let mode = host.safety();
        let before = self.0.locked().mode.replace(mode);
        if (before == Some(Safety::Plan)) != (mode == Safety::Plan) {
            self.0.locked().before_plan = before;
            host.refit();
        }
    }

    async fn start_planning(&self, task: &str, host: &Host) -> Result<Option<String>> {
        if host.safety() != Safety::Plan {
            self.choose(Safety::Plan, host)?;
        }
        if task.is_empty() {
            return Ok(Some(format!("Plan mode is on: {}. `/safety` leaves it.", meaning(Safety::Plan))));
        }
        host.prompt(task.into(), Some(Delivery::FollowUp), false).await.map(|_| None)
    }

    fn is_planning(&self) -> bool {
        self.0.locked().mode == Some(Safety::Plan)
    }

    async fn confirm(&self, call: &ToolCard, review: &Review, mode: Safety, host: &Host) -> Result<(), String> {
        let grant = &review.grant;
        let is_asked = review.harm.is_some() || mode == Safety::Ask && review.change.is_some();
        if !is_asked || self.0.locked().grants.cover(grant) {
            return Ok(());
        }
        let why = review.harm.as_ref().map(|harm| format!("It {harm}."));
        let form = Form::Approve { always: Some(format!("{}, this session", grant.scope)) };
        let (title, body) = (review.title.clone(), review.body.clone());
        match host
            .ask(Question { title, detail: why.clone().unwrap_or_default(), body, form, ..Question::default() })
            .await
        {
            Answer::Yes => {}
            Answer::Always => self.0.locked().grants.add(grant),
            Answer::No { reason: Some(reason) } => return Err(format!("Not run: the user said no: {reason}")),
            _ if host.config().options.mode.has_user() => {
                return Err("Not run: the user said no. Do not try to do it another way.".into());
            }
            _ => {
                let why = why.unwrap_or_else(|| "Each write and command needs approval.".into());
                let remedy = format!("Nobody can approve it in a scripted run with --safety {}.", mode.name());
                host.notify(Level::Warning, format!("{} was refused. {why} {remedy}", named(call)));
                return Err(format!("Not run. {why} {remedy} Do without it, or tell the user what to run."));
            }
        }
        // The user may have turned to planning while the question was open.
        if host.safety() == Safety::Plan && review.change.is_some() {
            Err(format!("Not run. {PLANNING}"))
        } else {
            Ok(())
        }
    }
}

#[async_trait]
impl Feature for Gate {
    fn name(&self) -> &str {
        "safety"
    }

    fn summary(&self) -> &str {
        "Ask before what cannot be undone"
    }

    fn availability(&self, _config: &Config) -> Availability {
        Availability::Always
    }

    fn tools(&self) -> Vec<Arc<dyn Tool>> {
        vec![Arc::new(proposal::TOOL)]
    }

    fn wants_tool(&self, tool: &dyn Tool) -> Option<bool> {
        (tool.name() == proposal::TOOL.name && tool.is_built_in() && !self.is_planning()).then_some(false)
    }

    fn prompt_section(&self) -> Option<String> {
        self.is_planning().then(|| PLANNING.to_owned())
    }

    fn commands(&self) -> Vec<SlashCommand> {
        vec![
            SlashCommand::new("safety", "[mode]", "Choose when pim asks before acting"),
            SlashCommand::new(PLAN_COMMAND, "[task]", "Change nothing until you accept a plan"),
        ]
    }

    async fn run_command(&self, name: &str, arguments: &str, host: &Host) -> Result<Option<String>> {
        if name == PLAN_COMMAND {
            return self.start_planning(arguments.trim(), host).await;
        }
        let (now, modes) = (host.safety(), Safety::ALL.map(Safety::name).join(", "));
        let mode = if arguments.trim().is_empty() {
            let options = Safety::ALL.map(|mode| format!("{}: {}", mode.name(), meaning(mode))).into();
            let chosen = host.choose(format!("Safety is {}", now.name()), String::new(), options).await;
            chosen.map_or(now, |index| Safety::ALL[index])
        } else {
            let named = Safety::ALL.into_iter().find(|mode| mode.name().eq_ignore_ascii_case(arguments.trim()));
            named.with_context(|| format!("There is no such safety mode. Choose one of {modes}."))?
        };
        if mode != now {
            self.choose(mode, host)?;
        }
        Ok(Some(format!("Safety is {}: {}.", mode.name(), meaning(mode))))
    }

    fn refresh(&self, host: &Host) {
        let config = host.config();
        if self.0.locked().mode.is_none() {
            let flag = config.options.safety;
            self.0.locked().flag = flag;
            // A session file can come from anywhere, so it may only tighten. A new flag overrules it.
            let chosen = host.recall::<Chosen>(CHOSEN);
            let kept = chosen.filter(|chosen| chosen.mode > host.safety() && (flag.is_none() || flag == chosen.flag));
            kept.into_iter().for_each(|chosen| host.set_safety(chosen.mode));
        }
        self.follow(host);
        if config.settings.sandbox != Sandbox::Off
            && let Err(error) = sandbox::check()
        {
            host.set_status("sandbox", Some(error.to_string()));
        }
    }

    async fn serve(&self, method: &str, params: &Value, host: &Host) -> Option<Result<Value>> {
        match method {
            foreign::JUDGE => Some(foreign::judge(self, params, host).await.map(|()| Value::Null)),
            _ => None,
        }
    }

    async fn on_input(&self, input: Input, _queued_as: Option<Delivery>, _host: &Host) -> Option<Input> {
        self.0.locked().wishes.hear(&input.text);
        Some(input)
    }

    async fn permit(
        &self,
        tool: &Arc<dyn Tool>,
        arguments: &Value,
        context: &ToolContext,
        host: &Host,
    ) -> Result<(), String> {
        let mode = host.safety();
        if tool.name() == proposal::TOOL.name && mode == Safety::Plan {
            proposal::put(arguments, host).await?;
            let configured = || {
                let Config { cwd, env, options, .. } = Config::clone(&context.config);
                let unflagged = Config::load(cwd, env, Options { safety: None, ..options });
                Some(unflagged.settings.safety).filter(|mode| *mode != Safety::Plan)
            };
            let before = self.0.locked().before_plan;
            return self
                .choose(before.or_else(configured).unwrap_or_default(), host)
                .map_err(|error| format!("{error:#}"));
        }
        if mode == Safety::Off && context.config.settings.sandbox == Sandbox::Off {
            return Ok(());
        }
        let call = Call {
            tool: tool.clone(),
            arguments: arguments.clone(),
            context: context.clone(),
            mode,
            state: self.0.clone(),
        };
        let review = call.review().await?;
        if let Some(change) = review.change.as_ref().filter(|_| mode == Safety::Plan) {
            return Err(format!("Not run: {change} may change something. {PLANNING}"));
        }
        self.confirm(&tool.card(arguments, None, &context.config.cwd), &review, mode, host).await?;
        if mode != Safety::Strict || review.files.is_empty() {
            return Ok(());
        }
        let (state, config) = (self.0.clone(), context.config.clone());
        let copied = tokio::task::spawn_blocking(move || Originals::keep(&state, &review.files, &config)).await;
        copied.map_err(Into::into).flatten().map_err(|error: anyhow::Error| format!("Not run: {error:#}"))
    }
}
