//! What a session tells those who follow it.

use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::Value;

use super::{
    AssistantMessage, Compaction, Content, Entry, FileChange, Message, Page, Queued, SessionLink, SessionState,
    ThinkingLevel, ToolCall, ToolOutput, Usage,
};

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Envelope {
    pub session_id: Arc<str>,
    /// Rises by one with each event of a session.
    pub sequence: u64,
    pub event: Event,
}

type Recall = dyn Fn() -> Box<dyn Iterator<Item = Arc<Message>>> + Send + Sync;

/// The messages that a stretch of turns added; in JSON, one list. A run may outlast many compactions, so what they
/// summarised stays in the session's file unless it is written out.
#[derive(Clone, Default)]
pub struct Added {
    pub summarised: Option<Arc<Recall>>,
    pub in_context: Vec<Arc<Message>>,
}

impl Serialize for Added {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let summarised = self.summarised.iter().flat_map(|recall| recall());
        serializer.collect_seq(summarised.chain(self.in_context.iter().cloned()))
    }
}

impl<'de> Deserialize<'de> for Added {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Ok(Self { summarised: None, in_context: Vec::deserialize(deserializer)? })
    }
}

impl fmt::Debug for Added {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.debug_struct("Added").field("in_context", &self.in_context).finish_non_exhaustive()
    }
}

/// Where Pi has the same event, ours has its name and fields.
///
/// A transcript needs only `Stored` for what is settled, and the `Message` and `ToolExecution` events for what is live.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case", rename_all_fields = "camelCase")]
#[allow(clippy::large_enum_variant, reason = "the large one is the commonest, so a box would only add work")]
pub enum Event {
    AgentStart,
    /// One stretch of turns ended. A retry, a compaction or a queued message may start another.
    AgentEnd {
        messages: Added,
        will_retry: bool,
    },
    /// Nothing more will happen unasked.
    AgentSettled {
        aborted: bool,
    },
    TurnStart,
    TurnEnd {
        message: Arc<Message>,
        tool_results: Vec<Arc<Message>>,
    },
    MessageStart {
        message: Arc<Message>,
    },
    MessageUpdate {
        usage: Usage,
        #[serde(rename = "assistantMessageEvent")]
        delta: Delta,
    },
    MessageEnd {
        message: Arc<Message>,
    },
    ToolExecutionStart {
        tool_call_id: String,
        tool_name: String,
        args: Arc<Value>,
    },
    /// Each partial result replaces the one before.
    ToolExecutionUpdate {
        tool_call_id: String,
        tool_name: String,
        args: Arc<Value>,
        partial_result: Arc<ToolOutput>,
    },
    ToolExecutionEnd {
        tool_call_id: String,
        tool_name: String,
        result: Arc<ToolOutput>,
        is_error: bool,
        /// Absent when the tool did not run.
        #[serde(skip_serializing_if = "Option::is_none")]
        duration_ms: Option<u64>,
    },
    BashExecutionUpdate {
        #[serde(skip_serializing_if = "Option::is_none")]
        id: Option<String>,
        delta: String,
    },
    QueueUpdate(Queued),
    SessionInfoChanged {
        #[serde(skip_serializing_if = "Option::is_none")]
        name: Option<String>,
    },
    ThinkingLevelChanged {
        level: ThinkingLevel,
    },
    CompactionStart {
        reason: CompactionReason,
    },
    CompactionEnd {
        reason: CompactionReason,
        #[serde(skip_serializing_if = "Option::is_none")]
        result: Option<Box<CompactionResult>>,
        aborted: bool,
        will_retry: bool,
        #[serde(skip_serializing_if = "Option::is_none")]
        error_message: Option<String>,
    },
    AutoRetryStart(Retry),
    AutoRetryEnd {
        success: bool,
        attempt: u32,
        #[serde(skip_serializing_if = "Option::is_none")]
        final_error: Option<String>,
    },
    SummarizationRetryScheduled(Retry),
    SummarizationRetryAttemptStart {
        /// `compaction` or `branchSummary`.
        source: String,
        #[serde(skip_serializing_if = "Option::is_none")]
        reason: Option<CompactionReason>,
    },
    SummarizationRetryFinished,

    /// An entry was added to the current branch. For a message, this comes just before `MessageEnd`.
    Stored {
        entry: Arc<Entry>,
    },
    /// The session moved to another branch, which ends in these entries.
    BranchChanged {
        recent: Page,
    },
    StateChanged {
        state: Arc<SessionState>,
    },
    /// The user's own command began; its end is `Stored`.
    BashExecutionStart {
        command: String,
        exclude_from_context: bool,
    },
    /// The work goes on in another session, which front ends should now show.
    HandedOver {
        to: SessionLink,
    },
    /// All that the run has done to files, by any tool, without the hunks. `/diff` has those.
    FilesChanged {
        files: Vec<FileChange>,
    },
    /// From Pi's extensions, for the front ends that know `method`.
    Extension {
        method: String,
        params: Arc<Value>,
    },
    /// Markdown for the user that is not part of the conversation.
    Notice {
        level: Level,
        text: String,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Level {
    Info,
    Warning,
    Error,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Retry {
    pub attempt: u32,
    pub max_attempts: u32,
    pub delay_ms: u64,
    pub error_message: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum CompactionReason {
    Manual,
    Threshold,
    Overflow,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct CompactionResult {
    #[serde(flatten)]
    pub compaction: Compaction,
    pub estimated_tokens_after: u64,
}

/// One step in a streaming reply. Blocks start in the order of their indexes.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case", rename_all_fields = "camelCase")]
pub enum Delta {
    TextStart {
        content_index: usize,
    },
    TextDelta {
        content_index: usize,
        delta: String,
    },
    TextEnd {
        content_index: usize,
        content: String,
    },
    ThinkingStart {
        content_index: usize,
    },
    ThinkingDelta {
        content_index: usize,
        delta: String,
    },
    ThinkingEnd {
        content_index: usize,
        content: String,
    },
    ToolcallStart {
        content_index: usize,
        id: String,
        tool_name: String,
    },
    ToolcallDelta {
        content_index: usize,
        delta: String,
    },
    ToolcallEnd {
        content_index: usize,
        #[serde(serialize_with = "as_content")]
        tool_call: ToolCall,
    },
}

fn as_content<S: Serializer>(call: &ToolCall, serializer: S) -> Result<S::Ok, S::Error> {
    Content::ToolCall(call.clone()).serialize(serializer)
}

impl AssistantMessage {
    /// Follows a stream. A call's arguments appear when the call ends.
    pub fn apply(&mut self, step: &Delta) {
        match step {
            Delta::TextStart { .. } => self.content.push(Content::text("")),
            Delta::ThinkingStart { .. } => self.content.push(Content::Thinking(Default::default())),
            Delta::ToolcallStart { id, tool_name, .. } => {
                let (id, name, arguments) = (id.clone(), tool_name.clone(), serde_json::json!({}));
                self.content.push(Content::ToolCall(ToolCall { id, name, arguments, ..ToolCall::default() }));
            }
            Delta::TextDelta { content_index, delta } | Delta::ThinkingDelta { content_index, delta } => {
                match self.content.get_mut(*content_index) {
                    Some(Content::Text(block)) => block.text.push_str(delta),
                    Some(Content::Thinking(block)) => block.thinking.push_str(delta),
                    _ => {}
                }
            }
            Delta::ToolcallEnd { content_index, tool_call } => {
                if let Some(block) = self.content.get_mut(*content_index) {
                    *block = Content::ToolCall(tool_call.clone());
                }
            }
            Delta::TextEnd { .. } | Delta::ThinkingEnd { .. } | Delta::ToolcallDelta { .. } => {}
        }
    }
}

impl Delta {
    /// Whether it brings any text, thinking or arguments.
    pub fn has_content(&self) -> bool {
        match self {
            Self::TextDelta { delta, .. } | Self::ThinkingDelta { delta, .. } | Self::ToolcallDelta { delta, .. } => {
                !delta.is_empty()
            }
            _ => false,
        }
    }
}
