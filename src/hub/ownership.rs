//! The lock that makes one process a session's owner, and says where it listens. The system lets go of it however
//! that process ends.

use std::fs::{self, File, OpenOptions, Permissions, TryLockError};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{FileExt, MetadataExt, OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::{Context, Error, Result, anyhow};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use tempfile::TempDir;
use tokio::net::UnixListener;

use crate::os::files::{PRIVATE, create_private_dir, real_path};
use crate::os::input;

/// macOS takes no longer path for a socket.
const LONGEST_SOCKET_PATH: usize = 103;

/// What the lock file holds.
#[derive(Clone, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Record {
    pub pid: u32,
    /// Empty until the owner listens.
    pub socket: PathBuf,
    /// Tells one ownership from the same process's next.
    nonce: u32,
}

pub enum Claim {
    Won(Ownership),
    Lost(Record),
}

pub struct Ownership {
    path: PathBuf,
    locked: File,
    /// The last owner died without letting go.
    pub was_abandoned: bool,
    /// Holds the socket where the usual path would be too long.
    short_folder: Option<TempDir>,
    is_passed_on: AtomicBool,
}

impl Ownership {
    /// For a change to a session that nobody has open.
    pub fn take(pim_dir: &Path, session: &Path) -> Result<Self> {
        match Self::claim(pim_dir, session)? {
            Claim::Won(ownership) => Ok(ownership),
            Claim::Lost(record) => Err(in_use(session, record.pid, "")),
        }
    }

    pub(super) fn claim(pim_dir: &Path, session: &Path) -> Result<Claim> {
        let (folder, path) = (folder(pim_dir), lock_path(pim_dir, session));
        let cannot = || {
            format!(
                "Cannot lock the session in {}. Free some space or make that folder writable, or use --no-session",
                folder.display()
            )
        };
        create_private_dir(&folder).with_context(cannot)?;
        loop {
            let file = OpenOptions::new()
                .write(true)
                .create(true)
                .truncate(false)
                .mode(PRIVATE)
                .open(&path)
                .with_context(cannot)?;
            match file.try_lock() {
                Err(TryLockError::WouldBlock) => return Ok(Claim::Lost(read(&path).unwrap_or_default())),
                outcome => outcome.with_context(cannot)?,
            }
            // The last owner may have removed the file between our opening and locking it.
            if let (Ok(named), Ok(held)) = (fs::metadata(&path), file.metadata())
                && named.ino() == held.ino()
            {
                let mut ownership = Self::inherit(pim_dir, session, file);
                ownership.was_abandoned = held.len() > 0;
                ownership.record(PathBuf::new()).with_context(cannot)?;
                return Ok(Claim::Won(ownership));
            }
        }
    }

    /// `locked` is the session's lock file, already held.
    pub(super) fn inherit(pim_dir: &Path, session: &Path, locked: File) -> Self {
        let path = lock_path(pim_dir, session);
        Self { path, locked, was_abandoned: false, short_folder: None, is_passed_on: false.into() }
    }

    pub(super) fn listen(&mut self) -> Result<UnixListener> {
        let mut socket = self.path.with_extension("sock");
        if socket.as_os_str().len() > LONGEST_SOCKET_PATH {
            let private = Permissions::from_mode(0o700);
            let folder = tempfile::Builder::new().prefix("pim-").permissions(private).tempdir_in("/tmp")?;
            socket = self.short_folder.insert(folder).path().join("session.sock");
        }
        _ = fs::remove_file(&socket);
        let listener = UnixListener::bind(&socket)?;
        fs::set_permissions(&socket, Permissions::from_mode(PRIVATE))?;
        self.record(socket)?;
        Ok(listener)
    }

    fn record(&self, socket: PathBuf) -> Result<()> {
        let record = serde_json::to_vec(&Record { pid: std::process::id(), socket, nonce: fastrand::u32(..) })?;
        self.locked.write_all_at(&record, 0)?;
        Ok(self.locked.set_len(record.len() as u64)?)
    }

    pub(super) fn lock_file(&self) -> &File {
        &self.locked
    }

    /// Another process shares the lock, and will tidy up.
    pub(super) fn pass_on(&self) {
        self.is_passed_on.store(true, Ordering::Relaxed);
    }
}

impl Drop for Ownership {
    fn drop(&mut self) {
        if !self.is_passed_on.load(Ordering::Relaxed) {
            _ = fs::remove_file(self.path.with_extension("sock"));
            _ = fs::remove_file(&self.path);
        }
    }
}

pub fn folder(pim_dir: &Path) -> PathBuf {
    pim_dir.join("run")
}

fn lock_path(pim_dir: &Path, session: &Path) -> PathBuf {
    folder(pim_dir).join(name(session))
}

/// What pim's own files about `session` are called.
pub fn name(session: &Path) -> String {
    format!("{:.32x}", Sha256::digest(real_path(session).as_os_str().as_bytes()))
}

fn read(lock: &Path) -> Option<Record> {
    serde_json::from_slice(&input::read_file(lock, input::MOST_STATE_BYTES).ok()?).ok()
}

/// Those of owners that died are among them.
pub fn records(folder: &Path) -> impl Iterator<Item = Record> {
    let paths = fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path());
    paths.filter(|path| path.extension().is_none()).filter_map(|path| read(&path))
}

pub fn in_use(session: &Path, pid: u32, more: &str) -> Error {
    anyhow!(
        "This session is open in another pim (process {pid}){more}. Close that one, or work on a copy with: pim --fork {}",
        shlex::try_quote(&session.to_string_lossy()).unwrap_or_default(),
    )
}
