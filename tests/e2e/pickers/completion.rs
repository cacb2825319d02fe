//! Completing mentions and commands in the composer.

use super::*;

#[test]
fn a_mention_is_previewed_completed_and_sent() {
    let home = Home::new();
    home.write("my notes/日本 plan.md", "Ship on Friday\n");
    home.write("shop/cart.py", "");
    let mut pty = home.open_terminal(&[]);

    pty.send("Read @my");
    pty.wait_for_selection("my notes/");
    let caret_row = pty.screen().cursor_position().0;
    pty.send(TAB);
    pty.wait_for_draft("Read @\"my notes/");
    pty.wait_for("Ship on Friday");
    pty.send(TAB);
    pty.wait_for_no("Ship on Friday");
    assert_eq!(pty.screen().cursor_position().0, caret_row, "the composer stays where it is");

    home.server.then(Reply::text("Read it."));
    pty.send(ENTER);
    assert_eq!(home.server.request(0).texts_of("user"), ["Read @\"my notes/日本 plan.md\""]);
}

#[test]
fn a_file_that_a_tool_makes_joins_the_open_list() {
    let (home, gate) = (Home::new(), Gate::default());
    home.write("zebra_old.txt", "");
    home.server.script([Reply::bash("touch $(echo zebra)_new.txt").held_by(&gate), Reply::text("Made.")]);
    let mut pty = home.open_terminal(&[]);
    pty.submit("Make it");
    home.server.request(0);
    pty.send("@zebra");
    pty.wait_for_selection("zebra_old.txt");
    gate.open();
    pty.wait_for("zebra_new.txt");
}

#[test]
fn each_new_mention_sees_the_folder_as_it_is() {
    let home = Home::new();
    home.write("first.txt", "");
    let mut pty = home.open_terminal(&[]);
    pty.send("@fir");
    pty.wait_for_selection("first.txt");
    home.write("second.txt", "");
    pty.send(" @sec");
    pty.wait_for_selection("second.txt");
}

#[test]
fn a_pipe_and_a_name_with_escapes_are_harmless() {
    let home = Home::new();
    home.write("~/odd/\x1b]0;owned\x07.txt", "\x1b]52;c;aGk=\x07");
    nix::unistd::mkfifo(&home.file("~/odd/pipe"), nix::sys::stat::Mode::S_IRWXU).unwrap();
    let mut pty = home.open_terminal(&[]);
    pty.send("@~/odd/");
    pty.wait_for("␛]52;c;aGk=␇");
    pty.send(UP);
    pty.wait_for("A pipe");
    assert!(!pty.wrote("\x1b]0;owned") && !pty.wrote("\x1b]52;c;aGk="));
}

#[test]
fn a_template_is_listed_and_expanded() {
    let home = Home::new();
    home.write("~/.pi/agent/prompts/review.md", "---\ndescription: Look for bugs\n---\nReview $1 closely.");
    home.server.then(Reply::text("Fine."));
    let mut pty = home.open_terminal(&[]);
    pty.send("/revi");
    pty.wait_for_selection("Look for bugs");
    pty.send(ENTER);
    pty.wait_for_draft("/review");
    pty.submit("cart.py");
    assert_eq!(home.server.request(0).texts_of("user"), ["Review cart.py closely."]);
}

#[test]
fn an_unknown_command_is_kept_and_a_path_is_sent() {
    let home = Home::new();
    let mut pty = home.open_terminal(&[]);
    pty.submit("/modle fast");
    pty.wait_for("Did you mean /model?");
    pty.wait_for_draft("/modle fast");
    pty.send(ctrl('u'));
    exchange(&home, &mut pty, "/usr/bin/x crashes", "Why?");
    exchange(&home, &mut pty, "/tmp is full", "Empty it.");
    assert_eq!(prompts_sent(&home), ["/usr/bin/x crashes", "/tmp is full"]);
}

#[test]
fn an_earlier_prompt_is_found_and_put_back() {
    let home = Home::new();
    let mut pty = home.open_terminal(&[]);
    exchange(&home, &mut pty, "Fix the discount", "Fixed.");
    exchange(&home, &mut pty, "Update the docs", "Updated.");
    pty.send(ctrl('r'));
    pty.pick("discount", "Fix the discount");
    pty.wait_for_draft("Fix the discount");
}
