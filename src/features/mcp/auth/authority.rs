//! The authorization server: finding it, naming ourselves to it, and renewing tokens.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use axum::http;
use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use rmcp::transport::auth::{
    AuthorizationManager, AuthorizationMetadata, CredentialStore, InMemoryCredentialStore, OAuthClientConfig,
    OAuthHttpClient, OAuthHttpClientFuture, OAuthHttpRequest,
};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::store::Store;
use crate::features::mcp::definition::{is_confidential, is_loopback};
use crate::llm::models::Variables;
use crate::os::http::{Http, read_body};

/// Less than the time after which Pi breaks the lock on a refresh.
const PATIENCE: Duration = Duration::from_secs(15);
const MOST_BYTES: usize = 1 << 20;
/// Where Pi publishes its client documents. Only the authorization server fetches them.
const DOCUMENTS: &str = "https://pi.dev/oauth";

pub struct Authority {
    pub manager: AuthorizationManager,
    pub metadata: AuthorizationMetadata,
    pub store: Store,
}

impl Authority {
    pub async fn find(store: Store, challenge: Option<&str>) -> Result<Self> {
        let config = &store.config;
        let http = config.http();
        let courier = Arc::new(Courier { http, is_offline: config.options.offline });
        let mut manager =
            AuthorizationManager::new_with_oauth_http_client(store.remote.url.clone(), courier.clone()).await?;
        // Pi asks for `iss` only where the server has promised it.
        manager.set_allow_missing_response_issuer(true);
        let metadata = match &store.remote.oauth.auth_server_metadata_url {
            Some(url) => {
                let answer = courier.fetch(http::Request::get(url.as_str()).body(Vec::new())?).await?;
                serde_json::from_slice(answer.body()).context("oauth.authServerMetadataUrl holds no OAuth metadata")?
            }
            None => {
                let found = manager.resolve_metadata_from_challenge(challenge.filter(|text| !text.is_empty())).await;
                found
                    .context("Its authorization server was not found. Name it in oauth.authServerMetadataUrl")?
                    .metadata
            }
        };
        manager.set_metadata(metadata.clone());
        Ok(Self { manager, metadata, store })
    }

    pub fn issuer(&self) -> &str {
        self.metadata.issuer.as_deref().unwrap_or(&self.metadata.token_endpoint)
    }

    /// The client that `mcp.json` names, in the shape of a registration.
    pub async fn configured_client(&self) -> Result<Option<Value>> {
        let (oauth, config) = (&self.store.remote.oauth, &self.store.config);
        let Some(id) = &oauth.client_id else { return Ok(None) };
        let mut client = json!({ "client_id": id });
        if let Some(secret) = &oauth.client_secret {
            let secret = secret.reveal(Variables { stored: None, env: &config.env }, config).await;
            client["client_secret"] = secret.context("oauth.clientSecret")?.into();
        }
        Ok(Some(client))
    }

    /// Pi's client document, and what the path of its redirect ends in.
    pub fn document_client(&self) -> Result<(Value, String)> {
        let promises = |name: &str| self.metadata.additional_fields.get(name) == Some(&json!(true));
        if !promises("client_id_metadata_document_supported") {
            bail!("Its authorization server takes no client documents. Remove oauth.clientRegistration.");
        }
        let mut address = self.store.remote.url.clone();
        address.set_fragment(None);
        let own_path = match promises("authorization_response_iss_parameter_supported") {
            true => String::new(),
            false => format!("/{}", BASE64_URL_SAFE_NO_PAD.encode(&Sha256::digest(address.as_str())[..9])),
        };
        Ok((json!({ "client_id": format!("{DOCUMENTS}{own_path}/client.json") }), own_path))
    }

    pub fn act_as(&mut self, client: &Value, redirect: &str) -> Result<()> {
        let mut settings = OAuthClientConfig::new(client["client_id"].as_str().unwrap_or_default(), redirect);
        settings.client_secret = client["client_secret"].as_str().map(Into::into);
        if let Some(method) = client["token_endpoint_auth_method"].as_str() {
            let mut metadata = self.metadata.clone();
            metadata.additional_fields.insert("token_endpoint_auth_methods_supported".into(), json!([method]));
            self.manager.set_metadata(metadata);
        }
        Ok(self.manager.configure_client(settings)?)
    }
}

/// Gives the access token that takes the place of `stale`. A failure leaves the sign-in as it was.
pub async fn refresh(store: Store, stale: String) -> Result<String> {
    let mut authority = Authority::find(store.clone(), None).await?;
    let configured = authority.configured_client().await?;
    let _lock = store.lock_for_refresh().await?;
    let record = store.load().await?;
    let current = record.token("access_token").context("signed out")?;
    if current != stale {
        return Ok(current.to_owned());
    }
    ensure!(record.issuer().is_none_or(|issuer| issuer == authority.issuer()), "the authorization server has changed");
    let client = match configured.or_else(|| record.0.get("clientInformation").cloned()) {
        Some(client) => client,
        None => authority.document_client()?.0,
    };
    authority.act_as(&client, store.remote.oauth.callback()?.as_str())?;

    let old = json!({ "access_token": stale, "token_type": "bearer", "refresh_token": record.token("refresh_token") });
    let held = json!({ "client_id": client["client_id"], "token_response": old, "issuer": authority.issuer() });
    let memory = InMemoryCredentialStore::new();
    memory.save(serde_json::from_value(held)?).await?;
    authority.manager.set_credential_store(memory);
    let mut tokens = json!(authority.manager.refresh_token().await?);
    if tokens["scope"].is_null() {
        tokens["scope"] = json!(record.token("scope"));
    }
    let renewed = tokens["access_token"].as_str().unwrap_or_default().to_owned();
    store.save(tokens, json!({})).await?;
    Ok(renewed)
}

/// Carries the library's requests with the session's proxy and certificates, and never in the clear.
struct Courier {
    http: Http,
    is_offline: bool,
}

impl Courier {
    async fn fetch(&self, request: http::Request<Vec<u8>>) -> Result<http::Response<Vec<u8>>> {
        let mut request = reqwest::Request::try_from(request)?;
        let url = request.url();
        ensure!(is_confidential(url), "{} is not https", url.origin().ascii_serialization());
        ensure!(!self.is_offline || is_loopback(url), "pim is offline");
        let client = self.http.client(url)?;
        *request.timeout_mut() = Some(PATIENCE);
        let mut response = client.execute(request).await.map_err(reqwest::Error::without_url)?;
        let mut answer = http::Response::new(Vec::new());
        (*answer.status_mut(), *answer.headers_mut()) = (response.status(), response.headers().clone());
        // A server that needs no sign-in may answer the first probe with a stream that never ends.
        let is_stream = answer.headers().get("content-type").is_some_and(|kind| kind == "text/event-stream");
        let fits = is_stream || read_body(&mut response, answer.body_mut(), MOST_BYTES).await?;
        ensure!(fits, "the answer is over {} MB", MOST_BYTES >> 20);
        Ok(answer)
    }
}

impl OAuthHttpClient for Courier {
    fn execute(&self, request: OAuthHttpRequest) -> OAuthHttpClientFuture<'_> {
        Box::pin(async move { Ok(self.fetch(request.request).await?) })
    }
}
