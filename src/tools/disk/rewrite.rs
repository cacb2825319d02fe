//! Replacing the whole of a file that the model knows only as `read` showed it.

use anyhow::{Result, ensure};
use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE};

use super::{Target, is_binary};
use crate::os::input;
use crate::tools::budget::{CUT_MARK, LINE_CHARS};

/// How a text is saved, which `read` does not show. The default is UTF-8 with LF.
#[derive(Clone, Copy, Default)]
pub struct Form {
    /// What its byte order mark says.
    marked: Option<&'static Encoding>,
    is_crlf: bool,
}

impl Form {
    /// The form that `content` takes from the file that it replaces, unless it brings a mark or a CRLF of its own.
    pub fn inherited(before: &[u8], content: &str) -> Self {
        if is_binary(before) || content.is_empty() || content.starts_with('\u{FEFF}') || content.contains("\r\n") {
            return Self::default();
        }
        let (text, ..) = UTF_8.decode(before);
        let breaks = text.matches('\n').count();
        let is_crlf = breaks > 0 && text.matches("\r\n").count() == breaks && content.contains('\n');
        Self { marked: Encoding::for_bom(before).map(|(encoding, _)| encoding), is_crlf }
    }

    pub fn encode(self, content: &str) -> Vec<u8> {
        let text = if self.is_crlf { content.replace('\n', "\r\n") } else { content.to_owned() };
        let Some(encoding) = self.marked else { return text.into_bytes() };
        let text = format!("\u{FEFF}{text}");
        match encoding {
            _ if encoding == UTF_16LE => text.encode_utf16().flat_map(u16::to_le_bytes).collect(),
            _ if encoding == UTF_16BE => text.encode_utf16().flat_map(u16::to_be_bytes).collect(),
            _ => text.into_bytes(),
        }
    }

    /// To end a report with.
    pub fn remark(self) -> String {
        let mark = self.marked.map(|encoding| if encoding == UTF_8 { "byte order mark" } else { encoding.name() });
        let kept = Vec::from_iter(mark.into_iter().chain(self.is_crlf.then_some("CRLF line endings")));
        if kept.is_empty() {
            return String::new();
        }
        format!(
            " It keeps its {}. To convert it, remove it in a call of its own, or use dos2unix or iconv.",
            kept.join(" and ")
        )
    }
}

/// Fails if `content` has what `read` put in place of text that it could not show.
pub fn require_nothing_lost(before: &[u8], content: &str, target: &Target) -> Result<()> {
    ensure!(
        !content.contains(char::REPLACEMENT_CHARACTER) || !input::is_lossy(before),
        "{target} is not valid UTF-8, and the content has \u{FFFD} where its other bytes were. \
         Put the real characters there, or change the file with sed."
    );
    let marks = |text: &str| text.matches(CUT_MARK).count();
    let (text, ..) = UTF_8.decode(before);
    ensure!(
        marks(content) <= marks(&text) || text.lines().all(|line| line.chars().nth(LINE_CHARS).is_none()),
        "The content has \"{CUT_MARK}\" where {target} has the rest of a long line, which would be lost. \
         Edit only the part that you mean, or get the whole line with a command."
    );
    Ok(())
}
