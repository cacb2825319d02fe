//! Print and JSON modes: run the prompts, then exit.

use std::io::{self, IsTerminal, Write};
use std::process::ExitCode;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use serde_json::{Value, json};
use tokio::sync::oneshot;

use super::errand::{Errand, Stage, TAKEN_BACK};
use super::output::{Records, report};
use super::slash::{self, Line};
use crate::engine::{Call, Events, SessionHandle};
use crate::hub::Hub;
use crate::protocol::{
    AssistantMessage, Command, CompactionReason, Content, Event, Input, Level, Message, SessionLink, SessionState,
    Snapshot, StopReason,
};
use crate::render::amount::count;
use crate::render::text::inert;

/// Where only the answer is printed, a notice may wait this long for other events to join it.
const GATHERING: Duration = Duration::from_millis(20);

#[derive(Clone, Copy, PartialEq)]
pub enum Format {
    /// The last reply's text.
    Text,
    /// The session's header, then every event.
    Json,
}

pub async fn run_once(
    hub: &Hub,
    session: &SessionHandle,
    prompts: Vec<Input>,
    format: Format,
    is_of_terminal: fn(&str) -> bool,
) -> Result<ExitCode> {
    let (snapshot, events) = session.subscribe().await?;
    snapshot.warnings.iter().for_each(|warning| report(Level::Warning, warning));
    let mut records = (format == Format::Json).then(Records::new);
    if let Some(records) = &mut records {
        records.write(&snapshot.state.header)?;
        records.flush()?;
    }
    let (session, other_run) = (session.clone(), OtherRun(snapshot.state.running));
    let mut script = Script { session, events, format, records, other_run, outcome: Outcome::default() };
    let mut is_alone = !snapshot.state.running;
    if is_alone {
        script.await_rest(false).await?;
    }
    slash::refuse_terminal_commands(&prompts, is_of_terminal, &script.session).await?;
    let mut unsent = prompts.len();
    for input in prompts {
        if script.outcome.stopped {
            break;
        }
        unsent -= 1;
        let may_be_command = input.text.starts_with('/');
        match slash::classify(&input.text, &script.session).await? {
            Line::OfFeature(command) => script.run_command(command).await?,
            _ => is_alone &= script.run(input).await? == Stage::Settled,
        }
        if is_alone {
            script.await_rest(may_be_command).await?;
        }
        while may_be_command && let Ok(envelope) = script.events.try_recv() {
            script.other_run.includes(&envelope.event);
            if let Event::Notice { level, text } = envelope.event {
                report(level, &text);
            }
        }
        while let Some(link) = script.outcome.successor.take() {
            script.move_to(hub.successor(link).await?.session).await?;
        }
        if script.outcome.has_failed() {
            break;
        }
    }
    let Script { outcome, events, session, .. } = script;
    drop(events);
    let code = match outcome.last_reply.as_deref().and_then(Message::as_assistant) {
        _ if outcome.stopped => ExitCode::FAILURE,
        Some(reply) if format == Format::Text => print_reply(reply)?,
        _ if unsent > 0 => ExitCode::FAILURE,
        _ => ExitCode::SUCCESS,
    };
    if unsent > 0 {
        report(Level::Error, &format!("Stopped at that failure, with {} not sent.", count(unsent, "prompt")));
    }
    outcome.said.iter().try_for_each(|text| print(text.trim_end()))?;
    hub.wind_down(&session).await;
    Ok(code)
}

struct Script {
    session: SessionHandle,
    events: Events,
    format: Format,
    records: Option<Records>,
    other_run: OtherRun,
    outcome: Outcome,
}

/// Whether the events are those of a run that a front end began. Unless an [`Errand`] claims it, it is someone else's.
struct OtherRun(bool);

impl OtherRun {
    /// Has to see every event.
    fn includes(&mut self, event: &Event) -> bool {
        self.0 |= matches!(event, Event::StateChanged { state } if state.is_prompted);
        if let Event::AgentSettled { .. } = event { std::mem::take(&mut self.0) } else { self.0 }
    }
}

impl Script {
    /// Sends one prompt, behind whatever is running, and follows it to its answer.
    async fn run(&mut self, input: Input) -> Result<Stage> {
        let mut errand = Errand::new();
        loop {
            match errand.stage {
                Stage::Stranded => {
                    let (answer, receipt) = oneshot::channel();
                    self.session.pass(Call::Command(Command::Enqueue { input: input.clone() }, answer));
                    match receipt.await {
                        Ok(receipt) => errand.sent(receipt?.try_into()?),
                        // The owner left without taking it.
                        Err(_) => _ = self.rejoin().await?,
                    }
                }
                // A prompt that is delivered shows at once, so it would come before the answer to any command.
                Stage::Dequeued if self.events.is_empty() && !self.events.is_closed() => {
                    self.session.reply_to(Command::State).await?;
                    ensure!(!self.events.is_empty() || self.events.is_closed(), TAKEN_BACK);
                }
                Stage::Passed | Stage::Settled => break,
                _ => {
                    let may_gather = self.records.is_none() && self.events.is_empty();
                    let envelope = self.events.recv().await;
                    if let Some(envelope) = &envelope {
                        if may_gather {
                            self.events.gather(Instant::now() + GATHERING).await;
                        }
                        let was_waiting = errand.is_waiting();
                        let is_foreign = self.other_run.includes(&envelope.event) && errand.comes_after(envelope);
                        errand.follow(envelope)?;
                        if errand.stage == Stage::Passed && self.is_from_extension(&envelope.event).await {
                            errand.stage = Stage::Running;
                        }
                        if !is_foreign {
                            self.show(&envelope.event, was_waiting, &errand)?;
                        }
                    }
                    if envelope.is_none() || errand.stage == Stage::Stranded {
                        errand.catch_up(&self.rejoin().await?)?;
                    }
                }
            }
        }
        if errand.stage == Stage::Passed {
            self.write(&Event::AgentSettled { aborted: false })?;
        }
        self.records.iter_mut().try_for_each(Records::flush)?;
        self.outcome.last_reply = errand.reply.or(self.outcome.last_reply.take());
        Ok(errand.stage)
    }

    async fn rejoin(&mut self) -> Result<Snapshot> {
        let (snapshot, events) = self.session.subscribe().await?;
        (self.events, self.other_run) = (events, OtherRun(snapshot.state.is_prompted));
        Ok(snapshot)
    }

    async fn run_command(&mut self, command: Command) -> Result<()> {
        match (self.attend(self.session.ask::<Option<String>>(command)).await?, self.format) {
            (Some(text), Format::Json) => report(Level::Info, &text),
            (text, _) => self.outcome.said.extend(text),
        }
        Ok(())
    }

    /// Passes events on while it waits.
    async fn attend<T>(&mut self, answer: impl Future<Output = Result<T>>) -> Result<T> {
        let mut answer = std::pin::pin!(answer);
        loop {
            tokio::select! {
                biased;
                answer = &mut answer => return answer,
                Some(envelope) = self.events.recv() => self.pass_on(&envelope.event)?,
            }
        }
    }

    /// Whether `event` is a prompt from one of this run's own extensions, rather than from another person.
    async fn is_from_extension(&self, event: &Event) -> bool {
        let Event::MessageStart { message } = event else { return false };
        let asked = Command::Extension { method: "has_sent".to_owned(), params: json!(message) };
        self.session.ask::<Value>(asked).await.is_ok_and(|answer| answer == true)
    }

    /// Follows work that was handed over, and starts it if it waits for that.
    async fn move_to(&mut self, session: SessionHandle) -> Result<()> {
        let before = std::mem::replace(&mut self.session, session);
        let snapshot = self.rejoin().await?;
        before.tell(Command::Close).await?;
        self.records.iter_mut().try_for_each(|records| records.write(&snapshot.state.header))?;
        let last = snapshot.recent.entries.iter().rev().find_map(|entry| entry.message());
        self.outcome.last_reply = last.cloned();
        if !snapshot.state.queued.follow_up.is_empty() {
            self.session.tell(Command::Resume { queued: Default::default() }).await?;
        }
        self.await_rest(true).await
    }

    /// Waits until extensions have started and handled every event, and follows any run that they or a command began.
    async fn await_rest(&mut self, may_run: bool) -> Result<()> {
        loop {
            let has_host = !self.attend(self.session.ask::<Value>(Command::extension("settle"))).await?.is_null();
            let may_run = may_run || has_host;
            let has_own_run = |state: SessionState| state.running && !state.is_prompted;
            let mut is_running = may_run && has_own_run(self.session.ask(Command::State).await?);
            let was_running = is_running;
            while (is_running || may_run && !self.events.is_empty())
                && let Some(envelope) = self.events.recv().await
            {
                is_running &= !matches!(envelope.event, Event::AgentSettled { .. });
                self.pass_on(&envelope.event)?;
            }
            if !was_running {
                return Ok(self.records.iter_mut().try_for_each(Records::flush)?);
            }
        }
    }

    fn pass_on(&mut self, event: &Event) -> io::Result<()> {
        if self.other_run.includes(event) {
            // It may be what a command has to say.
            if let Event::Notice { level: level @ (Level::Info | Level::Warning), text } = event {
                report(*level, text);
            }
            return Ok(());
        }
        if let Event::TurnEnd { message, .. } = event {
            self.outcome.last_reply = Some(message.clone());
        }
        self.outcome.follow(event, self.format);
        self.write(event)
    }

    fn show(&mut self, event: &Event, was_waiting: bool, errand: &Errand) -> io::Result<()> {
        if errand.is_waiting() || errand.stage == Stage::Passed {
            return Ok(());
        }
        if was_waiting {
            self.write(&Event::AgentStart)?;
            self.write(&Event::TurnStart)?;
        }
        self.outcome.follow(event, self.format);
        self.write(event)
    }

    fn write(&mut self, event: &Event) -> io::Result<()> {
        // After a handover the old session settles, but the work does not.
        let Some(records) = self.records.as_mut().filter(|_| self.outcome.successor.is_none()) else { return Ok(()) };
        records.write_event(event)?;
        if self.events.is_empty() { records.flush() } else { Ok(()) }
    }
}

#[derive(Default)]
struct Outcome {
    last_reply: Option<Arc<Message>>,
    /// What slash commands answered.
    said: Vec<String>,
    /// The engine gave up, and has said why.
    stopped: bool,
    /// The last question that was mentioned.
    question: Option<String>,
    successor: Option<SessionLink>,
}

impl Outcome {
    fn has_failed(&self) -> bool {
        let reply = self.last_reply.as_deref().and_then(Message::as_assistant);
        reply.is_some_and(|reply| reply.is_broken() || reply.stop_reason == StopReason::Length)
    }

    fn follow(&mut self, event: &Event, format: Format) {
        match event {
            // Only a session that someone else owns asks.
            Event::StateChanged { state } => {
                let open = state.questions.first().map(|question| question.id.clone());
                if std::mem::replace(&mut self.question, open.clone()) != open && open.is_some() {
                    report(
                        Level::Info,
                        "The session has a question. Answer it where the session is open, or in pim -c.",
                    );
                }
            }
            Event::HandedOver { to } => self.successor = Some(to.clone()),
            Event::Notice { level, text } => {
                self.stopped |= *level == Level::Error;
                report(*level, text);
            }
            // Whoever asked for one gets the failure as their answer.
            Event::CompactionEnd { reason, error_message: Some(problem), .. }
                if format == Format::Text && *reason != CompactionReason::Manual =>
            {
                report(Level::Warning, problem);
            }
            // A script's log stays quiet, but someone at a terminal should know why nothing is happening.
            Event::AutoRetryStart(retry) if io::stderr().is_terminal() => {
                report(
                    Level::Warning,
                    &format!("{} Retrying in {} s.", retry.error_message, retry.delay_ms.div_ceil(1000)),
                );
            }
            _ => {}
        }
    }
}

fn print(text: &str) -> io::Result<()> {
    let mut stdout = io::stdout().lock();
    if stdout.is_terminal() { writeln!(stdout, "{}", inert(text)) } else { writeln!(stdout, "{text}") }
}

fn print_reply(reply: &AssistantMessage) -> Result<ExitCode> {
    if reply.is_broken() {
        report(Level::Error, reply.error_message.as_deref().unwrap_or("The request was stopped."));
        return Ok(ExitCode::FAILURE);
    }
    reply.content.iter().filter_map(Content::as_text).try_for_each(print)?;
    if reply.stop_reason == StopReason::Length {
        report(
            Level::Error,
            "The reply was truncated at the model's output token limit. Ask for less, or raise its maxTokens.",
        );
        return Ok(ExitCode::FAILURE);
    }
    Ok(ExitCode::SUCCESS)
}
