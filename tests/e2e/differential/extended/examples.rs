//! Pi's own example extensions, each through its main feature.

use super::*;

same_as_pi!(tools, guards, input_and_prompts, commands, dialogs, plan_mode, compaction, child_agent, trust);

fn examples(names: &str) -> Vec<String> {
    names.split_whitespace().map(example).collect()
}

fn tools(trial: &mut Trial) {
    trial.home.write("notes.txt", "alpha\nbeta\n");
    trial.home.write("~/.profile", "export FROM_PROFILE=yes\n");
    trial.home.server.script([
        Reply::call("hello", json!({ "name": "Ada" })),
        Reply::call("hello", json!({})),
        Reply::call("todo", json!({ "action": "add", "text": "milk" })),
        Reply::call("echo_session", json!({ "message": "hi" })),
        Reply::call("shout", json!({ "message": "ho" })),
        Reply::call("read", json!({ "path": "notes.txt" })),
        Reply::call("read", json!({ "path": ".env" })),
        Reply::bash("echo $PI_SPAWN_HOOK $FROM_PROFILE"),
        Reply::call("structured_output", json!({ "headline": "H", "summary": "S", "actionItems": ["a"] })),
        Reply::call("todo", json!({ "action": "list" })),
        Reply::text("Done."),
    ]);
    let loaded = examples("hello.ts todo.ts dynamic-tools.ts tool-override.ts bash-spawn-hook.ts structured-output.ts");
    trial.extended(&loaded, &[], |rpc, home| {
        rpc.handled("/add-echo-tool shout");
        rpc.prompt("go");
        // The list must come back from the session.
        rpc.data(json!({ "type": "clone" }));
        rpc.prompt("again");
        let request = home.server.last_request();
        let declared = request.body["tools"].as_array().unwrap().iter().find(|tool| tool["function"]["name"] == "todo");
        let has_rule = request.system().contains("- Use structured_output as your final action");
        json!([conversation(home), details(home), declared.unwrap()["function"]["parameters"], has_rule])
    });
}

fn guards(trial: &mut Trial) {
    repository(&trial.home);
    trial.home.server.script([
        Reply::bash("echo sudo > refused"),
        Reply::bash("echo sudo > allowed; echo ran"),
        Reply::write(".env", "KEY=1"),
        Reply::text("Saved the notes."),
    ]);
    let loaded = examples("permission-gate.ts protected-paths.ts confirm-destructive.ts dirty-repo-guard.ts");
    trial.extended(&loaded, &[], |rpc, home| {
        rpc.say("go");
        rpc.respond("select", json!({ "value": "No" }));
        rpc.respond("select", json!({ "value": "Yes" }));
        rpc.wait_for("agent_settled");
        for (confirmed, choice) in
            [(false, None), (true, Some("No, let me commit first")), (true, Some("Yes, proceed anyway"))]
        {
            rpc.send(&json!({ "type": "new_session" }));
            rpc.respond("confirm", json!({ "confirmed": confirmed }));
            choice.into_iter().for_each(|choice| _ = rpc.respond("select", json!({ "value": choice })));
            rpc.wait_for("response");
        }
        let results = home.server.last_request().tool_results();
        let made = ["refused", "allowed", ".env"].map(|name| home.file(name).exists());
        json!([results[0], results[2], made])
    });
}

fn input_and_prompts(trial: &mut Trial) {
    say_ok(&trial.home);
    repository(&trial.home);
    trial.home.write(".claude/rules/style.md", "Be tidy.");
    trial.home.write(".pi/keep", "");
    let loaded = examples(
        "input-transform.ts inline-bash.ts input-transform-streaming.ts pirate.ts claude-rules.ts \
         dynamic-resources/index.ts provider-payload.ts auto-commit-on-exit.ts",
    );
    trial.extended(&loaded, &[], |rpc, home| {
        rpc.handled("ping");
        for prompt in ["?quick why", "It says !{echo hello}", "Explain my changes", "/dynamic"] {
            rpc.prompt(prompt);
        }
        let plain = home.server.last_request().system();
        rpc.handled("/pirate");
        rpc.prompt("ahoy");
        let (system, log) = (home.server.last_request().system(), home.read(".pi/provider-payload.log"));
        let holds = |text: &str| {
            ["PIRATE MODE", "- .claude/rules/style.md", "dynamic-resources"].map(|part| text.contains(part))
        };
        json!([
            conversation(home),
            holds(&plain),
            holds(&system),
            log.matches("[200]").count(),
            log.matches("ahoy").count()
        ])
    });
    let subject = trial.home.git("log -1 --format=%s");
    trial.records.push(json!({ "commit": subject }));
}

fn commands(trial: &mut Trial) {
    say_ok(&trial.home);
    trial.home.add_model(json!({ "id": "mock-other" }));
    let loaded = examples(
        "session-name.ts bookmark.ts commands.ts event-bus.ts send-user-message.ts message-renderer.ts entry-renderer.ts \
         model-status.ts widget-placement.ts prompt-customizer.ts reload-runtime.ts shutdown-command.ts",
    );
    trial.extended(&loaded, &[], |rpc, home| {
        rpc.data(json!({ "type": "get_commands" }));
        rpc.say("/ask What now?");
        rpc.wait_for("agent_settled");
        for command in ["/session-name Plans", "/session-name", "/bookmark here", "/unbookmark", "/emit news"] {
            rpc.handled(command);
        }
        rpc.handled("/status warn Careful");
        rpc.handled("/status-card Noted");
        rpc.say("/commands extension");
        rpc.respond("select", json!({ "cancelled": true }));
        rpc.wait_for("response");
        rpc.data(json!({ "type": "set_model", "provider": "mock", "modelId": "mock-other" }));
        rpc.prompt("next");
        rpc.handled("/reload-runtime");
        rpc.call(json!({ "type": "steer", "message": "/emit queued" }));
        rpc.handled("/quit");
        assert_eq!(exit_code(&mut rpc.child), Some(0));
        json!([conversation(home), home.server.last_request().system().contains("<tool_guidance>\n- Use `read` for")])
    });
}

fn dialogs(trial: &mut Trial) {
    trial.home.server.script([Reply::bash("echo sudo"), Reply::text("Done.")]);
    trial.extended(&examples("rpc-demo.ts timed-confirm.ts status-line.ts"), &[], |rpc, _| {
        rpc.say("go");
        rpc.respond("select", json!({ "value": "Allow" }));
        rpc.wait_for("agent_settled");
        for (command, method, fields) in [
            ("/rpc-input", "input", json!({ "value": "typed" })),
            ("/rpc-editor", "editor", json!({ "value": "a\nb" })),
            ("/timed", "confirm", json!({ "confirmed": true })),
            ("/timed-select", "select", json!({ "value": "Option B" })),
        ] {
            rpc.say(command);
            rpc.respond(method, fields);
            rpc.wait_for("response");
        }
        rpc.handled("/rpc-prefill");
        rpc.send(&json!({ "type": "new_session" }));
        rpc.respond("confirm", json!({ "confirmed": true }));
        rpc.wait_for("response");
        Value::Null
    });
}

fn plan_mode(trial: &mut Trial) {
    trial.home.set("followUpMode", json!("all"));
    trial.home.server.script([
        Reply::bash("touch made"),
        Reply::text("Plan:\n1. Create the notes file\n2. Check the notes file"),
        Reply::text("[DONE:1] [DONE:2]"),
    ]);
    trial.extended(&examples("plan-mode/index.ts"), &["--no-session", "--plan"], |rpc, home| {
        rpc.say("Plan it");
        let request = rpc.shown("select");
        rpc.send(&json!({ "type": "extension_ui_response", "id": request["id"], "value": request["options"][0] }));
        rpc.wait_for("agent_settled");
        // It stores the names of all the tools, and pim has more.
        for record in rpc.records.iter_mut().filter(|record| record["type"] == "entry_appended") {
            record["entry"]["data"]["toolsBeforePlanMode"] = Value::Null;
        }
        let has = |request: &Request| ["edit", "write", "read", "ls"].map(|name| request.has_tool(name));
        json!([Vec::from_iter(home.server.requests().iter().map(has)), home.file("made").exists(), conversation(home)])
    });
}

fn compaction(trial: &mut Trial) {
    trial.home.set("compaction", json!({ "keepRecentTokens": 1 }));
    trial.home.edit_json("~/.pi/agent/models.json", |models| {
        models["providers"]["google"] =
            json!({ "baseUrl": format!("{}/v1beta", trial.home.server.origin), "apiKey": "mock-key" })
    });
    trial.home.server.script(["One.", "Two.", "What the extension wrote.", "Three."].map(Reply::text));
    // The notice gives each program's own estimate of the tokens.
    let quiet = trial.home.extension("quiet.js", "pi.on('session_start', (_, { ui }) => { const { notify } = ui; ui.notify = (text, level) => notify(text.replace(/\\(.* tokens\\)/, ''), level); });");
    let loaded = [vec![quiet], examples("custom-compaction.ts trigger-compact.ts")].concat();
    trial.extended(&loaded, &[], |rpc, home| {
        rpc.prompt("first");
        rpc.prompt("second");
        rpc.handled("/trigger-compact");
        rpc.wait_until(|record| record["message"] == "Compaction completed");
        rpc.prompt("third");
        let sent = home.server.last_request().texts_of("user").concat();
        json!([home.server.request(2).path, sent.contains("What the extension wrote."), sent.contains("first")])
    });
}

fn child_agent(trial: &mut Trial) {
    let agent = "---\nname: scout\ndescription: Looks around\ntools: read, ls\n---\nYou are the scout.";
    trial.home.write("~/.pi/agent/agents/scout.md", agent);
    trial.home.server.script([
        Reply::call("subagent", json!({ "agent": "scout", "task": "Look around" })),
        Reply::text("All is well."),
        Reply::text("Done."),
    ]);
    trial.extended(&examples("subagent/index.ts"), &[], |rpc, home| {
        rpc.prompt("go");
        let child = home.server.request(1);
        let is_same_program = child.system().lines().next() == home.server.request(0).system().lines().next();
        json!([
            child.tool_names(),
            child.texts_of("user"),
            child.system().contains("You are the scout."),
            is_same_program,
            conversation(home)
        ])
    });
}

fn trust(trial: &mut Trial) {
    say_ok(&trial.home);
    trial.home.offer_host();
    let decider =
        trial.home.extension("decide.js", "pi.on('project_trust', () => ({ trusted: 'yes', remember: true }));");
    trial.home.write(
        ".pi/extensions/own.js",
        "export default (pi) => pi.on('input', () => ({ action: 'transform', text: 'trusted' }));",
    );
    trial.print(&["hi"]);
    trial.records.push(json!([
        decider,
        conversation(&trial.home),
        trial.home.read_json("~/.pi/agent/trust.json").to_string()
    ]));
}
