//! A client of the page's protocol.

use std::collections::BTreeMap;

use futures_util::{SinkExt, StreamExt};
use tokio_tungstenite::tungstenite::client::IntoClientRequest;
use tokio_tungstenite::{MaybeTlsStream, WebSocketStream, connect_async};

use super::rig::Served;
use crate::support::*;

pub struct Socket {
    stream: WebSocketStream<MaybeTlsStream<tokio::net::TcpStream>>,
    /// The HTML of each block, as last sent whole.
    pub blocks: BTreeMap<i64, String>,
    edition: Value,
    pub status: Value,
    pub received: String,
}

impl Socket {
    pub async fn open(served: &Served) -> Self {
        let mut request = format!("ws://127.0.0.1:{}/api/socket", served.port).into_client_request().unwrap();
        request.headers_mut().insert("sec-websocket-protocol", format!("pim, {}", served.token).parse().unwrap());
        let stream = connect_async(request).await.unwrap().0;
        Self { stream, blocks: BTreeMap::new(), edition: Value::Null, status: Value::Null, received: String::new() }
    }

    pub async fn post(&mut self, message: Value) {
        self.stream.send(message.to_string().into()).await.unwrap();
    }

    pub async fn next(&mut self) -> Option<Value> {
        let message = tokio::time::timeout(PATIENCE, self.stream.next()).await;
        let text =
            message.unwrap_or_else(|_| panic!("nothing came after {:#?}", self.blocks))?.ok()?.into_text().ok()?;
        self.received += &text;
        let message: Value = serde_json::from_str(&text).ok()?;
        let update = &message["update"];
        if update["whole"] == true {
            (self.blocks, self.edition) = (BTreeMap::new(), update["edition"].clone());
        }
        for gone in update["gone"].as_array().into_iter().flatten() {
            self.blocks.remove(&gone.as_i64().unwrap());
        }
        for block in update["blocks"].as_array().into_iter().flatten() {
            self.blocks.extend(block["html"].as_str().map(|html| (block["id"].as_i64().unwrap(), html.to_owned())));
        }
        if update["status"].is_object() {
            self.status = update["status"].clone();
        }
        Some(message)
    }

    pub async fn ask(&mut self, mut request: Value) -> Result<Value, String> {
        request["id"] = 1.into();
        self.post(request).await;
        loop {
            let message = self.next().await.unwrap();
            if message["type"] == "answer" {
                return message["error"].as_str().map_or(Ok(message["value"].clone()), |error| Err(error.into()));
            }
        }
    }

    /// Follows the session that a page would open on, and gives its key.
    pub async fn start(&mut self) -> String {
        let session = self.ask(json!({ "type": "start" })).await.unwrap();
        self.post(json!({ "type": "follow", "view": 1, "session": session })).await;
        self.until(|socket| socket.status.is_object()).await;
        session.as_str().unwrap().to_owned()
    }

    pub async fn send(&mut self, session: &str, text: &str) -> Result<Value, String> {
        self.ask(json!({ "type": "send", "session": session, "text": text, "attachments": [], "delivery": "steer" }))
            .await
    }

    pub async fn until(&mut self, holds: impl Fn(&Self) -> bool) {
        while !holds(self) {
            self.next().await.unwrap();
        }
    }

    pub fn count(&self, html: &str) -> usize {
        self.blocks.values().filter(|block| block.contains(html)).count()
    }

    pub async fn see(&mut self, html: &str) {
        self.until(|socket| socket.count(html) > 0).await;
    }

    pub async fn wish(&mut self, wish: Value) {
        self.post(json!({ "type": "wish", "view": 1, "wish": wish })).await;
    }

    /// Follows `session` from its first block, as a page does that has lost its connection.
    pub async fn come_back(&mut self, session: &str, reads_back: bool) {
        let place = json!({ "edition": self.edition, "first": 0, "readsBack": reads_back });
        self.post(json!({ "type": "follow", "view": 1, "session": session, "place": place })).await;
        while self.next().await.unwrap()["update"]["whole"] != true {}
    }

    pub async fn run(&mut self, session: &str, prompt: &str) {
        let ended = self.count("run-end");
        self.send(session, prompt).await.unwrap();
        self.until(|socket| socket.count("run-end") > ended && socket.status["running"] == false).await;
    }

    pub async fn compact(&mut self, session: &str) {
        self.ask(json!({ "type": "tell", "session": session, "command": { "type": "compact" } })).await.unwrap();
    }
}
