//! The files that `@` offers.
//!
//! [`FileIndex::scan`] lists a folder once, into one sorted string; [`FileIndex::search`] ranks it. Both block, so a
//! front end calls them on another thread and keeps the old index until a new one is ready. Git is read through
//! libgit2, which runs none of a repository's hooks, filters or monitors.

mod browse;
mod head;
mod scan;
mod search;
#[cfg(test)]
mod tests;

use std::ops::Range;

pub use browse::{browse, is_outside};
pub use head::{Head, head};

/// Paths relative to a folder, sorted. Folders end in `/`.
#[derive(Clone, Debug, Default)]
pub struct FileIndex {
    text: String,
    entries: Vec<Entry>,
    /// The folder holds more than the limit, so its deepest levels are left out.
    pub partial: bool,
}

#[derive(Clone, Copy, Debug)]
struct Entry {
    start: u32,
    length: u16,
    /// One bit for each letter in the path, which rules out most paths without reading them.
    letters: u32,
    change: Option<Change>,
}

/// How a file differs from the last commit.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Change {
    Modified,
    New,
}

/// The best few paths for a query, the best first.
#[derive(Clone, Debug, Default)]
pub struct Found {
    pub hits: Vec<Hit>,
    /// How many matched in all.
    pub count: usize,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Hit {
    pub path: String,
    /// The bytes of `path` that the query matched.
    pub matched: Vec<Range<usize>>,
    pub change: Option<Change>,
}

impl FileIndex {
    fn path(&self, entry: &Entry) -> &str {
        &self.text[entry.start as usize..][..usize::from(entry.length)]
    }

    fn push(&mut self, path: &str, is_folder: bool) {
        let start = self.text.len();
        self.text.push_str(path);
        self.text.extend(is_folder.then_some('/'));
        let length = (self.text.len() - start) as u16;
        // Accents are ignored in matching, so a path with any could match any letter.
        let letters = if path.is_ascii() { letters_of(path) } else { u32::MAX };
        self.entries.push(Entry { start: start as u32, length, letters, change: None });
    }

    fn sort(&mut self) {
        let mut entries = std::mem::take(&mut self.entries);
        entries.sort_unstable_by(|a, b| self.path(a).cmp(self.path(b)));
        entries.dedup_by(|a, b| self.path(a) == self.path(b));
        entries.shrink_to_fit();
        self.text.shrink_to_fit();
        self.entries = entries;
    }

    fn position(&self, path: &str) -> Option<usize> {
        self.entries.binary_search_by(|entry| self.path(entry).cmp(path)).ok()
    }
}

fn letters_of(text: &str) -> u32 {
    let letters = text.bytes().filter(u8::is_ascii_alphabetic);
    letters.fold(0, |bits, letter| bits | 1 << (letter.to_ascii_lowercase() - b'a'))
}

/// Where the last part of `path` starts. A folder's closing `/` belongs to its name.
pub fn name_start(path: &str) -> usize {
    path.strip_suffix('/').unwrap_or(path).rfind('/').map_or(0, |slash| slash + 1)
}

fn shifted(ranges: Vec<Range<usize>>, by: usize) -> Vec<Range<usize>> {
    ranges.into_iter().map(|range| range.start + by..range.end + by).collect()
}
