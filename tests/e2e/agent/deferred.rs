//! Tools that are loaded on demand. `daily_log` and `job` stand for them all.

use crate::support::*;

fn home() -> Home {
    Home::new().with_env("DAILY_LOG_DIR", "notes")
}

fn search(query: &str) -> Reply {
    Reply::call("tool_search", json!({ "query": query }))
}

#[test]
fn a_search_adds_a_tool_at_the_end_and_a_resume_sends_the_same_bytes() {
    let home = home();
    let told = home.results(&[], [search(""), search("daily note")]);
    assert!(told[0].contains("\ndaily_log: Add an entry") && told[0].contains("\njob: "), "{told:?}");
    assert!(told[1].starts_with("Loaded, and ready to call: daily_log"), "{told:?}");
    let [first, listed, loaded] = &home.server.requests()[..] else { panic!("three requests") };
    assert!(!first.has_tool("daily_log"));
    assert_eq!(listed.body["tools"], first.body["tools"]);
    let (before, after) = (first.body["tools"].as_array().unwrap(), loaded.body["tools"].as_array().unwrap());
    assert!(after.starts_with(before) && loaded.has_tool("daily_log"));
    assert_eq!(loaded.system(), first.system());

    home.results(&["-c"], []);
    assert_eq!(home.server.last_request().body["tools"].to_string(), loaded.body["tools"].to_string());
    home.results(&[], []);
    assert!(!home.server.last_request().has_tool("daily_log"));
}

#[test]
fn a_model_that_takes_tools_in_its_history_keeps_its_cache_across_a_load_and_a_resume() {
    for (api, switch, history) in [
        ("openai-completions", "supportsMidConvoToolAdditions", "messages"),
        ("anthropic-messages", "supportsMidConvoToolChanges", "messages"),
        ("openai-responses", "supportsAdditionalTools", "input"),
    ] {
        let home = home();
        home.use_model(api, json!({ "compat": { "supportsMidConvoSystemMessages": true, switch: true } }));
        home.server.script([search("daily_log"), search("job"), Reply::text("One."), Reply::text("Two.")]);
        home.run(&["-p", "go"]).success();
        home.run(&["-c", "-p", "again"]).success();
        let requests = home.server.requests();
        let told = |request: &Request| {
            request.body[history].to_string().replace(r#","cache_control":{"type":"ephemeral"}"#, "")
        };
        for pair in requests.windows(2) {
            assert_eq!(pair[0].body["tools"], pair[1].body["tools"], "{api}");
            assert!(told(&pair[1]).starts_with(told(&pair[0]).trim_end_matches(']')), "{api}");
        }
        let declared = |tool| Vec::from_iter(requests.iter().map(|request| told(request).matches(tool).count()));
        assert_eq!(declared(r#""name":"daily_log""#), [0, 1, 1, 1], "{api}");
        assert_eq!(declared(r#""name":"job""#), [0, 0, 1, 1], "{api}");
    }
}

#[test]
fn a_call_by_name_runs_the_tool_and_loads_it_even_if_its_arguments_are_wrong() {
    let home = home();
    let told =
        home.results(&[], [Reply::call("daily_log", json!({ "entry": "Hello" })), Reply::call("job", json!({}))]);
    assert!(told[0].starts_with("Added to") && told[1].contains("\"action\" is required"), "{told:?}");
    assert!(home.server.last_request().tool_names().ends_with(&["daily_log".into(), "job".into()]));
}

#[test]
fn what_is_loaded_follows_the_branch() {
    let home = home();
    home.server.script([Reply::text("One."), search("daily_log"), Reply::text("Two."), Reply::text("Three.")]);
    let mut terminal = home.terminal(&[]);
    for (prompt, answer) in [("first", "One."), ("second", "Two.")] {
        terminal.submit(prompt);
        terminal.wait_for_answer(answer);
    }
    assert!(home.server.last_request().has_tool("daily_log"));
    terminal.submit("/tree");
    terminal.wait_for("enter go there");
    terminal.send("second");
    terminal.wait_for("▸ you second");
    terminal.send("\r");
    terminal.wait_for("No summary");
    terminal.send("\r");
    terminal.wait_for_no("Two.");
    terminal.submit(" again");
    terminal.wait_for("Three.");
    assert!(!home.server.last_request().has_tool("daily_log"));
}

#[test]
fn a_tool_that_is_excluded_or_off_is_out_of_reach_by_every_route() {
    let log = || Reply::call("daily_log", json!({ "entry": "Hello" }));
    for (flags, off) in
        [(&["-xt", "daily_*"][..], "tps"), (&["-t", "tool_search,subagent,job"], "tps"), (&[], "daily-log")]
    {
        let home = home();
        home.toggle(off, false);
        let child = Reply::call("subagent", json!({ "prompt": "log it" }));
        let told = home.results(flags, [search("daily_log"), log(), child, log(), Reply::text("I cannot.")]);
        assert!(!told[0].contains("daily_log") && told[1].starts_with("There is no tool"), "{told:?}");
        assert!(home.server.request(4).tool_results()[0].starts_with("There is no tool"));
        assert!(!home.file("notes").exists() && !home.server.requests().iter().any(|sent| sent.has_tool("daily_log")));
    }
}

#[test]
fn a_tool_is_declared_at_once_if_it_is_named_or_nothing_could_load_it() {
    for flags in [["-t", "+daily_log"], ["-xt", "tool_search"], ["-t", "daily*"]] {
        let home = home();
        home.results(&flags, []);
        assert!(home.server.last_request().has_tool("daily_log"), "{flags:?}");
    }
}
