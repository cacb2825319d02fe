//! The entries that the Markdown viewer stores.

use crate::support::*;

fn entries(home: &Home) -> Vec<Value> {
    let session = home.session().into_iter();
    session.filter(|entry| entry["customType"] == "markdown-viewer").map(|entry| entry["data"].clone()).collect()
}

fn run(home: &Home, arguments: &[&str]) -> Pty {
    let mut terminal = home.terminal(arguments);
    terminal.wait_for("Done in");
    terminal
}

#[test]
fn each_file_gets_one_entry_below_its_turn_and_the_model_never_sees_it() {
    let home = Home::new();
    home.write("notes.MD", "# First\n\nThe unread **tail**.\n");
    home.write("code.py", "pass\n");
    let turn = Reply::call("read", json!({"path": "notes.MD", "limit": 1}))
        .and_call("read", json!({"path": "./notes.MD", "limit": 1}))
        .and_call("read", json!({"path": "code.py"}))
        .and_call("read", json!({"path": "absent.md"}))
        .and_call("write", json!({"path": "plan.mdx", "content": "Planned\n"}))
        .and_call("read", json!({"path": "plan.mdx"}));
    home.server.script([turn, Reply::text("Seen.")]);
    let mut terminal = run(&home, &["Look"]);
    let screen = terminal.text();
    let order = ["Read: plan.mdx", "Preview: notes.MD (as read)", "Preview: plan.mdx (as written)", "Seen."]
        .map(|text| screen.find(text));
    assert!(order.is_sorted() && order[0].is_some() && entries(&home).len() == 2, "{screen}");
    assert!(!format!("{:?}", home.server.last_request().messages()).contains("unread"));
    terminal.send("\x0f");
    terminal.wait_for("│ The unread tail.");
    terminal.send("\x04");
    terminal.wait_for_exit();

    let mut resumed = home.terminal(&["-c"]);
    resumed.wait_for("Preview: notes.MD (as read)");
    resumed.submit("/mdview");
    resumed.wait_for("headings");
    resumed.wait_for("Planned");
}

#[test]
fn a_patch_is_covered_and_a_long_file_is_cut_at_a_line() {
    let home = Home::new();
    home.set("editTool", json!({"*": "apply_patch"}));
    home.write("long.md", "A line of tëxt.\n".repeat(20_000));
    home.write("old.md", "Old\n");
    let patch = "*** Begin Patch\n*** Add File: new.markdown\n+New\n*** Delete File: old.md\n*** End Patch";
    let turn =
        Reply::call("apply_patch", json!({"input": patch})).and_call("read", json!({"path": "@long.md", "limit": 1}));
    home.server.script([turn, Reply::text("Done.")]);
    run(&home, &["Go"]);
    let [patched, long] = &entries(&home)[..] else { panic!("{:?}", entries(&home)) };
    assert_eq!(
        *patched,
        json!({"action": "patch", "path": "new.markdown", "text": "New\n", "bytes": 4, "misread": false})
    );
    let text = long["text"].as_str().unwrap();
    assert!((204_000..=204_800).contains(&text.len()) && text.ends_with(".\n") && long["bytes"] == 340_000);
}

#[test]
fn nothing_is_stored_in_print_mode_or_with_the_feature_off() {
    for is_print in [true, false] {
        let home = Home::new();
        home.write("notes.md", "Notes\n");
        home.server.script([Reply::call("read", json!({"path": "notes.md"})), Reply::text("Seen.")]);
        if is_print {
            home.run(&["-p", "Look"]).success();
        } else {
            home.set("extensions", json!({"toggles": {"markdown-viewer": false}}));
            run(&home, &["Look"]);
        }
        assert!(home.server.last_request().tool_results() == ["1:Notes"] && entries(&home).is_empty());
    }
}

#[test]
fn a_files_diagram_is_drawn_with_no_request_to_any_service() {
    let (mut home, outside) = (Home::new().with_env("NO_PROXY", "127.0.0.1"), Server::start());
    home.go_online(&outside);
    let home = home.with_env("HTTP_PROXY", &outside.origin).with_env("HTTPS_PROXY", &outside.origin);
    home.write("plan.md", "```mermaid\ngraph LR\nCart --> Till\n```\n");
    home.server.script([Reply::call("read", json!({"path": "plan.md", "limit": 1})), Reply::text("Seen.")]);
    let mut terminal = run(&home, &["Look"]);
    terminal.send(ctrl('o'));
    terminal.wait_until("it is drawn", |pty| pty.text().contains("Till") && !pty.text().contains("-->"));
    terminal.quit();
    assert!(outside.requests().is_empty());
}
