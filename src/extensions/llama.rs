//! `/llama`, Pi's panel for a llama.cpp router. It is loaded when it is first asked for.

use std::sync::Arc;

use anyhow::{Result, ensure};
use serde_json::{Value, json};

use super::Shared;
use crate::engine::Host;

const LLAMA: &str = "builtin:llama.cpp";

impl Shared {
    pub async fn open_llama(self: &Arc<Self>, host: &Host) -> Result<Value> {
        let mut options = host.config().options.clone();
        if !options.extensions.iter().any(|given| given == LLAMA) {
            ensure!(!host.state().running, "Wait for the run to finish before opening /llama.");
            options.extensions.push(LLAMA.to_owned());
            host.set_options(options);
            self.inner().is_ready = false;
        }
        self.ensure().await;
        self.connected()?.call("command", json!({ "name": "llama", "rest": "" })).await
    }
}
