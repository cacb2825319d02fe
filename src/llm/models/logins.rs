//! `auth.json`, which pim shares with Pi. It is read afresh each time, as either program may have changed it.

use std::path::PathBuf;

use anyhow::Result;
use indexmap::IndexMap;
use serde::Deserialize;
use serde_json::json;

use super::file::{BrokenFile, parse};
use super::secret::Secret;
use crate::config::{Config, json};
use crate::protocol::{Object, now_ms};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", expecting = "an object")]
pub struct Login {
    #[serde(rename = "type")]
    pub kind: LoginKind,
    pub key: Option<Secret>,
    #[serde(default)]
    pub env: IndexMap<String, String>,
    /// A subscription's token.
    #[serde(default)]
    pub access: String,
    /// When that runs out, in milliseconds since the Unix epoch.
    #[serde(default)]
    pub expires: f64,
    /// The GitHub Enterprise domain of a Copilot login.
    pub enterprise_url: Option<String>,
    /// What a Copilot plan includes.
    pub available_model_ids: Option<Vec<String>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum LoginKind {
    ApiKey,
    Oauth,
}

impl Login {
    pub fn has_expired(&self) -> bool {
        self.kind == LoginKind::Oauth && self.expires <= now_ms() as f64
    }
}

#[derive(Default)]
pub struct Logins {
    pub by_provider: IndexMap<String, Login>,
    pub warnings: Vec<String>,
    /// Why each login that was left out is.
    broken_logins: IndexMap<String, String>,
    broken_file: Option<BrokenFile>,
}

pub fn path(config: &Config) -> PathBuf {
    config.agent_dir.join("auth.json")
}

impl Logins {
    pub fn read(config: &Config) -> Self {
        let path = path(config);
        let mut logins = Self::default();
        let root = json::read(&path).map_err(|error| error.to_string());
        let entries = root.and_then(|root| parse::<Object>(&root.unwrap_or(json!({})), &path.display().to_string()));
        match entries {
            Err(problem) => {
                let problem = format!("{problem}. The providers in this file are not used until it is fixed.");
                logins.warnings.push(problem.clone());
                logins.broken_file = path.is_file().then(|| BrokenFile::new(&path, problem));
            }
            Ok(entries) => {
                // Extensions keep other things here too.
                let is_login = |entry: &serde_json::Value| entry["type"] == "api_key" || entry["type"] == "oauth";
                for (provider, entry) in entries.into_iter().filter(|(_, entry)| is_login(entry)) {
                    match parse(&entry, &format!("{}: {provider}", path.display())) {
                        Ok(login) => _ = logins.by_provider.insert(provider, login),
                        Err(problem) => {
                            let problem = format!("{problem}. Log in again to replace it.");
                            logins.warnings.push(problem.clone());
                            logins.broken_logins.insert(provider, problem);
                        }
                    }
                }
            }
        }
        logins
    }

    /// Why a login that `provider` may have cannot be read.
    pub fn fault(&self, provider: &str) -> Option<&str> {
        self.broken_logins.get(provider).map(String::as_str).or_else(|| self.broken_file.as_ref()?.fault(provider))
    }
}

/// Saves a key and the variables that go with it. Whatever else an earlier key of this provider had is kept.
pub fn save(config: &Config, provider: &str, key: Option<&str>, variables: &[(&str, String)]) -> Result<()> {
    json::update_private(&path(config), |logins| {
        if logins.get(provider).is_none_or(|earlier| earlier["type"] != "api_key") {
            logins.insert(provider.to_owned(), json!({ "type": "api_key" }));
        }
        json::set(logins, &[provider, "key"], key.map(Into::into));
        for (name, value) in variables {
            json::set(logins, &[provider, "env", name], Some(value.as_str().into()));
        }
    })
}

/// Whether there was a login to remove.
pub fn remove(config: &Config, provider: &str) -> Result<bool> {
    json::update(&path(config), |logins| logins.shift_remove(provider).is_some())
}
