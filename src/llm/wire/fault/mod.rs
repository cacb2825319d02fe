//! Why a request failed: what the engine can do about it, and one line for the user.

mod complaint;
#[cfg(test)]
mod tests;
mod verdict;

pub use complaint::Complaint;

use super::refusals::Baggage;
use crate::config::Mode;
use crate::llm::{Access, Failure, OVERFLOW_ADVICE};

/// How much of the server's own words is kept.
const MAX_QUOTE_CHARS: usize = 600;
/// Anything shorter is a placeholder such as `ollama`, and hiding it would garble the message.
const MIN_SECRET_BYTES: usize = 8;
const CHANGE_KEY: &str = "/login to change it.";
const TRY_AGAIN: &str = "Try again, or /model to choose another.";

#[derive(Debug)]
pub struct Fault {
    pub failure: Failure,
    /// What the request might succeed without.
    pub suspect: Option<Baggage>,
    cause: String,
    quote: String,
    advice: String,
}

impl Fault {
    fn new(failure: Failure, cause: impl Into<String>, advice: &str) -> Self {
        Self { failure, suspect: None, cause: cause.into(), quote: String::new(), advice: advice.to_owned() }
    }

    pub fn transient(cause: impl Into<String>) -> Self {
        Self::new(Failure::Transient { retry_after: None }, cause, TRY_AGAIN)
    }

    pub fn fatal(cause: impl Into<String>, advice: &str) -> Self {
        Self::new(Failure::Fatal, cause, advice)
    }

    pub fn overflow() -> Self {
        // Pi knows an overflow by this wording when it resumes the session.
        Self::new(Failure::Overflow, "The conversation exceeds the context window", OVERFLOW_ADVICE)
    }

    /// A reply that was stopped for what it or the request says.
    pub fn declined(reason: &str) -> Self {
        Self::fatal(
            format!("The provider declined to answer ({reason})"),
            "Reword the request, or /model to choose another.",
        )
    }

    /// A reply that ended for a reason that is neither success nor the length limit.
    pub fn stopped(reason: &str) -> Self {
        verdict::of_stop(reason)
    }

    pub fn quoting(self, quote: impl Into<String>) -> Self {
        Self { quote: quote.into(), ..self }
    }

    pub fn advising(self, advice: impl Into<String>) -> Self {
        Self { advice: advice.into(), ..self }
    }

    /// The cause, the server's words and the next step, with nothing of `access` in them.
    pub fn line(&self, access: &Access, mode: Mode) -> String {
        let secrets = secrets(access);
        let clean = |text: &str| {
            let text = secrets.iter().fold(text.to_owned(), |text, secret| text.replace(secret, "[hidden]"));
            let words = text.split(|letter: char| letter.is_whitespace() || letter.is_control());
            let mut text = words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join(" ");
            if let Some((end, _)) = text.char_indices().nth(MAX_QUOTE_CHARS) {
                text.replace_range(end.., "…");
            }
            text
        };
        let mut line = clean(&self.cause);
        let quote = clean(&self.quote);
        if !quote.is_empty() {
            line.extend([": ", &quote]);
        }
        if !line.ends_with(['.', '!', '?', '…', '。']) {
            line.push('.');
        }
        let advice = match self.advice.as_str() {
            CHANGE_KEY if access.is_oauth => "/login to sign in again.",
            advice => advice,
        };
        if !advice.is_empty() {
            line.extend([" ", &mode.reword(advice)]);
        }
        line
    }
}

fn secrets(access: &Access) -> Vec<&str> {
    let guarded = |name: &str| {
        ["auth", "key", "token", "secret", "cookie", "pass"].iter().any(|word| name.to_lowercase().contains(word))
    };
    let named = access.headers.iter().chain(&access.env).filter(|(name, _)| guarded(name)).map(|(_, value)| value);
    // A server may echo a token without its `Bearer`.
    let words = access.api_key.iter().chain(named).flat_map(|value| value.split_whitespace());
    words.filter(|word| word.len() >= MIN_SECRET_BYTES).collect()
}
