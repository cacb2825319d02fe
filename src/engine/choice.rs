//! Which model a session uses, and how hard it thinks.

use std::sync::Arc;

use anyhow::{Result, bail, ensure};

use super::Launch;
use crate::config::{Config, Settings};
use crate::llm::Relay;
use crate::llm::models::{Choice, Models};
use crate::protocol::{Model, ThinkingLevel};
use crate::session::Session;

#[derive(Clone)]
pub struct ModelChoice {
    pub models: Arc<Models>,
    pub model: Option<Arc<Model>>,
    /// With no model, how to get one.
    pub why_none: String,
    pub thinking: ThinkingLevel,
    /// The level before it was fitted to the model. It comes back with a model that has it.
    pub wanted_thinking: ThinkingLevel,
    /// The models to cycle through; all of them if this is empty.
    pub scope: Vec<Choice>,
    pub warnings: Vec<String>,
}

impl ModelChoice {
    /// The command line's model, else the session's, else the default. Only a bad command line is an error.
    pub async fn initial(
        session: &mut Session,
        config: &Arc<Config>,
        launch: &Launch,
        relay: Option<Arc<dyn Relay>>,
    ) -> Result<Self> {
        let models = || Arc::new(Models::new(config.clone()).with_relay(relay.clone()));
        let first = Self::among(models(), session, config, launch).await;
        let is_clear = first.as_ref().is_ok_and(|choice| {
            let is_usable = choice.model.as_ref().is_some_and(|model| choice.models.has_credentials(&model.provider));
            is_usable && !choice.models.has_doubts() && choice.scope.is_empty() == launch.scope(config).is_empty()
        });
        // An extension may have what is missing. One that cannot load is reported when the session starts it.
        match &relay {
            Some(relay) if !is_clear && relay.survey(config).await.unwrap_or(false) => {
                Self::among(models(), session, config, launch).await
            }
            _ => first,
        }
    }

    async fn among(models: Arc<Models>, session: &mut Session, config: &Config, launch: &Launch) -> Result<Self> {
        let patterns = launch.scope(config);
        models.discover_for(patterns).await;
        let (scope, warnings) = models.scope(patterns);
        let last = last_model(session);

        let chosen = match (&launch.model, launch.provider.as_deref(), &launch.api_key) {
            (Some(pattern), provider, Some(key)) => Ok(models.resolve_with_key(provider, pattern, key).await?),
            (Some(pattern), provider, None) => Ok(models.resolve(provider, pattern).await?),
            (None, Some(provider), _) => {
                bail!("--provider needs --model too, as in: --provider {provider} --model NAME")
            }
            (None, None, Some(key)) => {
                let is_named = launch.scope.is_some() && !scope.is_empty() && last.is_none();
                ensure!(is_named, "--api-key needs --model, to tell whose key it is.");
                let choice = models.starting_model(None, patterns).await?;
                models.set_api_key(&choice.model.provider, key);
                Ok(choice)
            }
            (None, None, None) => models.starting_model(last, patterns).await,
        };
        let (model, why_none, wanted_thinking) = match chosen {
            Ok(Choice { model, thinking }) => {
                let level = first_thinking(&model, thinking, session, config, launch);
                (Some(model), String::new(), level)
            }
            Err(error) => (None, format!("{error:#}"), launch.thinking.unwrap_or(ThinkingLevel::Off)),
        };
        let thinking = model.as_ref().map_or(ThinkingLevel::Off, |model| model.clamp_thinking(wanted_thinking));
        Ok(Self { models, model, why_none, thinking, wanted_thinking, scope, warnings })
    }

    pub fn reconfigure(&mut self, config: &Arc<Config>, launch: &Launch) {
        self.models = Arc::new(self.models.reload(config.clone()));
        (self.scope, self.warnings) = self.models.scope(launch.scope(config));
        if let Some(model) = &mut self.model
            && let Some(fresh) = self.models.find(&model.provider, &model.id)
        {
            *model = fresh;
        }
    }

    /// The model before or after the current one, unless there is no other.
    pub fn neighbour(&self, backward: bool) -> Option<Choice> {
        let mut ring: Vec<Choice> = match self.scope.as_slice() {
            [] => self.models.available().into_iter().map(|model| Choice { model, thinking: None }).collect(),
            scope => {
                scope.iter().filter(|choice| self.models.has_credentials(&choice.model.provider)).cloned().collect()
            }
        };
        if backward {
            ring.reverse();
        }
        let current = self.model.as_ref().map(|model| model.key());
        match ring.iter().position(|choice| Some(choice.model.key()) == current) {
            Some(_) if ring.len() == 1 => None,
            Some(at) => ring.get((at + 1) % ring.len()).cloned(),
            None => ring.first().cloned(),
        }
    }

    /// The first usable model of `patterns` that is not among the keys in `tried`.
    pub fn fallback(&self, patterns: &[String], tried: &[String]) -> Option<Choice> {
        let usable = |choice: &Choice| {
            !tried.contains(&choice.model.key()) && self.models.has_credentials(&choice.model.provider)
        };
        self.models.scope(patterns).0.into_iter().find(usable)
    }
}

impl Launch {
    /// The patterns of the models to start with and cycle through.
    pub(super) fn scope<'a>(&'a self, config: &'a Config) -> &'a [String] {
        self.scope.as_ref().unwrap_or(&config.settings.enabled_models)
    }
}

/// The provider and id that the conversation was last on, if there is a conversation.
pub fn last_model(session: &mut Session) -> Option<(String, String)> {
    session.model().filter(|_| !session.context().is_empty())
}

/// The level for the first model that a session gets in this run. `named` came with the model's name.
pub fn first_thinking(
    model: &Model,
    named: Option<ThinkingLevel>,
    session: &mut Session,
    config: &Config,
    launch: &Launch,
) -> ThinkingLevel {
    // On a model that does not think, the recorded level is nobody's choice.
    let resumed = session.thinking_level().filter(|_| model.reasoning && !session.context().is_empty());
    let configured = config.settings.thinking_level_for(&model.key());
    launch.thinking.or(named).or(resumed).or(configured).unwrap_or(Settings::USUAL_THINKING)
}
