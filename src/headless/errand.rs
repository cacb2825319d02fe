//! Follows one prompt through a session that others may be using too, to tell its answer from theirs.

use std::sync::Arc;

use anyhow::{Result, bail, ensure};

use crate::protocol::{Disposition, Envelope, Event, Message, Queued, Receipt, Snapshot, StopReason, now_ms, text_of};

pub const TAKEN_BACK: &str = "Someone took the prompt back from the session's queue before it ran.";

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Stage {
    /// Events up to that sequence number are not about it.
    Sent {
        last_before: u64,
        is_queued: bool,
    },
    /// It is at this place in the queue, counting from one.
    Queued(usize),
    /// It has left the queue: for the model, unless someone took it back.
    Dequeued,
    Running,
    /// It has its answer, and the run has gone on to someone else's prompt.
    Passed,
    Settled,
    /// The run ended without getting to it.
    Stranded,
}

pub struct Errand {
    pub stage: Stage,
    pub reply: Option<Arc<Message>>,
    /// As the session has it, with templates expanded; unknown at first.
    text: Option<String>,
    sent_at: i64,
    queue_length: usize,
}

impl Errand {
    /// Made before the prompt is sent.
    pub fn new() -> Self {
        Self { stage: Stage::Stranded, reply: None, text: None, sent_at: now_ms(), queue_length: 0 }
    }

    pub fn sent(&mut self, Receipt { disposition, sequence }: Receipt) {
        self.stage = match disposition {
            Disposition::Handled => Stage::Settled,
            _ => Stage::Sent { last_before: sequence, is_queued: disposition == Disposition::Queued },
        };
    }

    pub fn follow(&mut self, Envelope { sequence, event, .. }: &Envelope) -> Result<()> {
        if let Stage::Sent { last_before, is_queued } = self.stage {
            if *sequence <= last_before {
                if let (Event::QueueUpdate(Queued { follow_up, .. }), true) = (event, is_queued) {
                    (self.text, self.queue_length) = (follow_up.last().cloned(), follow_up.len());
                }
                return Ok(());
            }
            self.stage = if is_queued { Stage::Queued(self.queue_length) } else { Stage::Running };
        }
        let prompt = match event {
            Event::MessageStart { message } => prompt_in(message),
            _ => None,
        };
        match (self.stage, event) {
            (Stage::Queued(place), Event::QueueUpdate(queued)) => {
                let before = std::mem::replace(&mut self.queue_length, queued.follow_up.len());
                let place = place.saturating_sub(before.saturating_sub(self.queue_length));
                self.stage = if place == 0 { Stage::Dequeued } else { Stage::Queued(place) };
            }
            (Stage::Queued(_), Event::AgentSettled { .. } | Event::CompactionEnd { aborted: true, .. }) => {
                self.stage = Stage::Stranded;
            }
            (Stage::Dequeued, Event::StateChanged { .. }) => {}
            (Stage::Dequeued, _) if prompt == self.text => self.stage = Stage::Running,
            (Stage::Dequeued, _) => bail!(TAKEN_BACK),
            (Stage::Running, Event::TurnEnd { message, .. }) => self.reply = Some(message.clone()),
            (Stage::Running, Event::AgentSettled { .. }) => self.stage = Stage::Settled,
            (Stage::Running, _) if prompt.is_some() && self.reply.as_deref().is_some_and(is_answer) => {
                self.stage = Stage::Passed;
            }
            (Stage::Running, _) if self.text.is_none() => self.text = prompt,
            _ => {}
        }
        Ok(())
    }

    /// Whether the prompt was taken up only after this event.
    pub fn comes_after(&self, envelope: &Envelope) -> bool {
        matches!(self.stage, Stage::Sent { last_before, .. } if envelope.sequence <= last_before)
    }

    /// Whether the events that come now are someone else's.
    pub fn is_waiting(&self) -> bool {
        matches!(self.stage, Stage::Sent { is_queued: true, .. } | Stage::Queued(_) | Stage::Dequeued | Stage::Stranded)
    }

    /// Finds its place again after a gap in the events. It is left `Stranded` if it has to be sent again.
    pub fn catch_up(&mut self, Snapshot { state, recent, .. }: &Snapshot) -> Result<()> {
        let is_ours = |message: &Message| {
            matches!(message, Message::User(prompt) if prompt.timestamp >= self.sent_at)
                && self.text.as_ref().is_none_or(|text| prompt_in(message).as_ref() == Some(text))
        };
        let messages: Vec<_> = recent.entries.iter().filter_map(|entry| entry.message()).collect();
        let delivered_at = messages.iter().position(|message| is_ours(message));
        if delivered_at.is_some() || self.stage == Stage::Running {
            // A long run has pushed the prompt off the page.
            let since = if delivered_at.is_none() && !recent.has_earlier {
                &[]
            } else {
                &messages[delivered_at.unwrap_or(0)..]
            };
            self.reply = since.iter().find(|message| is_answer(message)).map(|message| Arc::clone(message));
            ensure!(self.reply.is_some() || state.running, "The run was cut short: the process that ran it has ended.");
            self.stage = if self.reply.is_some() { Stage::Passed } else { Stage::Running };
        } else if let Some(at) = state.queued.follow_up.iter().rposition(|text| Some(text) == self.text.as_ref()) {
            ensure!(
                state.is_working(),
                "The run was stopped before this prompt's turn. It is still in the session's queue."
            );
            (self.stage, self.queue_length) = (Stage::Queued(at + 1), state.queued.follow_up.len());
        } else {
            self.stage = Stage::Stranded;
        }
        Ok(())
    }
}

fn prompt_in(message: &Message) -> Option<String> {
    match message {
        Message::User(prompt) => Some(text_of(&prompt.content)),
        _ => None,
    }
}

/// Whether the model has nothing more to do after this message.
pub fn is_answer(message: &Message) -> bool {
    message.as_assistant().is_some_and(|reply| !reply.is_broken() && reply.stop_reason != StopReason::ToolUse)
}
