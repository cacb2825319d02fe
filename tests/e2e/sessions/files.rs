//! Session files, whole and damaged, and the commands that show them.

use std::fs;

use super::history;
use crate::support::*;

fn after_two_turns() -> Home {
    let home = Home::new();
    home.server.script([Reply::text("one"), Reply::text("two")]);
    home.run(&["-p", "first"]).success();
    home.run(&["-c", "-p", "second"]).success();
    home
}

#[test]
fn a_session_is_private_and_continues_by_recency_id_or_path() {
    let home = after_two_turns();
    let [file] = &home.session_files()[..] else { panic!("{:?}", home.session_files()) };
    assert_eq!(mode_of(file), 0o600);
    let id = home.session()[0]["id"].as_str().unwrap()[..13].to_owned();
    home.server.script([Reply::text("three"), Reply::text("four")]);
    home.run(&["--session", &id, "-p", "third"]).success();
    home.run(&["--session", file.to_str().unwrap(), "-p", "fourth"]).success();
    assert_eq!(history(&home.server.last_request()), ["first", "one", "second", "two", "third", "three", "fourth"]);
}

#[test]
fn damage_is_named_and_the_model_still_gets_the_rest() {
    let home = after_two_turns();
    let file = &home.session_files()[0];
    let mut lines: Vec<String> = fs::read_to_string(file).unwrap().lines().map(Into::into).collect();
    let corrupt = lines.iter().position(|line| line.contains(r#""text":"one""#)).unwrap();
    lines[corrupt] = "\0".repeat(40);
    lines.push(r#"{"type":"message","id":"half"#.into());
    fs::write(file, lines.join("\n")).unwrap();

    home.server.script([Reply::text("three"), Reply::text("four")]);
    let run = home.run(&["-c", "-p", "third"]);
    assert_eq!(run.success(), "three\n");
    for line in [corrupt + 1, lines.len()] {
        assert!(run.stderr.contains(&format!("line {line} is damaged")), "{}", run.stderr);
    }
    home.run(&["-c", "-p", "fourth"]).success();
    assert_eq!(history(&home.server.last_request()), ["first", "second", "two", "third", "three", "fourth"]);
}

#[test]
fn a_write_that_runs_out_of_space_is_an_error_and_leaves_the_file_sound() {
    let home = after_two_turns();
    let file = &home.session_files()[0];
    let before = fs::read(file).unwrap();
    let limited = format!(r#"trap '' XFSZ; ulimit -f {}; exec "$0" "$@""#, before.len() / 1024 + 1);
    let command =
        home.command("bash", &["-c", &limited, env!("CARGO_BIN_EXE_pim"), "-c", "-p", &"long ".repeat(1_000)]);
    assert!(Finished::run(command, b"").failure().contains("Cannot save the session"));
    assert_eq!(fs::read(file).unwrap(), before);

    home.server.then(Reply::text("three"));
    assert_eq!(home.run(&["-c", "-p", "third"]).stderr, "");
    assert_eq!(history(&home.server.last_request()), ["first", "one", "second", "two", "third"]);
}

#[test]
fn an_export_shows_the_real_tool_cards() {
    let home = Home::new();
    home.write("cart.py", "total = 1\n");
    let edit = json!({ "path": "cart.py", "edits": [{ "oldText": "1", "newText": "2" }] });
    home.server.script([Reply::call("edit", edit), Reply::text("It is **fixed**.")]);
    home.run(&["-p", "fix it"]).success();
    home.run(&["--export", home.session_files()[0].to_str().unwrap(), "out.html"]).success();
    let page = home.read("out.html");
    let text = regex::Regex::new("<[^>]*>").unwrap().replace_all(&page, "");
    for part in ["fix it", "cart.py", "+total = 2"] {
        assert!(text.contains(part), "{part} is missing from {page}");
    }
    assert!(page.contains("<strong>fixed</strong>"), "{page}");
}

#[test]
fn the_session_commands_work_on_the_screen() {
    let home = after_two_turns();
    home.set("compaction", json!({ "keepRecentTokens": 3 }));
    home.server.then(Reply::text("The notes."));
    let mut terminal = home.terminal(&["-c"]);
    terminal.wait_for("second");
    for (command, shown) in [
        ("/name A `quoted` *name*", "is named A `quoted` *name*"),
        ("/session", "2 prompts"),
        ("/export \"my copy.jsonl\"", "Exported to"),
        ("/compact mind the tests", "ompacted"),
    ] {
        terminal.submit(command);
        terminal.wait_for(shown);
    }
    assert!(home.read("my copy.jsonl").contains("A `quoted` *name*"));
    assert!(home.server.last_request().text.contains("mind the tests"));
    assert_eq!(super::compactions(&home)[0]["summary"], "The notes.");
}
