//! The settings that pim reads, with their defaults. The names are Pi's, where Pi has the setting.

use std::collections::BTreeMap;
use std::num::NonZeroU64;

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use super::values::{self, *};
use crate::protocol::{QueueMode, Safety, Sandbox, ThinkingLevel};

/// A group of settings, each written once with its type and default.
macro_rules! group {
    ($(#[$doc:meta])* $name:ident { $($(#[$note:meta])* $field:ident: $kind:ty = $default:expr),* $(,)? }) => {
        $(#[$doc])*
        #[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
        #[serde(rename_all = "camelCase", default, expecting = "an object")]
        pub struct $name {
            $($(#[$note])* pub $field: $kind,)*
        }

        impl Default for $name {
            fn default() -> Self {
                Self { $($field: $default,)* }
            }
        }
    };
}

group!(Settings {
    default_provider: Option<String> = None,
    default_model: Option<String> = None,
    /// Unset, a session starts at [`Settings::USUAL_THINKING`] and keeps its level when the model changes.
    default_thinking_level: Option<ThinkingLevel> = None,
    /// By `provider/id`.
    model_thinking_levels: BTreeMap<String, ThinkingLevel> = BTreeMap::new(),
    /// Tokens, for the levels whose built-in budget the user has replaced.
    #[serde(deserialize_with = "values::by_level")]
    thinking_budgets: BTreeMap<ThinkingLevel, u64> = BTreeMap::new(),
    enabled_models: Vec<String> = Vec::new(),
    /// Patterns of the models that take over, in order, when a provider stays down.
    fallback_models: Vec<String> = Vec::new(),

    steering_mode: QueueMode = QueueMode::OneAtATime,
    follow_up_mode: QueueMode = QueueMode::OneAtATime,
    default_project_trust: DefaultTrust = DefaultTrust::Ask,
    /// `--safety` and `--sandbox` are already applied.
    safety: Safety = Safety::Standard,
    sandbox: Sandbox = Sandbox::Off,
    sandbox_writable: Vec<String> = Vec::new(),
    enable_skill_commands: bool = true,
    extensions: Extensions = Extensions::default(),

    /// Plain names replace the defaults; `+name` and `-name` then apply in order. An empty list means no tools.
    default_tools: Option<Vec<String>> = None,
    /// By model pattern. The first that matches wins.
    edit_tool: IndexMap<String, EditTool> = IndexMap::new(),
    /// A name or a path, as it was written.
    shell_path: Option<String> = None,
    shell_command_prefix: Option<String> = None,
    images: Images = Images::default(),
    /// Seconds after which a command with no timeout becomes a job; 0 means never.
    background_after: u64 = 120,
    #[serde(deserialize_with = "values::clamped::<_, 1, 32>")]
    max_subagents: u16 = 8,

    /// Read it through [`Config::session_dir`](super::Config::session_dir).
    session_dir: Option<String> = None,
    compaction: Compaction = Compaction::default(),
    branch_summary: BranchSummary = BranchSummary::default(),

    http_proxy: Option<String> = None,
    http_idle_timeout_ms: Timeout = Timeout(300_000),
    retry: Retry = Retry::default(),

    web: Web = Web::default(),
    exa: WebAccount = WebAccount::default(),
    firecrawl: WebAccount = WebAccount::default(),
    jina: WebAccount = WebAccount::default(),
    serper: WebAccount = WebAccount::default(),
    tinyfish: WebAccount = WebAccount::default(),
    search1api: WebAccount = WebAccount::default(),

    /// A name, or `light/dark` for a pair. `--use-theme` is already applied.
    theme: Option<String> = None,
    keymap: String = "default".to_owned(),
    mouse: bool = true,
    nerd_font: Auto<bool> = Auto(None),
    notify: Notify = Notify::Auto,
    /// `--verbose` is already applied.
    quiet_startup: QuietStartup = QuietStartup::Off,
    hide_thinking_block: bool = false,
    external_editor: Option<String> = None,
    double_escape_action: DoubleEscapeAction = DoubleEscapeAction::Tree,
    tree_filter_mode: TreeFilter = TreeFilter::Default,
    fullscreen_exit_output: ExitOutput = ExitOutput::Transcript,
    fullscreen_scrollbar: Scrollbar = Scrollbar::Auto,
    fullscreen_copy_on_select: bool = true,
    fullscreen_wheel_scroll_lines: Auto<u16> = Auto(None),
    #[serde(deserialize_with = "values::clamped::<_, 0, 3>")]
    editor_padding_x: u16 = 0,
    #[serde(deserialize_with = "values::clamped::<_, 0, 1>")]
    output_pad: u16 = 1,
    #[serde(deserialize_with = "values::clamped::<_, 3, 20>")]
    autocomplete_max_visible: u16 = 10,
    terminal: Terminal = Terminal::default(),
    markdown: Markdown = Markdown::default(),
});

impl Settings {
    pub const USUAL_THINKING: ThinkingLevel = ThinkingLevel::Medium;

    /// The level that the user has set for this model, or else for all.
    pub fn thinking_level_for(&self, model_key: &str) -> Option<ThinkingLevel> {
        self.model_thinking_levels.get(model_key).copied().or(self.default_thinking_level)
    }
}

group!(Extensions {
    /// Features that are turned on or off, by name.
    toggles: BTreeMap<String, bool> = BTreeMap::new(),
});

group!(Web {
    /// Private names, addresses and networks that may be fetched, written as in `NO_PROXY`.
    allow_hosts: Vec<String> = Vec::new(),
    deny_hosts: Vec<String> = Vec::new(),
    search_providers: Option<Vec<SearchProvider>> = None,
    readers: Option<Vec<Reader>> = None,
    /// A name, a path, or `none`.
    browser: Option<String> = None,
    timeout_ms: NonZeroU64 = const { NonZeroU64::new(20_000).unwrap() },
});

group!(WebAccount { api_key: Option<String> = None });

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum SearchProvider {
    Exa,
    Firecrawl,
    Serper,
    Jina,
    Duckduckgo,
}

/// A service that fetches pages.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Reader {
    Jina,
    Firecrawl,
    Tinyfish,
    Search1api,
}

group!(Images { auto_resize: bool = true, block_images: bool = false });

group!(Compaction {
    enabled: bool = true,
    reserve_tokens: u64 = 16_384,
    keep_recent_tokens: u64 = 20_000,
    /// By `provider/id`.
    model_overrides: BTreeMap<String, CompactionOverride> = BTreeMap::new(),
    /// Compact at 25, 50 or 75 percent of the window.
    #[serde(deserialize_with = "values::preset")]
    preset: Option<u8> = None,
});

group!(CompactionOverride {
    reserve_tokens: Option<u64> = None,
    keep_recent_tokens: Option<u64> = None,
});

impl Compaction {
    pub fn reserve_tokens_for(&self, model_key: &str) -> u64 {
        self.model_overrides.get(model_key).and_then(|own| own.reserve_tokens).unwrap_or(self.reserve_tokens)
    }

    pub fn keep_recent_tokens_for(&self, model_key: &str) -> u64 {
        self.model_overrides.get(model_key).and_then(|own| own.keep_recent_tokens).unwrap_or(self.keep_recent_tokens)
    }
}

group!(BranchSummary { reserve_tokens: u64 = 16_384, skip_prompt: bool = false });

group!(Retry {
    enabled: bool = true,
    max_retries: u32 = 3,
    base_delay_ms: u64 = 2_000,
    max_agent_delay_ms: u64 = 60_000,
    provider: ProviderRetry = ProviderRetry::default(),
});

group!(ProviderRetry {
    /// `None` means `http_idle_timeout_ms`.
    timeout_ms: Option<Timeout> = None,
    /// The longest wait that a server may ask for; 0 allows any.
    max_retry_delay_ms: u64 = 60_000,
});

group!(Terminal {
    show_images: bool = true,
    #[serde(deserialize_with = "values::clamped::<_, 1, 200>")]
    image_width_cells: u16 = 60,
    images: Auto<ImageProtocol> = Auto(None),
    show_terminal_progress: bool = false,
    hyperlinks: Auto<bool> = Auto(None),
    true_color: Auto<bool> = Auto(None),
});

group!(Markdown {
    code_block_indent: String = "  ".to_owned(),
    show_link_urls: bool = false,
    mermaid: Mermaid = Mermaid::Streaming,
});
