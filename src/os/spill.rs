//! Private files under `~/.pim/cache` for output that is too long for a result. They are kept for a week.

use std::fs::{self, File, OpenOptions};
use std::io::{self, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use uuid::Uuid;
use uuid::fmt::Hyphenated;

use super::files;

const FOLDER: &str = "cache";
const KEPT_FOR: Duration = Duration::from_secs(7 * 24 * 60 * 60);

pub fn folder(pim_dir: &Path) -> PathBuf {
    pim_dir.join(FOLDER)
}

/// Creates `<kind>-<uuid>.<extension>`. Old files go first, so a process that runs for months needs no timer.
pub fn create(pim_dir: &Path, kind: &str, extension: &str) -> io::Result<(PathBuf, File)> {
    sweep(pim_dir);
    let folder = folder(pim_dir);
    files::create_private_dir(&folder)?;
    let path = folder.join(format!("{kind}-{}.{extension}", Uuid::new_v4()));
    let file = OpenOptions::new().write(true).create_new(true).mode(files::PRIVATE).open(&path)?;
    Ok((path, file))
}

/// [`create`], for content that is all there.
pub fn save(pim_dir: &Path, kind: &str, extension: &str, content: &[u8]) -> io::Result<PathBuf> {
    let (path, mut file) = create(pim_dir, kind, extension)?;
    file.write_all(content).map(|()| path)
}

/// Deletes the spill files that are over a week old, and nothing else in their folder.
pub fn sweep(pim_dir: &Path) {
    for entry in fs::read_dir(folder(pim_dir)).into_iter().flatten().flatten() {
        if is_spill(&entry.path()) && files::age(&entry.path()).is_some_and(|age| age > KEPT_FOR) {
            _ = fs::remove_file(entry.path());
        }
    }
}

fn is_spill(path: &Path) -> bool {
    let stem = path.file_stem().unwrap_or_default().as_encoded_bytes();
    stem.last_chunk::<{ Hyphenated::LENGTH }>().is_some_and(|id| Uuid::try_parse_ascii(id).is_ok())
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::PermissionsExt;
    use std::time::SystemTime;

    use super::*;

    #[test]
    fn files_and_their_folder_are_private() {
        let home = tempfile::tempdir().unwrap();
        let (path, _) = create(home.path(), "bash", "out").unwrap();
        let mode = |path: &Path| fs::metadata(path).unwrap().permissions().mode() & 0o777;
        assert_eq!((mode(&path), mode(&home.path().join("cache"))), (0o600, 0o700));
    }

    #[test]
    fn only_old_spill_files_are_swept() {
        let home = tempfile::tempdir().unwrap();
        let days_ago = |days: u64| SystemTime::now() - Duration::from_secs(days * 24 * 60 * 60);
        let (old, old_file) = create(home.path(), "web-fetch", "md").unwrap();
        let (recent, recent_file) = create(home.path(), "bash", "out").unwrap();
        let other = home.path().join("cache/models.json");
        old_file.set_modified(days_ago(8)).unwrap();
        recent_file.set_modified(days_ago(6)).unwrap();
        File::create(&other).unwrap().set_modified(days_ago(30)).unwrap();

        create(home.path(), "bash", "err").unwrap();
        assert_eq!([old.exists(), recent.exists(), other.exists()], [false, true, true]);
    }
}
