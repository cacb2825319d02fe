//! Following a session over the page's connection, without a page.

use super::rig::{OLDEST, Served, home_for_long_work, write_session};
use super::socket::Socket;
use crate::support::*;

const CALL: &str = "<div class=\"call ";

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
