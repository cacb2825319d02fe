//! Takes one page of numbered lines from a file of any size, in constant memory.

use std::io::Read;

use anyhow::Result;
use tokio_util::sync::CancellationToken;

use crate::tools::budget::{LINE_CHARS, RESULT_BYTES, clip_line};
use crate::tools::stop_if_cancelled;

const CHUNK_BYTES: usize = 64 * 1024;
/// How far past the start of the page the lines are counted. The total is not worth reading gigabytes for.
const MOST_SCANNED_BYTES: usize = 64 << 20;
/// Enough of a line to tell that it must be clipped.
const KEPT_LINE_BYTES: usize = (LINE_CHARS + 2) * 4;

#[derive(Default)]
pub struct Page {
    pub text: String,
    pub shown_lines: usize,
    /// Unknown if the file goes on for too long.
    pub total_lines: Option<usize>,
    pub has_invalid_bytes: bool,
}

impl Page {
    pub fn read(mut source: impl Read, first: usize, limit: usize, cancel: &CancellationToken) -> Result<Self> {
        let mut lines = Lines { page: Self::default(), first, room: limit, number: 1, line: String::new() };
        let mut decoder = encoding_rs::UTF_8.new_decoder();
        let mut bytes = vec![0; CHUNK_BYTES];
        let mut text = String::with_capacity(decoder.max_utf8_buffer_length(CHUNK_BYTES + 4).unwrap_or_default());
        let (mut scanned, mut had_errors, mut is_mid_line, mut is_at_end) = (0, false, false, false);
        while !is_at_end && scanned <= MOST_SCANNED_BYTES {
            stop_if_cancelled(cancel)?;
            let count = source.read(&mut bytes)?;
            is_at_end = count == 0;
            text.clear();
            had_errors |= decoder.decode_to_string(&bytes[..count], &mut text, is_at_end).2;
            is_mid_line = text.bytes().last().map_or(is_mid_line, |last| last != b'\n');
            lines.feed(&text);
            if lines.number >= first {
                scanned += count;
            }
        }
        if is_mid_line {
            lines.feed("\n");
        }
        let has_invalid_bytes = had_errors && lines.page.text.contains(char::REPLACEMENT_CHARACTER);
        Ok(Self { total_lines: is_at_end.then_some(lines.number - 1), has_invalid_bytes, ..lines.page })
    }
}

struct Lines {
    page: Page,
    first: usize,
    /// How many more lines the page may take.
    room: usize,
    /// The line being read, and as much of it as is kept.
    number: usize,
    line: String,
}

impl Lines {
    fn feed(&mut self, text: &str) {
        let breaks = memchr::memchr_iter(b'\n', text.as_bytes()).count();
        if self.room == 0 || self.number + breaks < self.first {
            self.number += breaks;
            return;
        }
        for piece in text.split_inclusive('\n') {
            let ends_line = piece.ends_with('\n');
            if self.room > 0 && self.number >= self.first {
                self.line += &piece[..piece.floor_char_boundary(KEPT_LINE_BYTES - self.line.len())];
                if ends_line {
                    self.show_line();
                }
            }
            self.number += usize::from(ends_line);
        }
    }

    fn show_line(&mut self) {
        let gap = if self.page.shown_lines == 0 { "" } else { "\n" };
        let row = format!("{gap}{}:{}", self.number, clip_line(self.line.lines().next().unwrap_or_default()));
        self.line.clear();
        if self.page.text.len() + row.len() > RESULT_BYTES {
            self.room = 0;
        } else {
            self.page.text += &row;
            self.page.shown_lines += 1;
            self.room -= 1;
        }
    }
}
