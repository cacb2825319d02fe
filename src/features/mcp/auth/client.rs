//! The HTTP client of a connection. It looks the token up for each request, so a renewal needs no reconnecting.

use std::collections::HashMap;
use std::io;
use std::sync::Arc;

use anyhow::Result;
use reqwest::header::{HeaderName, HeaderValue};
use rmcp::model::ClientJsonRpcMessage;
use rmcp::transport::common::client_side_sse::BoxedSseResponse;
use rmcp::transport::streamable_http_client::{
    AuthRequiredError, HttpStatusError, StreamableHttpClient, StreamableHttpError, StreamableHttpPostResponse,
};

use super::authority;
use super::store::Store;
use crate::config::Config;
use crate::features::mcp::definition::Definition;
use crate::features::mcp::unreadable;
use crate::llm::models::Models;

type Outcome<T> = Result<T, StreamableHttpError<reqwest::Error>>;
type Headers = HashMap<HeaderName, HeaderValue>;

/// Where the token comes from.
pub enum Bearer {
    /// The server's own headers say who calls.
    Nowhere,
    Provider(String, Arc<Config>),
    OAuth(Box<Store>),
}

impl Bearer {
    pub fn of(definition: &Definition, config: &Arc<Config>) -> Self {
        match definition.remote().and_then(|remote| remote.auth.as_ref()) {
            Some(auth) => Self::Provider(auth.provider.clone(), config.clone()),
            None => Store::of(definition, config).map_or(Self::Nowhere, |store| Self::OAuth(store.into())),
        }
    }

    /// A token that has ended, or is the one that was `refused`, is renewed if it can be.
    pub async fn token(&self, refused: Option<&str>) -> Result<Option<String>> {
        match self {
            Self::Nowhere => Ok(None),
            Self::Provider(provider, config) => Models::new(config.clone()).secret(provider).await,
            Self::OAuth(store) => {
                let record = store.load().await?;
                let Some(token) = record.token("access_token").map(str::to_owned) else { return Ok(None) };
                if !(record.is_expiring() || refused == Some(&token)) || record.token("refresh_token").is_none() {
                    return Ok(Some(token));
                }
                // In a task, so that a cancelled call cannot lose the new tokens. If it fails the server has its say.
                let renewed = tokio::spawn(authority::refresh((**store).clone(), token.clone())).await?;
                Ok(Some(renewed.unwrap_or(token)))
            }
        }
    }
}

#[derive(Clone)]
pub struct Authorized {
    client: reqwest::Client,
    bearer: Arc<Bearer>,
}

impl Authorized {
    pub fn new(client: reqwest::Client, bearer: Bearer) -> Self {
        Self { client, bearer: Arc::new(bearer) }
    }

    async fn send<T, F: Future<Output = Outcome<T>>>(&self, request: impl Fn(Option<String>) -> F) -> Outcome<T> {
        let no_token = |error: anyhow::Error| io::Error::other(format!("{error:#}"));
        let token = self.bearer.token(None).await.map_err(no_token)?;
        let refusal = match request(token.clone()).await.map_err(by_status) {
            Err(refusal @ StreamableHttpError::AuthRequired(_)) => refusal,
            outcome => return outcome,
        };
        match self.bearer.token(token.as_deref()).await.map_err(no_token)? {
            renewed if renewed != token => request(renewed).await.map_err(by_status),
            _ => Err(refusal),
        }
    }
}

/// The library gives these two statuses only as text.
fn by_status(error: StreamableHttpError<reqwest::Error>) -> StreamableHttpError<reqwest::Error> {
    match &error {
        StreamableHttpError::UnexpectedServerResponse(text) if text.starts_with("HTTP 401") => {
            StreamableHttpError::AuthRequired(AuthRequiredError::new(String::new()))
        }
        StreamableHttpError::UnexpectedServerResponse(text) if text.starts_with("HTTP 408") => {
            HttpStatusError::new(408, None).into()
        }
        _ => error,
    }
}

impl StreamableHttpClient for Authorized {
    type Error = reqwest::Error;

    async fn post_message(
        &self,
        uri: Arc<str>,
        message: ClientJsonRpcMessage,
        session: Option<Arc<str>>,
        _: Option<String>,
        headers: Headers,
    ) -> Outcome<StreamableHttpPostResponse> {
        let post =
            |token| self.client.post_message(uri.clone(), message.clone(), session.clone(), token, headers.clone());
        Ok(match self.send(post).await? {
            StreamableHttpPostResponse::Sse(events, session) => {
                StreamableHttpPostResponse::Sse(unreadable::in_events(events), session)
            }
            whole => whole,
        })
    }

    async fn delete_session(
        &self,
        uri: Arc<str>,
        session: Arc<str>,
        _: Option<String>,
        headers: Headers,
    ) -> Outcome<()> {
        self.send(|token| self.client.delete_session(uri.clone(), session.clone(), token, headers.clone())).await
    }

    async fn get_stream(
        &self,
        uri: Arc<str>,
        session: Option<Arc<str>>,
        last_event: Option<String>,
        _: Option<String>,
        headers: Headers,
    ) -> Outcome<BoxedSseResponse> {
        self.send(|token| {
            self.client.get_stream(uri.clone(), session.clone(), last_event.clone(), token, headers.clone())
        })
        .await
        .map(unreadable::in_events)
    }
}
