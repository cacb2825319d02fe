//! Starting a session's engine in this process.

use std::path::Path;
use std::sync::Arc;

use anyhow::{Result, bail};
use tokio::task::spawn_blocking;
use tokio_util::sync::CancellationToken;

use super::door::Door;
use super::guest::Place;
use super::held::{Held, Own};
use super::terms::Terms;
use super::{Hub, Opened, Ownership, lifetime};
use crate::config::Config;
use crate::engine::{self, Launch, Parts};
use crate::protocol::{Command, Content, EntryKind, Message, StopReason};
use crate::session::Session;

const CUT_SHORT: &str = "The run was cut short here, because the process that ran it ended. It has not been continued.";

impl Hub {
    pub(super) async fn open_file(&self, file: &Path, config: Option<Config>) -> Result<Opened> {
        if let Some(opened) = self.reopen(file).await {
            return Ok(opened);
        }
        // The lock comes first, or the last owner could add an entry after we had read the file.
        match self.find_place(file).await? {
            Place::Owner(ownership) => self.open_owned(file, config, ownership, Vec::new()).await,
            Place::Guest(visit) => Ok(self.attach(file, *visit)),
        }
    }

    /// No guest sees the session before it has taken the `first` commands.
    pub(super) async fn open_owned(
        &self,
        file: &Path,
        config: Option<Config>,
        ownership: Ownership,
        first: Vec<Command>,
    ) -> Result<Opened> {
        let (path, cwd, kept) = (file.to_owned(), self.config.cwd.clone(), self.kept_limits(file)?);
        let mut session = spawn_blocking(move || Session::open_or_create(&path, &cwd)).await??;
        let folder = &session.header().cwd;
        let config = match config {
            Some(config) => config,
            None if folder.as_os_str().is_empty() => self.config.reload(),
            None if folder.is_dir() => self.config_for(folder.clone()),
            None => {
                bail!("This session's folder, {}, is gone. --fork or /import continues a copy here.", folder.display())
            }
        };
        if ownership.was_abandoned && is_midway(&session) {
            let (custom_type, content) = ("pim-cut-short".to_owned(), vec![Content::text(CUT_SHORT)]);
            session.append(EntryKind::CustomMessage {
                custom_type,
                content,
                display: true,
                details: Default::default(),
            })?;
        }
        let patron = session.path().and_then(|file| self.patron.get()?(file));
        let hub = Self { parts: patron.as_ref().unwrap_or(self).parts.clone(), ..self.clone() };
        let (hub, config) = hub.within(kept.as_ref(), config);
        let opened = hub.start(session, config, Some(ownership), hub.parts(), first).await?;
        if let Some(kept) = kept {
            hub.tend_limits(kept, file.to_owned(), opened.session.clone());
        }
        Ok(opened)
    }

    pub(super) async fn adopt(&self, session: Session, config: Config) -> Result<Opened> {
        self.adopt_with(session, config, self.parts()).await
    }

    pub(super) async fn adopt_with(&self, session: Session, config: Config, parts: Parts) -> Result<Opened> {
        let ownership = session.path().map(|file| Ownership::take(&config.pim_dir, file)).transpose()?;
        self.start(session, config, ownership, parts, Vec::new()).await
    }

    async fn start(
        &self,
        session: Session,
        config: Config,
        mut ownership: Option<Ownership>,
        mut parts: Parts,
        first: Vec<Command>,
    ) -> Result<Opened> {
        parts.sessions = Some(Arc::new(self.clone()));
        // A session whose folder allows no socket has no guests.
        let listener = ownership.as_mut().and_then(|ownership| ownership.listen().ok());
        let (ownership, released) = (ownership.map(Arc::new), CancellationToken::new());
        let own = Own {
            id: session.header().id.clone(),
            ownership: ownership.as_ref().map(Arc::downgrade).unwrap_or_default(),
            guests: Default::default(),
            terms: Arc::new(Terms::new(&config, &self.launch)),
        };
        let (file, config, tools) = (session.path().map(Path::to_owned), Arc::new(config), parts.every_tool());
        let lease = (ownership, released.clone().drop_guard());
        let session = engine::start(session, config.clone(), Launch::clone(&self.launch), parts, lease).await?;
        for command in first {
            session.reply_to(command).await?;
        }
        if let Some(listener) = listener {
            let door = Door {
                session: session.downgrade(),
                terms: own.terms.clone(),
                released: released.clone(),
                guests: own.guests.clone(),
            };
            tokio::spawn(door.admit(listener));
        }
        if self.is_served() {
            tokio::spawn(lifetime::give_back_memory(released.clone()));
        }
        let opened = Opened { session, config, tools };
        self.held().push(Held::new(&opened, file.as_deref(), released, Some(own)));
        Ok(opened)
    }
}

/// Whether the model had yet to give its answer.
fn is_midway(session: &Session) -> bool {
    session.context_entries().messages().next_back().is_some_and(|last| match &**last {
        Message::User(_) | Message::ToolResult(_) => true,
        Message::Assistant(reply) => reply.stop_reason == StopReason::ToolUse,
        _ => false,
    })
}
