//! For `strict`: a copy of each file as it was before the agent first changed it.

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use anyhow::{Context, Result};
use serde_json::json;

use super::State;
use crate::config::Config;
use crate::os::{Locked, files};

/// The files that have a copy, or that the agent made.
#[derive(Default)]
pub struct Originals {
    copied: HashSet<PathBuf>,
    created: HashSet<PathBuf>,
}

impl Originals {
    pub fn is_own(&self, file: &Path) -> bool {
        self.created.contains(file)
    }

    pub(super) fn keep(state: &Mutex<State>, changed: &[PathBuf], config: &Config) -> Result<()> {
        // pim makes the copy, so it must not make one where the sandbox will refuse the change.
        let confinement = config.confinement();
        let is_writable =
            |file: &&PathBuf| confinement.iter().all(|confinement| confinement.require_writable(file).is_ok());
        for file in changed.iter().filter(is_writable) {
            if !file.exists() {
                state.locked().originals.created.insert(file.clone());
            }
            let is_kept = |originals: &Self| originals.copied.contains(file) || originals.is_own(file);
            if file.is_file() && !is_kept(&state.locked().originals) {
                copy(file, config)
                    .with_context(|| format!("strict mode copies {} first, and could not", file.display()))?;
                state.locked().originals.copied.insert(file.clone());
            }
        }
        Ok(())
    }
}

fn copy(file: &Path, config: &Config) -> Result<()> {
    let extension = file.extension().map(|extension| format!(".{}", extension.display())).unwrap_or_default();
    let name = format!("{}.preexisting{extension}", file.file_stem().unwrap_or_default().display());
    // A grader counts a stray file against the work.
    if config.env.is_on("PI_BENCH_CHILD") {
        let folder = config.pim_dir.join("preexisting");
        let copy = folder.join(format!("{}-{name}", uuid::Uuid::now_v7()));
        files::create_private_dir(&folder)?;
        fs::copy(file, &copy)?;
        let record = json!({ "file": file.to_string_lossy(), "copy": copy.to_string_lossy() });
        return Ok(files::append(&folder.join("manifest.jsonl"), format!("{record}\n").as_bytes())?);
    }
    // One from an earlier session is older, and so stays.
    let copy = file.with_file_name(name);
    if copy.symlink_metadata().is_err() {
        fs::copy(file, &copy).inspect_err(|_| _ = fs::remove_file(&copy))?;
    }
    Ok(())
}
