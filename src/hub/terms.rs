//! The terms that a session runs on. They pass from each owner to the next, and no guest may ask for stricter ones.

use std::path::PathBuf;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::Hub;
use crate::config::{Config, Mode, Options, Profile, Trust};
use crate::engine::{Launch, SessionHandle, ToolChoice, Toolbox};
use crate::protocol::{Command, Safety, Sandbox, SessionState};

#[derive(Clone, Serialize, Deserialize)]
pub struct Terms {
    pub cwd: PathBuf,
    options: Options,
    tools: ToolChoice,
    scope: Option<Vec<String>>,
}

impl Terms {
    pub fn new(config: &Config, launch: &Launch) -> Self {
        let (cwd, options) = (config.cwd.clone(), config.options.clone());
        Self { cwd, options, tools: launch.tools.clone(), scope: launch.scope.clone() }
    }

    pub fn is_served(&self) -> bool {
        self.options.mode == Mode::Served
    }

    /// With the mode that the session has by now, which `/safety` or an accepted plan may have changed.
    pub fn with_safety(mut self, now: Safety, hub: &Hub) -> Self {
        if now != self.bind(hub).config.settings.safety {
            self.options.safety = Some(now);
        }
        self
    }

    /// The first of these limits that `owner` does not have, in words that follow "it".
    pub fn stricter_than(&self, owner: &Self, hub: &Hub, tools: &Toolbox) -> Option<String> {
        let (ours, theirs) =
            (&self.options, Config::load(owner.cwd.clone(), hub.config.env.clone(), owner.options.clone()));
        if let Some(tool) = self.tools.withholds_from(&owner.tools, tools, &theirs.settings) {
            return Some(format!("may use {tool}"));
        }
        let limits = [
            (ours.approve == Some(false) && theirs.trust == Trust::Trusted, "trusts the project"),
            (ours.offline && !theirs.options.offline, "is not offline"),
            (ours.profile == Profile::Eval && theirs.options.profile != Profile::Eval, "has another profile"),
            (ours.deadline.is_some_and(|ours| theirs.options.deadline.is_none_or(|at| at > ours)), "has more time"),
        ];
        limits.into_iter().find(|(is_lacking, _)| *is_lacking).map(|(_, words)| words.to_owned())
    }

    /// The same for the limits that are part of the session's state, since `/safety` changes one as it runs.
    pub async fn safer_than(&self, session: &SessionHandle) -> anyhow::Result<Option<String>> {
        let Options { safety, sandbox, .. } = self.options;
        if safety.is_none() && sandbox.is_none() {
            return Ok(None);
        }
        let theirs: SessionState = session.ask(Command::State).await?;
        Ok(match theirs.sandbox {
            _ if safety > Some(theirs.safety) => Some(format!("has safety {}", theirs.safety.name())),
            Sandbox::Off if sandbox > Some(Sandbox::Off) => Some("has no sandbox".into()),
            Sandbox::On if sandbox > Some(Sandbox::On) => Some("may use the network".into()),
            _ => None,
        })
    }

    /// `hub`, opening sessions on these terms and with the model that they last had.
    pub fn bind(&self, hub: &Hub) -> Hub {
        let options = Options { mode: hub.config.options.mode, ..self.options.clone() };
        let config = Config::load(self.cwd.clone(), hub.config.env.clone(), options);
        let launch = Launch { tools: self.tools.clone(), scope: self.scope.clone(), ..Launch::default() };
        Hub { config: Arc::new(config), launch: Arc::new(launch), ..hub.clone() }
    }
}
