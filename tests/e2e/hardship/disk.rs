//! A small file system of the test's own, which it can fill.

use std::os::unix::fs::FileExt;
use std::path::PathBuf;
use std::process::Command;

use tempfile::NamedTempFile;

const MOUNT_POINT: &str = "PIM_TEST_DISK";
const PAGE: u64 = 4096;

pub struct Disk {
    pub path: PathBuf,
}

impl Disk {
    /// Runs the present test again in a mount namespace, with its temporary files on such a disk. Gives the disk in
    /// there, and out here `None` once that run has passed.
    pub fn enter() -> Option<Self> {
        if let Some(path) = std::env::var_os(MOUNT_POINT) {
            return Some(Self { path: path.into() });
        }
        let folder = tempfile::tempdir().unwrap();
        let mut again = Command::new("unshare");
        again.args([
            "--map-root-user",
            "--mount",
            "sh",
            "-c",
            r#"mount -t tmpfs -o size=8m pim "$TMPDIR" && exec "$@""#,
            "sh",
        ]);
        again.arg(std::env::current_exe().unwrap());
        again.args(["--ignored", "--nocapture", "--exact", std::thread::current().name().unwrap()]);
        let run = again.env(MOUNT_POINT, folder.path()).env("TMPDIR", folder.path()).output().unwrap();
        let said = String::from_utf8_lossy(&[run.stdout, run.stderr].concat()).into_owned();
        println!("{said}");
        assert!(run.status.success() && said.contains(" 1 passed"), "the run in the namespace failed");
        None
    }

    /// Leaves this many pages free for as long as the file lives.
    pub fn fill(&self, free_pages: u64) -> NamedTempFile {
        let ballast = NamedTempFile::new_in(&self.path).unwrap();
        let space = rustix::fs::statvfs(&self.path).unwrap();
        let length = space.f_bavail * space.f_frsize - free_pages * PAGE;
        ballast.as_file().write_all_at(&vec![0; length as usize], 0).unwrap();
        ballast
    }
}
