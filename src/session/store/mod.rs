//! The folders that hold session files: finding, listing, renaming and deleting.

mod listing;
mod summary;

use std::cmp::Reverse;
use std::fs::{self, File, Metadata};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result};
use sha2::{Digest, Sha256};

pub use self::summary::SessionSummary;
use super::{Session, line};
use crate::config::Config;
use crate::os::paths;
use crate::protocol::{EntryKind, SessionHeader};

/// A name has 255 bytes on Linux, and four go to the dashes around this. macOS counts characters.
const LONGEST_FLAT_NAME: usize = 251;

/// The folder for the sessions of `cwd`.
pub fn dir_for(config: &Config, cwd: &Path) -> PathBuf {
    config.session_dir().unwrap_or_else(|| default_dir(config, cwd))
}

fn default_dir(config: &Config, cwd: &Path) -> PathBuf {
    let cwd = cwd.to_string_lossy();
    let mut flat = cwd.strip_prefix('/').unwrap_or(&cwd).replace(['/', '\\', ':'], "-");
    if (if cfg!(target_os = "macos") { flat.encode_utf16().count() } else { flat.len() }) > LONGEST_FLAT_NAME {
        let hash = format!("{:x}", Sha256::digest(cwd.as_bytes()));
        flat = format!("{}-{hash:.16}", &flat[..flat.floor_char_boundary(LONGEST_FLAT_NAME - 17)]);
    }
    config.agent_dir.join("sessions").join(format!("--{flat}--"))
}

fn all_dirs(config: &Config) -> Vec<PathBuf> {
    config.session_dir().map_or_else(|| children(&config.agent_dir.join("sessions")).collect(), |dir| vec![dir])
}

fn children(dir: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    fs::read_dir(dir).into_iter().flatten().flatten().map(|entry| entry.path())
}

fn files_in(dir: &Path) -> impl Iterator<Item = (PathBuf, Metadata)> + use<> {
    let candidates = children(dir).filter(|path| path.extension().is_some_and(|extension| extension == "jsonl"));
    candidates.filter_map(|path| fs::metadata(&path).ok().filter(Metadata::is_file).map(|file| (path, file)))
}

/// A folder that the user chose holds the sessions of every project, so there the header decides.
fn belongs_to(config: &Config, cwd: &Path) -> impl Fn(&Path) -> bool {
    let is_own_folder = has_own_folder(config, cwd);
    move |session_cwd| is_own_folder || session_cwd == cwd
}

fn has_own_folder(config: &Config, cwd: &Path) -> bool {
    dir_for(config, cwd) == default_dir(config, cwd)
}

/// The files in `dirs` that hold anything, last written first.
fn newest_first(dirs: &[PathBuf]) -> impl Iterator<Item = PathBuf> + use<> {
    let mut files: Vec<_> = dirs.iter().flat_map(|dir| files_in(dir)).filter(|(_, file)| file.len() > 0).collect();
    files.sort_by_cached_key(|(path, file)| Reverse((file.modified().ok(), path.clone())));
    files.into_iter().map(|(path, _)| path)
}

fn header_of(path: &Path) -> Option<SessionHeader> {
    line::header(File::open(path).ok()?).ok()
}

/// The sessions in `dirs`, last written first. Each header is read only when it is reached.
fn headers(dirs: &[PathBuf]) -> impl Iterator<Item = (PathBuf, SessionHeader)> + use<> {
    newest_first(dirs).filter_map(|path| header_of(&path).map(|header| (path, header)))
}

fn headers_of(config: &Config, cwd: &Path) -> impl Iterator<Item = (PathBuf, SessionHeader)> {
    let belongs = belongs_to(config, cwd);
    headers(&[dir_for(config, cwd)]).filter(move |(_, header)| belongs(&header.cwd))
}

/// The session of `cwd` that was last written to.
///
/// One that cannot be read counts too, so that the user hears why and does not land in an older conversation.
pub fn most_recent(config: &Config, cwd: &Path) -> Option<PathBuf> {
    let belongs = belongs_to(config, cwd);
    let is_named_as_session = |path: &Path| path.file_name().is_some_and(|name| name.to_string_lossy().contains("Z_"));
    newest_first(&[dir_for(config, cwd)]).find(|path| match header_of(path) {
        Some(header) => belongs(&header.cwd),
        None => has_own_folder(config, cwd) && is_named_as_session(path),
    })
}

/// The session of `cwd` with exactly this id.
pub fn with_id(config: &Config, cwd: &Path, id: &str) -> Option<PathBuf> {
    headers_of(config, cwd).find(|(_, header)| header.id == id).map(|(path, _)| path)
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Found {
    /// A path that was given as such need not exist.
    pub path: PathBuf,
    /// The session's folder, if an id led to a session of another project.
    pub elsewhere: Option<PathBuf>,
}

/// The session that a path, an id or the start of an id names. This project's sessions come first, then the newest.
pub fn find(config: &Config, cwd: &Path, written: &str) -> Result<Found> {
    if written.contains(['/', '\\']) || written.ends_with(".jsonl") {
        return Ok(Found { path: paths::resolve(written, cwd, &config.env.home()), elsewhere: None });
    }
    let best = |sessions: &mut dyn Iterator<Item = (PathBuf, SessionHeader)>| {
        let matches = sessions.filter(|(_, header)| !written.is_empty() && header.id.starts_with(written));
        matches.min_by_key(|(_, header)| header.id != written)
    };
    let here = best(&mut headers_of(config, cwd)).map(|(path, _)| Found { path, elsewhere: None });
    let elsewhere = |(path, header): (PathBuf, SessionHeader)| Found { path, elsewhere: Some(header.cwd) };
    here.or_else(|| best(&mut headers(&all_dirs(config))).map(elsewhere))
        .with_context(|| format!("No session found matching '{written}'. Run `pim -r` to pick one from a list."))
}

/// The sessions of `cwd`, the most recently active first.
pub fn list(config: &Config, cwd: &Path) -> Vec<SessionSummary> {
    let belongs = belongs_to(config, cwd);
    let mut sessions = listing::list(config, &[dir_for(config, cwd)]);
    sessions.retain(|session| belongs(&session.cwd));
    sessions
}

/// The sessions of every project, the most recently active first.
pub fn list_all(config: &Config) -> Vec<SessionSummary> {
    listing::list(config, &all_dirs(config))
}

/// A blank name clears it.
pub fn rename(path: &Path, name: &str) -> Result<()> {
    Session::open(path)?.append(EntryKind::SessionInfo { name: Some(name.to_owned()) }).map(drop)
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Deleted {
    Trashed,
    ForGood,
}

/// Moves a session to the trash if a `trash` program is installed and works; otherwise removes it.
pub fn delete(config: &Config, path: &Path) -> Result<Deleted> {
    let cannot = || format!("Cannot delete the session {}", path.display());
    // An absolute path cannot be taken for an option.
    let absolute = std::path::absolute(path).with_context(cannot)?;
    fs::symlink_metadata(path).with_context(cannot)?;
    if let Some(trash) = config.env.which("trash") {
        let mut command = Command::new(trash);
        _ = command.arg(absolute).env_clear().envs(config.env.iter()).stdin(Stdio::null()).output();
    }
    let deleted = if fs::symlink_metadata(path).is_ok() {
        fs::remove_file(path).with_context(cannot)?;
        Deleted::ForGood
    } else {
        Deleted::Trashed
    };
    // Listing the folder drops the session's preview from the cache.
    listing::list(config, path.parent().map(Path::to_owned).as_slice());
    Ok(deleted)
}
