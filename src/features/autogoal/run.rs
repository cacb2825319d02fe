//! The steps of a goal's life. The user's commands, the agent's tool and the hooks all take them here.

use std::sync::{Arc, Mutex, MutexGuard};

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};
use tokio::task::spawn_blocking;

use super::evidence::{Evidence, Verdict};
use super::goal::{Goal, MOST_SUBAGENTS, MOST_TURNS, Pressure, Status};
use super::record::Record;
use super::{ADOPT, NAME, RULES};
use crate::engine::Host;
use crate::features::bench_control;
use crate::os::{Locked, paths};
use crate::protocol::{Command, CustomMessage, Delivery, Disposition, Level, PlanRound, Withdrawn, now_iso, now_ms};
use crate::render::markdown::fenced;
use crate::tools::bash::jobs::Jobs;
use crate::tools::budget;

const STORED: &str = "pim-autogoal";
const NONE: &str = "There is no goal. Start one with /autogoal <task>.";
const MOST_OBJECTIVE_CHARS: usize = 16_000;

#[derive(Default)]
pub struct Live {
    pub goal: Option<Goal>,
    /// As the branch has it.
    stored: Option<Goal>,
    /// It was found active on the branch, and no run of this process is pursuing it.
    pub is_inherited: bool,
    /// Since the goal last stopped.
    pub user_has_spoken: bool,
    pub user_is_typing: bool,
    /// The next automatic turn waits for the typing to end.
    pub is_held: bool,
    /// An automatic turn is under way, and has used no tool yet.
    pub is_idling: bool,
    pub last_words: String,
    /// When the command that is running began.
    pub command_since: i64,
}

/// A session's goal. The lock is never held across a call to the host.
pub struct Run<'a> {
    pub host: &'a Host,
    live: Arc<Mutex<Live>>,
}

impl<'a> Run<'a> {
    pub fn of(host: &'a Host) -> Self {
        Self { host, live: host.local() }
    }

    pub fn live(&self) -> MutexGuard<'_, Live> {
        self.live.locked()
    }

    pub fn goal(&self) -> Result<Goal> {
        self.live().goal.clone().context(NONE)
    }

    pub fn open_goal(&self) -> Result<Goal> {
        let goal = self.goal()?;
        ensure!(goal.status.is_open(), "The goal is {}. Start another with /autogoal <task>.", goal.status.name());
        Ok(goal)
    }

    pub fn status(&self) -> Option<Status> {
        self.live().goal.as_ref().map(|goal| goal.status)
    }

    pub fn is_active(&self) -> bool {
        self.status() == Some(Status::Active)
    }

    pub fn change<T>(&self, change: impl FnOnce(&mut Goal) -> T) -> Result<T> {
        self.live().goal.as_mut().map(change).context(NONE)
    }

    /// Takes up the branch's goal, if that is not the one in hand.
    pub fn load(&self) {
        let found: Option<Goal> = self.host.recall(STORED);
        let mut live = self.live();
        if live.stored != found {
            *live = Live { goal: found.clone(), stored: found, is_inherited: true, ..Live::default() };
        }
    }

    pub fn save(&self) -> Result<()> {
        let goal = self.goal()?;
        if self.live().stored.as_ref() != Some(&goal) {
            self.host.remember(STORED, json!(goal))?;
            self.live().stored = Some(goal);
        }
        Ok(())
    }

    pub fn take_on(&self, goal: Goal) {
        *self.live() = Live { goal: Some(goal), ..Live::default() };
    }

    pub async fn prepare(&self, objective: &str) -> Result<Goal> {
        ensure!(
            self.open_goal().is_err(),
            "A goal is open. Go on with /autogoal resume, or end it with /autogoal drop."
        );
        ensure!(
            objective.chars().count() <= MOST_OBJECTIVE_CHARS,
            "The task is over {MOST_OBJECTIVE_CHARS} characters. Put the details in a file, and name that."
        );
        let cwd = self.host.config().cwd.clone();
        let evidence = spawn_blocking(move || Evidence::begin(&cwd)).await?;
        let id = now_ms().unsigned_abs() * 1000 + fastrand::u64(..1000);
        Ok(Goal { id, objective: objective.to_owned(), evidence, ..Goal::default() })
    }

    pub async fn begin(&self) -> Result<()> {
        let (goal, state) = (self.goal()?, self.host.state());
        let has_tool = self.host.tools().iter().any(|tool| tool.name() == NAME);
        ensure!(has_tool, "The command line rules out the {NAME} tool. Add it to --tools.");
        self.host.prompt(goal.objective.as_str().into(), Some(Delivery::FollowUp), false).await?;
        let (record, model) = (Record(&goal, self.host), state.model.map(|model| model.key()));
        record.text("workflow.md", &format!("# Goal\n\n{}\n\n## Rules\n\n{RULES}\n", goal.objective));
        let inputs = json!({ "objective": goal.objective, "cwd": state.cwd, "model": model, "session": state.file });
        record.json("inputs.json", inputs);
        record.event("started", Value::Null);
        self.save()
    }

    pub fn tell(&self, text: String, wake: Option<Delivery>) -> Result<()> {
        self.host.inform(CustomMessage::shown(NAME, text), wake)
    }

    pub async fn verdict(&self) -> Result<Verdict> {
        let (evidence, cwd) = (self.goal()?.evidence, self.host.config().cwd.clone());
        Ok(spawn_blocking(move || evidence.judge(&cwd)).await?)
    }

    fn next_steps(&self) -> Vec<String> {
        let plan = self.host.state().plan.unwrap_or_default();
        let steps = plan.rounds.last().into_iter().flat_map(PlanRound::steps);
        steps.filter(|step| step.is_open()).map(|step| step.text.clone()).collect()
    }

    /// How the work stands, for the user and for the model.
    pub async fn report(&self) -> Result<String> {
        let (goal, config) = (self.goal()?, self.host.config());
        let Verdict { changed, issues } = self.verdict().await?;
        let check =
            goal.evidence.last_check.as_ref().map(|check| {
                format!("{} ({})", check.command, if check.failure.is_some() { "failed" } else { "passed" })
            });
        let budget =
            format!("{}/{MOST_TURNS} automatic turns, {}/{MOST_SUBAGENTS} subagents", goal.turns, goal.subagents);
        let rows = [
            ("Goal", goal.objective.clone()),
            ("Status", format!("{}. {}", goal.status.name(), goal.reason)),
            ("Used", budget),
            ("Phase", goal.phase.clone()),
            ("Notes", goal.notes.clone()),
            ("Changed", budget::listed(changed)),
            ("Last check", check.unwrap_or_default()),
            ("Next", self.next_steps().join("; ")),
            ("Needed", if goal.status.is_open() { issues.join(" ") } else { String::new() }),
            ("Folder", paths::with_tilde(&goal.folder(&config.agent_dir), &config.env.home())),
        ];
        let rows = rows
            .iter()
            .filter(|(_, text)| !text.is_empty())
            .map(|(label, text)| format!("{label}: {}", text.trim_end()));
        Ok(Vec::from_iter(rows).join("\n"))
    }

    pub async fn checkpoint(&self, reason: &str) -> Result<String> {
        self.open_goal()?;
        let Verdict { changed, issues } = self.verdict().await?;
        self.change(|goal| goal.checkpoints += 1)?;
        let goal = self.goal()?;
        let check = goal.evidence.last_check.as_ref();
        let checkpoint = json!({
            "time": now_iso(), "reason": reason, "objective": goal.objective, "phase": goal.phase, "notes": goal.notes,
            "files": changed, "issues": issues, "nextSteps": self.next_steps(),
            "validation": check.map(|check| json!({ "command": check.command, "passed": check.failure.is_none() })),
        });
        let (record, name) =
            (Record(&goal, self.host), format!("checkpoints/{:03}-{}.json", goal.checkpoints, now_ms()));
        record.json(&name, checkpoint);
        record.event("checkpoint", json!({ "file": name, "reason": reason }));
        self.save()?;
        Ok(format!("Checkpoint {} is saved.", goal.checkpoints))
    }

    /// Gives the goal any status but active, and tells the user.
    pub async fn stop(&self, status: Status, reason: &str) -> Result<()> {
        self.open_goal()?;
        self.change(|goal| (goal.status, goal.reason) = (status, reason.to_owned()))?;
        self.live().user_has_spoken = false;
        self.save()?;
        let (goal, report) = (self.goal()?, self.report().await?);
        let record = Record(&goal, self.host);
        record.event(status.name(), json!(reason));
        record.text("summary.md", &format!("# Summary\n\n{}\n", fenced("", &report)));
        let level = if status == Status::Blocked { Level::Error } else { Level::Info };
        let hint = if status.is_open() { "/autogoal resume goes on." } else { "" };
        let words = [&format!("The goal is {}.", status.name()), reason, hint];
        self.host.notify(level, Vec::from_iter(words.into_iter().filter(|words| !words.is_empty())).join(" "));
        Ok(())
    }

    pub fn resume(&self) -> Result<()> {
        Record(&self.open_goal()?, self.host).event("resumed", Value::Null);
        self.change(|goal| {
            (goal.status, goal.reason) = (Status::Active, String::new());
            goal.renew();
        })?;
        let mut live = self.live();
        (live.is_inherited, live.is_idling, live.user_is_typing) = (false, false, false);
        drop(live);
        self.save()
    }

    /// Starts an automatic turn.
    pub async fn prompt_again(&self) -> Result<()> {
        let issues = self.verdict().await?.issues;
        if !self.is_active() {
            return Ok(());
        }
        self.change(|goal| goal.turns += 1)?;
        let goal = self.goal()?;
        Record(&goal, self.host).event("continued", json!({ "turn": goal.turns }));
        self.save()?;
        self.live().is_idling = true;
        let lead = format!(
            "Go on with the goal (automatic turn {} of {MOST_TURNS}). If it is met, call {NAME} with complete; if you \
             cannot go on, with block.",
            goal.turns
        );
        self.tell(issues.iter().fold(lead, |text, issue| text + "\n- " + issue), Some(Delivery::FollowUp))
    }

    /// Goes on in a new session, which front ends follow.
    pub async fn hand_over(&self) -> Result<()> {
        self.checkpoint("The context is 85% full.").await?;
        let (report, last_words) = (self.report().await?, self.live().last_words.clone());
        let jobs = self.host.local::<Jobs>().all().into_iter().filter(|job| job.is_running());
        let stopped = String::from_iter(jobs.map(|job| format!("\nJob stopped with that session: {}", job.title())));
        let briefing = format!(
            "This session takes over a goal from one whose context was full. Do not redo what is done.\n\n{}",
            fenced("", &format!("{report}{stopped}\nLast said: {last_words}"))
        );
        let goal = self.goal()?;
        let goal =
            Goal { turns: 0, idle_turns: 0, pressure: Pressure::None, fresh_starts: goal.fresh_starts + 1, ..goal };
        let (next, link) = self.host.start_successor().await?;
        let params = json!({ "goal": goal, "briefing": briefing, "searches": bench_control::searches(self.host) });
        let adopt = Command::Extension { method: ADOPT.into(), params };
        ensure!(next.ask::<Value>(adopt).await? == true, "The new session has goals turned off.");
        // Only the user's own words go in as a prompt, since the safety gate takes its permissions from those.
        next.ask::<Disposition>(Command::Queue { input: goal.objective.as_str().into(), delivery: Delivery::FollowUp })
            .await?;
        if !self.is_active() || self.host.stopping().is_cancelled() {
            return self.stop(Status::Paused, "The run was stopped.").await;
        }
        self.stop(Status::Moved, &format!("The context is nearly full, so it goes on in session {}.", link.id)).await?;
        // A script starts it when it has joined, and so misses no event.
        if self.host.config().options.mode.has_user() {
            next.tell(Command::Resume { queued: Withdrawn::default() }).await?;
        }
        self.host.hand_over(link);
        let closing = self.host.closing();
        tokio::spawn(async move {
            let _stays_open = next;
            closing.cancelled().await;
        });
        Ok(())
    }
}
