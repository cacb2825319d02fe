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

/// The path that is a command's whole argument, as it was typed, completed after an `@` or dragged in.
pub fn unquoted(argument: &str) -> String {
    let written = argument.strip_prefix('@').unwrap_or(argument);
    // In any other name, a quote is an apostrophe and `#` starts no comment.
    let is_for_a_shell = written.starts_with(['"', '\'']) || written.contains('\\');
    match shlex::split(written).filter(|_| is_for_a_shell).as_deref() {
        Some([word]) => word.clone(),
        _ => written.to_owned(),
    }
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_argument_names_the_same_file_however_it_is_quoted() {
        for written in ["my (1).md", r#""my (1).md""#, r#"@"my (1).md""#, "'my (1).md'", r"my\ \(1\).md"] {
            assert_eq!(unquoted(written), "my (1).md");
        }
        for bare in ["notes #2.md", "Ann's and Bob's.md", "'tis.md"] {
            assert_eq!(unquoted(bare), bare);
        }
    }
}
