//! What evolves: the instructions, memory, skills and settings that the measured agent is given.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use git2::Repository;
use serde::Deserialize;

use super::folders::{everything_in, write};
use crate::config::{Config, json, read_text};
use crate::features::memory::commit;
use crate::protocol::ThinkingLevel;

pub const INSTRUCTIONS: &str = "APPEND_SYSTEM.md";
pub const MEMORY: &str = "MEMORY.md";
pub const SKILLS: &str = "skills";
const SETTINGS: &str = "config.json";
const MOST_BYTES: usize = 1 << 20;

#[derive(Clone, Default, PartialEq)]
pub struct Harness {
    files: BTreeMap<PathBuf, String>,
    pub settings: Settings,
}

#[derive(Clone, Default, PartialEq, Deserialize)]
#[serde(rename_all = "camelCase", default, deny_unknown_fields)]
pub struct Settings {
    pub thinking: Option<ThinkingLevel>,
    pub exclude_tools: Vec<String>,
}

pub fn folder(config: &Config) -> PathBuf {
    config.pim_dir.join("bench/workspace")
}

impl Harness {
    /// Any other file in `folder` is no part of it.
    pub fn read(folder: &Path) -> Result<Self> {
        let skills = everything_in(&folder.join(SKILLS)).map(ignore::DirEntry::into_path).filter(|path| path.is_file());
        let (mut files, mut bytes) = (BTreeMap::new(), 0);
        for path in [INSTRUCTIONS, MEMORY, SETTINGS].map(|name| folder.join(name)).into_iter().chain(skills) {
            let Some(text) = read_text(&path).with_context(|| format!("Cannot read {}", path.display()))? else {
                continue;
            };
            bytes += text.len();
            ensure!(bytes <= MOST_BYTES, "The files in {} are over 1 MiB in all. Shorten them.", folder.display());
            files.insert(path.strip_prefix(folder)?.to_owned(), text);
        }
        Ok(Self { files, settings: json::read(&folder.join(SETTINGS))?.unwrap_or_default() })
    }

    pub fn text(&self, name: &str) -> &str {
        self.files.get(Path::new(name)).map_or("", String::as_str)
    }

    pub fn write(&self, folder: &Path) -> Result<()> {
        fs::create_dir_all(folder.join(SKILLS))?;
        self.files.iter().try_for_each(|(name, text)| write(&folder.join(name), text))
    }

    /// Takes the place of `old` in the user's folder, whose history keeps both.
    pub fn replace(&self, old: &Self, folder: &Path, message: &str) -> Result<()> {
        ensure!(
            Self::read(folder)? == *old,
            "{} was edited during the job, so it is left as it is. The better harness is in the last round's folder.",
            folder.display()
        );
        let repository = Repository::init(folder)?;
        commit(&repository, &["*"], "Record the harness as it was found")?;
        let mut dropped = old.files.keys().filter(|name| !self.files.contains_key(*name));
        dropped.try_for_each(|name| fs::remove_file(folder.join(name)))?;
        self.write(folder)?;
        commit(&repository, &["*"], message)
    }
}
