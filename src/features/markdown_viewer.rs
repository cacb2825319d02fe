//! Show the Markdown files that the agent reads or changes.

use crate::engine::Feature;

#[derive(Default)]
pub struct MarkdownViewer {}

impl Feature for MarkdownViewer {
    fn name(&self) -> &str {
        "markdown-viewer"
    }

    fn summary(&self) -> &str {
        "Show the Markdown files that the agent reads or changes"
    }
}
