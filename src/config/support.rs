//! Every setting that Pi or pim has, and how far pim honours it.

use serde_json::Value;

use super::json;
use crate::protocol::Object;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Support {
    Same,
    /// Honoured, with this difference.
    Different(&'static str),
    /// Not honoured, for this reason. It is reported unless it has one of the JSON values that follow.
    Absent(&'static str, &'static str),
    /// About the Pi program itself, such as its updates, so there is nothing to report.
    PiOnly,
    /// pim's own.
    Added,
}

use Support::*;

const NO_STAND_IN: &str = "no other provider stands in for a local or proxied one that cannot be used";
const NO_NOTICE: &str = "pim has no such notice";
const NO_SOCKETS: &str = "replies always stream over HTTP";

pub const SETTINGS: &[(&str, Support)] = &[
    ("defaultProvider", Different(NO_STAND_IN)),
    ("defaultModel", Same),
    ("defaultThinkingLevel", Same),
    ("modelThinkingLevels", Same),
    ("thinkingBudgets", Same),
    ("enabledModels", Different(NO_STAND_IN)),
    ("fallbackModels", Added),
    ("hideThinkingBlock", Different("thinking is always folded to one row; this also drops its excerpt")),
    ("notices.cacheMisses", Absent(NO_NOTICE, "false")),
    ("notices.cacheWarming", Absent(NO_NOTICE, "false")),
    ("notices.compactionCosts", Absent(NO_NOTICE, "false")),
    ("notices.reasoningDrops", Absent(NO_NOTICE, "false")),
    ("showCacheMissNotices", Absent(NO_NOTICE, "false")),
    ("cacheWarming", Absent("pim sends no requests to keep a cache warm", "\"off\"")),
    ("steeringMode", Same),
    ("queueMode", Same),
    ("followUpMode", Same),
    ("externalEditor", Same),
    ("doubleEscapeAction", Same),
    ("treeFilterMode", Same),
    ("defaultProjectTrust", Same),
    (
        "defaultTools",
        Different(
            "the defaults also have `glob`, `grep`, the web tools, `subagent`, `update_plan`, `tool_search`, and `apply_patch` for some models",
        ),
    ),
    ("editTool", Added),
    ("safety", Added),
    ("sandbox", Added),
    ("sandboxWritable", Added),
    ("codemode.mode", Same),
    ("codemode.inlineBudget", Same),
    ("npmCommand", Same),
    ("sessionDir", Different("a project's value applies only once the project is trusted")),
    ("sessionShareDestination", Absent("pim has no `/share`", "\"auto\"")),
    ("compaction.enabled", Same),
    (
        "compaction.reserveTokens",
        Different("the default, or a value that fills the window, is capped at a quarter of it"),
    ),
    ("compaction.keepRecentTokens", Different("capped at half the room under the threshold")),
    ("compaction.modelOverrides", Same),
    ("compaction.preset", Added),
    ("branchSummary.reserveTokens", Same),
    ("branchSummary.skipPrompt", Same),
    ("theme", Different("`system`, `dark` and `light` select pim's 16-colour themes")),
    ("keymap", Added),
    ("mouse", Added),
    ("nerdFont", Added),
    ("notify", Added),
    ("quietStartup", Same),
    ("tuiMode", Absent("the terminal is always full screen", "\"fullscreen\"")),
    ("fullscreenExitOutput", Different("the transcript is cut to its last 2,000 rows")),
    ("fullscreenScrollbar", Same),
    ("fullscreenCopyOnSelect", Same),
    ("fullscreenWheelScrollLines", Different("`auto` is 3 lines, or 1 on a local Mac")),
    ("editorPaddingX", Different("0 acts as 1")),
    ("outputPad", Same),
    ("autocompleteMaxVisible", Different("the default is 10")),
    ("showHardwareCursor", Absent("the terminal's own cursor is always used", "true")),
    ("terminal.showImages", Same),
    ("terminal.imageWidthCells", Same),
    ("terminal.images", Different("also `sixel` and `blocks`; `auto` falls back to half blocks")),
    ("terminal.clearOnShrink", PiOnly),
    ("terminal.showTerminalProgress", Same),
    ("terminal.hyperlinks", Same),
    ("terminal.trueColor", Same),
    ("images.autoResize", Different("`false` still shrinks an image that providers would refuse")),
    ("images.blockImages", Same),
    ("markdown.codeBlockIndent", Same),
    ("markdown.mermaid", Different("a diagram is drawn once its fence is complete, as a picture where it can be")),
    ("markdown.showLinkUrls", Same),
    ("transport", Absent(NO_SOCKETS, "\"sse\" \"auto\"")),
    ("websockets", Absent(NO_SOCKETS, "false")),
    ("websocketConnectTimeoutMs", Absent(NO_SOCKETS, "")),
    ("httpProxy", Same),
    ("httpIdleTimeoutMs", Same),
    ("retry.enabled", Same),
    ("retry.maxRetries", Same),
    ("retry.baseDelayMs", Same),
    ("retry.maxAgentDelayMs", Same),
    ("retry.maxDelayMs", Same),
    ("retry.provider.timeoutMs", Same),
    ("retry.provider.maxRetries", Absent("`retry.maxRetries` counts every retry", "0")),
    ("retry.provider.maxRetryDelayMs", Same),
    ("web.allowHosts", Added),
    ("web.denyHosts", Added),
    ("web.searchProviders", Added),
    ("web.readers", Added),
    ("web.browser", Added),
    ("web.timeoutMs", Added),
    ("exa.apiKey", Added),
    ("firecrawl.apiKey", Added),
    ("jina.apiKey", Added),
    ("serper.apiKey", Added),
    ("tinyfish.apiKey", Added),
    ("search1api.apiKey", Added),
    ("shellPath", Same),
    ("shellCommandPrefix", Same),
    ("backgroundAfter", Added),
    ("maxSubagents", Added),
    ("packages", Different("a missing one is named at start-up, not installed")),
    ("extensions", Same),
    ("extensions.toggles", Added),
    ("skills", Same),
    ("prompts", Same),
    ("themes", Same),
    ("enableSkillCommands", Same),
    ("selfUpdateCommand", PiOnly),
    ("collapseChangelog", PiOnly),
    ("enableAnalytics", PiOnly),
    ("warnings.anthropicExtraUsage", PiOnly),
    ("lastChangelogVersion", PiOnly),
    ("extensionChangelogVersions", PiOnly),
    ("radiusIntroShown", PiOnly),
    ("trackingId", PiOnly),
    ("deviceId", PiOnly),
    ("$schema", PiOnly),
];

/// The settings in `values` that ask for something that pim does not do.
pub(super) fn unhonoured(values: &Object) -> Vec<&'static str> {
    let asks_for_more = |key: &str, harmless: &str| {
        let value = json::get(values, &Vec::from_iter(key.split('.'))).filter(|value| !value.is_null());
        value.map(Value::to_string).is_some_and(|value| !harmless.split(' ').any(|harmless| harmless == value))
    };
    let absent =
        SETTINGS.iter().filter(|(key, support)| matches!(support, Absent(_, fine) if asks_for_more(key, fine)));
    absent.map(|(key, _)| *key).collect()
}

/// The keys that look like a setting mistyped, each with that setting. Others may belong to a Pi extension.
pub(super) fn mistyped(values: &Object, prefix: &str) -> Vec<(String, &'static str)> {
    // A key's groups count as names too: `retry` and `retry.provider` for `retry.provider.timeoutMs`.
    let groups = |key: &'static str| key.match_indices('.').map(move |(dot, _)| &key[..dot]);
    let names = || SETTINGS.iter().flat_map(|(key, _)| groups(key).chain([*key]));
    let mut found = Vec::new();
    for (name, value) in values {
        let key = format!("{prefix}{name}");
        if !names().any(|known| known == key) {
            let slips = |known: &&str| strsim::damerau_levenshtein(&known.to_lowercase(), &key.to_lowercase());
            let meant = names().min_by_key(slips).filter(|known| slips(known) <= 1 + name.len() / 10);
            found.extend(meant.map(|meant| (key, meant)));
        } else if let Value::Object(inner) = value {
            found.extend(mistyped(inner, &format!("{key}.")));
        }
    }
    found
}
