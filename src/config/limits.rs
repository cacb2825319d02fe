//! The safety mode and the sandbox: who may set them, and what the sandbox lets through.

use std::path::{Path, PathBuf};

use super::{Config, Settings};
use crate::os::sandbox::Confinement;
use crate::os::{files, spill};
use crate::protocol::Sandbox;

const HIDDEN_VARIABLE: &str = "PIM_SANDBOX_HIDDEN";

impl Config {
    /// A project may tighten the user's own limits, and never loosen them.
    pub(super) fn keep_limits(&mut self, own: &Settings, file: &Path) {
        let settings = &mut self.settings;
        let loosened = [("safety", settings.safety < own.safety), ("sandbox", settings.sandbox < own.sandbox)];
        for (key, _) in loosened.into_iter().filter(|(_, is_looser)| *is_looser) {
            self.warnings.push(format!("{}: {key} is ignored: a project may only tighten it.", file.display()));
        }
        (settings.safety, settings.sandbox) = (settings.safety.max(own.safety), settings.sandbox.max(own.sandbox));
    }

    pub fn project_root(&self) -> &Path {
        self.root_of(&self.cwd)
    }

    /// The repository that `folder` is in, or else that folder. A home under git is nobody's project.
    pub(super) fn root_of<'a>(&self, folder: &'a Path) -> &'a Path {
        let home = self.env.home();
        let mut folders = folder.ancestors().take_while(|above| !home.starts_with(above));
        folders.find(|above| above.join(".git").exists()).unwrap_or(folder)
    }

    /// `None` without a sandbox.
    pub fn confinement(&self) -> Option<Confinement> {
        if self.settings.sandbox == Sandbox::Off {
            return None;
        }
        let own = files::real_path(&self.pim_dir);
        let others =
            self.env.get(HIDDEN_VARIABLE).into_iter().flat_map(|list| list.split(':')).filter(|path| !path.is_empty());
        let hidden: Vec<PathBuf> =
            others.map(|path| files::real_path(&self.resolve(path))).chain([own.clone()]).collect();
        let usual = self.env.get("TMPDIR").into_iter().chain(["/tmp", "/var/tmp", "/dev/shm"]);
        let mut named: Vec<PathBuf> = usual.map(|folder| self.resolve(folder)).collect();
        let holds_hidden = |folder: &Path| hidden.iter().any(|hidden| hidden.starts_with(files::real_path(folder)));
        // Nothing could be created in a folder that holds a hidden one, so pim provides another.
        let temporary = if holds_hidden(&named[0]) { own.join("tmp") } else { named[0].clone() };
        named.retain(|folder| !holds_hidden(folder));
        let chosen = self.settings.sandbox_writable.iter().map(|folder| self.resolve(folder));
        named.extend(chosen.chain([self.project_root().into(), temporary.clone()]));
        // A command could put a link in the place of a folder that lies in another, and so choose what the next may write.
        let is_nested = |folder: &Path| {
            named.iter().any(|outer| folder != outer && folder.starts_with(outer) && !holds_hidden(outer))
        };
        let writable =
            named.iter().filter(|folder| !is_nested(folder)).map(|folder| files::real_path(folder)).collect();
        let (readable, has_network) = (vec![spill::folder(&own)], self.settings.sandbox != Sandbox::Offline);
        Some(Confinement { writable, hidden, readable, temporary, has_network })
    }
}
