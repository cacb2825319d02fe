//! Waiting for a command that extensions hold up. They may ask the client something meanwhile, and get its answer.

use std::io;

use anyhow::Result;
use serde_json::Value;

use super::Rpc;
use super::request::Request;
use crate::protocol::{Command, Event};

impl Rpc {
    /// Events go out until `work` is done, and dialogs are answered. Other commands wait their turn.
    pub(super) async fn attend<T>(&mut self, work: impl Future<Output = T>) -> Result<T> {
        let mut work = std::pin::pin!(work);
        loop {
            tokio::select! {
                biased;
                done = &mut work => return Ok(done),
                Some(envelope) = self.events.recv() => {
                    let is_question = matches!(&envelope.event, Event::StateChanged { state } if self.dialogs.has_news(&state.questions));
                    // A prompt's response comes before its run.
                    let is_early = !self.held.is_empty() || matches!(envelope.event, Event::AgentStart);
                    self.held.push_back(envelope.event);
                    if is_question || !is_early {
                        self.write_held()?;
                        self.records.flush()?;
                    }
                }
                line = self.lines.recv(), if !self.dialogs.is_empty() => match line {
                    Some(line) => match line.as_deref().map(|line| Request::parse(line).1) {
                        Ok(Ok(Request::ExtensionUiResponse(response))) => self.answer_dialog(&response),
                        _ => self.backlog.push_back(line),
                    },
                    None => std::mem::take(&mut self.dialogs).dismissals().for_each(|no| drop(self.session.tell(no))),
                },
            }
        }
    }

    /// Waits until the session's extensions have started.
    pub(super) async fn await_extensions(&mut self) -> Result<()> {
        self.attend(self.session.ask::<Value>(Command::extension("settle"))).await??;
        Ok(self.write_waiting_events()?)
    }

    pub(super) fn answer_dialog(&self, response: &Value) {
        drop(self.dialogs.answer(response).map(|answer| self.session.tell(answer)));
    }

    pub(super) fn write_held(&mut self) -> io::Result<()> {
        while let Some(event) = self.held.pop_front() {
            self.write_event(&event)?;
        }
        Ok(())
    }
}
