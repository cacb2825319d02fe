//! Keeps the store small: what was last used longest ago goes first.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::time::{Duration, SystemTime};

use ignore::WalkBuilder;

pub const MOST_BYTES: u64 = 1 << 30;
pub const PROMPTS: &str = "prompts";
pub const RESTORES: &str = "restores";
pub const RECORDS: [&str; 2] = [PROMPTS, RESTORES];
/// Hard links to the objects of repositories.
pub const LENT: &str = "lent";
const DAY: Duration = Duration::from_secs(24 * 60 * 60);
const DAYS_KEPT: u32 = 30;

pub fn prune(store: &Path, most_bytes: u64, now: SystemTime) {
    let mut kept = Vec::new();
    for part in ["objects", PROMPTS, RESTORES, LENT] {
        for entry in WalkBuilder::new(store.join(part)).standard_filters(false).build().flatten() {
            let Some(file) = entry.metadata().ok().filter(fs::Metadata::is_file) else { continue };
            // A link's time of change is when it was made, or when git dropped its own. Until then it takes no room.
            let (used, days, bytes) = match (part, file.nlink()) {
                (LENT, 1) => (file.ctime(), 1, file.blocks() * 512),
                (LENT, _) => (file.ctime(), DAYS_KEPT, 0),
                _ => (file.mtime(), DAYS_KEPT, file.blocks() * 512),
            };
            if SystemTime::UNIX_EPOCH + Duration::from_secs(used.unsigned_abs()) + DAY * days < now {
                _ = fs::remove_file(entry.path());
            } else if bytes > 0 {
                // One large pack must not push out the checkpoints themselves.
                kept.push((part != LENT, used, bytes, entry.into_path()));
            }
        }
    }
    kept.sort_unstable();
    let mut total: u64 = kept.iter().map(|(_, _, bytes, _)| bytes).sum();
    for (_, _, bytes, path) in kept {
        if total > most_bytes && fs::remove_file(path).is_ok() {
            total -= bytes;
        }
    }
}
