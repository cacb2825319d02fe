//! What a session asks of its user. Any front end that follows the session may answer.

use serde::{Deserialize, Serialize};

use super::CardBody;

/// Its text may come from models, files and extensions, so it must be made inert before it is shown.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Question {
    /// Given by the engine.
    pub id: String,
    pub title: String,
    /// Plain text under the title, such as the reason for asking.
    pub detail: String,
    /// The command or the change in question.
    pub body: CardBody,
    pub form: Form,
    /// Programs on RPC get these as Pi's dialogs. To any other question they answer no.
    pub from_extension: bool,
    /// How long the asker waits, if not for ever.
    pub timeout_ms: Option<u64>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case", rename_all_fields = "camelCase")]
pub enum Form {
    /// → `Yes` or `No`
    #[default]
    Confirm,
    /// → `Yes`, `Always` if `always` names a scope, or `No` with a reason for the model
    Approve { always: Option<String> },
    /// → `Chosen`
    Select { options: Vec<String> },
    /// One line. → `Text`
    Input { placeholder: String, secret: bool },
    /// Several lines. → `Text`
    Editor { prefill: String },
}

/// `No` fits every form.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Answer {
    Yes,
    Always,
    No { reason: Option<String> },
    Chosen { index: usize },
    Text { text: String },
}

impl Answer {
    pub const NO: Self = Self::No { reason: None };

    pub fn fits(&self, form: &Form) -> bool {
        match (self, form) {
            (Self::Chosen { index }, Form::Select { options }) => *index < options.len(),
            (Self::No { .. }, _)
            | (Self::Yes, Form::Confirm | Form::Approve { .. })
            | (Self::Always, Form::Approve { always: Some(_) })
            | (Self::Text { .. }, Form::Input { .. } | Form::Editor { .. }) => true,
            _ => false,
        }
    }
}
