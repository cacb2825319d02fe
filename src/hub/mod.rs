//! Opens sessions, and sees that each has one owner.
//!
//! The owner holds a lock (`ownership`) and listens on a socket (`door`). Any other process joins through that as a
//! `guest`, on the owner's `terms`, and takes over when the owner is gone. A front end has the same handle either way.

mod background;
mod copies;
mod door;
mod guest;
mod held;
mod lifetime;
mod limits;
mod live;
mod moving;
mod offspring;
mod ownership;
mod reading;
mod remote;
mod starting;
mod terms;
mod wire;

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock};

use anyhow::{Result, ensure};
use tokio::task::spawn_blocking;

use crate::config::{Config, Mode};
use crate::engine::{Feature, Launch, Parts, SessionHandle, Toolbox};
use crate::session::{NewSession, Session, store};
pub use background::{BACKGROUND_FLAG, SideWork};
use held::Held;
pub use live::Live;
pub use ownership::Ownership;
pub use reading::Source;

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

type Patron = Box<dyn Fn(&Path) -> Option<Hub> + Send + Sync>;

#[derive(Clone)]
pub struct Hub {
    config: Arc<Config>,
    launch: Arc<Launch>,
    /// Whether new sessions get a file.
    saves: bool,
    /// Each session has its own.
    parts: Arc<dyn Fn() -> Parts + Send + Sync>,
    held: Arc<Mutex<Vec<Held>>>,
    patron: Arc<OnceLock<Patron>>,
}

impl Hub {
    pub fn new(config: Arc<Config>, launch: Launch, saves: bool, parts: fn() -> Parts) -> Self {
        let (held, patron) = Default::default();
        Self { config, launch: Arc::new(launch), saves, parts: Arc::new(parts), held, patron }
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

    /// [`Self::at`] a folder that the user named.
    pub fn in_folder(&self, folder: impl AsRef<Path>) -> Result<Self> {
        let folder = self.config.resolve(folder);
        ensure!(folder.is_dir(), "There is no folder {}.", folder.display());
        Ok(self.at(self.config_for(folder).into()))
    }

    /// For a front end whose user may be away: questions wait, and a run goes on when its handle is dropped.
    #[must_use]
    pub fn served(&self) -> Self {
        let mut config = Config::clone(&self.config);
        config.options.mode = Mode::Served;
        self.at(config.into())
    }

    /// The sessions that it starts get these features too. One that is open already stays as it is.
    #[must_use]
    pub fn with_features(&self, features: impl Fn() -> Vec<Arc<dyn Feature>> + Send + Sync + 'static) -> Self {
        let usual = self.parts.clone();
        let parts = move || {
            let mut parts = usual();
            parts.features.extend(features());
            parts
        };
        Self { parts: Arc::new(parts), ..self.clone() }
    }

    /// A session file for which `patron` gives a hub gets that hub's features, whichever front end of this process
    /// opens it. Only the first patron counts.
    pub fn set_patron(&self, patron: impl Fn(&Path) -> Option<Self> + Send + Sync + 'static) {
        _ = self.patron.set(Box::new(patron));
    }

    /// Its new sessions get no file.
    #[must_use]
    pub fn unsaved(&self) -> Self {
        Self { saves: false, ..self.clone() }
    }

    /// A session that is open already, in this process or another, is joined.
    pub async fn open(&self, target: Target) -> Result<Opened> {
        Ok(self.kept(self.open_bare(target).await?))
    }

    async fn open_bare(&self, target: Target) -> Result<Opened> {
        let config = self.config.reload();
        let session = match target {
            Target::New { id, parent } => Session::create(self.new_session(&config, id, parent))?,
            Target::File(file) => return self.open_file(&config.resolve(file), None).await,
            Target::FileHere(file) => return self.open_file(&config.resolve(file), Some(config)).await,
            Target::Import(source) => {
                let (source, folder) = (config.resolve(source), store::dir_for(&config, &config.cwd));
                let (copy, cwd) = spawn_blocking(move || copies::import(&source, &folder)).await??;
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

    fn is_served(&self) -> bool {
        self.config.options.mode == Mode::Served
    }

    fn parts(&self) -> Parts {
        (self.parts)()
    }

    fn config_for(&self, cwd: PathBuf) -> Config {
        Config::load(cwd, self.config.env.clone(), self.config.options.clone())
    }

    fn new_session(&self, config: &Config, id: Option<String>, parent: Option<PathBuf>) -> NewSession {
        NewSession { cwd: config.cwd.clone(), dir: self.saves.then(|| store::dir_for(config, &config.cwd)), id, parent }
    }
}
