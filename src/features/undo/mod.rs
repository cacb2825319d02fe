//! Checkpoints of what the agent does to files, and the commands that show it and take it back.
//!
//! `tree` finds changes, `recorder` decides whose they are, `store` keeps contents and `journal` who changed what.
//! `restore` takes changes back, and `commands` asks the user first. This file hooks the recorder into a session.

mod change;
mod commands;
mod conversions;
mod ignores;
mod journal;
mod lender;
mod offer;
mod prune;
mod recorder;
mod restore;
mod show;
mod store;
#[cfg(test)]
mod tests;
mod tree;
mod worker;

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use anyhow::Result;
use async_trait::async_trait;
use serde_json::Value;

use self::commands::Desk;
use self::recorder::Recorder;
use self::worker::Worker;
use super::subagent;
use crate::engine::{Feature, Host, Ruling, Tool, ToolContext};
use crate::os::Locked;
use crate::protocol::{BranchSummary, Event, Input, Level, SlashCommand, ToolCall, ToolOutput};
use crate::tools::bash::jobs::Jobs;
use crate::tools::disk::{Target, written_paths};

/// A model that has not answered by now leaves time to read the project, and one that has needs no checkpoint.
const HEAD_START: Duration = Duration::from_millis(50);
/// These change no file, or only through calls and jobs that are recorded in their turn.
const BOOKKEEPING: [&str; 4] = ["update_plan", "propose_plan", "subagent", "job"];

#[derive(Default)]
pub struct Undo(Arc<Shared>);

#[derive(Default)]
struct Shared {
    worker: Mutex<Option<Worker>>,
    /// Whether the present run has finished a call that may change files.
    has_acted: AtomicBool,
    has_warned: AtomicBool,
}

/// The last of a session's jobs that is being followed.
#[derive(Default)]
struct LastJob(AtomicUsize);

fn may_change_files(tool: &dyn Tool) -> bool {
    !tool.is_read_only() && !BOOKKEEPING.contains(&tool.name())
}

impl Shared {
    fn slot(&self) -> std::sync::MutexGuard<'_, Option<Worker>> {
        self.worker.locked()
    }

    fn worker(&self, host: &Host) -> Worker {
        self.slot().get_or_insert_with(|| Worker::start(host)).clone()
    }

    /// The work goes on without a checkpoint, and the user hears so once.
    async fn record(&self, host: &Host, task: impl FnOnce(&mut Recorder) -> Result<()> + Send + 'static) {
        if let Err(error) = self.worker(host).run(task).await
            && !self.has_warned.swap(true, Ordering::Relaxed)
        {
            host.notify(Level::Warning, format!("No checkpoint could be saved, so /undo will miss changes. {error:#}"));
        }
    }
}

#[async_trait]
impl Feature for Undo {
    fn name(&self) -> &str {
        "undo"
    }

    fn summary(&self) -> &str {
        "Keep checkpoints for /undo, /redo and /diff"
    }

    fn commands(&self) -> Vec<SlashCommand> {
        vec![
            SlashCommand::new("undo", "[prompts]", "Take back the last prompt's file changes, conversation or both"),
            SlashCommand::new("redo", "", "Take back the last undo"),
            SlashCommand::new("diff", "[session|path]", "Show what the last prompt, or the session, changed"),
        ]
    }

    async fn run_command(&self, name: &str, arguments: &str, host: &Host) -> Result<Option<String>> {
        let (desk, argument) = (Desk { host, worker: self.0.worker(host) }, arguments.trim());
        let said = match name {
            "undo" => desk.undo(argument).await?,
            "redo" => desk.redo().await?,
            _ => return desk.diff(argument).await.map(Some),
        };
        // A reply could overtake the news of a move, which clears the transcript. A notice cannot.
        host.notify(Level::Info, said);
        Ok(None)
    }

    async fn before_run(&self, _prompt: Option<&Input>, host: &Host) {
        self.0.has_acted.store(false, Ordering::Relaxed);
        // What a job has done until now belongs to the prompt before.
        if host.local::<Jobs>().running() > 0 {
            self.0.record(host, Recorder::catch_up).await;
        }
        self.0.slot().iter().for_each(|worker| drop(worker.run(|recorder| Ok(std::mem::take(&mut recorder.run)))));
        let (shared, session) = (self.0.clone(), host.clone());
        host.spawn(async move {
            let is_due = session.stopping().run_until_cancelled(tokio::time::sleep(HEAD_START)).await.is_some();
            if is_due && session.state().running && session.tools().iter().any(|tool| may_change_files(&**tool)) {
                drop(shared.worker(&session).run(Recorder::prepare));
            }
        });
    }

    async fn permit(
        &self,
        tool: &Arc<dyn Tool>,
        arguments: &Value,
        context: &ToolContext,
        host: &Host,
    ) -> Result<(), String> {
        if !may_change_files(&**tool) {
            return Ok(());
        }
        let call = ToolCall { name: tool.name().into(), arguments: arguments.clone(), ..ToolCall::default() };
        let (written, id) = (written_paths(&call), context.call_id.clone());
        if written.is_empty() {
            self.0.record(host, Recorder::begin_command).await;
        } else {
            let mut paths =
                Vec::from_iter(written.iter().flat_map(|path| Target::new(path, context)).map(|target| target.path));
            // A subagent's worktree is not the project until it is merged.
            paths.retain(|path| !path.starts_with(subagent::worktrees(&context.config)));
            self.0.record(host, move |recorder| recorder.begin_edit(id, &paths)).await;
        }
        Ok(())
    }

    async fn after_tool(&self, call: &ToolCall, _output: &mut ToolOutput, host: &Host) {
        if !host.tools().iter().any(|tool| tool.name() == call.name && may_change_files(&**tool)) {
            return;
        }
        self.0.has_acted.store(true, Ordering::Relaxed);
        if !written_paths(call).is_empty() {
            let id = call.id.clone();
            return self.0.record(host, move |recorder| recorder.end_edit(&id)).await;
        }
        let caller = host.subagent().unwrap_or_else(|| host.clone());
        let (mut jobs, last) = (caller.local::<Jobs>().all(), caller.local::<LastJob>());
        jobs.retain(|job| last.0.fetch_max(job.id, Ordering::Relaxed) < job.id);
        let started = jobs.len();
        self.0.record(host, move |recorder| recorder.end_command(started)).await;
        for job in jobs {
            let worker = self.0.worker(host);
            host.spawn(async move {
                job.ended.cancelled().await;
                _ = worker.run(Recorder::end_job).await;
            });
        }
    }

    async fn settled(&self, host: &Host) {
        let Some(worker) = self.0.slot().clone() else { return };
        let is_shown = self.0.has_acted.load(Ordering::Relaxed) && host.config().options.mode.has_user();
        let summary = worker.run(move |recorder| {
            recorder.end_run();
            Ok(if is_shown { recorder.run_summary() } else { Vec::new() })
        });
        if is_shown
            && let Ok(files) = summary.await
            && !files.is_empty()
        {
            host.emit(Event::FilesChanged { files });
        }
    }

    async fn before_navigate(
        &self,
        target_id: &str,
        _summarize: bool,
        _instructions: Option<&str>,
        host: &Host,
    ) -> Ruling<BranchSummary> {
        let moves = Desk { host, worker: self.0.worker(host) }.before_move(target_id).await.unwrap_or_else(|error| {
            host.notify(Level::Warning, format!("The files stay as they are. {error:#}"));
            true
        });
        if moves { Ruling::Proceed } else { Ruling::Stay }
    }

    async fn stop(&self, _host: &Host) {
        self.0.slot().take();
    }
}
