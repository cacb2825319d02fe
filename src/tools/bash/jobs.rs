//! The commands of one session that run in the background.

use std::sync::{Arc, Mutex, MutexGuard};
use std::time::{Duration, Instant};

use anyhow::Result;
use futures_util::future::BoxFuture;
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;

use super::output::Output;
use super::{result, status};
use crate::engine::Host;
use crate::os::Locked;
use crate::os::process::{Ending, Finished};
use crate::protocol::{CustomMessage, Delivery, Level, ToolOutput};
use crate::render::markdown::fenced;
use crate::render::{amount, text};

/// The tool that reads, waits for and stops jobs. Where it is out of reach, nothing becomes one.
pub const TOOL_NAME: &str = "job";
pub const MOST_RUNNING: usize = 16;
const MOST_KEPT: usize = 64;
const LAST_LINES: usize = 8;
const COMMAND_CELLS: usize = 80;

#[derive(Default)]
pub struct Jobs(Mutex<Vec<Arc<Job>>>);

/// A command that has begun.
pub(super) struct Started {
    pub command: String,
    pub timeout: Option<f64>,
    pub output: Output,
    pub stop: CancellationToken,
    pub since: Instant,
}

pub struct Job {
    pub id: usize,
    started: Started,
    /// Whoever holds a receiver will tell the model of the end.
    end: watch::Sender<Option<(Result<Finished, String>, Duration)>>,
    /// Fires at the end, for those who will not.
    pub ended: CancellationToken,
}

impl Jobs {
    fn lock(&self) -> MutexGuard<'_, Vec<Arc<Job>>> {
        self.0.locked()
    }

    /// Oldest first.
    pub fn all(&self) -> Vec<Arc<Job>> {
        self.lock().clone()
    }

    pub fn running(&self) -> usize {
        self.lock().iter().filter(|job| job.is_running()).count()
    }

    fn add(&self, started: Started) -> Arc<Job> {
        let mut jobs = self.lock();
        let id = jobs.last().map_or(1, |last| last.id + 1);
        if jobs.len() >= MOST_KEPT
            && let Some(oldest) = jobs.iter().position(|job| !job.is_running())
        {
            jobs.remove(oldest);
        }
        let job = Arc::new(Job { id, started, end: watch::Sender::new(None), ended: CancellationToken::new() });
        jobs.push(job.clone());
        job
    }
}

/// Lets `process` go on as a job, and gives what the model is told of that.
pub(super) fn adopt(host: &Host, started: Started, process: BoxFuture<'static, Result<Finished>>) -> ToolOutput {
    started.output.stop_reporting();
    let job = host.local::<Jobs>().add(started);
    show_count(host);
    host.spawn(follow(host.clone(), job.clone(), process));
    let next = match is_attended(host) {
        true => "You will be told when it ends. The job tool reads, waits for or stops it.",
        false => "It is killed when you finish, so wait for it with the job tool if it must complete.",
    };
    job.so_far(format!("Running in the background as job {}. {next}", job.id))
}

/// Whether the session lives on after the model has answered.
fn is_attended(host: &Host) -> bool {
    host.parent().is_none() && !host.config().options.mode.is_one_shot()
}

fn show_count(host: &Host) {
    let running = host.local::<Jobs>().running();
    host.set_status("jobs", (running > 0).then(|| amount::count(running, "job")));
}

async fn follow(host: Host, job: Arc<Job>, process: BoxFuture<'static, Result<Finished>>) {
    let _keeps_open = host.session();
    let finished = process.await.map_err(|error| format!("{error:#}"));
    let is_awaited = job.end.receiver_count() > 0;
    job.end.send_replace(Some((finished, job.started.since.elapsed())));
    job.ended.cancel();
    show_count(&host);
    let is_closing = host.closing().is_cancelled();
    if is_awaited || is_closing && !is_attended(&host) {
        return;
    }
    // A model that goes on in another process would otherwise wait for this news for ever.
    let why = if is_closing { " with the pim that ran it" } else { "" };
    // The terminal shows only the first line unasked.
    let mut news = format!("Job {} ended{why}: {} · {}", job.id, job.state(), job.title());
    if let Some(lines) = job.last_lines().filter(|_| !is_closing) {
        news += &format!("\n\nIts last lines (the job tool reads the rest):\n\n{}", fenced("", &lines));
    }
    let wakes = !job.started.stop.is_cancelled() && (is_attended(&host) || host.state().running);
    if let Err(error) = host.inform(CustomMessage::shown("job", news), wakes.then_some(Delivery::Steer)) {
        host.notify(Level::Warning, format!("{error:#}"));
    }
}

impl Job {
    pub fn is_running(&self) -> bool {
        self.end.borrow().is_none()
    }

    /// Its command, on one short line.
    pub fn title(&self) -> String {
        text::clip(&text::one_line(&self.started.command), COMMAND_CELLS).into_owned()
    }

    /// `running for 2m 5s`, `exit 1 after 3s`.
    pub fn state(&self) -> String {
        let Some((finished, took)) = &*self.end.borrow() else {
            return format!("running for {}", amount::elapsed(self.started.since.elapsed()));
        };
        let outcome = match finished {
            Ok(Finished { ending: Ending::Cancelled, .. }) => "stopped".to_owned(),
            Ok(finished) => status(finished.ending, self.started.timeout).1,
            Err(problem) => format!("failed ({problem})"),
        };
        format!("{outcome} after {}", amount::elapsed(*took))
    }

    pub fn last_lines(&self) -> Option<String> {
        let latest = self.started.output.latest();
        let lines: Vec<&str> = latest.trim_end().lines().collect();
        Some(lines[lines.len().saturating_sub(LAST_LINES)..].join("\n")).filter(|lines| !lines.is_empty())
    }

    pub fn stop(&self) {
        self.started.stop.cancel();
    }

    /// The model gets no note of an end that is waited for.
    pub async fn wait(&self) {
        _ = self.end.subscribe().wait_for(Option::is_some).await;
    }

    /// How it stands, and what it has printed since the last read.
    pub fn read(&self) -> ToolOutput {
        let end = self.end.borrow().clone();
        match end {
            Some((Ok(finished), _)) if finished.ending != Ending::Cancelled => {
                result(finished, self.started.timeout, self.started.output.take(), true)
            }
            _ => self.so_far(format!("Job {}: {}.", self.id, self.state())),
        }
    }

    fn so_far(&self, status: String) -> ToolOutput {
        let outcome = if self.is_running() { format!("job {}", self.id) } else { "stopped".into() };
        let mut output = self.started.output.take().labelled(status, &[]);
        output.details["outcome"] = outcome.into();
        output
    }
}
