//! A session as a file to keep or pass on.

mod card;
mod page;

use std::fs::{self, Permissions};
use std::io;
use std::os::unix::fs::{FileExt, MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

pub use self::page::html;
use super::{Session, line};
use crate::os::files::{PRIVATE, write_atomic};
use crate::os::input;
use crate::protocol::{SessionHeader, ToolCall, ToolCard, ToolOutput, now_iso};

/// Says how a call looks.
pub type Cards<'a> = &'a dyn Fn(&ToolCall, Option<&ToolOutput>) -> ToolCard;

/// The current branch as a session file that pim and Pi can open or import.
pub fn jsonl(session: &mut Session) -> Result<Vec<u8>> {
    let mut bytes = line::of(&SessionHeader { timestamp: now_iso(), parent_session: None, ..session.header.clone() })?;
    session.copy_branch(session.leaf, |_| true, &mut bytes)?;
    Ok(bytes)
}

/// Writes [`jsonl`] if `path` ends in `.jsonl`, else [`html`]. A folder, or `cwd` for no path, gets a default name.
pub fn write(session: &mut Session, path: Option<PathBuf>, cwd: &Path, cards: Cards) -> Result<PathBuf> {
    let has_messages = (0..session.index.len()).any(|at| session.index[at].kind.is_message());
    ensure!(has_messages, "Nothing to export yet. Send a message first.");
    let mut path = cwd.join(path.unwrap_or_default());
    if path.is_dir() {
        let id = session.header.id.replace(|c: char| !c.is_ascii_alphanumeric(), "-");
        let stem = session.path().and_then(Path::file_stem).map_or(id, |stem| stem.to_string_lossy().into_owned());
        path.push(format!("pim-session-{stem}.html"));
    }
    let existing = fs::metadata(&path).ok();
    let own = session.path().and_then(|own| fs::metadata(own).ok());
    let is_own = existing.as_ref().zip(own).is_some_and(|(a, b)| (a.dev(), a.ino()) == (b.dev(), b.ino()));
    ensure!(!is_own, "{} is the session's own file. Export to another path.", path.display());
    ensure!(
        existing.as_ref().is_none_or(fs::Metadata::is_file),
        "{} is not a regular file. Export to one.",
        path.display()
    );

    let is_jsonl = path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("jsonl"));
    let bytes = if is_jsonl { jsonl(session)? } else { html(session, cards).into_bytes() };
    if let Some(existing) = existing {
        let is_earlier = if is_jsonl { is_start_of(&bytes, &path) } else { is_page(&path, existing.len()) };
        ensure!(
            existing.len() == 0 || is_earlier.unwrap_or(false),
            "{} exists, and is not an earlier export. Delete it, or export to another path.",
            path.display()
        );
        // A file that is replaced keeps its mode.
        fs::set_permissions(&path, Permissions::from_mode(existing.mode() & PRIVATE))
            .with_context(|| format!("Cannot make {} private", path.display()))?;
    }
    let written = path.parent().map_or(Ok(()), fs::create_dir_all).and_then(|()| write_atomic(&path, &bytes, PRIVATE));
    written.with_context(|| format!("Cannot export to {}", path.display()))?;
    Ok(path)
}

fn is_page(path: &Path, length: u64) -> io::Result<bool> {
    let mut end = [0; page::ENDING.len()];
    input::open(path)?.read_exact_at(&mut end, length.saturating_sub(page::ENDING.len() as u64))?;
    Ok(end == page::ENDING.as_bytes())
}

/// An export is a session like any other, and may have been continued. So it can go only if `new` has all its entries.
fn is_start_of(new: &[u8], path: &Path) -> io::Result<bool> {
    let entries = |bytes: &[u8]| memchr::memchr(b'\n', bytes).map_or(bytes.len(), |end| end + 1);
    let old = input::read_file(path, new.len())?;
    let old = &old[entries(&old)..];
    Ok(!old.is_empty() && new[entries(new)..].starts_with(old))
}
