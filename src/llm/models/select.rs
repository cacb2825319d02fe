//! Chooses a model: from `--model`, from `--models`, from a session, or with nothing to go on.

use std::collections::HashSet;
use std::sync::Arc;

use anyhow::{Result, anyhow, bail, ensure};

use super::catalog::built_in;
use super::logins::Login;
use super::matching::{Matcher, split_provider, split_thinking};
use super::{Choice, Models, ServerKind, View, check_format, is_native};
use crate::os::spelling::{did_you_mean, nearest};
use crate::protocol::{Model, ThinkingLevel};

const SUGGESTIONS: usize = 3;

impl Models {
    /// The model that `pattern` means: `[provider/]id or part of it[:thinking]`.
    pub async fn resolve(&self, provider: Option<&str>, pattern: &str) -> Result<Choice> {
        let pattern = pattern.trim();
        ensure!(!pattern.is_empty(), "The model's name is empty. Use --list-models to see available models.");
        let provider = provider.map(|provider| self.provider_id(provider)).transpose()?;
        let provider = provider.as_deref();
        self.discover_for(&[provider.map_or(pattern.to_owned(), |provider| format!("{provider}/{pattern}"))]).await;
        let mut found = self.view().resolve(provider, pattern);
        let named = provider.is_some() || split_provider(pattern, self.view().providers()).is_some();
        // A bare name that leads nowhere may be a local model's.
        if !named && !found.as_ref().is_ok_and(|choice| self.has_credentials(&choice.model.provider)) {
            self.discover(&ServerKind::ALL).await;
            found = self.view().resolve(provider, pattern);
        }
        found.and_then(|choice| check_format(&choice.model).map(|()| choice))
    }

    /// The provider's id as it is really spelled.
    pub fn provider_id(&self, written: &str) -> Result<String> {
        let view = self.view();
        let providers = view.providers();
        match providers.iter().find(|id| id.eq_ignore_ascii_case(written.trim())) {
            Some(id) => Ok((*id).to_owned()),
            None if let Some(fault) = view.fault(written) => bail!("{fault}"),
            None => bail!(
                "Unknown provider \"{written}\".{} Use --list-models to see available providers/models.",
                did_you_mean(written, providers)
            ),
        }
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
                warnings.push(format!("No models match pattern \"{pattern}\".{}", suggest(pattern, &models)));
            } else if found.len() > 1 && !is_glob {
                warnings.push(format!("\"{pattern}\" matches {}. Use provider/id to choose one.", keys(&found)));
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
        check_format(&model)?;
        view.require_credentials(provider)?;
        Ok(model)
    }

    /// The saved default, else the usual model of the first provider that has a key, else a local server's.
    pub async fn default_model(&self) -> Result<Arc<Model>> {
        let settings = &self.config.settings;
        let preferred = settings.default_provider.as_deref();
        let mut failure = None;
        if let Some(id) = &settings.default_model {
            let saved = match preferred {
                Some(provider) => self.restore(provider, id).await,
                None => self.resolve(None, id).await.map(|choice| choice.model),
            };
            match saved {
                Ok(model) => return Ok(model),
                // Whoever chose a local model or a proxy would not want their code sent elsewhere instead.
                Err(error) if preferred.is_some_and(|id| self.view().is_private(id)) => return Err(error),
                Err(error) => failure = Some(error),
            }
        }
        let mut model = self.view().usual_model(preferred);
        if model.is_none() {
            self.discover(&ServerKind::ALL).await;
            model = self.view().usual_model(preferred);
        }
        match (model, failure) {
            (Some(model), failure) => {
                let instead = |error| format!("Using {} instead of the default model: {error:#}", model.key());
                failure.into_iter().for_each(|error| self.note(instead(error)));
                Ok(model)
            }
            (None, Some(failure)) => Err(failure),
            (None, None) => bail!("No model is set up. {}", self.how_to_get_one()),
        }
    }

    /// What to do when no model is available: mend what is half set up, or else set something up.
    pub fn how_to_get_one(&self) -> String {
        let hindrance = |account: super::Account| account.problem.or(account.source.and(account.refusal));
        let servers = self.servers().into_iter().filter(|server| server.expected).filter_map(|server| server.problem);
        let advice = "an API key variable such as ANTHROPIC_API_KEY or OPENAI_API_KEY, run `pim auth login`, or start \
                      llama.cpp, Ollama or LM Studio.";
        match self.accounts().into_iter().filter_map(hindrance).chain(servers).next() {
            Some(hindrance) => format!("{hindrance} For another provider, set {advice}"),
            None => format!("Set {advice}"),
        }
    }

    /// The model to start with on `provider`, if it can be used.
    pub fn usual_model(&self, provider: &str) -> Option<Arc<Model>> {
        self.view().usual_model_of(provider)
    }
}

impl View<'_> {
    fn resolve(&self, provider: Option<&str>, pattern: &str) -> Result<Choice> {
        if let Some(model) = self.exactly(provider, pattern) {
            return Ok(Choice { model, thinking: None });
        }
        let providers = provider.map_or_else(|| self.providers(), |provider| [provider].into());
        let split = split_provider(pattern, providers.iter().copied());
        let (named, id) = split.map_or((provider, pattern), |(provider, rest)| (Some(provider), rest));
        let (id, level) = split_thinking(id).map_or((id, None), |(id, level)| (id, Some(level)));
        let prefix = pattern.split_once('/').map(|(prefix, _)| prefix);
        if let Some(fault) = named.or(prefix).and_then(|provider| self.fault_of(provider, id)) {
            bail!("{fault}");
        }

        let with_key: HashSet<&str> = providers.iter().copied().filter(|id| self.has_credentials(id)).collect();
        let usable = |provider: &str| with_key.contains(provider);
        let mut models: Vec<_> = providers.iter().flat_map(|provider| self.models_of(provider, None)).collect();
        // A format that pim lacks competes only when it is asked for by name.
        models.retain(|model| is_native(model) || Some(model.provider.as_str()) == named || model.id == id);
        let (mut found, thinking) = Matcher { models: &models, usable: &usable }.find(pattern);
        if found.iter().any(|model| is_native(model)) {
            found.retain(|model| is_native(model));
        }
        match &found[..] {
            [model] => Ok(Choice { model: model.clone(), thinking }),
            [] => {
                let hosted = named.filter(|id| ServerKind::of(id).is_none() || self.lists_models(id));
                let unlisted = hosted.and_then(|provider| self.unlisted(provider, id, level));
                unlisted.ok_or_else(|| self.not_found(named, id))
            }
            [first, ..] => bail!(
                "Model \"{pattern}\" is ambiguous across providers: {}. {} Use --provider or provider/model.",
                keys(&found),
                if usable(&first.provider) { "Several have a key." } else { "None has a key." }
            ),
        }
    }

    /// The common case, decided without parsing any other model: the whole id, on a provider that has a key.
    fn exactly(&self, provider: Option<&str>, pattern: &str) -> Option<Arc<Model>> {
        let named = provider.map(|provider| (provider, pattern)).or_else(|| split_provider(pattern, self.providers()));
        if let Some((provider, id)) = named {
            return self.find(provider, id).filter(|_| self.has_credentials(provider));
        }
        let with_key = self.providers().into_iter().filter(|provider| self.has_credentials(provider));
        let mut found = with_key.filter_map(|provider| self.find(provider, pattern));
        found.next().filter(|_| found.next().is_none())
    }

    /// A model that is newer than the catalogue, taken to be like its provider's usual one.
    fn unlisted(&self, provider: &str, id: &str, thinking: Option<ThinkingLevel>) -> Option<Choice> {
        let models = self.models_of(provider, None);
        let usual = built_in(provider).and_then(|known| models.iter().find(|model| model.id == known.default_model));
        let mut model = Model { id: id.to_owned(), name: id.to_owned(), ..Model::clone(usual.or(models.first())?) };
        model.reasoning |= thinking.is_some_and(|level| level != ThinkingLevel::Off);
        let suggestion = suggest(id, &models);
        self.models
            .note(format!("Model \"{id}\" not found for provider \"{provider}\", so it is sent as it is.{suggestion}"));
        Some(Choice { model: Arc::new(model), thinking })
    }

    fn fault_of(&self, provider: &str, id: &str) -> Option<&str> {
        self.fault(provider).or_else(|| self.definition(provider)?.broken_models.get(id).map(String::as_str))
    }

    fn not_found(&self, provider: Option<&str>, id: &str) -> anyhow::Error {
        if let Some(fault) = provider.and_then(|provider| self.fault_of(provider, id)) {
            return anyhow!("{fault}");
        }
        if let Some(problem) = provider.and_then(|provider| self.server_problem(provider)) {
            return anyhow!("{problem}");
        }
        let providers = provider.map_or_else(|| self.providers(), |provider| [provider].into());
        let among = |models: &dyn Fn(&str) -> Vec<Arc<Model>>| {
            let models: Vec<_> = providers.iter().flat_map(|provider| models(provider)).collect();
            Some(suggest(id, &models)).filter(|suggestion| !suggestion.is_empty())
        };
        let suggestion = among(&|id| self.available(id)).or_else(|| among(&|id| self.models_of(id, None)));
        let name = provider.map_or(id.to_owned(), |provider| format!("{provider}/{id}"));
        anyhow!(
            "Model \"{name}\" not found.{} Use --list-models to see available models.",
            suggestion.unwrap_or_default()
        )
    }

    fn is_private(&self, provider: &str) -> bool {
        ServerKind::of(provider).is_some() || self.definition(provider).is_some() || self.fault(provider).is_some()
    }

    fn usual_model(&self, preferred: Option<&str>) -> Option<Arc<Model>> {
        let mut providers: Vec<&str> = preferred.into_iter().chain(self.providers()).collect();
        providers.sort_by_key(|provider| self.login(provider).is_some_and(Login::has_expired));
        providers.into_iter().find_map(|provider| self.usual_model_of(provider))
    }

    fn usual_model_of(&self, provider: &str) -> Option<Arc<Model>> {
        let available = self.available(provider);
        let usual = built_in(provider).and_then(|known| available.iter().find(|model| model.id == known.default_model));
        usual.or(available.first()).cloned()
    }
}

fn keys(models: &[Arc<Model>]) -> String {
    let mut keys: Vec<String> = models.iter().map(|model| model.key()).collect();
    keys.sort();
    keys.join(", ")
}

/// ` Did you mean a or b?`, or nothing.
fn suggest(written: &str, models: &[Arc<Model>]) -> String {
    let spellings = models.iter().flat_map(|model| [model.id.clone(), model.key()]);
    let mut near = indexmap::IndexSet::new();
    for spelling in nearest(written, spellings, SUGGESTIONS * 2) {
        near.extend(
            models.iter().find(|model| model.id == spelling || model.key() == spelling).map(|model| model.key()),
        );
    }
    let near: Vec<String> = near.into_iter().take(SUGGESTIONS).collect();
    if near.is_empty() { String::new() } else { format!(" Did you mean {}?", near.join(" or ")) }
}
