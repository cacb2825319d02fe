//! Model servers on the user's own machine: which are running, and what they serve.

mod kind;
mod launch;
mod llama;
mod lm_studio;
mod ollama;
mod probe;

use std::sync::Arc;

use anyhow::{Result, bail};
use futures_util::future::join_all;
use serde_json::json;

use super::matching::split_provider;
use super::secret::Secret;
use super::{Models, View};
use crate::llm::Access;
use crate::protocol::{Model, Object, ThinkingLevel};
pub use kind::ServerKind;
pub use launch::{Launcher, Progress, Weights, llama_program};
pub use probe::is_on_this_machine;
use probe::{Probe, ProbeError};

/// Keeps pim away from the default ports. Configured addresses are still asked.
const NO_SCAN: &str = "PIM_NO_LOCAL_SCAN";
/// Stands for a context size that the server will only tell once the model is loaded.
const ASSUMED_CONTEXT: u64 = 4096;

/// What came of asking one kind of server.
#[derive(Clone)]
pub struct Server {
    pub kind: ServerKind,
    /// For showing. Requests go to `root`, which may hold a password.
    pub address: String,
    root: String,
    /// The user gave its address, or it answered as only this kind of server does.
    pub expected: bool,
    /// Nothing listens there.
    pub absent: bool,
    /// The likeliest choice first.
    pub models: Vec<Arc<Model>>,
    /// Why it has no models, and what to do.
    pub problem: Option<String>,
    /// The models whose context size is assumed.
    pub unmeasured: Vec<String>,
}

/// A model as its server lists it.
struct Listed {
    model: Model,
    /// The context size that it runs with, or will.
    context: Option<u64>,
    loaded: bool,
    calls_tools: bool,
}

impl Listed {
    fn new(id: &str, sees_images: bool) -> Self {
        let input = ["text"].into_iter().chain(sees_images.then_some("image")).map(String::from).collect();
        let compat = [
            ("supportsStore", json!(false)),
            ("supportsDeveloperRole", json!(false)),
            ("supportsReasoningEffort", json!(false)),
            ("supportsStrictMode", json!(false)),
            ("supportsUsageInStreaming", json!(true)),
            ("maxTokensField", json!("max_tokens")),
        ];
        let compat: Object = compat.into_iter().map(|(name, value)| (name.to_owned(), value)).collect();
        let api = "openai-completions".to_owned();
        let model = Model { id: id.to_owned(), name: id.to_owned(), api, input, compat, ..Model::default() };
        Self { model, context: None, loaded: false, calls_tools: true }
    }

    /// Offers exactly the thinking levels in `words`, each under its own name. `none` stands for off.
    fn offer_efforts(&mut self, words: &[&str]) {
        self.model.reasoning = true;
        for level in ThinkingLevel::ALL {
            let word = if level == ThinkingLevel::Off { "none" } else { level.name() };
            self.model.thinking_level_map.insert(level, words.contains(&word).then(|| word.to_owned()));
        }
    }

    fn set_compat(&mut self, name: &str, value: impl Into<serde_json::Value>) {
        self.model.compat.insert(name.to_owned(), value.into());
    }
}

impl Models {
    /// Asks these kinds of server for their models, all at once.
    pub async fn discover(&self, kinds: &[ServerKind]) {
        let view = self.view();
        let asked = kinds.iter().filter(|kind| view.discovers(**kind)).map(|kind| view.ask(*kind));
        let servers = join_all(asked).await;
        self.change(|state| {
            state.servers.retain(|server| !kinds.contains(&server.kind));
            state.servers.extend(servers);
        });
    }

    /// What the servers said when they were last asked.
    pub fn servers(&self) -> Vec<Server> {
        self.state().servers.clone()
    }

    /// Asks the servers that `patterns` name, as in `ollama/*`. That costs nothing if they name none.
    pub async fn discover_for(&self, patterns: &[String]) {
        let is_named = |kind: &ServerKind| patterns.iter().any(|text| split_provider(text, [kind.id()]).is_some());
        let kinds: Vec<ServerKind> = ServerKind::ALL.into_iter().filter(is_named).collect();
        if !kinds.is_empty() {
            self.discover(&kinds).await;
        }
    }

    /// `model` with its real context size, if that is not what it has. A local model may be loaded to learn it.
    pub async fn measure(&self, model: &Model) -> Option<Arc<Model>> {
        let kind = ServerKind::of(&model.provider)?;
        let view = self.view();
        let server = view.server(kind.id())?;
        if server.unmeasured.contains(&model.id) {
            view.probe(kind, server.root.clone()).await.ok()?.load(&model.id).await.ok()?;
            self.discover(&[kind]).await;
            // A server that still does not say never will, and asking again would empty its prompt cache.
            self.change(|state| state.servers.iter_mut().for_each(|it| it.unmeasured.retain(|id| *id != model.id)));
        }
        self.find(kind.id(), &model.id).filter(|measured| **measured != *model)
    }
}

impl View<'_> {
    pub(super) fn server(&self, provider: &str) -> Option<&Server> {
        self.state.servers.iter().find(|server| server.kind.id() == provider)
    }

    pub(super) fn server_problem(&self, provider: &str) -> Option<&str> {
        self.server(provider)?.problem.as_deref()
    }

    /// The address that the user gave, if any.
    pub(super) fn server_address(&self, kind: ServerKind) -> Option<&str> {
        let defined = self.definition(kind.id()).and_then(|definition| definition.base_url.as_ref());
        defined.map(|address| address.0.as_str()).or_else(|| self.variables(kind.id()).get(kind.address_variable()))
    }

    /// A provider whose models are written out in `models.json` is taken as written.
    fn discovers(&self, kind: ServerKind) -> bool {
        let is_complete = |definition: &super::ProviderDefinition| {
            definition.models.values().any(|model| definition.missing_field(model) != Some("baseUrl"))
        };
        self.fault(kind.id()).is_none() && !self.definition(kind.id()).is_some_and(is_complete)
    }

    async fn probe(&self, kind: ServerKind, root: String) -> Result<Probe> {
        Probe::new(self.config, root, self.access(kind.id(), None).await?)
    }

    /// Fails unless a server of this kind answers at `root` and takes `key`. It need not have a model yet.
    pub(super) async fn try_server(&self, kind: ServerKind, root: &str, key: Option<Secret>) -> Result<()> {
        let mut access = Access::default();
        if let Some(key) = key {
            access.api_key = Some(key.reveal(self.variables(kind.id()), self.config).await?);
        }
        let probe = Probe::new(self.config, root.to_owned(), access)?;
        match kind.list(&probe).await {
            Ok(_) | Err(ProbeError::Loading) => Ok(()),
            Err(error) => bail!("Nothing was saved. {}", error.explain(kind, &probe.shown())),
        }
    }

    async fn ask(&self, kind: ServerKind) -> Server {
        if let Some(written) = self.server_address(kind) {
            return Server { expected: true, ..self.ask_at(kind, written).await };
        }
        let ports = kind.default_ports().iter().filter(|_| !self.config.env.is_on(NO_SCAN));
        let addresses: Vec<String> = ports.map(|port| format!("http://127.0.0.1:{port}")).collect();
        let answers = join_all(addresses.iter().map(|address| self.ask_at(kind, address))).await;
        let best = answers.into_iter().min_by_key(|server| (server.models.is_empty(), !server.expected));
        best.unwrap_or_else(|| Server::failed(kind, kind.default_address(), &ProbeError::Skipped))
    }

    async fn ask_at(&self, kind: ServerKind, written: &str) -> Server {
        let probe = match kind.root(written) {
            Ok(root) => self.probe(kind, root).await,
            Err(error) => Err(error),
        };
        match probe {
            Ok(probe) => Server::ask(kind, &probe, self.config).await,
            Err(error) => Server::failed(kind, kind.default_address(), &ProbeError::Unusable(format!("{error:#}"))),
        }
    }
}

impl Server {
    async fn ask(kind: ServerKind, probe: &Probe, config: &crate::config::Config) -> Self {
        let assumed = config.env.get("OLLAMA_CONTEXT_LENGTH").filter(|_| kind == ServerKind::Ollama);
        let assumed = assumed.and_then(|size| size.parse().ok()).filter(|size| *size > 0).unwrap_or(ASSUMED_CONTEXT);
        let mut listed = match kind.list(probe).await {
            Ok(listed) if listed.is_empty() => return Self::failed(kind, probe.shown(), &ProbeError::Empty),
            Ok(listed) => listed,
            Err(error) => return Self::failed(kind, probe.shown(), &error),
        };
        listed.sort_by_key(|entry| (!entry.calls_tools, !entry.loaded));
        let unmeasured = listed.iter().filter(|entry| entry.context.is_none()).map(|it| it.model.id.clone()).collect();
        let complete = |Listed { model, context, .. }| {
            let context_window = context.unwrap_or(assumed);
            let (provider, base_url) = (kind.id().to_owned(), format!("{}/v1", probe.root));
            Arc::new(Model { provider, base_url, context_window, max_tokens: context_window, ..model })
        };
        let models = listed.into_iter().map(complete).collect();
        Self {
            kind,
            address: probe.shown(),
            root: probe.root.clone(),
            expected: true,
            absent: false,
            models,
            problem: None,
            unmeasured,
        }
    }

    fn failed(kind: ServerKind, address: String, error: &ProbeError) -> Self {
        let problem = error.explain(kind, &address);
        let expected = matches!(error, ProbeError::Empty);
        let absent = matches!(error, ProbeError::Absent);
        Self {
            kind,
            root: address.clone(),
            address,
            expected,
            absent,
            models: Vec::new(),
            problem: Some(problem),
            unmeasured: Vec::new(),
        }
    }
}
