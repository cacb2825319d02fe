//! Subagents. They and their parent call one server, which tells them apart by their first prompt.

use std::collections::{HashMap, VecDeque};

use crate::support::*;

const PARENT: &str = "go";

fn spawn(arguments: Value) -> Reply {
    Reply::call("subagent", arguments)
}

fn ask(prompt: &str) -> Reply {
    spawn(json!({ "prompt": prompt }))
}

fn prompt_of(request: &Request) -> String {
    request.texts_of("user").remove(0)
}

/// Gives each session its own script.
fn script<const N: usize>(home: &Home, scripts: [(&str, Vec<Reply>); N]) {
    let mut scripts: HashMap<String, VecDeque<Reply>> =
        scripts.into_iter().map(|(prompt, replies)| (prompt.to_owned(), replies.into())).collect();
    home.server.respond(move |request| {
        let next = scripts.get_mut(&prompt_of(request)).and_then(VecDeque::pop_front);
        next.map_or_else(|| Raw::error(400, "the script has run out").into(), Step::from)
    });
}

fn requests_of(home: &Home, prompt: &str) -> Vec<Request> {
    home.server.requests().into_iter().filter(|request| prompt_of(request) == prompt).collect()
}

#[track_caller]
fn request_of(home: &Home, prompt: &str, index: usize) -> Request {
    wait_until(&format!("request {index} of {prompt}"), || requests_of(home, prompt).len() > index);
    requests_of(home, prompt).remove(index)
}

#[test]
fn a_subagent_has_the_instructions_and_tools_but_no_history_and_its_cost_is_the_parents() {
    let home = Home::new();
    home.use_model(
        "openai-completions",
        json!({ "cost": { "input": 10_000, "output": 0, "cacheRead": 0, "cacheWrite": 0 } }),
    );
    home.write("AGENTS.md", "Use tabs.");
    home.server.script([
        ask("count"),
        ask("nested"),
        Reply::bash("echo 42"),
        Reply::text("It is 42."),
        Reply::text("Done."),
    ]);
    let mut rpc = home.rpc(&["-xt", "write"]);
    rpc.prompt(PARENT);

    let (parent, child) = (request_of(&home, PARENT, 1), request_of(&home, "count", 2));
    assert_eq!(parent.tool_results(), ["It is 42."]);
    assert_eq!(child.texts_of("user"), ["count"]);
    assert!(child.tool_results()[0].starts_with("There is no tool \"subagent\""));
    assert!(child.system().starts_with(&parent.system()) && child.system().contains("Use tabs."));
    let mut expected = parent.tool_names();
    expected.retain(|name| !["subagent", "update_plan"].contains(&name.as_str()));
    assert_eq!(child.tool_names(), expected);
    assert_eq!(rpc.data(json!({ "type": "get_session_stats" }))["cost"], 5.0);
    let shown = |record: &Value| record["partialResult"]["content"][0]["text"] == "Bash: echo 42";
    assert!(rpc.records.iter().any(shown));
    assert_eq!(home.session_files().len(), 1, "its transcript is not among the user's sessions");
}

#[test]
fn starting_one_deletes_the_transcripts_that_are_over_a_month_old() {
    let home = Home::new();
    let files = [("old.jsonl", 31), ("recent.jsonl", 29), ("notes.txt", 31)].map(|(name, days)| {
        let path = home.write(&format!("~/.pim/subagents/{name}"), "");
        let then = std::time::SystemTime::now() - std::time::Duration::from_hours(days * 24);
        std::fs::File::open(&path).unwrap().set_modified(then).unwrap();
        path
    });
    assert_eq!(home.results(&[], [ask("Look"), Reply::text("Seen.")]), ["Seen."]);
    assert_eq!(files.map(|file| file.exists()), [false, true, true]);
}

#[test]
fn several_run_at_once_up_to_the_limit_and_answer_in_the_order_asked() {
    let (home, gates) = (Home::new(), [Gate::default(), Gate::default(), Gate::default()]);
    home.set("maxSubagents", json!(2));
    let three = ask("0").and_call("subagent", json!({ "prompt": "1" })).and_call("subagent", json!({ "prompt": "2" }));
    let held = |prompt: &'static str, gate| (prompt, vec![Reply::text(format!("Did {prompt}.")).held_by(gate)]);
    let parent = (PARENT, vec![three, Reply::text("Done.")]);
    script(&home, [parent, held("0", &gates[0]), held("1", &gates[1]), held("2", &gates[2])]);
    let mut rpc = home.rpc(&[]);
    rpc.begin(PARENT);
    let last = rpc.wait_until(|record| record["partialResult"]["details"]["number"] == 3);
    assert_eq!(last["partialResult"]["details"]["status"], "waiting");
    let second: usize = prompt_of(&home.server.request(2)).parse().unwrap();
    assert_eq!(home.server.requests().len(), 3);
    gates[second].open();
    home.server.request(3);
    gates.iter().for_each(Gate::open);
    assert_eq!(request_of(&home, PARENT, 1).tool_results(), ["Did 0.", "Did 1.", "Did 2."]);
}

#[test]
fn a_write_never_erases_what_another_agent_has_changed_since_it_was_read() {
    let home = Home::new();
    home.write("list", "one\n");
    let read = || Reply::call("read", json!({ "path": "list" }));
    let edit = |old, new| Reply::call("edit", json!({ "path": "./list", "oldText": old, "newText": new }));
    let (stale, merged) = (|| Reply::write("list", "ONE\n"), Reply::write("list", "1\ntwo\nthree\n"));
    let again = Reply::write("list", "1\n2\n3\n");
    let parent =
        vec![read(), ask("add"), stale(), edit("one", "1"), stale(), read(), merged, again, Reply::text("Done.")];
    script(&home, [(PARENT, parent), ("add", vec![edit("one", "one\ntwo"), Reply::text("Added.")])]);
    home.run(&["-p", PARENT]).success();
    let refused = "another agent has changed list";
    let expected = [refused, "list", refused, "1:1\n2:two", "Overwrote", "Overwrote"];
    assert_each_has(&home.server.last_request().tool_results()[2..], &expected);
}

#[test]
fn it_may_run_on_another_model_and_what_goes_wrong_is_told_to_the_parent() {
    let home = Home::new();
    home.add_model(json!({ "id": "gpt-5-small" }));
    let long = "line\n".repeat(10_000);
    let parent = vec![
        spawn(json!({ "prompt": "small", "model": "small" })),
        spawn(json!({ "prompt": "none", "model": "absent" })),
        ask("fails"),
        ask("long"),
        spawn(json!({ "prompt": "apart", "worktree": true })),
        ask(" "),
        spawn(json!({ "action": "stop", "id": 1 })),
        Reply::text("Done."),
    ];
    script(
        &home,
        [
            (PARENT, parent),
            ("small", vec![Reply::text("Small.")]),
            ("fails", vec![Reply::text("Half of it.").and_bash("true")]),
            ("long", vec![Reply::text(&long)]),
        ],
    );
    home.run(&["-p", PARENT]).success();
    let small = request_of(&home, "small", 0);
    assert!(small.body["model"] == "gpt-5-small" && small.has_tool("apply_patch"));
    let told = home.server.last_request().tool_results();
    let causes = [
        "Small.",
        "absent",
        "the script has run out",
        "For the rest, read",
        "needs a git repository",
        "Give the prompt",
        "has ended (done)",
    ];
    assert_each_has(&told, &causes);
    assert!(told[2].starts_with("The subagent failed") && told[2].ends_with("Half of it."));
    let spilled = told[3].split(' ').find(|word| word.ends_with(".md")).unwrap();
    assert!(told[3].len() < 33 * 1024 && home.read(spilled) == long);
}

#[test]
fn stopping_the_parent_stops_them_all_with_their_commands() {
    let home = Home::new();
    script(
        &home,
        [
            (PARENT, vec![spawn(json!({ "prompt": "back", "background": true })), ask("fore")]),
            ("back", vec![Reply::bash("echo $$ > back; sleep 600")]),
            ("fore", vec![Reply::bash("echo $$ > fore; sleep 600")]),
        ],
    );
    let mut rpc = home.rpc(&[]);
    rpc.begin(PARENT);
    let pids = [home.pid_in("back"), home.pid_in("fore")];
    rpc.data(json!({ "type": "abort" }));
    wait_until("their commands are gone", || !pids.into_iter().any(is_running));
    let stopped = |entry: &&Value| entry["customType"] == "pim-subagent" && entry["data"]["status"] == "stopped";
    wait_until("both are noted as stopped", || home.session().iter().filter(stopped).count() == 2);
    assert_eq!(rpc.finish(), Some(0));
    assert_eq!(requests_of(&home, PARENT).len(), 2);
}

#[test]
fn one_in_the_background_can_be_steered_and_stopped_and_print_mode_waits_for_it() {
    let (home, [started, working, never]) = (Home::new(), <[Gate; 3]>::default());
    let parent = vec![
        spawn(json!({ "prompt": "work", "background": true })),
        spawn(json!({ "prompt": "idle", "background": true })).held_by(&started),
        spawn(json!({ "action": "steer", "id": 1, "message": "in French" })),
        spawn(json!({ "action": "stop", "id": 2, "reason": "not needed" })),
        spawn(json!({ "action": "status", "id": 1 })),
        Reply::text("Waiting."),
        Reply::text("It said bonjour."),
    ];
    script(
        &home,
        [
            (PARENT, parent),
            ("work", vec![Reply::text("Hello.").held_by(&working), Reply::text("Bonjour.")]),
            ("idle", vec![Reply::text("").held_by(&never)]),
        ],
    );
    let mut json = JsonLines::spawn(home.pim(&["--mode", "json", PARENT]));
    drop(json.child.stdin.take());
    request_of(&home, "work", 0);
    started.open();
    json.wait_for("agent_end");
    working.open();
    assert_eq!(json.finish(), Some(0));
    assert_eq!(request_of(&home, "work", 1).texts_of("user"), ["work", "in French"]);
    let last = request_of(&home, PARENT, 6);
    assert!(last.tool_results()[4].starts_with("1. work\n   running · mock/mock-model"), "{:?}", last.tool_results());
    let notes = last.texts_of("user");
    assert!(notes.contains(&"Subagent 1 (done) reports:\n\nBonjour.".into()), "{notes:?}");
    assert!(notes.iter().any(|note| note.starts_with("Subagent 2 (stopped)")), "{notes:?}");
}

#[test]
fn a_worktree_keeps_its_changes_apart_and_goes_if_it_has_none() {
    let home = Home::new();
    home.write("cart.py", "old\n");
    home.commit_all();
    let apart = |prompt: &str| spawn(json!({ "prompt": prompt, "worktree": true }));
    let calls = [
        apart("edit"),
        Reply::write("cart.py", "new\n"),
        Reply::text("Edited."),
        apart("look"),
        Reply::bash("cat cart.py"),
        Reply::text("Looked."),
    ];
    let told = home.results(&[], calls);
    assert_eq!(home.read("cart.py"), "old\n");
    assert_eq!(request_of(&home, "look", 1).tool_results(), ["old\n"]);
    assert!(told[0].contains("0 commits and 1 uncommitted file") && told[1].contains("is removed"), "{told:?}");
    assert_eq!(home.git("worktree list").lines().count(), 2);

    let branch = home.git("branch --list pim-* --format=%(refname:short)").trim().to_owned();
    let path = home.file("~/.pim/worktrees").join(&branch);
    assert!(told[0].contains(&format!("{}, on branch {branch}", path.display())));
    home.git(&format!("-C {} commit -qam work", path.display()));
    home.git(&format!("merge -q {branch}"));
    home.git(&format!("worktree remove {branch}"));
    assert_eq!(home.read("cart.py"), "new\n");
}

#[test]
fn its_transcript_opens_while_it_runs_also_from_another_terminal_and_after_a_resume() {
    let (home, gate) = (Home::new(), Gate::default());
    let looking = Reply::text("Let me look.").and_bash("echo seen").held_by(&gate);
    script(
        &home,
        [
            (PARENT, vec![ask("survey the code"), Reply::text("All surveyed.")]),
            ("survey the code", vec![looking, Reply::text("Three files.")]),
        ],
    );
    let mut terminal = home.terminal(&[PARENT]);
    terminal.wait_for("Subagent 1: survey the code");
    terminal.wait_for("─ 1 subagent ─");
    terminal.submit("/subagents");
    terminal.wait_for("1. survey the code");
    terminal.send("\r");
    terminal.wait_for("Let me look.");
    let mut attached = home.terminal(&["-c"]);
    attached.wait_for("Subagent 1: survey the code");
    attached.submit("/subagents 1");
    attached.wait_for("Let me look.");
    gate.open();
    attached.wait_for("Three files.");
    attached.hang_up();
    terminal.wait_for("Three files.");
    terminal.wait_for("done · 1 call");
    terminal.send("q");
    terminal.wait_for("Subagents");
    terminal.send(ESCAPE);
    terminal.wait_for_no("Subagents");
    terminal.wait_for("All surveyed.");
    terminal.quit();

    let mut terminal = home.terminal(&["-c"]);
    terminal.wait_for("Subagent 1: survey the code");
    let row = terminal.text().lines().position(|row| row.contains("Subagent 1:")).unwrap() + 1;
    terminal.send(format!("\x1b[<0;6;{row}M\x1b[<0;6;{row}m"));
    terminal.wait_for("Bash: echo seen");
    terminal.wait_for("done · 1 call");
}

#[test]
fn a_worktree_stays_for_an_ignored_file_but_not_for_a_cache() {
    let home = Home::new();
    home.write(".gitignore", "out/\n__pycache__/\n");
    home.commit_all();
    let calls = ["out", "__pycache__"].into_iter().flat_map(|folder| {
        let work = Reply::bash(&format!("mkdir {folder}; echo made > {folder}/file"));
        [spawn(json!({ "prompt": folder, "worktree": true })), work, Reply::text("Made.")]
    });
    let told = home.results(&[], calls);
    assert!(told[0].contains("1 uncommitted file") && told[1].contains("is removed"), "{told:?}");
}
