//! Sessions at the size and in the number of years of use. `cargo bench --bench sessions` times the same.

use super::history;
use crate::support::*;

#[test]
fn a_session_of_100_mb_resumes_in_the_terminal_and_goes_on() {
    const OLD: usize = 25_000;
    let home = Home::new();
    let compaction = format!(r#""summary":"NOTES","firstKeptEntryId":"{}","tokensBefore":1"#, OLD + 1);
    let old = std::iter::repeat_n(message_entry("user", &"old ".repeat(1_000)), OLD);
    let text =
        home.session_text("long", old.chain([message_entry("user", "the last word"), ("compaction", compaction)]));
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
        home.write(
            &format!("~/many/{number}.jsonl"),
            home.session_text(&format!("s{number}"), [message_entry("user", first)]),
        );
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
