//! The start of whatever a path names, for a preview.

use std::fs::{self, File};
use std::io::{self, Read};
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;

use rustix::fs::OFlags;

const MOST_BYTES: u64 = 8 * 1024;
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
    // Some of the kernel's files look ordinary and yet wait for something to happen.
    let file = File::options().read(true).custom_flags(OFlags::NONBLOCK.bits() as i32).open(path)?;
    let mut bytes = Vec::new();
    file.take(MOST_BYTES).read_to_end(&mut bytes)?;
    let (text, ..) = encoding_rs::UTF_8.decode(&bytes);
    Ok(if text.contains('\0') { Head::Binary { bytes: metadata.len() } } else { Head::Text(text.into_owned()) })
}
