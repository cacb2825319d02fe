use super::*;

#[test]
fn every_way_of_writing_shift_enter_makes_a_new_line() {
    let home = Home::new();
    home.server.then(Reply::text("Done"));
    let mut pty = open(&home);
    pty.send("a\x1b[13;2ub\x1b[27;2;13~c");
    pty.wait_for("\n c");
    pty.send("\n\x05");
    pty.submit("last");
    assert_eq!(last_prompt(&home.server.request(0)), "a\nb\nc\nlast");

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
        let mut pty = open(&home);
        pty.send(format!("{start}{text}{end}"));
        pty.wait_for("[paste #1");
        pty.submit("end");
        assert_eq!(last_prompt(&home.server.request(0)), text.replace('\r', "\n") + "end");
    }
}

#[test]
fn split_sequences_neither_type_nor_stop_the_run() {
    let (home, gate) = (Home::new().with_env("PI_TUI_ESC_TIMEOUT", "30000"), Gate::default());
    home.server.then(Reply::text("Streaming").held_by(&gate));
    let mut pty = open(&home);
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
fn escape_stops_a_command_and_gives_the_queue_back() {
    let home = Home::new();
    let mut pty = open(&home);
    let command = start_endless_command(&home, &mut pty);
    pty.submit("also the docs");
    pty.wait_for("after this step: also the docs");
    pty.send("\x1b");
    pty.wait_until("it has stopped", |pty| !pty.text().contains("esc stop") && pty.text().contains("\n also the docs"));
    wait_until("the command ends", || !is_running(command));
    assert_eq!(home.server.requests().len(), 1);
}

#[test]
fn one_bang_shows_the_model_the_output_and_two_do_not() {
    let home = Home::new();
    home.server.then(Reply::text("Done"));
    let mut pty = open(&home);
    for (line, output) in [("!echo seen-$((1+1))", "seen-2"), ("!!echo hidden-$((1+1))", "hidden-2")] {
        pty.submit(line);
        pty.wait_until("it has run", |pty| pty.text().contains(output) && !pty.text().contains("Running"));
    }
    pty.submit("go");
    let sent = home.server.request(0).text;
    assert!(sent.contains("seen-2") && !sent.contains("hidden"));
}

/// A session of 5,000 messages.
fn long_session(home: &Home) -> String {
    let time = "2027-01-02T14:00:00.000Z";
    let header = json!({"type": "session", "version": 3, "id": "long", "timestamp": time, "cwd": home.project});
    let entries = (0..5000_usize).map(|number| {
        let (role, parent) = (["user", "assistant"][number % 2], number.checked_sub(1).map(|it| it.to_string()));
        let message = json!({"role": role, "content": [{"type": "text", "text": format!("Message {number}")}]});
        json!({"type": "message", "id": number.to_string(), "parentId": parent, "timestamp": time, "message": message})
    });
    let lines: Vec<String> = [header].into_iter().chain(entries).map(|line| format!("{line}\n")).collect();
    home.write("long.jsonl", lines.concat()).display().to_string()
}

#[test]
fn keys_echo_while_a_long_session_streams_with_no_clears_and_idle_writes_nothing() {
    let (home, gate) = (Home::new(), Gate::default());
    let text: String = (1..=300).map(|number| format!("Paragraph {number}.\n\n")).collect();
    home.server.then(Reply::text(text).chunked(7).held_by(&gate));
    let mut pty = home.terminal(&["--session", &long_session(&home)]);
    pty.submit("go");
    pty.wait_for("Paragraph");
    pty.send("typed meanwhile");
    pty.wait_for("typed meanwhile");
    gate.open();
    pty.wait_until("it is done", |pty| pty.text().contains("Paragraph 300.") && !pty.text().contains("esc stop"));
    assert!(!pty.wrote("\x1b[2J") && !pty.wrote("\x1b[3J"));
    pty.send("§");
    pty.wait_for("§");

    pty.output.clear();
    pty.send("\x1b[I\x1b[O\x1b[15~¶");
    pty.wait_for("§¶");
    assert_eq!(String::from_utf8_lossy(&pty.output).matches("\x1b[?2026h").count(), 1);
}

#[test]
fn escapes_in_replies_output_and_names_stay_text() {
    const HOSTILE: &str = "\x1b]52;c;aGk=\x07\x1b]2;owned\x07\x1b[2J\u{9b}2J";
    let home = Home::new();
    home.write("hostile.txt", HOSTILE);
    let command = format!("cat hostile.txt; false # {HOSTILE}");
    home.server.script([Reply::bash(&command), Reply::text(format!("{HOSTILE} The end"))]);
    let mut pty = open(&home);
    pty.send(format!("\x1b[200~{HOSTILE}\x1b[201~"));
    pty.submit("go");
    pty.wait_for("The end");
    pty.send("\x0f\x04");
    pty.wait_for_exit();
    assert!(["\x1b]52", "\x1b]2;owned", "\x1b[2J", "\u{9b}"].iter().all(|escape| !pty.wrote(escape)));
}

#[test]
fn a_copy_over_ssh_goes_to_the_terminal_and_is_not_called_done() {
    let home = Home::new().with_env("SSH_CONNECTION", "set");
    home.server.then(Reply::text("Copy me"));
    let mut pty = open(&home);
    pty.submit("go");
    pty.wait_until("it is done", |pty| pty.text().contains("Copy me") && !pty.text().contains("esc stop"));
    pty.send("\x18");
    pty.wait_for("Sent 7 characters to the terminal's clipboard");
    assert!(pty.wrote("\x1b]52;c;Q29weSBtZQ==\x07") && !pty.text().contains("Copied"));
}

#[test]
fn only_an_unwatched_run_rings() {
    let home = Home::new().with_env("TERM", "xterm-kitty");
    home.server.script([Reply::text("Watched"), Reply::text("Alone")]);
    let mut pty = open(&home);
    pty.send("\x1b[I");
    pty.submit("one");
    pty.wait_until("it is done", |pty| pty.text().contains("Watched") && !pty.text().contains("esc stop"));
    pty.send("\x1b[O");
    pty.submit("two");
    pty.wait_for_output("\x1b]99;;pim: Finished in project");
    pty.wait_for("Alone");
    assert_eq!(String::from_utf8_lossy(&pty.output).matches("\x1b]99").count(), 1);
}

#[test]
fn escape_ends_the_countdown_to_a_retry() {
    let home = Home::new();
    home.server.then(Raw::error(429, "Slow down").header("retry-after", "60"));
    let mut pty = open(&home);
    pty.submit("go");
    pty.wait_for("retry 1/3 in ");
    pty.send("\x1b");
    pty.wait_for_no("esc stop");
    assert_eq!(home.server.requests().len(), 1);
}

#[test]
fn a_reload_that_finds_no_change_changes_no_byte_of_the_request() {
    let home = Home::new();
    home.write("AGENTS.md", "Use tabs.");
    for name in ["one", "two", "three"] {
        home.write(&format!("~/.pim/skills/{name}/SKILL.md"), "---\ndescription: A skill\n---\n");
    }
    home.server.script([Reply::text("Before"), Reply::text("After")]);
    let mut pty = open(&home);
    pty.submit("first");
    pty.wait_for("Done in");
    pty.submit("/reload");
    pty.wait_for("Reloaded");
    pty.submit("second");
    let (before, mut after) = (home.server.request(0), home.server.request(1).body);
    after["messages"].as_array_mut().unwrap().truncate(2);
    assert_eq!(before.text, after.to_string());
}
