//! Summarises folders of sessions: on every core, and only the files that changed since the last time.
//!
//! Each folder has a cache under `~/.pim/cache/sessions`. It is safe to delete.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::fs::Metadata;
use std::num::NonZero;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::{SessionSummary, files_in};
use crate::config::Config;
use crate::os::files::{PRIVATE, Survives, create_private_dir, write_surviving};
use crate::os::input;

const MOST_THREADS: usize = 8;

/// Changes whenever a file's content does.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
struct Stamp(u64, i64, i64);

impl Stamp {
    fn of(file: &Metadata) -> Self {
        Self(file.len(), file.ctime(), file.ctime_nsec())
    }
}

struct Listed {
    path: PathBuf,
    stamp: Stamp,
    /// Set from the cache or by reading the file. It holds `None` for a file that is not a session.
    summary: OnceLock<Option<SessionSummary>>,
}

struct Folder {
    cache: PathBuf,
    files: Vec<Listed>,
    is_cached: bool,
}

impl Folder {
    fn open(config: &Config, dir: &Path) -> Self {
        let hash = Sha256::digest(dir.as_os_str().as_encoded_bytes());
        let name: String = hash.iter().take(12).map(|byte| format!("{byte:02x}")).collect();
        let cache = config.pim_dir.join("cache/sessions").join(name).with_extension("json");
        let saved: Vec<(PathBuf, Stamp, Option<SessionSummary>)> = input::read_file(&cache, input::MOST_STATE_BYTES)
            .ok()
            .and_then(|bytes| serde_json::from_slice(&bytes).ok())
            .unwrap_or_default();
        let mut saved: HashMap<_, _> =
            saved.into_iter().map(|(path, stamp, summary)| (path.into_os_string(), (stamp, summary))).collect();
        let listed = |(path, file): (PathBuf, Metadata)| {
            let stamp = Stamp::of(&file);
            let unchanged = saved.remove(path.as_os_str()).filter(|(saved, _)| *saved == stamp);
            Listed { path, stamp, summary: unchanged.map_or_else(OnceLock::new, |(_, summary)| summary.into()) }
        };
        let files: Vec<Listed> = files_in(dir).map(listed).collect();
        let is_cached = saved.is_empty() && files.iter().all(|file| file.summary.get().is_some());
        Self { cache, files, is_cached }
    }

    fn save(&self) -> std::io::Result<()> {
        let rows: Vec<_> = self.files.iter().map(|file| (&file.path, file.stamp, file.summary.get())).collect();
        self.cache.parent().map_or(Ok(()), create_private_dir)?;
        write_surviving(Survives::Crash, &self.cache, &serde_json::to_vec(&rows)?, PRIVATE)
    }
}

pub fn list(config: &Config, dirs: &[PathBuf]) -> Vec<SessionSummary> {
    let folders: Vec<Folder> = dirs.iter().map(|dir| Folder::open(config, dir)).collect();
    read(folders.iter().flat_map(|folder| &folder.files).filter(|file| file.summary.get().is_none()).collect());
    for folder in folders.iter().filter(|folder| !folder.is_cached) {
        // Without a cache the next listing is only slower.
        _ = folder.save();
    }
    let files = folders.into_iter().flat_map(|folder| folder.files);
    let mut sessions: Vec<SessionSummary> = files.filter_map(|file| file.summary.into_inner()?).collect();
    sessions.sort_by(|a, b| (b.modified, &b.id).cmp(&(a.modified, &a.id)));
    sessions
}

fn read(mut files: Vec<&Listed>) {
    // The largest go first, so that no thread is left with one at the end.
    files.sort_by_key(|file| Reverse(file.stamp.0));
    let next = AtomicUsize::new(0);
    let work = || {
        while let Some(file) = files.get(next.fetch_add(1, Ordering::Relaxed)) {
            file.summary.get_or_init(|| SessionSummary::read(&file.path));
        }
    };
    let threads = thread::available_parallelism().map_or(1, NonZero::get).min(MOST_THREADS).min(files.len());
    thread::scope(|scope| {
        for _ in 1..threads {
            scope.spawn(work);
        }
        work();
    });
}
