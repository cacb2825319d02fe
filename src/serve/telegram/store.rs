//! The bot's own files, which one process writes. Each is replaced whole, so a crash leaves the old content or the new.

use std::fs::{File, TryLockError};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::warn;
use crate::os::files::{self, Survives};

pub fn save(path: &Path, value: &impl Serialize) -> Result<()> {
    save_surviving(Survives::PowerCut, path, value)
}

pub fn save_surviving(survives: Survives, path: &Path, value: &impl Serialize) -> Result<()> {
    let content = serde_json::to_vec_pretty(value)?;
    let folder = path.parent().map_or(Ok(()), files::create_private_dir);
    folder
        .and_then(|()| files::write_surviving(survives, path, &content, files::PRIVATE))
        .with_context(|| format!("Cannot save {}", path.display()))
}

/// Every JSON file in `folder`, with its name. One that cannot be read is set aside, so that it is not overwritten.
pub fn load_all<T: DeserializeOwned>(folder: &Path) -> Vec<(String, T)> {
    let load = |path: PathBuf| {
        let name = path.file_name()?.to_str()?.strip_suffix(".json")?.to_owned();
        let read = || anyhow::Ok(serde_json::from_str(&crate::config::read_text(&path)?.unwrap_or_default())?);
        let set_aside = |error: &anyhow::Error| {
            let kept = path.with_added_extension("damaged");
            warn(format!("Cannot use {}: {error}. It is kept as {}.", path.display(), kept.display()));
            _ = std::fs::rename(&path, kept);
        };
        Some((name, read().inspect_err(set_aside).ok()?))
    };
    std::fs::read_dir(folder).into_iter().flatten().flatten().filter_map(|entry| load(entry.path())).collect()
}

/// Makes this process the only one that polls and writes in `folder`, until the file is dropped.
pub fn claim(folder: &Path) -> Result<File> {
    let cannot = || format!("Cannot write in {}", folder.display());
    files::create_private_dir(folder).with_context(cannot)?;
    let file = File::create(folder.join("lock")).with_context(cannot)?;
    match file.try_lock() {
        Err(TryLockError::WouldBlock) => bail!(
            "Another pim runs the bot of {}. Stop it first. To add a chat while it runs, send /chatid there and put \
             the ids in \"allow\".",
            folder.display()
        ),
        locked => locked.with_context(cannot).map(|()| file),
    }
}
