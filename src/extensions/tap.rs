//! Shows extensions what goes to a provider and what comes back.

use std::collections::BTreeMap;
use std::sync::Arc;

use async_trait::async_trait;
use reqwest::header::HeaderMap;
use serde::Deserialize;
use serde_json::{Value, json};

use super::Registered;
use super::process::Link;
use crate::llm::Tap;
use crate::protocol::{Model, surrogates};

pub const EVENTS: [&str; 4] =
    ["before_provider_request", "before_provider_headers", "after_provider_response", "provider_stream_event"];

pub struct Listener {
    pub link: Arc<Link>,
    pub registered: Arc<Registered>,
    pub model: Arc<Model>,
}

fn as_object(headers: &HeaderMap) -> BTreeMap<&str, &str> {
    headers.iter().filter_map(|(name, value)| Some((name.as_str(), value.to_str().ok()?))).collect()
}

#[async_trait]
impl Tap for Listener {
    async fn outgoing(&self, body: &mut Value, headers: &mut HeaderMap) -> anyhow::Result<()> {
        #[derive(Deserialize)]
        struct Changed {
            payload: Value,
            headers: indexmap::IndexMap<String, Option<String>>,
        }
        if self.registered.hears(&EVENTS[..2]) {
            let sent = json!({ "payload": body, "headers": as_object(headers) });
            let changed: Changed = self.link.call("provider_request", sent).await?;
            *body = changed.payload;
            headers.clear();
            for (name, value) in changed.headers {
                let name: reqwest::header::HeaderName = name.parse()?;
                match value {
                    Some(value) => headers.insert(name, value.parse()?),
                    None => headers.remove(name),
                };
            }
        }
        Ok(())
    }

    fn response(&self, status: u16, headers: &HeaderMap) {
        self.link.tell("event", json!({ "type": EVENTS[2], "status": status, "headers": as_object(headers) }));
    }

    fn event(&self, data: &str) {
        if self.registered.hears(&EVENTS[3..])
            && let Ok(data) = surrogates::parse::<Value>(data)
        {
            let Model { provider, api, id, .. } = &*self.model;
            self.link.tell(
                "event",
                json!({ "type": EVENTS[3], "provider": provider, "api": api, "model": id, "data": data }),
            );
        }
    }
}
