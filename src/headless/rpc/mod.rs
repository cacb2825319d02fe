//! RPC mode: Pi's commands on standard input, its responses and events on standard output.

mod answers;
mod dialogs;
mod request;
mod tree;
mod waiting;

use std::collections::VecDeque;
use std::io::{self, BufRead, Read};
use std::process::ExitCode;

use anyhow::{Result, anyhow, bail};
use futures_util::StreamExt;
use futures_util::future::BoxFuture;
use futures_util::stream::FuturesUnordered;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use serde_json::{Value, json};
use tokio::sync::mpsc;

use super::errand::is_answer;
use super::output::{Records, report};
use crate::engine::{Events, SessionHandle};
use crate::hub::Hub;
use crate::protocol::{Command, Event, Level, SessionLink, SessionState};
use answers::{Answer, Data};
use dialogs::Dialogs;
use request::{Origin, Request};

/// Room for several large images as base64.
const LONGEST_LINE: u64 = 128 << 20;

struct Rpc {
    hub: Hub,
    session: SessionHandle,
    events: Events,
    records: Records,
    /// The client has heard of a run, and not of its end.
    awaits_settling: bool,
    lines: mpsc::Receiver<Result<Vec<u8>>>,
    /// What was read while a command waited for a dialog.
    backlog: VecDeque<Result<Vec<u8>>>,
    /// Events that must follow the response that is being waited for.
    held: VecDeque<Event>,
    dialogs: Dialogs,
    /// An extension's `switch` or `quit`, to be carried out between commands.
    wish: Option<(String, Value)>,
    /// Where the work was handed over to.
    successor: Option<SessionLink>,
    /// The commands that take a while. Others are answered in the order they came.
    slow: FuturesUnordered<BoxFuture<'static, (Origin, Result<Data>)>>,
}

/// Serves commands until standard input ends.
pub async fn run(hub: Hub, session: SessionHandle) -> Result<ExitCode> {
    let events = follow(&session).await?;
    let (records, lines) = (Records::new(), read_lines());
    let (awaits_settling, slow, backlog, held, dialogs, wish, successor) = Default::default();
    let mut rpc =
        Rpc { hub, session, events, records, awaits_settling, slow, lines, backlog, held, dialogs, wish, successor };
    rpc.await_extensions().await?;
    loop {
        match rpc.wish.take() {
            Some((method, to)) if method == "switch" => rpc.grant_switch(&to).await?,
            Some((_, quit)) => match quit["error"].as_str() {
                Some(error) => bail!("{error}"),
                None => break,
            },
            None => {}
        }
        if let Some(link) = rpc.successor.clone() {
            rpc.move_to(link).await?;
            continue;
        }
        if rpc.events.is_empty() {
            rpc.records.flush()?;
        }
        if let Some(line) = rpc.backlog.pop_front() {
            rpc.take(line).await?;
            continue;
        }
        tokio::select! {
            envelope = rpc.events.recv() => match envelope {
                Some(envelope) => rpc.write_event(&envelope.event)?,
                None => rpc.rejoin().await?,
            },
            Some((origin, data)) = rpc.slow.next() => rpc.respond_after_events(origin, data)?,
            line = rpc.lines.recv() => match line {
                Some(line) => rpc.take(line).await?,
                None => break,
            },
        }
    }
    rpc.hub.close_all().await;
    while let Some((origin, data)) = rpc.slow.next().await {
        rpc.respond_after_events(origin, data)?;
    }
    rpc.write_waiting_events()?;
    rpc.records.flush()?;
    Ok(ExitCode::SUCCESS)
}

impl Rpc {
    async fn take(&mut self, line: Result<Vec<u8>>) -> Result<()> {
        let (origin, request) = match line {
            Ok(line) if line.trim_ascii().is_empty() => return Ok(()),
            Ok(line) => Request::parse(&line),
            Err(error) => (Origin::unreadable(), Err(error)),
        };
        self.write_waiting_events()?;
        let answer = match request {
            Ok(Request::ExtensionUiResponse(response)) => {
                self.answer_dialog(&response);
                return Ok(());
            }
            Ok(request) => {
                let (session, hub) = (self.session.clone(), self.hub.clone());
                self.attend(answers::answer(request, origin.id.as_ref(), &session, &hub)).await?
            }
            Err(error) => Err(error),
        };
        match answer {
            Ok(Answer::None) => {}
            Ok(Answer::Now(data)) => self.respond_after_events(origin, Ok(data))?,
            Ok(Answer::BeforeEvents(data)) => self.respond(origin, Ok(data))?,
            Ok(Answer::Later(data)) => self.slow.push(Box::pin(async { (origin, data.await) })),
            Ok(Answer::Switch(session, data)) => {
                self.switch(session).await?;
                self.respond(origin, Ok(data))?;
            }
            Err(error) => self.respond_after_events(origin, Err(error))?,
        }
        self.write_held()?;
        Ok(self.records.flush()?)
    }

    async fn grant_switch(&mut self, to: &Value) -> Result<()> {
        let (session, hub) = (self.session.clone(), self.hub.clone());
        match self.attend(async { answers::switch(Deserialize::deserialize(to)?, &session, &hub).await }).await? {
            Ok(Answer::Switch(session, _)) => self.switch(session).await?,
            Ok(_) => {}
            Err(error) => self.write_event(&Event::Notice { level: Level::Error, text: format!("{error:#}") })?,
        }
        Ok(self.write_held()?)
    }

    /// Follows work that was handed over, and starts it if it waits for that.
    async fn move_to(&mut self, link: SessionLink) -> Result<()> {
        let session = self.hub.successor(link).await?.session;
        let is_waiting = !session.ask::<SessionState>(Command::State).await?.queued.follow_up.is_empty();
        self.switch(session).await?;
        if is_waiting {
            self.session.tell(Command::Resume { queued: Default::default() }).await?;
        }
        Ok(())
    }

    async fn switch(&mut self, session: SessionHandle) -> Result<()> {
        if !session.same_session(&self.session) {
            self.session.tell(Command::Close).await?;
            self.write_waiting_events()?;
            (self.events, self.successor) = (follow(&session).await?, None);
            self.session = session;
            self.await_extensions().await?;
        }
        Ok(())
    }

    /// The owner has changed, or we fell behind. A run that ended meanwhile still settles for the client.
    async fn rejoin(&mut self) -> Result<()> {
        let snapshot;
        (snapshot, self.events) = self.session.subscribe().await?;
        if self.awaits_settling && !snapshot.state.running {
            let last = snapshot.recent.entries.iter().rev().find_map(|entry| entry.message());
            self.write_event(&Event::AgentSettled { aborted: !last.is_some_and(|last| is_answer(last)) })?;
        }
        Ok(())
    }

    fn write_event(&mut self, event: &Event) -> io::Result<()> {
        match event {
            Event::AgentStart | Event::MessageUpdate { .. } | Event::TurnEnd { .. } => self.awaits_settling = true,
            Event::HandedOver { to } => self.successor = Some(to.clone()),
            // The old session settles, but the work does not.
            Event::AgentSettled { .. } if self.successor.is_some() => return Ok(()),
            Event::AgentSettled { .. } => self.awaits_settling = false,
            Event::StateChanged { state } => {
                self.dialogs.follow(&state.questions).iter().try_for_each(|request| self.records.write(request))?;
            }
            Event::Extension { method, params } if method == "switch" || method == "quit" => {
                self.wish = Some((method.clone(), Value::clone(params)));
            }
            Event::Extension { method, params } => {
                dialogs::shown(method, params).iter().try_for_each(|record| self.records.write(record))?;
            }
            _ => {}
        }
        let Event::Notice { level, text } = event else { return self.records.write_event(event) };
        let id = uuid::Uuid::new_v4().to_string();
        self.records.write(&json!({ "type": "extension_ui_request", "id": id, "method": "notify", "message": text, "notifyType": level }))
    }

    fn write_waiting_events(&mut self) -> io::Result<()> {
        self.write_held()?;
        for _ in 0..self.events.len() {
            let Ok(envelope) = self.events.try_recv() else { break };
            self.write_event(&envelope.event)?;
        }
        Ok(())
    }

    /// What a command caused comes before its response.
    fn respond_after_events(&mut self, origin: Origin, data: Result<Data>) -> io::Result<()> {
        self.write_waiting_events()?;
        self.respond(origin, data)
    }

    fn respond(&mut self, origin: Origin, data: Result<Data>) -> io::Result<()> {
        #[derive(Serialize)]
        struct Response {
            #[serde(skip_serializing_if = "Option::is_none")]
            id: Option<Value>,
            r#type: &'static str,
            command: String,
            success: bool,
            #[serde(skip_serializing_if = "Option::is_none")]
            data: Option<Box<RawValue>>,
            #[serde(skip_serializing_if = "Option::is_none")]
            error: Option<String>,
        }
        let error = data.as_ref().err().map(|error| format!("{error:#}"));
        let (Origin { id, command }, success) = (origin, error.is_none());
        self.records.write(&Response { id, r#type: "response", command, success, data: data.ok().flatten(), error })
    }
}

async fn follow(session: &SessionHandle) -> Result<Events> {
    let (snapshot, events) = session.subscribe().await?;
    snapshot.warnings.iter().for_each(|warning| report(Level::Warning, warning));
    Ok(events)
}

/// Splits on line feeds alone, since other line separators may stand inside a JSON string.
fn read_lines() -> mpsc::Receiver<Result<Vec<u8>>> {
    let (sender, lines) = mpsc::channel(16);
    std::thread::spawn(move || {
        let mut stdin = io::stdin().lock();
        loop {
            let mut line = Vec::new();
            let line = match stdin.by_ref().take(LONGEST_LINE).read_until(b'\n', &mut line) {
                Ok(0) | Err(_) => return,
                Ok(length) if length as u64 == LONGEST_LINE && !line.ends_with(b"\n") => {
                    _ = stdin.skip_until(b'\n');
                    Err(anyhow!("Failed to parse command: the line is longer than {} MiB.", LONGEST_LINE >> 20))
                }
                Ok(_) => Ok(line),
            };
            if sender.blocking_send(line).is_err() {
                return;
            }
        }
    });
    lines
}
