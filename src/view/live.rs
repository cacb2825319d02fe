//! Following a session's events.

use std::time::{Duration, Instant};

use indexmap::IndexMap;

use super::call::Output;
use super::{Block, BlockId, Call, Ending, Kind, RunSummary, Status, Transcript};
use crate::protocol::{
    BashExecution, CardBody, CompactionReason, Content, Delta, Event, FileChange, Level, Message, Snapshot, ToolCall,
};

pub(super) struct Run {
    started: Instant,
    /// No block of the run is before this one.
    first_block: BlockId,
    /// The changes in the run's blocks that were let go.
    forgotten: Vec<FileChange>,
    /// From checkpoints, which know what commands changed too.
    recorded: Option<Vec<FileChange>>,
}

impl Run {
    fn new(started: Instant, first_block: BlockId) -> Self {
        Self { started, first_block, forgotten: Vec::new(), recorded: None }
    }
}

/// One part of the reply that is streaming.
pub(super) struct Streamed {
    content_index: usize,
    /// `None` while its text is blank.
    pub block: Option<BlockId>,
    blank: String,
}

impl Transcript {
    pub fn apply(&mut self, event: &Event, now: Instant) {
        match event {
            Event::Stored { entry } => self.store(entry),
            Event::AgentStart => _ = self.run.get_or_insert(Run::new(now, BlockId(self.ids.end))),
            Event::FilesChanged { files } if let Some(run) = &mut self.run => run.recorded = Some(files.clone()),
            Event::AgentSettled { aborted } => self.settle(*aborted, now),
            Event::AutoRetryStart(_) => self.drop_failed_attempt(),
            Event::MessageStart { message } if matches!(**message, Message::Assistant(_)) => {
                self.drop_streamed();
                self.drop_failed_attempt();
                self.held_error = None;
            }
            Event::MessageUpdate { delta, .. } => self.stream(delta),
            Event::ToolExecutionStart { tool_call_id, .. } => self.start_tool(tool_call_id, now),
            Event::ToolExecutionUpdate { tool_call_id, partial_result, .. } => {
                self.change_running(tool_call_id, |call| call.set_output(Output::Live(partial_result.clone())));
            }
            Event::ToolExecutionEnd { tool_call_id, result, is_error, duration_ms, .. } => {
                let took = duration_ms.map(Duration::from_millis);
                self.change_running(tool_call_id, |call| call.finish(Output::Live(result.clone()), *is_error, took));
            }
            Event::BashExecutionStart { command, exclude_from_context } => {
                let (command, exclude_from_context) = (command.clone(), *exclude_from_context);
                let call = Call::command(&BashExecution { command, exclude_from_context, ..BashExecution::default() });
                let id = self.push(Kind::Call(Call { status: Status::Running { since: now }, ..call }.into()));
                self.open_commands.push(id);
            }
            Event::BashExecutionUpdate { delta, .. } => {
                if let Some(id) = self.find_call(&self.open_commands, Call::is_running) {
                    self.change_call(id, |call| call.stream(delta));
                }
            }
            // One that the user asked for fails as the answer to that command.
            Event::CompactionEnd { reason, error_message: Some(text), .. } if *reason != CompactionReason::Manual => {
                match reason {
                    CompactionReason::Overflow => self.held_error = Some(text.clone()),
                    _ => self.notice(Level::Warning, text),
                }
            }
            Event::Notice { level, text } => self.notice(*level, text),
            Event::BranchChanged { recent } => {
                let (tools, cwd, ids) = (self.tools.clone(), self.cwd.clone(), self.ids.end..self.ids.end);
                *self = Self { tools, cwd, ids, revealed: self.revealed.clone(), ..Self::default() };
                self.fold_page(recent);
                self.come_to_rest();
            }
            _ => {}
        }
    }

    /// Ends the row of a user's command. During a run, its entry is stored only later.
    pub fn finish_command(&mut self, execution: &BashExecution) {
        if let Some(id) = self.find_call(&self.open_commands, |call| call.is_running() && call.runs(&execution.command))
        {
            self.change_call(id, |call| *call = Call::command(execution));
        }
    }

    pub(super) fn join_run(&mut self, snapshot: &Snapshot, now: Instant) {
        self.run = Some(Run::new(now, self.prompts.back().copied().unwrap_or(BlockId(0))));
        for tool in &snapshot.running_tools {
            self.start_tool(&tool.tool_call_id, now);
            let output = tool.partial_result.clone().map_or(Output::Nothing, Output::Live);
            self.change_running(&tool.tool_call_id, |call| call.set_output(output));
        }
        let Some(reply) = &snapshot.streaming else { return };
        self.drop_failed_attempt();
        for (index, content) in reply.content.iter().enumerate() {
            match content {
                Content::Text(block) => self.stream_text(index, &block.text, reply_of),
                Content::Thinking(block) => self.stream_text(index, &block.thinking, thinking_of),
                Content::ToolCall(call) => self.stream_call(index, call.clone()),
                Content::Image(_) | Content::Unknown => {}
            }
        }
    }

    fn start_tool(&mut self, call_id: &str, now: Instant) {
        if let Some(id) =
            self.find_call(&self.open_calls, |call| call.has_id(call_id) && call.status == Status::Waiting)
        {
            self.change_call(id, |call| call.status = Status::Running { since: now });
        }
    }

    fn change_running(&mut self, call_id: &str, change: impl FnOnce(&mut Call)) {
        if let Some(id) = self.find_call(&self.open_calls, |call| call.has_id(call_id) && call.is_running()) {
            self.change_call(id, change);
        }
    }

    fn stream(&mut self, delta: &Delta) {
        match delta {
            Delta::TextDelta { content_index, delta } => self.stream_text(*content_index, delta, reply_of),
            Delta::ThinkingDelta { content_index, delta } => self.stream_text(*content_index, delta, thinking_of),
            Delta::TextEnd { content_index, .. } | Delta::ThinkingEnd { content_index, .. } => {
                let block = self.part(*content_index).block.and_then(|id| self.get_mut(id));
                if let Some(Kind::Reply { streaming, .. } | Kind::Thinking { streaming, .. }) =
                    block.map(|block| &mut block.kind)
                {
                    *streaming = false;
                }
            }
            Delta::ToolcallStart { content_index, id, tool_name } => {
                self.stream_call(
                    *content_index,
                    ToolCall { id: id.clone(), name: tool_name.clone(), ..ToolCall::default() },
                );
            }
            Delta::ToolcallDelta { content_index, delta } => {
                if let Some(id) = self.part(*content_index).block {
                    self.change_call(id, |call| call.stream(delta));
                }
            }
            Delta::ToolcallEnd { content_index, tool_call } => self.stream_call(*content_index, tool_call.clone()),
            Delta::TextStart { .. } | Delta::ThinkingStart { .. } => {}
        }
    }

    fn part(&mut self, content_index: usize) -> &mut Streamed {
        let position = self.streamed.iter().position(|part| part.content_index == content_index).unwrap_or_else(|| {
            self.streamed.push(Streamed { content_index, block: None, blank: String::new() });
            self.streamed.len() - 1
        });
        &mut self.streamed[position]
    }

    fn stream_text(&mut self, content_index: usize, delta: &str, kind_of: fn(String) -> Kind) {
        let part = self.part(content_index);
        match part.block {
            None if delta.trim().is_empty() => part.blank.push_str(delta),
            None => {
                let kind = kind_of(std::mem::take(&mut part.blank) + delta);
                self.part(content_index).block = Some(self.push(kind));
            }
            Some(id) => match self.get_mut(id).map(|block| &mut block.kind) {
                Some(Kind::Thinking { text, .. }) => text.push_str(delta),
                Some(Kind::Reply { text, .. }) => {
                    text.push_str(delta);
                    self.output += delta.matches('\n').count();
                }
                _ => {}
            },
        }
    }

    fn stream_call(&mut self, content_index: usize, call: ToolCall) {
        match self.part(content_index).block {
            Some(id) => self.change_call(id, |old| *old = *Call::tool(call)),
            None => self.part(content_index).block = Some(self.push(Kind::Call(Call::tool(call)))),
        }
    }

    /// Takes back a reply that streamed and was never stored.
    fn drop_streamed(&mut self) {
        std::mem::take(&mut self.streamed).into_iter().filter_map(|part| part.block).for_each(|id| self.remove(id));
    }

    fn settle(&mut self, aborted: bool, now: Instant) {
        self.drop_streamed();
        self.close_calls();
        let failed = self.release_error();
        self.attempt = None;
        let Some(mut run) = self.run.take() else { return };
        let has_diff = run.recorded.is_some();
        let files = run.recorded.take().unwrap_or_else(|| self.changed_files(&run, BlockId(self.ids.end)));
        let ending = match (aborted, failed) {
            (true, _) => Ending::Stopped,
            (_, true) if files.is_empty() => return,
            (_, true) => Ending::Failed,
            _ => Ending::Done,
        };
        self.push(Kind::RunEnd(RunSummary { ending, took: Some(now - run.started), files, has_diff }));
    }

    /// What the run in progress has changed so far.
    pub fn changes(&self) -> Vec<FileChange> {
        self.run.as_ref().map(|run| self.changed_files(run, BlockId(self.ids.end))).unwrap_or_default()
    }

    /// Keeps what the run changed in blocks that are about to go.
    pub(super) fn sum_changes_before(&mut self, end: BlockId) {
        self.run = self.run.take().map(|run| Run {
            forgotten: self.changed_files(&run, end),
            first_block: run.first_block.max(end),
            ..run
        });
    }

    fn changed_files(&self, run: &Run, end: BlockId) -> Vec<FileChange> {
        let may_write = |call: &Call| {
            let tool = call.tool_call().and_then(|call| self.tools.get(&call.name));
            matches!(call.status, Status::Done { .. }) && tool.is_some_and(|tool| !tool.is_read_only())
        };
        let body = |block: &Block| match &block.kind {
            Kind::Call(call) if may_write(call) => self.row(call).card.body,
            _ => CardBody::Empty,
        };
        let mut sums: IndexMap<String, FileChange> =
            run.forgotten.iter().map(|file| (file.path.clone(), file.clone())).collect();
        let blocks = self.blocks.range(self.position_from(run.first_block)..).take_while(|block| block.id < end);
        for body in blocks.map(body) {
            let CardBody::Changes { files } = body else { continue };
            for file in files {
                let sum = sums.entry(file.path.clone()).or_default();
                sum.path = file.path;
                sum.added += file.added;
                sum.removed += file.removed;
            }
        }
        sums.into_values().collect()
    }
}

fn reply_of(text: String) -> Kind {
    Kind::Reply { text, streaming: true }
}

fn thinking_of(text: String) -> Kind {
    Kind::Thinking { text, streaming: true }
}
