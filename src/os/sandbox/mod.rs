//! Confining a command, and all that it starts: Landlock and seccomp on Linux, Seatbelt on macOS.

#[cfg(target_os = "linux")]
mod linux;
#[cfg(any(not(target_os = "linux"), test))]
mod seatbelt;

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};

#[cfg(target_os = "linux")]
pub use self::linux::{check, enter_if_asked};
#[cfg(not(target_os = "linux"))]
pub use self::seatbelt::{check, enter_if_asked};
use super::files;

const DEVICES: [&str; 4] = ["/dev/null", "/dev/zero", "/dev/full", "/dev/tty"];

/// Its paths have no links in them. All that it does not name may be read and not written.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Confinement {
    pub writable: Vec<PathBuf>,
    /// Neither read nor written, apart from folders inside them that are `writable` or `readable`.
    pub hidden: Vec<PathBuf>,
    pub readable: Vec<PathBuf>,
    /// What `TMPDIR` must be.
    pub temporary: PathBuf,
    pub has_network: bool,
}

impl Confinement {
    /// The program and the arguments to put before a command.
    pub fn launcher(&self) -> Result<(PathBuf, Vec<String>)> {
        check()?;
        #[cfg(target_os = "linux")]
        return linux::launcher(self);
        #[cfg(not(target_os = "linux"))]
        Ok(seatbelt::launcher(self))
    }

    fn opens<'a>(&self, mut roots: impl Iterator<Item = &'a PathBuf>, path: &Path) -> bool {
        let clears =
            |root: &Path| self.hidden.iter().all(|hidden| root.starts_with(hidden) || !path.starts_with(hidden));
        roots.any(|root| path.starts_with(root) && clears(root))
    }

    /// `path` has no links in it.
    pub fn hides(&self, path: &Path) -> bool {
        self.hidden.iter().any(|hidden| path.starts_with(hidden))
            && !self.opens(self.writable.iter().chain(&self.readable), path)
    }

    /// For the tools that work in pim's own process, which the kernel does not confine.
    pub fn require_readable(&self, path: &Path) -> Result<()> {
        let path = files::real_path(path);
        ensure!(!self.hides(&path), "The sandbox keeps {} out of reach.", path.display());
        Ok(())
    }

    pub fn require_writable(&self, path: &Path) -> Result<()> {
        let path = files::real_path(path);
        ensure!(
            self.opens(self.writable.iter(), &path),
            "The sandbox allows no write to {}. Write in the project or in {}, or ask the user to add the folder to sandboxWritable.",
            path.display(),
            self.temporary.display()
        );
        Ok(())
    }
}
