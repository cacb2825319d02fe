//! Signs in the way that a provider in Pi's library leads, which also saves the login.

use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use async_trait::async_trait;
use serde::Deserialize;
use serde_json::{Value, json};
use tokio_util::sync::CancellationToken;

use super::{Providers, open};
use crate::config::Config;
use crate::engine::Host;
use crate::extensions::process::{Handler, Library};
use crate::extensions::{Shared, literal};
use crate::os::browser;
use crate::protocol::{Answer, Form, Level, Question};

/// Whoever is signing in.
#[async_trait]
pub trait Person: Send + Sync {
    fn tell(&self, news: &News);

    /// `None` gives up. The future is dropped when the browser has answered instead.
    async fn ask(&self, step: Step) -> Option<String>;
}

#[derive(Deserialize)]
pub struct News {
    pub text: String,
    /// A page to go to. It is always HTTP or HTTPS, and percent-encoded.
    pub url: Option<String>,
    /// Whether that is the page on which to sign in.
    opens: bool,
}

#[derive(Deserialize)]
pub struct Step {
    pub r#type: Kind,
    pub message: String,
    #[serde(default)]
    pub placeholder: String,
    #[serde(default)]
    pub options: Vec<Method>,
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    Text,
    Secret,
    Select,
    /// What the browser would bring by itself if it could reach this machine.
    ManualCode,
    /// Nothing is asked, but the person may give up.
    Wait,
}

#[derive(Deserialize)]
pub struct Method {
    pub id: String,
    pub label: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Wish {
    pub provider: String,
    /// Otherwise it is for a key, or a cloud's own credentials.
    pub is_subscription: bool,
    pub uses_browser: bool,
}

struct Asking(Arc<dyn Person>);

#[async_trait]
impl Handler for Asking {
    async fn handle(&self, method: &str, params: Value) -> Result<Value> {
        ensure!(method == "sign_in_step", "There is no session to answer {method}.");
        Ok(json!(self.0.ask(serde_json::from_value(params)?).await))
    }
}

impl Providers {
    /// Says whether a login was saved, which it is not if the person gave up.
    pub async fn sign_in(&self, wish: &Wish, config: &Config, person: Arc<dyn Person>) -> Result<bool> {
        let Wish { provider, is_subscription, uses_browser } = wish;
        let (link, _) = open(config, &self.needed_for(provider, config), Arc::new(Asking(person.clone()))).await?;
        let on_news = |news: News| {
            person.tell(&news);
            let page = news.url.filter(|_| news.opens && *uses_browser);
            _ = page.and_then(|url| browser::opener(&url, &config.env)).map(|mut opener| opener.spawn());
        };
        let params = json!({ "provider": provider, "type": if *is_subscription { "oauth" } else { "api_key" } });
        let outcome = link.stream("sign_in", params, &CancellationToken::new(), on_news).await;
        link.stop().await;
        outcome.with_context(|| format!("Cannot sign in to {provider}"))
    }
}

impl Shared {
    /// Signs in through the session's questions and notices.
    pub async fn sign_in(&self, wish: &Wish, host: &Host) -> Result<bool> {
        let config = host.config();
        Library::find_or_offer(&config, false, |question| host.ask(question)).await?;
        let is_saved = self.providers.sign_in(wish, &config, Arc::new(InSession(host.clone()))).await?;
        if let Some(link) = self.link().filter(|_| is_saved && self.inner().is_started) {
            link.call::<()>("refresh_models", ()).await?;
        }
        Ok(is_saved)
    }
}

struct InSession(Host);

#[async_trait]
impl Person for InSession {
    fn tell(&self, News { text, url, .. }: &News) {
        self.0.notify(Level::Info, literal(text) + &url.as_ref().map_or(String::new(), |url| format!("  \n<{url}>")));
    }

    async fn ask(&self, Step { r#type, message, placeholder, mut options }: Step) -> Option<String> {
        let form = match r#type {
            Kind::Select => Form::Select { options: options.iter().map(|method| method.label.clone()).collect() },
            Kind::Wait => Form::Select { options: vec!["Cancel".to_owned()] },
            kind => Form::Input { placeholder, secret: kind != Kind::Text },
        };
        match self.0.ask(Question { title: "Sign in".to_owned(), detail: message, form, ..Question::default() }).await {
            Answer::Text { text } => Some(text),
            Answer::Chosen { index } if index < options.len() => Some(options.swap_remove(index).id),
            _ => None,
        }
    }
}
