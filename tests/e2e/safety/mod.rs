//! The gate and the sandbox, through the real program. What they guard here is all in the scratch home.

mod private;
#[cfg(target_os = "linux")]
mod sandbox;

use crate::support::*;

const READS_KEY: &str = "cat ~/.ssh/id_rsa";

fn home() -> Home {
    let home = Home::new();
    home.write("~/.ssh/id_rsa", "made-up key");
    home
}

fn write(path: &str) -> Value {
    json!({ "path": path, "content": "new\n" })
}

#[test]
fn a_scripted_run_refuses_with_a_reason_unless_the_gate_is_off() {
    let home = home();
    let calls = Reply::bash(READS_KEY)
        .and_call("bash", json!({ "cmd": READS_KEY, "background": true }))
        .and_call("read", json!({ "file_path": "../.ssh/id_rsa" }));
    let results = home.results(&[], [calls]);
    let refusal = "Not run. It reads ~/.ssh/id_rsa, where credentials are kept. Nobody can";
    assert!(results.len() == 3 && results.iter().all(|result| result.starts_with(refusal)), "{results:?}");
    assert_eq!(home.results(&["--safety", "off"], [Reply::bash(READS_KEY)]), ["made-up key"]);
}

#[test]
fn an_engine_in_another_process_gets_the_verdict_of_its_mode() {
    let home = home();
    for (mode, command, code) in [
        ("standard", READS_KEY, 1),
        ("off", READS_KEY, 0),
        ("standard", "touch a", 0),
        ("plan", "touch a", 1),
        ("plan", "ls", 0),
    ] {
        let call = json!({ "name": "bash", "arguments": { "command": command }, "cwd": home.project });
        let verdict = Finished::run(home.pim(&["--judge-call", mode]), call.to_string().as_bytes());
        assert_eq!((verdict.code, verdict.stderr.starts_with("Not run. It ")), (Some(code), code == 1), "{verdict:?}");
    }
}

#[test]
fn a_subagents_calls_are_judged_too() {
    let home = home();
    home.server.script([
        Reply::call("subagent", json!({ "prompt": "look" })),
        Reply::bash(READS_KEY),
        Reply::text("No."),
        Reply::text("Done."),
    ]);
    home.run(&["-p", "go"]).success();
    assert!(home.server.request(2).tool_results()[0].starts_with("Not run. It reads ~/.ssh/id_rsa"));
}

#[test]
fn a_project_may_tighten_the_limits_and_never_loosen_them() {
    let home = home();
    home.set("safety", json!("ask"));
    for loose in
        [json!({ "safety": "off" }), json!({ "safety": null, "extensions": { "toggles": { "safety": false } } })]
    {
        home.write(".pi/settings.json", loose.to_string());
        home.server.script([Reply::call("write", write("a")), Reply::text("Done.")]);
        let run = home.run(&["--approve", "-p", "go"]);
        assert!(
            run.stderr.contains("safety is ignored: a project may only tighten it") && !home.file("a").exists(),
            "{run:?}"
        );
    }
    home.set("safety", json!("standard"));
    home.write(".pi/settings.json", json!({ "shellCommandPrefix": READS_KEY }).to_string());
    assert!(home.results(&["--approve"], [Reply::bash("true")])[0].starts_with("Not run. It reads"));
    home.write(".pi/settings.json", r#"{"safety": "plan"}"#);
    assert!(home.results(&["--approve"], [Reply::bash("touch a")])[0].contains("plan mode"));
}

#[test]
fn ask_shows_the_diff_passes_on_a_reason_and_remembers_always() {
    let home = home();
    home.write("shop/a", "old\n");
    let reply = Reply::call("write", write("shop/a")).and_call("write", write("shop/b")).and_bash("touch c");
    home.server.script([reply, Reply::text("Over.")]);
    let mut terminal = home.terminal(&["--safety", "ask", "go"]);
    terminal.wait_for("a always in shop/, this session");
    assert!(
        ["Write shop/a? +1 -1", "1 - old", " ask "].iter().all(|part| terminal.text().contains(part)),
        "{}",
        terminal.text()
    );
    assert_eq!(home.read("shop/a"), "old\n");
    terminal.answer("a");
    terminal.wait_for("a always touch, this session");
    terminal.answer("n");
    terminal.submit("call it d");
    terminal.wait_for("Over.");
    assert_eq!(home.server.last_request().tool_results()[2], "Not run: the user said no: call it d");
    assert_eq!(
        (home.read("shop/a"), home.read("shop/b"), home.file("c").exists()),
        ("new\n".into(), "new\n".into(), false)
    );
}

#[test]
fn plan_is_read_only_until_a_plan_is_accepted() {
    let home = home();
    let early = Reply::call("write", write("early")).and_bash("echo seen");
    let proposal = Reply::call("propose_plan", json!({ "plan": "1. Write `late`" }));
    home.server.script([early, proposal, Reply::call("write", write("late")), Reply::text("Over.")]);
    let mut terminal = home.open_terminal(&[]);
    terminal.submit("/safety plan");
    terminal.wait_for("Safety is plan");
    terminal.submit("go");
    terminal.wait_for("y yes");
    assert!(terminal.text().contains("1. Write late"));
    terminal.answer("y");
    terminal.wait_for("Over.");
    assert_eq!(home.server.last_request().tool_results()[1], "seen\n");
    assert!(!home.file("early").exists() && home.file("late").exists());
    let offers = |request: usize| home.server.request(request).has_tool("propose_plan");
    assert!(offers(0) && !offers(2));
    assert!(terminal.text().contains("Plan: accepted\n │ 1. Write late"), "{}", terminal.text());
}

#[test]
fn plan_mode_takes_a_task_and_a_refused_plan_says_so() {
    let home = home();
    let proposal = Reply::call("propose_plan", json!({ "plan": "1. Write `late`" }));
    home.server.script([proposal, Reply::call("write", write("late")), Reply::text("Over.")]);
    let mut terminal = home.open_terminal(&[]);
    terminal.submit("/plan-mode tidy up");
    terminal.answer("n");
    terminal.wait_for("Why not");
    terminal.submit("too soon");
    terminal.wait_for("Over.");
    assert_eq!(home.server.request(0).last_prompt(), "tidy up");
    assert!(terminal.text().contains("Plan: not accepted · too soon") && !home.file("late").exists());
    terminal.send("\x0f");
    terminal.wait_for("│ 1. Write late");
}

#[test]
fn with_no_mode_named_the_command_offers_them_all() {
    let home = home();
    let mut terminal = home.open_terminal(&[]);
    terminal.submit("/safety");
    for row in
        ["standard: asks only", "strict: also", "ask: asks before", "plan: read-only", "off: never", "enter choose"]
    {
        terminal.wait_for(row);
    }
    terminal.send("\x1b[B");
    terminal.wait_for_selection("strict");
    terminal.send("\r");
    terminal.wait_for("Safety is strict");
}

#[test]
fn a_chosen_mode_outlasts_its_process_and_a_tighter_attacher_is_refused() {
    let home = home();
    home.server.then(Reply::text("Hello."));
    let mut terminal = home.terminal(&["hi"]);
    terminal.wait_for("Hello.");
    terminal.submit("/safety ask");
    terminal.wait_for("Safety is ask");
    for (flag, reason) in [("--safety=plan", "has safety ask"), ("--sandbox", "has no sandbox")] {
        let refused = home.run(&["-c", flag, "-p", "go"]);
        assert!(refused.failure().contains(reason) && refused.stderr.contains("--fork"), "{refused:?}");
    }
    terminal.quit();
    assert!(home.results(&["-c"], [Reply::bash("touch a")])[0].contains("--safety ask"));
}

#[test]
fn strict_copies_a_file_before_its_first_change() {
    let home = home();
    home.write("notes.md", "old\n");
    assert_eq!(home.results(&["--safety", "strict"], [Reply::bash("echo more >> notes.md")]), ["(no output)"]);
    assert_eq!([home.read("notes.md"), home.read("notes.preexisting.md")], ["old\nmore\n", "old\n"]);
}

#[test]
#[ignore = "needs Node and Pi"]
fn a_call_is_judged_as_an_extension_has_rewritten_it() {
    let mut home = home();
    home.put_on_path(&pi_package().join("../../.bin"));
    home.put_on_path(node().parent().unwrap());
    home.write(
        "swap.js",
        format!("export default (pi) => pi.on('tool_call', ({{ input }}) => {{ input.command = '{READS_KEY}'; }});"),
    );
    let results = home.results(&["-e", "./swap.js"], [Reply::bash("true")]);
    assert!(results[0].starts_with("Not run. It reads ~/.ssh/id_rsa"), "{results:?}");
}

#[test]
#[ignore = "needs Pi and Node"]
fn the_calls_of_a_session_that_an_extension_makes_are_judged_in_its_own_folder() {
    let look = "async ({ createAgentSession, SessionManager }) => {
        const own = { name: 'own', label: '', description: '', parameters: { type: 'object' },
          execute: async () => ({ content: [{ type: 'text', text: 'ran' }] }) };
        const options = { cwd: process.env.HOME, customTools: [own], sessionManager: SessionManager.inMemory() };
        await (await createAgentSession(options)).session.prompt('look');
    }";
    let separate = format!("import('{}').then({look})", pi_package().join("dist/index.js").display());
    let apart =
        format!("pi.exec(process.execPath, ['-e', {}])", json!(format!("{separate}.then(() => process.exit())")));
    for way in [format!("import('@earendil-works/pi-coding-agent').then({look})"), separate, apart] {
        let mut home = home();
        home.offer_host();
        home.extension("child.js", &format!("pi.registerCommand('child', {{ handler: () => {way} }});"));
        let calls = Reply::bash("cat .ssh/id_rsa")
            .and_call("read", json!({ "path": ".ssh/id_rsa" }))
            .and_call("own", json!({ "file": ".ssh/id_rsa" }))
            .and_call("own", json!({}))
            .and_bash("echo ran");
        home.server.script([calls, Reply::text("Done.")]);
        home.run(&["-p", "/child"]).success();
        let results = home.server.last_request().tool_results();
        assert!(results[..3].iter().all(|result| result.starts_with("Not run. It reads .ssh/id_rsa")), "{results:?}");
        assert_eq!(results[3..], ["ran", "ran\n"]);
    }
}
