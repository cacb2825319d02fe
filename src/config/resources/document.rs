//! Markdown files, with or without YAML front matter.

use std::path::Path;

use anyhow::{Context, Result, anyhow};
use yaml_rust2::Yaml;

use crate::config::text::{misread, read_text};
use crate::config::yaml;

/// The text of a file that is known to be there.
pub fn read(path: &Path, warnings: &mut Vec<String>) -> Result<String> {
    let text = read_text(path).map_err(|error| anyhow!("Cannot read {}: {error}", path.display()))?;
    let text = text.with_context(|| format!("{} is gone", path.display()))?;
    warnings.extend(misread(path, &text));
    Ok(text)
}

pub struct Document {
    pub front: Yaml,
    pub body: String,
}

impl Document {
    pub fn read(path: &Path, warnings: &mut Vec<String>) -> Result<Self> {
        let text = read(path, warnings)?;
        let Some((front, body)) = text.trim_start().strip_prefix("---").and_then(|rest| rest.split_once("\n---"))
        else {
            return Ok(Self { front: Yaml::Null, body: text });
        };
        let parsed = yaml::parse(front);
        if front.contains(":\u{a0}") && !parsed.as_ref().is_ok_and(Yaml::is_hash) {
            let problem = "the front matter has no-break spaces. Make them ordinary ones.";
            warnings.push(format!("{}: {problem}", path.display()));
        }
        let front = parsed.map_err(|error| {
            let blank_lines = text[..text.len() - text.trim_start().len()].matches('\n').count();
            anyhow!(
                "{}:{}: the front matter is not valid YAML ({})",
                path.display(),
                blank_lines + error.marker().line(),
                error.info()
            )
        })?;
        // Prose between two rules.
        if !front.is_hash() && !front.is_null() && !front.is_badvalue() {
            return Ok(Self { front: Yaml::Null, body: text });
        }
        Ok(Self { front, body: body.trim().to_owned() })
    }

    /// A switch of the front matter, in any of the ways that people write one. `None` if it says neither.
    pub fn switch(&self, key: &str) -> Option<bool> {
        let written = match &self.front[key] {
            Yaml::BadValue | Yaml::Null => return Some(false),
            Yaml::Boolean(is_on) => return Some(*is_on),
            Yaml::Integer(number) => number.to_string(),
            other => other.as_str()?.trim().to_lowercase(),
        };
        match written.as_str() {
            "true" | "yes" | "on" | "1" => Some(true),
            "false" | "no" | "off" | "0" => Some(false),
            _ => None,
        }
    }

    /// A field of the front matter, unless it is blank or not text.
    pub fn field(&self, key: &str) -> Option<String> {
        self.front[key].as_str().filter(|text| !text.trim().is_empty()).map(str::to_owned)
    }
}
