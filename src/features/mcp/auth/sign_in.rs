//! Signing in through the browser. Nothing is stored until it has worked.

use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use indexmap::IndexSet;
use rmcp::transport::auth::WWWAuthenticateParams;
use serde_json::{Value, json};
use tokio::net::TcpListener;
use url::Url;

use super::authority::Authority;
use super::callback::{self, Parameters};
use super::store::Store;
use crate::config::Config;
use crate::features::mcp::definition::{Definition, Registration, is_confidential};
use crate::os::browser;

pub struct SignIn {
    /// The page on which the user approves.
    pub url: Url,
    authority: Authority,
    listener: TcpListener,
    redirect: Url,
    scope: String,
    /// The client to store, or null where it comes from elsewhere each time.
    registered: Value,
}

impl SignIn {
    /// `challenge` is the server's last `WWW-Authenticate` header.
    pub async fn begin(definition: &Definition, config: &Arc<Config>, challenge: Option<String>) -> Result<Self> {
        let store = Store::of(definition, config)?;
        let (record, oauth) = (store.load().await?, store.remote.oauth.clone());
        let wanted = WWWAuthenticateParams::parse(challenge.as_deref().unwrap_or_default(), &store.remote.url);
        let mut authority = Authority::find(store, challenge.as_deref()).await?;

        // A server that asks for more may name only what is missing.
        let granted = record.token("scope").filter(|_| wanted.is_insufficient_scope());
        let named = [oauth.scope.as_deref(), granted, wanted.scope.as_deref()].into_iter().flatten();
        let mut scopes: IndexSet<String> = named.flat_map(str::split_whitespace).map(Into::into).collect();
        if scopes.is_empty() {
            scopes.extend(authority.manager.select_scopes(None, &[]));
        }
        let scopes: Vec<&str> = scopes.iter().map(String::as_str).collect();

        let is_same_issuer = record.issuer().is_none_or(|issuer| issuer == authority.issuer());
        let earlier = if is_same_issuer { &record.0["clientInformation"] } else { &Value::Null };
        let earlier_redirect = earlier["redirect_uris"][0].as_str().and_then(|url| Url::parse(url).ok());
        let mut redirect = oauth.callback()?;
        let listener = callback::listen(&mut redirect, earlier_redirect.as_ref().and_then(Url::port)).await?;

        let (client, registered) = if let Some(client) = authority.configured_client().await? {
            (client, Value::Null)
        } else if oauth.client_registration == Registration::Cimd {
            let (client, own_path) = authority.document_client()?;
            redirect.set_path(&format!("{}{own_path}", redirect.path()));
            (client, Value::Null)
        } else if earlier_redirect.as_ref() == Some(&redirect) {
            (earlier.clone(), earlier.clone())
        } else {
            let name = oauth.client_name.as_deref().unwrap_or("pim");
            let new = authority.manager.register_client(name, redirect.as_str(), &scopes).await.context(
                "pim could not register as a client. Set oauth.clientId, oauth.clientName or oauth.clientRegistration",
            )?;
            let mut client = json!({ "client_id": new.client_id, "client_name": name, "redirect_uris": [redirect] });
            new.client_secret.into_iter().for_each(|secret| client["client_secret"] = secret.into());
            (client.clone(), client)
        };
        let as_written = oauth.callback_url.filter(|written| Url::parse(written).as_ref() == Ok(&redirect));
        let as_registered = as_written.filter(|_| registered.is_null());
        authority.act_as(&client, as_registered.as_deref().unwrap_or(redirect.as_str()))?;

        let url = Url::parse(&authority.manager.get_authorization_url(&scopes).await?)?;
        ensure!(is_confidential(&url), "The server's sign-in page is not https, so it was not opened.");
        Ok(Self { url, authority, listener, redirect, scope: scopes.join(" "), registered })
    }

    /// Opens the browser, then waits for it to come back or for the address that it ended at to be `pasted`.
    pub async fn finish(self, pasted: impl Future<Output = Result<String>>) -> Result<()> {
        let (store, parameters_of) = (&self.authority.store, |url: &Url| url.query_pairs().into_owned().collect());
        _ = browser::opener(self.url.as_str(), &store.config.env).map(|mut opener| opener.spawn());
        let asked: Parameters = parameters_of(&self.url);
        let state = asked.get("state").cloned().unwrap_or_default();
        let answer: Parameters = tokio::select! {
            visit = callback::visit(self.listener, self.redirect.path().into(), state.clone()) => visit?,
            text = pasted => Url::parse(text?.trim()).map(|url| parameters_of(&url)).unwrap_or_default(),
        };
        let field = |name: &str| answer.get(name).map(String::as_str);
        ensure!(field("state") == Some(&state), "That is not the address that this sign-in ended at. Start it again.");
        let Some(code) = field("code") else {
            bail!("The sign-in was refused: {}", field("error_description").or(field("error")).unwrap_or("no reason"));
        };
        let mut tokens =
            json!(self.authority.manager.exchange_code_for_token_with_issuer(code, &state, field("iss")).await?);
        if tokens["scope"].is_null() && !self.scope.is_empty() {
            tokens["scope"] = self.scope.into();
        }
        let fields =
            json!({ "clientInformation": self.registered, "issuer": self.authority.issuer(), "discovery": null });
        store.save(tokens, fields).await
    }
}
