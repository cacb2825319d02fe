//! Writing files so that a crash or a power cut leaves the old content or the new.

use std::fs::{self, DirBuilder, File, Metadata, OpenOptions, Permissions};
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::{DirBuilderExt, FileExt, MetadataExt, OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::time::Duration;

use rustix::fs::{XattrFlags, flistxattr, fremovexattr, fsetxattr, lgetxattr, llistxattr};
use rustix::io::Errno;

/// The mode of a new file that only its owner may read.
pub const PRIVATE: u32 = 0o600;
/// The mode of a new ordinary file, before the umask.
pub const ORDINARY: u32 = 0o666;

const MOST_LINKS: usize = 40;
/// The system resolves none that is longer.
pub const LONGEST_PATH: usize = 4096;
/// What Linux allows for a file's list of extended attributes, and for the value of each.
const MOST_ATTRIBUTE_BYTES: usize = 64 * 1024;

/// What a write must survive. Waiting for the disk takes milliseconds.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Survives {
    Crash,
    PowerCut,
}

/// Creates `path` and its parents, for their owner only.
pub fn create_private_dir(path: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(path)
}

/// [`write_atomic`], after making the folders that are missing.
pub fn save(path: &Path, content: &[u8], new_mode: u32) -> io::Result<()> {
    path.parent().map_or(Ok(()), create_private_dir)?;
    write_atomic(path, content, new_mode)
}

/// Adds to the end of `path` in one write. A new file and its folders are private.
pub fn append(path: &Path, content: &[u8]) -> io::Result<()> {
    path.parent().map_or(Ok(()), create_private_dir)?;
    // A named pipe would wait for a reader.
    OpenOptions::new()
        .append(true)
        .create(true)
        .mode(PRIVATE)
        .custom_flags(nix::libc::O_NONBLOCK)
        .open(path)?
        .write_all(content)
}

/// How long ago `path` last changed.
pub fn age(path: &Path) -> Option<Duration> {
    fs::metadata(path).ok()?.modified().ok()?.elapsed().ok()
}

/// Replaces the content of `path`, whose folder must exist. Links, mode, owner and extended attributes survive; a
/// new file gets `new_mode`.
///
/// A file that a rename cannot replace with its like is written in place.
pub fn write_atomic(path: &Path, content: &[u8], new_mode: u32) -> io::Result<()> {
    write_surviving(Survives::PowerCut, path, content, new_mode)
}

/// [`write_atomic`], for callers that may not need to wait for the disk.
pub fn write_surviving(survives: Survives, path: &Path, content: &[u8], new_mode: u32) -> io::Result<()> {
    let target = follow_links(path)?;
    let Ok(existing) = fs::metadata(&target) else { return replace(&target, content, new_mode, None, survives) };
    if !existing.is_file() {
        return Err(io::Error::other("it is not a regular file"));
    }
    // A rename would get round a read-only mode.
    rustix::fs::access(&target, rustix::fs::Access::WRITE_OK)?;
    if existing.nlink() > 1 {
        return overwrite(&target, content);
    }
    // A read-only folder, another user's file, attributes that cannot be copied, or a file that is mounted by itself.
    let cannot_rename = [ErrorKind::PermissionDenied, ErrorKind::ReadOnlyFilesystem, ErrorKind::ResourceBusy];
    match replace(&target, content, PRIVATE, Some(&existing), survives) {
        Err(error) if cannot_rename.contains(&error.kind()) => overwrite(&target, content),
        outcome => outcome,
    }
}

fn replace(target: &Path, content: &[u8], mode: u32, like: Option<&Metadata>, survives: Survives) -> io::Result<()> {
    let folder = target.parent().unwrap_or(Path::new("."));
    let mut draft =
        tempfile::Builder::new().prefix(".pim-").permissions(Permissions::from_mode(mode)).tempfile_in(folder)?;
    draft.as_file_mut().write_all(content)?;
    if let Some(like) = like {
        std::os::unix::fs::fchown(draft.as_file(), Some(like.uid()), Some(like.gid()))?;
        copy_attributes(target, draft.as_file()).map_err(|_| ErrorKind::PermissionDenied)?;
        draft.as_file().set_permissions(like.permissions())?;
    }
    if survives == Survives::PowerCut && !content.is_empty() {
        sync(draft.as_file())?;
    }
    draft.persist(target)?;
    Ok(())
}

/// Without this, the new name can reach the disk before the content. Some network file systems cannot do it.
fn sync(draft: &File) -> io::Result<()> {
    draft.sync_all().or_else(|error| match Errno::from_io_error(&error) {
        Some(Errno::INVAL | Errno::NOSYS | Errno::NOTSUP | Errno::NOTTY) => Ok(()),
        _ => Err(error),
    })
}

/// Gives `draft` the extended attributes of `original` and no others. On Linux they hold its access control list.
pub fn copy_attributes(original: &Path, draft: &File) -> io::Result<()> {
    let mut buffer = vec![0; MOST_ATTRIBUTE_BYTES];
    let names =
        |list: &[u8]| Vec::from_iter(list.split(|byte| *byte == 0).filter(|name| !name.is_empty()).map(Vec::from));
    let wanted = match llistxattr(original, &mut buffer[..]) {
        Err(Errno::NOTSUP) => return Ok(()),
        length => names(&buffer[..length?]),
    };
    // A new file inherits its folder's default access.
    let length = flistxattr(draft, &mut buffer[..])?;
    for name in names(&buffer[..length]).iter().filter(|name| !wanted.contains(name)) {
        fremovexattr(draft, &name[..])?;
    }
    for name in &wanted {
        let length = lgetxattr(original, &name[..], &mut buffer[..])?;
        fsetxattr(draft, &name[..], &buffer[..length], XattrFlags::empty())?;
    }
    Ok(())
}

/// The file grows before any old byte is replaced, so a full disk leaves it as it was.
fn overwrite(target: &Path, content: &[u8]) -> io::Result<()> {
    let file = OpenOptions::new().write(true).open(target)?;
    let old_length = file.metadata()?.len();
    let (replacing, added) = content.split_at(content.len().min(usize::try_from(old_length).unwrap_or(usize::MAX)));
    file.write_all_at(added, old_length).inspect_err(|_| _ = file.set_len(old_length))?;
    file.write_all_at(replacing, 0)?;
    file.set_len(content.len() as u64)
}

/// Where a write to `path` would land, whether or not it or its folders exist.
pub fn real_path(path: &Path) -> PathBuf {
    let path = follow_links(path).unwrap_or_else(|_| path.to_owned());
    let resolve = |known: &Path| Some(known.canonicalize().ok()?.join(path.strip_prefix(known).ok()?));
    let real = path.ancestors().filter(|known| known.as_os_str().len() <= LONGEST_PATH).find_map(resolve);
    super::paths::resolve(real.as_ref().unwrap_or(&path), Path::new("/"), Path::new("/"))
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
    Err(Errno::LOOP.into())
}
