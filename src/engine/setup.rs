//! What a session is started with.

use std::sync::Arc;

use anyhow::Result;

use super::choice::ModelChoice;
use super::core::Core;
use super::state::State;
use super::{Feature, Parent, SessionHandle, Sessions, Shell, ToolChoice, Toolbox, dispatch};
use crate::config::Config;
use crate::llm::{Credentials, Provider};
use crate::protocol::ThinkingLevel;
use crate::session::Session;

/// The command line's choices, which outrank both settings and what a session has stored.
#[derive(Clone, Default)]
pub struct Launch {
    pub provider: Option<String>,
    pub model: Option<String>,
    pub api_key: Option<String>,
    pub thinking: Option<ThinkingLevel>,
    /// Patterns of the models to cycle through.
    pub scope: Option<Vec<String>>,
    pub tools: ToolChoice,
}

/// Makes the provider for a configuration; called again when that is reloaded.
pub type Connect = fn(Arc<Config>, Arc<dyn Credentials>) -> Arc<dyn Provider>;

/// The particular things that the engine knows only by their traits.
pub struct Parts {
    pub tools: Toolbox,
    pub features: Vec<Arc<dyn Feature>>,
    pub shell: Arc<dyn Shell>,
    pub connect: Connect,
    /// Given by whoever starts the session.
    pub sessions: Option<Arc<dyn Sessions>>,
    /// Only a subagent has one.
    pub parent: Option<Parent>,
}

impl Parts {
    /// The core tools and the features' own.
    pub fn every_tool(&self) -> Toolbox {
        let mut all: Vec<_> =
            self.tools.iter().cloned().chain(self.features.iter().flat_map(|feature| feature.tools())).collect();
        super::kit::drop_replaced(&mut all);
        all.into_iter().collect()
    }
}

/// Starts the session's task. `lease` is dropped once the session has written its last entry.
pub async fn start(
    mut session: Session,
    config: Arc<Config>,
    launch: Launch,
    parts: Parts,
    lease: impl Send + 'static,
) -> Result<SessionHandle> {
    config.require_restraints()?;
    let choice = match &parts.parent {
        Some(parent) => parent.choice.clone(),
        None => {
            let relay = parts.features.iter().find_map(|feature| feature.relay());
            ModelChoice::initial(&mut session, &config, &launch, relay).await?
        }
    };
    let (handle, calls) = SessionHandle::channel();
    let state = State::new(session, config, choice, launch, &parts)?;
    let core = Arc::new(Core::new(state, parts, handle.downgrade()));
    core.refresh_features().await;
    tokio::spawn(dispatch::serve(core, calls, lease));
    Ok(handle)
}
