//! An extension that throws, prints, blocks, exits or fails to load is named, and the session goes on.

use super::*;

#[test]
#[ignore = "needs Pi and Node"]
fn one_that_fails_to_load_throws_or_prints_is_named_and_the_screen_stays_whole() {
    let home = home();
    home.write("~/.pi/agent/extensions/broken.ts", "export default (pi) => { pi.on('tool_call', () => {");
    home.extension(
        "late.js",
        "pi.on('session_start', () => void setTimeout(() => { throw new Error('out of the blue'); }));",
    );
    home.extension(
        "noisy.js",
        r"pi.on('agent_start', (_, ctx) => { console.log('\x1b[2Jchatter'); ctx.ui.notify('half \ud83d'); });",
    );
    home.server.script([Reply::bash("echo > ran"), Reply::text("All done.")]);
    let mut terminal = home.terminal(&[]);
    terminal.wait_for("Extension error in broken.ts (load)");
    terminal.wait_for("Extension error in late.js (uncaught exception): out of the blue");
    terminal.submit("go");
    terminal.wait_for("noisy.js printed: chatter");
    terminal.wait_for("· half");
    terminal.wait_for("Run tools without broken.ts?");
    terminal.wait_for("y yes");
    assert!(!home.file("ran").exists());
    terminal.answer("y");
    terminal.wait_for("All done.");
    assert!(home.file("ran").exists() && !terminal.wrote("\x1b[2Jchatter"));
    assert!(home.read("~/.pim/host/output.log").contains("chatter"));
}

#[test]
#[ignore = "needs Pi and Node"]
fn a_host_that_ends_restarts_once_and_then_without_the_culprit() {
    let home = home();
    home.extension("a-dies-at-once.js", "process.exit(2);");
    home.extension("guard.js", GUARD);
    home.extension(
        "quitter.js",
        "pi.on('tool_call', ({ input }) => { if (input.command === 'quit') process.kill(process.pid, 'SIGKILL'); });",
    );
    let commands = ["quit", "echo secret", "echo fine", "quit", "echo unguarded"];
    home.server.script(commands.map(Reply::bash)).then(Reply::text("Done."));
    let run = home.run(&["-p", "go"]);
    assert_eq!(run.success(), "Done.\n");
    let warnings = [
        "Warning: The extension host ended (exit code 2) after running a-dies-at-once.js, which is off until /reload.",
        "Warning: The extension host ended (SIGKILL) after running quitter.js. It is starting again.",
        "Warning: The extension host ended (SIGKILL) after running quitter.js, which is off until /reload.",
    ];
    assert_eq!(Vec::from_iter(run.stderr.lines()), warnings);
    let results = home.server.last_request().tool_results();
    let stopped = "The extension host has stopped.";
    assert_eq!(Vec::from_iter(results[..4].iter().map(|result| result.trim())), [stopped, "Guarded.", "fine", stopped]);
    assert!(results[4].starts_with("Not run: the extension quitter.js checks tool calls"), "{}", results[4]);
}

#[test]
#[ignore = "needs Pi and Node"]
fn one_that_blocks_is_shown_and_the_run_can_be_stopped_and_the_host_replaced() {
    let home = home();
    let body = "pi.on('session_start', ({ reason }, ctx) => ctx.ui.setStatus('own', `up at ${reason}`));
        pi.on('tool_call', () => { Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0); });";
    home.extension("stuck.js", body);
    home.server.script([Reply::bash("echo > ran"), Reply::text("Still here.")]);
    let mut terminal = home.terminal(&[]);
    terminal.wait_for("up at startup");
    terminal.submit("go");
    terminal.wait_for("stuck.js is blocked");
    terminal.send(ESCAPE);
    wait_until("the call has its result", || {
        home.session().iter().any(|entry| entry["message"]["role"] == "toolResult")
    });
    terminal.wait_for("Restart extensions without stuck.js?");
    terminal.answer("y");
    terminal.wait_for("which is off until /reload");
    terminal.submit("/reload");
    terminal.wait_for("up at reload");
    terminal.submit("hello");
    terminal.wait_for("Still here.");
    assert!(!home.file("ran").exists());
}

#[test]
#[ignore = "needs Pi and Node"]
fn stopping_a_run_aborts_its_tool_and_the_host_ends_with_pim() {
    let home = home();
    let body = "pi.on('session_start', async (_, ctx) => ctx.ui.notify(`${await ctx.ui.input('Name?')} ${process.pid}`));
        pi.registerTool({ name: 'wait', description: 'Waits', parameters: { type: 'object' }, execute: (_, __, signal, update) => {
          update({ content: [] });
          return new Promise((done) => signal.addEventListener('abort', () => done({ content: [{ type: 'text', text: 'Tidied up.' }] })));
        } });";
    home.extension("waits.js", body);
    home.server.then(Reply::call("wait", json!({})));
    let mut rpc = home.rpc(&[]);
    // The prompt must wait for `session_start`, and the answer must get past it.
    rpc.say("go");
    rpc.respond("input", json!({ "value": "Ada" }));
    let notice = rpc.shown("notify");
    let host: u32 = notice["message"].as_str().unwrap().strip_prefix("Ada ").unwrap().parse().unwrap();
    rpc.wait_for("tool_execution_update");
    rpc.send(&json!({ "type": "abort" }));
    assert_eq!(rpc.wait_for("tool_execution_end")["result"]["content"][0]["text"], "Tidied up.");
    rpc.child.kill().unwrap();
    wait_until("the host has ended", || !is_running(host));
}
