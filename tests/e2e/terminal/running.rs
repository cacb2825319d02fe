//! What a run shows, and stopping it.

use super::*;

#[test]
fn escape_stops_a_command_and_gives_the_queue_back() {
    let home = Home::new();
    let mut pty = home.open_terminal(&[]);
    let command = start_endless_command(&home, &mut pty);
    pty.submit("also the docs");
    pty.wait_for("after this step: also the docs");
    pty.send(ESCAPE);
    pty.wait_until("it has stopped", |pty| !pty.text().contains("esc stop") && pty.text().contains("\n also the docs"));
    wait_until("the command ends", || !is_running(command));
    assert_eq!(home.server.requests().len(), 1);
}

#[test]
fn escape_ends_the_countdown_to_a_retry() {
    let home = Home::new();
    home.server.then(Raw::error(429, "Slow down").header("retry-after", "60"));
    let mut pty = home.open_terminal(&[]);
    pty.submit("go");
    pty.wait_for("retry 1/3 in ");
    pty.send(ESCAPE);
    pty.wait_for_no("esc stop");
    assert_eq!(home.server.requests().len(), 1);
}

#[test]
fn one_bang_shows_the_model_the_output_and_two_do_not() {
    let home = Home::new();
    home.server.then(Reply::text("Done"));
    let mut pty = home.open_terminal(&[]);
    for (line, output) in [("!echo seen-$((1+1))", "seen-2"), ("!!echo hidden-$((1+1))", "hidden-2")] {
        pty.submit(line);
        pty.wait_until("it has run", |pty| pty.text().contains(output) && !pty.text().contains("Running"));
    }
    pty.submit("go");
    let sent = home.server.request(0).text;
    assert!(sent.contains("seen-2") && !sent.contains("hidden"));
}

#[test]
fn escapes_in_pastes_commands_output_and_replies_stay_text() {
    const HOSTILE: &str = "\x1b]52;c;aGk=\x07\x1b]2;owned\x07\x1b[2J\u{9b}2J";
    let home = Home::new();
    home.write("hostile.txt", HOSTILE);
    let command = format!("cat hostile.txt; false # {HOSTILE}");
    home.server.script([Reply::bash(&command), Reply::text(format!("{HOSTILE} The end"))]);
    let mut pty = home.open_terminal(&[]);
    pty.send(format!("\x1b[200~{HOSTILE}\x1b[201~"));
    pty.submit("go");
    pty.wait_for_answer("The end");
    pty.send("\x0f\x04");
    pty.wait_for_exit();
    assert!(["\x1b]52", "\x1b]2;owned", "\x1b[2J", "\u{9b}"].iter().all(|escape| !pty.wrote(escape)));
}

#[test]
fn a_copy_over_ssh_goes_to_the_terminal_and_is_not_called_done() {
    let home = Home::new().with_env("SSH_CONNECTION", "set");
    home.server.then(Reply::text("Copy me"));
    let mut pty = home.open_terminal(&[]);
    pty.submit("go");
    pty.wait_for_answer("Copy me");
    pty.send("\x18");
    pty.wait_for("Sent 7 characters to the terminal's clipboard");
    assert!(pty.wrote("\x1b]52;c;Q29weSBtZQ==\x07") && !pty.text().contains("Copied"));
}

#[test]
fn only_an_unwatched_run_rings() {
    let home = Home::new().with_env("TERM", "xterm-kitty");
    home.server.script([Reply::text("Watched"), Reply::text("Alone")]);
    let mut pty = home.open_terminal(&[]);
    pty.send("\x1b[I");
    pty.submit("one");
    pty.wait_for_answer("Watched");
    pty.send("\x1b[O");
    pty.submit("two");
    pty.wait_for_output("\x1b]99;;pim: Finished in project");
    pty.wait_for("Alone");
    assert_eq!(pty.times_written("\x1b]99"), 1);
}

#[test]
fn a_reload_that_finds_no_change_changes_no_byte_of_the_request() {
    let home = Home::new();
    home.write("AGENTS.md", "Use tabs.");
    for name in ["one", "two", "three"] {
        home.write(&format!("~/.pim/skills/{name}/SKILL.md"), "---\ndescription: A skill\n---\n");
    }
    home.server.script([Reply::text("Before"), Reply::text("After")]);
    let mut pty = home.open_terminal(&[]);
    pty.submit("first");
    pty.wait_for("Done in");
    pty.submit("/reload");
    pty.wait_for("Reloaded");
    pty.submit("second");
    let (before, mut after) = (home.server.request(0), home.server.request(1).body);
    after["messages"].as_array_mut().unwrap().truncate(2);
    assert_eq!(before.text, after.to_string());
}
