//! What a session is like now, apart from its transcript.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use serde_json::value::RawValue;

use super::{
    AssistantMessage, Entry, Message, Model, Object, Plan, Question, Safety, Sandbox, SessionHeader, Subagent,
    ThinkingLevel, ToolOutput, Usage, text_of,
};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct SessionState {
    pub header: SessionHeader,
    /// `None` for a session that is not saved.
    pub file: Option<PathBuf>,
    /// Where tools run.
    pub cwd: PathBuf,
    pub name: Option<String>,
    pub model: Option<Arc<Model>>,
    pub thinking_level: ThinkingLevel,
    /// From an accepted prompt until the session has settled.
    pub running: bool,
    /// A front end's prompt began the run, and not a feature or an extension.
    pub is_prompted: bool,
    pub compacting: bool,
    pub steering_mode: QueueMode,
    pub follow_up_mode: QueueMode,
    pub auto_compaction: bool,
    pub queued: Queued,
    /// How much of the window is in use; `None` between a compaction and the next reply.
    pub context_tokens: Option<u64>,
    /// US dollars, over the whole session.
    pub cost: f64,
    pub features: Vec<FeatureInfo>,
    /// What waits for the user's answer, oldest first.
    pub questions: Vec<Question>,
    /// A few words from each feature that has something to keep in view.
    pub statuses: BTreeMap<String, String>,
    pub plan: Option<Arc<Plan>>,
    pub safety: Safety,
    pub sandbox: Sandbox,
    /// The latest on this branch, oldest first.
    pub subagents: Arc<Vec<Subagent>>,
}

impl SessionState {
    pub fn feature_enabled(&self, name: &str) -> bool {
        self.features.iter().any(|feature| feature.name == name && feature.enabled)
    }

    /// How the gate and the sandbox differ from their defaults, in a few words.
    pub fn limits(&self) -> Option<String> {
        let safety = match self.safety {
            Safety::Standard => None,
            Safety::Off => Some("safety off"),
            tighter => Some(tighter.name()),
        };
        let sandbox = match self.sandbox {
            Sandbox::Off => None,
            Sandbox::On => Some("sandbox"),
            Sandbox::Offline => Some("sandbox offline"),
        };
        Some(Vec::from_iter(safety.into_iter().chain(sandbox)).join(" · ")).filter(|words| !words.is_empty())
    }

    /// Whether a run or a compaction is under way.
    pub fn is_working(&self) -> bool {
        self.running || self.compacting
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum QueueMode {
    All,
    #[default]
    OneAtATime,
}

/// The texts of the messages that wait for their turn.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Queued {
    pub steering: Vec<String>,
    pub follow_up: Vec<String>,
}

impl Queued {
    pub fn is_empty(&self) -> bool {
        self.steering.is_empty() && self.follow_up.is_empty()
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct FeatureInfo {
    pub name: String,
    pub description: String,
    pub enabled: bool,
}

/// Something that may follow a `/`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct SlashCommand {
    pub name: String,
    pub description: String,
    /// What may follow the name, as in `[instructions]`.
    pub argument_hint: String,
    pub source: SlashSource,
    /// Where a template or skill was found, in the shape of Pi's `sourceInfo`.
    pub source_info: Object,
}

impl SlashCommand {
    /// One of a feature's own.
    pub fn new(name: &str, argument_hint: &str, description: &str) -> Self {
        let (name, argument_hint, description) = (name.into(), argument_hint.into(), description.into());
        Self { name, argument_hint, description, ..Self::default() }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum SlashSource {
    /// Runs through `Command::Slash`.
    #[default]
    Feature,
    /// The same, and also when it is sent as a prompt. The others expand inside a prompt.
    Extension,
    Prompt,
    Skill,
}

/// Everything a front end needs to join a session; its events carry on from here.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Snapshot {
    pub state: SessionState,
    pub recent: Page,
    /// The reply that is streaming, as far as it has come.
    pub streaming: Option<AssistantMessage>,
    pub running_tools: Vec<RunningTool>,
    /// What went wrong while the session and its settings were read.
    pub warnings: Vec<String>,
}

impl Snapshot {
    /// The messages of `before` that were neither delivered nor kept. An owner that exits takes its queue with it.
    pub fn dropped(&self, before: &Queued) -> Vec<String> {
        let after = &self.state.queued;
        let was_sent = |text: &String| {
            let mut messages = self.recent.entries.iter().filter_map(|entry| entry.message());
            messages.any(|message| matches!(&**message, Message::User(prompt) if text_of(&prompt.content) == *text))
        };
        let is_dropped =
            |text: &&String| !after.steering.contains(text) && !after.follow_up.contains(text) && !was_sent(text);
        before.steering.iter().chain(&before.follow_up).filter(is_dropped).cloned().collect()
    }
}

/// Consecutive entries of the current branch, oldest first. A page never parts a call from its result.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Page {
    pub entries: Vec<Arc<Entry>>,
    pub has_earlier: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct RunningTool {
    pub tool_call_id: String,
    pub partial_result: Option<Arc<ToolOutput>>,
}

/// Totals over every branch.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct SessionStats {
    pub user_messages: usize,
    pub assistant_messages: usize,
    pub tool_calls: usize,
    pub tool_results: usize,
    pub total_messages: usize,
    pub usage: Usage,
}

/// What fills the window, in estimated tokens.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ContextBreakdown {
    pub parts: Vec<(String, u64)>,
    pub window: u64,
    /// The size at which automatic compaction starts, if it is on.
    pub compacts_at: Option<u64>,
}

/// Every entry of every branch in the order written, exactly as stored.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct StoredEntries {
    /// As text, since the parsed form of a long session takes several times the memory.
    pub entries: Vec<Box<RawValue>>,
    pub leaf_id: Option<String>,
}

impl StoredEntries {
    pub fn into_values(self) -> impl Iterator<Item = Value> {
        self.entries.into_iter().filter_map(|entry| serde_json::from_str(entry.get()).ok())
    }

    #[cfg(test)]
    pub fn of(entries: &[Value], leaf_id: &str) -> Self {
        Self {
            entries: entries.iter().flat_map(serde_json::value::to_raw_value).collect(),
            leaf_id: Some(leaf_id.into()),
        }
    }
}
