//! Settings, project trust, and the instructions, skills and prompt templates that a folder brings.
//!
//! A [`Config`] is a snapshot for one working folder. Its [`Settings`] are Pi's user file, then pim's, then a trusted
//! project's. Its [`Resources`] are found on first use. To see a change on disk, [`Config::reload`] it.

pub mod json;
mod layer;
mod limits;
mod options;
mod resources;
mod restraints;
mod settings;
pub mod support;
#[cfg(test)]
mod tests;
mod text;
mod trust;
mod values;
pub mod yaml;

use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use anyhow::{Result, bail};
use serde_json::Value;

use crate::os::http::Http;
use crate::os::{Env, names, paths};
use crate::protocol::Safety;
use layer::Layer;
pub use options::{Mode, Options, Profile};
use resources::Scope;
pub use resources::{ContextFile, Document, Extension, Resources, Skill, Template};
use restraints::{Lost, Sharing};
pub use settings::*;
pub use text::{misread, read_text, save_as_utf8};
pub use trust::{Trust, TrustAnswer, TrustAnswers};
pub use values::*;

/// The folder in a project that holds its own configuration.
const PROJECT_DIR: &str = ".pi";
const SETTINGS_FILE: &str = "settings.json";

#[derive(Clone, Debug)]
pub struct Config {
    pub cwd: PathBuf,
    pub env: Env,
    pub options: Options,
    /// Pi's folder, `~/.pi/agent`.
    pub agent_dir: PathBuf,
    /// pim's own, `~/.pim`.
    pub pim_dir: PathBuf,
    pub settings: Settings,
    pub trust: Trust,
    pub warnings: Vec<String>,
    lost: Vec<Lost>,
    /// The nearest first: the project's, pim's, Pi's.
    scopes: Vec<Scope>,
    resources: Arc<OnceLock<Resources>>,
}

impl Config {
    /// Never fails: what cannot be used is left out and named in `warnings`. Before acting on it, call
    /// [`Self::require_restraints`].
    pub fn load(cwd: PathBuf, env: Env, options: Options) -> Self {
        let resolve = |written: &Path| paths::resolve(written, &cwd, &env.home());
        let folder = |variable, default| resolve(Path::new(env.get(variable).unwrap_or(default)));
        let agent_dir =
            options.agent_dir.as_deref().map_or_else(|| folder("PI_CODING_AGENT_DIR", "~/.pi/agent"), resolve);
        let pim_dir = folder("PIM_HOME_DIR", "~/.pim");

        let mut warnings = Vec::new();
        let mut merged = Layer::read(&agent_dir.join(SETTINGS_FILE), Sharing::PiExtensions, &mut warnings);
        let own = Layer::read(&pim_dir.join(SETTINGS_FILE), Sharing::Nobody, &mut warnings);
        let scopes = vec![own.scope(&pim_dir, false), merged.scope(&agent_dir, false)];
        merged.cover_with_own(&own);
        let (settings, trust, lost, resources) = (merged.parse(), Trust::Undecided, Vec::new(), Arc::default());
        let mut config =
            Self { cwd, env, options, agent_dir, pim_dir, settings, trust, warnings, lost, scopes, resources };

        config.trust = config.decide_trust();
        if let Some(folder) = config.project_dir() {
            let project = Layer::read_project(&folder.join(SETTINGS_FILE), &mut config.warnings);
            config.scopes.insert(0, project.scope(&folder, true));
            merged.cover(&project);
            let own = std::mem::replace(&mut config.settings, merged.parse());
            config.keep_limits(&own, &folder.join(SETTINGS_FILE));
        }
        config.report_unhonoured(&merged);
        config.lost = merged.lost;
        config.apply_overrides();
        config
    }

    pub fn reload(&self) -> Self {
        Self::load(self.cwd.clone(), self.env.clone(), self.options.clone())
    }

    fn report_unhonoured(&mut self, merged: &Layer) {
        let keys = support::unhonoured(&merged.values).join(", ");
        if !keys.is_empty() {
            let own = self.own_file();
            self.warnings
                .push(format!("pim ignores these Pi settings: {keys}. To hide this, set them to null in {own}."));
        }
    }

    /// pim's settings file, as a message names it.
    fn own_file(&self) -> String {
        paths::with_tilde(&self.pim_dir.join(SETTINGS_FILE), &self.env.home())
    }

    fn apply_overrides(&mut self) {
        self.options.offline |= self.env.is_on("PI_OFFLINE");
        self.settings.theme = self.options.use_theme.clone().or(self.settings.theme.take());
        if self.options.profile == Profile::Eval {
            self.settings.safety = self.settings.safety.max(Safety::Strict);
        }
        self.settings.safety = self.options.safety.unwrap_or(self.settings.safety);
        self.settings.sandbox = self.options.sandbox.unwrap_or(self.settings.sandbox);
        if self.options.verbose {
            self.settings.quiet_startup = QuietStartup::Off;
        }
    }

    /// `written` as an absolute path, starting from the working folder.
    pub fn resolve(&self, written: impl AsRef<Path>) -> PathBuf {
        names::on_disk(paths::resolve(written, &self.cwd, &self.env.home()))
    }

    /// Reaches the network by this session's proxy and certificates.
    pub fn http(&self) -> Http {
        Http::new(&self.env, self.settings.http_proxy.as_deref())
    }

    /// The project's `.pi` folder, if the project is trusted.
    pub fn project_dir(&self) -> Option<PathBuf> {
        (self.trust == Trust::Trusted).then(|| self.cwd.join(PROJECT_DIR))
    }

    /// Where sessions go, if the user has chosen a folder.
    pub fn session_dir(&self) -> Option<PathBuf> {
        let configured = self.env.get("PI_CODING_AGENT_SESSION_DIR").or(self.settings.session_dir.as_deref());
        let configured = configured.filter(|folder| !folder.is_empty()).map(Path::new);
        self.options.session_dir.as_deref().or(configured).map(|folder| self.resolve(folder))
    }

    pub fn resources(&self) -> &Resources {
        self.resources.get_or_init(|| Resources::find(self))
    }

    /// The value in force at `keys`, defaults included; `null` if there is none.
    pub fn setting(&self, keys: &[&str]) -> Value {
        let all = serde_json::to_value(&self.settings).unwrap_or_default();
        keys.iter().fold(&all, |value, key| &value[key]).clone()
    }

    /// Saves one setting in pim's own file; `None` removes it there. This snapshot does not change.
    pub fn save_setting(&self, keys: &[&str], value: Option<Value>) -> Result<()> {
        if let Some(problem) = value.as_ref().and_then(|value| layer::check(keys, value)) {
            bail!("Cannot set {}: {problem}.", keys.join("."));
        }
        json::update(&self.pim_dir.join(SETTINGS_FILE), |values| {
            layer::nest_extension_paths(values);
            json::set(values, keys, value);
        })
    }
}
