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
        let Some((front, body)) = text.strip_prefix("---").and_then(|rest| rest.split_once("\n---")) else {
            return Ok(Self { front: Yaml::Null, body: text });
        };
        let parsed = yaml::parse(front);
        if front.contains(":\u{a0}") && !parsed.as_ref().is_ok_and(Yaml::is_hash) {
            let problem = "the front matter has no-break spaces. Make them ordinary ones.";
            warnings.push(format!("{}: {problem}", path.display()));
        }
        let front = parsed.map_err(|error| {
            anyhow!(
                "{}:{}: the front matter is not valid YAML ({})",
                path.display(),
                error.marker().line(),
                error.info()
            )
        })?;
        Ok(Self { front, body: body.trim().to_owned() })
    }

    /// A field of the front matter, unless it is blank or not text.
    pub fn field(&self, key: &str) -> Option<String> {
        self.front[key].as_str().filter(|text| !text.trim().is_empty()).map(str::to_owned)
    }
}
