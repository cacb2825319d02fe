//! The instructions, skills, prompt templates and themes that apply in a folder.
//!
//! `discovery` lists the files of each kind, with help from `packages`, `patterns` and `walk`. `instructions`,
//! `skills` and `templates` read them.

mod discovery;
mod document;
mod extensions;
mod instructions;
mod packages;
mod patterns;
mod skills;
mod templates;
#[cfg(test)]
mod tests;
mod walk;

use std::path::{Path, PathBuf};

use anyhow::Result;
use indexmap::IndexMap;
use indexmap::map::Entry;

use super::{Config, Profile};
use crate::protocol::SlashCommand;
use discovery::{Found, Kind};
pub(super) use discovery::{Lists, Scope};
pub use document::Document;
pub use extensions::Extension;
pub use instructions::ContextFile;
pub use skills::Skill;
pub use templates::Template;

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
    pub extensions: Vec<Extension>,
    pub warnings: Vec<String>,
}

impl Resources {
    pub(super) fn find(config: &Config) -> Self {
        let mut problems = Vec::new();
        let warnings = &mut problems;
        let packages = packages::installed(config, warnings);
        let [skills, templates, themes, extensions] = [Kind::Skill, Kind::Prompt, Kind::Theme, Kind::Extension]
            .map(|kind| discovery::find(config, &packages, kind, warnings));
        let mut skills = read_named(skills, Skill::read, |skill| (&skill.name, &skill.path), warnings);
        skills.retain(|skill| config.options.profile != Profile::Eval || skill.name != "skill-creator");
        Self {
            context_files: instructions::context_files(config, warnings),
            system_prompt: instructions::system_prompt(config, warnings),
            appendix: instructions::appendix(config, warnings),
            skills,
            templates: read_named(templates, Template::read, |template| (&template.name, &template.path), warnings),
            theme_files: themes.into_iter().map(|found| found.path).collect(),
            extensions: extensions::list(extensions, config, warnings),
            warnings: problems,
        }
    }

    /// What `/skill:name` or `/template` stands for. Other text comes back as it is.
    pub fn expand(&self, text: &str) -> Result<String> {
        let (command, arguments) = text.split_once(char::is_whitespace).unwrap_or((text, ""));
        let Some(name) = command.strip_prefix('/') else { return Ok(text.to_owned()) };
        if let Some(skill) = self.skills.iter().find(|skill| name.strip_prefix("skill:") == Some(&skill.name)) {
            return skill.expand(arguments.trim());
        }
        let template = self.templates.iter().find(|template| template.name == name);
        Ok(template.map_or_else(|| text.to_owned(), |template| template.expand(arguments)))
    }

    /// Templates, then skills. A picker leaves the skills out if `enableSkillCommands` is off.
    pub fn slash_commands(&self) -> Vec<SlashCommand> {
        self.templates.iter().map(Template::command).chain(self.skills.iter().map(Skill::command)).collect()
    }

    /// The part of the system prompt that lists the skills, if there are any.
    pub fn skills_prompt(&self) -> Option<String> {
        skills::prompt(&self.skills)
    }
}

/// Reads each file. Of two with one name, the first is kept.
fn read_named<T>(
    files: Vec<Found>,
    read: impl Fn(Found, &mut Vec<String>) -> Result<Option<T>>,
    identify: impl Fn(&T) -> (&str, &Path),
    warnings: &mut Vec<String>,
) -> Vec<T> {
    let mut by_name = IndexMap::new();
    for found in files {
        let read = read(found, warnings).inspect_err(|error| warnings.push(format!("{error}. It is not loaded.")));
        let Ok(Some(item)) = read else { continue };
        let (name, path) = identify(&item);
        match by_name.entry(name.to_owned()) {
            Entry::Vacant(free) => _ = free.insert(item),
            Entry::Occupied(taken) => {
                let first = identify(taken.get()).1.display();
                warnings.push(format!("{} is not loaded: {first} has the same name, \"{name}\".", path.display()));
            }
        }
    }
    by_name.into_values().collect()
}
