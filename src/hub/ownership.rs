//! The lock that makes one process a session's owner. The system lets go of it however that process ends.

use std::fs::{self, File, OpenOptions, TryLockError};
use std::io::Write;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use sha2::{Digest, Sha256};

use crate::os::files::{PRIVATE, create_private_dir};

pub struct Ownership {
    path: PathBuf,
    _locked: File,
}

impl Ownership {
    pub fn take(pim_dir: &Path, session: &Path) -> Result<Self> {
        let folder = pim_dir.join("run");
        let hash = format!("{:x}", Sha256::digest(canonical(session).as_os_str().as_bytes()));
        let path = folder.join(&hash[..32]);
        let cannot = || {
            format!(
                "Cannot lock the session in {}. Free some space or make that folder writable, or use --no-session",
                folder.display()
            )
        };
        create_private_dir(&folder).with_context(cannot)?;
        loop {
            let mut file = OpenOptions::new()
                .write(true)
                .create(true)
                .truncate(false)
                .mode(PRIVATE)
                .open(&path)
                .with_context(cannot)?;
            match file.try_lock() {
                Err(TryLockError::WouldBlock) => bail!(
                    "This session is open in another pim (process {}). Close that one, or work on a copy with: pim --fork {}",
                    fs::read_to_string(&path).unwrap_or_default(),
                    shlex::try_quote(&session.to_string_lossy()).unwrap_or_default(),
                ),
                outcome => outcome.with_context(cannot)?,
            }
            // The last owner may have removed the file between our opening and locking it.
            if fs::metadata(&path).is_ok_and(|named| file.metadata().is_ok_and(|held| held.ino() == named.ino())) {
                file.set_len(0).and_then(|()| write!(file, "{}", std::process::id())).with_context(cannot)?;
                return Ok(Self { path, _locked: file });
            }
        }
    }
}

impl Drop for Ownership {
    fn drop(&mut self) {
        _ = fs::remove_file(&self.path);
    }
}

/// `path` without symlinks. A new session's file and folder may not exist yet.
pub fn canonical(path: &Path) -> PathBuf {
    let resolve = |existing: &Path| {
        Some(existing.canonicalize().ok()?.join(path.strip_prefix(existing).ok()?).components().collect())
    };
    path.ancestors().find_map(resolve).unwrap_or_else(|| path.to_owned())
}
