//! Subagents' session files. No list of sessions shows them, so nobody else would ever delete one.

use std::fs;
use std::path::Path;
use std::time::Duration;

use crate::os::files;

const KEPT_FOR: Duration = Duration::from_secs(30 * 24 * 60 * 60);

/// Deletes the old ones beside `transcript`.
pub fn sweep_beside(transcript: &Path) {
    for entry in transcript.parent().into_iter().flat_map(fs::read_dir).flatten().flatten() {
        if entry.path().extension() == transcript.extension()
            && files::age(&entry.path()).is_some_and(|age| age > KEPT_FOR)
        {
            _ = fs::remove_file(entry.path());
        }
    }
}
