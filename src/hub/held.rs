//! The sessions that this process has open, as their owner or as a guest.

use std::path::{Path, PathBuf};
use std::sync::{Arc, MutexGuard, Weak};

use futures_util::future::join_all;
use tokio_util::sync::CancellationToken;

use super::door::Guests;
use super::ownership::Ownership;
use super::terms::Terms;
use super::{Hub, Opened};
use crate::config::Config;
use crate::engine::{SessionHandle, Toolbox, WeakHandle};
use crate::os::Locked;
use crate::os::files::real_path;
use crate::protocol::Command;

#[derive(Clone)]
pub struct Held {
    file: Option<PathBuf>,
    session: WeakHandle,
    config: Arc<Config>,
    tools: Toolbox,
    pub released: CancellationToken,
    /// A guest has none. After taking over it has a second entry, which does.
    own: Option<Own>,
}

#[derive(Clone)]
pub struct Own {
    pub id: String,
    pub ownership: Weak<Ownership>,
    pub terms: Arc<Terms>,
    pub guests: Guests,
}

impl Held {
    pub fn new(opened: &Opened, file: Option<&Path>, released: CancellationToken, own: Option<Own>) -> Self {
        let (session, config, tools) = (opened.session.downgrade(), opened.config.clone(), opened.tools.clone());
        Self { file: file.map(real_path), session, config, tools, released, own }
    }

    fn opened(&self) -> Option<Opened> {
        Some(Opened { session: self.session.upgrade()?, config: self.config.clone(), tools: self.tools.clone() })
    }
}

impl Hub {
    /// Leaves the sessions that others own, stops the rest, and waits until each has written its last entry.
    pub async fn close_all(&self) {
        let held = std::mem::take(&mut *self.held());
        let close = |held: Held| async move {
            if let Some(session) = held.session.upgrade() {
                _ = session.tell(Command::Close).await;
            }
            held.released.cancelled().await;
            if let Some(own) = held.own {
                own.guests.see_off().await;
            }
        };
        join_all(held.into_iter().map(close)).await;
    }

    /// The session with this id, if this process owns it.
    pub fn find(&self, id: &str) -> Option<Opened> {
        let opened = self.held().iter().find(|held| held.own.as_ref().is_some_and(|own| own.id == id))?.opened()?;
        Some(self.kept(opened))
    }

    /// Whether the session at `file` runs in another process, and so goes on when this one leaves it.
    pub fn is_guest_at(&self, file: &Path) -> bool {
        let (file, held) = (Some(real_path(file)), self.held());
        let mut entries = held.iter().filter(|held| held.file == file).peekable();
        entries.peek().is_some() && entries.all(|held| held.own.is_none())
    }

    pub(super) fn held(&self) -> MutexGuard<'_, Vec<Held>> {
        let mut held = self.held.locked();
        held.retain(|held| !held.released.is_cancelled());
        held
    }

    /// The session at `file` if this process has it open. One that is closing is waited for.
    pub(super) async fn reopen(&self, file: &Path) -> Option<Opened> {
        let file = Some(real_path(file));
        loop {
            let held = self.held().iter().find(|held| held.file == file)?.clone();
            match held.opened() {
                Some(opened) => return Some(opened),
                None => held.released.cancelled().await,
            }
        }
    }

    pub(super) fn own_sessions(&self) -> Vec<SessionHandle> {
        self.held().iter().filter(|held| held.own.is_some()).filter_map(|held| held.session.upgrade()).collect()
    }

    pub(super) fn own(&self, file: &Path) -> Option<Own> {
        let file = Some(real_path(file));
        self.held().iter().filter(|held| held.file == file).find_map(|held| held.own.clone())
    }
}
