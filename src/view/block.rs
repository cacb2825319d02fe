//! The things that a transcript shows.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::Call;
use crate::features::markdown_viewer::Viewed;
use crate::protocol::{FileChange, Level};
use crate::render::figure::Picture;

/// Later blocks have greater ids.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct BlockId(pub(super) i64);

#[derive(Debug)]
pub struct Block {
    pub id: BlockId,
    /// Rises with every change but the growth of a streaming text.
    pub version: u64,
    pub kind: Kind,
}

/// Text is as it was written, and must be made inert before it is shown.
#[derive(Debug)]
pub enum Kind {
    Prompt {
        text: String,
        images: Vec<Picture>,
    },
    /// Markdown.
    Reply {
        text: String,
        streaming: bool,
    },
    /// Markdown.
    Thinking {
        text: String,
        streaming: bool,
    },
    Call(Box<Call>),
    /// Markdown that stands in for part of the conversation.
    Summary {
        title: String,
        text: String,
    },
    /// Markdown from a feature or an extension.
    Custom {
        label: String,
        text: String,
        /// The id of its entry.
        entry: String,
    },
    /// A Markdown file that the agent read or changed.
    File(Viewed),
    /// Markdown if it only informs. Warnings and errors quote paths and servers, so their only markup is `code`.
    Notice {
        level: Level,
        text: String,
    },
    RunEnd(RunSummary),
}

#[derive(Debug, PartialEq)]
pub struct RunSummary {
    pub ending: Ending,
    /// Unknown for a run that is read from the session's file.
    pub took: Option<Duration>,
    /// Without their hunks.
    pub files: Vec<FileChange>,
    /// Whether `/diff` can show them.
    pub has_diff: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ending {
    Done,
    Stopped,
    Failed,
}

impl RunSummary {
    /// `Done in 34s`.
    pub fn headline(&self) -> String {
        let (word, joiner) = match self.ending {
            Ending::Done => ("Done", "in"),
            Ending::Stopped => ("Stopped", "after"),
            Ending::Failed => ("Failed", "after"),
        };
        let took = self.took.map(|took| crate::render::amount::elapsed(took.max(Duration::from_secs(1))));
        took.map_or_else(|| word.to_owned(), |took| format!("{word} {joiner} {took}"))
    }
}
