//! Writing files so that a crash leaves the old content or the new.

use std::fs::{self, DirBuilder, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};

/// The mode of a new file that only its owner may read.
pub const PRIVATE: u32 = 0o600;
/// The mode of a new ordinary file, before the umask.
pub const ORDINARY: u32 = 0o666;

const MOST_LINKS: usize = 40;

/// Creates `path` and its parents, for their owner only.
pub fn create_private_dir(path: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(path)
}

/// Replaces the content of `path`, whose folder must exist. Links, mode and owner survive; a new file gets `new_mode`.
pub fn write_atomic(path: &Path, content: &[u8], new_mode: u32) -> io::Result<()> {
    let target = follow_links(path)?;
    let existing = fs::metadata(&target).ok();
    if let Some(existing) = &existing {
        // A rename would get round a read-only mode.
        rustix::fs::access(&target, rustix::fs::Access::WRITE_OK)?;
        if existing.nlink() > 1 {
            return fs::write(&target, content);
        }
    }
    let folder = target.parent().unwrap_or(Path::new("."));
    let mode = if existing.is_some() { PRIVATE } else { new_mode };
    let mut draft =
        tempfile::Builder::new().prefix(".pim-").permissions(Permissions::from_mode(mode)).tempfile_in(folder)?;
    draft.write_all(content)?;
    if let Some(existing) = existing {
        // Only root may give a file away; for anyone else the new file is their own already.
        _ = std::os::unix::fs::fchown(draft.as_file(), Some(existing.uid()), Some(existing.gid()));
        draft.as_file().set_permissions(existing.permissions())?;
    }
    draft.persist(&target)?;
    Ok(())
}

/// Where a chain of symlinks ends, whether or not a file is there.
pub fn follow_links(path: &Path) -> io::Result<PathBuf> {
    let mut current = path.to_owned();
    for _ in 0..MOST_LINKS {
        match fs::read_link(&current) {
            Ok(next) => current.set_file_name(next),
            Err(_) => return Ok(current),
        }
    }
    Err(rustix::io::Errno::LOOP.into())
}
