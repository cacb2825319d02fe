//! Tests of [`Models`] on scratch files. Those that need a server are end-to-end tests.

mod catalog;
mod definitions;
mod keys;
mod selection;

use std::fs;
use std::path::PathBuf;
use std::sync::Arc;

use serde_json::{Value, json};
use tempfile::TempDir;

use super::Models;
use crate::config::{Config, Options};
use crate::llm::{Access, Credentials};
use crate::os::Env;

const PI_MODELS: &str = ".pi/agent/models.json";
const PIM_MODELS: &str = ".pim/models.json";
const AUTH: &str = ".pi/agent/auth.json";
const SETTINGS: &str = ".pi/agent/settings.json";

struct Scratch {
    home: TempDir,
    env: Env,
}

impl Scratch {
    fn new(variables: &[(&str, &str)]) -> Self {
        let home = tempfile::tempdir().unwrap();
        let mut env: Env = variables.iter().copied().collect();
        env.set("HOME", home.path());
        env.set("PATH", "/usr/bin:/bin");
        env.set("PIM_NO_LOCAL_SCAN", "1");
        Self { home, env }
    }

    fn path(&self, name: &str) -> PathBuf {
        self.home.path().join(name)
    }

    fn write(self, name: &str, content: impl AsRef<[u8]>) -> Self {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), content).unwrap();
        self
    }

    fn json(self, name: &str, content: Value) -> Self {
        self.write(name, content.to_string())
    }

    fn providers(self, providers: Value) -> Self {
        self.json(PI_MODELS, json!({ "providers": providers }))
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap_or_default()
    }

    fn models(&self) -> Models {
        Models::new(Arc::new(Config::load(self.home.path().to_owned(), self.env.clone(), Options::default())))
    }
}

/// A provider with the one model `m`, and `fields` over that.
fn custom(fields: Value) -> Value {
    let mut provider = json!({
        "baseUrl": "http://custom.test/v1", "api": "openai-completions", "apiKey": "key", "models": [{ "id": "m" }]
    });
    provider.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
    provider
}

/// What a request to the provider's first model would carry, or why there is none.
async fn access(models: &Models, provider: &str) -> Result<Access, String> {
    let model = models.view().models_of(provider, None).remove(0);
    models.access(&model).await.map_err(|error| format!("{error:#}"))
}

async fn key(models: &Models, provider: &str) -> Result<String, String> {
    Ok(access(models, provider).await?.api_key.unwrap())
}

fn available(models: &Models) -> Vec<String> {
    models.available().iter().map(|model| model.key()).collect()
}

#[track_caller]
fn assert_has(text: &str, part: &str) {
    assert!(text.contains(part), "{part:?} is not in {text:?}");
}
