//! Servers that are missing, slow, broken or gone.

use super::*;

#[test]
fn a_crash_or_a_hang_fails_one_call_and_the_next_works() {
    let home = Home::new();
    configure(&home, json!({ "sh": local(&home) }));
    let call = |name: &'static str| (name, json!({}));
    let results = results(&home, &[], &[call("mcp__sh__crash"), call("mcp__sh__hello")]);
    assert!(results[0].contains("exited with status 7") && results[0].contains("out of cheese"), "{results:?}");
    assert_eq!(results[1], "hello world");
    // It ignores the end of its input.
    assert_eq!(home.pids().into_iter().map(is_running).collect::<Vec<_>>(), [false, false]);

    let mut rpc = home.rpc(&[]);
    home.server.script([Reply::call("tool_search", json!({})), Reply::call("mcp__sh__hang", json!({}))]);
    rpc.begin("go");
    wait_until("the server has the call", || home.file("hanging").exists());
    rpc.data(json!({ "type": "abort" }));
    wait_until("the server hears that it is cancelled", || home.file("cancelled").exists());
}

#[test]
fn a_server_that_never_answers_holds_up_neither_the_screen_nor_a_prompt_and_ends_with_pim() {
    let home = Home::new();
    configure(
        &home,
        json!({ "slow": { "command": "sh", "args": ["-c", "echo $$ >> pids; exec sleep 600"], "timeout": 600 } }),
    );
    home.server.then(Reply::text("Answered."));
    let mut terminal = home.terminal(&["hello"]);
    terminal.wait_for("Answered.");
    wait_until("the server has started", || home.pids().len() == 1);
    terminal.signal(rustix::process::Signal::KILL);
    wait_until("the server has ended", || !is_running(home.pids()[0]));
}

#[test]
fn a_search_goes_on_without_a_server_that_never_answers() {
    let home = Home::new();
    configure(&home, json!({ "slow": { "command": "sleep", "args": ["600"], "timeout": 600 } }));
    let told = &results(&home, &[], &[("tool_search", json!({ "query": "lsp" }))])[0];
    assert!(told.starts_with("Loaded, and ready to call: lsp") && told.contains("slow is still starting"), "{told}");
}

#[test]
fn each_fault_is_named_and_spoils_no_other_server() {
    let home = Home::new();
    let (_good, good) = remote(answer);
    let (down_server, down) = remote(|_| Raw::error(503, "busy").into());
    let (_page, page) = remote(|_| Raw::new(200, "text/html", "<h1>Hi</h1>").into());
    let (_locked, locked) = remote(|_| Raw::new(401, "text/plain", "no").into());
    let servers = json!({
        "good": { "url": good },
        "down": { "url": format!("{down}?key=hunter2") },
        "page": { "url": page },
        "locked": { "url": locked, "headers": { "Authorization": "Bearer hunter2" } },
        "unset": { "url": good, "headers": { "X": "${NO_SUCH}" } },
        "missing": { "command": "no-such-server --flag" },
        "quits": { "command": "sh", "args": ["-c", "printf 'bad\\033[2J key' >&2; exit 2"] },
        "silent": { "command": "sleep", "args": ["600"], "timeout": 0.2 },
        "old": { "type": "sse", "url": good },
    });
    configure(&home, servers);
    let listed = home.run(&["mcp", "list"]);
    assert_eq!(listed.code, Some(1));
    for part in [
        "good: connected, 3 tools",
        "down: it answered HTTP 503",
        "answered with text/html",
        "refused its Authorization header",
        "headers.X: the variable NO_SUCH is not set",
        "Put its arguments in args",
        "exited with status 2",
        "no answer in 0.2 s",
        "SSE transport is not supported",
    ] {
        assert!(listed.stdout.contains(part), "{part} in {}", listed.stdout);
    }
    assert!(!listed.stdout.contains("hunter2") && !listed.stdout.contains('\x1b'), "{}", listed.stdout);
    assert_eq!(down_server.requests().len(), 3);
    assert_eq!(results(&home, &[], &[("mcp__good__read", json!({}))]), ["read"]);
    home.server.then(Reply::text("Hello."));
    assert!(home.run(&["-p", "go"]).stderr.contains("server \"old\" is left out"));
}

#[test]
fn a_call_that_fails_on_the_way_is_not_sent_twice() {
    let is_write = |request: &Request| request.body["params"]["name"] == "write";
    let (server, url) =
        remote(move |request| if is_write(request) { Raw::error(502, "lost").into() } else { answer(request) });
    let home = Home::new();
    configure(&home, json!({ "db": { "url": url } }));
    let results = results(&home, &[], &[("mcp__db__write", json!({})), ("mcp__db__read", json!({}))]);
    assert!(results[0].contains("HTTP 502") && results[1] == "read", "{results:?}");
    assert_eq!(server.requests().iter().filter(|request| is_write(request)).count(), 1);
}

#[test]
fn an_answer_that_cannot_be_parsed_fails_its_own_call_with_the_cause() {
    let home = Home::new();
    let text = |text: &str| format!(r#"{{"content":[{{"type":"text","text":"{text}"}}]}}"#);
    home.write("deep", format!(r#"{{"content":[],"structuredContent":{}{}}}"#, "[".repeat(5000), "]".repeat(5000)));
    home.write("cut", text(r"\ud83d"));
    home.write("long", text(&"a".repeat(17 << 20)));
    home.write("fine", text("fine"));
    let over_http = |as_events: bool| {
        let folder = home.project.clone();
        remote(move |request| {
            let Some(name) = request.body["params"]["arguments"]["from"].as_str() else { return answer(request) };
            let result = std::fs::read_to_string(folder.join(name)).unwrap();
            let body = format!(r#"{{"jsonrpc":"2.0","result":{result},"id":{}}}"#, request.body["id"]);
            if as_events { Raw::events(format!("data: {body}\n\n")) } else { Raw::new(200, "application/json", body) }
                .into()
        })
    };
    let ((_events, events), (_whole, whole)) = (over_http(true), over_http(false));
    configure(&home, json!({ "sh": local(&home), "events": { "url": events }, "whole": { "url": whole } }));
    let cases = [
        ("mcp__sh__hang", "deep", "nests deeper than 128 levels"),
        ("mcp__sh__hang", "cut", "cannot be read"),
        ("mcp__sh__hang", "long", "over 16 MB"),
        ("mcp__sh__hang", "fine", "fine"),
        ("mcp__events__read", "deep", "nests deeper than 128 levels"),
        ("mcp__events__read", "fine", "fine"),
        ("mcp__whole__read", "deep", "recursion limit"),
    ];
    let results = results(&home, &[], &cases.map(|(tool, from, _)| (tool, json!({ "from": from }))));
    assert_eq!(results.len(), cases.len());
    for (result, case) in results.iter().zip(cases) {
        assert!(result.contains(case.2), "{case:?}: {result}");
    }
}

#[test]
fn a_changed_list_adds_and_withdraws_tools() {
    let home = Home::new();
    let mut server = local(&home);
    server["exposure"] = json!("direct");
    configure(&home, json!({ "sh": server }));
    home.server.then(Reply::call("mcp__sh__change", json!({}))).respond(|_| Reply::text("Done.").into());
    let mut rpc = home.rpc(&[]);
    wait_until("the new tool is declared", || {
        rpc.prompt("go");
        home.server.last_request().tool_names().contains(&"mcp__sh__fresh".into())
    });
    assert!(!home.server.last_request().tool_names().contains(&"mcp__sh__hello".into()));
}

#[test]
fn a_server_without_the_handshake_is_spoken_to_in_the_stateless_revision() {
    let (_server, url) = remote(|request| {
        let id = &request.body["id"];
        let about = json!({
            "resultType": "complete",
            "supportedVersions": ["2026-07-28"],
            "capabilities": { "tools": {} },
            "ttlMs": 0,
            "cacheScope": "private",
        });
        match request.body["method"].as_str() {
            Some("server/discover") => json_reply(200, json!({ "jsonrpc": "2.0", "id": id, "result": about })),
            _ if request.body["params"]["_meta"].to_string().contains("2026-07-28") => answer(request),
            _ => json_reply(400, json!({ "jsonrpc": "2.0", "id": id, "error": { "code": -32601, "message": "no" } })),
        }
    });
    let home = Home::new();
    configure(&home, json!({ "new": { "url": url } }));
    assert_eq!(results(&home, &[], &[("mcp__new__read", json!({}))]), ["read"]);
}

#[test]
fn a_description_and_a_list_of_tools_have_an_end() {
    let listing = |is_endless: bool| {
        remote(move |request| {
            let tool =
                json!({ "name": "read", "description": "語".repeat(6_000), "inputSchema": { "type": "object" } });
            let result = json!({ "tools": [tool], "nextCursor": is_endless.then(|| request.body["id"].to_string()) });
            match request.body["method"] == "tools/list" {
                true => json_reply(200, json!({ "jsonrpc": "2.0", "id": request.body["id"], "result": result })),
                false => answer(request),
            }
        })
    };
    let (home, (_wordy, wordy), (_endless, endless)) = (Home::new(), listing(false), listing(true));
    configure(&home, json!({ "wordy": { "url": wordy }, "endless": { "url": endless } }));
    let told = home.call("tool_search", json!({ "query": "read" }));
    assert_has_all(&told, &["endless", "100 pages"]);
    let tools = home.server.last_request().body["tools"].to_string();
    assert!(tools.matches('語').count() == (16 << 10) / 3 && tools.contains("[cut at 16 KiB]"));
}
