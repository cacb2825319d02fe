//! Environment variables as a value, since one process hosts many sessions.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

#[derive(Clone, Default)]
pub struct Env(BTreeMap<OsString, OsString>);

impl Env {
    pub fn of_process() -> Self {
        Self(std::env::vars_os().collect())
    }

    /// The value, unless it is unset or blank.
    pub fn get(&self, name: &str) -> Option<&str> {
        self.0.get(OsStr::new(name))?.to_str().filter(|value| !value.trim().is_empty())
    }

    /// Whether a switch such as `PI_OFFLINE` is on.
    pub fn is_on(&self, name: &str) -> bool {
        self.get(name).is_some_and(|value| ["1", "true", "yes"].iter().any(|on| value.eq_ignore_ascii_case(on)))
    }

    /// The value of a switch that is `1` or `0` where it overrules what pim would detect.
    pub fn forced(&self, name: &str) -> Option<bool> {
        self.get(name).filter(|value| ["0", "1"].contains(value)).map(|value| value == "1")
    }

    /// Whether the user sits at another machine.
    pub fn is_remote(&self) -> bool {
        ["SSH_CONNECTION", "SSH_TTY", "MOSH_CONNECTION"].iter().any(|name| self.get(name).is_some())
    }

    /// Whether the user sees this machine's desktop.
    pub fn is_at_desktop(&self) -> bool {
        let has_desktop = cfg!(target_os = "macos") || self.get("DISPLAY").or(self.get("WAYLAND_DISPLAY")).is_some();
        has_desktop && !self.is_remote()
    }

    pub fn set(&mut self, name: impl Into<OsString>, value: impl Into<OsString>) {
        self.0.insert(name.into(), value.into());
    }

    pub fn remove(&mut self, name: &str) {
        self.0.remove(OsStr::new(name));
    }

    pub fn iter(&self) -> impl Iterator<Item = (&OsString, &OsString)> {
        self.0.iter()
    }

    pub fn home(&self) -> PathBuf {
        self.get("HOME").map(PathBuf::from).or_else(std::env::home_dir).unwrap_or_else(|| "/".into())
    }

    /// Where `program` is on `PATH`.
    pub fn which(&self, program: &str) -> Option<PathBuf> {
        std::env::split_paths(self.get("PATH")?).map(|folder| folder.join(program)).find(|path| is_runnable(path))
    }

    /// The program that a shell in `cwd` would run for `command`, which is a name or a path.
    pub fn locate(&self, command: &str, cwd: &Path) -> Option<PathBuf> {
        if !command.contains('/') {
            return self.which(command);
        }
        Some(super::paths::resolve(command, cwd, &self.home())).filter(|path| is_runnable(path))
    }
}

fn is_runnable(path: &Path) -> bool {
    path.is_file() && rustix::fs::access(path, rustix::fs::Access::EXEC_OK).is_ok()
}

impl<K: Into<OsString>, V: Into<OsString>> FromIterator<(K, V)> for Env {
    fn from_iter<I: IntoIterator<Item = (K, V)>>(pairs: I) -> Self {
        Self(pairs.into_iter().map(|(name, value)| (name.into(), value.into())).collect())
    }
}

/// Names only: the values hold keys.
impl std::fmt::Debug for Env {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.debug_set().entries(self.0.keys()).finish()
    }
}
