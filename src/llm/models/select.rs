//! Chooses a model: from `--model`, from `--models`, from a session, or with nothing to go on.

use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};

use super::catalog::built_in;
use super::logins::Login;
use super::matching::{Matcher, split_provider, split_thinking};
use super::names::{Keys, listed, suggest};
use super::{Choice, Models, ServerKind, View};
use crate::protocol::{Model, ThinkingLevel};

impl Models {
    /// The model that `pattern` means: `[provider/]id or part of it[:thinking]`.
    pub async fn resolve(&self, provider: Option<&str>, pattern: &str) -> Result<Choice> {
        let provider = self.prepare(provider, pattern).await?;
        let resolve = || self.view().resolve(provider.as_deref(), pattern, Keys::Decide);
        let found = resolve();
        let is_bare = provider.is_none() && split_provider(pattern, self.view().providers()).is_none();
        // A bare name that leads nowhere may be a local model's.
        if is_bare && !found.as_ref().is_ok_and(|choice| self.has_credentials(&choice.model.provider)) {
            self.discover(&ServerKind::ALL).await;
            return resolve();
        }
        found
    }

    /// [`Self::resolve`], then uses `key` for that model's provider, ahead of any other and without saving it.
    pub async fn resolve_with_key(&self, provider: Option<&str>, pattern: &str, key: &str) -> Result<Choice> {
        let provider = self.prepare(provider, pattern).await?;
        let choice = self.view().resolve(provider.as_deref(), pattern, Keys::Ignore)?;
        self.set_api_key(&choice.model.provider, key);
        Ok(choice)
    }

    /// Asks the local server that is named, if one is. Gives the provider's id as it is really spelled.
    async fn prepare(&self, provider: Option<&str>, pattern: &str) -> Result<Option<String>> {
        ensure!(!pattern.trim().is_empty(), "The model's name is empty. Use --list-models to see available models.");
        let provider = provider.map(|written| self.view().provider_id(written)).transpose()?;
        let named = provider.as_ref().map_or(pattern.to_owned(), |provider| format!("{provider}/{pattern}"));
        self.discover_for(&[named]).await;
        Ok(provider)
    }

    /// The available models that `patterns` name, in their order, and a warning for each pattern that is not clear.
    pub fn scope(&self, patterns: &[String]) -> (Vec<Choice>, Vec<String>) {
        let (mut choices, mut warnings) = (Vec::<Choice>::new(), Vec::new());
        let models = if patterns.is_empty() { Vec::new() } else { self.available() };
        let matcher = Matcher { models: &models, usable: &|_| true };
        for pattern in patterns.iter().map(|pattern| pattern.trim()).filter(|pattern| !pattern.is_empty()) {
            let is_glob = pattern.contains(['*', '?', '[']);
            let (mut found, thinking) = match split_thinking(pattern) {
                _ if !is_glob => matcher.find(pattern),
                Some((glob, level)) => (matcher.glob(glob), Some(level)),
                None => (matcher.glob(pattern), None),
            };
            if let Some((base, level)) = pattern.rsplit_once(':').filter(|_| found.is_empty() && !is_glob) {
                found = matcher.find(base).0;
                let problem = level.parse::<ThinkingLevel>().err().filter(|_| !found.is_empty());
                warnings.extend(problem.map(|problem| format!("In the pattern \"{pattern}\", {problem}")));
            }
            if found.is_empty() {
                let problem =
                    provider_of(pattern).and_then(|id| Some(format!(" {}", self.view().server_problem(&id)?)));
                let advice = problem.unwrap_or_else(|| suggest(pattern, &models));
                warnings.push(format!("No models match pattern \"{pattern}\".{advice}"));
            } else if found.len() > 1 && !is_glob {
                warnings.push(format!("\"{pattern}\" matches {}. Use provider/id to choose one.", listed(&found)));
            }
            found.retain(|model| !choices.iter().any(|choice| Arc::ptr_eq(&choice.model, model)));
            choices.extend(found.into_iter().map(|model| Choice { model, thinking }));
        }
        (choices, warnings)
    }

    /// The model that a session or a setting names exactly. The error says why it cannot be used.
    pub async fn restore(&self, provider: &str, id: &str) -> Result<Arc<Model>> {
        if let Some(kind) = ServerKind::of(provider).filter(|_| self.find(provider, id).is_none()) {
            self.discover(&[kind]).await;
        }
        let view = self.view();
        let model = view.find(provider, id).ok_or_else(|| view.not_found(Some(provider), id))?;
        view.require_credentials(provider)?;
        Ok(model)
    }

    /// With no `--model`: the one that the session was `last` on, else one that `patterns` name, else the default.
    pub async fn starting_model(&self, last: Option<(String, String)>, patterns: &[String]) -> Result<Choice> {
        let plain = |model| Choice { model, thinking: None };
        let wanted: Vec<String> = match last {
            Some((provider, id)) => match self.restore(&provider, &id).await {
                Ok(model) => return Ok(plain(model)),
                Err(error) => {
                    self.note(format!("This session's model, {provider}/{id}, cannot be used. {error:#}"));
                    vec![provider]
                }
            },
            None => match self.first_of(patterns) {
                Some(choice) => return Ok(choice),
                None => patterns.iter().filter_map(|pattern| provider_of(pattern)).collect(),
            },
        };
        match wanted.iter().find(|provider| self.view().is_private(provider)) {
            Some(provider) => self.usual_model(provider).map(plain).with_context(|| {
                format!(
                    "No model of {provider} can be used, and pim does not send your work elsewhere unasked. \
                     Mend that, or choose another provider with --model."
                )
            }),
            None => self.default_model().await.map(plain),
        }
    }

    /// The saved default if `patterns` name it, else the first that they do.
    fn first_of(&self, patterns: &[String]) -> Option<Choice> {
        let (scope, settings) = (self.scope(patterns).0, &self.config.settings);
        let is_default = |choice: &&Choice| {
            settings.default_provider.as_ref() == Some(&choice.model.provider)
                && settings.default_model.as_ref() == Some(&choice.model.id)
        };
        scope.iter().find(is_default).or(scope.first()).cloned()
    }

    /// The saved default, else the usual model of the first provider that has a key, else a local server's.
    pub async fn default_model(&self) -> Result<Arc<Model>> {
        let settings = &self.config.settings;
        let preferred = settings.default_provider.as_deref();
        let saved = match (&settings.default_model, preferred) {
            (Some(id), Some(provider)) => Some(self.restore(provider, id).await),
            (Some(id), None) => Some(self.resolve(None, id).await.map(|choice| choice.model)),
            (None, _) => None,
        };
        let failure = match saved {
            Some(Ok(model)) => return Ok(model),
            Some(Err(error)) => Some(error),
            None => None,
        };
        if let Some(kind) = preferred.and_then(ServerKind::of).filter(|_| failure.is_none()) {
            self.discover(&[kind]).await;
        }
        let model = match preferred.filter(|provider| self.view().is_private(provider)) {
            Some(provider) => self.usual_model(provider),
            None => self.any_model(preferred).await?,
        };
        match (model, failure) {
            (Some(model), None) => Ok(model),
            (Some(model), Some(error)) => {
                self.note(format!("Using {} instead of the default model: {error:#}", model.key()));
                Ok(model)
            }
            (None, Some(error)) => Err(error),
            (None, None) => bail!("No model is set up. {}", self.how_to_get_one()),
        }
    }

    async fn any_model(&self, preferred: Option<&str>) -> Result<Option<Arc<Model>>> {
        let model = self.view().usual_model(preferred);
        // The login that cannot be read may be the one that has been in use.
        if model.as_ref().is_none_or(|model| Some(&*model.provider) != preferred)
            && let view = self.view()
            && let Some(fault) = view.providers().into_iter().find_map(|provider| view.logins().fault(provider))
        {
            bail!("{fault} Or choose another provider with --model.");
        }
        if model.is_some() {
            return Ok(model);
        }
        self.discover(&ServerKind::ALL).await;
        Ok(self.view().usual_model(preferred))
    }

    /// What to do when no model is available: mend what is half set up, or else set something up.
    pub fn how_to_get_one(&self) -> String {
        let hindrance = |account: super::Account| account.problem.or(account.source.and(account.refusal));
        let servers = self.servers().into_iter().filter(|server| server.expected).filter_map(|server| server.problem);
        let login = self.config.options.mode.reword("/login");
        let advice = format!(
            "an API key variable such as ANTHROPIC_API_KEY or OPENAI_API_KEY, run {login}, or start llama.cpp, Ollama or \
             LM Studio. A server of your own goes in {}.",
            crate::os::paths::with_tilde(&self.config.pim_dir.join("models.json"), &self.config.env.home())
        );
        match self.accounts().into_iter().filter_map(hindrance).chain(servers).next() {
            Some(hindrance) => format!("{hindrance} For another provider, set {advice}"),
            None => format!("Set {advice}"),
        }
    }

    /// Whether `provider` is a local server or has an address of the user's own.
    pub fn is_private(&self, provider: &str) -> bool {
        self.view().is_private(provider)
    }

    /// The model to start with on `provider`, if it can be used.
    pub fn usual_model(&self, provider: &str) -> Option<Arc<Model>> {
        self.view().usual_model_of(provider)
    }
}

/// What stands before the first slash. It may be a provider that is broken, and so in no list.
fn provider_of(pattern: &str) -> Option<String> {
    pattern.split_once('/').map(|(provider, _)| provider.trim().to_owned())
}

impl View<'_> {
    /// Whoever chose a local model or a proxy would not want their code sent elsewhere instead.
    fn is_private(&self, provider: &str) -> bool {
        let is_redirected = self.definition(provider).is_some_and(|definition| definition.base_url.is_some());
        let is_own = built_in(provider).is_none() && self.lists_models(provider) || self.added(provider).is_some();
        let is_broken = self.fault(provider).or(self.logins().fault(provider)).is_some();
        is_redirected || is_own || ServerKind::of(provider).is_some() || is_broken
    }

    fn usual_model(&self, preferred: Option<&str>) -> Option<Arc<Model>> {
        let mut providers: Vec<&str> = preferred.into_iter().chain(self.providers()).collect();
        // What needs Pi's library comes last: AWS credentials, for one, are often there for other work.
        let is_foreign = |id| Some(id) != preferred && built_in(id).is_some_and(|known| !known.native);
        providers.sort_by_key(|id| (is_foreign(*id), self.login(id).is_some_and(Login::has_expired)));
        providers.into_iter().find_map(|provider| self.usual_model_of(provider))
    }

    fn usual_model_of(&self, provider: &str) -> Option<Arc<Model>> {
        let available = self.available(provider);
        let usual = built_in(provider).and_then(|known| available.iter().find(|model| model.id == known.default_model));
        usual.or(available.first()).cloned()
    }
}
