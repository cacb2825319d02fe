//! Which model a session uses, and how hard it thinks.

use std::sync::Arc;

use anyhow::{Result, bail};

use super::Launch;
use crate::config::Config;
use crate::llm::models::{Choice, Models};
use crate::protocol::{Model, ThinkingLevel};
use crate::session::Session;

pub struct ModelChoice {
    pub models: Arc<Models>,
    pub model: Option<Arc<Model>>,
    /// With no model, how to get one.
    pub why_none: String,
    pub thinking: ThinkingLevel,
    /// The level last asked for, which comes back when a model that has it does.
    pub wanted_thinking: ThinkingLevel,
    /// The models to cycle through; all of them if this is empty.
    pub scope: Vec<Choice>,
    pub warnings: Vec<String>,
}

impl ModelChoice {
    /// The command line's model, else the session's, else the default. Only a bad command line is an error.
    pub async fn initial(session: &mut Session, config: &Arc<Config>, launch: &Launch) -> Result<Self> {
        let settings = &config.settings;
        let models = Arc::new(Models::new(config.clone()));
        let patterns = launch.scope.as_ref().unwrap_or(&settings.enabled_models);
        models.discover_for(patterns).await;
        let (scope, mut warnings) = models.scope(patterns);
        let is_resumed = !session.context().is_empty();
        let mut why_none = String::new();

        let mut chosen = match (&launch.model, &launch.provider) {
            (Some(pattern), provider) => Some(match &launch.api_key {
                Some(key) => models.resolve_with_key(provider.as_deref(), pattern, key).await?,
                None => models.resolve(provider.as_deref(), pattern).await?,
            }),
            (None, Some(provider)) => bail!("--provider needs --model too, as in: --provider {provider} --model NAME"),
            (None, None) if is_resumed => None,
            (None, None) => {
                let is_default = |choice: &&Choice| {
                    settings.default_provider.as_ref() == Some(&choice.model.provider)
                        && settings.default_model.as_ref() == Some(&choice.model.id)
                };
                scope.iter().find(is_default).or(scope.first()).cloned()
            }
        };
        if let (Some(key), None) = (&launch.api_key, &launch.model) {
            let (Some(choice), Some(_)) = (&chosen, &launch.scope) else {
                bail!("--api-key needs --model, to tell whose key it is.")
            };
            models.set_api_key(&choice.model.provider, key);
        }
        if let (None, true, Some((provider, id))) = (&chosen, is_resumed, session.model()) {
            match models.restore(&provider, &id).await {
                Ok(model) => chosen = Some(Choice { model, thinking: None }),
                Err(error) => {
                    warnings.push(format!("This session's model, {provider}/{id}, cannot be used. {error:#}"))
                }
            }
        }
        if chosen.is_none() {
            match models.default_model().await {
                Ok(model) => chosen = Some(Choice { model, thinking: None }),
                Err(error) => why_none = format!("{error:#}"),
            }
        }

        let wanted_thinking = (launch.thinking)
            .or(chosen.as_ref().and_then(|choice| choice.thinking))
            .or(session.thinking_level().filter(|_| is_resumed))
            .or(chosen.as_ref().and_then(|choice| settings.model_thinking_levels.get(&choice.model.key()).copied()))
            .unwrap_or(settings.default_thinking_level);
        let model = chosen.map(|choice| choice.model);
        let thinking = model.as_ref().map_or(ThinkingLevel::Off, |model| model.clamp_thinking(wanted_thinking));
        Ok(Self { models, model, why_none, thinking, wanted_thinking, scope, warnings })
    }

    pub fn reconfigure(&mut self, config: &Arc<Config>, launch: &Launch) {
        self.models = Arc::new(self.models.reload(config.clone()));
        (self.scope, self.warnings) =
            self.models.scope(launch.scope.as_ref().unwrap_or(&config.settings.enabled_models));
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
