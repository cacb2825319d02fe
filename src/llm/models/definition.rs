//! What `models.json` says about one provider, and the models that come of it.

use std::cell::LazyCell;
use std::collections::BTreeMap;
use std::sync::Arc;

use indexmap::IndexMap;
use serde::de::Error;
use serde::{Deserialize, Deserializer};
use serde_json::Value;

use super::compat::{Compat, merge};
use super::secret::Secret;
use crate::protocol::{Model, Object, PriceTier, ThinkingLevel};

const DEFAULT_CONTEXT_WINDOW: u64 = 128_000;
const DEFAULT_MAX_TOKENS: u64 = 16_384;

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default, expecting = "an object")]
pub struct ProviderDefinition {
    pub name: Option<String>,
    pub base_url: Option<Address>,
    pub api_key: Option<Secret>,
    api: Option<String>,
    pub headers: IndexMap<String, Secret>,
    compat: Compat,
    pub auth_header: Option<bool>,
    /// These two are read entry by entry, so that one mistake does not take the rest with it.
    #[serde(skip)]
    pub models: IndexMap<String, ModelDefinition>,
    #[serde(skip)]
    pub overrides: Vec<(String, ModelDefinition)>,
    /// Why each model that was left out is.
    #[serde(skip)]
    pub broken_models: IndexMap<String, String>,
}

/// An entry of `models` or of `modelOverrides`.
#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default, expecting = "an object")]
pub struct ModelDefinition {
    name: Option<String>,
    api: Option<String>,
    base_url: Option<Address>,
    reasoning: Option<bool>,
    thinking_level_map: BTreeMap<ThinkingLevel, Option<String>>,
    input: Option<Vec<String>>,
    cost: CostDefinition,
    context_window: Option<Tokens>,
    max_tokens: Option<Tokens>,
    headers: IndexMap<String, Secret>,
    compat: Compat,
    input_limits: Option<Object>,
    prompt_cache: Option<Object>,
    sampling_params: Option<Object>,
    sampling_params_by_thinking_level: Option<BTreeMap<ThinkingLevel, Object>>,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default, expecting = "an object")]
struct CostDefinition {
    input: Option<f64>,
    output: Option<f64>,
    cache_read: Option<f64>,
    cache_write: Option<f64>,
    tiers: Option<Vec<PriceTier>>,
}

impl ProviderDefinition {
    /// Lays `upper`, from a file that wins, over this.
    pub fn overlay(&mut self, upper: Self) {
        self.name = upper.name.or(self.name.take());
        self.base_url = upper.base_url.or(self.base_url.take());
        self.api_key = upper.api_key.or(self.api_key.take());
        self.api = upper.api.or(self.api.take());
        self.auth_header = upper.auth_header.or(self.auth_header);
        self.headers.extend(upper.headers);
        upper.compat.apply(&mut self.compat.0);
        self.broken_models.retain(|id, _| !upper.models.contains_key(id));
        self.broken_models.extend(upper.broken_models);
        self.models.extend(upper.models);
        self.overrides.extend(upper.overrides);
    }

    /// The field that `model` lacks, for a provider with no built-in models to take it from.
    pub fn missing_field(&self, model: &ModelDefinition) -> Option<&'static str> {
        if model.base_url.is_none() && self.base_url.is_none() {
            Some("baseUrl")
        } else {
            (model.api.is_none() && self.api.is_none()).then_some("api")
        }
    }

    /// The provider's models, or just the one with the id `only`. `base` looks up those it has without this file.
    pub fn compose(
        &self,
        provider: &str,
        only: Option<&str>,
        base: impl Fn(Option<&str>) -> Vec<Arc<Model>>,
    ) -> Vec<Arc<Model>> {
        let replaced = only.is_some_and(|id| self.models.contains_key(id));
        let inherited = if replaced { Vec::new() } else { base(only) };
        let mut models: IndexMap<String, Model> = IndexMap::new();
        for model in inherited {
            let mut model = Arc::unwrap_or_clone(model);
            if let Some(Address(address)) = &self.base_url {
                model.base_url.clone_from(address);
            }
            self.compat.apply(&mut model.compat);
            models.insert(model.id.clone(), model);
        }
        let relatives = LazyCell::new(|| base(None));
        for (id, definition) in self.models.iter().filter(|(id, _)| only.is_none_or(|only| only == *id)) {
            let relative = |api: Option<&String>| {
                let on = |api: &str| relatives.iter().find(|model| model.api == api);
                let same = relatives.iter().find(|model| model.id == *id);
                same.or_else(|| on(api?)).or_else(|| on("openai-completions")).or(relatives.first())
            };
            let api = definition.api.as_ref().or(self.api.as_ref());
            let address = definition.base_url.as_ref().or(self.base_url.as_ref()).map(|address| &address.0);
            let Some(address) = address.or_else(|| Some(&relative(api)?.base_url)) else { continue };
            let Some(api) = api.or_else(|| Some(&relative(None)?.api)) else { continue };
            let mut model = Model {
                id: id.clone(),
                name: id.clone(),
                api: api.clone(),
                provider: provider.to_owned(),
                base_url: address.clone(),
                input: vec!["text".to_owned()],
                context_window: DEFAULT_CONTEXT_WINDOW,
                max_tokens: DEFAULT_MAX_TOKENS,
                compat: self.compat.0.clone(),
                ..Model::default()
            };
            definition.apply(&mut model);
            models.insert(id.clone(), model);
        }
        for (id, changes) in &self.overrides {
            if let Some(model) = models.get_mut(id) {
                changes.apply(model);
            }
        }
        models.into_values().filter(|model| !self.broken_models.contains_key(&model.id)).map(Arc::new).collect()
    }

    /// The headers for one model alone. They stay out of [`Model`], which front ends and scripts get to see.
    pub fn model_headers(&self, id: &str) -> Vec<(&String, &Secret)> {
        let overrides = self.overrides.iter().filter(|(overridden, _)| overridden == id).map(|(_, changes)| changes);
        self.models.get(id).into_iter().chain(overrides).flat_map(|definition| &definition.headers).collect()
    }
}

impl ModelDefinition {
    fn apply(&self, model: &mut Model) {
        fn set<T: Clone>(field: &mut T, value: Option<&T>) {
            if let Some(value) = value {
                field.clone_from(value);
            }
        }
        set(&mut model.name, self.name.as_ref());
        set(&mut model.reasoning, self.reasoning.as_ref());
        set(&mut model.input, self.input.as_ref());
        set(&mut model.context_window, self.context_window.as_ref().map(|tokens| &tokens.0));
        set(&mut model.max_tokens, self.max_tokens.as_ref().map(|tokens| &tokens.0));
        set(&mut model.cost.rates.input, self.cost.input.as_ref());
        set(&mut model.cost.rates.output, self.cost.output.as_ref());
        set(&mut model.cost.rates.cache_read, self.cost.cache_read.as_ref());
        set(&mut model.cost.rates.cache_write, self.cost.cache_write.as_ref());
        set(&mut model.cost.tiers, self.cost.tiers.as_ref());
        model.thinking_level_map.extend(self.thinking_level_map.clone());
        self.compat.apply(&mut model.compat);

        let by_level = self.sampling_params_by_thinking_level.as_ref().map(|levels| {
            levels.iter().map(|(level, params)| (level.to_string(), Value::Object(params.clone()))).collect()
        });
        let objects = [
            ("inputLimits", self.input_limits.clone(), 3),
            ("promptCache", self.prompt_cache.clone(), 1),
            ("samplingParams", self.sampling_params.clone(), 1),
            ("samplingParamsByThinkingLevel", by_level, 2),
        ];
        for (name, object, depth) in objects {
            if let Some(object) = object {
                merge(&mut model.extra, &Object::from_iter([(name.to_owned(), object.into())]), depth + 1);
            }
        }
    }
}

/// A count that may be written as JavaScript writes numbers, such as `1e6`.
struct Tokens(u64);

impl<'de> Deserialize<'de> for Tokens {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let count = f64::deserialize(deserializer).ok().filter(|count| *count >= 1.0);
        count.map(|count| Self(count as u64)).ok_or_else(|| Error::custom("expected a number of tokens above 0"))
    }
}

pub struct Address(pub String);

impl<'de> Deserialize<'de> for Address {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let address = String::deserialize(deserializer)?;
        let scheme = address.trim().split_once("://").filter(|(_, rest)| !rest.is_empty());
        scheme.ok_or_else(|| Error::custom("expected an address that starts with http:// or https://"))?;
        Ok(Self(address.trim().to_owned()))
    }
}
