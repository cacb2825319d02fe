//! What a repository already has need not be copied until it changes. The repository is only read.

use std::ffi::{OsStr, OsString};
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use anyhow::{Context, Result};
use git2::{AttrCheckFlags, Odb, Repository};

use super::change::{Blob, State};
use super::conversions::Conversions;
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

/// The tracked files as the index knows them: a folder of the repository, and a run of the files in it, at a time.
pub fn tracked(
    repository: &Repository,
    objects: &Odb,
    home: &Path,
    mut each: impl FnMut(&OsStr, Vec<(OsString, Known)>),
) -> Result<()> {
    let written = fs::metadata(repository.path().join("index"))?;
    let (index, config) = (repository.index()?, repository.config()?.snapshot()?);
    let conversions = Conversions::read(repository, &index, &config, home);
    // Git LFS always changes the size. Another filter may not.
    let mut has_filters = false;
    config
        .entries(Some(r"^filter\."))?
        .for_each(|entry| has_filters |= !entry.name_bytes().starts_with(b"filter.lfs."))?;
    let mut give = |folder: &[u8], files| each(OsStr::from_bytes(folder.strip_suffix(b"/").unwrap_or(folder)), files);
    let (mut folder, mut files) = (Vec::new(), Vec::new());
    for entry in index.iter() {
        let (path, blob) = (Path::new(OsStr::from_bytes(&entry.path)), Blob { id: entry.id, size: entry.file_size });
        let state = match entry.mode & KIND {
            0o100_000 => State::File { blob, mode: entry.mode & !KIND },
            0o120_000 => State::Link { blob },
            _ => continue,
        };
        let is_converted = || {
            !objects.read_header(blob.id).is_ok_and(|(size, _)| size == blob.size as usize)
                || has_filters && repository.get_attr(path, "filter", AttrCheckFlags::default()) != Ok(None)
        };
        let [modified, changed] =
            [entry.mtime, entry.ctime].map(|time| (time.seconds().into(), time.nanoseconds().into()));
        let known = if u64::from(blob.size) > MOST_FILE_BYTES || conversions.may_apply(&entry.path) && is_converted() {
            Known::unseen(State::Unsaved)
        } else {
            let is_unsure = modified >= (written.mtime(), written.mtime_nsec());
            Known { stamp: stamp(entry.ino, blob.size, modified, changed), state, is_unsure, is_ignored: false }
        };
        let (parent, name) =
            entry.path.split_at(entry.path.iter().rposition(|byte| *byte == b'/').map_or(0, |at| at + 1));
        if parent != folder {
            give(&std::mem::replace(&mut folder, parent.to_owned()), std::mem::take(&mut files));
        }
        files.push((OsStr::from_bytes(name).to_owned(), known));
    }
    give(&folder, files);
    Ok(())
}
