//! The `compat` switches of `models.json`: which there are, and the values that they take.

use serde::de::Error;
use serde::{Deserialize, Deserializer};
use serde_json::Value;

use crate::protocol::Object;

pub const HONOURED: &[&str] = &[
    "supportsStore",
    "supportsDeveloperRole",
    "supportsReasoningEffort",
    "supportsUsageInStreaming",
    "supportsFinishReason",
    "maxTokensField",
    "requiresToolResultName",
    "requiresAssistantAfterToolResult",
    "requiresNonNullAssistantContent",
    "requiresToolsWithToolHistory",
    "requiresThinkingAsText",
    "requiresReasoningContentOnAssistantMessages",
    "thinkingFormat",
    "chatTemplateKwargs",
    "chatTemplateArgs",
    "openRouterRouting",
    "vercelGatewayRouting",
    "zaiToolStream",
    "thinkingTokenBudgetField",
    "supportsThinkingTokenBudget",
    "supportsStrictMode",
    "cacheControlFormat",
    "sendSessionAffinityHeaders",
    "sessionAffinityFormat",
    "promptCacheKeyMode",
    "supportsLongCacheRetention",
    "vllmPriority",
    "supportsExplicitPromptCacheMode",
    "supportsMidConvoEffort",
    "supportsMidConvoSystemMessages",
    "supportsMidConvoToolAdditions",
    "supportsMidConvoToolChanges",
    "supportsAdditionalTools",
    "supportsMaxOutputTokens",
    "supportsEagerToolInputStreaming",
    "supportsCacheControlOnTools",
    "forceAdaptiveThinking",
    "allowEmptySignature",
    "allowedFallbackModels",
    "thinkingConfig",
    "requiresToolCallId",
];
/// These allow something that pim never sends, so turning one on has no effect.
pub const UNUSED: &[&str] =
    &["supportsToolSearch", "supportsOpenAIGrammarTools", "supportsStrictTools", "supportsMessageThreads"];
/// Pi sends no temperature either unless asked to by code, and the rest are for formats that only Pi speaks.
pub const IRRELEVANT: &[&str] =
    &["supportsTemperature", "supportsReasoningReplay", "imageInput", "sendImageOptInHeader"];

/// Merges key by key for `depth` levels. Below that, a value replaces the old one whole.
pub fn merge(base: &mut Object, upper: &Object, depth: usize) {
    for (key, value) in upper {
        match (base.get_mut(key), value) {
            (Some(Value::Object(base)), Value::Object(upper)) if depth > 1 => merge(base, upper, depth - 1),
            _ => _ = base.insert(key.clone(), value.clone()),
        }
    }
}

#[derive(Default)]
pub struct Compat(pub Object);

impl Compat {
    pub fn apply(&self, base: &mut Object) {
        merge(base, &self.0, 2);
    }
}

impl<'de> Deserialize<'de> for Compat {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let switch = ["supports", "requires", "send", "force", "allowEmpty", "zaiToolStream"];
        let choices: [(&str, &[&str]); 6] = [
            ("maxTokensField", &["max_completion_tokens", "max_tokens"]),
            ("thinkingTokenBudgetField", &["thinking_token_budget", "thinking_budget", "thinking_budget_tokens"]),
            ("sessionAffinityFormat", &["openai", "openai-nosession", "openrouter"]),
            ("promptCacheKeyMode", &["auto", "enabled", "disabled"]),
            ("thinkingConfig", &["level", "budget"]),
            ("thinkingFormat", THINKING_FORMATS),
        ];
        let compat = Object::deserialize(deserializer)?;
        for (key, value) in &compat {
            if switch.iter().any(|start| key.starts_with(start)) && !value.is_boolean() {
                return Err(Error::custom(format!("expected true or false for {key}")));
            }
            let words = choices.iter().find(|(name, _)| name == key).map(|(_, words)| words);
            if let Some(words) = words.filter(|words| !words.iter().any(|word| value == word)) {
                return Err(Error::custom(format!("expected {key} to be one of {}", words.join(", "))));
            }
        }
        Ok(Self(compat))
    }
}

const THINKING_FORMATS: &[&str] = &[
    "openai",
    "openrouter",
    "deepseek",
    "ant-ling",
    "together",
    "baseten",
    "zai",
    "qwen",
    "chat-template",
    "qwen-chat-template",
    "string-thinking",
];
