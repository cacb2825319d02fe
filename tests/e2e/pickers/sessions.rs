//! The commands that choose, branch and move sessions.

use super::*;

fn save_session(home: &Home, prompt: &str, reply: &str) {
    home.server.then(Reply::text(reply));
    home.run(&["-p", prompt]).success();
}

fn after_two_turns(home: &Home) -> Pty {
    let mut pty = home.open_terminal(&[]);
    exchange(home, &mut pty, "Plan it", "Planned.");
    exchange(home, &mut pty, "Use Redis", "Redis it is.");
    pty
}

#[test]
fn a_session_is_picked_at_the_start_and_left_for_a_new_one() {
    let home = Home::new();
    save_session(&home, "Fix the discount", "It was a fraction.");
    save_session(&home, "Write the docs", "Written.");
    let mut pty = home.open_terminal(&["-r"]);
    pty.wait_for("Sessions in this folder 2");
    pty.pick("fraction", "Fix the discount");
    pty.wait_for("Resumed");
    exchange(&home, &mut pty, "Go on", "Going.");
    assert_eq!(prompts_sent(&home), ["Fix the discount", "Go on"]);

    pty.submit("/clear");
    pty.wait_for_no("Going.");
    exchange(&home, &mut pty, "Afresh", "Fresh.");
    assert_eq!(prompts_sent(&home), ["Afresh"]);
}

#[test]
fn a_session_is_renamed_and_deleted_only_when_confirmed() {
    let home = Home::new();
    save_session(&home, "Fix the discount", "Fixed.");
    let mut pty = home.open_terminal(&["-r"]);
    pty.wait_for_selection("Fix the discount");
    pty.send(ctrl('r'));
    pty.wait_for("Name the session");
    pty.submit("Pricing");
    pty.wait_for_selection("Pricing");
    assert_eq!(home.session().last().unwrap()["name"], "Pricing");

    pty.send(ctrl('d'));
    pty.wait_for_selection("Keep it");
    pty.send(ENTER);
    pty.wait_for_selection("Pricing");
    assert_eq!(home.session_files().len(), 1);

    pty.send(ctrl('d'));
    pty.send(DOWN);
    pty.wait_for_selection("Delete it");
    pty.send(ENTER);
    pty.wait_for("No sessions in this folder");
    assert_eq!(home.session_files().len(), 0);
}

#[test]
fn a_session_that_another_pim_has_open_is_not_deleted() {
    let home = Home::new();
    let _owner = after_two_turns(&home);
    let mut pty = home.open_terminal(&["-r"]);
    pty.wait_for_selection("Plan it");
    pty.send(ctrl('d'));
    pty.send(DOWN);
    pty.wait_for_selection("Delete it");
    pty.send(ENTER);
    pty.wait_for("open in another pim");
    assert_eq!(home.session_files().len(), 1);
}

#[test]
fn a_session_whose_folder_is_gone_can_continue_here() {
    let home = Home::new();
    let elsewhere = home.write("~/old/file", "").with_file_name("");
    home.server.then(Reply::text("Done there."));
    let mut there = home.pim(&["-p", "Work over there"]);
    there.current_dir(&elsewhere);
    Finished::run(there, b"").success();
    std::fs::remove_dir_all(elsewhere).unwrap();

    let mut pty = home.open_terminal(&["-r"]);
    pty.wait_for("No sessions in this folder");
    pty.send(TAB);
    pty.wait_for_selection("Work over there");
    pty.send(ENTER);
    pty.wait_for_selection("Continue here");
    pty.send(ENTER);
    pty.wait_for("Resumed");
    exchange(&home, &mut pty, "And here", "Done here.");
    assert_eq!(prompts_sent(&home), ["Work over there", "And here"]);
    assert_eq!(home.session_files().len(), 1);
}

#[test]
fn the_tree_labels_an_entry_and_leaves_a_branch_with_a_summary() {
    let home = Home::new();
    let mut pty = after_two_turns(&home);
    pty.submit("/tree");
    pty.wait_for_selection("Redis it is.");
    pty.send([UP, "L"].concat());
    pty.wait_for("Leave it empty");
    pty.submit("cache");
    pty.wait_for_selection("[cache]");
    pty.send(ENTER);
    pty.wait_for_selection("No summary");
    pty.send(UP);
    pty.wait_for_selection("say how");
    pty.send(ENTER);
    pty.wait_for("What should the summary keep?");
    home.server.then(Reply::text("Redis was tried."));
    pty.submit("the drawbacks");
    assert!(home.server.request(2).text.contains("the drawbacks"));

    pty.wait_for_draft("Use Redis");
    pty.send(ctrl('u'));
    exchange(&home, &mut pty, "Use SQLite", "SQLite it is.");
    let request = home.server.last_request().text;
    assert!(request.contains("Redis was tried.") && !request.contains("Redis it is."), "{request}");
    assert!(home.session().iter().any(|entry| entry["label"] == "cache"));
}

#[test]
fn a_fork_starts_before_a_prompt_and_a_clone_keeps_all() {
    let home = Home::new();
    let mut pty = after_two_turns(&home);
    pty.submit("/clone");
    pty.wait_for("Cloned");
    exchange(&home, &mut pty, "Test it", "Tested.");
    assert_eq!(prompts_sent(&home), ["Plan it", "Use Redis", "Test it"]);

    pty.submit("/fork");
    pty.wait_for("Fork from");
    pty.pick("redis", "Use Redis");
    pty.wait_for_draft("Use Redis");
    exchange(&home, &mut pty, " later", "Later, then.");
    assert_eq!(prompts_sent(&home), ["Plan it", "Use Redis later"]);
    assert_eq!(home.session_files().len(), 3);
}

#[test]
fn an_exported_session_is_imported_by_a_completed_path() {
    let home = Home::new();
    let mut pty = after_two_turns(&home);
    pty.submit("/export saved talk.jsonl");
    pty.wait_for("Exported to saved talk.jsonl.");
    pty.submit("/new");
    pty.wait_for_no("Redis it is.");
    pty.submit("/import missing.jsonl");
    pty.wait_for("No such file");
    pty.send("/import sav");
    pty.wait_for_selection("saved talk.jsonl");
    pty.send(TAB);
    pty.wait_for_draft("/import saved talk.jsonl");
    pty.send(ENTER);
    pty.wait_for("Imported");
    exchange(&home, &mut pty, "Go on", "Going.");
    assert_eq!(prompts_sent(&home), ["Plan it", "Use Redis", "Go on"]);
}
