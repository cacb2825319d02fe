//! From the command line to an open session.

use super::*;

#[test]
fn prompts_on_the_command_line_go_one_after_another() {
    let home = Home::new();
    home.server.script([Reply::text("First answer"), Reply::text("Second answer")]);
    let mut pty = home.terminal(&["--name", "Named \x1b]52;c;eA==\x07", "one", "two"]);
    pty.wait_for("Second answer");
    assert_eq!(home.server.requests().iter().map(Request::last_prompt).collect::<Vec<_>>(), ["one", "two"]);
    pty.wait_for_output("\x1b]2;pim · Named");
    assert!(!pty.wrote("\x1b]52"));
}

#[test]
fn the_first_frame_comes_before_the_colour_query_and_the_answer_picks_the_theme() {
    let home = Home::new();
    home.server.then(Reply::text("Hello"));
    let mut pty = home.open_terminal(&[]);
    let output = String::from_utf8_lossy(&pty.output).into_owned();
    assert!(output.find("anything").unwrap() < output.find("\x1b]11;?").unwrap());
    pty.send("\x1b]11;rgb:ffff/ffff/ffff\x1b\\");
    pty.submit("hi");
    pty.wait_for("Hello");
    assert!(pty.wrote("48;5;254") || pty.wrote("48;2;232;232;232"), "no light panel behind the prompt");
}

#[test]
fn trust_is_asked_before_the_first_prompt_goes() {
    for (keys, is_trusted) in [("\x1b[A\r", true), ("\r", false), ("\x1b[27u", false)] {
        let home = Home::new();
        home.write(".pi/SYSTEM.md", "The project's own prompt.");
        home.server.then(Reply::text("Answered"));
        let mut pty = home.terminal(&["hello"]);
        pty.wait_for("Trust this folder?");
        assert!(home.server.requests().is_empty());
        pty.send(keys);
        pty.wait_for("Answered");
        assert_eq!(home.server.last_request().system().contains("The project's own prompt."), is_trusted);
    }
}

#[test]
fn with_no_model_the_login_opens_and_the_prompt_waits_in_the_draft() {
    let home = Home::empty();
    let mut pty = home.terminal(&["my prompt"]);
    pty.wait_for("my prompt");
    pty.wait_for("Anthropic");
}

#[test]
fn an_earlier_session_is_offered_and_its_prompts_can_be_recalled() {
    let home = Home::new();
    home.server.then(Reply::text("An old answer"));
    let mut first = home.open_terminal(&[]);
    first.submit("an old prompt");
    first.wait_for("An old answer");
    first.send("never sent\x1b[D");
    first.wait_for("never sent");
    first.signal(rustix::process::Signal::TERM);
    first.wait_for_exit();

    let mut second = home.open_terminal(&[]);
    second.wait_for("Recent");
    second.send("\x1b[A");
    second.wait_for("never sent");

    let mut third = home.terminal(&["-r"]);
    third.wait_until("the list is open", |pty| {
        pty.text().contains("Sessions") && pty.text().matches("an old prompt").count() > 1
    });
    third.send("\r");
    third.wait_until("it is resumed", |pty| pty.text().contains("An old answer") && !pty.text().contains("Sessions"));
}

#[test]
fn a_session_that_cannot_be_opened_is_reported_on_a_restored_terminal() {
    let home = Home::new();
    home.write("broken.jsonl", "this is not a session\n");
    let mut pty = home.terminal(&["--session", "./broken.jsonl"]);
    assert_eq!(pty.wait_for_exit(), 1);
    assert!(!pty.screen().alternate_screen() && pty.screen().contents().contains("broken.jsonl"), "{}", pty.text());
}
