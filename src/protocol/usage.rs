//! Tokens used and what they cost.

use std::ops::AddAssign;

use serde::{Deserialize, Deserializer, Serialize};

/// Beyond any real count. A file may hold nonsense, whose sums must not overflow.
const MOST_TOKENS: u64 = 1 << 40;

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Usage {
    /// Prompt tokens that were neither read from the cache nor written to it.
    #[serde(deserialize_with = "count")]
    pub input: u64,
    #[serde(deserialize_with = "count")]
    pub output: u64,
    #[serde(deserialize_with = "count")]
    pub cache_read: u64,
    #[serde(deserialize_with = "count")]
    pub cache_write: u64,
    /// The part of `cache_write` that is kept for an hour.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cache_write1h: Option<u64>,
    /// The part of `output` spent on thinking.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reasoning: Option<u64>,
    #[serde(deserialize_with = "count")]
    pub total_tokens: u64,
    pub cost: Cost,
}

/// In US dollars.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Cost {
    pub input: f64,
    pub output: f64,
    pub cache_read: f64,
    pub cache_write: f64,
    pub total: f64,
    /// Whether `total` is what the provider says it charged, rather than worked out from prices.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub total_from_provider: Option<bool>,
}

fn count<'de, D: Deserializer<'de>>(deserializer: D) -> Result<u64, D::Error> {
    u64::deserialize(deserializer).map(|count| count.min(MOST_TOKENS))
}

impl Usage {
    pub fn prompt_tokens(&self) -> u64 {
        self.input + self.cache_read + self.cache_write
    }

    /// How much of the window the request and its reply fill.
    pub fn context_tokens(&self) -> u64 {
        if self.total_tokens > 0 { self.total_tokens } else { self.prompt_tokens() + self.output }
    }
}

impl AddAssign for Usage {
    fn add_assign(&mut self, other: Self) {
        let sum = |a: Option<u64>, b: Option<u64>| a.into_iter().chain(b).reduce(u64::saturating_add);
        self.input += other.input;
        self.output += other.output;
        self.cache_read += other.cache_read;
        self.cache_write += other.cache_write;
        self.cache_write1h = sum(self.cache_write1h, other.cache_write1h);
        self.reasoning = sum(self.reasoning, other.reasoning);
        self.total_tokens += other.total_tokens;
        self.cost.input += other.cost.input;
        self.cost.output += other.cost.output;
        self.cost.cache_read += other.cost.cache_read;
        self.cost.cache_write += other.cost.cache_write;
        self.cost.total += other.cost.total;
        let sources = self.cost.total_from_provider.into_iter().chain(other.cost.total_from_provider);
        self.cost.total_from_provider = sources.min();
    }
}
