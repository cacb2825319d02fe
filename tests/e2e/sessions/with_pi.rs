//! One session file, shared with the real Pi.

use std::path::Path;

use super::{history, of_type};
use crate::support::*;

/// Runs `script` with Pi's `SessionManager` in scope, and `file` as its argument.
fn with_session_manager(home: &Home, file: &Path, script: &str) -> Finished {
    let module = pi_package().join("dist/core/session-manager.js");
    let script = format!(
        "import {{ SessionManager }} from {module:?}; const s = SessionManager.open(process.argv[1]); {script}"
    );
    Finished::run(home.command(node(), &["--input-type=module", "-e", &script, file.to_str().unwrap()]), b"")
}

/// The role and text of each message that a program would send its model.
fn context_of(mut rpc: JsonLines) -> Vec<(Value, Value)> {
    let messages = rpc.data(json!({ "type": "get_messages" }))["messages"].take();
    let text = |message: &Value| {
        let places = [&message["summary"], &message["content"][0]["text"], &message["content"]];
        places.into_iter().find(|place| place.is_string()).cloned().unwrap_or_default()
    };
    let messages = messages.as_array().unwrap().iter().filter(|message| message["role"] != "system");
    messages.map(|message| (message["role"].clone(), text(message))).collect()
}

#[track_caller]
fn assert_same_context(home: &Home, file: &Path, texts: &[&str]) {
    let arguments = ["--mode", "rpc", "--session", file.to_str().unwrap()];
    let ours = context_of(JsonLines::spawn(home.pim(&arguments)));
    assert_eq!(ours, context_of(JsonLines::spawn(home.pi(&arguments))));
    assert_eq!(ours.iter().map(|(_, text)| text.as_str().unwrap()).collect::<Vec<_>>(), texts);
}

#[test]
#[ignore = "needs Pi"]
fn a_session_passes_from_pi_to_pim_and_back_each_with_its_own_prompt_and_tools() {
    let home = Home::new();
    for speaker in ["pi", "pim", "pi again"] {
        home.server.script([Reply::bash(&format!("echo {speaker} ran")), Reply::text(format!("{speaker} answered"))]);
    }
    home.run_pi(&["-p", "first"]).success();
    home.run(&["-c", "-p", "second"]).success();
    home.run_pi(&["-c", "-p", "third"]).success();
    assert_eq!(home.session_files().len(), 1);

    let [pi, pim, pi_again] = [1, 3, 5].map(|index| home.server.request(index));
    assert_eq!((pi_again.system(), &pi_again.body["tools"]), (pi.system(), &pi.body["tools"]));
    assert!(!pim.text.contains(pi.system().lines().next().unwrap()));
    assert!(pim.has_tool("glob") && !pi.has_tool("glob"));
    assert_eq!(history(&pim)[..3], history(&pi));
    assert_eq!(history(&pi_again)[..7], history(&pim));
    assert_eq!(pi_again.texts_of("user"), ["first", "second", "third"]);
}

#[test]
#[ignore = "needs Pi"]
fn branches_edits_and_compactions_read_the_same_whoever_wrote_them() {
    let home = Home::new();
    home.set("compaction", json!({ "keepRecentTokens": 4 }));
    home.server.script(["a1", "a2", "a3", "PI NOTES", "a4"].map(Reply::text));
    let mut pi = JsonLines::spawn(home.pi(&["--mode", "rpc"]));
    ["q1", "q2", "q3"].into_iter().for_each(|prompt| pi.prompt(prompt));
    pi.data(json!({ "type": "compact" }));
    pi.prompt("q4");
    pi.finish();
    let file = &home.session_files()[0];
    assert_same_context(&home, file, &["PI NOTES", "q2", "a2", "q3", "a3", "q4", "a4"]);

    let branch = r#"
        const id = (text) => s.getEntries().find((e) => e.message?.content?.[0]?.text === text).id;
        s.branchWithSummary(s.getEntry(id("q4")).parentId, "LEFT q4");
        s.appendContextEdit(id("a2"), { content: "a2 edited" });
        s.appendContextEdit(id("q3"), null);
        s.appendLabelChange(id("q2"), "mark");
        s.appendCustomMessageEntry("note", "a note", true);
        s.appendCustomEntry("state", "\ud83d");
        s.appendSessionInfo("Named by Pi");"#;
    with_session_manager(&home, file, branch).success();
    assert_same_context(&home, file, &["PI NOTES", "q2", "a2 edited", "a3", "LEFT q4", "a note"]);

    home.server.script(["a5", "a6", "PIM NOTES"].map(Reply::text));
    let mut pim = home.rpc(&["-c"]);
    assert_eq!(pim.data(json!({ "type": "get_state" }))["sessionName"], "Named by Pi");
    ["q5", "q6"].into_iter().for_each(|prompt| pim.prompt(prompt));
    pim.data(json!({ "type": "compact" }));
    pim.finish();
    assert!(home.server.last_request().text.contains("PI NOTES"));
    assert_same_context(&home, file, &["PIM NOTES", "q5", "a5", "q6", "a6"]);

    let keys = |entry: &Value| {
        entry.as_object().unwrap().keys().filter(|key| *key != "systemMessage").cloned().collect::<Vec<_>>()
    };
    let entries = home.rpc(&["-c"]).data(json!({ "type": "get_entries" }));
    let compactions = of_type(entries["entries"].as_array().unwrap(), "compaction");
    assert_eq!(keys(&compactions[1]), keys(&compactions[0]));
}

#[test]
#[ignore = "needs Pi"]
fn pi_reads_a_first_version_session_that_pim_continued() {
    let home = Home::new();
    let prompt =
        |text: &str| json!({ "type": "message", "message": { "role": "user", "content": text, "timestamp": 1 } });
    let lines = [
        json!({ "type": "session", "id": "old", "timestamp": "2025-01-01T00:00:00.000Z", "cwd": home.project }),
        prompt("summarised"),
        prompt("kept"),
        json!({ "type": "compaction", "summary": "NOTES", "firstKeptEntryIndex": 2, "tokensBefore": 9 }),
    ];
    let file = home.write("old.jsonl", lines.map(|line| format!("{line}\n")).concat());
    home.server.then(Reply::text("answer"));
    home.run(&["--session", "old.jsonl", "-p", "next"]).success();
    assert_same_context(&home, &file, &["NOTES", "kept", "next", "answer"]);
    assert!(home.read("old.jsonl").contains("summarised"));
}
