//! Messages that wait for their turn.

use std::collections::VecDeque;

use anyhow::{Result, ensure};

use crate::config::Settings;
use crate::protocol::{CustomMessage, Delivery, Input, QueueMode, Queued, Withdrawn};

const MOST_QUEUED: usize = 100;

#[derive(Default)]
pub struct Queues {
    steering: VecDeque<Input>,
    follow_up: VecDeque<Input>,
    /// What features have to tell the model, and when it must answer, if it must. The user cannot take these back.
    notes: VecDeque<(CustomMessage, Option<Delivery>)>,
}

impl Queues {
    fn of(&mut self, delivery: Delivery) -> &mut VecDeque<Input> {
        match delivery {
            Delivery::Steer => &mut self.steering,
            Delivery::FollowUp => &mut self.follow_up,
        }
    }

    /// [`Self::push`] for a new message.
    pub fn admit(&mut self, input: Input, delivery: Delivery) -> Result<()> {
        ensure!(
            self.steering.len() + self.follow_up.len() < MOST_QUEUED,
            "{MOST_QUEUED} messages are queued already. Wait for one to be sent, or take them back."
        );
        self.push(input, delivery);
        Ok(())
    }

    pub fn push(&mut self, input: Input, delivery: Delivery) {
        self.of(delivery).push_back(input);
    }

    /// For a message that could not be stored.
    pub fn put_back(&mut self, input: Input, delivery: Delivery) {
        self.of(delivery).push_front(input);
    }

    pub fn pop(&mut self, delivery: Delivery) -> Option<Input> {
        self.of(delivery).pop_front()
    }

    pub fn push_note(&mut self, note: CustomMessage, wake: Option<Delivery>) {
        self.notes.push_back((note, wake));
    }

    pub fn pop_note(&mut self, delivery: Delivery) -> Option<CustomMessage> {
        let at =
            self.notes.iter().position(|(_, wake)| *wake != Some(Delivery::FollowUp) || *wake == Some(delivery))?;
        self.notes.remove(at).map(|(note, _)| note)
    }

    /// The notes that need no answer.
    pub fn take_quiet_notes(&mut self) -> Vec<CustomMessage> {
        let (quiet, waking): (VecDeque<_>, _) = self.notes.drain(..).partition(|(_, wake)| wake.is_none());
        self.notes = waking;
        quiet.into_iter().map(|(note, _)| note).collect()
    }

    /// How many messages of one kind go into the next turn.
    pub fn due(&mut self, delivery: Delivery, settings: &Settings) -> usize {
        let mode = if delivery == Delivery::Steer { settings.steering_mode } else { settings.follow_up_mode };
        self.of(delivery).len().min(if mode == QueueMode::All { usize::MAX } else { 1 })
    }

    /// The kind of message that should start a turn now that the model has nothing more to do.
    pub fn next(&self) -> Option<Delivery> {
        let waits = |delivery, queue: &VecDeque<Input>| {
            (!queue.is_empty() || self.notes.iter().any(|(_, wake)| *wake == Some(delivery))).then_some(delivery)
        };
        waits(Delivery::Steer, &self.steering).or(waits(Delivery::FollowUp, &self.follow_up))
    }

    pub fn withdraw(&mut self) -> Withdrawn {
        Withdrawn { steering: self.steering.drain(..).collect(), follow_up: self.follow_up.drain(..).collect() }
    }

    pub fn texts(&self) -> Queued {
        let texts = |queue: &VecDeque<Input>| queue.iter().map(|input| input.text.clone()).collect();
        Queued { steering: texts(&self.steering), follow_up: texts(&self.follow_up) }
    }
}
