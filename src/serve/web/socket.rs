//! One page's connection. Each request carries an id and gets one answer; updates and the list come unasked.

use std::collections::HashMap;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use axum::extract::State;
use axum::extract::ws::{Message, WebSocket, WebSocketUpgrade};
use axum::http::HeaderMap;
use axum::response::Response;
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::sync::mpsc;
use tokio::task::{AbortHandle, JoinSet};

use super::viewer::{self, Place, Wish};
use super::{Web, assets, files, prompts, requests, routes};
use crate::os::paths;
use crate::protocol::{now_ms, surrogates};

/// Well over the longest prompt, so that one that is too long gets a refusal in words.
const MOST_MESSAGE_BYTES: usize = 8 << 20;
const MOST_VIEWS: usize = 8;

pub async fn upgrade(State(web): State<Arc<Web>>, headers: HeaderMap, upgrade: WebSocketUpgrade) -> Response {
    let token = routes::offered_token(&headers).to_owned();
    let upgrade = upgrade.protocols(["pim"]).read_buffer_size(4096).write_buffer_size(0);
    upgrade.max_message_size(MOST_MESSAGE_BYTES).on_upgrade(async move |socket| {
        let mut changes = web.token_changes.clone();
        let revoked = async { while web.token.is(&token) && changes.changed().await.is_ok() {} };
        tokio::select! {
            biased;
            () = revoked => {}
            () = web.daemon.stopping.cancelled() => {}
            _ = converse(socket, &web) => {}
        }
    })
}

/// The messages that concern this connection alone, and get no answer.
#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Viewing {
    Follow { view: u64, session: String, place: Option<Place> },
    Wish { view: u64, wish: Wish },
    Leave { view: u64 },
}

struct Connection {
    web: Arc<Web>,
    page: mpsc::Sender<String>,
    views: HashMap<u64, (mpsc::UnboundedSender<Wish>, AbortHandle)>,
    /// They end with the connection.
    viewers: JoinSet<()>,
}

async fn converse(mut socket: WebSocket, web: &Arc<Web>) -> Result<()> {
    let (page, mut outgoing) = mpsc::channel(2);
    let mut connection = Connection { web: web.clone(), page, views: HashMap::new(), viewers: JoinSet::new() };
    let (mut list, config) = (web.rooms.watch_list(), web.daemon.hub.config());
    let hello = json!({
        "type": "hello",
        "version": env!("CARGO_PKG_VERSION"),
        "edition": *assets::EDITION,
        "now": now_ms(),
        "folder": paths::with_tilde(&config.cwd, &config.env.home()),
        "mostUploadBytes": files::MOST_UPLOAD_BYTES,
        "mostPromptBytes": prompts::MOST_BYTES,
    });
    socket.send(Message::text(hello.to_string())).await?;
    loop {
        let text = tokio::select! {
            incoming = socket.recv() => {
                if let Message::Text(text) = incoming.context("The page has left.")?? {
                    connection.take(surrogates::parse(&text)?)?;
                }
                continue;
            }
            Some(text) = outgoing.recv() => text,
            Ok(()) = list.changed() => match &*list.borrow_and_update() {
                Some(rows) => json!({ "type": "sessions", "rows": rows }).to_string(),
                None => continue,
            },
            Some(_) = connection.viewers.join_next() => continue,
        };
        socket.send(Message::text(text)).await?;
    }
}

impl Connection {
    fn take(&mut self, message: Value) -> Result<()> {
        let (web, page) = (self.web.clone(), self.page.clone());
        if let Some(id) = message["id"].as_u64() {
            // What was asked is carried out even if the page leaves meanwhile.
            tokio::spawn(async move {
                let answer = match requests::answer(&web, message).await {
                    Ok(value) => json!({ "type": "answer", "id": id, "value": value }),
                    Err(error) => json!({ "type": "answer", "id": id, "error": format!("{error:#}") }),
                };
                page.send(answer.to_string()).await
            });
            return Ok(());
        }
        match serde_json::from_value(message)? {
            Viewing::Follow { view, session, mut place } => {
                ensure!(self.views.len() < MOST_VIEWS, "Too many views.");
                let (wisher, mut wishes) = mpsc::unbounded_channel();
                let viewer = self.viewers.spawn(async move {
                    // A session that is closed under a page is opened again.
                    let error = loop {
                        let (room, place) = (web.rooms.get(&session).await, place.take().unwrap_or_default());
                        if let Err(error) = async { viewer::serve(room?, view, place, &mut wishes, &page).await }.await
                        {
                            break format!("{error:#}");
                        }
                    };
                    _ = page.send(json!({ "type": "lost", "view": view, "error": error }).to_string()).await;
                });
                self.views.insert(view, (wisher, viewer)).inspect(|(_, replaced)| replaced.abort());
            }
            Viewing::Wish { view, wish } => _ = self.views.get(&view).map(|(wisher, _)| wisher.send(wish)),
            Viewing::Leave { view } => _ = self.views.remove(&view).inspect(|(_, viewer)| viewer.abort()),
        }
        Ok(())
    }
}
