//! Installs pim again from wherever cargo got it.

use std::collections::BTreeMap;
use std::fmt;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, bail};
use serde::Deserialize;
use tokio_util::sync::CancellationToken;
use url::Url;

use crate::config::Config;
use crate::os::input;
use crate::os::process::{Program, execute};
use crate::os::service::installed_program;

const PACKAGE: &str = env!("CARGO_PKG_NAME");
/// Where cargo notes what it has installed.
const RECORDS: [&str; 2] = [".crates.toml", ".crates2.json"];
const LONGEST_BUILD: Duration = Duration::from_secs(3600);

pub enum Outcome {
    Unchanged,
    Installed { version: String },
}

impl fmt::Display for Outcome {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Unchanged => write!(formatter, "pim is up to date."),
            Self::Installed { version } => write!(formatter, "Installed pim {version}."),
        }
    }
}

/// `show` gets cargo's output. If the build fails, or what it made does not start, the old program stays.
pub async fn run(config: &Config, cancel: &CancellationToken, show: &mut (dyn FnMut(&[u8]) + Send)) -> Result<Outcome> {
    let program = installed_program()?;
    let root = program.ancestors().nth(2).unwrap_or(Path::new("/"));
    let before = source(root).filter(|_| program == root.join("bin/pim")).with_context(|| {
        format!("cargo did not install {}. Update it the way that you installed it.", program.display())
    })?;
    let cargo = config.env.which("cargo").context("Updating needs cargo, which is not on PATH.")?;
    let root_text = root.to_string_lossy();
    let from = flags(&before)?;
    let mut args = vec!["install", PACKAGE, "--locked", "--root", &root_text];
    args.extend(from.iter().map(String::as_str).chain(config.options.offline.then_some("--offline")));

    let backup = Backup::make(root, &program).with_context(|| format!("Cannot write to {}", root.display()))?;
    // Not the working folder, whose own cargo settings could name any program to run.
    let command = |path, args| Program { path, args, cwd: root, env: &config.env };
    execute(&command(&cargo, &args), LONGEST_BUILD, cancel, show)
        .await
        .context("The update failed, and pim stays as it was")?;
    // A folder has no revision to compare.
    if source(root).as_ref() == Some(&before) && !before.contains("(path+") {
        return Ok(Outcome::Unchanged);
    }
    match execute(&command(&program, &["--version"]), Duration::from_secs(30), cancel, &mut |_| {}).await {
        Ok(version) => Ok(Outcome::Installed { version }),
        Err(error) => {
            backup.restore().context("The new pim does not start, and the old one cannot be put back")?;
            Err(error.context("The new pim does not start, so the old one is back"))
        }
    }
}

/// The package as cargo lists it: `name version (source)`.
fn source(root: &Path) -> Option<String> {
    #[derive(Deserialize)]
    struct Listing {
        v1: BTreeMap<String, Vec<String>>,
    }
    let listing: Listing = toml::from_str(&input::read_text(&root.join(RECORDS[0])).ok()?).ok()?;
    listing.v1.into_keys().find(|package| package.split(' ').next() == Some(PACKAGE))
}

/// What tells `cargo install` to use the same source.
fn flags(package: &str) -> Result<Vec<String>> {
    let unknown = || format!("pim cannot update from {package}. Run cargo install yourself.");
    let source = package.split_once('(').and_then(|(_, source)| source.strip_suffix(')')).with_context(unknown)?;
    let (kind, address) = source.split_once('+').with_context(unknown)?;
    let mut url = Url::parse(address).with_context(unknown)?;
    Ok(match kind {
        "git" => {
            let reference: Vec<String> = url.query_pairs().map(|(kind, name)| format!("--{kind}={name}")).collect();
            url.set_query(None);
            url.set_fragment(None);
            [vec![format!("--git={url}")], reference].concat()
        }
        "path" => vec![format!("--path={}", url.to_file_path().ok().with_context(unknown)?.display())],
        "registry" if url.path() == "/rust-lang/crates.io-index" => Vec::new(),
        "registry" => vec![format!("--index={address}")],
        "sparse" => vec![format!("--index={source}")],
        _ => bail!(unknown()),
    })
}

/// The program and cargo's records, as they were.
struct Backup {
    folder: tempfile::TempDir,
    originals: Vec<PathBuf>,
}

impl Backup {
    fn make(root: &Path, program: &Path) -> Result<Self> {
        let folder = tempfile::Builder::new().prefix(".pim-").tempdir_in(root)?;
        let records = RECORDS.iter().map(|name| root.join(name)).filter(|path| path.exists());
        let originals: Vec<PathBuf> = records.chain([program.to_owned()]).collect();
        for (number, original) in originals.iter().enumerate() {
            fs::copy(original, folder.path().join(number.to_string()))?;
        }
        Ok(Self { folder, originals })
    }

    fn restore(self) -> std::io::Result<()> {
        let mut originals = self.originals.iter().enumerate();
        originals.try_for_each(|(number, original)| fs::rename(self.folder.path().join(number.to_string()), original))
    }
}

#[cfg(test)]
mod tests {
    use super::flags;

    #[test]
    fn each_kind_of_source_is_asked_for_again() {
        let from = |source: &str| flags(&format!("pim-agent 0.1.0 ({source})")).unwrap().join(" ");
        assert_eq!(from("git+https://example.test/pim#1a2b"), "--git=https://example.test/pim");
        assert_eq!(from("git+file:///a%20b?branch=fix%2Fx#1a2b"), "--git=file:///a%20b --branch=fix/x");
        assert_eq!(from("git+ssh://git@example.test/pim?tag=v1#1a2b"), "--git=ssh://git@example.test/pim --tag=v1");
        assert_eq!(from("path+file:///my%20code/pim%20(old)"), "--path=/my code/pim (old)");
        assert_eq!(from("registry+https://example.test/rust-lang/crates.io-index"), "");
        assert_eq!(from("sparse+https://example.test/index/"), "--index=sparse+https://example.test/index/");
        assert!(flags("pim-agent 0.1.0 (carrier+pigeon:x)").unwrap_err().to_string().contains("cargo install"));
    }
}
