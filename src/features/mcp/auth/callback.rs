//! The page on this machine to which the browser comes back.

use std::collections::HashMap;

use anyhow::{Context, Result};
use axum::extract::Query;
use axum::http::{StatusCode, Uri};
use tokio::net::TcpListener;
use tokio::sync::mpsc;
use tokio_util::sync::CancellationToken;
use url::Url;

pub type Parameters = HashMap<String, String>;

/// Listens where `url` says, and fills in its port. Without one, the `usual` port is tried before any other.
pub async fn listen(url: &mut Url, usual: Option<u16>) -> Result<TcpListener> {
    let host = if url.host_str() == Some("[::1]") { "::1" } else { "127.0.0.1" };
    let listener = match (url.port(), usual) {
        (None, Some(port)) if let Ok(listener) = TcpListener::bind((host, port)).await => listener,
        (port, _) => TcpListener::bind((host, port.unwrap_or(0)))
            .await
            .with_context(|| format!("Cannot listen at {url}. Free that port, or change oauth.callbackPort"))?,
    };
    _ = url.set_port(Some(listener.local_addr()?.port()));
    Ok(listener)
}

/// Waits for the visit to `path` that carries `state`. Any other is turned away, and the wait goes on.
pub async fn visit(listener: TcpListener, path: String, state: String) -> Result<Parameters> {
    let (sender, mut visits) = mpsc::channel(1);
    let page = async move |uri: Uri, Query(parameters): Query<Parameters>| {
        if uri.path() != path || parameters.get("state") != Some(&state) {
            return (StatusCode::BAD_REQUEST, "This is not the sign-in that pim is waiting for.");
        }
        _ = sender.try_send(parameters);
        (StatusCode::OK, "pim has the answer. You can close this page.")
    };
    let done = CancellationToken::new();
    let _stop = done.clone().drop_guard();
    let server = axum::serve(listener, axum::Router::new().fallback(page));
    tokio::spawn(server.with_graceful_shutdown(done.cancelled_owned()).into_future());
    visits.recv().await.context("The page for the browser has closed.")
}
