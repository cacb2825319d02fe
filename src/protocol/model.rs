//! A model: where it is reached, what it can take, and what it costs.

use std::collections::BTreeMap;
use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use super::{Cost, Object, Usage};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Model {
    pub id: String,
    pub name: String,
    /// The wire format, by Pi's name for it, such as `openai-completions`.
    pub api: String,
    pub provider: String,
    pub base_url: String,
    pub reasoning: bool,
    /// The provider's word for each level. `None` marks a level that the model lacks.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub thinking_level_map: BTreeMap<ThinkingLevel, Option<String>>,
    /// `text`, `image` and so on.
    pub input: Vec<String>,
    pub cost: Prices,
    pub context_window: u64,
    pub max_tokens: u64,
    /// Departures from the wire format's defaults. Each format reads its own keys.
    #[serde(skip_serializing_if = "Object::is_empty")]
    pub compat: Object,
    #[serde(flatten)]
    pub extra: Object,
}

impl Model {
    /// In tokens. Below this, the prompt, the tools and one file fill the window.
    pub const LEAST_USEFUL_WINDOW: u64 = 16_000;

    /// `provider/id`, as settings and `--model` spell it.
    pub fn key(&self) -> String {
        format!("{}/{}", self.provider, self.id)
    }

    pub fn sees_images(&self) -> bool {
        self.input.iter().any(|kind| kind == "image")
    }

    pub fn thinking_levels(&self) -> Vec<ThinkingLevel> {
        let offered = |level: &ThinkingLevel| match self.thinking_level_map.get(level) {
            _ if !self.reasoning => *level == ThinkingLevel::Off,
            Some(word) => word.is_some(),
            None => *level <= ThinkingLevel::High,
        };
        ThinkingLevel::ALL.into_iter().filter(offered).collect()
    }

    /// `wanted`, else the next level up that the model has, else its highest.
    pub fn clamp_thinking(&self, wanted: ThinkingLevel) -> ThinkingLevel {
        let levels = self.thinking_levels();
        levels.iter().find(|level| **level >= wanted).or(levels.last()).copied().unwrap_or_default()
    }

    pub fn cost_of(&self, usage: &Usage) -> Cost {
        let tiers = self.cost.tiers.iter().filter(|tier| usage.prompt_tokens() > tier.input_tokens_above);
        let rates = tiers.max_by_key(|tier| tier.input_tokens_above).map_or(self.cost.rates, |tier| tier.rates);
        let price = |rate: f64, tokens: u64| rate / 1e6 * tokens as f64;
        let for_an_hour = usage.cache_write1h.unwrap_or(0).min(usage.cache_write);
        let input = price(rates.input, usage.input);
        let output = price(rates.output, usage.output);
        let cache_read = price(rates.cache_read, usage.cache_read);
        let cache_write =
            price(rates.cache_write, usage.cache_write - for_an_hour) + price(rates.input * 2.0, for_an_hour);
        let total = input + output + cache_read + cache_write;
        Cost { input, output, cache_read, cache_write, total, total_from_provider: Some(false) }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Prices {
    #[serde(flatten)]
    pub rates: Rates,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub tiers: Vec<PriceTier>,
}

/// US dollars per million tokens.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Rates {
    pub input: f64,
    pub output: f64,
    pub cache_read: f64,
    pub cache_write: f64,
}

/// The rates for a whole request once its prompt passes a size.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct PriceTier {
    pub input_tokens_above: u64,
    #[serde(flatten)]
    pub rates: Rates,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum ThinkingLevel {
    #[default]
    Off,
    Minimal,
    Low,
    Medium,
    High,
    Xhigh,
    Max,
}

impl ThinkingLevel {
    pub const ALL: [Self; 7] = [Self::Off, Self::Minimal, Self::Low, Self::Medium, Self::High, Self::Xhigh, Self::Max];

    pub fn name(self) -> &'static str {
        ["off", "minimal", "low", "medium", "high", "xhigh", "max"][self as usize]
    }
}

impl fmt::Display for ThinkingLevel {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.pad(self.name())
    }
}

impl FromStr for ThinkingLevel {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        Self::ALL.into_iter().find(|level| level.name() == name).ok_or_else(|| {
            format!("\"{name}\" is not a thinking level. Use one of: {}.", Self::ALL.map(Self::name).join(", "))
        })
    }
}
