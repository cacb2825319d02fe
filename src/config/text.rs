//! Reads the small text files that configure a session.

use std::fmt::Display;
use std::io::{self, ErrorKind};
use std::path::Path;

use crate::os::input;

/// The text of `path` with `\n` for line ends, or `None` if there is no such file.
pub fn read_text(path: &Path) -> io::Result<Option<String>> {
    match input::read_text(path) {
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => Ok(None),
        text => text.map(Some),
    }
}

/// A warning, if `text` lost characters when it was read from `path`. A file may also hold U+FFFD as such.
pub fn misread(path: &Path, text: &str) -> Option<String> {
    let is_intact = || input::read_file(path, input::MOST_TEXT_BYTES).is_ok_and(|bytes| !input::is_lossy(&bytes));
    (text.contains(char::REPLACEMENT_CHARACTER) && !is_intact()).then(|| save_as_utf8(path.display()))
}

/// The words of that warning.
pub fn save_as_utf8(name: impl Display) -> String {
    format!("{name} has characters that are not UTF-8. Save it as UTF-8.")
}
