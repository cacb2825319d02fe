//! Opens sessions, and sees that each has one owner.

mod offspring;
mod ownership;

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use anyhow::{Context, Result, bail};
use futures_util::future::join_all;
use tokio::task::spawn_blocking;
use tokio_util::sync::CancellationToken;

use crate::config::Config;
use crate::engine::{self, Launch, Parts, SessionHandle, Toolbox, WeakHandle};
use crate::os::files;
use crate::protocol::{Command, Entry, Input, Message, SessionState, StoredEntries};
use crate::session::{NewSession, Session, store};
pub use ownership::Ownership;

#[derive(Clone, Debug)]
pub enum Target {
    New {
        id: Option<String>,
        parent: Option<PathBuf>,
    },
    /// The starting folder's latest session, or a new one if it has none.
    Continue,
    /// Runs in the folder that the file names. A file that is not there yet is a new session.
    File(PathBuf),
    /// Runs in the starting folder, whichever the file names.
    FileHere(PathBuf),
    /// Copies the file among the starting folder's sessions as it is, and opens the copy.
    Import(PathBuf),
    /// A new session in the starting folder, with all that the source has.
    Copy {
        source: PathBuf,
        id: Option<String>,
    },
}

impl Default for Target {
    fn default() -> Self {
        Self::New { id: None, parent: None }
    }
}

#[derive(Clone)]
pub struct Opened {
    pub session: SessionHandle,
    pub config: Arc<Config>,
    pub tools: Toolbox,
}

#[derive(Clone)]
pub struct Hub {
    config: Arc<Config>,
    launch: Arc<Launch>,
    /// Whether new sessions get a file.
    saves: bool,
    /// Each session has its own.
    parts: fn() -> Parts,
    owned: Arc<Mutex<Vec<Owned>>>,
}

#[derive(Clone)]
struct Owned {
    id: String,
    file: Option<PathBuf>,
    session: WeakHandle,
    config: Arc<Config>,
    tools: Toolbox,
    released: CancellationToken,
}

impl Hub {
    pub fn new(config: Arc<Config>, launch: Launch, saves: bool, parts: fn() -> Parts) -> Self {
        Self { config, launch: Arc::new(launch), saves, parts, owned: Arc::default() }
    }

    /// For the starting folder, as it was at the start.
    pub fn config(&self) -> Arc<Config> {
        self.config.clone()
    }

    /// The same hub, with another starting folder.
    #[must_use]
    pub fn at(&self, config: Arc<Config>) -> Self {
        Self { config, ..self.clone() }
    }

    /// A file that this process has open already gives the same session.
    pub async fn open(&self, target: Target) -> Result<Opened> {
        let config = self.config.reload();
        let session = match target {
            Target::New { id, parent } => Session::create(self.new_session(&config, id, parent))?,
            Target::File(file) => return self.open_file(&config.resolve(file), None).await,
            Target::FileHere(file) => return self.open_file(&config.resolve(file), Some(config)).await,
            Target::Import(source) => {
                let (source, folder) = (config.resolve(source), store::dir_for(&config, &config.cwd));
                let (copy, cwd) = spawn_blocking(move || import(&source, &folder)).await??;
                return self.open_file(&copy, (!cwd.is_dir()).then_some(config)).await;
            }
            Target::Continue => match store::most_recent(&config, &config.cwd) {
                Some(file) => return self.open_file(&file, Some(config)).await,
                None => Session::create(self.new_session(&config, None, None))?,
            },
            Target::Copy { source, id } => {
                let source = config.resolve(source);
                let new = self.new_session(&config, id, Some(source.clone()));
                spawn_blocking(move || Session::open(&source)?.copy_into(new)).await??
            }
        };
        self.adopt(session, config).await
    }

    /// A new session with the history up to the prompt `before`, which comes back for editing; or with the whole of
    /// the current branch.
    pub async fn fork(&self, source: &SessionHandle, before: Option<&str>) -> Result<(Opened, Option<Input>)> {
        let state: SessionState = source.ask(Command::State).await?;
        let stored: StoredEntries = source.ask(Command::Entries { since: None }).await?;
        let config = self.config_for(state.cwd);
        let mut new = self.new_session(&config, None, state.file.clone());
        new.dir = new.dir.filter(|_| state.file.is_some());
        let before = before.map(str::to_owned);
        let branch = move || {
            let mut original = Session::from_entries(state.header, stored)?;
            let (leaf, draft) = match before {
                Some(id) => {
                    let entry = original.entry(&id);
                    let draft =
                        entry.as_deref().and_then(prompt_of).context("Only a user message can be forked from.")?;
                    (entry.and_then(|entry| entry.parent_id.clone()), Some(draft))
                }
                None => (original.leaf_id().map(str::to_owned), None),
            };
            anyhow::Ok((original.branch_off(leaf.as_deref(), new)?, draft))
        };
        let (session, draft) = spawn_blocking(branch).await??;
        Ok((self.adopt(session, config).await?, draft))
    }

    /// Stops every session, and waits until each has written its last entry.
    pub async fn close_all(&self) {
        let owned = std::mem::take(&mut *self.owned());
        let close = |owned: Owned| async move {
            if let Some(session) = owned.session.upgrade() {
                _ = session.tell(Command::Close).await;
            }
            owned.released.cancelled().await;
        };
        join_all(owned.into_iter().map(close)).await;
    }

    /// The session with this id, if it is open in this process.
    pub fn find(&self, id: &str) -> Option<Opened> {
        let Owned { session, config, tools, .. } = self.owned().iter().find(|owned| owned.id == id)?.clone();
        Some(Opened { session: session.upgrade()?, config, tools })
    }

    fn owned(&self) -> MutexGuard<'_, Vec<Owned>> {
        let mut owned = self.owned.lock().unwrap_or_else(PoisonError::into_inner);
        owned.retain(|owned| !owned.released.is_cancelled());
        owned
    }

    fn config_for(&self, cwd: PathBuf) -> Config {
        Config::load(cwd, self.config.env.clone(), self.config.options.clone())
    }

    fn new_session(&self, config: &Config, id: Option<String>, parent: Option<PathBuf>) -> NewSession {
        NewSession { cwd: config.cwd.clone(), dir: self.saves.then(|| store::dir_for(config, &config.cwd)), id, parent }
    }

    async fn open_file(&self, file: &Path, config: Option<Config>) -> Result<Opened> {
        let canonical = ownership::canonical(file);
        let ours = self.owned().iter().find(|owned| owned.file.as_ref() == Some(&canonical)).cloned();
        if let Some(Owned { session, config, tools, released, .. }) = ours {
            match session.upgrade() {
                Some(session) => return Ok(Opened { session, config, tools }),
                None => released.cancelled().await,
            }
        }
        // The lock comes first, or the last owner could add an entry after we had read the file.
        let ownership = Ownership::take(&self.config.pim_dir, file)?;
        let (file, cwd) = (file.to_owned(), self.config.cwd.clone());
        let session = spawn_blocking(move || Session::open_or_create(&file, &cwd)).await??;
        let folder = &session.header().cwd;
        let config = match config {
            Some(config) => config,
            None if folder.as_os_str().is_empty() => self.config.reload(),
            None if folder.is_dir() => self.config_for(folder.clone()),
            None => {
                bail!("This session's folder, {}, is gone. --fork or /import continues a copy here.", folder.display())
            }
        };
        self.start(session, config, Some(ownership)).await
    }

    async fn adopt(&self, session: Session, config: Config) -> Result<Opened> {
        let ownership = session.path().map(|file| Ownership::take(&config.pim_dir, file)).transpose()?;
        self.start(session, config, ownership).await
    }

    async fn start(&self, session: Session, config: Config, ownership: Option<Ownership>) -> Result<Opened> {
        self.start_with(session, config, ownership, (self.parts)()).await
    }

    async fn start_with(
        &self,
        session: Session,
        config: Config,
        ownership: Option<Ownership>,
        mut parts: Parts,
    ) -> Result<Opened> {
        parts.sessions = Some(Arc::new(self.clone()));
        let (id, config, released) = (session.header().id.clone(), Arc::new(config), CancellationToken::new());
        let (file, tools) = (session.path().map(ownership::canonical), parts.every_tool());
        let lease = (ownership, released.clone().drop_guard());
        let session = engine::start(session, config.clone(), Launch::clone(&self.launch), parts, lease).await?;
        self.owned().push(Owned {
            id,
            file,
            session: session.downgrade(),
            config: config.clone(),
            tools: tools.clone(),
            released,
        });
        Ok(Opened { session, config, tools })
    }
}

/// Gives the copy's path, and the folder that the session ran in. No file is overwritten.
fn import(source: &Path, folder: &Path) -> Result<(PathBuf, PathBuf)> {
    let cwd = Session::open(source)?.header().cwd.clone();
    if source.parent() == Some(folder) {
        return Ok((source.to_owned(), cwd));
    }
    let stem = source.file_stem().unwrap_or_default().display();
    let names = [format!("{stem}.jsonl")].into_iter().chain((2..).map(|count| format!("{stem}-{count}.jsonl")));
    let copy = names.map(|name| folder.join(name)).find(|path| !path.exists()).unwrap_or_default();
    files::create_private_dir(folder)
        .and_then(|()| files::write_atomic(&copy, &std::fs::read(source)?, files::PRIVATE))
        .with_context(|| format!("Cannot copy the session to {}", folder.display()))?;
    Ok((copy, cwd))
}

fn prompt_of(entry: &Entry) -> Option<Input> {
    match &**entry.message()? {
        Message::User(message) => Some(Input::from(&message.content[..])),
        _ => None,
    }
}
