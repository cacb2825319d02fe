//! The prompts that the model has yet to answer. A summary in their place would be another question.

use super::Limits;
use super::tokens::estimate;
use crate::protocol::Message;
use crate::session::Item;

#[derive(Default)]
pub struct Unanswered {
    pub entry_ids: Vec<String>,
    pub tokens: u64,
    /// The position of the earliest.
    pub(super) first: Option<usize>,
    /// Whether anything comes before them that a compaction could shorten.
    pub follows_history: bool,
}

impl Unanswered {
    pub fn among(items: &[Item]) -> Self {
        let mut found = Self::default();
        for (position, item) in items.iter().enumerate().rev() {
            match item.message.as_deref() {
                Some(Message::Assistant(reply)) if !reply.is_broken() => break,
                Some(prompt @ Message::User(_)) => {
                    found.entry_ids.push(item.entry.id.clone());
                    found.tokens += estimate(prompt);
                    found.first = Some(position);
                }
                _ => {}
            }
        }
        let mut earlier = items[..found.first.unwrap_or(0)].iter().filter_map(|item| item.message.as_deref());
        found.follows_history =
            earlier.any(|said| !matches!(said, Message::CompactionSummary(_)) && estimate(said) > 0);
        found
    }

    /// Whether they would not fit even with no history. Size and window may both be guesses: the server decides.
    pub fn exceeds(&self, limits: &Limits) -> bool {
        self.first.is_some() && limits.overhead + self.tokens > limits.window
    }
}
