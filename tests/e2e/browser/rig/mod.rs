//! What the tests of the web UI share: a server, a page, a network between them, and things to show.

mod page;
mod relay;
mod served;

pub use page::{Device, Page};
pub use relay::Relay;
pub use served::Served;

use crate::support::*;

/// A reply in Chat Completions' format, whose `rest` waits for `gate`.
pub fn in_two_parts(first: &str, gate: &Gate, rest: &str) -> Raw {
    let event = |choice: Value| format!("data: {}\n\n", json!({ "choices": [choice] })).into_bytes();
    let words = |text: &str| -> Vec<_> {
        text.split_inclusive(' ').map(|word| event(json!({ "index": 0, "delta": { "content": word } }))).collect()
    };
    let end = vec![event(json!({ "index": 0, "delta": {}, "finish_reason": "stop" })), b"data: [DONE]\n\n".to_vec()];
    let gate = Some((words(first).len(), gate.clone()));
    Raw { chunks: [words(first), words(rest), end].concat(), gate, ..Raw::events("") }
}

pub fn picture(home: &Home, name: &str) -> std::path::PathBuf {
    let shade = |x: u32, y: u32| image::Rgb([40 + (x / 2) as u8, 120 + (y / 2) as u8, 170]);
    image::RgbImage::from_fn(240, 120, shade).save(home.file(name)).unwrap();
    home.file(name)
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

pub const OLDEST: &str = "The oldest prompt";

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
