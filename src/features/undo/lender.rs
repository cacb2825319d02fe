//! What a repository already has need not be copied until it changes. The repository is only read.

use std::ffi::OsString;
use std::fs;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use git2::{AttrCheckFlags, Odb, Repository};

use super::change::{Blob, State};
use super::prune::LENT;
use super::store::{MOST_FILE_BYTES, name_for};
use super::tree::{Known, stamp};
use crate::os::files;

/// Git packs its loose objects before there are this many.
const MOST_LINKED: usize = 10_000;
const KIND: u32 = 0o170_000;

/// The repository's objects. They are hard-linked into the store, which takes no room and outlasts `rm -rf .git`.
pub fn objects(repository: &Repository, store: &Path) -> Result<Odb<'static>> {
    let own = repository.commondir().join("objects");
    let linked = store.join(LENT).join(name_for(own.as_os_str().as_bytes()));
    files::create_private_dir(&linked.join("pack"))?;
    let names = |folder: &Path| fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.file_name());
    let folders = ["pack".into()].into_iter().chain(names(&own).filter(|name| name.len() == 2));
    let all = folders.flat_map(|folder: OsString| {
        _ = fs::create_dir(linked.join(&folder));
        names(&own.join(&folder)).map(move |name| Path::new(&folder).join(name))
    });
    for object in all.take(MOST_LINKED) {
        // On another file system there is only the repository's own.
        _ = fs::hard_link(own.join(&object), linked.join(&object));
    }
    let objects = Odb::new()?;
    for folder in [own, linked] {
        objects.add_disk_alternate(folder.to_str().context("The path is not UTF-8")?)?;
    }
    Ok(objects)
}

/// Each tracked file as the index knows it, by its path in the repository.
pub fn tracked(repository: &Repository, objects: &Odb, mut each: impl FnMut(PathBuf, Known)) -> Result<()> {
    let written = fs::metadata(repository.path().join("index"))?;
    let (index, config) = (repository.index()?, repository.config()?.snapshot()?);
    let may_convert = config.get_bool("core.autocrlf").unwrap_or(false)
        || config.get_path("core.attributesFile").is_ok()
        || repository.commondir().join("info/attributes").exists()
        || index.iter().any(|entry| entry.path.ends_with(b".gitattributes"));
    // Git LFS always changes the size. Another filter may not.
    let mut has_filters = false;
    config.entries(Some(r"^filter\."))?.for_each(|entry| has_filters |= !entry.name_bytes().starts_with(b"filter.lfs."))?;
    for entry in index.iter() {
        let (path, blob) = (PathBuf::from(OsString::from_vec(entry.path)), Blob { id: entry.id, size: entry.file_size });
        let state = match entry.mode & KIND {
            0o100_000 => State::File { blob, mode: entry.mode & !KIND },
            0o120_000 => State::Link { blob },
            _ => continue,
        };
        let is_converted = || {
            !objects.read_header(blob.id).is_ok_and(|(size, _)| size == blob.size as usize)
                || has_filters && repository.get_attr(&path, "filter", AttrCheckFlags::default()) != Ok(None)
        };
        let [modified, changed] = [entry.mtime, entry.ctime].map(|time| (time.seconds().into(), time.nanoseconds().into()));
        let known = if u64::from(blob.size) > MOST_FILE_BYTES || may_convert && is_converted() {
            Known::unseen(State::Unsaved)
        } else {
            let is_unsure = modified >= (written.mtime(), written.mtime_nsec());
            Known { stamp: stamp(entry.ino, blob.size, modified, changed), state, is_unsure, is_ignored: false }
        };
        each(path, known);
    }
    Ok(())
}
