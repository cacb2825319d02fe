//! The one path by which tools change files: all the steps happen, or none.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use anyhow::{Result, bail};
use tempfile::TempPath;
use tokio_util::sync::CancellationToken;

use super::Target;
use crate::os::Locked;
use crate::os::files::{self, Survives};
use crate::tools::stop_if_cancelled;

pub enum Step {
    /// Creates or replaces a file, and the folders above it.
    Write {
        target: Target,
        content: Vec<u8>,
    },
    Remove {
        target: Target,
    },
    Rename {
        target: Target,
        to: Target,
    },
}

enum Undo {
    Restore {
        path: PathBuf,
        content: Vec<u8>,
    },
    RemoveFile(PathBuf),
    RemoveFolder(PathBuf),
    RenameBack {
        path: PathBuf,
        from: PathBuf,
    },
    /// A removed file waits under another name, and goes for good when this is dropped.
    Revive {
        path: PathBuf,
        from: TempPath,
    },
}

/// Works out steps and carries them out, while no other session of this process does. Otherwise two subagents could
/// start from the same content, and the later would erase what the earlier wrote.
pub fn change<T>(cancel: &CancellationToken, plan: impl FnOnce() -> Result<(Vec<Step>, T)>) -> Result<T> {
    static CHANGING: Mutex<()> = Mutex::new(());
    let _alone = CHANGING.locked();
    let (steps, outcome) = plan()?;
    commit(&steps, cancel).map(|()| outcome)
}

/// Carries out `steps` in order. A cancel is honoured only before the first, so that it cannot leave half a change.
fn commit(steps: &[Step], cancel: &CancellationToken) -> Result<()> {
    stop_if_cancelled(cancel)?;
    let mut undos = Vec::new();
    for step in steps {
        let Err(error) = step.take(&mut undos) else { continue };
        let stuck: Vec<String> = undos.into_iter().rev().filter_map(|undo| undo.apply().err()).collect();
        if stuck.is_empty() {
            bail!("{error} Nothing was changed.");
        }
        bail!("{error} Earlier changes could not be undone, so check these: {}.", stuck.join("; "));
    }
    Ok(())
}

impl Step {
    pub fn content(&self) -> Option<&[u8]> {
        if let Self::Write { content, .. } = self { Some(content) } else { None }
    }

    /// The files that it changes, with the new content where it gives one.
    pub fn files(self) -> Vec<(PathBuf, Option<Vec<u8>>)> {
        match self {
            Self::Write { target, content } => vec![(target.path, Some(content))],
            Self::Remove { target } => vec![(target.path, None)],
            Self::Rename { target, to } => vec![(target.path, None), (to.path, None)],
        }
    }

    fn take(&self, undos: &mut Vec<Undo>) -> Result<()> {
        let (Self::Write { target, .. } | Self::Remove { target } | Self::Rename { target, .. }) = self;
        target.require_writable()?;
        match self {
            Self::Write { target, content } => write(target, content, undos),
            Self::Remove { target } => set_aside(&target.path, undos).map_err(|error| target.explain(&error)),
            Self::Rename { target, to } => {
                to.require_writable()?;
                let moved = create_parents(&to.path, undos).and_then(|()| fs::rename(&target.path, &to.path));
                moved.map_err(|error| to.explain(&error))?;
                undos.push(Undo::RenameBack { path: target.path.clone(), from: to.path.clone() });
                Ok(())
            }
        }
    }
}

fn write(target: &Target, content: &[u8], undos: &mut Vec<Undo>) -> Result<()> {
    let explain = |error| target.explain(&error);
    let path = files::follow_links(&target.path).map_err(explain)?;
    if let Ok(metadata) = fs::metadata(&path) {
        target.require_regular(&metadata)?;
        // Noted first: a file with hard links is written in place, so a failure can leave part of it.
        undos.extend(target.load().ok().map(|content| Undo::Restore { path: path.clone(), content }));
        return files::write_atomic(&path, content, files::ORDINARY).map_err(explain);
    }
    // A new file puts nothing at stake, so it need not wait for the disk.
    create_parents(&path, undos)
        .and_then(|()| files::write_surviving(Survives::Crash, &path, content, files::ORDINARY))
        .map_err(explain)?;
    undos.push(Undo::RemoveFile(path));
    Ok(())
}

fn create_parents(path: &Path, undos: &mut Vec<Undo>) -> io::Result<()> {
    let missing: Vec<&Path> = path.ancestors().skip(1).take_while(|folder| !folder.exists()).collect();
    for folder in missing.into_iter().rev() {
        fs::create_dir(folder)?;
        undos.push(Undo::RemoveFolder(folder.to_owned()));
    }
    Ok(())
}

fn set_aside(path: &Path, undos: &mut Vec<Undo>) -> io::Result<()> {
    let folder = path.parent().unwrap_or(path);
    let aside = tempfile::Builder::new().prefix(".pim-").tempfile_in(folder)?.into_temp_path();
    fs::rename(path, &aside)?;
    undos.push(Undo::Revive { path: path.to_owned(), from: aside });
    Ok(())
}

impl Undo {
    /// Fails with the path that is left wrong, and why.
    fn apply(self) -> Result<(), String> {
        let (outcome, path) = match self {
            Self::Restore { path, content } if fs::read(&path).is_ok_and(|now| now == content) => (Ok(()), path),
            Self::Restore { path, content } => (files::write_atomic(&path, &content, files::ORDINARY), path),
            Self::RemoveFile(path) => (fs::remove_file(&path), path),
            Self::RemoveFolder(path) => (fs::remove_dir(&path), path),
            Self::RenameBack { path, from } => (fs::rename(from, &path), path),
            Self::Revive { path, mut from } => {
                from.disable_cleanup(true);
                (fs::rename(&from, &path), path)
            }
        };
        outcome.map_err(|error| format!("{} ({error})", path.display()))
    }
}
