//! The start of whatever a path names, for a preview.

use std::path::Path;
use std::{fs, io};

use crate::os::input;

const MOST_BYTES: usize = 8 * 1024;
const MOST_NAMES: usize = 1000;

#[derive(Debug, PartialEq)]
pub enum Head {
    Text(String),
    /// Names, sorted; those of folders end in `/`.
    Folder(Vec<String>),
    Binary {
        bytes: u64,
    },
    /// A pipe, socket or device, which is never opened.
    Special,
}

pub fn head(path: &Path) -> io::Result<Head> {
    let metadata = fs::metadata(path)?;
    if metadata.is_dir() {
        let name = |entry: fs::DirEntry| {
            let slash = if entry.file_type().is_ok_and(|kind| kind.is_dir()) { "/" } else { "" };
            format!("{}{slash}", entry.file_name().display())
        };
        let mut names: Vec<String> = path.read_dir()?.flatten().take(MOST_NAMES).map(name).collect();
        names.sort();
        return Ok(Head::Folder(names));
    }
    if !metadata.is_file() {
        return Ok(Head::Special);
    }
    Ok(input::decode(&input::read_start(path, MOST_BYTES)?).map_or(Head::Binary { bytes: metadata.len() }, Head::Text))
}
