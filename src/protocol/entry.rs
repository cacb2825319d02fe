//! The lines of a session file.

use std::path::PathBuf;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::message::{bare, blocks};
use super::{BranchSummaryMessage, CompactionSummaryMessage, Content, CustomMessage, Message, ThinkingLevel, Usage};

/// The first line. It is not part of the tree.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename = "session", rename_all = "camelCase", default)]
pub struct SessionHeader {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub version: Option<u32>,
    pub id: String,
    pub timestamp: String,
    pub cwd: PathBuf,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub parent_session: Option<PathBuf>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Entry {
    #[serde(flatten)]
    pub kind: EntryKind,
    pub id: String,
    pub parent_id: Option<String>,
    #[serde(default)]
    pub timestamp: String,
}

impl Entry {
    pub fn message(&self) -> Option<&Arc<Message>> {
        match &self.kind {
            EntryKind::Message { message } => Some(message),
            _ => None,
        }
    }

    /// What this entry says to the model, edits aside.
    pub fn to_context_message(&self) -> Option<Arc<Message>> {
        let timestamp = || self.timestamp.parse().map_or(0, jiff::Timestamp::as_millisecond);
        let message = match &self.kind {
            EntryKind::Message { message } => return (**message != Message::Unknown).then(|| message.clone()),
            EntryKind::CustomMessage { custom_type, content, display, details } => Message::Custom(CustomMessage {
                custom_type: custom_type.clone(),
                content: content.clone(),
                display: *display,
                details: details.clone(),
                timestamp: timestamp(),
            }),
            EntryKind::BranchSummary(branch) if !branch.summary.is_empty() => {
                let (summary, from_id) = (branch.summary.clone(), branch.from_id.clone());
                Message::BranchSummary(BranchSummaryMessage { summary, from_id, timestamp: timestamp() })
            }
            EntryKind::Compaction(compaction) => {
                let (summary, tokens_before) = (compaction.summary.clone(), compaction.tokens_before);
                Message::CompactionSummary(CompactionSummaryMessage { summary, tokens_before, timestamp: timestamp() })
            }
            _ => return None,
        };
        Some(Arc::new(message))
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case", rename_all_fields = "camelCase")]
pub enum EntryKind {
    Message {
        message: Arc<Message>,
    },
    ModelChange {
        provider: String,
        model_id: String,
    },
    ThinkingLevelChange {
        thinking_level: ThinkingLevel,
    },
    Usage {
        kind: String,
        provider: String,
        model: String,
        usage: Usage,
    },
    Compaction(Compaction),
    BranchSummary(BranchSummary),
    /// Changes what the model sees of an earlier entry; `null` leaves that entry out.
    ContextEdit {
        target_id: String,
        replacement: Value,
    },
    /// A feature's state. The model never sees it.
    Custom {
        custom_type: String,
        #[serde(default, skip_serializing_if = "Value::is_null")]
        data: Value,
    },
    CustomMessage {
        custom_type: String,
        #[serde(default, deserialize_with = "blocks", serialize_with = "bare")]
        content: Vec<Content>,
        #[serde(default)]
        display: bool,
        #[serde(default, skip_serializing_if = "Value::is_null")]
        details: Value,
    },
    Label {
        target_id: String,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        label: Option<String>,
    },
    SessionInfo {
        #[serde(default, skip_serializing_if = "Option::is_none")]
        name: Option<String>,
    },
    /// A kind we do not know. It keeps its place in the tree and its line in the file.
    #[serde(other)]
    Unknown,
}

impl EntryKind {
    /// The type of the `custom` entry that says why a run which kept failing was stopped.
    pub const STUCK: &str = "pim-stuck";
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Compaction {
    pub summary: String,
    pub first_kept_entry_id: String,
    pub tokens_before: u64,
    #[serde(skip_serializing_if = "Value::is_null")]
    pub details: Value,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub usage: Option<Usage>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub from_hook: Option<bool>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct BranchSummary {
    pub from_id: Option<String>,
    pub summary: String,
    #[serde(skip_serializing_if = "Value::is_null")]
    pub details: Value,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub usage: Option<Usage>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub from_hook: Option<bool>,
}
