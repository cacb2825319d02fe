//! The `task` tool, by which the model manages the tasks of its own chat.

use std::path::Path;

use anyhow::{Context, Result, anyhow, ensure};
use async_trait::async_trait;
use jiff::Timestamp;
use serde::Deserialize;
use serde_json::{Value, json};

use super::schedule::{self, Schedule};
use super::{Status, Task, Tasks};
use crate::engine::{Tool, ToolContext};
use crate::os::Locked;
use crate::protocol::{CardBody, ToolCard, ToolOutput, ToolSpec};
use crate::serve::telegram::chat::Chat;
use crate::serve::telegram::errand::{Errand, Reach};
use crate::serve::telegram::incoming::Key;
use crate::tools::arguments::unwrap_json;

pub struct TaskTool(pub Reach);

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Action {
    Create,
    List,
    Delete,
    Pause,
    Resume,
    UpdatePrompt,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Request {
    action: Action,
    id: Option<String>,
    prompt: Option<String>,
    schedule: Option<Value>,
    timezone: Option<String>,
    expires: Option<String>,
    isolated_session: Option<bool>,
}

#[async_trait]
impl Tool for TaskTool {
    fn name(&self) -> &str {
        "task"
    }

    fn summary(&self) -> &str {
        "Schedule prompts in a Telegram chat"
    }

    fn spec(&self) -> ToolSpec {
        let text = |description: &str| json!({ "type": "string", "description": description });
        let schedule = json!({
            "type": { "type": "string", "enum": ["once", "interval", "cron"] },
            "at": text("once: RFC 3339, a local time, or a delay such as +20m"),
            "every": text("interval: as in 1h30m; units s m h d; a minute or more"),
            "expr": text("cron: five fields, or @hourly to @yearly"),
        });
        let properties = json!({
            "action": { "type": "string", "enum": ["create", "list", "delete", "pause", "resume", "update_prompt"] },
            "id": { "type": "string" },
            "prompt": text("What you will be told when it is due"),
            "schedule": { "type": "object", "properties": schedule, "required": ["type"] },
            "timezone": text("IANA name, for cron and local times. Default UTC"),
            "expires": text("Written like `at`"),
            "isolatedSession": { "type": "boolean", "description": "Run without this chat's history" },
        });
        ToolSpec {
            name: self.name().into(),
            description: "Manage this chat's scheduled prompts. `list` also gives the current time.".into(),
            parameters: json!({ "type": "object", "properties": properties, "required": ["action"] }),
        }
    }

    async fn run(&self, arguments: Value, _: &ToolContext) -> Result<ToolOutput> {
        self.0.send(Errand::Task(arguments)).await
    }

    fn card(&self, arguments: &Value, output: Option<&ToolOutput>, _: &Path) -> ToolCard {
        let words: Vec<&str> = ["action", "id", "prompt"].iter().filter_map(|name| arguments[name].as_str()).collect();
        let body = output.map(|output| CardBody::Output { text: output.to_text() }).unwrap_or_default();
        ToolCard { label: "Task".into(), subject: words.join(" "), body, ..ToolCard::default() }
    }
}

/// Carries out a call of the tool.
pub fn manage(chat: &Chat, arguments: Value) -> Result<String> {
    let request: Request = serde_json::from_value(arguments)?;
    let withdrawn = request.id.clone().filter(|_| matches!(request.action, Action::Delete | Action::Pause));
    let author = chat.asker();
    let report = request.carry_out(&mut chat.bot.tasks.locked(), chat.key, author, Timestamp::now())?;
    if let Some(id) = withdrawn {
        chat.change(|ledger| ledger.jobs.retain(|job| job.started || job.work.task_id() != Some(&id)));
    }
    chat.bot.rescheduled.notify_one();
    Ok(report)
}

impl Request {
    pub(super) fn carry_out(self, tasks: &mut Tasks, key: Key, author: Option<i64>, now: Timestamp) -> Result<String> {
        let named = || {
            let task = tasks.of(key).find(|task| Some(&task.id) == self.id.as_ref());
            task.cloned().context("This chat has no task with that id. The action \"list\" shows the ids.")
        };
        let task = match self.action {
            Action::List => {
                let lines: String = tasks.of(key).map(|task| describe(task) + "\n").collect();
                return Ok(format!(
                    "{}It is now {now:.0}.",
                    if lines.is_empty() { "There are no tasks.\n" } else { &lines }
                ));
            }
            Action::Delete => {
                let id = named()?.id;
                return tasks.delete(&id).map(|()| format!("Deleted {id}."));
            }
            Action::Create => self.create(key, author, now)?,
            Action::UpdatePrompt => Task { prompt: self.prompt()?, ..named()? },
            Action::Pause => Task { status: Status::Paused, ..named()? },
            Action::Resume => {
                let task = named()?;
                let next = if task.next_run > now { Some(task.next_run) } else { task.next(now)? };
                Task {
                    status: Status::Active,
                    next_run: next.context("Its time has passed. Create a new task.")?,
                    ..task
                }
            }
        };
        let report = describe(&task);
        tasks.save(task).map(|()| report)
    }

    fn prompt(&self) -> Result<String> {
        let prompt = self.prompt.clone().filter(|prompt| !prompt.trim().is_empty()).context("Give a prompt.")?;
        ensure!(prompt.len() <= 32 << 10, "A task's prompt can have 32 KB. Put the rest in a file and name that.");
        Ok(prompt)
    }

    fn create(&self, key: Key, created_by: Option<i64>, now: Timestamp) -> Result<Task> {
        let written = unwrap_json(self.schedule.clone().context("Give a schedule.")?);
        let given = |text: &String| !text.is_empty();
        let timezone = self.timezone.clone().filter(given).or(written["timezone"].as_str().map(Into::into));
        let zone = schedule::zone(timezone.as_deref())?;
        let schedule =
            match serde_json::from_value(written).map_err(|error| anyhow!("The schedule is wrong: {error}."))? {
                Schedule::Once { at } => Schedule::Once { at: schedule::moment(&at, &zone, now)?.to_string() },
                recurring => recurring,
            };
        let task = Task {
            id: format!("{:08x}", fastrand::u32(..)),
            key,
            prompt: self.prompt()?,
            schedule,
            timezone,
            expires: self.expires.clone().filter(given).map(|at| schedule::moment(&at, &zone, now)).transpose()?,
            isolated_session: self.isolated_session.unwrap_or_default(),
            status: Status::Active,
            next_run: now,
            created_at: now,
            created_by,
        };
        let next_run =
            task.next(now)?.with_context(|| format!("That would never run: it is now {}.", task.local(now)))?;
        Ok(Task { next_run, ..task })
    }
}

fn describe(task: &Task) -> String {
    let schedule = match &task.schedule {
        Schedule::Once { .. } => "once".into(),
        Schedule::Interval { every } => format!("every {every}"),
        Schedule::Cron { expr } => format!("cron {expr} ({})", task.timezone.as_deref().unwrap_or("UTC")),
    };
    let next =
        if task.status == Status::Paused { "paused".into() } else { format!("next {}", task.local(task.next_run)) };
    let until = task.expires.map(|expires| format!(", until {}", task.local(expires))).unwrap_or_default();
    format!("{}: {schedule}, {next}{until}: {}", task.id, task.prompt)
}
