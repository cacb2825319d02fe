//! The contents of files, as git objects in a folder that all sessions share.

use std::fs::{self, File, Metadata, OpenOptions};
use std::io::{ErrorKind, Read};
use std::os::unix::ffi::OsStringExt;
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use anyhow::{Context, Result, ensure};
use git2::{ObjectType, Odb, Repository};
use sha2::{Digest, Sha256};

use super::change::{Blob, State};
use super::prune;
use crate::os::files;
use crate::tools::disk::MOST_EDITED_BYTES;

pub const MOST_FILE_BYTES: u64 = MOST_EDITED_BYTES;
/// The store is pruned after this much is added to it, or this long after it last was.
const PRUNE_BYTES: u64 = 64 << 20;
const PRUNE_EVERY: Duration = Duration::from_secs(60 * 60);

pub struct Store {
    pub folder: PathBuf,
    repository: Repository,
    added: u64,
}

/// A file's name for a key that may hold anything.
pub fn name_for(key: impl AsRef<[u8]>) -> String {
    format!("{:.32x}", Sha256::digest(key))
}

pub fn permissions(found: &Metadata) -> u32 {
    found.mode() & 0o7777
}

/// A file's bytes, or where a link points. `None` if it is too large, unreadable or no longer what it was.
pub fn content(path: &Path, is_link: bool) -> Option<Vec<u8>> {
    if is_link {
        return Some(fs::read_link(path).ok()?.into_os_string().into_vec());
    }
    let flags = nix::libc::O_NOFOLLOW | nix::libc::O_NONBLOCK;
    let file = OpenOptions::new().read(true).custom_flags(flags).open(path).ok()?;
    let size = file.metadata().ok().filter(|found| found.is_file() && found.len() <= MOST_FILE_BYTES)?.len();
    let mut bytes = Vec::with_capacity(size as usize + 1);
    file.take(MOST_FILE_BYTES + 1).read_to_end(&mut bytes).ok()?;
    (bytes.len() as u64 <= MOST_FILE_BYTES).then_some(bytes)
}

impl Store {
    pub fn open(folder: &Path) -> Result<Self> {
        let open = || {
            // Unlike `git init`, several processes may do this at once.
            for part in ["objects", "refs"].iter().chain(&prune::RECORDS) {
                files::create_private_dir(&folder.join(part))?;
            }
            if !folder.join("HEAD").exists() {
                files::write_atomic(&folder.join("HEAD"), b"ref: refs/heads/none\n", files::PRIVATE)?;
            }
            anyhow::Ok(Repository::open_bare(folder)?)
        };
        let repository = open().with_context(|| format!("Cannot open {}", folder.display()))?;
        Ok(Self { folder: folder.to_owned(), repository, added: 0 })
    }

    pub fn write(&mut self, bytes: &[u8]) -> Result<Blob> {
        self.added += bytes.len() as u64;
        Ok(Blob { id: self.repository.odb()?.write(ObjectType::Blob, bytes)?, size: bytes.len().try_into()? })
    }

    pub fn read(&self, blob: Blob) -> Result<Vec<u8>> {
        Ok(self.repository.odb()?.read(blob.id).context("its copy has been pruned")?.data().to_vec())
    }

    pub fn has(&self, blob: Blob) -> bool {
        self.file_of(blob).exists()
    }

    fn file_of(&self, blob: Blob) -> PathBuf {
        let id = blob.id.to_string();
        self.folder.join("objects").join(&id[..2]).join(&id[2..])
    }

    /// Makes sure of a copy of our own, and that it is the last to be pruned.
    pub fn keep(&mut self, blob: Blob, lender: Option<&Odb>) -> Result<()> {
        if File::open(self.file_of(blob)).and_then(|file| file.set_modified(SystemTime::now())).is_ok() {
            return Ok(());
        }
        let lent = lender.context("There is no copy")?.read(blob.id)?;
        ensure!(lent.len() == blob.size as usize, "Git converted it");
        self.write(lent.data()).map(drop)
    }

    /// Saves what is at `path` now. What is only reached through a link, or by another spelling, is not at it.
    pub fn capture(&mut self, path: &Path) -> State {
        let found = match fs::symlink_metadata(path) {
            Ok(found) => found,
            Err(error) if error.kind() == ErrorKind::PermissionDenied => return State::Unsaved,
            Err(_) => return State::Absent,
        };
        let real = path.parent().filter(|_| found.is_symlink()).unwrap_or(path);
        if !real.canonicalize().is_ok_and(|canonical| canonical == real) {
            return State::Absent;
        }
        let mode = permissions(&found);
        if found.is_dir() {
            return State::Folder { mode };
        }
        let bytes = (found.is_file() || found.is_symlink()).then(|| content(path, found.is_symlink())).flatten();
        match bytes.and_then(|bytes| self.write(&bytes).ok()) {
            Some(blob) if found.is_symlink() => State::Link { blob },
            Some(blob) => State::File { blob, mode },
            None => State::Unsaved,
        }
    }

    /// Held while files are restored, and while the list of restores changes.
    pub fn lock(&self) -> Result<File> {
        let folder = File::open(&self.folder)?;
        folder.lock()?;
        Ok(folder)
    }

    /// Prunes on a thread of its own, if that is due.
    pub fn tidy(&mut self) {
        let marker = self.folder.join("pruned");
        if (self.added > PRUNE_BYTES || files::age(&marker).is_none_or(|age| age > PRUNE_EVERY))
            && fs::write(marker, "\n").is_ok()
        {
            self.added = 0;
            let folder = self.folder.clone();
            _ = std::thread::Builder::new().spawn(move || prune::prune(&folder, prune::MOST_BYTES, SystemTime::now()));
        }
    }
}
