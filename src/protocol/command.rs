//! What a front end may ask of a session, and what it gets back.

use std::path::PathBuf;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{
    Answer, BashExecution, CompactionResult, Content, ContextBreakdown, Image, Message, Model, Page, QueueMode,
    SessionState, SessionStats, SlashCommand, StoredEntries, ThinkingLevel, text_of,
};

/// Each variant names the type of its reply; the others answer `()`.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case", rename_all_fields = "camelCase")]
pub enum Command {
    /// Starts a run. During one it is queued as `when_busy` says, or refused. → [`Disposition`]
    Prompt {
        input: Input,
        when_busy: Option<Delivery>,
    },
    /// A prompt that follows whatever is running, for a sender that must tell its own answer from others'. → [`Receipt`]
    Enqueue {
        input: Input,
    },
    /// Queues a message even when nothing is running. → [`Disposition`]
    Queue {
        input: Input,
        delivery: Delivery,
    },
    /// Takes back what is queued. → [`Withdrawn`]
    ClearQueue,
    /// Stops the run or summary in progress, and answers once it has stopped.
    Abort,
    /// Gives up on a retry that is being waited for.
    AbortRetry,
    /// Runs a command for the user. `id` comes back in its events. → [`BashExecution`]
    Bash {
        id: Option<String>,
        command: String,
        exclude_from_context: bool,
    },
    AbortBash,
    /// Runs a feature's slash command. → `Option<String>`, Markdown to show
    Slash {
        name: String,
        arguments: String,
    },
    /// Calls a method of the host of Pi's extensions. → `Value`, `null` if no host is running
    Extension {
        method: String,
        params: Value,
    },
    /// Answers one of the state's questions. The first answer counts.
    Answer {
        id: String,
        answer: Answer,
    },

    /// → `Arc<Model>`
    SetModel {
        provider: String,
        id: String,
    },
    /// Moves through the scoped models, or all usable ones. → `Option<CycledModel>`, `None` with only one
    CycleModel {
        backward: bool,
    },
    /// Limits cycling to the models that match; no patterns lifts the limit.
    SetScopedModels {
        patterns: Vec<String>,
    },
    /// The level is clamped to what the model has.
    SetThinkingLevel {
        level: ThinkingLevel,
    },
    /// → `Option<ThinkingLevel>`, `None` if the model does not think
    CycleThinkingLevel,
    SetQueueMode {
        delivery: Delivery,
        mode: QueueMode,
    },
    SetAutoCompaction {
        enabled: bool,
    },
    SetAutoRetry {
        enabled: bool,
    },
    /// Saves the choice and applies it at once.
    SetFeature {
        name: String,
        enabled: bool,
    },
    /// Reads settings, trust, models, keys and resources again. → `Vec<String>`, the warnings
    Reload,

    /// → [`CompactionResult`]
    Compact {
        instructions: Option<String>,
    },
    /// Continues from another entry. → `Option<Input>`, the prompt to edit if the target was one
    Navigate {
        target_id: String,
        summarize: bool,
        instructions: Option<String>,
    },
    SetName {
        name: String,
    },
    SetLabel {
        target_id: String,
        label: Option<String>,
    },
    /// Replaces the content that the model sees of an entry; `null` leaves the entry out.
    EditContext {
        target_id: String,
        replacement: Value,
    },
    /// Writes the current branch as JSONL if `path` ends so, else the session as HTML. → `PathBuf`
    Export {
        path: Option<PathBuf>,
    },

    /// → [`SessionState`]
    State,
    /// The entries before `before` on the current branch, or the newest. → [`Page`]
    History {
        before: Option<String>,
        limit: usize,
    },
    /// What the model would be sent. → `Vec<Arc<Message>>`
    Messages,
    /// → [`StoredEntries`]
    Entries {
        since: Option<String>,
    },
    /// → [`SessionStats`]
    Stats,
    /// → [`ContextBreakdown`]
    Context,
    /// The models that have credentials. → `Vec<Arc<Model>>`
    Models,
    /// → `Vec<Arc<Model>>`, empty when cycling is not limited
    ScopedModels,
    /// → `Vec<SlashCommand>`
    SlashCommands,

    /// Ends the run after the turn in progress, for another owner to go on with. → [`Withdrawn`], what was queued
    Suspend,
    /// Goes on with a run that was suspended.
    Resume {
        queued: Withdrawn,
    },
    /// Stops whatever is running and lets go of the session.
    Close,
}

impl Command {
    pub fn extension(method: &str) -> Self {
        Self::Extension { method: method.to_owned(), params: Value::Null }
    }
}

/// What the user sends.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Input {
    pub text: String,
    pub images: Vec<Image>,
}

impl From<&str> for Input {
    fn from(text: &str) -> Self {
        Self { text: text.to_owned(), images: Vec::new() }
    }
}

impl From<&[Content]> for Input {
    fn from(content: &[Content]) -> Self {
        let images = content.iter().filter_map(|block| match block {
            Content::Image(image) => Some(image.clone()),
            _ => None,
        });
        Self { text: text_of(content), images: images.collect() }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Delivery {
    /// Before the next request.
    Steer,
    /// When the model has nothing more to do.
    FollowUp,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Disposition {
    Started,
    Queued,
    /// A feature took the input, and no run follows.
    Handled,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Receipt {
    pub disposition: Disposition,
    /// The last event that had been sent when the prompt was taken in.
    pub sequence: u64,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Withdrawn {
    pub steering: Vec<Input>,
    pub follow_up: Vec<Input>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct CycledModel {
    pub model: Arc<Model>,
    pub thinking_level: ThinkingLevel,
    pub is_scoped: bool,
}

macro_rules! replies {
    ($($variant:ident($type:ty),)*) => {
        /// The answer to a [`Command`]. Callers convert it to the type that the command names.
        #[derive(Clone, Debug, Serialize, Deserialize)]
        #[allow(clippy::large_enum_variant, reason = "a reply is moved once and never stored")]
        pub enum Reply {
            $($variant($type),)*
        }

        $(impl From<$type> for Reply {
            fn from(value: $type) -> Self {
                Self::$variant(value)
            }
        }

        impl TryFrom<Reply> for $type {
            type Error = anyhow::Error;

            fn try_from(reply: Reply) -> anyhow::Result<Self> {
                match reply {
                    Reply::$variant(value) => Ok(value),
                    _ => anyhow::bail!("The session did not answer with {}.", stringify!($type)),
                }
            }
        })*
    };
}

replies! {
    Done(()),
    Disposition(Disposition),
    Receipt(Receipt),
    Withdrawn(Withdrawn),
    Bash(BashExecution),
    Text(Option<String>),
    Json(Value),
    Warnings(Vec<String>),
    Model(Arc<Model>),
    Models(Vec<Arc<Model>>),
    CycledModel(Option<CycledModel>),
    ThinkingLevel(Option<ThinkingLevel>),
    Compacted(CompactionResult),
    Draft(Option<Input>),
    Path(PathBuf),
    State(SessionState),
    Page(Page),
    Messages(Vec<Arc<Message>>),
    Entries(StoredEntries),
    Stats(SessionStats),
    Context(ContextBreakdown),
    SlashCommands(Vec<SlashCommand>),
}
