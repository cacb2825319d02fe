//! Keeps the start and end of a stream in memory, and the rest in a log of limited size.

use std::fs::File;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use crate::os::spill;
use crate::tools::budget::size;

/// Past this, a log gets only the end of the stream.
pub const MOST_LOGGED_BYTES: u64 = 32 << 20;

/// The last bytes of a stream.
pub struct Tail {
    bytes: Vec<u8>,
    most: usize,
}

impl Tail {
    pub fn new(most: usize) -> Self {
        Self { bytes: Vec::new(), most }
    }

    pub fn push(&mut self, bytes: &[u8]) {
        // One more than is shown, so that a cut can be told from the start.
        let kept = self.most + 1;
        self.bytes.extend_from_slice(&bytes[bytes.len().saturating_sub(kept)..]);
        if self.bytes.len() > 2 * kept {
            self.bytes.drain(..self.bytes.len() - kept);
        }
    }

    /// From a character boundary.
    pub fn bytes(&self) -> &[u8] {
        let Some(start) = self.bytes.len().checked_sub(self.most).filter(|start| *start > 0) else {
            return &self.bytes;
        };
        &self.bytes[start + self.bytes[start..].iter().take(3).take_while(|byte| is_continuation(**byte)).count()..]
    }

    pub fn clear(&mut self) {
        self.bytes.clear();
    }
}

fn is_continuation(byte: u8) -> bool {
    byte & 0xC0 == 0x80
}

pub struct Capture {
    pim_dir: PathBuf,
    extension: &'static str,
    budget: usize,
    /// The first `budget` bytes.
    head: Vec<u8>,
    tail: Tail,
    total: u64,
    /// Begun once the stream is over its budget.
    log: Option<io::Result<(PathBuf, File)>>,
}

pub struct Captured {
    /// All of the stream, or its start and end.
    pub text: String,
    pub cut: Option<Cut>,
}

pub struct Cut {
    total: u64,
    first_omitted_line: usize,
    /// The log's path, or why there is none.
    pub log: Result<String, String>,
}

impl Capture {
    pub fn new(pim_dir: &Path, extension: &'static str, budget: usize) -> Self {
        let pim_dir = pim_dir.to_owned();
        Self { pim_dir, extension, budget, head: Vec::new(), tail: Tail::new(budget / 2), total: 0, log: None }
    }

    pub fn push(&mut self, bytes: &[u8]) {
        if self.head.len() + bytes.len() > self.budget {
            self.begin_log();
        }
        self.write_log(&bytes[..bytes.len().min(MOST_LOGGED_BYTES.saturating_sub(self.total) as usize)]);
        self.head.extend_from_slice(&bytes[..bytes.len().min(self.budget - self.head.len())]);
        self.tail.push(bytes);
        self.total += bytes.len() as u64;
    }

    fn begin_log(&mut self) {
        self.log.get_or_insert_with(|| {
            let (path, mut file) = spill::create(&self.pim_dir, "bash", self.extension)?;
            file.write_all(&self.head)?;
            Ok((path, file))
        });
    }

    fn write_log(&mut self, bytes: &[u8]) {
        if let Some(Ok((path, file))) = &mut self.log
            && let Err(error) = file.write_all(bytes)
        {
            // The disk is probably full, and the command needs the room more.
            _ = std::fs::remove_file(path);
            self.log = Some(Err(error));
        }
    }

    pub fn finish(mut self) -> Captured {
        let whole = String::from_utf8_lossy(&self.head);
        if self.log.is_none() && whole.len() <= self.budget {
            return Captured { text: whole.into_owned(), cut: None };
        }
        // A byte that is not UTF-8 takes three as text, so the cuts are made in the text.
        let half = self.budget / 2;
        let start = whole[..whole.floor_char_boundary(half)].to_owned();
        let end = String::from_utf8_lossy(self.tail.bytes()).into_owned();
        let end = &end[end.ceil_char_boundary(end.len().saturating_sub(half))..];
        let source_bytes = |text: &str| text.len() - 2 * text.matches(char::REPLACEMENT_CHARACTER).count();
        let omitted = self.total.saturating_sub((source_bytes(&start) + source_bytes(end)) as u64);

        self.begin_log();
        if self.total > MOST_LOGGED_BYTES {
            self.write_log(format!("\n[The log is full. The output ended with:]\n{end}").as_bytes());
        }
        let log =
            self.log.map(|log| log.map(|(path, _)| path.display().to_string()).map_err(|error| error.to_string()));
        let first_omitted_line = start.matches('\n').count() + 1;
        let cut = log.map(|log| Cut { total: self.total, first_omitted_line, log });
        Captured { text: format!("{start}\n[… {omitted} bytes omitted …]\n{end}"), cut }
    }
}

impl Captured {
    pub fn log_path(&self) -> Option<&str> {
        self.cut.as_ref()?.log.as_deref().ok()
    }

    /// How much there was, and how to get the rest.
    pub fn note(&self, stream: &str) -> Option<String> {
        let Cut { total, first_omitted_line, log } = self.cut.as_ref()?;
        let rest = match log {
            Ok(path) if *total > MOST_LOGGED_BYTES => {
                format!("For its first {}, read {path} with offset={first_omitted_line}.", size(MOST_LOGGED_BYTES))
            }
            Ok(path) => format!("For the rest, read {path} with offset={first_omitted_line}."),
            Err(error) => format!("The rest could not be saved ({error}); redirect it to a file to see it."),
        };
        Some(format!("Showing the start and end of {} of {stream}. {rest}", size(*total)))
    }
}
