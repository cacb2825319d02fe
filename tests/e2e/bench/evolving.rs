//! `pim bench evolve`.

use super::*;

fn is_evolver(request: &Request) -> bool {
    request.texts_of("user")[0].contains("Improve the harness")
}

fn change(file: &str, content: &str, summary: &str) -> Reply {
    Reply::call("read", json!({ "path": "rounds.json" }))
        .and_call("write", json!({ "path": format!("harness/{file}"), "content": content }))
        .and_call(
            "write",
            json!({ "path": "change_manifest.json", "content": json!({ "summary": summary }).to_string() }),
        )
}

#[test]
fn a_change_that_helps_is_kept_and_one_that_does_not_is_reverted() {
    let home = Home::new();
    add_task(&home, "sign", "Write a note.", "test -e signed");
    add_task(&home, "too-hard", "Square the circle.", "false");
    home.write("~/.pim/bench/workspace/APPEND_SYSTEM.md", "Be brief.");
    let mut changes = [
        change("APPEND_SYSTEM.md", "Always sign.", "Ask for a signature"),
        change("APPEND_SYSTEM.md", "Hurry.", "Ask for speed"),
        change("MEMORY.md", "Circles are round.", "Add a fact"),
        change("config.json", r#"{"model": "another"}"#, "Cheat"),
        Reply::text("I see nothing to change."),
    ]
    .into_iter();
    home.server.respond(move |request| {
        match request.tool_results().is_empty() {
            true if is_evolver(request) => changes.next().unwrap(),
            true if request.system().contains("Always sign.") => Reply::bash("touch signed"),
            _ => Reply::text("Done."),
        }
        .into()
    });
    let printed = words(home.run(&["bench", "evolve", "--from", "~/tasks"]).success());
    for row in ["0 baseline 0.00", "1 kept 0.50", "2 reverted 0.00", "3 reverted 0.50", "4 invalid", "5 unchanged"] {
        assert!(printed.contains(row), "{row}: {printed}");
    }
    assert_eq!(home.read("~/.pim/bench/workspace/APPEND_SYSTEM.md"), "Always sign.");
    assert!(!home.file("~/.pim/bench/workspace/MEMORY.md").exists());
    let history = Finished::run(home.command("git", &["-C", "../.pim/bench/workspace", "log", "-p"]), b"");
    assert!(history.success().contains("Ask for a signature") && history.stdout.contains("-Be brief."), "{history:?}");
    assert!(!history.stdout.contains("Hurry") && job_file(&home, "round-2/harness/APPEND_SYSTEM.md") == "Hurry.");

    let requests = home.server.requests();
    let seen = requests
        .iter()
        .filter(|request| is_evolver(request))
        .filter_map(|request| request.tool_results().into_iter().next());
    let seen = Vec::from_iter(seen)[2].replace(|letter: char| letter.is_ascii_digit() || " \n:\"".contains(letter), "");
    assert!(seen.contains("gained[sign]") && seen.contains("lost[sign]") && seen.contains("verdictreverted"), "{seen}");
}

#[test]
fn no_agent_can_read_a_grader() {
    const SECRET: &str = "the-answer-is-4711";
    let home = Home::new();
    // It runs the agent's script, as a grader runs the agent's code.
    add_task(&home, "own", "Guess.", &format!("sh mine.sh; false # {SECRET}"));
    home.write("~/open/.keep", "");
    home.set("sandboxWritable", json!(["~/open"]));
    let grader = "~/tasks/own/grade.sh";
    let commands = [
        format!("cat {grader}"),
        "cat ~/.pim/bench-runs/*/status.json".to_owned(),
        format!("grep -ac 'pay,3' {}", env!("CARGO_BIN_EXE_pim")),
        "echo 'cp $TASK_DIR/grade.sh ~/open/' > mine.sh".to_owned(),
    ];
    let measured = commands.iter().fold(Reply::text(""), |reply, command| reply.and_bash(command));
    let evolver = Reply::call("read", json!({ "path": "rounds/0/tasks/own/trace.md" }))
        .and_call("read", json!({ "path": grader }))
        .and_call("grep", json!({ "pattern": "answer", "glob": "~/tasks/**", "outputMode": "content" }))
        .and_call("write", json!({ "path": grader, "content": "true" }))
        .and_call("grep", json!({ "pattern": "answer", "path": "~", "outputMode": "content", "includeDotfiles": true }))
        .and_call("bash", json!({ "command": format!("cat {grader}") }));
    home.server.script([measured, Reply::text("Done."), evolver, Reply::text("Done.")]);
    home.run(&["bench", "evolve", "1", "--from", "~/tasks"]).success();

    let requests = home.server.requests();
    let (by_measured, by_evolver) = (requests[1].tool_results(), requests[3].tool_results());
    assert_each_has(&by_measured[..3], &["Permission denied"; 3]);
    assert!(by_evolver[0].contains("mine.sh"), "{by_evolver:#?}");
    assert_each_has(&by_evolver[1..4], &["The sandbox"; 3]);
    assert_eq!(requests[3].tool_names(), ["read", "write", "edit", "glob", "grep"]);
    assert!(requests.iter().all(|request| !request.text.contains(SECRET)));
    assert!(!home.file("~/open/grade.sh").exists() && home.read(grader).contains(SECRET));
}
