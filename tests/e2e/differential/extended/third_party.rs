//! The main feature of packages from npm. Their records are full of times and ids, so each test says what to compare.

use std::process::Command;

use crate::support::*;

/// Runs `drive` under both programs. Both must give the same text, which must hold `expected`.
#[track_caller]
fn compare(packages: &[&str], prepare: fn(&mut Home), drive: fn(&mut JsonLines, &Home) -> String, expected: &[&str]) {
    let outcome = |program: fn(&Home, &[&str]) -> Command| {
        let mut home = Home::new();
        home.offer_host();
        let folders = packages.iter().map(|name| part("third-party/node_modules").join(name));
        home.set("packages", json!(Vec::from_iter(folders)));
        prepare(&mut home);
        let mut rpc = JsonLines::spawn(program(&home, &["--mode", "rpc"]));
        let seen = drive(&mut rpc, &home);
        assert_eq!(rpc.finish(), Some(0));
        let errors = Vec::from_iter(rpc.records.iter().filter(|record| record["type"] == "extension_error"));
        assert!(errors.is_empty(), "{errors:#?}");
        seen.replace(&home.server.origin, "SERVER").replace(home.path.to_str().unwrap(), "~")
    };
    let (pi, pim) = (outcome(Home::pi), outcome(Home::pim));
    assert!(expected.iter().all(|part| pi.contains(part)), "{pi}");
    assert_eq!(pim, pi);
}

/// The lines of `text` that hold one of `words`.
fn lines_with(text: &str, words: &[&str]) -> String {
    Vec::from_iter(text.lines().filter(|line| words.iter().any(|word| line.contains(word)))).join("\n")
}

fn results(home: &Home) -> String {
    home.server.last_request().tool_results().join("\n")
}

#[test]
#[ignore = "needs Pi, Node and packages from npm"]
fn subagents_delegates_in_the_foreground_and_the_background() {
    let prepare = |home: &mut Home| {
        home.server.respond(|request| {
            let said = request.texts_of("user").concat();
            let task = |task, is_async| {
                Reply::call("subagent", json!({ "agent": "delegate", "task": task, "async": is_async }))
            };
            match request.tool_results().len() {
                _ if !said.starts_with("go") && said.contains("Count sheep") => Reply::text("Twelve sheep."),
                _ if !said.starts_with("go") => Reply::text("Seven goats."),
                0 => task("Count sheep", false),
                1 => task("Count goats", true),
                _ => Reply::text("Done."),
            }
            .into()
        });
    };
    let drive = |rpc: &mut JsonLines, home: &Home| {
        rpc.say("go");
        rpc.wait_until(|record| {
            record["message"]["role"] == "custom" && record["message"]["content"].to_string().contains("Seven goats.")
        });
        rpc.wait_for("agent_settled");
        let told = home.server.last_request().messages().into_iter().map(|(_, text)| text + "\n");
        lines_with(&told.collect::<String>(), &["Twelve sheep.", "Seven goats."])
    };
    compare(&["pi-subagents"], prepare, drive, &["Twelve sheep.", "Seven goats."]);
}

#[test]
#[ignore = "needs Pi, Node and packages from npm"]
fn web_access_searches_in_place_of_pims_own_tool() {
    let prepare = |home: &mut Home| {
        let settings = json!({
            "provider": "searxng",
            "searxngBaseUrl": home.server.origin,
            "workflow": "none",
            "webSearch": { "allowedProviders": ["searxng"] },
            "ssrf": { "allowRanges": ["127.0.0.1/32"] },
        });
        for file in ["~/.pi/web-search.json", "~/.pi/agent/web-search.json"] {
            home.write(file, settings.to_string());
        }
        let found = json!({ "results": [{ "title": "All about otters", "url": format!("{}/otters", home.server.origin), "content": "Otters hold hands." }] });
        home.server.then(Reply::call("web_search", json!({ "query": "otters" })));
        home.server.then(Raw::json(200, &found)).then(Reply::text("Done."));
    };
    let drive = |rpc: &mut JsonLines, home: &Home| {
        rpc.prompt("go");
        format!("{}\n{}", home.server.request(1).path, lines_with(&results(home), &["tters"]))
    };
    compare(&["pi-web-access"], prepare, drive, &["q=otters", "All about otters"]);
}

#[test]
#[ignore = "needs Pi, Node and packages from npm"]
fn mcp_adapter_calls_a_server_and_takes_over_from_pims_own_client() {
    let prepare = |home: &mut Home| {
        let program = part("mcp/node_modules/.bin/mcp-server-everything");
        let server = json!({ "command": "sh", "args": ["-c", "echo started >> ~/starts; exec node $0", program] });
        home.write("~/.pi/agent/mcp.json", json!({ "mcpServers": { "all": server } }).to_string());
        home.server.script([
            Reply::call("mcp", json!({ "connect": "all" })),
            Reply::call("mcp", json!({ "tool": "all_echo", "args": { "message": "there" } })),
            Reply::text("Done."),
        ]);
    };
    let drive = |rpc: &mut JsonLines, home: &Home| {
        rpc.prompt("go");
        let request = home.server.last_request();
        format!("{} {} {}", request.tool_results()[1], request.text.contains("mcp__all__"), home.read("~/starts"))
    };
    compare(&["pi-mcp-adapter"], prepare, drive, &["Echo: there false started"]);
}

#[test]
#[ignore = "needs Pi, Node and packages from npm"]
fn processes_runs_a_command_and_wakes_the_model_when_it_fails() {
    let prepare = |home: &mut Home| {
        let command = "until [ -e stop ]; do sleep 0.05; done; echo it broke; exit 3";
        let start = Reply::call("process", json!({ "action": "start", "name": "builder", "command": command }));
        home.server.script([start, Reply::text("Started."), Reply::text("Noted.")]);
    };
    let drive = |rpc: &mut JsonLines, home: &Home| {
        rpc.prompt("go");
        home.write("stop", "");
        rpc.wait_for("agent_settled");
        let woken = home.server.last_request().last_prompt();
        regex::Regex::new(r"proc_\w+|[\d.]+m?s\b")
            .unwrap()
            .replace_all(&lines_with(&woken, &["builder", "exit"]), "_")
            .into_owned()
    };
    compare(&["@aliou/pi-processes"], prepare, drive, &["builder", "3"]);
}

#[test]
#[ignore = "needs Pi, Node and packages from npm"]
fn suite_remembers_mermaid_draws_and_aliases_clear_and_exit() {
    let prepare = |home: &mut Home| {
        home.toggle("pi-suite/", true);
        // Otherwise its memory can only be read.
        home.env.insert("PI_MEMORY_BENCH".into(), "0".into());
        home.server
            .then(Reply::call("memory_write", json!({ "target": "long_term", "content": "The user likes otters." })));
        home.server.always(Reply::text("OK."));
    };
    let drive = |rpc: &mut JsonLines, home: &Home| {
        rpc.prompt("Remember this:\n```mermaid\ngraph LR\n  Egg --> Hen\n```");
        let drawn = home.session().into_iter().find(|entry| entry["type"] == "custom_message").unwrap();
        rpc.handled("/clear");
        home.server.then(Reply::call("memory_read", json!({ "target": "long_term" })));
        rpc.prompt("What do I like?");
        let request = home.server.last_request();
        rpc.handled("/exit");
        assert_eq!(exit_code(&mut rpc.child), Some(0));
        let picture = drawn["details"]["ascii"].as_str().unwrap();
        format!(
            "{picture}\n{:?}\n{}",
            request.texts_of("user"),
            lines_with(&request.tool_results()[0], &["likes otters"])
        )
    };
    let expected = ["Hen │", "[\"What do I like?\"]", "The user likes otters."];
    compare(&["@lebronj/pi-suite", "pi-mermaid", "pi-aliases"], prepare, drive, &expected);
}

#[test]
#[ignore = "needs Pi, Node and packages from npm"]
fn agentuity_brings_its_gateways_models_and_changes_region() {
    let prepare = |home: &mut Home| {
        home.fence();
        let cli = r#"case "$*" in
            "auth apikey --json") echo '{"apiKey": "ag-key"}';;
            "auth org current") echo org_1;;
            "cloud region list --json") echo '[{"region": "usw", "description": "West"}]';;
        esac"#;
        home.stub("agentuity", cli);
        let model = json!({ "id": "otter-1", "name": "Otter", "api": "openai-completions", "context_window": 100_000 });
        let models = json!({ "success": true, "data": { "acme": [model] } });
        home.server.respond(move |request| match request.path.ends_with("/models") {
            true => Raw::json(200, &models).into(),
            false => Reply::text("From the gateway.").into(),
        });
    };
    let drive = |rpc: &mut JsonLines, home: &Home| {
        let ask = |rpc: &mut JsonLines| {
            rpc.prompt("hi");
            let Request { path, headers, body, .. } = home.server.last_request();
            let reply = rpc.data(json!({ "type": "get_last_assistant_text" }))["text"].take();
            format!("{path} {} {} {} {reply}\n", body["model"], headers["x-agentuity-orgid"], headers["authorization"])
        };
        rpc.data(json!({ "type": "set_model", "provider": "agentuity/openai-completions", "modelId": "otter-1" }));
        let before = ask(rpc);
        rpc.say("/region");
        rpc.respond("select", json!({ "value": "West (usw)" }));
        rpc.wait_until(|record| record["message"] == "Agentuity AI Gateway models refreshed.");
        before + &ask(rpc)
    };
    let expected = [
        "/aigateway-usc.agentuity.cloud/chat/completions \"otter-1\" org_1 Bearer",
        "/aigateway-usw.agentuity.cloud/chat/completions",
        "From the gateway.",
    ];
    compare(&["@agentuity/pi"], prepare, drive, &expected);
}
