//! `state.json`: what each chat has chosen, and which session it is in.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::incoming::Key;
use super::store;
use crate::config::json;
use crate::protocol::{Object, ThinkingLevel};

/// How much of a run is shown. Each level adds to the one before.
#[derive(Clone, Copy, Debug, Default, PartialEq, PartialOrd, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Logs {
    Off,
    Tool,
    #[default]
    Text,
    Verbose,
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Choices {
    pub cwd: Option<PathBuf>,
    pub model: Option<String>,
    pub thinking_level: Option<ThinkingLevel>,
    pub logs_mode: Logs,
    pub temporary: bool,
    pub session_path: Option<PathBuf>,
    /// The session that `/attach` joined. It stands in for the chat's own.
    pub attached: Option<PathBuf>,
    pub cumulative_cost: f64,
    #[serde(flatten)]
    unknown: Object,
}

pub struct AllChoices {
    file: PathBuf,
    by_key: BTreeMap<String, Choices>,
}

impl AllChoices {
    pub fn load(file: PathBuf) -> Result<Self> {
        Ok(Self { by_key: json::read(&file)?.unwrap_or_default(), file })
    }

    pub fn of(&self, key: Key) -> Choices {
        self.by_key.get(&key.to_string()).cloned().unwrap_or_default()
    }

    /// The chat whose own session `file` is.
    pub fn whose(&self, file: &Path) -> Option<Key> {
        let real = file.canonicalize().ok()?;
        let is_it =
            |own: &PathBuf| own.file_name() == real.file_name() && own.canonicalize().is_ok_and(|own| own == real);
        Key::parse(self.by_key.iter().find(|(_, choices)| choices.session_path.as_ref().is_some_and(is_it))?.0)
    }

    pub fn change(&mut self, key: Key, change: impl FnOnce(&mut Choices)) -> Result<()> {
        let choices = self.by_key.entry(key.to_string()).or_default();
        let before = choices.clone();
        change(choices);
        if *choices == before { Ok(()) } else { store::save(&self.file, &self.by_key) }
    }
}
