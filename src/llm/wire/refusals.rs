//! What a server has refused to be sent again, so that later turns leave it out from the start.

use std::collections::HashSet;
use std::sync::Arc;

use super::history::timestamp;
use crate::protocol::Message;

/// Something in the history that a request can do without.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Baggage {
    Signatures,
    Images,
}

impl Baggage {
    pub fn notice(self) -> &'static str {
        match self {
            Self::Signatures => "The server refused the model's earlier thinking, so the request went without it.",
            Self::Images => "The server refused the request with its images, so notes went in their place.",
        }
    }
}

/// Messages are known by their timestamps. Later ones are tried afresh: one bad image must not blind the model.
#[derive(Clone, Default)]
pub struct Refusals {
    images: HashSet<i64>,
    signatures: HashSet<i64>,
    /// After a second refusal the server evidently cannot read what it writes, and every turn would fail first.
    all_signatures: bool,
}

impl Refusals {
    pub fn add(&mut self, baggage: Baggage, messages: &[Arc<Message>]) {
        let timestamps = messages.iter().map(|message| timestamp(message));
        match baggage {
            Baggage::Images => self.images.extend(timestamps),
            Baggage::Signatures if self.signatures.is_empty() => self.signatures.extend(timestamps),
            Baggage::Signatures => self.all_signatures = true,
        }
    }

    pub fn covers_images(&self, timestamp: i64) -> bool {
        self.images.contains(&timestamp)
    }

    pub fn covers_signatures(&self, timestamp: i64) -> bool {
        self.all_signatures || self.signatures.contains(&timestamp)
    }
}
