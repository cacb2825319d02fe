//! The flags that choose a session.

use crate::support::*;

/// Sends `prompt`, and gives all the prompts that the model then saw.
fn say(home: &Home, flags: &[&str], prompt: &str) -> Vec<String> {
    home.server.then(Reply::text("Hello."));
    home.run(&[flags, &["-p", prompt]].concat()).success();
    home.server.last_request().texts_of("user")
}

#[test]
fn sessions_are_continued_by_recency_path_or_id() {
    let home = Home::new();
    assert_eq!(say(&home, &["-c"], "a"), ["a"]);
    let (file, id) = (home.session_files().remove(0), home.session()[0]["id"].as_str().unwrap().to_owned());
    assert_eq!(say(&home, &["--continue"], "b"), ["a", "b"]);
    assert_eq!(say(&home, &["--no-session"], "unsaved"), ["unsaved"]);
    assert_eq!(say(&home, &["--session", &id[..13]], "c"), ["a", "b", "c"]);
    assert_eq!(say(&home, &["--session", file.to_str().unwrap()], "d"), ["a", "b", "c", "d"]);
    assert_eq!(home.session_files(), [file]);
    assert!(home.run(&["--session", "nothing", "-p", "e"]).failure().contains("nothing"));
}

#[test]
fn a_chosen_id_or_path_starts_a_session_and_finds_it_again() {
    let home = Home::new();
    for flags in [["--session-id", "nightly.1"], ["--session", "logs/mine.jsonl"]] {
        assert_eq!(say(&home, &flags, "a"), ["a"]);
        assert_eq!(say(&home, &flags, "b"), ["a", "b"]);
    }
    assert!(home.run(&["--session-id", "../out", "-p", "a"]).failure().contains("id"));
}

#[test]
fn a_session_resumes_in_its_own_folder_and_a_fork_in_this_one() {
    let mut home = Home::new();
    say(&home, &["--session-id", "travels", "--name", "Trip"], "a");
    let (file, first_folder) = (home.session_files().remove(0), home.project.clone());
    home.project = home.write("~/other/file", "").parent().unwrap().to_owned();
    let works_in =
        |folder: &std::path::Path| home.server.last_request().system().contains(&format!("{}\n", folder.display()));

    say(&home, &["--session", file.to_str().unwrap()], "b");
    assert!(works_in(&first_folder));
    assert!(home.run(&["--session", "travels", "-p", "c"]).failure().contains("--fork travels"));
    std::fs::remove_dir(&first_folder).unwrap();
    assert!(home.run(&["--session", file.to_str().unwrap(), "-p", "c"]).failure().contains("is gone"));
    assert_eq!(say(&home, &["--fork", "travels"], "c"), ["a", "b", "c"]);
    assert!(works_in(&home.project));
    assert!(home.session().iter().any(|entry| entry["name"] == "Trip"));
}

#[test]
fn a_resumed_session_keeps_its_model_and_level_unless_flags_say_otherwise() {
    let home = Home::new();
    home.add_model(json!({ "id": "thinker", "reasoning": true }));
    let asked = |flags: &[&str]| {
        say(&home, flags, "go");
        let body = home.server.last_request().body;
        format!("{} {}", body["model"], body["reasoning_effort"]).replace('"', "")
    };
    assert_eq!(asked(&["--model", "think:high"]), "thinker high");
    assert_eq!(asked(&["-c"]), "thinker high");
    assert_eq!(asked(&["-c", "--thinking", "low"]), "thinker low");
    assert_eq!(asked(&["-c"]), "thinker low");
    assert_eq!(asked(&["-c", "--model", "mock-model"]), "mock-model null");
}

#[test]
fn export_writes_a_page_and_names_it() {
    let home = Home::new();
    say(&home, &["--session", "talk.jsonl"], "a memorable prompt");
    assert!(home.run(&["--export", "talk.jsonl", "page.html"]).success().contains("page.html"));
    assert!(home.read("page.html").contains("a memorable prompt"));
}
