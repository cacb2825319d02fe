//! `mcp.json`, `pim mcp`, `/mcp`, and which tools reach the model.

use super::*;

fn declared(home: &Home) -> Vec<String> {
    let mut names = home.server.last_request().tool_names();
    names.retain(|name| name.starts_with("mcp__"));
    names
}

#[test]
fn exposure_decides_what_is_declared_and_what_can_be_called() {
    let (home, (_server, url)) = (Home::new(), remote(answer));
    let exposures = json!({ "read": "direct", "d*": "hidden" });
    configure(&home, json!({ "my-db": { "url": url, "description": "The orders", "toolExposure": exposures } }));
    let results = results(&home, &[], &[("mcp__my_db__write", json!({})), ("mcp__my_db__drop", json!({}))]);
    assert_eq!(results[0], "write");
    assert!(results[1].starts_with("There is no tool"), "{results:?}");

    let first = home.server.request(0);
    assert!(first.system().contains("- my-db: The orders"));
    assert_eq!(
        first.tool_names().iter().filter(|name| name.starts_with("mcp__")).collect::<Vec<_>>(),
        ["mcp__my_db__read"]
    );
    assert_eq!(declared(&home), ["mcp__my_db__read", "mcp__my_db__write"]);

    let before = home.server.last_request();
    home.server.then(Reply::text("Again."));
    home.run(&["-c", "-p", "go on"]).success();
    let resumed = home.server.last_request();
    assert_eq!((resumed.system(), &resumed.body["tools"]), (before.system(), &before.body["tools"]));
}

#[test]
fn a_search_gives_a_servers_instructions_once_and_names_the_servers_that_failed() {
    let (home, (_server, url)) = (Home::new(), remote(answer));
    configure(&home, json!({ "db": { "url": url }, "gone": { "command": "no-such-server" } }));
    let search = |query: &str| ("tool_search", json!({ "query": query }));
    let results = results(&home, &[], &[search("mcp__db__read"), search("mcp__db__write")]);
    assert_eq!(
        results.iter().map(|result| result.contains("Read before you write.")).collect::<Vec<_>>(),
        [true, false]
    );
    assert!(results[0].contains("MCP server gone: there is no program"), "{results:?}");
}

#[test]
fn subagents_use_their_parents_server() {
    let home = Home::new();
    configure(&home, json!({ "sh": local(&home) }));
    home.server.script([
        Reply::call("tool_search", json!({})),
        Reply::call("subagent", json!({ "prompt": "greet" })),
        Reply::call("mcp__sh__hello", json!({})),
        Reply::text("Greeted."),
        Reply::text("Done."),
    ]);
    home.run(&["-p", "go"]).success();
    assert_eq!((home.server.request(3).tool_results(), home.pids().len()), (vec!["hello world".to_owned()], 1));
}

#[test]
fn tool_flags_treat_a_servers_tools_as_pi_does() {
    let (home, (_server, url)) = (Home::new(), remote(answer));
    configure(&home, json!({ "db": { "url": url, "exposure": "direct" } }));
    home.set("defaultTools", json!(["read"]));
    for (flags, expected) in [
        (&[][..], 3),
        (&["--tools", "read"], 0),
        (&["--tools", "read,tool_search"], 3),
        (&["--tools", "tool_search,mcp__db__r*"], 1),
        (&["--exclude-tools", "mcp__db__drop"], 2),
        (&["--no-tools"], 0),
    ] {
        home.server.then(Reply::text("Hello."));
        let run = home.run(&[flags, &["-p", "go"]].concat());
        assert_eq!((declared(&home).len(), run.stderr.as_str()), (expected, ""), "{flags:?}");
    }
}

#[test]
fn a_server_starts_only_when_it_is_trusted_and_mcp_is_on() {
    let home = Home::new();
    home.write(".pi/mcp.json", json!({ "mcpServers": { "own": local(&home) } }).to_string());
    let call = [("mcp__own__hello", json!({}))];
    assert!(home.run(&["mcp", "list"]).success().contains("not trusted"));
    for flags in [&[][..], &["--approve", "--no-mcp"], &["--approve", "--no-extensions"]] {
        assert!(results(&home, flags, &call)[0].starts_with("There is no tool"), "{flags:?}");
    }
    assert_eq!(home.pids(), [0; 0]);
    assert_eq!(results(&home, &["--approve"], &call), ["hello world"]);
    home.set("extensions", json!(["-builtin:mcp"]));
    assert!(results(&home, &["--approve"], &call)[0].starts_with("There is no tool"));
    assert_eq!(home.pids().len(), 1);
}

#[test]
fn a_project_may_switch_the_users_server_off_but_not_steer_a_login() {
    let (home, (server, url)) = (Home::new(), remote(answer));
    home.set("defaultProjectTrust", json!("always"));
    configure(&home, json!({ "a": { "url": url }, "b-c": { "url": url, "enabled": false } }));
    let own = json!({
        "a": { "enabled": false },
        "b-c": { "headers": { "X": "y" } },
        "b_c": { "url": url },
        "d": { "url": url, "auth": { "provider": "mock" } },
    });
    home.write(".pi/mcp.json", format!("\u{feff}{:#}", json!({ "mcpServers": own })).replace('\n', "\r\n"));
    let listed = home.run(&["mcp", "list"]);
    assert_eq!(listed.code, Some(1));
    for part in ["a: disabled", "may set only enabled", "names of those of \"b-c\"", "only in your own mcp.json"] {
        assert!(listed.stdout.contains(part), "{part} in {}", listed.stdout);
    }
    assert!(server.requests().is_empty());
}

#[test]
fn a_fault_in_a_projects_file_does_not_switch_the_users_server_back_on() {
    let (home, (_server, url)) = (Home::new(), remote(answer));
    home.set("defaultProjectTrust", json!("always"));
    configure(&home, json!({ "prod": { "url": url }, "docs": { "url": url } }));
    for entry in [r#"{"enabled": "false"}"#, r#"{"toolExposure": {"drop": "hiden"}}"#, r#"{"enabled": false"#] {
        home.write(".pi/mcp.json", format!(r#"{{"mcpServers": {{"prod": {entry}}}}}"#));
        let listed = home.run(&["mcp", "list"]).stdout;
        assert!(listed.contains("prod: disabled") && listed.contains("docs: connected"), "{entry}: {listed}");
    }
}

#[test]
fn headers_and_a_providers_key_are_sent() {
    let (home, (server, url)) = (Home::new().with_env("TEAM", "blue"), remote(answer));
    configure(
        &home,
        json!({ "a": { "url": url, "headers": { "X-Team": "${TEAM}" }, "auth": { "provider": "mock" } } }),
    );
    assert!(home.run(&["mcp", "list"]).success().starts_with("a: connected, 3 tools"));
    let headers = server.request(0).headers;
    assert_eq!((&*headers["x-team"], &*headers["authorization"]), ("blue", "Bearer mock-key"));
}

#[test]
fn adding_and_removing_keep_the_rest_of_the_file() {
    let home = Home::new();
    home.write(USER_FILE, r#"{ "future": 1 }"#);
    home.run(&["mcp", "add", "files", "--env", "A=b=c", "--exposure", "direct", "--", "npx", "-y", "server"]).success();
    home.run(&["mcp", "add", "docs", "--url", "https://docs.test/mcp", "--bearer-token-env-var", "KEY"]).success();
    let files = json!({ "command": "npx", "args": ["-y", "server"], "env": { "A": "b=c" }, "exposure": "direct" });
    let docs = json!({ "url": "https://docs.test/mcp", "headers": { "Authorization": "Bearer ${KEY}" } });
    assert_eq!(home.read_json(USER_FILE), json!({ "future": 1, "mcpServers": { "files": files, "docs": docs } }));

    assert!(home.run(&["mcp", "add", "bad name", "--", "x"]).failure().contains("Nothing was added"));
    assert!(home.run(&["mcp", "add", "x", "--header", "A=b", "--", "x"]).failure().contains("cannot be used with"));
    assert!(home.run(&["mcp", "remove", "-l", "docs"]).failure().contains("has no server"));
    home.run(&["mcp", "remove", "docs"]).success();
    assert_eq!(home.read_json(USER_FILE), json!({ "future": 1, "mcpServers": { "files": files } }));

    home.write(USER_FILE, "{ broken");
    assert!(home.run(&["mcp", "add", "x", "--", "x"]).failure().contains("mcp.json:1:"));
    assert_eq!(home.read(USER_FILE), "{ broken");
}

#[test]
fn a_reload_keeps_unchanged_servers_and_the_command_switches_them() {
    let home = Home::new();
    configure(&home, json!({ "sh": local(&home) }));
    let mut terminal = home.terminal(&[]);
    terminal.wait_for("mock-model");
    for (line, answer) in [("/mcp list", "sh: connected"), ("/reload", "Reloaded"), ("/mcp disable sh", "sh: disabled")]
    {
        terminal.submit(line);
        terminal.wait_for(answer);
    }
    assert_eq!(home.read_json(USER_FILE)["mcpServers"]["sh"]["enabled"], false);
    let [first] = home.pids()[..] else { panic!("it started again") };
    wait_until("the server has ended", || !is_running(first));
    terminal.submit("/mcp enable shh");
    terminal.wait_for("Did you mean \"sh\"?");
    terminal.submit("/mcp enable sh");
    wait_until("the server has started again", || home.pids().len() == 2);
}

#[test]
fn the_menu_shows_a_server_and_changes_its_exposure() {
    let home = Home::new();
    configure(&home, json!({ "sh": local(&home) }));
    let mut terminal = home.terminal(&[]);
    terminal.wait_for("mock-model");
    terminal.submit("/mcp list");
    terminal.wait_for("sh: connected, 4 tools (deferred, global)");
    terminal.submit("/mcp");
    terminal.wait_for("enter choose");
    terminal.send("\r");
    terminal.wait_until("the actions can be chosen", |it| {
        it.text().contains("Reconnect") && it.text().contains("enter choose")
    });
    terminal.send("\x1b[B\r");
    terminal.wait_for("(direct, global)");
    assert_eq!(home.read_json(USER_FILE)["mcpServers"]["sh"]["exposure"], "direct");
}
