//! One subagent, from its prompt to its report.

use std::sync::Arc;

use anyhow::{Context, Result, bail};
use tokio::sync::{mpsc, oneshot, watch};
use tokio::task::spawn_blocking;
use tokio_util::sync::CancellationToken;

use super::team::{Control, Team};
use super::transcripts;
use super::worktree::Worktree;
use crate::engine::{Host, NewSubagent, SessionHandle, Toolbox};
use crate::protocol::{
    Command, Delivery, Disposition, Event, Level, Message, SessionState, StopReason, Subagent, SubagentStatus,
    ToolCall, text_of,
};
use crate::render::text;
use crate::session;
use crate::tools::budget;

const LINE_CELLS: usize = 100;
const THINKING: &str = "Waiting for the model";

pub struct Task {
    pub prompt: String,
    /// A pattern as for `--model`.
    pub model: Option<String>,
    pub in_worktree: bool,
}

pub struct Report {
    pub subagent: Subagent,
    /// For the parent's model: the last reply, what went wrong, and where the changes are.
    pub text: String,
}

/// A subagent at work. Dropping this leaves it to go on.
pub struct Errand {
    stop: CancellationToken,
    progress: watch::Receiver<Subagent>,
    report: oneshot::Receiver<Report>,
}

impl Errand {
    pub fn subagent(&self) -> Subagent {
        self.progress.borrow().clone()
    }

    /// Waits for its report, which `cancel` hastens.
    pub async fn finish(mut self, cancel: &CancellationToken, show: impl Fn(&Subagent)) -> Result<Report> {
        show(&self.subagent());
        loop {
            tokio::select! {
                biased;
                report = &mut self.report => return report.ok().context("The subagent stopped on a bug in pim."),
                () = cancel.cancelled(), if !self.stop.is_cancelled() => self.stop.cancel(),
                Ok(()) = self.progress.changed() => show(&self.subagent()),
            }
        }
    }
}

/// It runs once its turn has come. A task that cannot start fails here.
pub async fn start(host: &Host, task: Task) -> Result<Errand> {
    let (team, stop, (steer, steering)) = (host.local::<Team>(), host.closing(), mpsc::unbounded_channel());
    let mut subagent =
        Subagent { task: line(&task.prompt), activity: "Waiting for its turn".into(), ..Subagent::default() };
    subagent.number = team.enlist(subagent.clone(), Control { stop: stop.clone(), steer })?;
    let (number, (started, starting)) = (subagent.number, oneshot::channel());
    let host = host.clone();
    // In a task of its own, so that it is tidied up whatever becomes of the caller.
    host.clone().spawn(async move {
        let _keeps_open = host.session();
        let (session, worktree) = match prepare(&host, &task, &mut subagent).await {
            Ok(prepared) => prepared,
            Err(error) => {
                team.strike(number, &host);
                return drop(started.send(Err(error)));
            }
        };
        let ((shown, progress), (done, report)) = (watch::channel(subagent.clone()), oneshot::channel());
        if started.send(Ok(Errand { stop: stop.clone(), progress, report })).is_err() {
            stop.cancel();
        }
        let mut run = Run { host, team, subagent, shown, stop, last_reply: None, problem: None };
        let outcome = run.drive(&session, task.prompt, steering).await;
        _ = session.tell(Command::Close).await;
        _ = done.send(run.conclude(outcome, worktree).await);
    });
    starting.await?
}

async fn prepare(host: &Host, task: &Task, subagent: &mut Subagent) -> Result<(SessionHandle, Option<Worktree>)> {
    let config = host.config();
    let worktree = match task.in_worktree {
        true => Some(spawn_blocking(move || Worktree::create(&config)).await??),
        false => None,
    };
    let cwd = worktree.as_ref().map(|worktree| worktree.cwd.clone());
    let new = NewSubagent { label: format!("Subagent {}", subagent.number), cwd, model: task.model.clone() };
    let started = async {
        let (session, link) = host.start_subagent(new).await?;
        if let Some(file) = link.file.clone() {
            spawn_blocking(move || transcripts::sweep_beside(&file)).await?;
        }
        let state: SessionState = session.ask(Command::State).await?;
        (subagent.session, subagent.model) = (link, state.model.map(|model| model.key()).unwrap_or_default());
        Team::store(subagent, host)?;
        Ok(session)
    };
    match started.await {
        Ok(session) => Ok((session, worktree)),
        Err(error) => {
            spawn_blocking(|| worktree.map(Worktree::conclude)).await?;
            Err(error)
        }
    }
}

struct Run {
    host: Host,
    team: Arc<Team>,
    subagent: Subagent,
    shown: watch::Sender<Subagent>,
    stop: CancellationToken,
    /// The last that had any text.
    last_reply: Option<String>,
    /// Why the last turn cannot count as an answer.
    problem: Option<String>,
}

impl Run {
    fn show(&self) {
        self.team.update(&self.subagent, &self.host);
        self.shown.send_replace(self.subagent.clone());
    }

    /// Says whether it ran to its end.
    async fn drive(
        &mut self,
        session: &SessionHandle,
        prompt: String,
        mut steering: mpsc::UnboundedReceiver<String>,
    ) -> Result<bool> {
        self.show();
        let turn = self.team.turn_of(self.subagent.number, self.host.config().settings.max_subagents.into());
        if self.stop.run_until_cancelled(turn).await.is_none() {
            return Ok(false);
        }
        (self.subagent.status, self.subagent.activity) = (SubagentStatus::Running, THINKING.into());
        self.show();
        let (snapshot, mut events) = session.subscribe().await?;
        let tools: Toolbox = self.host.tools().iter().cloned().collect();
        let send = |text: String| {
            session
                .ask::<Disposition>(Command::Prompt { input: text.as_str().into(), when_busy: Some(Delivery::Steer) })
        };
        send(prompt).await?;
        // A message that comes just as a run ends starts another.
        let (mut runs, mut is_stopping) = (1, false);
        while runs > 0 {
            tokio::select! {
                biased;
                () = self.stop.cancelled(), if !is_stopping => {
                    is_stopping = true;
                    _ = session.tell(Command::Abort).await;
                }
                Some(text) = steering.recv(), if !is_stopping => {
                    runs += usize::from(send(text).await? == Disposition::Started);
                }
                envelope = events.recv() => match envelope.map(|envelope| envelope.event) {
                    None | Some(Event::AgentSettled { aborted: true }) => return Ok(false),
                    Some(Event::AgentSettled { .. }) => runs -= 1,
                    Some(Event::ToolExecutionStart { tool_name, args, .. }) => {
                        let call = ToolCall { name: tool_name, arguments: (*args).clone(), ..ToolCall::default() };
                        let card = tools.card(&call, None, &snapshot.state.cwd);
                        self.subagent.tool_calls += 1;
                        self.subagent.activity = line(&format!("{}: {}", card.label, card.subject));
                        self.show();
                    }
                    Some(event) => self.follow(event)?,
                },
            }
        }
        match self.problem.take() {
            Some(problem) => bail!(problem),
            None => Ok(true),
        }
    }

    fn follow(&mut self, event: Event) -> Result<()> {
        match event {
            Event::Stored { entry } => {
                if let Some(reply) = entry.message().and_then(|message| Message::as_assistant(message)) {
                    let said = text_of(&reply.content);
                    self.last_reply = Some(said).filter(|said| !said.trim().is_empty()).or(self.last_reply.take());
                    self.subagent.model = format!("{}/{}", reply.provider, reply.model);
                    self.subagent.context_tokens = reply.usage.context_tokens();
                    self.problem = match reply.stop_reason {
                        StopReason::Error => Some(reply.error_message.clone().unwrap_or("The request failed.".into())),
                        StopReason::Length => Some("Its reply was cut at the model's output limit.".into()),
                        _ => None,
                    };
                }
                let Some(usage) = session::usage(&entry.kind).filter(|usage| *usage != Default::default()) else {
                    return Ok(());
                };
                let (provider, model) = self.subagent.model.split_once('/').unwrap_or_default();
                self.host.add_usage("subagent", provider, model, usage)?;
                self.subagent.cost += usage.cost.total;
            }
            Event::TurnStart => self.subagent.activity = THINKING.into(),
            Event::AutoRetryStart(retry) => {
                self.subagent.activity = line(&format!("Retrying: {}", retry.error_message))
            }
            Event::CompactionStart { .. } => self.subagent.activity = "Summarising its conversation".into(),
            Event::Notice { level: Level::Error, text } => self.problem = Some(text),
            _ => return Ok(()),
        }
        self.show();
        Ok(())
    }

    async fn conclude(mut self, outcome: Result<bool>, worktree: Option<Worktree>) -> Report {
        let (status, lead) = match outcome {
            Ok(true) => (SubagentStatus::Done, None),
            Err(error) if !self.stop.is_cancelled() => {
                (SubagentStatus::Failed, Some(format!("The subagent failed: {error:#}")))
            }
            _ => (SubagentStatus::Stopped, Some("The subagent was stopped. What it had done stays done.".into())),
        };
        let (reply, config) = (self.last_reply.take(), self.host.config());
        let write = move || {
            let reply = reply.map(|reply| budget::fit(&reply, &config.pim_dir, "subagent", "md"));
            let text = match (lead, reply) {
                (Some(lead), Some(reply)) => format!("{lead}\nIts last words:\n{reply}"),
                (lead, reply) => lead.or(reply).unwrap_or_else(|| "The subagent ended without a reply.".into()),
            };
            budget::with_notes(text, &Vec::from_iter(worktree.map(Worktree::conclude)))
        };
        let text = spawn_blocking(write).await.unwrap_or_else(|error| error.to_string());
        (self.subagent.status, self.subagent.activity) = (status, String::new());
        if let Err(error) = Team::store(&self.subagent, &self.host) {
            self.host.notify(Level::Warning, format!("{error:#}"));
        }
        self.team.update(&self.subagent, &self.host);
        Report { subagent: self.subagent, text }
    }
}

fn line(words: &str) -> String {
    text::clip(&text::one_line(&words[..words.floor_char_boundary(8 * LINE_CELLS)]), LINE_CELLS).into_owned()
}
