//! Reads `models.json`: Pi's, then pim's over it.
//!
//! A mistake costs only the entry that holds it. The provider or model concerned is then not used at all, rather than
//! with its built-in address: the entry may have sent it to a proxy, whose key must not go to the provider's own host.

use std::path::Path;

use indexmap::{IndexMap, IndexSet};
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::catalog::built_in;
use super::compat::{HONOURED, IRRELEVANT, UNUSED};
use super::definition::ProviderDefinition;
use super::local::ServerKind;
use crate::config::{Config, json, misread, read_text};
use crate::os::paths::with_tilde;
use crate::os::spelling::did_you_mean;
use crate::protocol::Object;

const FILE: &str = "models.json";

const PROVIDER_FIELDS: &[&str] = &[
    "name",
    "baseUrl",
    "apiKey",
    "api",
    "headers",
    "compat",
    "authHeader",
    "models",
    "modelOverrides",
    "imageModelOverrides",
    "classifierModelOverrides",
];
const OVERRIDE_FIELDS: &[&str] = &[
    "name",
    "reasoning",
    "thinkingLevelMap",
    "input",
    "inputLimits",
    "cost",
    "promptCache",
    "contextWindow",
    "maxTokens",
    "samplingParams",
    "samplingParamsByThinkingLevel",
    "headers",
    "compat",
];
const MODEL_ONLY_FIELDS: &[&str] = &["id", "type", "api", "baseUrl"];

#[derive(Default)]
pub struct Definitions {
    pub providers: IndexMap<String, ProviderDefinition>,
    pub warnings: Vec<String>,
    /// Why each provider that was left out is.
    broken_providers: IndexMap<String, String>,
    broken_files: Vec<BrokenFile>,
    /// By provider, the switches that are on to no effect.
    unused_switches: IndexSet<(String, &'static str)>,
}

pub struct BrokenFile {
    problem: String,
    /// `None` if it could not even be read.
    text: Option<String>,
}

impl BrokenFile {
    pub fn new(path: &Path, problem: String) -> Self {
        Self { problem, text: read_text(path).ok().flatten() }
    }

    /// The problem, if the file may have an entry for `provider`.
    pub fn fault(&self, provider: &str) -> Option<&str> {
        let mentions = |text: &String| text.split(['"', '\'', ':', '{', ',']).any(|word| word.trim() == provider);
        self.text.as_ref().is_none_or(mentions).then_some(&self.problem)
    }
}

impl Definitions {
    pub fn read(config: &Config) -> Self {
        let mut definitions = Self::default();
        for folder in [&config.agent_dir, &config.pim_dir] {
            definitions.add_file(&folder.join(FILE));
        }
        let unused = definitions.unused_switches.iter().map(|(provider, switch)| format!("{switch} for {provider}"));
        let unused = Vec::from_iter(unused).join(", ");
        if !unused.is_empty() {
            let own = with_tilde(&config.pim_dir.join(FILE), &config.env.home());
            definitions.warnings.push(format!(
                "pim ignores these compat switches: {unused}. To hide this, set them to false on the provider in {own}."
            ));
        }
        definitions
    }

    /// Why `provider` cannot be used until a file is fixed.
    pub fn fault(&self, provider: &str) -> Option<&str> {
        let in_file = || self.broken_files.iter().find_map(|file| file.fault(provider));
        self.broken_providers.get(provider).map(String::as_str).or_else(in_file)
    }

    fn add_file(&mut self, path: &Path) {
        let providers = json::read::<Value>(path).map_err(|error| error.to_string()).and_then(|root| match root {
            None => Ok(Object::new()),
            Some(Value::Object(root)) if root.keys().all(|key| key == "$schema") => Ok(Object::new()),
            Some(root) => parse(&root["providers"], &format!("{}: providers", path.display())),
        });
        match providers {
            Ok(providers) => {
                self.warnings.extend(misread(path, &serde_json::to_string(&providers).unwrap_or_default()));
                for (id, entry) in providers {
                    let place = format!("{}: providers.{id}", path.display());
                    if let Err(problem) = self.add_provider(&id, &entry, &place) {
                        let problem = format!("{problem}. The provider is not used until this is fixed.");
                        self.warnings.push(problem.clone());
                        self.broken_providers.insert(id, problem);
                    }
                }
            }
            Err(problem) => {
                let problem = format!("{problem}. The providers in this file are not used until it is fixed.");
                self.warnings.push(problem.clone());
                self.broken_files.push(BrokenFile::new(path, problem));
            }
        }
    }

    fn add_provider(&mut self, id: &str, entry: &Value, place: &str) -> Result<(), String> {
        let mut provider: ProviderDefinition = parse(entry, place)?;
        let models: Option<Vec<Value>> = parse(&entry["models"], &format!("{place}.models"))?;
        let overrides: Option<Object> = parse(&entry["modelOverrides"], &format!("{place}.modelOverrides"))?;
        if entry.get("oauth").is_some() {
            return Err(format!("{place}.oauth: only Pi can use this kind of gateway"));
        }
        check_address_field(entry, place)?;
        self.check_fields(entry, PROVIDER_FIELDS, place);
        self.unused_switches.retain(|(provider, switch)| provider != id || entry["compat"][switch] != false);
        self.check_switches(id, entry, place);

        let for_chat = |model: &Value| model["type"] != "image" && model["type"] != "classifier";
        for (index, model) in models.iter().flatten().enumerate().filter(|(_, model)| for_chat(model)) {
            let place = format!("{place}.models[{index}]");
            self.check_fields(model, &[OVERRIDE_FIELDS, MODEL_ONLY_FIELDS].concat(), &place);
            self.check_switches(id, model, &place);
            let Some(model_id) = model["id"].as_str().filter(|id| !id.is_empty()) else {
                self.warnings.push(format!("{place}: expected an object with an \"id\". The model is left out."));
                continue;
            };
            match check_address_field(model, &place).and_then(|()| parse(model, &place)) {
                Ok(definition) => _ = provider.models.insert(model_id.to_owned(), definition),
                Err(problem) => {
                    let problem = format!("{problem}. The model is not used until this is fixed.");
                    self.warnings.push(problem.clone());
                    provider.broken_models.insert(model_id.to_owned(), problem);
                }
            }
        }
        for (model_id, changes) in overrides.into_iter().flatten() {
            let place = format!("{place}.modelOverrides.{model_id}");
            self.check_fields(&changes, OVERRIDE_FIELDS, &place);
            self.check_switches(id, &changes, &place);
            match parse(&changes, &place) {
                Ok(changes) => provider.overrides.push((model_id, changes)),
                Err(problem) => self.warnings.push(format!("{problem}. This override is ignored.")),
            }
        }

        let merged = self.providers.entry(id.to_owned()).or_default();
        merged.overlay(provider);
        let stands_alone = built_in(id).is_none() && ServerKind::of(id).is_none();
        for (model_id, model) in merged.models.iter().filter(|_| stands_alone) {
            if let Some(field) = merged.missing_field(model) {
                self.warnings.push(format!("{place}: set \"{field}\" here or on the model {model_id} to use it."));
            }
        }
        Ok(())
    }

    fn check_switches(&mut self, provider: &str, entry: &Value, place: &str) {
        let compat = &entry["compat"];
        self.check_fields(compat, &[HONOURED, UNUSED, IRRELEVANT].concat(), &format!("{place}.compat"));
        let unused = UNUSED.iter().filter(|switch| compat[switch] == true);
        self.unused_switches.extend(unused.map(|switch| (provider.to_owned(), *switch)));
    }

    /// Pi passes over fields it does not know, so only those that look like a slip are pointed out.
    fn check_fields(&mut self, entry: &Value, known: &[&str], place: &str) {
        let fields = entry.as_object().into_iter().flat_map(Object::keys);
        for field in fields.filter(|field| !known.contains(&field.as_str())) {
            let suggestion = did_you_mean(field, known);
            if !suggestion.is_empty() {
                self.warnings.push(format!("{place}: \"{field}\" is ignored.{suggestion}"));
            }
        }
    }
}

/// Of all slips, this one would send a key to another host than was meant.
fn check_address_field(entry: &Value, place: &str) -> Result<(), String> {
    let is_slip =
        |field: &&String| *field != "baseUrl" && field.replace(['_', '-'], "").eq_ignore_ascii_case("baseUrl");
    match entry.as_object().into_iter().flat_map(Object::keys).find(is_slip) {
        Some(field) if entry.get("baseUrl").is_none() => Err(format!("{place}: write \"{field}\" as \"baseUrl\"")),
        _ => Ok(()),
    }
}

/// The error names the field and what belongs there. It leaves out what was found, which may be a key.
pub fn parse<T: DeserializeOwned>(value: &Value, place: &str) -> Result<T, String> {
    serde_path_to_error::deserialize(value).map_err(|error| {
        let field = if error.path().iter().len() == 0 { String::new() } else { format!(".{}", error.path()) };
        let message = error.inner().to_string();
        let problem = match message.rsplit_once("expected ").map(|(_, expected)| expected) {
            Some("a map") => "expected an object".to_owned(),
            Some("a sequence") => "expected a list".to_owned(),
            Some("f64" | "u64") => "expected a number".to_owned(),
            Some(expected) => format!("expected {expected}"),
            None => message,
        };
        format!("{place}{field}: {problem}")
    })
}
