//! Generated and damaged patches, against files whose lines repeat and look like a patch's own.

use proptest::collection::vec;
use proptest::prelude::*;

use super::chunks::apply;
use super::parse::{Operation, Role, parse};
use crate::mutation::{mutated_text, one_of};
use crate::tools::disk::TextFile;
use crate::tools::typography::to_plain;

const LINES: &[&str] = &[
    "",
    "",
    "a",
    "b",
    "c",
    "d",
    "é語",
    "a ",
    "  a",
    "  e",
    "\tf",
    " ",
    "}",
    "g:",
    "“h”",
    "@@",
    "@@ a",
    "+i",
    "-j",
    "-- k",
    "++ l",
    "*** End Patch",
    "*** End of File",
];
const PIECES: &[&str] = &[
    "\n",
    "\n\n",
    "\r",
    "\n@@",
    "\n@@ a",
    "\n@@ g:\n",
    "\n+",
    "\n-",
    "\n ",
    "\n*** End of File\n",
    "\n*** Move to: g\n",
    "\n*** Add File: g\n",
    "\n*** Update File: f\n",
    "\t",
    "\u{a0}",
    "\u{feff}",
    "語",
];

/// A file, what it is to become, and a patch as `diff` would make it.
#[derive(Clone, Debug)]
struct Change {
    before: String,
    after: String,
    patch: String,
}

fn change() -> impl Strategy<Value = Change> {
    let rows = vec((one_of(&[" ", " ", " ", "-", "+"]), one_of(LINES)), 1..16);
    (rows, 1..4_usize, one_of(&["\n", "\r\n"]), any::<bool>()).prop_map(|(mut rows, context, ending, marks_end)| {
        rows.push(("+".into(), "new".into()));
        let middle = rows.len() / 2;
        rows.rotate_right(middle);
        let side = |other: &str| {
            rows.iter().filter(|(sign, _)| sign != other).map(|(_, text)| format!("{text}{ending}")).collect()
        };
        let is_shown =
            |at: usize| rows.iter().take(at + context + 1).skip(at.saturating_sub(context)).any(|row| row.0 != " ");
        let mut patch = "*** Begin Patch\n*** Update File: f\n".to_owned();
        for (at, (sign, text)) in rows.iter().enumerate().filter(|(at, _)| is_shown(*at)) {
            let opening = if at == 0 || !is_shown(at - 1) { "@@\n" } else { "" };
            let end = if marks_end && at + 1 == rows.len() { "*** End of File\n" } else { "" };
            patch += &format!("{opening}{sign}{text}\n{end}");
        }
        Change { before: side("+"), after: side("-"), patch: patch + "*** End Patch" }
    })
}

proptest! {
    #[test]
    fn a_true_patch_gives_the_new_file_unless_it_is_ambiguous(Change { before, after, patch } in change()) {
        let operations = parse(&patch).map_err(|error| TestCaseError::fail(error.to_string()))?;
        let [Operation::Update { chunks, .. }] = &operations[..] else { panic!("{operations:?}") };
        match apply(&TextFile::new(&before), chunks) {
            // An empty file has no line ending to go by.
            Ok(patched) if before.is_empty() => prop_assert_eq!(patched.content, after.replace('\r', "")),
            Ok(patched) => prop_assert_eq!((patched.content, patched.is_inexact), (after, false)),
            Err(error) => prop_assert!(error.to_string().contains("several places"), "{error}"),
        }
    }

    #[test]
    fn a_damaged_patch_is_refused_or_changes_only_the_lines_that_it_marks(
        (before, patch) in change().prop_flat_map(|change| {
            (mutated_text(Just(change.before), &["\n", "\r", " ", "a\n"]), mutated_text(Just(change.patch), PIECES))
        }),
    ) {
        let operations = match parse(&patch) {
            Ok(operations) => operations,
            Err(error) => {
                prop_assert!(error.to_string().starts_with("Invalid patch"), "{error}");
                return Ok(());
            }
        };
        for operation in operations {
            let Operation::Update { chunks, .. } = operation else { continue };
            let Ok(patched) = apply(&TextFile::new(&before), &chunks) else { continue };
            let marked = |role| {
                chunks.iter().flat_map(|chunk| &chunk.lines).filter(move |line| line.0 == role).map(|line| line.1)
            };
            let (old, new) = (TextFile::new(&before).text, TextFile::new(&patched.content).text);
            let gained = sorted_texts(new.lines().chain(marked(Role::Removed)));
            prop_assert_eq!(gained, sorted_texts(old.lines().chain(marked(Role::Added))), "{:?}", patched.content);
        }
    }
}

/// The lines that have text, without what a loose match may overlook.
fn sorted_texts<'a>(lines: impl Iterator<Item = &'a str>) -> Vec<String> {
    let texts = lines.map(|line| to_plain(line.trim_matches(|c: char| c.is_whitespace() || c == '\u{feff}')));
    let mut texts = Vec::from_iter(texts.filter(|text| !text.is_empty()));
    texts.sort();
    texts
}
