//! The limits of a session that its user has left to a background owner or a server.
//!
//! Such an owner lets go unseen. So the limits are kept in a file, for every later owner until a terminal has had them.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use super::{Hub, ownership};
use crate::config::{Config, Mode};
use crate::engine::{Launch, SessionHandle, ToolChoice};
use crate::os::{files, input};
use crate::protocol::{Event, Safety, Sandbox};

#[derive(Clone, Serialize, Deserialize)]
pub struct Limits {
    tools: ToolChoice,
    safety: Option<Safety>,
    sandbox: Option<Sandbox>,
    offline: bool,
    distrusts: bool,
}

fn is_given(tools: &ToolChoice) -> bool {
    tools.listed.is_some() || !tools.excluded.is_empty() || tools.none
}

impl Hub {
    fn limits_file(&self, session: &Path) -> PathBuf {
        self.config.pim_dir.join("limits").join(ownership::name(session))
    }

    /// Keeps this hub's limits for `session`, which it is about to take over.
    pub(super) fn keep_limits(&self, session: &Path) -> Result<()> {
        let (options, tools) = (&self.config.options, self.launch.tools.clone());
        let (safety, sandbox, offline) = (options.safety, options.sandbox, options.offline);
        let distrusts = options.approve == Some(false);
        if self.is_served() && (is_given(&tools) || safety.is_some() || sandbox.is_some() || offline || distrusts) {
            self.save_limits(session, &Limits { tools, safety, sandbox, offline, distrusts })?;
        }
        Ok(())
    }

    fn save_limits(&self, session: &Path, limits: &Limits) -> Result<()> {
        let (file, text) = (self.limits_file(session), serde_json::to_vec(limits)?);
        files::save(&file, &text, files::PRIVATE)
            .with_context(|| format!("Cannot save the session's limits in {}", file.display()))
    }

    pub(super) fn kept_limits(&self, session: &Path) -> Result<Option<Limits>> {
        let file = self.limits_file(session);
        let cannot = || format!("Cannot read the session's limits. To do without them, delete {}", file.display());
        match input::read_file(&file, input::MOST_STATE_BYTES) {
            Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => Ok(None),
            text => serde_json::from_slice(&text.with_context(cannot)?).with_context(cannot),
        }
    }

    /// This hub and `config`, held to `kept`. A flag overrules the limit of its kind, unless it is a server's, which
    /// was not given with this session in mind.
    pub(super) fn within(&self, kept: Option<&Limits>, config: Config) -> (Self, Config) {
        let Some(kept) = kept else { return (self.clone(), config) };
        let (mut options, mut launch) = (config.options.clone(), Launch::clone(&self.launch));
        let (settings, tools, mut names) = (&config.settings, self.parts().every_tool(), Vec::new());
        let mut holds = |name: &'static str, is_stricter: bool, has_flag: bool| {
            let holds = is_stricter && (self.is_served() || !has_flag);
            names.extend(holds.then_some(name));
            holds
        };
        if holds("tools", kept.tools.withholds_from(&launch.tools, &tools, settings).is_some(), is_given(&launch.tools))
        {
            let ours = std::mem::replace(&mut launch.tools, kept.tools.clone());
            while let Some(name) = ours.withholds_from(&launch.tools, &tools, settings)
                && !launch.tools.excluded.contains(&name)
            {
                launch.tools.excluded.push(name);
            }
        }
        if holds("safety", kept.safety > Some(settings.safety), options.safety.is_some()) {
            options.safety = kept.safety;
        }
        if holds("sandbox", kept.sandbox > Some(settings.sandbox), options.sandbox.is_some()) {
            options.sandbox = kept.sandbox;
        }
        if holds("--no-approve", kept.distrusts && options.approve != Some(false), options.approve.is_some()) {
            options.approve = Some(false);
        }
        options.offline |= holds("--offline", kept.offline && !options.offline, false);
        let mut config = Config::load(config.cwd, config.env, options);
        if !names.is_empty() {
            config.warnings.push(format!("This session keeps the limits that it was left with: {}.", names.join(", ")));
        }
        (Self { launch: Arc::new(launch), ..self.clone() }, config)
    }

    /// For a session that has opened within `kept`.
    pub(super) fn tend_limits(&self, kept: Limits, file: PathBuf, session: SessionHandle) {
        if self.config.options.mode == Mode::Terminal {
            _ = std::fs::remove_file(self.limits_file(&file));
        } else {
            tokio::spawn(self.clone().follow_limits(kept, file, session));
        }
    }

    /// `/safety` and an accepted plan change a limit, and a goal takes them all to another session.
    async fn follow_limits(self, mut kept: Limits, mut file: PathBuf, mut session: SessionHandle) -> Option<()> {
        loop {
            let (snapshot, mut events) = session.subscribe().await.ok()?;
            let mut safety = snapshot.state.safety;
            drop((session, snapshot));
            let successor = loop {
                match events.recv().await?.event {
                    Event::StateChanged { state } if state.safety != safety => {
                        (safety, kept.safety) = (state.safety, Some(state.safety));
                        _ = self.save_limits(&file, &kept);
                    }
                    Event::HandedOver { to } => break to,
                    _ => {}
                }
            };
            file = successor.file?;
            _ = self.save_limits(&file, &kept);
            session = self.find(&successor.id)?.session;
        }
    }
}
