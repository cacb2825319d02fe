//! One server's record in Pi's `mcp-auth.json`. Fields that only Pi knows are kept.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, Result};
use serde_json::{Value, json};
use tokio::task::spawn_blocking;

use crate::config::{Config, json};
use crate::features::mcp::definition::{Definition, Remote};
use crate::features::mcp::digest;
use crate::os::lock::FileLock;
use crate::protocol::{Object, now_ms};

/// A token this close to its end is renewed.
const MARGIN_MS: f64 = 30_000.0;

#[derive(Clone)]
pub struct Store {
    pub remote: Remote,
    pub config: Arc<Config>,
    key: String,
}

pub struct Record(pub Value);

impl Record {
    pub fn token(&self, name: &str) -> Option<&str> {
        self.0["tokens"][name].as_str().filter(|token| !token.is_empty())
    }

    pub fn is_expiring(&self) -> bool {
        self.0["tokensExpireAt"].as_f64().is_some_and(|end| end - MARGIN_MS <= now_ms() as f64)
    }

    /// Who gave the tokens.
    pub fn issuer(&self) -> Option<&str> {
        self.0["discovery"]["authorizationServerMetadata"]["issuer"].as_str().or(self.0["issuer"].as_str())
    }
}

impl Store {
    pub fn of(definition: &Definition, config: &Arc<Config>) -> Result<Self> {
        let remote = definition.remote().filter(|remote| remote.uses_oauth()).with_context(|| {
            format!("{} has no sign-in: only a server with a url and no Authorization or auth has.", definition.name)
        })?;
        Ok(Self {
            key: format!("{}|{}", definition.namespace(), remote.url),
            remote: remote.clone(),
            config: config.clone(),
        })
    }

    pub fn path(config: &Config) -> PathBuf {
        config.agent_dir.join("mcp-auth.json")
    }

    pub async fn load(&self) -> Result<Record> {
        let (path, keys) = (Self::path(&self.config), self.keys());
        let all = spawn_blocking(move || {
            // Pi writes in place, so a read without its lock may find half a file.
            let _lock = path.exists().then(|| FileLock::acquire(&path));
            json::read::<Object>(&path)
        });
        let mut all = all.await??.unwrap_or_default();
        Ok(Record(keys.iter().find_map(|key| all.shift_remove(key)).unwrap_or_default()))
    }

    /// Saves `tokens` and `fields`. A field that is null is removed.
    pub async fn save(&self, mut tokens: Value, mut fields: Value) -> Result<()> {
        tokens.as_object_mut().into_iter().for_each(|tokens| tokens.retain(|_, value| !value.is_null()));
        let life = tokens["expires_in"].as_u64().map(|seconds| seconds.saturating_mul(1000));
        fields["tokensExpireAt"] = json!(life.map(|life| life.saturating_add(now_ms() as u64)));
        (fields["serverUrl"], fields["tokens"]) = (json!(self.remote.url), tokens);
        self.update(move |all, [key, legacy]| {
            if !all.contains_key(&key)
                && let Some(record) = all.shift_remove(&legacy)
            {
                all.insert(key.clone(), record);
            }
            for (name, value) in fields.as_object().into_iter().flatten() {
                json::set(all, &[&key, name], Some(value.clone()).filter(|value| !value.is_null()));
            }
        })
        .await
    }

    pub async fn remove(&self) -> Result<bool> {
        self.update(|all, keys| keys.iter().any(|key| all.shift_remove(key).is_some())).await
    }

    /// Pi's lock: a refresh token may work only once, so only one program may spend it.
    pub async fn lock_for_refresh(&self) -> Result<FileLock> {
        let path = self.config.agent_dir.join(format!("mcp-auth-refresh-{:.16}", digest(&self.key)));
        Ok(spawn_blocking(move || FileLock::acquire(&path)).await??)
    }

    /// Older versions of Pi went by the address alone.
    fn keys(&self) -> [String; 2] {
        [self.key.clone(), self.remote.url.to_string()]
    }

    async fn update<T: Send + 'static>(
        &self,
        change: impl FnOnce(&mut Object, [String; 2]) -> T + Send + 'static,
    ) -> Result<T> {
        let (path, keys) = (Self::path(&self.config), self.keys());
        spawn_blocking(move || json::update(&path, |all| change(all, keys))).await?
    }
}
