//! Messages and their content blocks.

use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::{Number, Value};

use super::{Model, Object, ThinkingLevel, Usage, is_false, now_ms, null_as_default};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "role", rename_all = "camelCase")]
pub enum Message {
    User(UserMessage),
    Assistant(AssistantMessage),
    ToolResult(ToolResult),
    BashExecution(BashExecution),
    #[serde(alias = "hookMessage")]
    Custom(CustomMessage),
    BranchSummary(BranchSummaryMessage),
    CompactionSummary(CompactionSummaryMessage),
    /// Pi's `system` messages and roles we do not know. They stay in the file and out of requests.
    #[serde(other)]
    Unknown,
}

impl Message {
    pub fn user(text: impl Into<String>) -> Self {
        Self::User(UserMessage { content: vec![Content::text(text)], timestamp: now_ms() })
    }

    pub fn as_assistant(&self) -> Option<&AssistantMessage> {
        match self {
            Self::Assistant(message) => Some(message),
            _ => None,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "camelCase")]
pub enum Content {
    Text(Text),
    Image(Image),
    Thinking(Thinking),
    ToolCall(ToolCall),
    #[serde(other)]
    Unknown,
}

impl Content {
    pub fn text(text: impl Into<String>) -> Self {
        Self::Text(Text { text: text.into(), text_signature: None })
    }

    pub fn as_text(&self) -> Option<&str> {
        match self {
            Self::Text(block) => Some(&block.text),
            _ => None,
        }
    }
}

/// The text blocks of `content`, one after another on their own lines.
pub fn text_of(content: &[Content]) -> String {
    content.iter().filter_map(Content::as_text).collect::<Vec<_>>().join("\n")
}

/// Reads content that is a list of blocks, a bare string or `null`.
pub(super) fn blocks<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<Content>, D::Error> {
    #[derive(Deserialize)]
    #[serde(untagged)]
    enum Written {
        Blocks(Vec<Content>),
        Bare(String),
        Null,
    }
    Ok(match Written::deserialize(deserializer)? {
        Written::Blocks(blocks) => blocks,
        Written::Bare(text) => vec![Content::text(text)],
        Written::Null => Vec::new(),
    })
}

/// Writes one block of text as a bare string, which is how extensions send it and expect it back.
pub(super) fn bare<S: Serializer>(content: &[Content], serializer: S) -> Result<S::Ok, S::Error> {
    match content {
        [Content::Text(only)] => only.text.serialize(serializer),
        blocks => blocks.serialize(serializer),
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Text {
    pub text: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub text_signature: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Image {
    /// Base64.
    pub data: String,
    pub mime_type: String,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Thinking {
    pub thinking: String,
    /// Opaque: only the provider that wrote it can read it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub thinking_signature: Option<String>,
    #[serde(skip_serializing_if = "is_false")]
    pub redacted: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct ToolCall {
    #[serde(deserialize_with = "null_as_default")]
    pub id: String,
    #[serde(deserialize_with = "null_as_default")]
    pub name: String,
    /// An object in what pim writes; other programs have left anything here.
    pub arguments: Value,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub thought_signature: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub namespace: Option<String>,
    /// Why the arguments could not be read. Such a call is answered with the reason and never runs.
    #[serde(skip)]
    pub malformed: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct UserMessage {
    #[serde(deserialize_with = "blocks")]
    pub content: Vec<Content>,
    pub timestamp: i64,
}

impl UserMessage {
    /// Its text, with an expanded skill as the command that the user gave.
    pub fn as_typed(&self) -> String {
        let text = text_of(&self.content);
        let command = || {
            let (name, rest) = text.strip_prefix("<skill name=\"")?.split_once('"')?;
            let (_, request) = rest.split_once("\n</skill>")?;
            Some(format!("/skill:{name} {}", request.trim_start()))
        };
        command().unwrap_or(text)
    }

    /// [`Self::as_typed`], without the `@file`s in front if anything follows them.
    pub fn gist(&self) -> String {
        let text = self.as_typed();
        let words = text.strip_prefix("<file name=\"").and_then(|files| files.rsplit_once("</file>\n"));
        words.map(|(_, words)| words.trim().to_owned()).filter(|words| !words.is_empty()).unwrap_or(text)
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct AssistantMessage {
    #[serde(deserialize_with = "blocks")]
    pub content: Vec<Content>,
    pub api: String,
    pub provider: String,
    pub model: String,
    #[serde(deserialize_with = "null_as_default")]
    pub usage: Usage,
    pub stop_reason: StopReason,
    pub timestamp: i64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub response_id: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub response_model: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub raw_stop_reason: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error_message: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub thinking_level: Option<ThinkingLevel>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub duration_ms: Option<Number>,
    #[serde(flatten)]
    pub extra: Object,
}

impl AssistantMessage {
    /// A reply of `model` that has nothing in it yet.
    pub fn pending(model: &Model) -> Self {
        Self {
            api: model.api.clone(),
            provider: model.provider.clone(),
            model: model.id.clone(),
            stop_reason: StopReason::Pending,
            timestamp: now_ms(),
            ..Self::default()
        }
    }

    pub fn tool_calls(&self) -> impl Iterator<Item = &ToolCall> {
        self.content.iter().filter_map(|block| match block {
            Content::ToolCall(call) => Some(call),
            _ => None,
        })
    }

    /// Whether the window filled up mid-reply, which some servers report as an ordinary length limit.
    pub fn ran_out_of_room(&self, reply_limit: u64, window: u64) -> bool {
        self.stop_reason == StopReason::Length
            && self.usage.output < reply_limit
            && self.usage.context_tokens() >= window / 10 * 9
    }

    /// Whether the reply broke off, so that its content is a fragment.
    pub fn is_broken(&self) -> bool {
        matches!(self.stop_reason, StopReason::Error | StopReason::Aborted)
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum StopReason {
    /// Still streaming; never stored.
    Pending,
    Length,
    ToolUse,
    Error,
    Aborted,
    Deferred,
    #[default]
    #[serde(other)]
    Stop,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct ToolResult {
    pub tool_call_id: String,
    pub tool_name: String,
    #[serde(deserialize_with = "blocks")]
    pub content: Vec<Content>,
    /// For front ends only; the model never sees it.
    #[serde(skip_serializing_if = "Value::is_null")]
    pub details: Value,
    /// Model work that the tool did itself.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub usage: Option<Usage>,
    pub is_error: bool,
    pub timestamp: i64,
    /// Absent when the tool did not run.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub duration_ms: Option<Number>,
    #[serde(flatten)]
    pub extra: Object,
}

/// A command that the user ran, as opposed to one the model ran.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct BashExecution {
    pub command: String,
    pub output: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub exit_code: Option<i32>,
    pub cancelled: bool,
    pub truncated: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub full_output_path: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub full_output_error: Option<String>,
    #[serde(skip_serializing_if = "is_false")]
    pub exclude_from_context: bool,
    pub timestamp: i64,
}

/// Context that a feature or an extension gave the model.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct CustomMessage {
    pub custom_type: String,
    #[serde(deserialize_with = "blocks", serialize_with = "bare")]
    pub content: Vec<Content>,
    pub display: bool,
    #[serde(skip_serializing_if = "Value::is_null")]
    pub details: Value,
    pub timestamp: i64,
}

impl CustomMessage {
    /// One that the user sees too.
    pub fn shown(custom_type: &str, text: impl Into<String>) -> Self {
        let (custom_type, content) = (custom_type.to_owned(), vec![Content::text(text)]);
        Self { custom_type, content, display: true, details: Value::Null, timestamp: super::now_ms() }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct BranchSummaryMessage {
    pub summary: String,
    pub from_id: Option<String>,
    pub timestamp: i64,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct CompactionSummaryMessage {
    pub summary: String,
    pub tokens_before: u64,
    pub timestamp: i64,
}
