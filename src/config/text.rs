//! Reads the small text files that configure a session.

use std::fs;
use std::io::{self, ErrorKind};
use std::path::Path;

const MOST_MEGABYTES: u64 = 16;

/// The text of `path` with `\n` for line ends, or `None` if there is no such file.
pub fn read_text(path: &Path) -> io::Result<Option<String>> {
    let found = match fs::metadata(path) {
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => return Ok(None),
        found => found?,
    };
    // Opening a pipe would wait for ever.
    if !found.is_file() {
        return Err(io::Error::other("it is not a regular file"));
    }
    if found.len() > MOST_MEGABYTES << 20 {
        return Err(io::Error::other(format!("it is larger than {MOST_MEGABYTES} MB")));
    }
    let bytes = fs::read(path)?;
    let (text, ..) = encoding_rs::UTF_8.decode(&bytes);
    if text.contains('\0') {
        return Err(io::Error::new(ErrorKind::InvalidData, "it is not UTF-8 text; save it as UTF-8"));
    }
    Ok(Some(text.replace("\r\n", "\n").replace('\r', "\n")))
}

/// A warning, if some of `text` could not be decoded.
pub fn misread(path: &Path, text: &str) -> Option<String> {
    let warning = || format!("{} has characters that are not UTF-8. Save it as UTF-8.", path.display());
    text.contains(char::REPLACEMENT_CHARACTER).then(warning)
}
