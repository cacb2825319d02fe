//! A file's text as a model sees it, and changes to that text put back without touching any other byte.

use std::ops::Range;

use anyhow::{Result, bail};
use encoding_rs::{Encoding, UTF_8};

use super::{Target, require_text};
use crate::render::text::{line_number, shared_ends};

pub struct TextFile<'a> {
    original: &'a str,
    /// With no byte order mark, and LF for each CRLF.
    pub text: String,
    bom_length: usize,
    /// Where in `text` the line breaks are that were CRLF.
    crlf_breaks: Vec<usize>,
}

/// Replaces part of [`TextFile::text`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Splice {
    pub range: Range<usize>,
    pub text: String,
}

impl<'a> TextFile<'a> {
    pub fn decode(bytes: &'a [u8], target: &Target) -> Result<Self> {
        require_text(bytes, target)?;
        let error = match std::str::from_utf8(bytes) {
            Ok(original) => return Ok(Self::new(original)),
            Err(error) => error,
        };
        let cause = match Encoding::for_bom(bytes) {
            Some((encoding, _)) if encoding != UTF_8 => format!("is in {}", encoding.name()),
            _ => {
                let line = line_number(bytes, error.valid_up_to());
                format!("is not valid UTF-8 (first on line {line}); it may be Latin-1, Shift-JIS or the like")
            }
        };
        bail!("{target} {cause}. Editing it as UTF-8 would damage it. Use sed, or iconv there and back.")
    }

    pub fn new(original: &'a str) -> Self {
        let body = original.strip_prefix('\u{FEFF}').unwrap_or(original);
        let crlf_breaks = body.match_indices("\r\n").enumerate().map(|(dropped, (at, _))| at - dropped).collect();
        Self { original, text: body.replace("\r\n", "\n"), bom_length: original.len() - body.len(), crlf_breaks }
    }

    /// The file after `splices`, which are in order and apart. A new line ends as the line it goes into does.
    pub fn spliced(&self, splices: &[Splice]) -> String {
        let mut result = String::with_capacity(self.original.len());
        let mut copied = 0;
        for Splice { range, text } in splices {
            // What the old and the new text share at their ends keeps its own line endings.
            let (head, tail) = shared_ends(&self.text[range.clone()], text);
            let (start, text) = (range.start + head, &text[head..text.len() - tail]);
            result += &self.original[copied..self.in_original(start)];
            if text.contains('\n') {
                result += &text.replace('\n', self.line_ending_at(start));
            } else {
                result += text;
            }
            copied = self.in_original(range.end - tail);
        }
        result + &self.original[copied..]
    }

    pub fn line_ending_at(&self, position: usize) -> &'static str {
        if self.crlf_breaks.is_empty() {
            return "\n";
        }
        let nearest = self.text[position..].find('\n').map(|ahead| position + ahead).or_else(|| self.text.rfind('\n'));
        if nearest.is_some_and(|at| self.crlf_breaks.binary_search(&at).is_ok()) { "\r\n" } else { "\n" }
    }

    fn in_original(&self, position: usize) -> usize {
        self.bom_length + position + self.crlf_breaks.partition_point(|at| *at < position)
    }
}
