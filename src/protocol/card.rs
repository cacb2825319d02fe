//! A tool as the model sees it, and a call as a person sees it.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Content, SessionLink, Usage, text_of};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ToolSpec {
    pub name: String,
    pub description: String,
    /// A JSON schema.
    pub parameters: Value,
}

/// What a tool gave back, or has so far.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct ToolOutput {
    pub content: Vec<Content>,
    #[serde(skip_serializing_if = "Value::is_null")]
    pub details: Value,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub usage: Option<Usage>,
    #[serde(skip_serializing_if = "super::is_false")]
    pub is_error: bool,
}

impl ToolOutput {
    pub fn text(text: impl Into<String>) -> Self {
        Self { content: vec![Content::text(text)], ..Self::default() }
    }

    pub fn error(text: impl Into<String>) -> Self {
        Self { is_error: true, ..Self::text(text) }
    }

    #[must_use]
    pub fn with_details(self, details: Value) -> Self {
        Self { details, ..self }
    }

    pub fn to_text(&self) -> String {
        text_of(&self.content)
    }
}

impl From<&super::ToolResult> for ToolOutput {
    fn from(result: &super::ToolResult) -> Self {
        let (content, details) = (result.content.clone(), result.details.clone());
        Self { content, details, usage: result.usage, is_error: result.is_error }
    }
}

/// A call as data for any front end to draw: `▪ Label: subject note … outcome`, over a body.
///
/// Its text comes from models, files and commands, so it must be made inert before it is shown.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ToolCard {
    pub label: String,
    pub subject: String,
    /// A path loses its start when it is clipped; other subjects lose their end.
    pub subject_is_path: bool,
    /// Follows the subject and is never clipped, as in `(2 files)`.
    pub note: String,
    /// Stands at the right edge and is never clipped, as in `exit 1`.
    pub outcome: String,
    pub body: CardBody,
    /// The session that the call started, for the user to open.
    pub session: Option<SessionLink>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum CardBody {
    #[default]
    Empty,
    /// Output as a program printed it.
    Output {
        text: String,
    },
    /// Part of a file, highlighted by its name.
    Source {
        path: String,
        first_line: usize,
        text: String,
    },
    Markdown {
        text: String,
    },
    Changes {
        files: Vec<FileChange>,
    },
}

/// What happened to one file on disk.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct FileChange {
    pub path: String,
    pub added: usize,
    pub removed: usize,
    /// Unified hunks, from the first `@@` line on. Empty where the file was too large to compare.
    pub hunks: String,
}
