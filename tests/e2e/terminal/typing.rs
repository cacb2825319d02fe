//! Keys and pastes.

use super::*;

#[test]
fn every_way_of_writing_shift_enter_makes_a_new_line() {
    let home = Home::new();
    home.server.then(Reply::text("Done"));
    let mut pty = home.open_terminal(&[]);
    pty.send("a\x1b[13;2ub\x1b[27;2;13~c");
    pty.wait_for("\n c");
    pty.send("\n\x05");
    pty.submit("last");
    assert_eq!(home.server.request(0).last_prompt(), "a\nb\nc\nlast");

    // A terminal that was attached anew has forgotten the modes, and shows itself by its size.
    pty.output.clear();
    pty.resize(90, 25);
    pty.wait_for_output("\x1b[=5;1u\x1b[>4;2m");
}

#[test]
fn a_paste_never_submits_and_is_sent_in_full() {
    let text: String = (1..=2000).map(|number| format!("line {number}\r")).collect();
    for (start, end) in [("\x1b[200~", "\x1b[201~"), ("", ""), ("\x1b[200~", "")] {
        let home = Home::new();
        home.server.then(Reply::text("Done"));
        let mut pty = home.open_terminal(&[]);
        pty.send(format!("{start}{text}{end}"));
        pty.wait_for("[paste #1");
        pty.submit("end");
        assert_eq!(home.server.request(0).last_prompt(), text.replace('\r', "\n") + "end");
    }
}

#[test]
fn split_sequences_neither_type_nor_stop_the_run() {
    let (home, gate) = (Home::new().with_env("PI_TUI_ESC_TIMEOUT", "30000"), Gate::default());
    home.server.then(Reply::text("Streaming").held_by(&gate));
    let mut pty = home.open_terminal(&[]);
    pty.submit("go");
    pty.wait_for("Streaming");
    for (index, rest) in ["[D", "[<64;5;5M", "]11;rgb:00/00/00\x1b\\"].iter().enumerate() {
        // The echo shows that the ESC has been read by itself.
        pty.send(format!("\x05word{index}\x1b"));
        pty.wait_for(&format!("word{index}"));
        pty.send(rest);
    }
    pty.send("!");
    pty.wait_for(" word0word1word2!");
    assert!(pty.text().contains("Writing"), "{}", pty.text());
}

#[test]
fn keys_echo_while_a_long_session_streams_with_no_clears_and_idle_writes_nothing() {
    let (home, gate) = (Home::new(), Gate::default());
    let text: String = (1..=300).map(|number| format!("Paragraph {number}.\n\n")).collect();
    home.server.then(Reply::text(text).chunked(7).held_by(&gate));
    let messages =
        (0..5000).map(|number| message_entry(["user", "assistant"][number % 2], &format!("Message {number}")));
    home.write("long.jsonl", home.session_text("long", messages));
    let mut pty = home.terminal(&["--session", "long.jsonl"]);
    pty.submit("go");
    pty.wait_for("Paragraph");
    pty.send("typed meanwhile");
    pty.wait_for("typed meanwhile");
    gate.open();
    pty.wait_for_answer("Paragraph 300.");
    assert!(!pty.wrote("\x1b[2J") && !pty.wrote("\x1b[3J"));
    pty.send("§");
    pty.wait_for("§");

    pty.output.clear();
    pty.send("\x1b[I\x1b[O\x1b[15~¶");
    pty.wait_for("§¶");
    assert_eq!(pty.times_written("\x1b[?2026h"), 1);
}
