//! Finds a JavaScript runtime and a copy of Pi that the host is known to work with, or installs that copy.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use semver::Version;
use serde::Deserialize;

use crate::config::{Config, json};
use crate::os::process::{self, Ending, Program};
use crate::os::{files, paths};
use crate::protocol::{Answer, Question};

pub const PACKAGE: &str = "@earendil-works/pi-coding-agent";
/// Pi's minor releases break its API, so only patches of this one are used.
const PINNED: Version = Version::new(1, 11, 0);
const OLDEST_NODE: Version = Version::new(22, 19, 0);
const OLDEST_BUN: Version = Version::new(1, 5, 0);

#[derive(Clone, Debug)]
pub struct Library {
    pub runtime: PathBuf,
    /// The folder of Pi's npm package.
    pub pi: PathBuf,
    /// Packages that are written for Bun reach into Pi's separate files.
    pub is_unbundled: bool,
}

/// There is a runtime, but no usable Pi. [`Library::install`] mends that.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct NoPi(String);

impl Library {
    /// Prefers Node, unless something `needs_bun`. The error says how to get what is missing.
    pub async fn find(config: &Config, needs_bun: bool) -> Result<Self> {
        let (node, bun) = (("node", OLDEST_NODE), ("bun", OLDEST_BUN));
        let found = runtime(config, if needs_bun { [bun, node] } else { [node, bun] }).await;
        let runtime = found.with_context(|| {
            format!(
                "PATH has neither Node {OLDEST_NODE} nor Bun {OLDEST_BUN}, nor a later one, which Pi's extensions and \
                 packages need. See nodejs.org or bun.sh."
            )
        })?;
        let is_unbundled = needs_bun && runtime.ends_with("bun");
        Ok(Self { runtime, pi: pi_folder(config)?, is_unbundled })
    }

    /// [`Self::find`], which puts it to `ask` whether to install a Pi that is missing.
    pub async fn find_or_offer<F: Future<Output = Answer>>(
        config: &Config,
        needs_bun: bool,
        ask: impl FnOnce(Question) -> F,
    ) -> Result<Self> {
        match Self::find(config, needs_bun).await {
            Err(error) if error.is::<NoPi>() && !config.options.offline => {
                let folder = paths::with_tilde(&own_copy(config), &config.env.home());
                let title = format!("Install Pi {PINNED} in {folder}?");
                let detail = "Extensions, packages and signing in run on Pi's library. It comes from npm, with install scripts off.".to_owned();
                if ask(Question { title, detail, ..Question::default() }).await != Answer::Yes {
                    return Err(error);
                }
                Self::install(config).await?;
                Self::find(config, needs_bun).await
            }
            found => found,
        }
    }

    /// Installs the pinned Pi for pim alone. No package's scripts run.
    pub async fn install(config: &Config) -> Result<()> {
        ensure!(!config.options.offline, "Pi cannot be installed offline. Leave out --offline and PI_OFFLINE.");
        let installer = on_path(config, "npm").chain(on_path(config, "bun")).next();
        let installer = installer.context("Installing Pi takes npm or Bun, and neither is on PATH.")?;
        let folder = own_copy(config);
        files::save(&folder.join("package.json"), b"{}\n", files::ORDINARY)?;
        let args = ["install", "--ignore-scripts", &format!("{PACKAGE}@{PINNED}")];
        let program = Program { path: &installer, args: &args, cwd: &folder, env: &config.env };
        let printed = process::output(&program, Duration::from_secs(600), 0).await?;
        ensure!(
            printed.ending == Ending::Exited(0),
            "{} could not install Pi: {}",
            installer.display(),
            printed.stderr
        );
        Ok(())
    }
}

fn own_copy(config: &Config) -> PathBuf {
    config.pim_dir.join("pi")
}

/// A relative entry of `PATH` would let the project choose the program.
fn on_path(config: &Config, name: &str) -> impl Iterator<Item = PathBuf> {
    let folders = std::env::split_paths(config.env.get("PATH").unwrap_or_default());
    folders.filter(|folder| folder.is_absolute()).map(move |folder| folder.join(name)).filter(|path| path.is_file())
}

/// The first of `choices` that is on `PATH` and new enough.
async fn runtime(config: &Config, choices: [(&str, Version); 2]) -> Option<PathBuf> {
    let candidates = choices.iter().flat_map(|(name, oldest)| on_path(config, name).map(move |path| (path, oldest)));
    for (path, oldest) in Vec::from_iter(candidates) {
        let program = Program { path: &path, args: &["--version"], cwd: Path::new("/"), env: &config.env };
        if let Ok(printed) = process::output(&program, Duration::from_secs(30), 100).await
            && String::from_utf8_lossy(&printed.stdout)
                .trim()
                .trim_start_matches('v')
                .parse()
                .is_ok_and(|version: Version| version >= *oldest)
        {
            return Some(path);
        }
    }
    None
}

pub fn pi_folder(config: &Config) -> Result<PathBuf, NoPi> {
    #[derive(Deserialize)]
    struct Manifest {
        name: String,
        version: String,
    }
    let named = config.env.get("PIM_PI_DIR").map(|folder| config.resolve(folder));
    // The command is a link to dist/bundle/cli.js.
    let installed = on_path(config, "pi").filter_map(|pi| Some(pi.canonicalize().ok()?.ancestors().nth(3)?.to_owned()));
    let mut problem = "Pi's library is not installed".to_owned();
    for folder in named.into_iter().chain(installed).chain([own_copy(config).join("node_modules").join(PACKAGE)]) {
        let Ok(Some(Manifest { name, version })) = json::read(&folder.join("package.json")) else { continue };
        let is_tested =
            version.parse().is_ok_and(|found: Version| (found.major, found.minor) == (PINNED.major, PINNED.minor));
        if name == PACKAGE && is_tested && folder.join("dist/bundle").is_dir() {
            return Ok(folder);
        } else if name == PACKAGE {
            problem = format!("Pi {version} is installed, and pim works with {}.{}", PINNED.major, PINNED.minor);
        }
    }
    let folder = paths::with_tilde(&own_copy(config), &config.env.home());
    Err(NoPi(format!(
        "{problem}. To give pim its own copy: npm install --ignore-scripts --prefix {folder} {PACKAGE}@{PINNED}"
    )))
}
