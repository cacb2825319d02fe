//! What the scripted server answers.

use serde_json::{Value, json};

use super::Gate;

/// An assistant message, streamed in whichever wire format the request used.
#[derive(Clone, Default)]
pub struct Reply {
    pub thinking: String,
    pub text: String,
    /// Names, and arguments as JSON text.
    pub calls: Vec<(String, String)>,
    /// Characters in each delta; 0 sends each block whole.
    pub chunk: usize,
    pub finish: Finish,
    pub input_tokens: u64,
    pub output_tokens: u64,
    /// The content is sent at once, and the end of the message when this opens.
    pub gate: Option<Gate>,
}

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Finish {
    #[default]
    Normal,
    Length,
    /// The connection drops after the content.
    Cut,
}

impl Reply {
    pub fn text(text: impl Into<String>) -> Self {
        Self { text: text.into(), input_tokens: 100, output_tokens: 10, ..Self::default() }
    }

    pub fn call(name: &str, arguments: Value) -> Self {
        Self::text("").and_call(name, arguments)
    }

    pub fn bash(command: &str) -> Self {
        Self::call("bash", json!({ "command": command }))
    }

    pub fn write(path: &str, content: &str) -> Self {
        Self::call("write", json!({ "path": path, "content": content }))
    }

    pub fn and_bash(self, command: &str) -> Self {
        self.and_call("bash", json!({ "command": command }))
    }

    pub fn and_call(mut self, name: &str, arguments: Value) -> Self {
        self.calls.push((name.to_owned(), arguments.to_string()));
        self
    }

    pub fn thinking(self, thinking: &str) -> Self {
        Self { thinking: thinking.to_owned(), ..self }
    }

    pub fn chunked(self, chunk: usize) -> Self {
        Self { chunk, ..self }
    }

    pub fn finish(self, finish: Finish) -> Self {
        Self { finish, ..self }
    }

    pub fn usage(self, input_tokens: u64, output_tokens: u64) -> Self {
        Self { input_tokens, output_tokens, ..self }
    }

    pub fn held_by(self, gate: &Gate) -> Self {
        Self { gate: Some(gate.clone()), ..self }
    }
}

/// An HTTP response, byte for byte.
#[derive(Clone, Default)]
pub struct Raw {
    pub status: u16,
    pub headers: Vec<(String, String)>,
    /// Each is written and flushed by itself.
    pub chunks: Vec<Vec<u8>>,
    /// The chunks from this index on wait for the gate.
    pub gate: Option<(usize, Gate)>,
    /// Drops the connection instead of ending the body.
    pub cut: bool,
}

impl Raw {
    pub fn new(status: u16, content_type: &str, body: impl Into<Vec<u8>>) -> Self {
        Self { status, chunks: vec![body.into()], ..Self::default() }.header("content-type", content_type)
    }

    pub fn error(status: u16, message: &str) -> Self {
        let kind = match status {
            429 => "rate_limit_error",
            401 => "authentication_error",
            500.. => "api_error",
            _ => "invalid_request_error",
        };
        Self::json(status, &json!({ "type": "error", "error": { "type": kind, "message": message } }))
    }

    pub fn json(status: u16, body: &Value) -> Self {
        Self::new(status, "application/json", body.to_string())
    }

    pub fn redirect(status: u16, location: &str) -> Self {
        Self::new(status, "text/plain", "").header("location", location)
    }

    pub fn events(stream: impl Into<Vec<u8>>) -> Self {
        Self::new(200, "text/event-stream", stream)
    }

    /// Sends the head and this many chunks, and then nothing for ever.
    pub fn stalled_after(self, chunks: usize) -> Self {
        Self { gate: Some((chunks, Gate::default())), ..self }
    }

    pub fn header(mut self, name: &str, value: &str) -> Self {
        self.headers.push((name.to_owned(), value.to_owned()));
        self
    }
}

#[derive(Clone)]
pub enum Step {
    Reply(Reply),
    Raw(Raw),
}

impl From<Reply> for Step {
    fn from(reply: Reply) -> Self {
        Self::Reply(reply)
    }
}

impl From<Raw> for Step {
    fn from(raw: Raw) -> Self {
        Self::Raw(raw)
    }
}
