//! Reading and changing a memory's files. Every change is made under one lock, and then recorded.

use std::fs::{self, File};
use std::io::ErrorKind;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use jiff::Timestamp;
use jiff::civil::Date;
use jiff::tz::TimeZone;
use serde_json::Value;

use super::entry::{self, Entry};
use super::{Store, history, manager};
use crate::config::read_text;
use crate::os::{files, input};

pub const LONG_TERM: &str = "MEMORY.md";
pub const USER: &str = "USER.md";
pub const STATE: &str = "STATE.md";
pub const REVIEW: &str = "REVIEW.md";
pub const SCRATCHPAD: &str = "SCRATCHPAD.md";
/// The files that hold lasting entries, by the names that review entries and the audit use.
pub const DURABLE: [(&str, &str); 3] = [("memory", LONG_TERM), ("user", USER), ("state", STATE)];
/// Half of what can be read back.
const MOST_FILE_BYTES: usize = 8 << 20;

/// Days are UTC's, as in pi-suite, so that both programs write the same log.
pub fn today() -> Date {
    Timestamp::now().to_zoned_datetime(TimeZone::UTC).date()
}

pub fn daily(date: Date) -> String {
    format!("daily/{date}.md")
}

pub fn stamp(session: &str) -> String {
    format!("<!-- {} [{}] -->", Timestamp::now().strftime("%F %T"), String::from_iter(session.chars().take(8)))
}

/// A missing file is empty.
pub fn read(path: &Path) -> Result<String> {
    Ok(read_text(path).with_context(|| format!("Cannot read {}", path.display()))?.unwrap_or_default())
}

pub fn write(path: &Path, content: impl AsRef<[u8]>) -> Result<()> {
    files::save(path, content.as_ref(), files::PRIVATE).with_context(|| format!("Cannot write {}", path.display()))
}

pub fn append_line(path: &Path, record: &Value) -> Result<()> {
    files::append(path, format!("{record}\n").as_bytes()).with_context(|| format!("Cannot write {}", path.display()))
}

/// The names in `folder`, sorted. A missing folder has none.
pub fn names_in(folder: &Path) -> Vec<String> {
    let found = fs::read_dir(folder).into_iter().flatten().flatten();
    let mut names: Vec<String> = found.filter_map(|entry| entry.file_name().into_string().ok()).collect();
    names.sort_unstable();
    names
}

impl Store {
    pub fn read(&self, file: &str) -> Result<String> {
        read(&self.memory.join(file))
    }

    pub fn entries(&self, file: &str) -> Result<Vec<Entry>> {
        Ok(entry::parse(&self.read(file)?))
    }

    /// The lock is the kernel's, on the folder itself, so a crash leaves none behind.
    pub fn lock(&self) -> Result<File> {
        let lock = files::create_private_dir(&self.memory).and_then(|()| File::open(&self.memory));
        lock.and_then(|folder| folder.lock().map(|()| folder))
            .with_context(|| format!("Cannot open the memory in {}", self.memory.display()))
    }

    /// Does `work` under the lock, commits it as `reason`, and gives its report.
    pub fn change(&self, reason: &str, work: impl FnOnce() -> Result<String>) -> Result<String> {
        let _lock = self.lock()?;
        let mut report = work()?;
        for problem in [history::record(self, reason), manager::mark_dirty(self)].into_iter().filter_map(Result::err) {
            report += &format!("\n\nThe change is saved, but: {problem:#}");
        }
        Ok(report)
    }

    /// Only under the lock, as are the methods below.
    pub fn save(&self, file: &str, text: &str) -> Result<()> {
        let path = self.memory.join(file);
        let before = match input::read_file(&path, input::MOST_TEXT_BYTES) {
            Err(error) if error.kind() == ErrorKind::NotFound => Vec::new(),
            bytes => bytes.with_context(|| format!("Cannot read {}", path.display()))?,
        };
        ensure!(
            !input::is_lossy(&before),
            "{} has characters that are not UTF-8, which a change would lose. Save it as UTF-8 first.",
            path.display()
        );
        ensure!(
            text.len() <= MOST_FILE_BYTES.max(before.len()),
            "{file} would pass {} MiB. Remove entries from it first.",
            MOST_FILE_BYTES >> 20
        );
        write(&path, format!("{}\n", text.trim_end()))
    }

    /// Saves the entries of `file` if `edit` changes them.
    pub fn edit<T>(&self, file: &str, edit: impl FnOnce(&mut Vec<Entry>) -> Result<T>) -> Result<T> {
        let before = self.entries(file)?;
        let mut after = before.clone();
        let outcome = edit(&mut after)?;
        if after != before {
            self.save(file, &entry::join(&after))?;
        }
        Ok(outcome)
    }

    /// Says whether `new` was not there already.
    pub fn add(&self, file: &str, new: Entry) -> Result<bool> {
        self.edit(file, |entries| {
            let is_new = !entries.contains(&new);
            entries.extend(is_new.then_some(new));
            Ok(is_new)
        })
    }

    pub fn append(&self, file: &str, text: &str, session: &str) -> Result<()> {
        let before = self.read(file)?;
        // Under another entry's head, it would expire with that entry.
        let gap = match entry::parse(&before).last() {
            None => "",
            Some(last) if last.has_head() => entry::SEPARATOR,
            Some(_) => "\n\n",
        };
        self.save(file, &format!("{}{gap}{}\n{}", before.trim_end(), stamp(session), text.trim()))
    }
}
