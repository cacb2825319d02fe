//! Sends a session's events to its subscribers, and remembers what a latecomer has missed of the live ones.

use std::sync::Arc;

use super::{Events, Subscriber};
use crate::protocol::{AssistantMessage, Envelope, Event, Level, Message, RunningTool};

const MOST_UNHEARD: usize = 32;

#[derive(Default)]
pub struct Feed {
    session_id: Arc<str>,
    pub sequence: u64,
    subscribers: Vec<Subscriber>,
    /// Warnings that nobody has heard, such as those of a feature that fails before the first front end has joined.
    unheard: Vec<Event>,
    pub streaming: Option<AssistantMessage>,
    pub running_tools: Vec<RunningTool>,
}

impl Feed {
    pub fn new(session_id: &str) -> Self {
        Self { session_id: session_id.into(), ..Self::default() }
    }

    pub fn session_id(&self) -> Arc<str> {
        self.session_id.clone()
    }

    pub fn subscribe(&mut self) -> Events {
        let (sender, events) = Events::channel();
        self.subscribers.push(sender);
        std::mem::take(&mut self.unheard).into_iter().for_each(|warning| self.emit(warning));
        events
    }

    pub fn emit(&mut self, event: Event) {
        self.follow(&event);
        self.sequence += 1;
        let envelope = Envelope { session_id: self.session_id.clone(), sequence: self.sequence, event };
        self.subscribers.retain(|subscriber| subscriber.send(envelope.clone()));
        let is_warning = matches!(envelope.event, Event::Notice { level: Level::Warning, .. });
        if is_warning && self.subscribers.is_empty() && self.unheard.len() < MOST_UNHEARD {
            self.unheard.push(envelope.event);
        }
    }

    pub fn close(&mut self) {
        self.subscribers.clear();
    }

    fn follow(&mut self, event: &Event) {
        match event {
            Event::MessageStart { message } => self.streaming = Message::as_assistant(message).cloned(),
            Event::MessageUpdate { delta, .. } => self.streaming.iter_mut().for_each(|message| message.apply(delta)),
            Event::MessageEnd { .. } => self.streaming = None,
            Event::ToolExecutionStart { tool_call_id, .. } => {
                self.running_tools.push(RunningTool { tool_call_id: tool_call_id.clone(), partial_result: None });
            }
            Event::ToolExecutionUpdate { tool_call_id, partial_result, .. } => {
                if let Some(tool) = self.running_tools.iter_mut().find(|tool| tool.tool_call_id == *tool_call_id) {
                    tool.partial_result = Some(partial_result.clone());
                }
            }
            Event::ToolExecutionEnd { tool_call_id, .. } => {
                self.running_tools.retain(|tool| tool.tool_call_id != *tool_call_id);
            }
            Event::AgentSettled { .. } => (self.streaming, self.running_tools) = (None, Vec::new()),
            _ => {}
        }
    }
}
