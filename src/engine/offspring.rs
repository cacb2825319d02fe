//! How a feature starts another session.
//!
//! A subagent has no features of its own. It borrows its parent's tools, models and connection, each of its calls
//! passes the parent's hooks, and its questions go to the parent's user. A successor is an ordinary session.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use async_trait::async_trait;

use super::choice::ModelChoice;
use super::{Host, Launch, Parts, SessionHandle, ToolChoice, WeakHost, deferred};
use crate::config::Config;
use crate::llm::Provider;
use crate::llm::models::Choice;
use crate::protocol::{Event, SessionLink};
use crate::session::{NewSession, Session};

/// Whoever owns sessions, and lets front ends find them.
#[async_trait]
pub trait Sessions: Send + Sync {
    /// Without `parts` it gets those that any new session would.
    async fn start(
        &self,
        session: Session,
        config: Config,
        launch: Launch,
        parts: Option<Parts>,
    ) -> Result<SessionHandle>;
}

#[derive(Clone, Debug, Default)]
pub struct NewSubagent {
    /// Stands before its questions and notices, as in `Subagent 2`.
    pub label: String,
    /// The parent's folder unless given. Settings and trust are the parent's either way.
    pub cwd: Option<PathBuf>,
    /// A pattern as for `--model`; the parent's model unless given.
    pub model: Option<String>,
}

/// What a subagent has of its parent.
pub struct Parent {
    pub(super) host: WeakHost,
    pub(super) label: String,
    pub(super) choice: ModelChoice,
    pub(super) provider: Arc<dyn Provider>,
}

impl Host {
    /// An idle session that closes with its last handle.
    pub async fn start_subagent(&self, new: NewSubagent) -> Result<(SessionHandle, SessionLink)> {
        ensure!(self.core.parts.parent.is_none(), "A subagent cannot start another.");
        let mut choice = self.core.state().choice.clone();
        if let Some(pattern) = &new.model {
            let Choice { model, thinking } = choice.models.resolve(None, pattern).await?;
            choice.models.require_credentials(&model.provider)?;
            if choice.model.as_ref().is_none_or(|own| own.provider != model.provider) {
                self.permit_sending("a subagent's task, and what it reads,", &model.provider, &model.base_url).await?;
            }
            choice.thinking = model.clamp_thinking(thinking.unwrap_or(choice.wanted_thinking));
            choice.model = Some(model);
        }
        let (session, config, parts) = {
            let state = self.core.state();
            let mut config = Config::clone(&state.config);
            config.cwd = new.cwd.unwrap_or(config.cwd);
            let parent = state.session.path().map(PathBuf::from);
            // Apart from Pi's folder, so that no list of sessions shows them.
            let dir = parent.as_ref().map(|_| config.pim_dir.join("subagents"));
            let mut session = Session::create(NewSession { cwd: config.cwd.clone(), dir, id: None, parent })?;
            deferred::bequeath(&state.kit, &mut session)?;
            let parent = Parent { host: self.downgrade(), label: new.label, choice, provider: state.provider.clone() };
            let parts = Parts {
                tools: state.kit.reachable.iter().filter(|tool| tool.is_for_subagents()).cloned().collect(),
                features: Vec::new(),
                shell: self.core.parts.shell.clone(),
                parent: Some(parent),
                sessions: None,
                ..self.core.parts
            };
            (session, config, parts)
        };
        let tools = ToolChoice { listed: Some(vec!["*".into()]), ..ToolChoice::default() };
        self.start(session, config, Launch { tools, ..Launch::default() }, Some(parts)).await
    }

    /// A new, idle session beside this one, with its folder, model and limits. It closes with its last handle.
    pub async fn start_successor(&self) -> Result<(SessionHandle, SessionLink)> {
        let (session, config, launch) = {
            let state = self.core.state();
            let (config, model) = (state.config.reload(), state.model()?);
            let parent = state.session.path().map(PathBuf::from);
            let dir = parent.as_ref().map(|_| crate::session::store::dir_for(&config, &config.cwd));
            let session = Session::create(NewSession { cwd: config.cwd.clone(), dir, id: None, parent })?;
            let launch = Launch {
                provider: Some(model.provider.clone()),
                model: Some(model.id.clone()),
                thinking: Some(state.choice.thinking),
                ..state.launch.clone()
            };
            (session, config, launch)
        };
        self.start(session, config, launch, None).await
    }

    /// Asks front ends to follow the work to another session.
    pub fn hand_over(&self, to: SessionLink) {
        self.core.state().emit(Event::HandedOver { to });
    }

    /// In a hook for a subagent's call, that subagent's own session.
    pub fn subagent(&self) -> Option<Self> {
        self.subagent.clone().map(Self::new)
    }

    /// In a subagent's session, the host that its parent's hooks get.
    pub fn parent(&self) -> Option<Self> {
        let parent = self.core.parts.parent.as_ref()?.host.upgrade().ok()?;
        Some(Self { subagent: Some(self.core.clone()), ..parent })
    }

    /// `text`, with the name of the subagent that it is about.
    pub(super) fn attributed(&self, text: String) -> String {
        match self.subagent.as_ref().and_then(|caller| caller.parts.parent.as_ref()) {
            Some(parent) => format!("{}: {text}", parent.label),
            None => text,
        }
    }

    async fn start(
        &self,
        session: Session,
        config: Config,
        launch: Launch,
        parts: Option<Parts>,
    ) -> Result<(SessionHandle, SessionLink)> {
        let sessions = self.core.parts.sessions.as_ref().context("This session cannot start another.")?;
        let link = SessionLink { id: session.header().id.clone(), file: session.path().map(Into::into) };
        Ok((sessions.start(session, config, launch, parts).await?, link))
    }
}
