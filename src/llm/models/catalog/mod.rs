//! The built-in providers and their models, with newer lists laid over them where pim or Pi has saved any.
//!
//! Each provider's models are embedded one to a line, so looking one up parses that line alone.

mod providers;
mod refresh;

use std::collections::{HashMap, HashSet};
use std::path::Path;
use std::sync::{Arc, OnceLock};

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

pub use providers::PROVIDERS;
pub use refresh::refresh_catalog;

use crate::config::Config;
use crate::os::input;
use crate::protocol::Model;

/// Refreshed lists by provider, in Pi's folder and in pim's.
const STORE_FILE: &str = "models-store.json";

pub struct BuiltIn {
    pub id: &'static str,
    pub name: &'static str,
    /// The first that is set holds the key.
    pub key_variables: &'static [&'static str],
    pub default_model: &'static str,
    /// What signing in with a subscription is called, if it has one.
    pub subscription: Option<&'static str>,
    /// Whether pim speaks the format of any of its models.
    pub native: bool,
    pub(super) lines: &'static str,
}

pub fn built_in(provider: &str) -> Option<&'static BuiltIn> {
    PROVIDERS.iter().find(|built_in| built_in.id == provider)
}

impl BuiltIn {
    fn parse(&self, json: &str) -> Option<Model> {
        let model: Model = serde_json::from_str(json).ok()?;
        let for_chat = model.extra.get("type").is_none_or(|kind| kind == "chat");
        for_chat.then(|| Model { provider: self.id.to_owned(), ..model })
    }

    fn embedded(&self, only: Option<&str>) -> impl Iterator<Item = Model> {
        let start = only.map(|id| format!("{{\"id\":\"{id}\",")).unwrap_or_default();
        self.lines.lines().filter(move |line| line.starts_with(&start)).filter_map(|line| self.parse(line))
    }

    /// The chat models of a downloaded list. One on a host that is new for this provider is left out, since a list
    /// from the network must not be able to send the user's key elsewhere.
    fn admit(&self, list: &[Box<RawValue>], only: Option<&str>) -> Vec<Model> {
        let addresses = self.lines.lines().filter_map(|line| line.split_once("\"baseUrl\":\"")?.1.split('"').next());
        let origins: HashSet<&str> = addresses.map(origin).collect();
        let wanted = list.iter().map(|json| json.get()).filter(|json| only.is_none_or(|id| json.contains(id)));
        wanted
            .filter_map(|json| self.parse(json))
            .filter(|model| only.map_or(!model.id.is_empty(), |id| model.id == id))
            .filter(|model| model.context_window > 0 && origins.contains(origin(&model.base_url)))
            .collect()
    }
}

/// `address` without its path.
fn origin(address: &str) -> &str {
    address.match_indices('/').nth(2).map_or(address, |(end, _)| &address[..end])
}

/// One provider's entry in a store.
#[derive(Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
struct Saved {
    models: Vec<Box<RawValue>>,
    /// Absent from the list that Pi saves for OpenRouter, which holds only the models that the user's key may use.
    last_modified: Option<i64>,
    checked_at: i64,
}

type Store = HashMap<String, Box<RawValue>>;

/// A store is only a cache, so one that cannot be read counts as empty.
fn read_store(folder: &Path) -> Store {
    let bytes = input::read_file(&folder.join(STORE_FILE), input::MOST_STATE_BYTES).unwrap_or_default();
    serde_json::from_str(&encoding_rs::UTF_8.decode(&bytes).0).unwrap_or_default()
}

#[derive(Default)]
pub struct Catalog {
    pub(super) stores: OnceLock<[Store; 2]>,
}

impl Catalog {
    /// The provider's models, or just the one with the id `only`.
    pub fn models(&self, config: &Config, provider: &BuiltIn, only: Option<&str>) -> Vec<Arc<Model>> {
        let stores = self.stores.get_or_init(|| [read_store(&config.agent_dir), read_store(&config.pim_dir)]);
        let saved = stores.iter().filter_map(|store| serde_json::from_str::<Saved>(store.get(provider.id)?.get()).ok());
        let dated = |saved: &Saved| saved.last_modified.unwrap_or(saved.checked_at);
        let current = saved.filter(|saved| !saved.models.is_empty() && dated(saved) > providers::GENERATED_AT);
        let Some(newest) = current.max_by_key(dated) else {
            return provider.embedded(only).map(Arc::new).collect();
        };
        let embedded = newest.last_modified.map(|_| provider.embedded(only)).into_iter().flatten();
        let models = embedded.chain(provider.admit(&newest.models, only));
        models.map(|model| (model.id.clone(), Arc::new(model))).collect::<IndexMap<_, _>>().into_values().collect()
    }
}
