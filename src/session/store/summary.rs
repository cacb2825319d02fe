//! What a list of sessions shows of each.

use std::path::{Path, PathBuf};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::protocol::{EntryKind, Message, text_of};
use crate::session::decode;
use crate::session::line::{self, Head, Kind};
use crate::session::log::Log;

/// In bytes.
const LONGEST_PREVIEW: usize = 600;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct SessionSummary {
    pub path: PathBuf,
    pub id: String,
    pub cwd: PathBuf,
    pub name: Option<String>,
    /// The file that it was forked from.
    pub parent: Option<PathBuf>,
    /// When the user or the model last spoke.
    pub modified: Timestamp,
    pub message_count: usize,
    /// The start of it, or nothing.
    pub first_prompt: String,
    /// The start of the last reply that had text.
    pub last_reply: String,
}

impl SessionSummary {
    /// `None` if `path` is not a session. The whole file is skimmed, since a name can be given at any point.
    pub(super) fn read(path: &Path) -> Option<Self> {
        let log = Log::open(path).ok()?;
        let header = line::header(log.reader(0)).ok()?;
        let (id, cwd, parent) = (header.id, header.cwd, header.parent_session);
        let mut summary = Self { path: path.to_owned(), id, cwd, parent, ..Self::default() };
        let (mut last_active, mut replies, mut offset) = (header.timestamp, Vec::new(), 0);
        let skim = |whole: &[u8]| {
            let (indent, text) = line::trimmed(whole);
            let start = offset + indent;
            offset += whole.len() as u64;
            let Some(head) = Head::quick(text) else { return };
            summary.message_count += usize::from(head.kind.is_message());
            match head.kind {
                Kind::User if summary.first_prompt.is_empty() => summary.first_prompt = preview(text),
                Kind::Assistant => replies.push(start..start + text.len() as u64),
                Kind::Name => {
                    if let Some((EntryKind::SessionInfo { name }, _)) = decode::entry(text) {
                        summary.name = decode::name(name.as_deref());
                    }
                }
                _ => {}
            }
            if head.kind.speaks() {
                last_active.replace_range(.., &head.timestamp);
            }
        };
        line::for_each(log.reader(0), log.size().ok()?, skim).ok()?;

        let mut previews = replies.into_iter().rev().filter_map(|span| log.read(span).ok()).map(|line| preview(&line));
        summary.last_reply = previews.find(|text| !text.is_empty()).unwrap_or_default();
        let written = || Timestamp::try_from(path.metadata().ok()?.modified().ok()?).ok();
        summary.modified = last_active.parse().ok().or_else(written).unwrap_or_default();
        Some(summary)
    }
}

fn preview(line: &[u8]) -> String {
    let Some((EntryKind::Message { message }, _)) = decode::entry(line) else { return String::new() };
    let text = match &*message {
        Message::User(prompt) => prompt.gist(),
        Message::Assistant(reply) => text_of(&reply.content),
        _ => String::new(),
    };
    let text = text.trim();
    text[..text.floor_char_boundary(LONGEST_PREVIEW)].to_owned()
}
