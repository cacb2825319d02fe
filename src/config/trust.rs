//! Whether a folder's own settings, prompts and skills may load. Decisions are shared with Pi, in `trust.json`.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::{Config, DefaultTrust, PROJECT_DIR, json};
use crate::os::Locked;

/// What in `.pi` takes effect only with trust.
const GUARDED: [&str; 8] =
    ["settings.json", "mcp.json", "extensions", "skills", "prompts", "themes", "SYSTEM.md", "APPEND_SYSTEM.md"];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Trust {
    Trusted,
    Refused,
    /// The folder has files that need trust, and nobody has decided. They stay off; a terminal should ask.
    Undecided,
    /// The folder has nothing that needs trust.
    NotNeeded,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TrustAnswer {
    Trust,
    /// Trust the parent folder, and so everything in it.
    TrustParent,
    TrustThisRun,
    Refuse,
    RefuseThisRun,
}

/// The answers given in this run, by folder. Clones share them, so that every session hears of each.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct TrustAnswers(Arc<Mutex<BTreeMap<PathBuf, bool>>>);

impl TrustAnswers {
    fn lock(&self) -> MutexGuard<'_, BTreeMap<PathBuf, bool>> {
        self.0.locked()
    }
}

impl Config {
    /// The files and folders that trusting this folder would load.
    pub fn guarded_files(&self) -> Vec<PathBuf> {
        let own_skills = real(&self.env.home()).join(".agents/skills");
        let folder = real(&self.cwd);
        let shared = folder.ancestors().map(|above| above.join(".agents/skills")).filter(|path| *path != own_skills);
        let project = GUARDED.iter().map(|name| folder.join(PROJECT_DIR).join(name));
        project.chain(shared).filter(|path| path.exists()).collect()
    }

    /// The saved decision that applies here, and the folder that it was made for.
    pub fn saved_trust(&self) -> Result<Option<(PathBuf, bool)>> {
        let saved: BTreeMap<PathBuf, Option<bool>> = json::read(&self.trust_file())?.unwrap_or_default();
        Ok(real(&self.cwd).ancestors().find_map(|folder| Some((folder.to_owned(), (*saved.get(folder)?)?))))
    }

    /// Saves the answer, unless it is for this run only, and gives the config that follows from it.
    pub fn answer_trust(&self, answer: TrustAnswer) -> Result<Self> {
        let folder = real(&self.cwd);
        let trusted = !matches!(answer, TrustAnswer::Refuse | TrustAnswer::RefuseThisRun);
        let saved_for = match answer {
            TrustAnswer::Trust | TrustAnswer::Refuse => Some(folder.as_path()),
            TrustAnswer::TrustParent => folder.parent(),
            TrustAnswer::TrustThisRun | TrustAnswer::RefuseThisRun => None,
        };
        if let Some(saved_for) = saved_for {
            json::update(&self.trust_file(), |saved| {
                saved.shift_remove(&*folder.to_string_lossy());
                saved.insert(saved_for.to_string_lossy().into_owned(), trusted.into());
                saved.sort_keys();
            })?;
        }
        self.options.trust_answers.lock().insert(folder, trusted);
        Ok(self.reload())
    }

    /// Call it while `settings` holds only the user's own.
    pub(super) fn decide_trust(&mut self) -> Trust {
        let given = |trusted| if trusted { Trust::Trusted } else { Trust::Refused };
        let answered = self.options.trust_answers.lock().get(&real(&self.cwd)).copied();
        if let Some(trusted) = answered.or(self.options.approve) {
            return given(trusted);
        }
        let saved = self.saved_trust();
        // The broken file may hold a refusal, so "always" must not apply, not to a language server either.
        if saved.is_err() && self.settings.default_project_trust == DefaultTrust::Always {
            self.settings.default_project_trust = DefaultTrust::Ask;
        }
        match (saved, self.settings.default_project_trust) {
            (Ok(Some((_, trusted))), _) => given(trusted),
            _ if self.guarded_files().is_empty() => Trust::NotNeeded,
            (Err(error), _) => {
                self.warnings.push(format!("{error}. No folder is trusted until it is fixed."));
                Trust::Refused
            }
            (Ok(None), DefaultTrust::Ask) => Trust::Undecided,
            (Ok(None), default) => given(default == DefaultTrust::Always),
        }
    }

    fn trust_file(&self) -> PathBuf {
        self.agent_dir.join("trust.json")
    }
}

/// `path` with its links followed, if it exists.
pub(super) fn real(path: &Path) -> PathBuf {
    path.canonicalize().unwrap_or_else(|_| path.to_owned())
}
