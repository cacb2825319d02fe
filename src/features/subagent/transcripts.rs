//! Subagents' session files. No list of sessions shows them, so nobody else would ever delete one.

use std::fs;
use std::path::Path;
use std::time::Duration;

const KEPT_FOR: Duration = Duration::from_secs(30 * 24 * 60 * 60);

/// Deletes the old ones beside `transcript`.
pub fn sweep_beside(transcript: &Path) {
    for entry in transcript.parent().into_iter().flat_map(fs::read_dir).flatten().flatten() {
        let age = || entry.metadata().ok()?.modified().ok()?.elapsed().ok();
        if entry.path().extension() == transcript.extension() && age().is_some_and(|age| age > KEPT_FOR) {
            _ = fs::remove_file(entry.path());
        }
    }
}
