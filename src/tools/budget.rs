//! How much a result may hold, and the words for amounts.

use std::borrow::Cow;
use std::path::Path;

use crate::os::spill;
use crate::render::amount;

/// The most text in one result, before its closing note.
pub const RESULT_BYTES: usize = 32 * 1024;
/// The most of one line that is shown.
pub const LINE_CHARS: usize = 2000;
/// Stands for the rest of a longer one.
pub const CUT_MARK: &str = "… [line cut at 2000 characters]";
/// The most places that a message names.
pub const MOST_LISTED: usize = 8;

/// `line`, cut at [`LINE_CHARS`] with a mark that says so.
pub fn clip_line(line: &str) -> Cow<'_, str> {
    match line.char_indices().nth(LINE_CHARS) {
        Some((end, _)) => format!("{}{CUT_MARK}", &line[..end]).into(),
        None => line.into(),
    }
}

/// How to get the rest, if a line of `text` was cut.
pub fn cut_note(text: &str) -> Option<String> {
    let is_cut = |line: &str| line.len() > LINE_CHARS && line.ends_with(CUT_MARK);
    text.lines().any(is_cut).then(|| "For the whole of a cut line N, use a command such as sed -n Np.".into())
}

/// `text`, with `notes` as one bracketed line after it.
pub fn with_notes(mut text: String, notes: &[String]) -> String {
    if !notes.is_empty() {
        text.truncate(text.trim_end_matches('\n').len());
        let gap = if text.is_empty() { "" } else { "\n\n" };
        text += &format!("{gap}[{}]", notes.join(" "));
    }
    text
}

/// `text` if it fits a result. Otherwise its start, and where to read the rest: a spill file `<kind>-….<extension>`.
pub fn fit(text: &str, pim_dir: &Path, kind: &str, extension: &str) -> String {
    if text.len() <= RESULT_BYTES {
        return text.to_owned();
    }
    let start = &text[..text.floor_char_boundary(RESULT_BYTES)];
    let rest = match spill::save(pim_dir, kind, extension, text.as_bytes()) {
        Ok(path) => format!("For the rest, read {} with offset={}.", path.display(), start.matches('\n').count() + 1),
        Err(error) => format!("The rest could not be saved ({error})."),
    };
    with_notes(
        start.to_owned(),
        &[format!("Showing {} of {}. {rest}", size(start.len() as u64), size(text.len() as u64))],
    )
}

/// `512 bytes`, `1.5 MiB`.
pub fn size(bytes: u64) -> String {
    match [("GiB", 30), ("MiB", 20), ("KiB", 10)].into_iter().find(|(_, shift)| bytes >> shift > 0) {
        Some((unit, shift)) => format!("{:.1} {unit}", bytes as f64 / f64::from(1 << shift)),
        None => amount::count(bytes as usize, "byte"),
    }
}

/// `3, 9, 20 and more`.
pub fn listed(items: impl IntoIterator<Item = impl ToString>) -> String {
    let mut items = items.into_iter();
    let first: Vec<String> = items.by_ref().take(MOST_LISTED).map(|item| item.to_string()).collect();
    first.join(", ") + if items.next().is_some() { " and more" } else { "" }
}
