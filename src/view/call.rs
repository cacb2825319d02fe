//! A tool call or a command of the user's, from its first byte to its result.

use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::typed::{Letdown, letdown};
use crate::engine::Toolbox;
use crate::protocol::{BashExecution, CardBody, Message, ToolCall, ToolCard, ToolOutput};
use crate::render::figure::Picture;
use crate::render::output;

/// How much of a call's streaming arguments is read for its title.
const GLIMPSE: usize = 1024;
/// How much of a running command's output is kept.
const TAIL: usize = 32 * 1024;
const ERROR_LINES: usize = 4;

#[derive(Debug)]
pub struct Call {
    pub(super) subject: Subject,
    pub(super) status: Status,
}

#[derive(Debug)]
pub(super) enum Subject {
    Tool { call: ToolCall, output: Output },
    Command(BashExecution),
}

#[derive(Debug)]
pub(super) enum Output {
    Nothing,
    /// The start of the arguments, while they stream, and how many bytes there have been.
    Arguments(String, usize),
    Live(Arc<ToolOutput>),
    /// Shared with the session, so that a long history is held once.
    Stored(Arc<Message>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Status {
    Waiting,
    Running {
        since: Instant,
    },
    Done {
        took: Option<Duration>,
    },
    Failed,
    /// The run ended and no result came.
    Unfinished,
}

/// What a front end draws for a call. It is worked out only when asked for.
#[derive(Debug)]
pub struct CallRow {
    pub card: ToolCard,
    pub status: Status,
    /// The user ran it, and so wants to see its output.
    pub is_users: bool,
    pub pictures: Vec<Picture>,
}

impl CallRow {
    /// Which `lines` of a failure show unasked. A command has an outcome, and may name its error anywhere. Any other
    /// tool gives the cause first, and then help for the model.
    pub fn failure(&self, lines: &[impl AsRef<str>]) -> Vec<usize> {
        match self.card.outcome.is_empty() {
            true => (0..lines.len().min(ERROR_LINES)).take_while(|at| !lines[*at].as_ref().is_empty()).collect(),
            false => output::evidence(lines, ERROR_LINES),
        }
    }
}

impl Call {
    pub fn status(&self) -> Status {
        self.status
    }

    pub fn is_users(&self) -> bool {
        matches!(self.subject, Subject::Command(_))
    }

    pub(super) fn tool(call: ToolCall) -> Box<Self> {
        Box::new(Self { subject: Subject::Tool { call, output: Output::Nothing }, status: Status::Waiting })
    }

    pub(super) fn command(execution: &BashExecution) -> Self {
        let failed = execution.cancelled || execution.exit_code.is_some_and(|code| code != 0);
        let status = if failed { Status::Failed } else { Status::Done { took: None } };
        Self { subject: Subject::Command(execution.clone()), status }
    }

    /// What the tool has given so far.
    pub fn output(&self) -> Option<ToolOutput> {
        match &self.subject {
            Subject::Tool { output: Output::Live(output), .. } => Some(ToolOutput::clone(output)),
            Subject::Tool { output: Output::Stored(message), .. } => match &**message {
                Message::ToolResult(result) => Some(result.into()),
                _ => None,
            },
            _ => None,
        }
    }

    pub fn tool_call(&self) -> Option<&ToolCall> {
        match &self.subject {
            Subject::Tool { call, .. } => Some(call),
            Subject::Command(_) => None,
        }
    }

    pub(super) fn has_id(&self, id: &str) -> bool {
        self.tool_call().is_some_and(|call| call.id == id)
    }

    pub(super) fn runs(&self, command: &str) -> bool {
        matches!(&self.subject, Subject::Command(execution) if execution.command == command)
    }

    pub(super) fn is_running(&self) -> bool {
        matches!(self.status, Status::Running { .. })
    }

    pub(super) fn set_output(&mut self, new: Output) {
        if let Subject::Tool { output, .. } = &mut self.subject {
            *output = new;
        }
    }

    pub(super) fn finish(&mut self, output: Output, is_error: bool, took: Option<Duration>) {
        let known = if let Status::Done { took } = self.status { took } else { None };
        self.status = if is_error { Status::Failed } else { Status::Done { took: took.or(known) } };
        self.set_output(output);
    }

    /// Takes in more of a tool's arguments, or of a command's output.
    pub(super) fn stream(&mut self, delta: &str) {
        match &mut self.subject {
            Subject::Tool { output: Output::Arguments(start, bytes), .. } => {
                start.push_str(&delta[..delta.floor_char_boundary(GLIMPSE.saturating_sub(*bytes))]);
                *bytes += delta.len();
            }
            Subject::Tool { output, .. } => {
                *output = Output::Arguments(String::new(), 0);
                self.stream(delta);
            }
            Subject::Command(BashExecution { output, .. }) => {
                output.push_str(delta);
                if output.len() > 2 * TAIL {
                    output.drain(..output.ceil_char_boundary(output.len() - TAIL));
                }
            }
        }
    }

    pub(super) fn row(&self, tools: &Toolbox, cwd: &Path) -> CallRow {
        let mut card = match &self.subject {
            Subject::Command(execution) => command_card(execution),
            Subject::Tool { call, output } => match output {
                Output::Nothing => tools.card(call, None, cwd),
                Output::Arguments(start, bytes) => {
                    let card = tools.card(&ToolCall { arguments: glimpse(start), ..call.clone() }, None, cwd);
                    let outcome = if *bytes > GLIMPSE { format!("{} KB", bytes / 1024) } else { String::new() };
                    ToolCard { outcome, ..card }
                }
                Output::Live(output) => tools.card(call, Some(output), cwd),
                Output::Stored(message) => match &**message {
                    Message::ToolResult(result) => tools.card(call, Some(&result.into()), cwd),
                    _ => tools.card(call, None, cwd),
                },
            },
        };
        if self.status == Status::Unfinished {
            card.outcome = "no result".into();
        }
        let pictures = match &self.subject {
            Subject::Tool { output: Output::Stored(message), .. } => Picture::all_in(message),
            _ => Vec::new(),
        };
        CallRow { card, status: self.status, is_users: self.is_users(), pictures }
    }
}

/// What can be read of arguments that break off.
fn glimpse(start: &str) -> serde_json::Value {
    let cuts = std::iter::once(start.len()).chain(start.rmatch_indices(',').map(|(comma, _)| comma).take(4));
    let mut closed = cuts.flat_map(|cut| ["", "}", "\"}", "\"}]}"].map(|end| format!("{}{end}", &start[..cut])));
    closed.find_map(|json| serde_json::from_str(&json).ok()).unwrap_or_else(|| serde_json::json!({}))
}

fn command_card(execution: &BashExecution) -> ToolCard {
    let mut text = execution.output.clone();
    if let Some(path) = execution.full_output_path.as_ref().filter(|_| execution.truncated) {
        text = format!("{}\nMore of the output is in {path}", text.trim_end());
    }
    ToolCard {
        label: "Shell".into(),
        subject: execution.command.clone(),
        note: match letdown(execution) {
            // An editor waits for keys that cannot come, so this must show while it runs.
            Some(Letdown::NeedsTerminal(_)) => "(needs a terminal)".into(),
            _ if execution.exclude_from_context => "(not sent to the model)".into(),
            _ => String::new(),
        },
        outcome: match execution.exit_code {
            _ if execution.cancelled => "stopped".into(),
            Some(0) | None => String::new(),
            Some(code) => format!("exit {code}"),
        },
        body: CardBody::Output { text },
        ..ToolCard::default()
    }
}
