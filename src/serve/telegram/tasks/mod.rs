//! Scheduled prompts, one file each. A task that is due becomes a job of its chat, so none waits for another chat's.

mod schedule;
#[cfg(test)]
mod tests;
mod tool;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

use self::schedule::Schedule;
pub use self::tool::{TaskTool, manage};
use super::incoming::Key;
use super::ledger::{Letter, Work};
use super::{Bot, store, warn};
use crate::os::Locked;

const TOO_LATE: SignedDuration = SignedDuration::from_hours(24);
/// A run that is due just before its task expires may start this long after.
const GRACE: SignedDuration = SignedDuration::from_mins(1);
const MOST_IN_A_CHAT: usize = 100;
/// A timer does not count the time that the machine sleeps, so the clock is read again this often.
const LONGEST_SLEEP: Duration = Duration::from_secs(30);

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Task {
    id: String,
    #[serde(flatten)]
    key: Key,
    prompt: String,
    schedule: Schedule,
    timezone: Option<String>,
    expires: Option<Timestamp>,
    #[serde(default)]
    isolated_session: bool,
    status: Status,
    next_run: Timestamp,
    created_at: Timestamp,
    created_by: Option<i64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Status {
    Active,
    Paused,
}

impl Task {
    fn next(&self, now: Timestamp) -> Result<Option<Timestamp>> {
        let next = self.schedule.next(&schedule::zone(self.timezone.as_deref())?, self.next_run, now)?;
        Ok(next.filter(|next| self.expires.is_none_or(|expires| *next <= expires)))
    }

    fn firing(&self, now: Timestamp) -> Firing {
        match self.expires {
            Some(expires) if now.duration_since(expires) > GRACE => Firing::Expired,
            _ if now.duration_since(self.next_run) > TOO_LATE => Firing::Missed,
            _ => Firing::Run,
        }
    }

    fn local(&self, time: Timestamp) -> String {
        let zone = schedule::zone(self.timezone.as_deref()).unwrap_or(jiff::tz::TimeZone::UTC);
        time.to_zoned_datetime(zone).strftime("%a %F %T %Z").to_string()
    }

    fn work(&self) -> Work {
        Work::Task { id: self.id.clone(), prompt: self.prompt.clone(), isolated: self.isolated_session }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Firing {
    Run,
    Missed,
    Expired,
}

pub struct Tasks {
    folder: PathBuf,
    all: BTreeMap<String, Task>,
}

impl Tasks {
    pub fn load(folder: PathBuf) -> Self {
        let all = store::load_all(&folder).into_iter().map(|(id, task)| (id.clone(), Task { id, ..task })).collect();
        Self { folder, all }
    }

    fn of(&self, key: Key) -> impl Iterator<Item = &Task> {
        self.all.values().filter(move |task| task.key == key)
    }

    fn save(&mut self, task: Task) -> Result<()> {
        let others = self.of(task.key).filter(|other| other.id != task.id).count();
        ensure!(others < MOST_IN_A_CHAT, "This chat has {MOST_IN_A_CHAT} tasks, which is the most. Delete one first.");
        store::save(&self.folder.join(format!("{}.json", task.id)), &task)?;
        self.all.insert(task.id.clone(), task);
        Ok(())
    }

    fn delete(&mut self, id: &str) -> Result<()> {
        self.all.remove(id);
        std::fs::remove_file(self.folder.join(format!("{id}.json")))
            .with_context(|| format!("Cannot delete the task {id}"))
    }

    fn next_due(&self) -> Option<Timestamp> {
        let due = |task: &Task| if task.status == Status::Active { Some(task.next_run) } else { task.expires };
        self.all.values().filter_map(due).min()
    }

    /// Hands over each task that is due, and then moves it on. After a crash between the two it is handed over again
    /// with the same `next_run`, by which its chat knows it.
    fn fire(&mut self, now: Timestamp, mut hand_over: impl FnMut(&Task, Firing) -> Result<()>) -> Result<()> {
        let has_expired = |task: &Task| task.expires.is_some_and(|expires| expires <= now);
        let is_due =
            |task: &&Task| if task.status == Status::Active { task.next_run <= now } else { has_expired(task) };
        let mut due: Vec<Task> = self.all.values().filter(is_due).cloned().collect();
        due.sort_by_key(|task| task.next_run);
        let mut outcome = Ok(());
        for task in due {
            let mut advance = || {
                if task.status == Status::Active {
                    hand_over(&task, task.firing(now))?;
                }
                match task.next(now).with_context(|| format!("The task {} cannot be scheduled", task.id))? {
                    Some(next_run) => self.save(Task { next_run, ..task.clone() }),
                    None => self.delete(&task.id),
                }
            };
            outcome = outcome.and(advance());
        }
        outcome
    }
}

pub async fn keep_time(bot: Arc<Bot>) {
    loop {
        let fired = bot.tasks.locked().fire(Timestamp::now(), |task, firing| hand_over(&bot, task, firing));
        let wait = match fired.inspect_err(|error| warn(format!("{error:#}"))) {
            Ok(()) => bot
                .tasks
                .locked()
                .next_due()
                .map(|due| due.duration_since(Timestamp::now()).try_into().unwrap_or_default()),
            Err(_) => Some(LONGEST_SLEEP),
        };
        match wait {
            Some(wait) => _ = tokio::time::timeout(LONGEST_SLEEP.min(wait), bot.rescheduled.notified()).await,
            None => bot.rescheduled.notified().await,
        }
    }
}

fn hand_over(bot: &Arc<Bot>, task: &Task, firing: Firing) -> Result<()> {
    // Pim's tasks do not say whose they are.
    let sender = task.created_by.or(Some(task.key.chat));
    if !bot.settings().admits(task.key.chat, sender) {
        warn(format!("The task {} was skipped: its chat or its author is no longer in \"allow\".", task.id));
        return Ok(());
    }
    bot.chat(task.key).accept(format!("{}@{}", task.id, task.next_run), |ledger| {
        let is_waiting = ledger.jobs.iter().any(|job| !job.started && job.work.task_id() == Some(&task.id));
        match firing {
            Firing::Run if is_waiting => {}
            Firing::Run => _ = ledger.add(sender, task.work()),
            Firing::Missed | Firing::Expired => {
                let why = if firing == Firing::Missed { "more than a day ago" } else { "and has expired since" };
                let (title, due) = (task.work().title(), task.local(task.next_run));
                ledger.post(Letter::plain(&format!("Skipped {title}: it was due {due}, {why}.")));
            }
        }
    })
}
