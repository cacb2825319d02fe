//! `glob`, `grep` and Pi's `find`, in process on ripgrep's libraries.
//!
//! A `Scope` walks the files in parallel, and a `Ranking` keeps only as many of the best results as can be shown.

mod folder;
mod glob;
mod grep;
mod pattern;
mod ranking;
mod scope;
#[cfg(test)]
mod tests;

use super::Call;
use super::arguments::{Kind, Param};
use crate::protocol::ToolCard;
use crate::render::amount;
pub use glob::{FIND, GLOB};
pub use grep::{GREP, Reach};

const PATH: Param = Param::optional("path", Kind::Text).or(&["directory", "dir", "dirPath", "filePath"]);
const EXCLUDE: Param = Param::optional("exclude", Kind::Texts).about("Globs").or(&["ignore"]);
const INCLUDE_DOTFILES: Param = Param::optional("includeDotfiles", Kind::Flag).or(&["hidden", "includeHidden"]);
const INCLUDE_IGNORED: Param = Param::optional("includeIgnored", Kind::Flag).or(&["noIgnore"]);
const LIMIT: Param = Param::optional("limit", Kind::AtLeast(1)).about("At most 1000").or(&["headLimit", "maxResults"]);
const PATH_FORMAT: Param = Param::optional("pathFormat", Kind::OneOf(&["relative", "absolute"]));

/// A card with the number of files found as its note. Pi does not store it, so `file_of` finds each row's file.
fn card(call: &Call, label: &str, subject: String, file_of: fn(&str) -> Option<&str>) -> ToolCard {
    let files = call.success().map(|output| match output.details["files"].as_u64() {
        Some(files) => files as usize,
        None => {
            let text = output.to_text();
            let rows = text.lines().take_while(|row| !row.is_empty() && !row.starts_with("No "));
            let mut files: Vec<&str> = rows.filter_map(file_of).collect();
            files.dedup();
            files.len()
        }
    });
    let note = files.map(|files| format!("({})", amount::count(files, "file"))).unwrap_or_default();
    ToolCard { note, ..call.card(label, subject) }
}
