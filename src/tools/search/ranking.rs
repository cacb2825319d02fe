//! Gathers results from many threads, counts them all, and keeps only the best that fit in a result.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::sync::atomic::{AtomicI64, AtomicUsize, Ordering::Relaxed};
use std::sync::{Mutex, PoisonError};

use rustix::fs::Stat;
use serde_json::json;

use super::scope::Scope;
use crate::os::Locked;
use crate::protocol::ToolOutput;
use crate::tools::budget::{RESULT_BYTES, cut_note, with_notes};

/// Nanoseconds since 1970, as far as they fit.
pub fn recency(stat: &Stat) -> i64 {
    let nanoseconds = i128::from(stat.st_mtime) * 1_000_000_000 + i128::from(stat.st_mtime_nsec);
    nanoseconds.clamp(i64::MIN.into(), i64::MAX.into()) as i64
}

pub struct Ranking {
    limit: usize,
    state: Mutex<State>,
    /// The score that a file needs to be shown. Most fall short, and they never take the lock.
    floor: AtomicI64,
    files: AtomicUsize,
    results: AtomicUsize,
}

#[derive(Default)]
struct State {
    best: BTreeMap<(Reverse<i64>, String), Vec<String>>,
    kept_rows: usize,
    kept_bytes: usize,
}

impl Ranking {
    pub fn new(limit: usize) -> Self {
        Self { limit, state: Mutex::default(), floor: i64::MIN.into(), files: 0.into(), results: 0.into() }
    }

    /// Whether a file with this score could still be shown. If not, its rows are not worth writing.
    pub fn has_place_for(&self, score: i64) -> bool {
        score >= self.floor.load(Relaxed)
    }

    /// Counts a file. If it could be shown, `rows` is asked for its path and its results, of one or more lines each.
    /// The greatest score comes first, and among equals the first path.
    pub fn add(&self, score: i64, results: usize, rows: impl FnOnce() -> (String, Vec<String>)) {
        self.files.fetch_add(1, Relaxed);
        self.results.fetch_add(results, Relaxed);
        if !self.has_place_for(score) {
            return;
        }
        let (path, rows) = rows();
        let state = &mut *self.state.locked();
        state.kept_rows += rows.len();
        state.kept_bytes += bytes_of(&rows);
        // Two names that are not UTF-8 can read the same.
        state.best.entry((Reverse(score), path)).or_default().extend(rows);
        while let Some(worst) = state.best.last_entry() {
            let (rows, bytes) = (state.kept_rows - worst.get().len(), state.kept_bytes - bytes_of(worst.get()));
            if rows < self.limit && bytes <= RESULT_BYTES {
                break;
            }
            (state.kept_rows, state.kept_bytes) = (rows, bytes);
            worst.remove();
        }
        let is_full = state.kept_rows >= self.limit || state.kept_bytes > RESULT_BYTES;
        if let Some(((Reverse(worst), _), _)) = state.best.last_key_value().filter(|_| is_full) {
            self.floor.store(*worst, Relaxed);
        }
    }

    /// `unit` names the results, and `between_files` goes before each file's rows but the first. `doubt` is said
    /// if nothing was found.
    pub fn finish(self, scope: &Scope, unit: &str, between_files: &str, doubt: Option<&str>) -> ToolOutput {
        let State { best, .. } = self.state.into_inner().unwrap_or_else(PoisonError::into_inner);
        let (files, results) = (self.files.into_inner(), self.results.into_inner());
        let mut text = String::new();
        let mut shown = 0;
        let mut is_row_cut = false;
        for (index, row) in best.values().flat_map(|rows| rows.iter().enumerate()).take(self.limit) {
            if shown == 0 {
                text += &row[..row.floor_char_boundary(RESULT_BYTES)];
                is_row_cut = row.len() > text.len();
            } else if text.len() + between_files.len() + row.len() < RESULT_BYTES {
                text.extend(["\n", if index == 0 { between_files } else { "" }, row]);
            } else {
                break;
            }
            shown += 1;
        }
        let mut notes = scope.notes(files == 0);
        if files == 0 {
            text += "No matches.";
            notes.splice(..0, doubt.map(String::from));
        } else if shown < results {
            notes.insert(
                0,
                format!("Showing {shown} of {results} {unit}. Narrow the pattern or the path for the rest."),
            );
        }
        notes.extend(cut_note(&text));
        notes.extend(text.contains('\r').then(|| r"A row holds carriage returns (\r), which end no line.".into()));
        if is_row_cut {
            notes.insert(0, "The match is cut, since it is longer than a result. Read the file for the rest.".into());
        }
        ToolOutput::text(with_notes(text, &notes)).with_details(json!({ "files": files }))
    }
}

fn bytes_of(rows: &[String]) -> usize {
    rows.iter().map(|row| row.len() + 1).sum()
}
