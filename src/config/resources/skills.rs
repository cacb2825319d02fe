//! Skills: instructions that the model is told of, and reads when a task calls for them.

use std::path::PathBuf;

use anyhow::{Result, bail};

use super::discovery::Found;
use super::document::Document;
use super::walk::is_skill_file;
use crate::config::read_text;
use crate::os::names;
use crate::protocol::{Object, SlashCommand, SlashSource};

/// In characters, as the Agent Skills specification has it. Every request carries each description.
const LONGEST_DESCRIPTION: usize = 1024;

#[derive(Clone, Debug)]
pub struct Skill {
    pub name: String,
    pub description: String,
    pub path: PathBuf,
    pub source_info: Object,
    /// Only `/skill:name` brings it in; the model is not told of it.
    pub manual: bool,
}

impl Skill {
    /// `None` for a Markdown file that only lies among skills, such as a README.
    pub(super) fn read(found: Found, warnings: &mut Vec<String>) -> Result<Option<Self>> {
        let (source_info, path) = (found.source_info(), found.path);
        let declared = is_skill_file(&path);
        let looks_like_one = || read_text(&path).ok().flatten().is_some_and(|text| text.contains("\ndescription:"));
        let document = match Document::read(&path, warnings) {
            Err(_) if !declared && !looks_like_one() => return Ok(None),
            document => document?,
        };
        let mut description = match document.field("description") {
            Some(description) => description,
            None if declared => bail!("{}: a skill needs a description in its front matter", path.display()),
            None => return Ok(None),
        };
        if let Some((end, _)) = description.trim_end().char_indices().nth(LONGEST_DESCRIPTION) {
            description.truncate(end);
            let problem = format!("only the first {LONGEST_DESCRIPTION} characters of the description are used.");
            warnings.push(format!("{}: {problem} Move the rest below the front matter.", path.display()));
        }
        let folder_name = || Some(path.parent()?.file_name()?.to_string_lossy().into_owned());
        let name = names::composed(&document.field("name").or_else(folder_name).unwrap_or_default());
        if name.contains(char::is_whitespace) {
            warnings.push(format!("{}: /skill: cannot call a name with spaces. Use hyphens.", path.display()));
        }
        let manual = document.switch("disable-model-invocation").unwrap_or_else(|| {
            let problem = "disable-model-invocation must be true or false. It is taken as true.";
            warnings.push(format!("{}: {problem}", path.display()));
            true
        });
        Ok(Some(Self { name, description, path, source_info, manual }))
    }

    /// The message for `/skill:name request`, in the form that Pi also recognises in a session. Reads the file afresh.
    pub(super) fn expand(&self, request: &str) -> Result<String> {
        let body = Document::read(&self.path, &mut Vec::new())?.body;
        let (name, path, folder) = (&self.name, self.path.display(), self.path.parent().unwrap_or(&self.path));
        let opening = format!("<skill name=\"{name}\" location=\"{path}\">");
        let message =
            format!("{opening}\nReferences are relative to {}.\n\n{}\n</skill>", folder.display(), body.trim());
        Ok(if request.is_empty() { message } else { format!("{message}\n\n{request}") })
    }

    pub(super) fn command(&self) -> SlashCommand {
        SlashCommand {
            name: format!("skill:{}", self.name),
            description: self.description.clone(),
            argument_hint: String::new(),
            source: SlashSource::Skill,
            source_info: self.source_info.clone(),
        }
    }
}

pub(super) fn prompt(skills: &[Skill]) -> Option<String> {
    const LEAD: &str = "Skills: when a task fits one, read its file first. Paths in it start from that file's folder.";
    let line = |skill: &Skill| {
        let description = Vec::from_iter(skill.description.split_whitespace()).join(" ");
        format!("\n- {} ({}): {description}", skill.name, names::shown(&skill.path))
    };
    let lines: String = skills.iter().filter(|skill| !skill.manual).map(line).collect();
    (!lines.is_empty()).then(|| format!("{LEAD}{lines}"))
}
