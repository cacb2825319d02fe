//! Splits a response body into the data of its server-sent events.
//!
//! Model servers stray from the standard where it matters most: an error comes as bare JSON in mid-stream, or the last
//! event lacks its blank line. So lines that are no part of an event are kept rather than refused.

use std::borrow::Cow;

use regex::Match;

use super::fault::Fault;
use crate::protocol::surrogates;

/// The last event of the Responses format repeats the whole reply.
const MAX_EVENT_BYTES: usize = 32 << 20;

#[derive(Default)]
pub struct Events {
    line: Vec<u8>,
    after_return: bool,
    data: String,
    is_error: bool,
    /// The escape of the first half of a surrogate pair, if a string of the last event ended in one.
    first_half: Option<String>,
    /// Whatever was not an event.
    pub stray: String,
}

impl Events {
    /// The data of each event that `chunk` completes.
    pub fn push(&mut self, mut chunk: &[u8]) -> Result<Vec<String>, Fault> {
        let mut complete = Vec::new();
        while let Some(end) = memchr::memchr2(b'\n', b'\r', chunk) {
            let ends_crlf = self.after_return && chunk[0] == b'\n' && self.line.is_empty();
            self.after_return = chunk[end] == b'\r';
            if !ends_crlf {
                self.line.extend_from_slice(&chunk[..end]);
                complete.extend(self.end_line());
            }
            chunk = &chunk[end + 1..];
        }
        self.line.extend_from_slice(chunk);
        if self.line.len() + self.data.len() + self.stray.len() > MAX_EVENT_BYTES {
            let cause = format!("The server sent an event of over {} MiB", MAX_EVENT_BYTES >> 20);
            return Err(Fault::fatal(cause, "Check the model's baseUrl and api in models.json."));
        }
        Ok(complete)
    }

    /// The event that the body ended in.
    pub fn finish(&mut self) -> Option<String> {
        self.end_line().or_else(|| self.end_line())
    }

    fn end_line(&mut self) -> Option<String> {
        if self.line.is_empty() {
            let (data, is_error) = (std::mem::take(&mut self.data), std::mem::take(&mut self.is_error));
            let data = Some(data).filter(|data| !data.trim().is_empty())?;
            // Only here does an event's name say more than its data.
            return Some(if is_error {
                serde_json::json!({ "error": data }).to_string()
            } else {
                self.with_whole_pairs(data)
            });
        }
        let (line, _) = encoding_rs::UTF_8.decode_with_bom_removal(&self.line);
        match line.split_once(':').unwrap_or((&line, "")) {
            ("data", value) => self.data.extend([value.strip_prefix(' ').unwrap_or(value), "\n"]),
            ("event", name) => self.is_error = name.trim() == "error",
            ("" | "id" | "retry", _) => {}
            _ => self.stray.extend([&line, "\n"]),
        }
        self.line.clear();
        None
    }

    /// A gateway in JavaScript may cut its deltas in the middle of an emoji. The first half waits here for the second.
    fn with_whole_pairs(&mut self, data: String) -> String {
        let earlier = self.first_half.take();
        let join = |half: Match| match (surrogates::is_first(half.as_str()), &earlier) {
            (true, _) if data[half.end()..].starts_with('"') => {
                self.first_half = Some(half.as_str().to_owned());
                String::new()
            }
            (false, Some(first)) if data[..half.start()].ends_with('"') => format!("{first}{}", half.as_str()),
            _ => half.as_str().to_owned(),
        };
        match surrogates::replace_halves(&data, join) {
            Cow::Owned(joined) => joined,
            Cow::Borrowed(_) => data,
        }
    }
}
