//! `/diff`, `/undo` and `/redo` from a chat.

use super::rig::Rig;
use crate::support::Reply;

#[test]
fn a_commands_change_is_shown_undone_and_redone() {
    let rig = Rig::started();
    rig.home.write("a.txt", "old\n");
    rig.home.server.then(Reply::bash("echo '<new>' > a.txt"));
    rig.ask("go", "re: go");
    rig.ask("/diff", "-old\n+<new>");
    rig.press(&rig.ask("/undo", "-<new>\n+old"), "1. Files and conversation");
    rig.expect("Restored 1 file.");
    assert_eq!(rig.home.read("a.txt"), "old\n");
    rig.press(&rig.ask("/redo", "Redo?"), "1. Files and conversation");
    rig.expect("The conversation is back where you left it.");
    assert_eq!(rig.home.read("a.txt"), "<new>\n");
}

#[test]
fn cancel_closes_a_commands_question() {
    let rig = Rig::started();
    rig.home.server.then(Reply::bash("echo new > a.txt"));
    rig.ask("go", "re: go");
    rig.ask("/undo", "-new");
    rig.ask("/cancel", "Stopped.");
    assert_eq!(rig.expect("-new").labels(), ["✓ Cancel"]);
    assert_eq!(rig.home.read("a.txt"), "new\n");
}
