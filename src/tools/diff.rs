//! What a change did to a file, for people to see. It is bounded in size and in time.

use std::borrow::Cow;
use std::time::{Duration, Instant};

use encoding_rs::{Encoding, UTF_8};
use serde::Deserialize;
use serde_json::{Value, json};
use similar::udiff::UnifiedHunkHeader;
use similar::{Algorithm, DiffOp};

use super::budget::clip_line;
use super::card::Call;
use crate::protocol::{CardBody, FileChange, ToolCard};
use crate::render::amount;
use crate::render::diff::{counts, hunk_starts};
use crate::render::text::shared_ends;

const CONTEXT_LINES: usize = 3;
/// Between the first difference and the last. Beyond it, lines are counted but not compared.
const MOST_COMPARED_BYTES: usize = 2 << 20;
const MOST_HUNK_BYTES: usize = 64 * 1024;
/// After this the comparison settles for a coarser answer, which is still true.
const PATIENCE: Duration = Duration::from_millis(200);

pub fn compare_lines(old: &[&str], new: &[&str]) -> Vec<DiffOp> {
    similar::capture_diff_slices_deadline(Algorithm::Myers, old, new, Some(Instant::now() + PATIENCE))
}

pub fn change(path: String, before: &[u8], after: &[u8]) -> FileChange {
    let (before, after) = (readable(before), readable(after));
    let (head, tail) = shared_ends(&before, &after);
    let (gone, come) = (&before[head..before.len() - tail], &after[head..after.len() - tail]);
    if gone.len().max(come.len()) > MOST_COMPARED_BYTES {
        return FileChange { path, added: come.lines().count(), removed: gone.lines().count(), hunks: String::new() };
    }

    let old: Vec<&str> = before.split_inclusive('\n').collect();
    let new: Vec<&str> = after.split_inclusive('\n').collect();
    let mut change = FileChange { path, ..FileChange::default() };
    for group in similar::group_diff_ops(compare_lines(&old, &new), CONTEXT_LINES) {
        push_line(&mut change.hunks, "", &format!("{}\n", UnifiedHunkHeader::new(&group)));
        for (tag, old_range, new_range) in group.iter().map(DiffOp::as_tag_tuple) {
            if tag == similar::DiffTag::Equal {
                old[old_range].iter().for_each(|line| push_line(&mut change.hunks, " ", line));
                continue;
            }
            change.removed += old_range.len();
            change.added += new_range.len();
            old[old_range].iter().for_each(|line| push_line(&mut change.hunks, "-", line));
            new[new_range].iter().for_each(|line| push_line(&mut change.hunks, "+", line));
        }
    }
    change
}

/// A byte order mark stays in the text, so that its coming or going is a change.
fn readable(bytes: &[u8]) -> Cow<'_, str> {
    Encoding::for_bom(bytes).map_or(UTF_8, |(encoding, _)| encoding).decode_without_bom_handling(bytes).0
}

fn push_line(hunks: &mut String, sign: &str, line: &str) {
    if hunks.len() < MOST_HUNK_BYTES {
        let ending = if line.ends_with('\n') { "\n" } else { "\n\\ No newline at end of file\n" };
        hunks.extend([sign, &clip_line(line.strip_suffix('\n').unwrap_or(line)), ending]);
    }
}

pub fn details(changes: &[FileChange]) -> Value {
    json!({ "changes": changes })
}

/// The details of an edit, in the shape that Pi draws and that its extensions read.
pub fn edit_details(change: &FileChange) -> Value {
    let mut rows = Vec::new();
    let mut first_changed = None;
    let (mut old, mut new) = (0, 0);
    for line in change.hunks.lines() {
        if let Some(starts) = hunk_starts(line) {
            rows.extend((!rows.is_empty()).then(|| "  ...".to_owned()));
            (old, new) = starts;
        } else if let Some((sign @ (" " | "-" | "+"), text)) = line.split_at_checked(1) {
            rows.push(format!("{sign}{} {text}", if sign == "+" { new } else { old }));
            first_changed = first_changed.or((sign != " ").then_some(new));
            old += usize::from(sign != "+");
            new += usize::from(sign != "-");
        }
    }
    let FileChange { path, added, removed, hunks } = change;
    let patch = format!("--- {path}\n+++ {path}\n{hunks}");
    json!({ "diff": rows.join("\n"), "patch": patch, "firstChangedLine": first_changed, "added": added, "removed": removed })
}

/// Gives `card` the changes that the call made, with their line counts as its note.
pub fn with_changes(mut card: ToolCard, call: &Call) -> ToolCard {
    let Some(details) = call.success().map(|output| &output.details) else { return card };
    let files = Vec::deserialize(&details["changes"]).ok();
    let Some(files) = files.or_else(|| Some(vec![from_edit_details(&card.subject, details)?])) else { return card };
    let mut notes: Vec<String> = counts(&files).map(|(count, _)| count).collect();
    if files.len() > 1 {
        notes.insert(0, format!("({})", amount::count(files.len(), "file")));
    }
    card.note = notes.join(" ");
    card.body = CardBody::Changes { files };
    card
}

fn from_edit_details(path: &str, details: &Value) -> Option<FileChange> {
    let hunks = match details["patch"].as_str() {
        Some(patch) => patch.split_inclusive('\n').skip_while(|line| !line.starts_with("@@")).collect(),
        None => hunks_from_rows(details["diff"].as_str()?),
    };
    let count = |key: &str, sign: char| match details[key].as_u64() {
        Some(count) => count as usize,
        None => hunks.lines().filter(|line| line.starts_with(sign)).count(),
    };
    Some(FileChange { path: path.to_owned(), added: count("added", '+'), removed: count("removed", '-'), hunks })
}

/// Older versions of Pi kept only numbered rows, such as `+12 text`, with `...` between hunks.
fn hunks_from_rows(diff: &str) -> String {
    let parse = |row: &'_ str| {
        let (sign, rest) = row.split_at_checked(1)?;
        let (number, text) = rest.trim_start().split_once(' ')?;
        Some((number.parse::<isize>().ok()?, format!("{sign}{text}\n")))
    };
    let rows: Vec<Option<(isize, String)>> = diff.lines().map(parse).collect();
    let mut hunks = String::new();
    let mut growth = 0;
    for hunk in rows.split(Option::is_none) {
        let Some(Some((number, first))) = hunk.first() else { continue };
        let lines = || hunk.iter().flatten().map(|(_, line)| line.as_str());
        let [old_length, new_length] = ['+', '-'].map(|other| lines().filter(|line| !line.starts_with(other)).count());
        let old = if first.starts_with('+') { number - growth } else { *number };
        hunks += &format!("@@ -{old},{old_length} +{},{new_length} @@\n", old + growth);
        hunks.extend(lines());
        growth += new_length as isize - old_length as isize;
    }
    hunks
}
