//! Print and JSON modes: run the prompts, then exit.

use std::io::{self, IsTerminal, Write};
use std::process::ExitCode;
use std::sync::Arc;

use anyhow::{Context, Result};

use super::output::{Records, report};
use crate::engine::SessionHandle;
use crate::protocol::{AssistantMessage, Command, Content, Disposition, Event, Input, Level, Message, StopReason};
use crate::render::text::inert;

#[derive(Clone, Copy, PartialEq)]
pub enum Format {
    /// The last reply's text.
    Text,
    /// The session's header, then every event.
    Json,
}

pub async fn run_once(session: &SessionHandle, prompts: Vec<Input>, format: Format) -> Result<ExitCode> {
    let (snapshot, mut events) = session.subscribe().await?;
    snapshot.warnings.iter().for_each(|warning| report(Level::Warning, warning));
    let mut records = (format == Format::Json).then(Records::new);
    if let Some(records) = &mut records {
        records.write(&snapshot.state.header)?;
        records.flush()?;
    }
    let mut outcome = Outcome::default();
    for input in prompts {
        let mut running =
            session.ask::<Disposition>(Command::Prompt { input, when_busy: None }).await? == Disposition::Started;
        while running {
            let event = events.recv().await.context("The session was closed.")?.event;
            running = !matches!(event, Event::AgentSettled { .. });
            if let Some(records) = &mut records {
                records.write_event(&event)?;
                if events.is_empty() || !running {
                    records.flush()?;
                }
            }
            outcome.follow(event, format);
        }
        if outcome.stopped {
            return Ok(ExitCode::FAILURE);
        }
    }
    match outcome.last_reply.as_deref().and_then(Message::as_assistant) {
        Some(reply) if format == Format::Text => print_reply(reply),
        _ => Ok(ExitCode::SUCCESS),
    }
}

#[derive(Default)]
struct Outcome {
    last_reply: Option<Arc<Message>>,
    /// The engine gave up, and has said why.
    stopped: bool,
}

impl Outcome {
    fn follow(&mut self, event: Event, format: Format) {
        match event {
            Event::TurnEnd { message, .. } => self.last_reply = Some(message),
            Event::Notice { level, text } => {
                self.stopped |= level == Level::Error;
                report(level, &text);
            }
            Event::CompactionEnd { error_message: Some(problem), .. } if format == Format::Text => {
                report(Level::Warning, &problem);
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

fn print_reply(reply: &AssistantMessage) -> Result<ExitCode> {
    if reply.is_broken() {
        report(Level::Error, reply.error_message.as_deref().unwrap_or("The request was stopped."));
        return Ok(ExitCode::FAILURE);
    }
    let mut stdout = io::stdout().lock();
    for text in reply.content.iter().filter_map(Content::as_text) {
        if stdout.is_terminal() { writeln!(stdout, "{}", inert(text))? } else { writeln!(stdout, "{text}")? }
    }
    if reply.stop_reason == StopReason::Length {
        report(
            Level::Error,
            "The reply was truncated at the model's output token limit. Ask for less, or raise its maxTokens.",
        );
        return Ok(ExitCode::FAILURE);
    }
    Ok(ExitCode::SUCCESS)
}
