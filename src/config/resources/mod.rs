//! The instructions, skills, prompt templates and themes that apply in a folder.

use std::path::PathBuf;

use anyhow::Result;

use super::Config;
use crate::protocol::{Object, SlashCommand};

#[derive(Clone, Debug, Default)]
pub struct Resources {
    /// `AGENTS.md` and its kin: the user's first, then from the outermost folder inwards.
    pub context_files: Vec<ContextFile>,
    /// Replaces the built-in system prompt.
    pub system_prompt: Option<String>,
    /// Follows the system prompt.
    pub appendix: Option<String>,
    pub skills: Vec<Skill>,
    pub templates: Vec<Template>,
    /// `.json` and `.toml` files. Of two themes with one name, the earlier wins.
    pub theme_files: Vec<PathBuf>,
    pub warnings: Vec<String>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct ContextFile {
    pub path: PathBuf,
    pub content: String,
}

#[derive(Clone, Debug)]
pub struct Skill {
    pub name: String,
    pub description: String,
    pub path: PathBuf,
    pub source_info: Object,
}

#[derive(Clone, Debug)]
pub struct Template {
    pub name: String,
    pub description: String,
    pub path: PathBuf,
    pub source_info: Object,
}

impl Resources {
    pub(super) fn find(_config: &Config) -> Self {
        Self::default()
    }

    /// What `/skill:name` or `/template` stands for. Other text comes back as it is.
    pub fn expand(&self, text: &str) -> Result<String> {
        Ok(text.to_owned())
    }

    pub fn slash_commands(&self) -> Vec<SlashCommand> {
        Vec::new()
    }

    /// The part of the system prompt that lists the skills, if there are any.
    pub fn skills_prompt(&self) -> Option<String> {
        None
    }
}
