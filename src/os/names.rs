//! File names that cannot be typed as they are stored: with accents as separate characters (NFD, as macOS saves them),
//! with control characters, or with bytes that are not UTF-8.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use unicode_normalization::UnicodeNormalization;

/// How many of a folder's names are looked at.
const MOST_SIBLINGS: usize = 100_000;

/// A name that stays on its line and cannot steer a terminal, and that [`on_disk`] takes back.
pub fn shown(name: impl AsRef<OsStr>) -> String {
    let mut text = String::new();
    for chunk in name.as_ref().as_bytes().utf8_chunks() {
        for character in chunk.valid().chars() {
            if character.is_control() { text.extend(character.escape_default()) } else { text.push(character) }
        }
        text.extend(chunk.invalid().escape_ascii().map(char::from));
    }
    text
}

/// `text` as a keyboard gives it: each letter and its accents as one character (NFC).
pub fn composed(text: &str) -> String {
    text.nfc().collect()
}

/// `text` with accents as characters of their own (NFD).
pub fn decomposed(text: &str) -> String {
    text.nfd().collect()
}

/// The absolute `path`, with each missing name replaced by the one name in its folder that looks the same.
pub fn on_disk(path: PathBuf) -> PathBuf {
    let is_missing = |path: &Path| path.symlink_metadata().is_err();
    if !may_stand_for_another(path.as_os_str()) || !is_missing(&path) {
        return path;
    }
    let mut found = PathBuf::new();
    for name in &path {
        let twin = (may_stand_for_another(name) && is_missing(&found.join(name))).then(|| twin_in(&found, name));
        found.push(twin.flatten().as_deref().unwrap_or(name));
    }
    found
}

fn may_stand_for_another(name: &OsStr) -> bool {
    name.to_str().is_some_and(|name| {
        name.contains(['\\', char::REPLACEMENT_CHARACTER]) || !name.is_ascii() && composed(name) != decomposed(name)
    })
}

fn twin_in(folder: &Path, name: &OsStr) -> Option<OsString> {
    let wanted = composed(&shown(name));
    let siblings = folder.read_dir().ok()?.flatten().take(MOST_SIBLINGS).map(|entry| entry.file_name());
    // A command's output has U+FFFD for the bytes that `shown` spells out.
    let looks_the_same =
        |other: &OsString| composed(&shown(other)) == wanted || composed(&other.to_string_lossy()) == wanted;
    let mut twins = siblings.filter(looks_the_same);
    twins.next().filter(|_| twins.next().is_none())
}
