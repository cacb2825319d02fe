//! Paths as people write and read them.

use std::path::{Component, Path, PathBuf};

/// `written` as an absolute path, with `~` expanded and `.` and `..` worked out without touching the disk.
pub fn resolve(written: impl AsRef<Path>, base: &Path, home: &Path) -> PathBuf {
    let written = written.as_ref();
    let joined = written.strip_prefix("~").map_or_else(|_| base.join(written), |rest| home.join(rest));
    let mut resolved = PathBuf::new();
    for component in joined.components() {
        match component {
            Component::CurDir => {}
            Component::ParentDir => _ = resolved.pop(),
            other => resolved.push(other),
        }
    }
    resolved
}

/// `path` relative to `base` if it is inside, else whole.
pub fn relative(path: &Path, base: &Path) -> String {
    match path.strip_prefix(base) {
        Ok(rest) if rest.as_os_str().is_empty() => ".".to_owned(),
        Ok(rest) => rest.display().to_string(),
        Err(_) => path.display().to_string(),
    }
}

/// `path` with `~` for the home folder.
pub fn with_tilde(path: &Path, home: &Path) -> String {
    match path.strip_prefix(home) {
        Ok(rest) if rest.as_os_str().is_empty() => "~".to_owned(),
        Ok(rest) => format!("~/{}", rest.display()),
        Err(_) => path.display().to_string(),
    }
}
