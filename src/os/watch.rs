//! Which folders have changed, as the kernel has noted it. Nothing runs between two questions.
//!
//! Linux queues the note before the call that made the change returns, so an answer is never behind. No other system
//! promises that, and there a [`Watch`] cannot be had.

pub use system::Watch;

#[cfg(target_os = "linux")]
mod system {
    use std::collections::HashMap;
    use std::io;
    use std::mem::MaybeUninit;
    use std::os::fd::OwnedFd;
    use std::path::{Path, PathBuf};
    use std::sync::Mutex;

    use rustix::fs::inotify::{self, CreateFlags, ReadFlags, WatchFlags};
    use rustix::io::Errno;

    use crate::os::Locked;

    /// ext4, XFS, Btrfs, tmpfs, overlayfs, ZFS and F2FS. A shared file system hides what other machines do.
    const LOCAL: [u32; 7] = [0xef53, 0x5846_5342, 0x9123_683e, 0x0102_1994, 0x794c_7630, 0x2fc1_2fc1, 0xf2f5_2010];
    const READS: WatchFlags = WatchFlags::ACCESS.union(WatchFlags::OPEN).union(WatchFlags::CLOSE_NOWRITE);

    pub struct Watch {
        queue: OwnedFd,
        folders: Mutex<HashMap<i32, PathBuf>>,
    }

    impl Watch {
        pub fn new() -> io::Result<Self> {
            Ok(Self { queue: inotify::init(CreateFlags::CLOEXEC | CreateFlags::NONBLOCK)?, folders: Mutex::default() })
        }

        /// Follows `folder` and what is directly in it.
        pub fn add(&self, folder: &Path) -> io::Result<()> {
            if !LOCAL.contains(&(rustix::fs::statfs(folder)?.f_type as u32)) {
                return Err(io::ErrorKind::Unsupported.into());
            }
            let id = inotify::add_watch(&self.queue, folder, WatchFlags::ALL_EVENTS.difference(READS))?;
            self.folders.locked().insert(id, folder.to_owned());
            Ok(())
        }

        /// The folders that changed since the last call, some more than once. `None` if the kernel lost count.
        pub fn changed(&mut self) -> Option<Vec<PathBuf>> {
            let folders = &mut *self.folders.locked();
            let mut buffer = [MaybeUninit::uninit(); 16 << 10];
            let (mut notes, mut changed) = (inotify::Reader::new(&self.queue, &mut buffer), Some(Vec::new()));
            loop {
                match notes.next() {
                    Ok(note) if note.events().contains(ReadFlags::QUEUE_OVERFLOW) => changed = None,
                    Ok(note) => {
                        let is_over = note.events().contains(ReadFlags::IGNORED);
                        let folder =
                            if is_over { folders.remove(&note.wd()) } else { folders.get(&note.wd()).cloned() };
                        changed.iter_mut().for_each(|changed| changed.extend(folder.clone()));
                    }
                    Err(error) => return changed.filter(|_| error == Errno::AGAIN),
                }
            }
        }
    }
}

#[cfg(not(target_os = "linux"))]
mod system {
    use std::io;
    use std::path::{Path, PathBuf};

    pub enum Watch {}

    impl Watch {
        pub fn new() -> io::Result<Self> {
            Err(io::ErrorKind::Unsupported.into())
        }

        pub fn add(&self, _folder: &Path) -> io::Result<()> {
            match *self {}
        }

        pub fn changed(&mut self) -> Option<Vec<PathBuf>> {
            match *self {}
        }
    }
}
