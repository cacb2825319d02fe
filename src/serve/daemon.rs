//! What the surfaces share: the hub, the command line's choices, and the ways to stop, update and restart.

use std::io::{self, Write};
use std::sync::{Arc, OnceLock};

use anyhow::{Context, Result, ensure};
use tokio::sync::{Mutex, watch};
use tokio_util::sync::CancellationToken;

use crate::hub::{Hub, Live};
use crate::render::text::inert;
use crate::serve::{telegram, update};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Surface {
    Web,
    Telegram,
}

impl Surface {
    pub const ALL: [Self; 2] = [Self::Web, Self::Telegram];

    pub fn name(self) -> &'static str {
        match self {
            Self::Web => "web",
            Self::Telegram => "telegram",
        }
    }
}

#[derive(Clone)]
pub struct Options {
    /// `None` unless the user named them; then one that is not set up stays quiet.
    pub surfaces: Option<Vec<Surface>>,
    pub port: u16,
    pub hostname: String,
    /// The addresses by which a proxy serves the page.
    pub origins: Vec<String>,
    /// The page opens on the folder's latest session.
    pub continue_latest: bool,
    pub no_open: bool,
    pub telegram: telegram::Flags,
    /// A service manager starts pim again when it exits.
    pub supervised: bool,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            surfaces: None,
            port: 4319,
            hostname: "127.0.0.1".to_owned(),
            origins: Vec::new(),
            continue_latest: false,
            no_open: false,
            telegram: telegram::Flags::default(),
            supervised: false,
        }
    }
}

impl Options {
    pub fn includes(&self, surface: Surface) -> bool {
        self.surfaces.as_ref().is_none_or(|named| named.contains(&surface))
    }
}

#[derive(Clone)]
pub struct Daemon {
    /// Its sessions stay open while they work, so a surface drops a handle rather than closing it.
    pub hub: Hub,
    pub options: Arc<Options>,
    /// Surfaces return when it fires.
    pub stopping: CancellationToken,
    live: Arc<OnceLock<watch::Receiver<Vec<Live>>>>,
    updating: Arc<Mutex<()>>,
}

impl Daemon {
    pub fn new(hub: &Hub, options: Options) -> Self {
        let (stopping, live, updating) = Default::default();
        Self { hub: hub.served(), options: Arc::new(options), stopping, live, updating }
    }

    /// The sessions that are open in any process. The list starts to fill at the first call.
    pub fn live(&self) -> watch::Receiver<Vec<Live>> {
        let watch = || {
            self.hub.live().unwrap_or_else(|error| {
                log(&format!("{error:#}"));
                watch::channel(Vec::new()).1
            })
        };
        self.live.get_or_init(watch).clone()
    }

    pub fn is_supervised(&self) -> bool {
        self.options.supervised
    }

    /// Installs the newest pim. This process stays as it is until it restarts.
    pub async fn update(&self) -> Result<update::Outcome> {
        let _alone = self.updating.try_lock().ok().context("An update is under way already.")?;
        update::run(&self.hub.config(), &self.stopping, &mut |_| {}).await
    }

    /// Stops for the service manager to start pim again, once no turn is running unless `force`.
    pub async fn restart(&self, force: bool) -> Result<()> {
        ensure!(self.is_supervised(), "pim is not running as a service, so start it again yourself.");
        if !force {
            self.stopping.run_until_cancelled(self.hub.rest()).await;
        }
        self.stopping.cancel();
        Ok(())
    }
}

/// A line for the terminal, or for the service's log.
pub fn log(text: &str) {
    _ = writeln!(io::stderr(), "{}", inert(text));
}
