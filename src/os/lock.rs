//! The lock that Pi takes on a config file: a folder named `<file>.lock`, which only one process can create.

use std::fs;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

/// Pi touches a lock that it holds at least every 15 seconds, so one this old has lost its owner.
const ABANDONED_AFTER: Duration = Duration::from_secs(30);
const PATIENCE: Duration = Duration::from_secs(5);

/// Held until dropped. Hold it only for a quick read and write: Pi breaks a lock after ten seconds.
#[derive(Debug)]
pub struct FileLock {
    folder: PathBuf,
}

impl FileLock {
    /// Locks `file`, which need not exist, though its folder must.
    pub fn acquire(file: &Path) -> io::Result<Self> {
        Self::acquire_within(file, PATIENCE)
    }

    fn acquire_within(file: &Path, patience: Duration) -> io::Result<Self> {
        let folder = file.with_added_extension("lock");
        let deadline = Instant::now() + patience;
        loop {
            match fs::create_dir(&folder) {
                Ok(()) => return Ok(Self { folder }),
                Err(error) if error.kind() != ErrorKind::AlreadyExists => return Err(error),
                Err(_) if remove_abandoned(&folder) => {}
                Err(_) if Instant::now() >= deadline => {
                    let message = format!("another program holds {}. Try again in a moment", folder.display());
                    return Err(io::Error::new(ErrorKind::TimedOut, message));
                }
                Err(_) => std::thread::sleep(Duration::from_millis(fastrand::u64(2..20))),
            }
        }
    }
}

impl Drop for FileLock {
    fn drop(&mut self) {
        _ = fs::remove_dir(&self.folder);
    }
}

fn remove_abandoned(folder: &Path) -> bool {
    // Waiters take turns here, or one could remove the lock that another has just made in the old one's place.
    let turn = folder.parent().and_then(|parent| fs::File::open(parent).ok());
    _ = turn.as_ref().map(fs::File::lock);
    super::files::age(folder).is_some_and(|age| age > ABANDONED_AFTER) && fs::remove_dir(folder).is_ok()
}

#[cfg(test)]
mod tests {
    use std::time::SystemTime;

    use super::*;

    #[test]
    fn a_held_lock_keeps_others_out_until_it_is_dropped() {
        let folder = tempfile::tempdir().unwrap();
        let file = folder.path().join("auth.json");
        let held = FileLock::acquire(&file).unwrap();
        let refused = FileLock::acquire_within(&file, Duration::ZERO).unwrap_err();
        assert!(refused.to_string().contains("auth.json.lock"), "{refused}");
        drop(held);
        FileLock::acquire_within(&file, Duration::ZERO).unwrap();
    }

    #[test]
    fn a_lock_left_by_a_dead_process_is_taken_over() {
        let folder = tempfile::tempdir().unwrap();
        let left = folder.path().join("auth.json.lock");
        fs::create_dir(&left).unwrap();
        fs::File::open(&left).unwrap().set_modified(SystemTime::now() - 2 * ABANDONED_AFTER).unwrap();
        FileLock::acquire_within(&folder.path().join("auth.json"), Duration::ZERO).unwrap();
    }
}
