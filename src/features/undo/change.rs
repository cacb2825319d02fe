//! What is at a path, and how that changed.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};

use git2::Oid;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum State {
    Absent,
    Folder {
        mode: u32,
    },
    File {
        blob: Blob,
        mode: u32,
    },
    Link {
        blob: Blob,
    },
    /// Something is there, of which there is no copy.
    Unsaved,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Blob {
    #[serde(with = "hex")]
    pub id: Oid,
    pub size: u32,
}

impl State {
    pub fn blob(self) -> Option<Blob> {
        match self {
            Self::File { blob, .. } | Self::Link { blob } => Some(blob),
            _ => None,
        }
    }

    pub fn is_folder(self) -> bool {
        matches!(self, Self::Folder { .. })
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Change {
    /// Absolute, with no link among its folders.
    #[serde(with = "escaped")]
    pub path: PathBuf,
    pub before: State,
    pub after: State,
}

impl Change {
    pub fn reversed(&self) -> Self {
        Self { path: self.path.clone(), before: self.after, after: self.before }
    }

    pub fn is_saved(&self) -> bool {
        self.before != State::Unsaved && self.after != State::Unsaved
    }
}

/// Each path's changes in order, with those joined that nobody else came between.
pub fn by_path(changes: impl IntoIterator<Item = Change>) -> BTreeMap<PathBuf, Vec<Change>> {
    let mut paths: BTreeMap<PathBuf, Vec<Change>> = BTreeMap::new();
    for change in changes {
        let chain = paths.entry(change.path.clone()).or_default();
        match chain.last_mut() {
            Some(last) if *last == change => {}
            Some(last) if last.after == change.before && last.is_saved() && change.is_saved() => {
                last.after = change.after;
                chain.pop_if(|last| last.before == last.after);
            }
            _ => chain.push(change),
        }
    }
    paths.retain(|_, chain| !chain.is_empty());
    paths
}

mod hex {
    use super::*;

    pub fn serialize<S: Serializer>(id: &Oid, to: S) -> Result<S::Ok, S::Error> {
        to.collect_str(id)
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(from: D) -> Result<Oid, D::Error> {
        String::deserialize(from)?.parse().map_err(serde::de::Error::custom)
    }
}

/// A name need not be UTF-8.
mod escaped {
    use percent_encoding::{AsciiSet, CONTROLS, percent_decode_str, percent_encode};

    use super::*;

    const ESCAPED: &AsciiSet = &CONTROLS.add(b'%');

    pub fn serialize<S: Serializer>(path: &Path, to: S) -> Result<S::Ok, S::Error> {
        to.collect_str(&percent_encode(path.as_os_str().as_bytes(), ESCAPED))
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(from: D) -> Result<PathBuf, D::Error> {
        Ok(OsString::from_vec(percent_decode_str(&String::deserialize(from)?).collect()).into())
    }
}
