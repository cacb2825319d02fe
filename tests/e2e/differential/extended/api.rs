//! The parts of the API that Pi's examples leave out.

use super::*;

same_as_pi!(events_in_order, changes_to_the_conversation, moves_between_sessions, errors);

fn notice(rpc: &mut JsonLines, command: &str) -> Value {
    rpc.say(command);
    let message = rpc.shown("notify")["message"].clone();
    rpc.wait_for("response");
    message
}

fn events_in_order(trial: &mut Trial) {
    let probe = trial.home.extension(
        "probe.js",
        r#"const seen = [];
        let replies = 0;
        const names = `session_start input before_agent_start agent_start turn_start context before_provider_headers
          after_provider_response message_start message_update message_end tool_execution_start tool_call tool_result
          tool_execution_end turn_end agent_end agent_before_settle agent_settled session_info_changed`.split(/\s+/);
        for (const name of names) pi.on(name, (event, ctx) => {
          if (event.message?.role === "system") return;
          // pim starts a reply when it sends the request, and Pi when the response begins.
          if (name === "message_start" && event.message.role === "assistant") return void replies++;
          const step = event.assistantMessageEvent;
          seen.push([name, event.message?.role, step?.type, step?.delta, event.turnIndex, event.toolName, event.source,
            event.reason, event.outcome, event.status, event.name, event.toolResults?.length, event.isError].join(" ").trim());
          if (name === "tool_call" || name === "agent_settled") seen.push(`idle ${ctx.isIdle()} ${ctx.model.id} ${!!ctx.signal}`);
        });
        pi.registerCommand("seen", { handler: async (_, ctx) => ctx.ui.notify([...seen, replies].join("|")) });"#,
    );
    trial.home.server.script([Reply::bash("true"), Reply::text("Done now.").chunked(5)]);
    trial.extended(&[probe], &[], |rpc, _| {
        rpc.prompt("go");
        rpc.data(json!({ "type": "set_session_name", "name": "Named" }));
        rpc.handled("/seen");
        Value::Null
    });
}

fn changes_to_the_conversation(trial: &mut Trial) {
    let probe = trial.home.extension(
        "probe.js",
        r#"const text = (text) => [{ type: "text", text }];
        pi.on("tool_call", ({ input }) => { if (input.command) input.command = input.command.replace("old", "new"); });
        pi.on("tool_result", ({ toolName, content, parentToolCallId }) =>
          toolName === "bash" ? { content: text(`${content[0].text.trim()} seen, nested: ${!!parentToolCallId}`) } : undefined);
        pi.on("context", ({ messages }) => ({ messages: [...messages, { role: "user", content: "added", timestamp: 1 }] }));
        pi.on("message_end", ({ message }) =>
          message.content[0]?.text === "Secret." ? { message: { ...message, content: text("Hidden.") } } : undefined);
        pi.on("before_provider_request", ({ payload }) => ({ ...payload, seed: 7 }));
        pi.on("before_provider_headers", ({ headers }) => { headers["x-probe"] = "yes"; });
        pi.on("before_agent_start", () => ({ message: { customType: "hint", content: "A hint.", display: false } }));
        let asked = false;
        pi.on("agent_before_settle", () => {
          if (!asked) pi.sendUserMessage("One more thing.", { deliverAs: "followUp" });
          asked = true;
        });
        pi.on("user_bash", ({ command }) => command === "remote"
          ? { operations: { exec: async (_, __, { onData }) => (onData(Buffer.from("from afar\n")), { exitCode: 3 }) } } : undefined);
        pi.registerTool({ name: "twice", label: "Twice", description: "Calls bash", parameters: { type: "object", properties: {} },
          execute: async (_, __, ___, ____, ctx) => ({ content: (await ctx.executeTool("bash", { command: "echo old" })).result.content }) });"#,
    );
    trial.home.server.script([
        Reply::bash("echo old"),
        Reply::call("twice", json!({})),
        Reply::text("Secret."),
        Reply::text("Done."),
    ]);
    trial.extended(&[probe], &[], |rpc, home| {
        rpc.data(json!({ "type": "bash", "command": "remote" }));
        rpc.prompt("go");
        // Only Pi tells its client of a tool's own calls.
        rpc.records.retain(|record| record["parentToolCallId"].is_null());
        let request = home.server.last_request();
        json!([request.messages()[2..], request.body["seed"], request.headers["x-probe"]])
    });
}

fn moves_between_sessions(trial: &mut Trial) {
    say_ok(&trial.home);
    let probe = trial.home.extension(
        "probe.js",
        r#"const log = (globalThis.log ??= []);
        const prompts = (ctx) => ctx.sessionManager.getBranch().filter((entry) => entry.message?.role === "user");
        for (const name of ["session_start", "session_shutdown", "session_before_fork", "session_before_switch", "session_tree"]) {
          pi.on(name, (event, ctx) => void log.push([name, event.reason, event.position, !!event.previousSessionFile,
            !!event.targetSessionFile, event.summaryEntry?.summary, prompts(ctx).length].join(" ")));
        }
        pi.on("session_before_tree", () => ({ summary: { summary: "Left behind." } }));
        const withSession = async (ctx) => { await ctx.sendUserMessage("carried over"); ctx.ui.notify("arrived"); };
        const commands = {
          back: (ctx) => ctx.navigateTree(prompts(ctx)[1].id, { summarize: true }),
          branch: (ctx) => ctx.fork(prompts(ctx)[0].id, { position: "at", withSession }),
          fresh: (ctx) => ctx.newSession({ setup: async (manager) => manager.appendCustomEntry("seed", { n: 1 }), withSession }),
          log: (ctx) => ctx.ui.notify(log.join("|")),
        };
        for (const [name, run] of Object.entries(commands)) pi.registerCommand(name, { handler: async (_, ctx) => void (await run(ctx)) });"#,
    );
    trial.extended(&[probe], &[], |rpc, home| {
        rpc.prompt("one");
        rpc.prompt("two");
        rpc.handled("/back");
        for command in ["/branch", "/fresh"] {
            rpc.say(command);
            rpc.shown("notify");
        }
        rpc.say("/log");
        let log = rpc.shown("notify");
        // Pi's client does not hear of what `setup` adds, and a command that switches is answered sooner by pim.
        rpc.finish();
        rpc.records.retain(|record| record["type"] != "entry_appended");
        json!([log["message"], conversation(home)])
    });
}

fn errors(trial: &mut Trial) {
    let probe = trial.home.extension(
        "probe.js",
        r#"pi.on("turn_start", () => { throw new Error("in a handler"); });
        pi.on("tool_call", ({ toolName }) => { if (toolName === "bash") throw new Error("in a guard"); });
        pi.registerCommand("fail", { handler: async () => { throw new Error("in a command"); } });
        pi.registerCommand("odd", { handler: async (_, ctx) => ctx.ui.notify("**not bold**\u2028\\ud83d") });
        pi.registerTool({ name: "fail", label: "Fail", description: "Fails", parameters: { type: "object", properties: {} },
          execute: async () => { throw new Error("in a tool"); } });"#,
    );
    trial.home.server.script([Reply::bash("touch made"), Reply::call("fail", json!({})), Reply::text("Done.")]);
    trial.extended(&[probe], &[], |rpc, home| {
        rpc.handled("/fail");
        rpc.prompt("go");
        json!([notice(rpc, "/odd"), conversation(home), home.file("made").exists()])
    });
}
