//! What becomes of a session when its owner goes.

use super::*;

#[test]
fn a_terminal_takes_over_from_a_killed_owner_and_does_not_continue_its_run() {
    let home = Home::new();
    let (mut owner, _gate) = busy_owner(&home, &[]);
    let mut heir = home.terminal(&["-c"]);
    heir.wait_for("Thinking it over");
    heir.submit("never delivered");
    owner.wait_for("queue_update");
    owner.child.kill().unwrap();
    heir.wait_for("runs here now");
    heir.wait_for("cut short");
    heir.wait_for("never delivered");
    assert_eq!(home.server.requests().len(), 1);
    heir.send("\r");
    heir.wait_for("Re: never delivered");
    assert_one_line_of_history(&home);
}

#[test]
fn one_of_several_guests_takes_over_and_the_limits_stay() {
    let home = Home::new();
    let (mut owner, _gate) = busy_owner(&home, &["--tools", "read", "--append-system-prompt", "Be brief."]);
    let mut guests = [guest(&home, &[]), guest(&home, &[])];
    assert_eq!(owner.finish(), Some(0));
    for guest in &mut guests {
        assert_eq!(guest.wait_for("agent_settled")["aborted"], true);
    }
    for (at, guest) in guests.iter_mut().enumerate() {
        guest.prompt("more");
        let request = home.server.request(at + 1);
        assert!(request.tool_names() == ["read"] && request.system().contains("Be brief."));
        assert_eq!(guest.finish(), Some(0));
    }
    assert_eq!(home.server.requests().len(), 3);
    assert_one_line_of_history(&home);
    assert_eq!(home.run_files().len(), 0);
}

#[test]
fn a_run_that_died_with_nobody_attached_is_marked_once() {
    let home = Home::new();
    drop(busy_owner(&home, &[]));
    drop(guest(&home, &[]));
    assert_eq!(guest(&home, &[]).finish(), Some(0));
    assert_eq!(home.session().iter().filter(|entry| entry["customType"] == "pim-cut-short").count(), 1);
    assert_eq!((home.server.requests().len(), home.run_files().len()), (1, 0));
}
