//! Reaches files from their open folder, which spares the system a walk down the whole path for each.

use std::ffi::OsStr;
use std::fs::File;
use std::io;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use rustix::fs::{AtFlags, CWD, Mode, OFlags, Stat};

const READING: OFlags = OFlags::RDONLY.union(OFlags::CLOEXEC);

/// The folder of the file that one thread saw last. The walk gives it a folder's files mostly in a row.
#[derive(Default)]
pub struct Folder {
    path: Vec<u8>,
    handle: Option<OwnedFd>,
}

impl Folder {
    /// Follows links.
    pub fn stat(&mut self, path: &Path) -> io::Result<Stat> {
        let (folder, rest) = self.locate(path);
        Ok(rustix::fs::statat(folder, rest, AtFlags::empty())?)
    }

    pub fn open(&mut self, path: &Path) -> io::Result<File> {
        let (folder, rest) = self.locate(path);
        Ok(rustix::fs::openat(folder, rest, READING, Mode::empty())?.into())
    }

    /// A folder is worth opening only from its second file on.
    fn locate<'a>(&mut self, path: &'a Path) -> (BorrowedFd<'_>, &'a OsStr) {
        let bytes = path.as_os_str().as_bytes();
        let (folder, name) = bytes.split_at(memchr::memrchr(b'/', bytes).map_or(0, |slash| slash + 1));
        if folder != self.path {
            folder.clone_into(&mut self.path);
            self.handle = None;
        } else if self.handle.is_none() {
            self.handle = rustix::fs::open(OsStr::from_bytes(folder), READING | OFlags::DIRECTORY, Mode::empty()).ok();
        }
        self.handle.as_ref().map_or((CWD, path.as_os_str()), |handle| (handle.as_fd(), OsStr::from_bytes(name)))
    }
}
