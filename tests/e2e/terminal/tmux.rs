//! The screen in a real tmux.

use super::*;

fn wait_until_done(tmux: &Tmux, text: &str) {
    tmux.wait_until("the run is done", |screen| is_answered(screen, text));
}

#[test]
#[ignore = "needs tmux"]
fn a_failing_test_is_found_fixed_and_run_again() {
    let home = Home::new();
    home.write("total.sh", "echo $((200 * (100 - 10)))\n");
    let check = "test \"$(sh total.sh)\" = 180 && echo passed || { echo 'error: wrong total'; exit 1; }";
    home.server.script([
        Reply::bash(check),
        Reply::call("grep", json!({"pattern": "200"})),
        Reply::call("read", json!({"path": "total.sh"})),
        Reply::call("edit", json!({"path": "total.sh", "edits": [{"oldText": "10)))", "newText": "10) / 100))"}]})),
        Reply::bash(check),
        Reply::text("The test **passes** now."),
    ]);
    let tmux = home.tmux(&[]);
    tmux.submit("The discount test fails. Fix it.");
    wait_until_done(&tmux, "The test passes now.");
    let screen = tmux.text();
    assert!(["exit 1", "Grep", "Read", "Edit", "/ 100"].iter().all(|part| screen.contains(part)), "{screen}");
    assert!(home.server.last_request().tool_results().pop().unwrap().contains("passed"));
    assert_eq!(tmux.command(&["display", "-p", "#{pane_title}"]).trim(), "pim · project");

    tmux.command(&["resize-window", "-x", "50", "-y", "14"]);
    tmux.wait_until("it is drawn anew", |screen| {
        screen.lines().any(|row| row == "─".repeat(50)) && screen.contains("passes")
    });
    tmux.press(&["C-d"]);
    tmux.wait_until("it has quit", |_| tmux.command(&["capture-pane", "-p", "-S", "-"]).contains("To resume"));
    assert!(tmux.command(&["capture-pane", "-p", "-S", "-"]).contains("The discount test fails."));
}

#[test]
#[ignore = "needs tmux"]
fn shift_enter_and_pastes_make_lines_also_after_attaching_again() {
    // Before 3.5, tmux has one format and no such option.
    for format in ["xterm", "csi-u"] {
        let home = Home::new();
        home.server.then(Reply::text("Done"));
        let config = format!("set -s extended-keys on\nset -sq extended-keys-format {format}");
        let tmux = Tmux::start(&home, &config, &home.pim(&[]));
        for word in ["first", "second"] {
            let mut client = tmux.attach(&home);
            client.send(format!("{word}\x1b[13;2u{word}-again "));
            client.wait_for(&format!("{word}-again"));
        }
        for (flags, text) in [("-dp", "with\nbrackets "), ("-d", "without\nthem ")] {
            tmux.command(&["set-buffer", text]);
            tmux.command(&["paste-buffer", flags]);
            tmux.wait_for(text.lines().last().unwrap().trim());
        }
        tmux.submit("end");
        let expected = "first\nfirst-again second\nsecond-again with\nbrackets without\nthem end";
        assert_eq!(home.server.request(0).last_prompt(), expected);
    }
}

#[test]
#[ignore = "needs tmux"]
fn a_copy_gets_through_default_settings_or_says_what_to_turn_on() {
    let home = Home::new().with_env("SSH_CONNECTION", "set");
    home.server.then(Reply::text("Copy me"));
    let tmux = home.tmux(&["go"]);
    let mut client = tmux.attach(&home);
    wait_until_done(&tmux, "Copy me");
    tmux.press(&["C-x"]);
    client.wait_for_output(";Q29weSBtZQ==");
    tmux.wait_for("Sent 7 characters");

    tmux.command(&["set", "-s", "set-clipboard", "off"]);
    tmux.press(&["C-x"]);
    tmux.wait_for("set-clipboard");
}

#[test]
#[ignore = "needs tmux"]
fn a_run_that_ends_in_a_background_window_flags_it() {
    let (home, gate) = (Home::new(), Gate::default());
    home.server.then(Reply::text("Working").held_by(&gate));
    let tmux = home.tmux(&["go"]);
    let _client = tmux.attach(&home);
    tmux.wait_for("Working");
    tmux.command(&["new-window", "sleep 600"]);
    gate.open();
    wait_until("the window is flagged", || {
        tmux.command(&["display", "-t", ":0", "-p", "#{window_bell_flag}"]).trim() == "1"
    });
}
