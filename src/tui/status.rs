//! What we are waiting for, in a few words for the composer's upper rule.

use std::time::{Duration, Instant};

use ratatui::text::{Line, Span};

use super::Context;
use crate::protocol::{Delta, Event, Message, Retry, Snapshot, ToolCall};
use crate::render::{amount, text};

/// The feature that turns the spinner and the clock on.
const INDICATOR: &str = "working-indicator";
const SPINNER: [&str; 10] = ["⠋", "⠙", "⠹", "⠸", "⠼", "⠴", "⠦", "⠧", "⠇", "⠏"];
const SPINNER_STEP: Duration = Duration::from_millis(80);
const SECOND: Duration = Duration::from_secs(1);
const WAITING: &str = "Waiting for the model";

#[derive(Default)]
pub struct Status {
    /// When the present stretch of work began.
    since: Option<Instant>,
    running: bool,
    compacting: bool,
    stopping: bool,
    /// What the model is doing, once it has begun to answer.
    model: Option<String>,
    /// By call id.
    tools: Vec<(String, String)>,
    shell: Option<String>,
    retry: Option<(Instant, Retry)>,
}

impl Status {
    /// For a session that may be in the middle of something.
    pub fn joining(snapshot: &Snapshot, cx: &Context, now: Instant) -> Self {
        let (running, compacting) = (snapshot.state.running, snapshot.state.compacting);
        let last_reply = snapshot.recent.entries.iter().rev().find_map(|entry| entry.message()?.as_assistant());
        let tools = (last_reply.into_iter().flat_map(|reply| reply.tool_calls()))
            .filter(|call| snapshot.running_tools.iter().any(|tool| tool.tool_call_id == call.id))
            .map(|call| (call.id.clone(), running_call(call, cx)))
            .collect();
        Self { since: (running || compacting).then_some(now), running, compacting, tools, ..Self::default() }
    }

    pub fn is_busy(&self) -> bool {
        self.is_working() || self.has_shell()
    }

    /// Whether a run or a summary is in progress.
    pub fn is_working(&self) -> bool {
        self.running || self.compacting
    }

    /// Whether a run is in progress, with no retry, summary or stop to tell of.
    pub fn is_going_well(&self) -> bool {
        self.running && !self.compacting && !self.stopping && self.retry.is_none()
    }

    pub fn has_shell(&self) -> bool {
        self.shell.is_some()
    }

    pub fn stop(&mut self) {
        self.stopping = true;
    }

    /// The user's command has answered. One that could not start leaves no entry to say so.
    pub fn end_shell(&mut self) {
        self.shell = None;
        self.rest_if_idle();
    }

    pub fn apply(&mut self, event: &Event, now: Instant, cx: &Context) {
        match event {
            Event::AgentStart => self.running = true,
            Event::AgentSettled { .. } => {
                *self = Self { since: self.since, shell: self.shell.take(), ..Self::default() }
            }
            Event::StateChanged { state } => (self.running, self.compacting) = (state.running, state.compacting),
            Event::TurnStart | Event::MessageEnd { .. } => (self.model, self.retry) = (None, None),
            Event::MessageUpdate { delta, .. } => match delta {
                Delta::ThinkingStart { .. } => self.model = Some("Thinking".to_owned()),
                Delta::TextStart { .. } => self.model = Some("Writing".to_owned()),
                Delta::ToolcallStart { tool_name, .. } => self.model = Some(format!("Preparing {tool_name}")),
                _ => {}
            },
            Event::ToolExecutionStart { tool_call_id, tool_name, args } => {
                let call = ToolCall { name: tool_name.clone(), arguments: (**args).clone(), ..ToolCall::default() };
                self.tools.push((tool_call_id.clone(), running_call(&call, cx)));
            }
            Event::ToolExecutionEnd { tool_call_id, .. } => self.tools.retain(|(id, _)| id != tool_call_id),
            Event::BashExecutionStart { command, .. } => self.shell = Some(running(command)),
            Event::Stored { entry } if entry.message().is_some_and(|it| matches!(**it, Message::BashExecution(_))) => {
                self.shell = None;
            }
            Event::CompactionStart { .. } => self.compacting = true,
            Event::CompactionEnd { .. } => (self.compacting, self.retry) = (false, None),
            Event::AutoRetryStart(retry) | Event::SummarizationRetryScheduled(retry) => {
                self.retry = Some((now + Duration::from_millis(retry.delay_ms), retry.clone()));
            }
            Event::AutoRetryEnd { .. } | Event::SummarizationRetryFinished => self.retry = None,
            _ => {}
        }
        self.since.get_or_insert(now);
        self.rest_if_idle();
    }

    fn rest_if_idle(&mut self) {
        if !self.is_busy() {
            *self = Self::default();
        }
    }

    /// When the words will next change by themselves.
    pub fn next_change(&self, now: Instant, cx: &Context) -> Option<Instant> {
        let step = if cx.state.feature_enabled(INDICATOR) { SPINNER_STEP } else { SECOND };
        self.since.map(|since| since + step * (steps(now - since, step) + 1))
    }

    /// At most `room` cells, unless the end alone is wider. The end is what changes, so the middle is clipped.
    pub fn line(&self, now: Instant, room: usize, cx: &Context) -> Line<'static> {
        let Some(since) = self.since else { return Line::default() };
        let indicates = cx.state.feature_enabled(INDICATOR);
        let retry = self.retry.as_ref().filter(|(due, _)| *due > now && !self.stopping);
        let (words, end, scope) = match retry {
            Some((due, retry)) => {
                let left = Duration::from_secs((*due - now).as_secs_f64().ceil() as u64);
                let end = format!(" · retry {}/{} in {}", retry.attempt, retry.max_attempts, amount::elapsed(left));
                (cause(&retry.error_message).to_owned(), end, "status.retry")
            }
            None if indicates && now - since >= SECOND => {
                let clock = amount::elapsed(Duration::from_secs((now - since).as_secs()));
                (self.activity(), format!(" · {clock}"), "status")
            }
            None => (self.activity(), String::new(), "status"),
        };
        let turn = steps(now - since, SPINNER_STEP) as usize % SPINNER.len();
        let spinner = if indicates { format!("{} ", SPINNER[turn]) } else { String::new() };
        let words = text::one_line(&words);
        let words = text::clip(&words, room.saturating_sub(text::width(&spinner) + text::width(&end)));
        Line::from(vec![
            Span::styled(spinner, cx.theme.style("status.spinner")),
            Span::styled(format!("{words}{end}"), cx.theme.style(scope)),
        ])
    }

    fn activity(&self) -> String {
        match &self.tools[..] {
            _ if self.stopping => "Stopping".to_owned(),
            _ if self.compacting => "Summarising the conversation".to_owned(),
            [(_, only)] => only.clone(),
            [] if self.running => self.model.clone().unwrap_or_else(|| WAITING.to_owned()),
            [] => self.shell.clone().unwrap_or_default(),
            many => format!("Running {} tools", many.len()),
        }
    }
}

fn running_call(call: &ToolCall, cx: &Context) -> String {
    let subject = cx.tools.card(call, None, &cx.state.cwd).subject;
    running(&if call.name == "bash" { subject } else { format!("{} {subject}", call.name) })
}

fn running(what: &str) -> String {
    format!("Running {}", what.trim().lines().next().unwrap_or_default())
}

fn steps(time: Duration, step: Duration) -> u32 {
    time.div_duration_f64(step) as u32
}

/// The first sentence, without the server's own words after the status code.
fn cause(message: &str) -> &str {
    let sentence = message.split(". ").next().unwrap_or(message).trim_end_matches('.');
    sentence.find("): ").map_or(sentence, |end| &sentence[..=end])
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_retry_names_only_the_cause() {
        assert_eq!(super::cause("The server failed (500): Oops. Try again."), "The server failed (500)");
        assert_eq!(super::cause("Cannot connect: refused."), "Cannot connect: refused");
    }
}
