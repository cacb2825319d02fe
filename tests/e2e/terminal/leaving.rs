//! Every way to leave the screen, for good or for a while.

use rustix::process::Signal;
use vt100::MouseProtocolMode;

use super::*;

fn has_mouse(pty: &Pty) -> bool {
    pty.screen().mouse_protocol_mode() != MouseProtocolMode::None
}

#[track_caller]
fn assert_restored(pty: &Pty) {
    let screen = pty.screen();
    assert!(!screen.alternate_screen() && !screen.bracketed_paste() && !screen.hide_cursor() && !has_mouse(pty));
    let output = String::from_utf8_lossy(&pty.output);
    let modes = [("[>5u", "[<u"), ("[>4;2m", "[>4;0m"), ("[?1004h", "[?1004l"), ("[?7l", "[?7h"), ("[22;2t", "[23;2t")];
    for (on, off) in modes {
        assert!(output.rfind(on).unwrap() < output.rfind(off).unwrap(), "{on} is still on");
    }
    assert!(pty.is_cooked());
}

#[test]
fn every_way_out_restores_the_terminal_saves_the_session_and_ends_children() {
    let ways = [
        (Ok("\x04\x04"), 0),
        (Ok("\x03\x03"), 0),
        (Err(Signal::TERM), 143),
        (Err(Signal::HUP), 129),
        (Err(Signal::INT), 130),
    ];
    for (way, code) in ways {
        let home = Home::new();
        let mut pty = home.open_terminal(&[]);
        let command = start_endless_command(&home, &mut pty);
        match way {
            Ok(keys) => pty.send(keys),
            Err(signal) => pty.signal(signal),
        }
        assert_eq!(pty.wait_for_exit(), code);
        assert_restored(&pty);
        wait_until("the command ends", || !is_running(command));
        assert!(home.session().iter().any(|entry| entry["message"]["role"] == "toolResult"));
    }
}

#[test]
fn when_the_terminal_vanishes_the_session_is_saved_and_everything_ends() {
    let home = Home::new();
    let mut pty = home.open_terminal(&[]);
    let command = start_endless_command(&home, &mut pty);
    pty.hang_up();
    assert_eq!(pty.wait_for_exit(), 129);
    wait_until("the command ends", || !is_running(command));
    assert!(home.session().iter().any(|entry| entry["message"]["role"] == "toolResult"));
}

#[test]
fn a_long_draft_comes_back_in_the_next_run_even_from_behind_an_earlier_prompt() {
    let (home, long) = (Home::new(), "long".repeat(50_000));
    home.server.always(Reply::text("Got it."));
    let mut pty = home.open_terminal(&[]);
    pty.submit("first");
    pty.wait_for_answer("Got it.");
    pty.send(format!("\x1b[200~{long}\x1b[201~\x1b[A"));
    pty.wait_for_draft("first");
    pty.signal(Signal::TERM);
    pty.wait_for_exit();

    let mut pty = home.open_terminal(&[]);
    pty.send("\x1b[A");
    pty.wait_for("[paste #1: 200000 characters]");
    pty.send("\r");
    pty.wait_for_answer("Got it.");
    assert!(home.server.last_request().texts_of("user") == [long]);
}

#[test]
fn a_draft_that_cannot_be_saved_is_left_on_the_screen() {
    let home = Home::new();
    home.write("~/.pim/history.jsonl/in-the-way", "");
    for arguments in [&["--no-session"][..], &[]] {
        let mut pty = home.open_terminal(arguments);
        pty.send("half a thought");
        pty.wait_for_draft("half a thought");
        pty.signal(Signal::TERM);
        pty.wait_for_exit();
        assert_has_all(&pty.text(), &["Not sent, and not saved:", "half a thought"]);
    }
}

#[test]
fn reports_still_on_their_way_do_not_reach_the_shell() {
    let home = Home::new();
    let script = "\"$0\"; echo \"shell is back\"; read -r line; echo \"read [$line]\"";
    let mut pty = Pty::spawn(&home.command("sh", &["-c", script, env!("CARGO_BIN_EXE_pim")]), 100, 30);
    pty.wait_for(READY);
    pty.send("\x04");
    // Nothing reads pim's output meanwhile, as on a stalled link, so its request to stop the reports is not yet heard.
    (0..200).for_each(|_| pty.send("\x1b[<32;5;5M\x1b[100;5:3u"));
    pty.wait_for("shell is back");
    pty.send("typed\r");
    pty.wait_for("read [typed]");
}

#[test]
fn the_transcript_stays_in_the_scrollback_with_a_way_back() {
    for (setting, shows_transcript) in [("transcript", true), ("resume-hint", false)] {
        let home = Home::new();
        home.set("fullscreenExitOutput", json!(setting));
        home.server.then(Reply::text("The answer"));
        let mut pty = home.open_terminal(&[]);
        pty.submit("the question");
        pty.wait_for_answer("The answer");
        pty.send("\x04");
        pty.wait_for_exit();
        let text = pty.text();
        assert_eq!(text.contains("the question") && text.contains("The answer"), shows_transcript, "{text}");
        let id = text.split_once("pim --session ").unwrap().1.split_whitespace().next().unwrap();
        home.terminal(&["--session", id]).wait_for("The answer");
    }
}

#[test]
fn the_terminal_can_have_its_mouse_and_its_scrollback() {
    let home = Home::new();
    home.server.then(Reply::text("The answer"));
    let mut pty = home.open_terminal(&[]);
    assert!(has_mouse(&pty));
    pty.send("\x1bm");
    pty.wait_until("the mouse is free", |pty| !has_mouse(pty));
    pty.submit("go");
    pty.wait_for("The answer");
    pty.send("draft\x1bs");
    pty.wait_for("Press a key to go back.");
    assert!(!pty.screen().alternate_screen() && pty.text().contains("The answer"));
    wait_until("a key is waited for", || !pty.is_cooked());
    pty.send("q");
    pty.wait_until("it is back", |pty| pty.screen().alternate_screen() && pty.text().contains(" draft"));
    assert!(!pty.text().contains("draftq"));

    home.set("mouse", json!(false));
    assert!(!has_mouse(&home.open_terminal(&[])));
}

#[test]
fn the_external_editor_gets_a_clean_terminal_and_a_failed_one_loses_nothing() {
    let home = Home::new().with_env("EDITOR", "sh edit.sh");
    home.write("edit.sh", "echo \"editing $(cat \"$1\")\"; read -r line; echo \" $line\" >> \"$1\"");
    let mut pty = home.open_terminal(&[]);
    pty.send("draft\x07");
    pty.wait_for("editing draft");
    assert_restored(&pty);
    pty.resize(70, 20);
    pty.send("edited\r");
    pty.wait_until("it is back", |pty| pty.text().contains(" draft edited\n") && pty.text().contains(READY));

    pty.send("\x07");
    pty.wait_for("editing draft edited");
    pty.send("\x03");
    pty.wait_until("it is back", |pty| pty.text().contains("unchanged.") && pty.text().contains(" draft edited\n"));
    pty.send("!");
    pty.wait_for("draft edited!");
}

#[test]
fn a_stop_signal_from_outside_restores_the_terminal_each_time() {
    let home = Home::new().with_env("PIM", env!("CARGO_BIN_EXE_pim"));
    let mut pty = Pty::spawn(&home.command("bash", &["--norc", "--noediting"]), 100, 30);
    pty.send("sh -c 'echo $$ > pid; exec \"$PIM\"'\r");
    pty.wait_for(READY);
    pty.send("my draft");
    for round in 1..=2 {
        pty.wait_for("my draft");
        send_signal(home.pid_in("pid"), Signal::TSTP);
        pty.wait_until("the shell is back", |pty| pty.text().matches("Stopped").count() == round);
        assert_restored(&pty);
        pty.send("fg\r");
    }
}

#[test]
fn suspending_with_no_shell_to_return_to_goes_straight_on() {
    let home = Home::new();
    let mut pty = home.open_terminal(&[]);
    pty.send("\x1a");
    pty.wait_until("it is back", |pty| pty.times_written("[?1049h") == 2);
    pty.send("still here");
    pty.wait_for("still here");
}

#[test]
fn suspending_leaves_a_clean_shell_and_a_run_goes_on_in_the_background() {
    let (home, gate) =
        (Home::new().with_env("PS1", "shell> ").with_env("PIM", env!("CARGO_BIN_EXE_pim")), Gate::default());
    home.server.script([Reply::bash("true").held_by(&gate), Reply::text("Finished meanwhile")]);
    let mut pty = Pty::spawn(&home.command("bash", &["--norc", "--noediting"]), 100, 30);
    pty.send("\"$PIM\" go\r");
    pty.wait_for("Preparing bash");
    pty.send("my draft\x1a");
    pty.wait_for("Stopped");
    assert_restored(&pty);

    pty.send("bg\r");
    gate.open();
    home.server.request(1);
    pty.resize(70, 20);
    pty.send("echo still-$((1+1))\r");
    pty.wait_for("still-2");
    assert_restored(&pty);

    pty.send("fg\r");
    pty.wait_until("it is back", |pty| pty.text().contains("Finished meanwhile") && pty.text().contains("my draft"));
    assert!(pty.text().contains(&"─".repeat(70)) && has_mouse(&pty));
}
