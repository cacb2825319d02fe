//! Let the agent add to your daily notes.

use crate::engine::Feature;

#[derive(Default)]
pub struct DailyLog {}

impl Feature for DailyLog {
    fn name(&self) -> &str {
        "daily-log"
    }

    fn summary(&self) -> &str {
        "Let the agent add to your daily notes"
    }
}
