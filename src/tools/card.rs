//! What the tools' cards have in common.

use std::path::Path;

use serde_json::Value;

use crate::os::paths;
use crate::protocol::{CardBody, ToolCard, ToolOutput};

/// A call to describe. It may be unfinished or wrong, and Pi may have run it.
pub struct Call<'a> {
    /// Those that could be normalised.
    pub arguments: Value,
    pub output: Option<&'a ToolOutput>,
    pub cwd: &'a Path,
}

impl Call<'_> {
    /// A text argument, or nothing.
    pub fn text(&self, name: &str) -> &str {
        self.arguments[name].as_str().unwrap_or_default()
    }

    /// `path` as it is shown: from the session's folder if it is inside.
    pub fn relative(&self, path: &str) -> String {
        if path.is_empty() { String::new() } else { paths::relative(Path::new(path), self.cwd) }
    }

    /// The `path` argument of a tool for which it is the session's folder unless given.
    pub fn folder(&self) -> String {
        self.relative(self.arguments["path"].as_str().unwrap_or("."))
    }

    pub fn success(&self) -> Option<&ToolOutput> {
        self.output.filter(|output| !output.is_error)
    }

    /// A card whose body is the result's text.
    pub fn card(&self, label: &str, subject: String) -> ToolCard {
        let body = self.output.map(|output| CardBody::Output { text: output.to_text() }).unwrap_or_default();
        ToolCard { label: label.to_owned(), subject, body, ..ToolCard::default() }
    }

    /// The same, about the `path` argument.
    pub fn path_card(&self, label: &str) -> ToolCard {
        ToolCard { subject_is_path: true, ..self.card(label, self.relative(self.text("path"))) }
    }
}
