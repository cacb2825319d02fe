//! The one secret. It is read for each request, so a new one counts at once.

use std::fs;
use std::io::ErrorKind;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use notify::{EventKindMask, RecommendedWatcher, RecursiveMode, Watcher};
use subtle::ConstantTimeEq;
use tokio::sync::watch;

use super::digest;
use crate::os::files::{PRIVATE, save};
use crate::os::input;

const SHORTEST: usize = 32;

pub struct TokenFile(PathBuf);

impl TokenFile {
    pub fn new(folder: &Path) -> Self {
        Self(folder.join("token"))
    }

    /// Makes one if there is none.
    pub fn get(&self) -> Result<String> {
        match fs::set_permissions(&self.0, fs::Permissions::from_mode(PRIVATE)) {
            Err(error) if error.kind() == ErrorKind::NotFound => self.rotate(),
            _ => self.read(),
        }
    }

    pub fn rotate(&self) -> Result<String> {
        let token = digest([uuid::Uuid::new_v4(), uuid::Uuid::new_v4()].map(uuid::Uuid::into_bytes).concat(), 16);
        save(&self.0, format!("{token}\n").as_bytes(), PRIVATE)
            .with_context(|| format!("Cannot save the token in {}", self.0.display()))?;
        self.get()
    }

    pub fn is(&self, offered: &str) -> bool {
        self.read().is_ok_and(|token| token.as_bytes().ct_eq(offered.as_bytes()).into())
    }

    /// A browser sends a cookie to every port of a host. So this one opens only the page's own files, and does not
    /// give the token away.
    pub fn cookie(&self) -> Option<String> {
        self.read().ok().map(|token| digest(format!("cookie {token}"), 16))
    }

    pub fn is_cookie(&self, offered: &str) -> bool {
        self.cookie().is_some_and(|cookie| cookie.as_bytes().ct_eq(offered.as_bytes()).into())
    }

    /// Signals whenever the token may have changed, for as long as the watcher is kept.
    pub fn watch(&self) -> Result<(RecommendedWatcher, watch::Receiver<()>)> {
        let (changed, changes) = watch::channel(());
        let config = notify::Config::default().with_event_kinds(EventKindMask::CORE);
        let mut watcher = RecommendedWatcher::new(move |_| _ = changed.send(()), config)?;
        watcher.watch(self.folder(), RecursiveMode::NonRecursive)?;
        Ok((watcher, changes))
    }

    fn folder(&self) -> &Path {
        self.0.parent().unwrap_or(&self.0)
    }

    fn read(&self) -> Result<String> {
        let text = input::read_text(&self.0).with_context(|| format!("Cannot read {}", self.0.display()))?;
        let token = text.trim();
        ensure!(
            token.len() >= SHORTEST && token.bytes().all(|byte| byte.is_ascii_alphanumeric()),
            "{} does not hold a token of {SHORTEST} or more letters and digits. `pim serve --rotate-token` makes one.",
            self.0.display()
        );
        Ok(token.to_owned())
    }
}
