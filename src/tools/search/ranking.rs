//! Gathers results from many threads, counts them all, and keeps only the best that fit in a result.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::fs::Metadata;
use std::os::unix::fs::MetadataExt;
use std::sync::{Mutex, PoisonError};

use serde_json::json;

use super::scope::Scope;
use crate::protocol::ToolOutput;
use crate::tools::budget::{RESULT_BYTES, with_notes};

/// What one file adds to the result.
pub struct Found {
    /// The greatest comes first, and among equals the first path.
    pub score: i128,
    pub path: String,
    /// Each is one result, of one or more lines.
    pub rows: Vec<String>,
    /// More than there are rows, if some could not be shown anyway.
    pub results: usize,
}

impl Found {
    pub fn file(path: String, score: i128) -> Self {
        Self { score, rows: vec![path.clone()], path, results: 1 }
    }
}

pub fn recency(metadata: &Metadata) -> i128 {
    i128::from(metadata.mtime()) * 1_000_000_000 + i128::from(metadata.mtime_nsec())
}

pub struct Ranking {
    limit: usize,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    best: BTreeMap<(Reverse<i128>, String), Vec<String>>,
    kept_rows: usize,
    kept_bytes: usize,
    files: usize,
    results: usize,
}

impl Ranking {
    pub fn new(limit: usize) -> Self {
        Self { limit, state: Mutex::default() }
    }

    /// Whether a file with this score could still be shown. If not, its rows are not worth writing.
    pub fn has_place_for(&self, score: i128) -> bool {
        let state = self.state.lock().unwrap_or_else(PoisonError::into_inner);
        let is_full = state.kept_rows >= self.limit || state.kept_bytes > RESULT_BYTES;
        !is_full || state.best.last_key_value().is_none_or(|((Reverse(worst), _), _)| score >= *worst)
    }

    pub fn add(&self, found: Found) {
        let state = &mut *self.state.lock().unwrap_or_else(PoisonError::into_inner);
        state.files += 1;
        state.results += found.results;
        state.kept_rows += found.rows.len();
        state.kept_bytes += bytes_of(&found.rows);
        // Two names that are not UTF-8 can read the same.
        state.best.entry((Reverse(found.score), found.path)).or_default().extend(found.rows);
        while let Some(worst) = state.best.last_entry() {
            let (rows, bytes) = (state.kept_rows - worst.get().len(), state.kept_bytes - bytes_of(worst.get()));
            if rows < self.limit && bytes <= RESULT_BYTES {
                break;
            }
            (state.kept_rows, state.kept_bytes) = (rows, bytes);
            worst.remove();
        }
    }

    /// `unit` names the results, and `between_files` goes before each file's rows but the first. `doubt` is said
    /// if nothing was found.
    pub fn finish(self, scope: &Scope, unit: &str, between_files: &str, doubt: Option<&str>) -> ToolOutput {
        let State { best, files, results, .. } = self.state.into_inner().unwrap_or_else(PoisonError::into_inner);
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
        if is_row_cut {
            notes.insert(0, "The match is cut, since it is longer than a result. Read the file for the rest.".into());
        }
        ToolOutput::text(with_notes(text, &notes)).with_details(json!({ "files": files }))
    }
}

fn bytes_of(rows: &[String]) -> usize {
    rows.iter().map(|row| row.len() + 1).sum()
}
