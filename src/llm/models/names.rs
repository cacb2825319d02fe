//! Turns a typed name into a model, or into an error that says what was probably meant.

use std::collections::HashSet;
use std::sync::Arc;

use anyhow::{Result, anyhow, bail};
use indexmap::IndexSet;

use super::catalog::built_in;
use super::matching::{Matcher, split_provider, split_thinking};
use super::{Choice, ServerKind, View};
use crate::llm::wire::is_native;
use crate::os::spelling::{did_you_mean, nearest};
use crate::protocol::{Model, ThinkingLevel};

const SUGGESTIONS: usize = 3;

/// Whether having a key settles which of several providers a name means.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Keys {
    Decide,
    /// A key came with the name. It is for one provider, and which others have keys says nothing about which.
    Ignore,
}

impl View<'_> {
    pub(super) fn provider_id(&self, written: &str) -> Result<String> {
        let providers = self.providers();
        match providers.iter().find(|id| id.eq_ignore_ascii_case(written.trim())) {
            Some(id) => Ok((*id).to_owned()),
            None if let Some(fault) = self.fault(written) => bail!("{fault}"),
            None => bail!(
                "Unknown provider \"{written}\".{} Use --list-models to see available providers/models.",
                did_you_mean(written, providers)
            ),
        }
    }

    pub(super) fn resolve(&self, provider: Option<&str>, pattern: &str, keys: Keys) -> Result<Choice> {
        let exactly = |id, thinking| self.exactly(provider, id, keys).map(|model| Choice { model, thinking });
        let pattern = pattern.trim();
        let with_level = || split_thinking(pattern).and_then(|(id, level)| exactly(id, Some(level)));
        let choice = exactly(pattern, None).or_else(with_level);
        choice.map_or_else(|| self.search(provider, pattern, keys), Ok)
    }

    fn search(&self, provider: Option<&str>, pattern: &str, keys: Keys) -> Result<Choice> {
        let providers = provider.map_or_else(|| self.providers(), |provider| [provider].into());
        let split = split_provider(pattern, providers.iter().copied());
        let (named, id) = split.map_or((provider, pattern), |(provider, rest)| (Some(provider), rest));
        let (id, level) = split_thinking(id).map_or((id, None), |(id, level)| (id, Some(level)));
        let prefix = pattern.split_once('/').map(|(prefix, _)| prefix);
        if let Some(fault) = named.or(prefix).and_then(|provider| self.fault_of(provider, id)) {
            bail!("{fault}");
        }

        let with_key: HashSet<&str> =
            providers.iter().copied().filter(|id| keys == Keys::Decide && self.has_credentials(id)).collect();
        let usable = |provider: &str| with_key.contains(provider);
        let mut models: Vec<_> = providers.iter().flat_map(|provider| self.models_of(provider, None)).collect();
        // A format that needs Pi's library competes only if it has a key, or is asked for by name.
        let competes = |model: &Model| is_native(model) || usable(&model.provider);
        models.retain(|model| competes(model) || Some(model.provider.as_str()) == named || model.id == id);
        let (mut found, thinking) = Matcher { models: &models, usable: &usable }.find(pattern);
        if found.iter().any(|model| competes(model)) {
            found.retain(|model| competes(model));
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
                listed(&found),
                match keys {
                    Keys::Ignore => "--api-key does not say which.",
                    Keys::Decide if usable(&first.provider) => "Several have a key.",
                    Keys::Decide => "None has a key.",
                }
            ),
        }
    }

    /// The common case, decided without parsing any other model: the whole id, on a provider that has a key.
    fn exactly(&self, provider: Option<&str>, pattern: &str, keys: Keys) -> Option<Arc<Model>> {
        let named = provider.map(|provider| (provider, pattern)).or_else(|| split_provider(pattern, self.providers()));
        if let Some((provider, id)) = named {
            return self.find(provider, id).filter(|_| keys == Keys::Ignore || self.has_credentials(provider));
        }
        let with_key = self.providers().into_iter().filter(|id| keys == Keys::Decide && self.has_credentials(id));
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

    pub(super) fn not_found(&self, provider: Option<&str>, id: &str) -> anyhow::Error {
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
}

pub fn listed(models: &[Arc<Model>]) -> String {
    let mut keys: Vec<String> = models.iter().map(|model| model.key()).collect();
    keys.sort();
    keys.join(", ")
}

/// ` Did you mean a or b?`, or nothing.
pub fn suggest(written: &str, models: &[Arc<Model>]) -> String {
    let whole = models.iter().flat_map(|model| [model.id.clone(), model.key()]);
    // People name a model by one word of its id, such as `sonnet`.
    let words = models.iter().flat_map(|model| model.id.split(|letter: char| !letter.is_alphabetic()));
    let spellings: IndexSet<String> = whole.chain(words.filter(|word| word.len() > 3).map(Into::into)).collect();
    let matcher = Matcher { models, usable: &|_| true };
    let meant = |spelling: String| matcher.find(&spelling).0.first().map(|model| model.key());
    let near: IndexSet<String> = nearest(written, spellings, SUGGESTIONS * 2).into_iter().filter_map(meant).collect();
    let near: Vec<String> = near.into_iter().take(SUGGESTIONS).collect();
    if near.is_empty() { String::new() } else { format!(" Did you mean {}?", near.join(" or ")) }
}
