//! Pi's RPC commands, as they arrive.

use std::path::PathBuf;

use anyhow::{Result, anyhow};
use serde::Deserialize;
use serde_json::Value;

use crate::protocol::{Delivery, Image, Input, QueueMode, ThinkingLevel, surrogates};

/// What a response repeats of its command.
pub struct Origin {
    pub id: Option<Value>,
    pub command: String,
}

impl Origin {
    pub fn unreadable() -> Self {
        Self { id: None, command: "parse".to_owned() }
    }
}

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "snake_case", rename_all_fields = "camelCase")]
pub enum Request {
    Prompt {
        #[serde(flatten)]
        said: Said,
        streaming_behavior: Option<Delivery>,
    },
    Steer(Said),
    FollowUp(Said),
    Abort,
    ClearQueue,
    NewSession {
        parent_session: Option<PathBuf>,
    },
    GetState,
    GetMessages,
    SetModel {
        provider: String,
        model_id: String,
    },
    CycleModel,
    GetAvailableModels,
    SetThinkingLevel {
        level: ThinkingLevel,
    },
    CycleThinkingLevel,
    GetAvailableThinkingLevels,
    SetSteeringMode {
        mode: QueueMode,
    },
    SetFollowUpMode {
        mode: QueueMode,
    },
    Compact {
        custom_instructions: Option<String>,
    },
    SetAutoCompaction {
        enabled: bool,
    },
    SetAutoRetry {
        enabled: bool,
    },
    AbortRetry,
    Bash {
        command: String,
        exclude_from_context: Option<bool>,
    },
    AbortBash,
    GetSessionStats,
    ExportHtml {
        output_path: Option<PathBuf>,
    },
    SwitchSession {
        session_path: PathBuf,
    },
    Fork {
        entry_id: String,
    },
    Clone,
    GetForkMessages,
    GetEntries {
        since: Option<String>,
    },
    GetTree,
    GetLastAssistantText,
    SetSessionName {
        name: String,
    },
    GetCommands,
    ExtensionUiResponse(Value),
    #[serde(other)]
    Unknown,
}

#[derive(Deserialize)]
pub struct Said {
    message: String,
    images: Option<Vec<Image>>,
}

impl From<Said> for Input {
    fn from(said: Said) -> Self {
        Self { text: said.message, images: said.images.unwrap_or_default() }
    }
}

impl Request {
    pub fn parse(line: &[u8]) -> (Origin, Result<Self>) {
        let value: Value = match surrogates::parse(&encoding_rs::UTF_8.decode(line).0) {
            Ok(value) => value,
            Err(error) => return (Origin::unreadable(), Err(anyhow!("Failed to parse command: {error}"))),
        };
        let id = value.get("id").cloned();
        let Some(command) = value["type"].as_str().map(str::to_owned) else {
            let problem = anyhow!("Failed to parse command: expected an object with a \"type\".");
            return (Origin { id, ..Origin::unreadable() }, Err(problem));
        };
        let request = match serde_json::from_value(value) {
            Ok(Self::Unknown) => Err(anyhow!("Unknown command: {command}")),
            Ok(request) => Ok(request),
            Err(error) => Err(anyhow!("Invalid {command} command: {error}")),
        };
        (Origin { id, command }, request)
    }
}
