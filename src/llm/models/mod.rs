//! Which models there are, and the keys that open them.
//!
//! A provider's models come from the built-in catalogue or a local server, with `models.json` laid over them.
//! [`Models`] answers questions about them, and nothing is read, parsed or asked before an answer needs it.

mod access;
mod account;
mod address;
mod catalog;
mod compat;
mod definition;
mod download;
mod file;
mod local;
mod logins;
mod matching;
mod names;
mod relayed;
mod secret;
mod select;
#[cfg(test)]
mod tests;

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock};

use anyhow::Result;
use indexmap::IndexSet;

use crate::config::Config;
use crate::llm::{Added, Relay};
use crate::os::Locked;
use crate::protocol::{Model, ThinkingLevel};
pub use account::{Account, KeyLogin, LoginForm, Prompt};
pub use catalog::refresh_catalog;
use catalog::{Catalog, PROVIDERS, built_in};
use definition::ProviderDefinition;
use file::Definitions;
pub use local::{Launcher, Progress, Server, ServerKind, Weights, is_on_this_machine, llama_program};
pub use logins::LoginKind;
use logins::Logins;
pub use matching::{alphabetical, can_mean};
pub use secret::{Secret, Variables};

/// A model, and the thinking level that was asked for with it.
#[derive(Clone, Debug, PartialEq)]
pub struct Choice {
    pub model: Arc<Model>,
    pub thinking: Option<ThinkingLevel>,
}

pub struct Models {
    config: Arc<Config>,
    state: Mutex<Arc<State>>,
    command_outputs: tokio::sync::Mutex<HashMap<Secret, String>>,
    relay: Option<Arc<dyn Relay>>,
    renewing: tokio::sync::Mutex<()>,
}

#[derive(Clone, Default)]
struct State {
    definitions: Arc<OnceLock<Definitions>>,
    catalog: Arc<Catalog>,
    servers: Vec<Server>,
    flag_keys: HashMap<String, String>,
    /// What came up while choosing a model.
    notes: IndexSet<String>,
}

impl Models {
    pub fn new(config: Arc<Config>) -> Self {
        let (state, command_outputs, renewing) = Default::default();
        Self { config, state, command_outputs, relay: None, renewing }
    }

    /// The same for a new `config`, with the files read again. Keys from the command line and local models stay.
    pub fn reload(&self, config: Arc<Config>) -> Self {
        let State { servers, flag_keys, .. } = State::clone(&self.state());
        let state = Mutex::new(Arc::new(State { servers, flag_keys, ..State::default() }));
        Self { state, relay: self.relay.clone(), ..Self::new(config) }
    }

    /// Problems with the files, and anything that came up while choosing a model.
    pub fn warnings(&self) -> Vec<String> {
        let view = self.view();
        let files = view.definitions().warnings.iter().chain(&view.logins().warnings);
        files.chain(&view.state.notes).cloned().collect()
    }

    /// The model, whether or not there is a key for it. Local servers are not asked; see [`Self::restore`].
    pub fn find(&self, provider: &str, id: &str) -> Option<Arc<Model>> {
        self.view().find(provider, id)
    }

    /// The models that can be used now, among those known so far.
    pub fn available(&self) -> Vec<Arc<Model>> {
        let view = self.view();
        view.providers().into_iter().flat_map(|provider| view.available(provider)).collect()
    }

    /// [`Self::available`], after reading the files again and asking the local servers.
    pub async fn list(&self) -> Vec<Arc<Model>> {
        self.change(|state| (state.definitions, state.catalog) = Default::default());
        self.discover(&ServerKind::ALL).await;
        self.available()
    }

    pub fn has_credentials(&self, provider: &str) -> bool {
        self.view().has_credentials(provider)
    }

    /// [`Self::has_credentials`], with an error that says what is missing.
    pub fn require_credentials(&self, provider: &str) -> Result<()> {
        self.view().require_credentials(provider)
    }

    /// Whether a mistake in `models.json` keeps `provider` from being used.
    pub fn is_broken(&self, provider: &str) -> bool {
        self.view().fault(provider).is_some()
    }

    /// Uses `key` for `provider`, ahead of any other and without saving it.
    pub fn set_api_key(&self, provider: impl Into<String>, key: impl Into<String>) {
        self.change(|state| _ = state.flag_keys.insert(provider.into(), key.into()));
    }

    fn state(&self) -> MutexGuard<'_, Arc<State>> {
        self.state.locked()
    }

    fn change(&self, change: impl FnOnce(&mut State)) {
        change(Arc::make_mut(&mut self.state()));
    }

    fn note(&self, note: String) {
        self.change(|state| _ = state.notes.insert(note));
    }

    fn view(&self) -> View<'_> {
        let all_added = self.relay.as_ref().map(|relay| relay.added(&self.config)).unwrap_or_default();
        View { models: self, config: &self.config, state: self.state().clone(), logins: OnceLock::new(), all_added }
    }
}

/// Everything as it stands while one question is answered.
struct View<'a> {
    models: &'a Models,
    config: &'a Config,
    state: Arc<State>,
    logins: OnceLock<Logins>,
    all_added: Arc<[Added]>,
}

impl View<'_> {
    fn definitions(&self) -> &Definitions {
        self.state.definitions.get_or_init(|| Definitions::read(self.config))
    }

    fn logins(&self) -> &Logins {
        self.logins.get_or_init(|| Logins::read(self.config))
    }

    fn definition(&self, provider: &str) -> Option<&ProviderDefinition> {
        self.definitions().providers.get(provider)
    }

    fn lists_models(&self, provider: &str) -> bool {
        self.definition(provider).is_some_and(|definition| !definition.models.is_empty())
    }

    fn fault(&self, provider: &str) -> Option<&str> {
        self.definitions().fault(provider)
    }

    /// Every provider's id, in the order in which a default model is looked for.
    fn providers(&self) -> IndexSet<&str> {
        let defined = self.definitions().providers.keys().chain(self.all_added.iter().map(|added| &added.id));
        let defined = defined.map(String::as_str);
        PROVIDERS.iter().map(|known| known.id).chain(defined).chain(ServerKind::ALL.map(ServerKind::id)).collect()
    }

    /// The provider's models, or just the one with the id `only`.
    fn models_of(&self, provider: &str, only: Option<&str>) -> Vec<Arc<Model>> {
        if let Some(added) = self.added(provider) {
            return added.models.iter().filter(|model| only.is_none_or(|id| model.id == id)).cloned().collect();
        }
        let base = |only: Option<&str>| match built_in(provider) {
            Some(known) => self.state.catalog.models(self.config, known, only),
            None => {
                let served = self.server(provider).into_iter().flat_map(|server| &server.models);
                served.filter(|model| only.is_none_or(|id| model.id == id)).cloned().collect()
            }
        };
        match self.definition(provider) {
            _ if self.fault(provider).is_some() => Vec::new(),
            Some(definition) => definition.compose(provider, only, base),
            None => base(only),
        }
    }

    fn find(&self, provider: &str, id: &str) -> Option<Arc<Model>> {
        self.models_of(provider, Some(id)).pop()
    }

    fn available(&self, provider: &str) -> Vec<Arc<Model>> {
        if !self.has_credentials(provider) {
            return Vec::new();
        }
        let in_plan = self.login(provider).and_then(|login| login.available_model_ids.as_ref());
        let mut models = self.models_of(provider, None);
        models.retain(|model| in_plan.is_none_or(|ids| ids.contains(&model.id)));
        models
    }
}
