//! When to compact and how much to keep, for one model.

use std::sync::Arc;

use crate::config::{self, Settings};
use crate::protocol::Model;

const ASSUMED_WINDOW: u64 = 128_000;

/// All in tokens.
#[derive(Clone, Debug)]
pub struct Limits {
    pub model: Arc<Model>,
    pub window: u64,
    /// The system prompt and tools, which no summary can shrink.
    pub overhead: u64,
    /// Automatic compaction starts above this.
    pub threshold: u64,
    /// About how much recent history stays word for word.
    pub keep: u64,
    /// How much of a branch is read for its summary.
    pub branch: u64,
}

impl Limits {
    pub fn new(settings: &Settings, model: &Arc<Model>, overhead: u64) -> Self {
        let (compaction, key) = (&settings.compaction, model.key());
        let window = if model.context_window == 0 { ASSUMED_WINDOW } else { model.context_window };
        // The default reserve suits large windows. One that the user chose holds as long as it leaves anything.
        let usual = config::Compaction::default().reserve_tokens;
        let chosen = |reserve: u64| (reserve != usual && reserve < window).then(|| window - reserve);
        let scaled = window - usual.min(window / 4);
        // A threshold that the prompt all but fills would have every request start with a summary.
        let lowest = (overhead * 2).min(overhead.midpoint(window));
        let threshold = match compaction.preset {
            Some(percent) => (window.saturating_mul(percent.into()) / 100).max(lowest),
            None => chosen(compaction.reserve_tokens_for(&key)).unwrap_or(scaled.max(lowest)),
        };
        let keep = compaction.keep_recent_tokens_for(&key).min(threshold.saturating_sub(overhead) / 2);
        let branch = chosen(settings.branch_summary.reserve_tokens).unwrap_or(scaled);
        Self { model: model.clone(), window, overhead, threshold, keep, branch }
    }

    /// What history may fill before the next compaction.
    pub(super) fn room(&self) -> u64 {
        self.threshold.saturating_sub(self.overhead)
    }
}
