//! The memory, through its tools, the prompt and `pim memory`.

mod outside;
mod with_pi_suite;

use crate::support::*;

const MEMORY: &str = "~/.pi/agent/memory";

fn write(target: &str, content: &str) -> Reply {
    Reply::call("memory_write", json!({ "target": target, "content": content }))
}

fn results(home: &Home, prompt: &str, calls: impl IntoIterator<Item = Reply>) -> Vec<String> {
    home.server.script(calls).then(Reply::text("Done."));
    home.run(&["-p", prompt]).success();
    home.server.last_request().tool_results()
}

#[track_caller]
fn memory(home: &Home, words: &str) -> String {
    home.run(&[vec!["memory"], words.split(' ').collect()].concat()).success().to_owned()
}

fn first_quoted(report: &str) -> &str {
    report.split('`').nth(1).unwrap()
}

#[test]
fn with_no_memory_nothing_is_added_to_the_prompt_or_the_disk() {
    let home = Home::new();
    let reads = [
        Reply::call("memory_search", json!({ "query": "x" })),
        Reply::call("memory_read", json!({ "target": "daily", "date": "../USER" })),
        Reply::call("memory_curate", json!({})),
    ];
    let told = results(&home, "Remember that the sky is blue.", reads);
    assert!(
        told[0].starts_with("Nothing") && told[1].contains("YYYY-MM-DD") && told[2].contains("no memory"),
        "{told:?}"
    );
    let first = home.server.request(0);
    assert!(!first.system().contains("memory") && !first.tool_names().iter().any(|name| name.contains("memory")));
    assert!(!home.file(MEMORY).exists() && !home.file("~/.pi/agent/evolution").exists());
}

#[test]
fn the_prompt_changes_only_at_a_durable_write_or_a_compaction() {
    let home = Home::new();
    home.set("compaction", json!({ "keepRecentTokens": 1 }));
    home.write(&format!("{MEMORY}/MEMORY.md"), "Port 8123.");
    let item = Reply::call("scratchpad", json!({ "action": "add", "text": "Call Ann" }));
    home.server.script([
        write("daily", "Logged"),
        item,
        Reply::text("One."),
        write("user", "Likes tabs"),
        write("daily", "Later"),
    ]);
    home.server.script(["Two.", "Summary.", "Summary.", "Three."].map(Reply::text));
    let mut rpc = home.rpc(&[]);
    rpc.prompt("one");
    home.write(&format!("{MEMORY}/MEMORY.md"), "Port 9000.");
    rpc.prompt("two");
    let systems = Vec::from_iter(home.server.requests().iter().map(Request::system));
    assert!(systems[0].contains("Port 8123.") && systems[..4].iter().all(|system| *system == systems[0]));
    assert!(
        ["Likes tabs", "Call Ann", "Logged", "9000"].iter().all(|it| systems[4].contains(it))
            && systems[5] == systems[4]
    );
    rpc.data(json!({ "type": "compact" }));
    rpc.prompt("three");
    assert!(home.server.last_request().system().contains("Later"));
}

#[test]
fn eight_processes_writing_at_once_lose_nothing() {
    let home = Home::new();
    home.server.respond(|request| {
        let writer = request.texts_of("user").remove(0);
        match request.tool_results().len() {
            6 => Reply::text("Done."),
            step @ (2 | 5) => {
                Reply::call("scratchpad", json!({ "action": "add", "text": format!("{writer}-{step};") }))
            }
            step => write(["long_term", "user"][step % 3], &format!("{writer}-{step};")),
        }
        .into()
    });
    let commands = Vec::from_iter((0..8).map(|writer| home.pim(&["-p", &format!("w{writer}")])));
    let running =
        Vec::from_iter(commands.into_iter().map(|command| std::thread::spawn(|| Finished::run(command, b""))));
    running.into_iter().for_each(|thread| _ = thread.join().unwrap().success());
    for (writer, step) in (0..8).flat_map(|writer| (0..6).map(move |step| (writer, step))) {
        let text = home.read(&format!("{MEMORY}/{}.md", ["MEMORY", "USER", "SCRATCHPAD"][step % 3]));
        assert_eq!(text.matches(&format!("w{writer}-{step};")).count(), 1, "{text}");
    }
    let history = git2::Repository::open(home.file("~/.pi/agent/evolution")).unwrap();
    let mut commits = history.revwalk().unwrap();
    commits.push_head().unwrap();
    assert_eq!(commits.count(), 48);
}

#[test]
fn slim_memory_can_only_be_read() {
    for (flags, bench) in [(&["--profile", "eval"][..], "0"), (&[], "1")] {
        let home = Home::new().with_env("PI_MEMORY_BENCH", bench);
        home.write(&format!("{MEMORY}/MEMORY.md"), "Port 8123.");
        home.server.script([
            write("user", "x"),
            Reply::call("memory_search", json!({ "query": "port" })),
            Reply::text("Done."),
        ]);
        let mut rpc = home.rpc(flags);
        assert!(!rpc.data(json!({ "type": "get_commands" })).to_string().contains("memory-"));
        rpc.prompt("Remember that the sky is blue.");
        rpc.finish();
        let told = home.server.last_request().tool_results();
        assert!(told[0].starts_with("There is no tool") && told[1].contains("Port 8123."), "{told:?}");
        assert_eq!(std::fs::read_dir(home.file(MEMORY)).unwrap().count(), 1);
    }
}

#[test]
fn a_session_leaves_a_summary_and_a_proposal_that_the_user_approves() {
    let mut home = Home::new().with_env("PI_MEMORY_FINALIZE", "0");
    home.write(&format!("{MEMORY}/MEMORY.md"), "");
    results(&home, "Remember that staging is on port 8123.", []);
    assert!(!home.file("~/.pim/private-logs").exists());
    home.env.remove("PI_MEMORY_FINALIZE");
    results(&home, "Remember that staging is on port 8123.", []);
    assert_eq!(home.server.requests().len(), 2);
    assert!(memory(&home, "search Asked").contains("- Last reply: Done."));

    let mut terminal = home.terminal(&[]);
    terminal.wait_for("Memory has 1 proposal for you");
    terminal.submit("/memory");
    terminal.wait_for("The memory has no lasting notes.");
    terminal.submit("/memory help");
    terminal.wait_for("/memory-sync-pull");
    terminal.submit("/memory review list");
    terminal.wait_for("remember: staging is on port 8123.");
    terminal.submit(&format!("/memory-review approve {}", first_quoted(&memory(&home, "review"))));
    terminal.wait_for("Added it to MEMORY.md.");
    home.server.then(Reply::text("Hello."));
    terminal.submit("hi");
    terminal.wait_for("Hello.");
    assert!(home.server.last_request().system().contains("## Long-term\n[type:fact]\nstaging is on port 8123."));
}

#[test]
fn what_has_been_saved_is_shown_and_not_proposed() {
    let home = Home::new();
    results(&home, "Remember that staging is on port 8123.", [write("long_term", "Staging uses port 8123.")]);
    results(&home, "From now on use tabs.", [write("user", "Indents with tabs.")]);
    results(&home, "Remember that staging uses port 8123", []);
    assert_eq!(memory(&home, "review all"), "Nothing waits for review.\n");
    let long_term = format!("**Long-term** in `{MEMORY}/MEMORY.md`\n\n    Staging uses port 8123.");
    let user = format!("**About you** in `{MEMORY}/USER.md`\n\n    Indents with tabs.");
    assert_eq!(memory(&home, "show"), format!("{long_term}\n\n{user}\n"));
}

#[test]
fn the_model_writes_the_summary_only_if_asked() {
    let home = Home::new().with_env("PIM_MEMORY_MODEL_SUMMARY", "1");
    home.write(&format!("{MEMORY}/MEMORY.md"), "");
    home.server.script([Reply::write("a", "a"), Reply::text("Done.")]);
    home.server.then(Reply::text("- Decision: keep a in the root"));
    home.run(&["-p", "make a"]).success();
    assert!(home.server.last_request().texts_of("user")[0].contains("make a"));
    assert!(memory(&home, "review all").contains("candidate: keep a in the root"));
}

#[test]
fn a_fix_seen_twice_is_proposed_as_a_skill_that_stays_off_until_enabled() {
    for (mode, root) in [("auto-draft", ""), ("propose", "~/agent"), ("off", "")] {
        let home = Home::new().with_env("PI_MEMORY_SKILL_DRAFTS", mode).with_env("PI_AGENT_ROOT", root);
        results(&home, "start", [write("user", "x")]);
        for _ in 0..2 {
            _ = std::fs::remove_file(home.file("ok"));
            let fix = Reply::write("ok", "1");
            results(&home, "mend", [Reply::bash("test -f ok"), fix, Reply::bash("test -f ok")]);
        }
        // The scripted model is a private one, so no mode writes the draft unasked.
        assert!(!memory(&home, "skill").contains("(draft, off)"));
        assert_eq!(memory(&home, "review").contains("draft a skill"), mode != "off");
        if mode == "off" {
            continue;
        }
        memory(&home, &format!("review approve {}", first_quoted(&memory(&home, "review"))));
        let name = first_quoted(&memory(&home, "skill")).to_owned();
        let is_offered = || results(&home, "hi", []).is_empty() && home.server.last_request().system().contains(&name);
        assert!(!is_offered());
        memory(&home, &format!("skill enable {name}"));
        assert!(is_offered());
        if mode == "propose" {
            home.write(&format!("~/agent/skills/enabled/{name}/mine.md"), "An edit");
        }
        memory(&home, &format!("skill disable {name}"));
        assert!(!is_offered());
        assert_eq!(memory(&home, "skill").contains(&format!("{name}-2")), mode == "propose");
    }
}

#[test]
fn the_manager_curates_the_roots_that_changed_and_goes_on_past_a_locked_one() {
    let mut home = Home::new().with_env("MULTICA_WORKSPACE_ID", "w");
    for agent in ["a", "b"] {
        home.env.insert("MULTICA_AGENT_ID".into(), agent.into());
        home.call(
            "memory_write",
            json!({ "target": "state", "type": "event", "date": "2020-01-01", "content": agent }),
        );
    }
    let root = |agent| format!("~/multica_workspaces/w/.pi/agents/{agent}");
    let lock = home.write(&format!("{}/.curator.lock", root("a")), "1");
    assert!(home.run(&["memory", "curator-manager-scan"]).failure().contains("another curator holds"));
    let states = ["a", "b"].map(|agent| home.read(&format!("{}/memory/STATE.md", root(agent))));
    assert_eq!(
        states,
        ["[type:event status:planned date:2020-01-01]\na\n", "[type:event status:past date:2020-01-01]\nb\n"]
    );
    std::fs::remove_file(lock).unwrap();
    assert!(memory(&home, "curator-manager-scan").starts_with("Curated 1 root "));
    assert!(memory(&home, "curator-manager-scan").starts_with("Curated 0 roots"));
}

#[test]
fn a_private_sessions_candidates_reach_other_providers_only_once_approved() {
    let home = Home::new();
    home.write(&format!("{MEMORY}/MEMORY.md"), "");
    home.edit_json("~/.pi/agent/models.json", |file| file["providers"]["other"] = file["providers"]["mock"].clone());
    results(&home, "Remember that the merger closes in May. Always call it Heron.", []);
    let search = || Reply::call("memory_search", json!({ "query": "closes call" }));
    let sent_to_other = || {
        let recall = search().and_call("memory_read", json!({ "target": "review" }));
        home.server.script([recall.and_call("memory_curate", json!({})), Reply::text("Hello.")]);
        home.run(&["--model", "other/mock-model", "-p", "hi"]).success();
        let sent = home.server.last_request();
        ["merger", "Heron"].map(|word| sent.text.contains(word))
    };
    assert_eq!(sent_to_other(), [false, false]);
    assert!(results(&home, "look", [search()])[0].contains("REVIEW.md"));

    let id = first_quoted(&memory(&home, "review")).to_owned();
    assert_has(&home.run(&["memory", "review", "share", &id]).stderr, "is not uploaded");
    memory(&home, &format!("review approve {id}"));
    assert_eq!(sent_to_other(), [true, false]);
}
