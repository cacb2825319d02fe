//! `/autogoal`: a bounded run that goes on by itself until there is evidence that its task is done.
//!
//! `goal` is the state and `run` changes it. `watch` sees tool calls, and with `commands` gathers the `evidence` that
//! the `tool` asks for. `record` writes the run folder. This file decides what happens between turns.

mod commands;
mod evidence;
mod goal;
mod record;
mod run;
mod tool;
mod watch;

use std::sync::{Arc, Mutex, MutexGuard};

use anyhow::Result;
use async_trait::async_trait;
use serde::Deserialize;
use serde_json::Value;

use self::goal::{Goal, MOST_TURNS, Pressure, Status};
use self::run::Run;
use crate::engine::{Feature, Host, Ruling, Timing, Tool, ToolContext, compaction};
use crate::features::bench_control;
use crate::os::Locked;
use crate::protocol::{
    AssistantMessage, Command, Compaction, CompactionReason, Delivery, Event, Input, Level, SlashCommand, SlashSource,
    ToolCall, ToolOutput, text_of,
};
use crate::render::markdown::fenced;

/// Of the feature, its command, its tool and its status.
pub const NAME: &str = "autogoal";
const TYPING: &str = "autogoal.typing";
const ADOPT: &str = "autogoal.adopt";
const SUMMARY: &str = "Work on a goal until it is checked and done";
const RULES: &str = "While the goal is active, work on it without waiting for the user. It is done only when autogoal \
                     accepts complete, which needs every changed file read again and a test, lint or build command \
                     that passes after the last edit. If you cannot go on, call block. You may start 4 subagents; one \
                     that edits needs worktree, and you merge its branch.";
const BE_BRIEF: &str = "The context is 60% full. Be brief, and read only what you need.";
const WRITE_NOTES: &str = "The context is 75% full, and the work will soon move to a new session. Call autogoal with \
                           checkpoint now, and put in reason all that your successor must know.";
const LAST_WORDS_BYTES: usize = 2000;

#[derive(Default)]
pub struct Autogoal(Mutex<Outward>);

/// What the hooks that get no host work with.
#[derive(Default)]
struct Outward {
    /// The open goal's, as the prompt has it.
    objective: Option<String>,
    is_in_turn: bool,
    /// The run is ending on an error.
    has_failed: bool,
}

impl Autogoal {
    fn outward(&self) -> MutexGuard<'_, Outward> {
        self.0.locked()
    }

    /// Brings the status, the prompt and the tool in line with the goal.
    fn show(&self, run: &Run) {
        let goal = run.open_goal().ok();
        if goal.is_none() && self.outward().objective.is_none() {
            return;
        }
        let is_held = run.live().is_held;
        let status = goal.as_ref().map(|goal| match goal.status {
            Status::Active if is_held => "goal waits for you".to_owned(),
            Status::Active => format!("goal {}/{MOST_TURNS}", goal.turns),
            other => format!("goal {}", other.name()),
        });
        run.host.set_status(NAME, status);
        let objective = goal.map(|goal| goal.objective);
        let before = std::mem::replace(&mut self.outward().objective, objective.clone());
        if before != objective {
            run.host.refit();
        }
    }

    async fn obey(&self, words: &str, run: &Run<'_>) -> Result<()> {
        let say = |text| run.host.notify(Level::Info, text);
        let stop = async |status| {
            if run.is_active() {
                run.host.conclude();
            }
            run.stop(status, "").await
        };
        match words.split_once(char::is_whitespace).unwrap_or((words, "")) {
            ("" | "status", "") => say(match run.status() {
                Some(_) => fenced("", &run.report().await?),
                None => "There is no goal. Start one with `/autogoal <task>`.".into(),
            }),
            ("pause", "") => stop(Status::Paused).await?,
            ("drop", "") => stop(Status::Dropped).await?,
            ("resume", "") => {
                run.resume()?;
                self.show(run);
                if !run.host.state().running {
                    self.go_on(run).await?;
                }
            }
            ("checkpoint", reason) => say(run.checkpoint(reason.trim()).await?),
            _ => {
                run.take_on(run.prepare(words).await?);
                self.show(run);
                run.begin().await.inspect_err(|_| run.live().goal = None)?;
            }
        }
        Ok(())
    }

    /// Takes the step that the fullness of the context calls for.
    async fn after_turn(reply: &AssistantMessage, run: &Run<'_>) -> Result<()> {
        let (said, state, goal) = (text_of(&reply.content), run.host.state(), run.goal()?);
        if !said.trim().is_empty() {
            run.live().last_words = said[..said.floor_char_boundary(LAST_WORDS_BYTES)].to_owned();
        }
        if let Some(reason) = goal.dead_end() {
            run.host.conclude();
            return run.stop(Status::Blocked, &reason).await;
        }
        let window = state.model.map_or(0, |model| model.context_window);
        let pressure = Pressure::at(state.context_tokens.unwrap_or_default(), window);
        run.change(|goal| goal.pressure = pressure)?;
        match pressure {
            // Subagents end with their session, so they are waited for.
            Pressure::Handover if !has_workers(run.host) => run.host.conclude(),
            _ if pressure <= goal.pressure => {}
            Pressure::Brief => run.tell(BE_BRIEF.into(), None)?,
            _ => {
                run.checkpoint("The context is 75% full.").await?;
                run.tell(WRITE_NOTES.into(), None)?;
            }
        }
        run.save()
    }

    async fn after_run(&self, run: &Run<'_>) -> Result<()> {
        let was_idle = std::mem::take(&mut run.live().is_idling);
        run.change(|goal| goal.idle_turns = if was_idle { goal.idle_turns + 1 } else { 0 })?;
        if run.host.stopping().is_cancelled() {
            return run.stop(Status::Paused, "The run was stopped.").await;
        }
        if self.outward().has_failed {
            return run.stop(Status::Blocked, "The run ended on an error.").await;
        }
        // Each of these brings another run, and so another chance.
        if !run.host.state().queued.is_empty() || has_workers(run.host) {
            return Ok(());
        }
        self.go_on(run).await
    }

    async fn go_on(&self, run: &Run<'_>) -> Result<()> {
        let (goal, is_typing) = (run.goal()?, run.live().user_is_typing);
        run.live().is_held = is_typing;
        let is_late = bench_control::is_finalizing(run.host).then(|| "The deadline has come.".to_owned());
        match is_late.or(goal.exhaustion()) {
            Some(reason) => run.stop(Status::Blocked, &reason).await,
            None if is_typing => Ok(()),
            None if goal.pressure == Pressure::Handover => run.hand_over().await,
            None => run.prompt_again().await,
        }
    }

    /// A step that fails must not leave the goal looking active.
    async fn finish(&self, step: Result<()>, run: &Run<'_>) {
        if let Err(error) = step
            && run.is_active()
            && run.stop(Status::Blocked, &format!("{error:#}")).await.is_err()
        {
            run.host.notify(Level::Error, format!("The goal is blocked: {error:#}"));
        }
        self.show(run);
    }
}

/// While the status is there, a front end says with this whether the user has a draft.
pub fn typing(has_draft: bool) -> Command {
    Command::Extension { method: TYPING.to_owned(), params: has_draft.into() }
}

fn has_workers(host: &Host) -> bool {
    host.state().subagents.iter().any(|subagent| !subagent.status.is_over())
}

#[async_trait]
impl Feature for Autogoal {
    fn name(&self) -> &str {
        NAME
    }

    fn summary(&self) -> &str {
        SUMMARY
    }

    fn tools(&self) -> Vec<Arc<dyn Tool>> {
        vec![Arc::new(tool::TOOL)]
    }

    fn wants_tool(&self, tool: &dyn Tool) -> Option<bool> {
        (tool.name() == NAME && tool.is_built_in()).then(|| self.outward().objective.is_some())
    }

    fn prompt_section(&self) -> Option<String> {
        self.outward().objective.as_ref().map(|objective| format!("<goal>\n{objective}\n</goal>\n{RULES}"))
    }

    /// As an extension's does, it also runs when a script sends it as a prompt. So it answers in notices.
    fn commands(&self) -> Vec<SlashCommand> {
        let command = SlashCommand::new(NAME, "<task|pause|resume|drop>", SUMMARY);
        vec![SlashCommand { source: SlashSource::Extension, ..command }]
    }

    async fn run_command(&self, _name: &str, arguments: &str, host: &Host) -> Result<Option<String>> {
        let run = Run::of(host);
        let outcome = self.obey(arguments.trim(), &run).await;
        self.show(&run);
        outcome.map(|()| None)
    }

    async fn serve(&self, method: &str, params: &Value, host: &Host) -> Option<Result<Value>> {
        let run = Run::of(host);
        match method {
            ADOPT => Some(Goal::deserialize(&params["goal"]).map_err(Into::into).and_then(|goal| {
                run.take_on(goal);
                self.show(&run);
                run.save()?;
                bench_control::take_on_searches(host, &params["searches"]);
                run.tell(params["briefing"].as_str().unwrap_or_default().to_owned(), None).map(|()| true.into())
            })),
            TYPING => {
                run.live().user_is_typing = params == true;
                if params != true && std::mem::take(&mut run.live().is_held) && run.is_active() && !host.state().running
                {
                    self.finish(self.go_on(&run).await, &run).await;
                }
                Some(Ok(Value::Null))
            }
            _ => None,
        }
    }

    fn refresh(&self, host: &Host) {
        let run = Run::of(host);
        run.load();
        self.show(&run);
    }

    fn observe(&self, event: &Event) {
        match event {
            Event::TurnStart | Event::AgentEnd { .. } => self.outward().is_in_turn = matches!(event, Event::TurnStart),
            Event::TurnEnd { message, .. } => {
                self.outward().has_failed = message.as_assistant().is_some_and(AssistantMessage::is_broken);
            }
            Event::Notice { level: Level::Error, .. } => {
                let mut outward = self.outward();
                outward.has_failed |= !outward.is_in_turn;
            }
            _ => {}
        }
    }

    async fn stop(&self, host: &Host) {
        let run = Run::of(host);
        if run.is_active() && !host.closing().is_cancelled() {
            _ = run.stop(Status::Paused, "Goals were turned off.").await;
        }
        if self.outward().objective.take().is_some() {
            host.set_status(NAME, None);
        }
    }

    async fn on_input(&self, input: Input, _queued_as: Option<Delivery>, host: &Host) -> Option<Input> {
        let run = Run::of(host);
        if run.is_active() && run.live().is_inherited {
            self.finish(run.stop(Status::Paused, "Its run was cut short.").await, &run).await;
        }
        let mut live = run.live();
        (live.user_has_spoken, live.user_is_typing) = (true, false);
        Some(input)
    }

    async fn before_run(&self, _prompt: Option<&Input>, host: &Host) {
        self.outward().has_failed = false;
        let run = Run::of(host);
        let mut live = run.live();
        (live.is_inherited, live.is_held) = (false, false);
    }

    async fn before_tool(&self, call: &mut ToolCall, host: &Host) -> Result<(), String> {
        let run = Run::of(host);
        if run.is_active() && host.subagent().is_none() {
            run.before_call(call).await;
        }
        Ok(())
    }

    async fn permit(
        &self,
        tool: &Arc<dyn Tool>,
        arguments: &Value,
        _: &ToolContext,
        host: &Host,
    ) -> Result<(), String> {
        let run = Run::of(host);
        if !run.status().is_some_and(Status::is_open) {
            return Ok(());
        }
        let call = ToolCall { name: tool.name().to_owned(), arguments: arguments.clone(), ..ToolCall::default() };
        run.permit(&call).await.map_err(|error| format!("Not run: {error:#}"))
    }

    async fn after_tool(&self, call: &ToolCall, output: &mut ToolOutput, host: &Host) {
        let run = Run::of(host);
        // What changes during a pause counts too.
        if run.status().is_some_and(Status::is_open) && host.subagent().is_none() {
            _ = run.after_call(call, output).await;
        }
    }

    async fn turn_end(&self, reply: &AssistantMessage, _timing: Timing, host: &Host) {
        let run = Run::of(host);
        if run.is_active() && !reply.is_broken() {
            self.finish(Self::after_turn(reply, &run).await, &run).await;
        }
    }

    async fn settled(&self, host: &Host) {
        let run = Run::of(host);
        match run.status() {
            Some(Status::Active) => self.finish(self.after_run(&run).await, &run).await,
            Some(_) => self.finish(run.save(), &run).await,
            None => {}
        }
    }

    async fn before_compact(
        &self,
        _: &compaction::Plan,
        reason: CompactionReason,
        _: Option<&str>,
        host: &Host,
    ) -> Ruling<Compaction> {
        let run = Run::of(host);
        let Some(goal) = run.goal().ok().filter(|goal| goal.status == Status::Active) else { return Ruling::Proceed };
        if reason == CompactionReason::Threshold && goal.pressure == Pressure::Handover && !has_workers(host) {
            return Ruling::Cancel;
        }
        _ = run.change(|goal| (goal.pressure, goal.fresh_starts) = (Pressure::None, goal.fresh_starts + 1));
        Ruling::Proceed
    }
}
