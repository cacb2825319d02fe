//! The page's connection, without a page.

use std::collections::BTreeMap;

use futures_util::{SinkExt, StreamExt};
use tokio_tungstenite::tungstenite::client::IntoClientRequest;
use tokio_tungstenite::{MaybeTlsStream, WebSocketStream, connect_async};

use super::rig::Served;
use crate::support::*;

pub struct Socket {
    stream: WebSocketStream<MaybeTlsStream<tokio::net::TcpStream>>,
    /// The HTML of each block, as last sent whole.
    blocks: BTreeMap<i64, String>,
    edition: Value,
    status: Value,
    received: String,
}

impl Socket {
    pub async fn open(served: &Served) -> Self {
        let mut request = format!("ws://127.0.0.1:{}/api/socket", served.port).into_client_request().unwrap();
        request.headers_mut().insert("sec-websocket-protocol", format!("pim, {}", served.token).parse().unwrap());
        let stream = connect_async(request).await.unwrap().0;
        Self { stream, blocks: BTreeMap::new(), edition: Value::Null, status: Value::Null, received: String::new() }
    }

    async fn post(&mut self, message: Value) {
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

    async fn until(&mut self, holds: impl Fn(&Self) -> bool) {
        while !holds(self) {
            self.next().await.unwrap();
        }
    }

    fn count(&self, html: &str) -> usize {
        self.blocks.values().filter(|block| block.contains(html)).count()
    }

    pub async fn see(&mut self, html: &str) {
        self.until(|socket| socket.count(html) > 0).await;
    }

    async fn wish(&mut self, wish: Value) {
        self.post(json!({ "type": "wish", "view": 1, "wish": wish })).await;
    }

    /// Follows `session` from its first block, as a page does that has lost its connection.
    async fn come_back(&mut self, session: &str, reads_back: bool) {
        let place = json!({ "edition": self.edition, "first": 0, "readsBack": reads_back });
        self.post(json!({ "type": "follow", "view": 1, "session": session, "place": place })).await;
        while self.next().await.unwrap()["update"]["whole"] != true {}
    }

    async fn run(&mut self, session: &str, prompt: &str) {
        let ended = self.count("run-end");
        self.send(session, prompt).await.unwrap();
        self.until(|socket| socket.count("run-end") > ended && socket.status["running"] == false).await;
    }

    async fn compact(&mut self, session: &str) {
        self.ask(json!({ "type": "tell", "session": session, "command": { "type": "compact" } })).await.unwrap();
    }
}

pub const OLDEST: &str = "The oldest prompt";
const CALL: &str = "<div class=\"call ";

/// The model answers `Work` with more calls than a transcript keeps at the least.
pub fn home_for_long_work() -> Home {
    let home = Home::new();
    home.set("compaction", json!({ "keepRecentTokens": 1 }));
    home.write("a.txt", "a");
    home.server.respond(|request| {
        let read = |reply: Reply, _| reply.and_call("read", json!({ "path": "a.txt" }));
        let is_work = request.messages().last().is_some_and(|(_, text)| text == "Work");
        if is_work { (0..210).fold(Reply::text(""), read) } else { Reply::text("Some words.") }.into()
    });
    home
}

/// A page on a session whose next compaction makes [`OLDEST`] old enough to let go.
async fn before_a_second_compaction(served: &Served) -> (Socket, String) {
    let mut socket = Socket::open(served).await;
    let session = socket.start().await;
    socket.run(&session, OLDEST).await;
    socket.compact(&session).await;
    socket.run(&session, "Work").await;
    assert_eq!((socket.count(OLDEST), &socket.status["hasEarlier"]), (1, &json!(false)));
    (socket, session)
}

/// Writes the folder's latest session, whose messages are `message 0` and so on.
pub fn write_session(home: &Home, messages: usize) {
    home.server.then(Reply::text("Hello."));
    home.run(&["-p", "Hi"]).success();
    let lines = home.session();
    let of_role = |role: &str| lines.iter().find(|line| line["message"]["role"] == role).unwrap();
    let entry = |number: usize| {
        let mut entry = of_role(["user", "assistant"][number % 2]).clone();
        entry["id"] = format!("{number:08x}").into();
        entry["parentId"] = number.checked_sub(1).map(|before| format!("{before:08x}")).into();
        entry["message"]["content"] = json!([{ "type": "text", "text": format!("message {number}") }]);
        format!("{entry}\n")
    };
    let text = format!("{}\n{}", lines[0], (0..messages).map(entry).collect::<String>());
    std::fs::write(home.session_files().pop().unwrap(), text).unwrap();
}

#[tokio::test]
async fn a_long_session_opens_on_its_end_and_pages_back_to_its_start() {
    let home = Home::new();
    write_session(&home, 500);
    let served = Served::start(&home, &["--continue"]);
    let mut socket = Socket::open(&served).await;
    socket.start().await;
    assert_eq!(socket.blocks.len(), 40);
    while socket.status["hasEarlier"] == true {
        let count = socket.blocks.len();
        socket.wish(json!({ "type": "earlier" })).await;
        socket.until(|socket| socket.blocks.len() > count).await;
    }
    assert_eq!(socket.blocks.len(), 500);
    assert!(socket.blocks.values().enumerate().all(|(number, html)| html.contains(&format!(">message {number}<"))));
}

#[tokio::test]
async fn a_page_at_the_end_loses_summarised_blocks_and_can_page_back_to_them() {
    let home = home_for_long_work();
    let served = Served::start(&home, &[]);
    let (mut socket, session) = before_a_second_compaction(&served).await;
    socket.compact(&session).await;
    socket.until(|socket| socket.status["hasEarlier"] == true).await;
    assert_eq!((socket.count(OLDEST), socket.count("Compacted from"), socket.count(CALL)), (0, 2, 210));

    socket.wish(json!({ "type": "earlier" })).await;
    socket.until(|socket| socket.status["hasEarlier"] == false).await;
    assert!(socket.blocks.values().next().unwrap().contains(OLDEST));
    assert_eq!((socket.count(OLDEST), socket.count("Compacted from"), socket.count(CALL)), (1, 2, 210));
}

#[tokio::test]
async fn summarised_blocks_stay_while_a_page_reads_back_and_go_once_no_page_is_open() {
    let home = home_for_long_work();
    let served = Served::start(&home, &[]);
    let (mut socket, session) = before_a_second_compaction(&served).await;
    socket.come_back(&session, true).await;
    socket.compact(&session).await;
    socket.until(|socket| socket.count("Compacted from") == 2).await;
    socket.run(&session, "Go on").await;
    assert_eq!(socket.count(OLDEST), 1);

    socket.post(json!({ "type": "leave", "view": 1 })).await;
    socket.compact(&session).await;
    socket.come_back(&session, false).await;
    socket.until(|socket| socket.status["hasEarlier"] == true).await;
    assert_eq!((socket.count(OLDEST), socket.count(CALL)), (0, 210));
}

#[tokio::test]
async fn a_stalled_page_holds_up_nobody_and_then_catches_up() {
    let home = Home::new();
    home.set("compaction", json!({ "enabled": false }));
    let served = Served::start(&home, &[]);
    let (mut reading, mut stalled) = (Socket::open(&served).await, Socket::open(&served).await);
    let session = reading.start().await;
    stalled.post(json!({ "type": "follow", "view": 1, "session": session })).await;
    stalled.until(|socket| socket.status.is_object()).await;
    // Escaped, these are more than the system buffers for a connection.
    for turn in 0..4 {
        home.server.then(Reply::text(format!("end {turn} {}", "\"".repeat(250_000))));
        reading.send(&session, "Go on").await.unwrap();
        let ended = |socket: &Socket| socket.blocks.values().filter(|html| html.contains("run-end")).count() > turn;
        reading.until(|socket| ended(socket) && socket.status["running"] == false).await;
    }
    stalled.until(|socket| socket.blocks == reading.blocks).await;
}

#[tokio::test]
async fn commands_answer_in_the_transcript_and_no_key_reaches_the_page() {
    let home = Home::new();
    home.use_model("openai-completions", json!({ "headers": { "x-secret": "header-key" } }));
    let served = Served::start(&home, &[]);
    let mut socket = Socket::open(&served).await;
    let session = socket.start().await;
    socket.send(&session, "/name Tea").await.unwrap();
    socket.see("<code>Tea</code>").await;
    socket.send(&session, "!echo $((6 * 7))").await.unwrap();
    socket.see("<pre>42</pre>").await;
    assert!(socket.send(&session, "/sesion").await.unwrap_err().ends_with("Did you mean /session?"));
    assert!(socket.ask(json!({ "type": "new", "folder": "~/none" })).await.unwrap_err().contains("There is no folder"));
    assert!(socket.ask(json!({ "type": "models", "session": "none" })).await.unwrap_err().contains("is gone"));

    assert_eq!(socket.ask(json!({ "type": "models", "session": session })).await.unwrap()[0]["id"], "mock-model");
    assert!(!socket.received.contains("mock-key") && !socket.received.contains("header-key"));
}
