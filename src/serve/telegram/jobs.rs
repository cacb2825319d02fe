//! Runs a chat's jobs. Prompts and changes go one at a time, in order; queries and isolated tasks go beside them.

use std::collections::hash_map::Entry;
use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};
use futures_util::FutureExt;
use tokio::time::{Instant, sleep, sleep_until};
use tokio_util::sync::CancellationToken;

use super::chat::Chat;
use super::commands::{self, Call};
use super::incoming::Message;
use super::ledger::{Job, Letter, Work};
use super::{prompt, warn};
use crate::os::Locked;
use crate::protocol::Input;

pub const STOPPED: &str = "Stopped.";

#[derive(PartialEq)]
enum Lane<'a> {
    AtOnce,
    Main,
    Task(&'a str),
}

fn lane(work: &Work) -> Lane<'_> {
    match (work, command_of(work)) {
        (Work::Task { id, isolated: true, .. }, _) => Lane::Task(id),
        (_, Some((name, argument))) if commands::runs_at_once(name, argument) => Lane::AtOnce,
        _ => Lane::Main,
    }
}

pub fn waits_its_turn(work: &Work) -> bool {
    lane(work) == Lane::Main
}

fn command_of(work: &Work) -> Option<(&str, &str)> {
    match work {
        Work::Message(message) => message.command().map(|(name, _, argument)| (name, argument)),
        Work::Press { command, argument, .. } => Some((command, argument)),
        Work::Task { .. } => None,
    }
}

/// Gives a task to each job that is first in its lane.
pub fn start_due(chat: &Arc<Chat>) {
    let due: Vec<u64> = chat.read(|ledger| {
        let is_first = |(at, job): &(usize, &Job)| {
            let own = lane(&job.work);
            own == Lane::AtOnce || ledger.jobs[..*at].iter().all(|earlier| lane(&earlier.work) != own)
        };
        ledger.jobs.iter().enumerate().filter(is_first).map(|(_, job)| job.id).collect()
    });
    for id in due {
        if let Entry::Vacant(entry) = chat.active.locked().entry(id) {
            chat.bot.spawn(see_through(chat.clone(), id, entry.insert(CancellationToken::new()).clone()));
        }
    }
}

/// Stops the first job of each lane, and says whether there was one.
pub fn cancel(chat: &Chat) -> bool {
    let is_work = |job: &&Job| lane(&job.work) != Lane::AtOnce;
    let ids: Vec<u64> = chat.read(|ledger| ledger.jobs.iter().filter(is_work).map(|job| job.id).collect());
    ids.iter().filter_map(|id| chat.active.locked().get(id).cloned()).map(|stop| stop.cancel()).count() > 0
}

async fn see_through(chat: Arc<Chat>, id: u64, stop: CancellationToken) {
    let letters = match stop.run_until_cancelled(begin(&chat, id)).await {
        Some(Some(job)) => {
            let caught = AssertUnwindSafe(perform(&chat, job, &stop)).catch_unwind().await;
            let outcome = caught.unwrap_or_else(|_| Err(anyhow!("This stopped on a bug in pim. Please report it.")));
            outcome.unwrap_or_else(|error| Letter::plain(&format!("{error:#}")))
        }
        Some(None) => Vec::new(),
        None => find(&chat, id)
            .map_or(Vec::new(), |job| Letter::plain(&format!("Dropped {} before it started.", job.work.title()))),
    };
    chat.change(|ledger| {
        ledger.finish(id);
        ledger.post(letters);
    });
    chat.active.locked().remove(&id);
    start_due(&chat);
    chat.bot.unload_idle_sessions();
}

fn find(chat: &Chat, id: u64) -> Option<Job> {
    chat.read(|ledger| ledger.jobs.iter().find(|job| job.id == id).cloned())
}

/// Waits until the job may start, and writes down that it has. `None` if it was withdrawn meanwhile.
async fn begin(chat: &Chat, id: u64) -> Option<Job> {
    while let Some(time) = find(chat, id)?.not_before.filter(|time| *time > Instant::now()) {
        sleep_until(time).await;
    }
    // The session may be busy with a run that a feature, the web or a terminal began.
    let work = find(chat, id)?.work;
    let needs_rest = command_of(&work).is_none_or(|(name, _)| commands::needs_rest(name));
    if let Some(link) = chat.loaded().filter(|_| waits_its_turn(&work) && needs_rest) {
        link.idle().await;
    }
    if chat.bot.daemon.stopping.is_cancelled() {
        // It stays in the ledger for the next start.
        return std::future::pending().await;
    }
    loop {
        let start = |job: &mut Job| {
            job.started = true;
            job.clone()
        };
        match chat.commit(|ledger| ledger.jobs.iter_mut().find(|job| job.id == id).map(start)) {
            Ok(job) => return job,
            Err(error) => warn(format!("{error:#}. A message waits until this is mended.")),
        }
        sleep(Duration::from_secs(5)).await;
    }
}

async fn perform(chat: &Arc<Chat>, job: Job, stop: &CancellationToken) -> Result<Vec<Letter>> {
    let Job { sender, work, id, .. } = job;
    let is_admitted = chat.bot.settings().admits(chat.key.chat, sender);
    ensure!(is_admitted, "Dropped {}: its sender is no longer allowed here.", work.title());
    let command = async |name: &str, argument: &str, menu| {
        let call = Call { chat, job: id, sender, argument, menu };
        stop.run_until_cancelled(commands::run(name, call)).await.context(STOPPED)?
    };
    let (input, is_isolated) = match &work {
        Work::Press { message, command: name, argument } => return command(name, argument, Some(*message)).await,
        Work::Task { id, prompt, isolated } => (Input::from(&*format!("[Scheduled task {id}]\n{prompt}")), *isolated),
        Work::Message(message) => {
            let mut message = message.clone();
            if let Some((name, _, argument)) = message.command() {
                let Some(name) = commands::template_or_skill(chat, name).await? else {
                    return command(name, argument, None).await;
                };
                message = Message { text: format!("/{name} {argument}"), author: None, ..message };
            }
            (stop.run_until_cancelled(prompt::of(chat, &message)).await.context(STOPPED)??, false)
        }
    };
    let choices = chat.choices();
    // A task has no business in a session that the chat is only visiting.
    let is_passing =
        is_isolated || if choices.attached.is_some() { work.task_id().is_some() } else { choices.temporary };
    let link = if is_passing { chat.passing_link().await? } else { chat.link().await? };
    link.turn(input, stop).await
}
