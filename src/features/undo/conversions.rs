//! Which files git may have stored otherwise than they are on disk. Finding out for sure costs a read for each.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use git2::{Config, Index, Repository};

use crate::os::input;

const FILE: &[u8] = b".gitattributes";
const CONVERTING: [&str; 6] = ["text", "eol", "crlf", "ident", "filter", "working-tree-encoding"];

/// How the paths that may be converted begin and end.
#[derive(Default)]
pub struct Conversions(Vec<(Vec<u8>, String)>);

impl Conversions {
    pub fn read(repository: &Repository, index: &Index, config: &Config, home: &Path) -> Self {
        if config.get_bool("core.autocrlf") == Ok(true) || config.get_str("core.autocrlf") == Ok("input") {
            return Self(vec![Default::default()]);
        }
        let (mut found, top) = (Self::default(), repository.workdir().unwrap_or(repository.path()));
        let own = config.get_path("core.attributesFile").unwrap_or_else(|_| home.join(".config/git/attributes"));
        for file in [own, repository.commondir().join("info/attributes")] {
            found.add(b"", &file);
        }
        for entry in index.iter() {
            if let Some(folder) = entry.path.strip_suffix(FILE) {
                found.add(folder, &top.join(OsStr::from_bytes(&entry.path)));
            }
        }
        found
    }

    fn add(&mut self, folder: &[u8], file: &Path) {
        let bytes = input::read_start(file, input::MOST_TEXT_BYTES).unwrap_or_default();
        for line in String::from_utf8_lossy(&bytes).lines() {
            let mut words = line.split_whitespace();
            let Some(pattern) = words.next().filter(|pattern| !pattern.starts_with('#')) else { continue };
            if words.any(|word| CONVERTING.contains(&word.split('=').next().unwrap_or(word))) {
                // A macro, or a pattern in quotes, could stand for any file.
                let end =
                    pattern.rsplit(['*', '?', ']', '/', '\\']).next().filter(|_| !pattern.starts_with(['[', '"']));
                self.0.push((folder.to_owned(), end.unwrap_or_default().to_owned()));
            }
        }
    }

    pub fn may_apply(&self, path: &[u8]) -> bool {
        let ends_with = |end: &str| path[path.len().saturating_sub(end.len())..].eq_ignore_ascii_case(end.as_bytes());
        self.0.iter().any(|(folder, end)| ends_with(end) && path.starts_with(folder))
    }
}
