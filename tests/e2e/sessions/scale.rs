//! Sessions at the size and in the number of years of use. `cargo bench --bench sessions` times the same.

use super::history;
use crate::support::*;

const TIME: &str = "2026-01-02T03:04:05.000Z";

/// The text of a session file whose entries, given as types and fields, make one branch. Their ids count from 1.
fn session(home: &Home, id: &str, entries: impl IntoIterator<Item = (&'static str, String)>) -> String {
    let header = json!({ "type": "session", "version": 3, "id": id, "timestamp": TIME, "cwd": home.project });
    let line = |(before, (kind, fields)): (usize, (&str, String))| {
        let (id, parent) = (before + 1, json!((before > 0).then(|| before.to_string())));
        format!("{{\"type\":\"{kind}\",\"id\":\"{id}\",\"parentId\":{parent},\"timestamp\":\"{TIME}\",{fields}}}\n")
    };
    format!("{header}\n") + &entries.into_iter().enumerate().map(line).collect::<String>()
}

fn prompt(text: &str) -> (&'static str, String) {
    ("message", format!(r#""message":{{"role":"user","content":"{text}","timestamp":1}}"#))
}

#[test]
fn a_session_of_100_mb_resumes_in_the_terminal_and_goes_on() {
    const OLD: usize = 25_000;
    let home = Home::new();
    let compaction = format!(r#""summary":"NOTES","firstKeptEntryId":"{}","tokensBefore":1"#, OLD + 1);
    let old = std::iter::repeat_n(prompt(&"old ".repeat(1_000)), OLD);
    let text = session(&home, "long", old.chain([prompt("the last word"), ("compaction", compaction)]));
    assert!(text.len() > 100_000_000);
    home.write("long.jsonl", &text);
    home.server.then(Reply::text("Still here."));

    let mut terminal = home.open_terminal(&["--session", "long.jsonl"]);
    terminal.wait_for("the last word");
    terminal.submit("go on");
    terminal.wait_for_answer("Still here.");
    let sent = history(&home.server.last_request());
    assert!(sent[0].contains("NOTES") && sent[1..] == ["the last word", "go on"], "{sent:?}");
    assert!(home.read("long.jsonl").strip_prefix(&text).unwrap().contains("Still here."));
}

#[test]
fn one_of_2000_sessions_is_found_and_resumed() {
    let home = Home::new();
    for number in 0..2_000 {
        let first = if number == 1_234 { "find the needle" } else { "some hay" };
        home.write(&format!("~/many/{number}.jsonl"), session(&home, &format!("s{number}"), [prompt(first)]));
    }
    home.server.then(Reply::text("Found."));
    let mut terminal = home.open_terminal(&["--session-dir", "~/many"]);
    terminal.submit("/resume");
    terminal.wait_for("some hay");
    terminal.pick("needle", "find the needle");
    terminal.wait_for("Resumed");
    terminal.submit("go on");
    terminal.wait_for_answer("Found.");
    assert_eq!(history(&home.server.last_request()), ["find the needle", "go on"]);
}
