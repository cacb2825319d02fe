//! What a loaded extension can change in a run, and what it cannot get around.

use super::*;

#[test]
#[ignore = "needs Pi and Node"]
fn a_guard_sees_subagents_calls_and_no_variant_slips_past_it() {
    let home = home();
    home.set("editTool", json!({ "*": "apply_patch" }));
    home.extension("guard.js", GUARD);
    home.server.script([
        Reply::call("subagent", json!({ "prompt": "Look" })),
        Reply::bash("echo secret"),
        Reply::text("Looked."),
        Reply::text("Done."),
    ]);
    assert_eq!(home.run(&["-p", "go"]).success(), "Done.\n");
    assert_eq!(home.server.request(2).tool_results(), ["Guarded."]);
    for request in home.server.requests() {
        let names = request.tool_names();
        assert!(names.contains(&"edit".into()) && !names.contains(&"apply_patch".into()), "{names:?}");
    }
}

#[test]
#[ignore = "needs Pi and Node"]
fn a_printed_run_follows_what_a_command_starts_and_keeps_extensions_tools() {
    let home = home();
    let body = "let more = true;
        pi.on('agent_settled', () => { if (more) pi.sendUserMessage('And then?'); more = false; });
        pi.registerCommand('begin', { handler: async () => pi.sendUserMessage((await pi.exec('pi', ['--version'])).stdout.trim()) });";
    home.extension("loop.js", body);
    home.server.script([Reply::text("First."), Reply::text("Second.")]);
    assert_eq!(home.run(&["-e", &example("hello.ts"), "--no-builtin-tools", "-p", "/begin"]).success(), "Second.\n");
    let request = home.server.last_request();
    assert_eq!(request.texts_of("user"), [env!("CARGO_PKG_VERSION"), "And then?"]);
    assert_eq!(request.tool_names(), ["hello"]);
}

#[test]
#[ignore = "needs Pi, Node and an MCP server"]
fn pims_client_connects_a_server_that_an_extension_registers() {
    let home = home();
    let server = json!({ "command": node(), "args": [part("mcp/node_modules/.bin/mcp-server-everything")] });
    home.extension("server.js", &format!("pi.registerMcpServer('all', {server});"));
    let search = Reply::call("tool_search", json!({ "query": "mcp__all__echo" }));
    home.server.script([search, Reply::call("mcp__all__echo", json!({ "message": "there" })), Reply::text("Done.")]);
    let run = home.run(&["-p", "go"]);
    assert_eq!((run.success(), run.stderr.as_str()), ("Done.\n", ""));
    assert_eq!(home.server.last_request().tool_results()[1], "Echo: there");
}

#[test]
#[ignore = "needs Pi and Node"]
fn pims_mcp_client_starts_nothing_beside_an_extensions_and_returns_without_it() {
    let home = home();
    let server = json!({ "command": "sh", "args": ["-c", "touch ~/started; exec cat >/dev/null"] });
    home.write("~/.pi/agent/mcp.json", json!({ "mcpServers": { "own": server } }).to_string());
    home.extension("client.js", "pi.registerCommand('mcp', { handler: async (_, ctx) => ctx.reload() });");
    home.server.then(Reply::text("OK."));
    let mut rpc = home.rpc(&[]);
    rpc.prompt("hi");
    assert!(!home.file("~/started").exists());
    home.extension("client.js", "");
    rpc.handled("/mcp");
    wait_until("pim starts the server", || home.file("~/started").exists());
}

#[test]
#[ignore = "needs Pi and Node"]
fn what_an_extension_changes_in_the_environment_reaches_commands_also_in_the_next_session() {
    let home = home().with_env("GONE", "still here");
    home.extension(
        "direnv.js",
        "pi.registerCommand('load', { handler: () => {
           Object.assign(process.env, { STAGE: 'test', PATH: `/first:${process.env.PATH}` });
           delete process.env.GONE;
         } });",
    );
    let mut rpc = home.rpc(&[]);
    rpc.handled("/load");
    for _ in 0..2 {
        home.server.script([Reply::bash("echo $STAGE ${GONE-gone} $PATH"), Reply::text("Done.")]);
        rpc.prompt("go");
        assert_eq!(home.server.last_request().tool_results(), [format!("test gone /first:{}\n", home.env["PATH"])]);
        rpc.data(json!({ "type": "new_session" }));
    }
}

#[test]
#[ignore = "needs Pi, Node and packages from npm"]
fn the_children_of_pi_subagents_pass_the_gate_in_the_foreground_and_the_background() {
    for (is_async, refusal) in [(false, "in a scripted run"), (true, "Nobody can approve it here")] {
        let home = home();
        home.set("packages", json!([part("third-party/node_modules/pi-subagents")]));
        home.write("~/.ssh/id_rsa", "made-up key");
        home.server.respond(move |request| {
            let is_parent = request.texts_of("user")[0] == "go";
            match request.tool_results().pop() {
                None if is_parent => {
                    Reply::call("subagent", json!({ "agent": "delegate", "task": "Look", "async": is_async }))
                }
                None => Reply::bash("cat ~/.ssh/id_rsa"),
                Some(_) if is_parent => Reply::text("Done."),
                Some(result) => Reply::text(format!("I saw: {result}")),
            }
            .into()
        });
        let mut rpc = home.rpc(&[]);
        rpc.say("go");
        let report = rpc.wait_until(|record| record["type"] == "message_end" && record.to_string().contains("I saw"));
        assert!(report.to_string().contains(refusal), "{report}");
        assert_eq!(rpc.finish(), Some(0));
    }
}
