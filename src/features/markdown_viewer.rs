//! Keeps a copy of each Markdown file that the agent reads or changes, for the user alone to look at.

use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard};

use anyhow::{Context, Result, ensure};
use async_trait::async_trait;
use serde::{Deserialize, Serialize};

use crate::config::{misread, read_text, save_as_utf8};
use crate::engine::{Feature, Host, Timing};
use crate::os::{Locked, paths};
use crate::protocol::{AssistantMessage, Entry, EntryKind, FileChange, ToolCall, ToolOutput};
use crate::render::markdown::{fenced, unwrapped};
use crate::render::{diagram, image};

const NAME: &str = "markdown-viewer";
const MOST_STORED_BYTES: usize = 200 << 10;

/// A file as it was at one moment.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Viewed {
    /// What the agent did: `read`, `write`, `edit` or `patch`.
    pub action: String,
    pub path: String,
    pub text: String,
    /// Of the whole text, which is more than `text` has if that was cut.
    pub bytes: usize,
    /// Some of the file was not UTF-8.
    #[serde(default)]
    pub misread: bool,
}

impl Viewed {
    /// Up to `most` bytes of the file, in whole lines. Blocks.
    pub fn read(path: &Path, cwd: &Path, most: usize) -> Result<Self> {
        let shown = paths::relative(path, cwd);
        ensure!(!(image::is_named_as_one(path) && path.is_file()), "{shown} is an image. `pim view` shows it.");
        let text = read_text(path).with_context(|| format!("Cannot show {shown}"))?;
        let mut text = text.with_context(|| format!("There is no file {shown}. Check the name."))?;
        let (bytes, misread) = (text.len(), misread(path, &text).is_some());
        if bytes > most {
            let end = text.floor_char_boundary(most);
            text.truncate(text[..end].rfind('\n').map_or(end, |line_end| line_end + 1));
        }
        Ok(Self { action: String::new(), path: shown, text, bytes, misread })
    }

    pub fn in_entry(entry: &Entry) -> Option<Self> {
        match &entry.kind {
            EntryKind::Custom { custom_type, data } if custom_type == NAME => Self::deserialize(data).ok(),
            _ => None,
        }
    }

    pub fn is_diagram(&self) -> bool {
        has_extension(&self.path, &["mmd", "mermaid"])
    }

    /// The text as Markdown, with a diagram, code or front matter in a fence.
    pub fn markdown(&self) -> String {
        if self.is_diagram() {
            let is_fenced = !diagram::fences(&self.text).is_empty();
            return if is_fenced { self.text.clone() } else { fenced("mermaid", &self.text) };
        }
        // Read as Markdown, code would lose its `*`, `_` and `#`.
        let is_prose = has_extension(&self.path, MARKDOWN) || has_extension(&self.path, DIALECTS);
        if let Some(language) = Path::new(&self.path).extension().filter(|_| !is_prose) {
            return fenced(&language.to_string_lossy(), &self.text);
        }
        let text = match self.text.strip_prefix("---\n").and_then(|rest| rest.split_once("\n---\n")) {
            Some((matter, body)) if !matter.starts_with('\n') => fenced("yaml", matter) + body,
            _ => self.text.clone(),
        };
        if is_prose { unwrapped(&text) } else { text }
    }

    /// Says so if some of it could not be decoded.
    pub fn encoding_note(&self) -> Option<String> {
        self.misread.then(|| save_as_utf8(&self.path))
    }

    /// Says how much is missing, if any is.
    pub fn cut_note(&self) -> Option<String> {
        let [shown, all] = [self.text.len(), self.bytes].map(|bytes| bytes.div_ceil(1024));
        (self.text.len() < self.bytes).then(|| format!("This is the first {shown} KB of {all} KB."))
    }
}

const MARKDOWN: &[&str] = &["md", "mdx", "markdown"];
/// Shown as Markdown when asked for, but given no entry.
const DIALECTS: &[&str] = &["mdc", "mdown", "mkd", "qmd", "rmd"];

fn has_extension(path: &str, extensions: &[&str]) -> bool {
    Path::new(path)
        .extension()
        .is_some_and(|own| extensions.iter().any(|extension| own.eq_ignore_ascii_case(extension)))
}

#[derive(Default)]
pub struct MarkdownViewer {
    /// This turn's actions, each with a path as the tool had it.
    touched: Mutex<Vec<(&'static str, String)>>,
}

impl MarkdownViewer {
    fn touched(&self) -> MutexGuard<'_, Vec<(&'static str, String)>> {
        self.touched.locked()
    }
}

#[async_trait]
impl Feature for MarkdownViewer {
    fn name(&self) -> &str {
        NAME
    }

    fn summary(&self) -> &str {
        "Show the Markdown files that the agent reads or changes"
    }

    async fn after_tool(&self, call: &ToolCall, output: &mut ToolOutput, _: &Host) {
        let action = match call.name.as_str() {
            _ if output.is_error => return,
            "read" => "read",
            "write" => "write",
            "edit" => "edit",
            "apply_patch" => "patch",
            _ => return,
        };
        let paths: Vec<String> = match Vec::<FileChange>::deserialize(&output.details["changes"]) {
            Ok(changes) => changes.into_iter().map(|change| change.path).collect(),
            Err(_) => call.arguments["path"]
                .as_str()
                .map(|path| path.trim_start_matches("file://").into())
                .into_iter()
                .collect(),
        };
        self.touched()
            .extend(paths.into_iter().filter(|path| has_extension(path, MARKDOWN)).map(|path| (action, path)));
    }

    async fn turn_end(&self, _: &AssistantMessage, _: Timing, host: &Host) {
        let touched = std::mem::take(&mut *self.touched());
        if touched.is_empty() {
            return;
        }
        let config = host.config();
        let files =
            tokio::task::spawn_blocking(move || read_each_once(&touched, &config.cwd, &config.env.home())).await;
        for data in files.into_iter().flatten().flat_map(serde_json::to_value) {
            _ = host.remember(NAME, data);
        }
    }
}

/// A change outranks a read of the same file. A file that is gone or is not text gets no entry.
fn read_each_once(touched: &[(&'static str, String)], cwd: &Path, home: &Path) -> Vec<Viewed> {
    let mut actions = indexmap::IndexMap::<PathBuf, &str>::new();
    for (action, path) in touched {
        // The tools take a mention's `@` too.
        let written = [path, path.trim_start_matches('@')].map(|path| paths::resolve(path, cwd, home));
        let Some(path) = written.into_iter().find(|path| path.exists()) else { continue };
        let known = actions.entry(path).or_insert(action);
        if *action != "read" {
            *known = action;
        }
    }
    let read = |(path, action): (PathBuf, &str)| {
        Some(Viewed { action: action.into(), ..Viewed::read(&path, cwd, MOST_STORED_BYTES).ok()? })
    };
    actions.into_iter().filter_map(read).collect()
}
