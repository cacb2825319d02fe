//! Follows an agent's JSON events: counts its work, and writes down what was said.

use std::fs::File;
use std::io::Write;
use std::path::Path;

use anyhow::Result;
use serde_json::Value;
use tokio_util::sync::CancellationToken;

use super::record::Effort;
use crate::os::files;
use crate::os::process::{Observer, Stream};
use crate::protocol::{Content, Message, StopReason, Usage, text_of};
use crate::render::markdown::fenced;

pub const READABLE: &str = "trace.md";
const MOST_LINE_BYTES: usize = 32 << 20;
const MOST_TRACE_BYTES: usize = 64 << 20;
const KEPT_ERROR_BYTES: usize = 2000;

pub struct Trace {
    pub effort: Effort,
    /// Fires when the model has begun to answer.
    pub answered: CancellationToken,
    /// Why the last reply failed, or what makes the run unfit to count.
    pub problem: Option<String>,
    pub stderr: Vec<u8>,
    /// The provider and id that are to be measured.
    model: (String, String),
    line: Vec<u8>,
    messages: File,
    readable: File,
    written: usize,
}

impl Trace {
    pub fn create(folder: &Path, provider: &str, id: &str) -> Result<Self> {
        files::create_private_dir(folder)?;
        Ok(Self {
            effort: Effort::default(),
            answered: CancellationToken::new(),
            problem: None,
            stderr: Vec::new(),
            model: (provider.into(), id.into()),
            line: Vec::new(),
            messages: File::create(folder.join("trace.jsonl"))?,
            readable: File::create(folder.join(READABLE))?,
            written: 0,
        })
    }

    fn follow(&mut self, mut event: Value) -> Option<()> {
        match event["type"].as_str()? {
            "message_update" => self.answered.cancel(),
            "compaction_end" => self.spend(&serde_json::from_value(event["result"]["usage"].take()).ok()?),
            "message_end" => {
                let line = format!("{}\n", event["message"]);
                let section = self.count(serde_json::from_value(event["message"].take()).ok()?)?;
                self.written += line.len();
                if self.written <= MOST_TRACE_BYTES {
                    let written =
                        self.messages.write_all(line.as_bytes()).and_then(|()| writeln!(self.readable, "{section}\n"));
                    self.problem =
                        written.err().map(|error| format!("Cannot write the trace: {error}.")).or(self.problem.take());
                }
            }
            _ => {}
        }
        Some(())
    }

    /// Gives the message as Markdown.
    fn count(&mut self, message: Message) -> Option<String> {
        Some(match message {
            Message::User(prompt) => format!("## User\n\n{}", text_of(&prompt.content)),
            Message::Custom(note) => format!("## Note from pim\n\n{}", text_of(&note.content)),
            Message::ToolResult(result) => {
                result.usage.iter().for_each(|usage| self.spend(usage));
                let failed = if result.is_error { " failed" } else { "" };
                format!("## {}{failed}\n\n{}", result.tool_name, fenced("", &text_of(&result.content)))
            }
            Message::Assistant(reply) => {
                self.spend(&reply.usage);
                if !reply.is_broken() {
                    self.effort.turns += 1;
                    self.effort.tool_calls += reply.tool_calls().count() as u64;
                }
                self.problem = match reply.stop_reason {
                    _ if (&reply.provider, &reply.model) != (&self.model.0, &self.model.1) => {
                        Some(format!("The fallback model {}/{} took over.", reply.provider, reply.model))
                    }
                    StopReason::Error => reply.error_message.clone(),
                    _ => None,
                };
                let blocks = reply.content.iter().filter_map(|block| match block {
                    Content::Thinking(thought) => Some(format!("Thinking: {}", thought.thinking)),
                    Content::ToolCall(call) => Some(format!("Calls {}:\n{:#}", call.name, call.arguments)),
                    other => other.as_text().map(str::to_owned),
                });
                format!("## Agent\n\n{}", Vec::from_iter(blocks.chain(reply.error_message.clone())).join("\n\n"))
            }
            _ => return None,
        })
    }

    fn spend(&mut self, usage: &Usage) {
        self.effort.input_tokens += usage.prompt_tokens();
        self.effort.output_tokens += usage.output;
        self.effort.cost += usage.cost.total;
    }
}

impl Observer for Trace {
    fn receive(&mut self, stream: Stream, bytes: &[u8]) {
        if stream == Stream::Err {
            self.stderr.extend(bytes);
            self.stderr.drain(..self.stderr.len().saturating_sub(KEPT_ERROR_BYTES));
            return;
        }
        for piece in bytes.split_inclusive(|byte| *byte == b'\n') {
            if self.line.len() < MOST_LINE_BYTES {
                self.line.extend(piece);
            }
            if piece.ends_with(b"\n") {
                serde_json::from_slice(&std::mem::take(&mut self.line)).ok().and_then(|event| self.follow(event));
            }
        }
    }

    fn report(&mut self) {}
}
