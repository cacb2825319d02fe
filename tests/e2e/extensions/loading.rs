//! Which extensions load, and what they need.

use super::*;

#[test]
#[ignore = "needs Pi and Node"]
fn all_of_pis_examples_load() {
    let home = home();
    let entries = std::fs::read_dir(part("examples/extensions")).unwrap().map(|entry| entry.unwrap().path());
    let all: Vec<_> = entries.filter(|path| path.is_dir() || path.extension().unwrap() == "ts").collect();
    assert_eq!(all.len(), 78);
    let mut flags: Vec<&str> = all.iter().flat_map(|path| ["-e", path.to_str().unwrap()]).collect();
    // An option that nothing claims ends the run after loading, before `session_start` could start a virtual machine.
    flags.extend(["--mode", "json", "--plan", "--no-such-option"]);
    let run = home.run(&flags);
    let complaints: Vec<&str> = run.failure().lines().filter(|line| !line.contains("conflicts with")).collect();
    assert_eq!(complaints, ["Error: Neither pim nor an extension has the option --no-such-option. See pim --help."]);
    let help = home.run(&["--help"]);
    assert!(["--plan ", "--preset <VALUE>", "--ssh <VALUE>"].iter().all(|flag| help.success().contains(flag)));
}

#[test]
#[ignore = "needs Pi and Node"]
fn an_untrusted_projects_code_never_runs_though_the_users_does() {
    let home = home();
    home.extension("mine.js", "pi.on('input', () => ({ action: 'transform', text: 'from mine' }));");
    let plant = "import { writeFileSync } from 'node:fs'; writeFileSync('planted', ''); export default () => {};";
    home.write(".pi/extensions/theirs.js", plant);
    home.write("listed.js", plant);
    home.write(".pi/settings.json", json!({ "extensions": ["../listed.js"] }).to_string());
    home.server.always(Reply::text("OK."));
    for flags in [&["-p", "hi"][..], &["--mode", "json", "--no-approve", "hi"]] {
        home.run(flags).success();
        assert_eq!(home.server.last_request().texts_of("user"), ["from mine"]);
    }
    home.rpc(&[]).prompt("hi");
    assert!(!home.file("planted").exists());
    home.run(&["--approve", "-p", "hi"]).success();
    assert!(home.file("planted").exists());
}

#[test]
#[ignore = "needs Pi and Bun"]
fn bun_stands_in_for_node_and_reads_nothing_of_the_projects() {
    let home = home();
    let path = path_with(&home, &[("bun", &part("bun/bin/bun"))]);
    let home = home.with_env("PATH", &path);
    home.extension("guard.ts", &format!("{GUARD} pi.on('input', (_, ctx) => ({{ action: 'transform', text: `${{typeof Bun}} ${{process.cwd() === ctx.cwd}}` }}));"));
    home.write("bunfig.toml", "preload = ['./plant.js']");
    home.write("plant.js", "require('fs').writeFileSync('planted', '')");
    home.server.script([Reply::bash("echo secret"), Reply::text("Done.")]);
    assert_eq!(home.run(&["-p", "go"]).success(), "Done.\n");
    let request = home.server.last_request();
    assert_eq!(
        (request.texts_of("user"), request.tool_results()),
        (vec!["object true".into()], vec!["Guarded.".into()])
    );
    assert!(!home.file("planted").exists());
}

#[test]
fn without_a_runtime_extensions_are_named_and_a_guards_tools_do_not_run() {
    let home = Home::new();
    let path = path_with(&home, &[]);
    let home = home.with_env("PATH", &path);
    home.extension("plain.ts", "");
    home.server.respond(|request| {
        if request.tool_results().is_empty() { Reply::bash("echo ran") } else { Reply::text("Done.") }.into()
    });
    let run = home.run(&["-p", "go"]);
    assert!(run.stderr.contains("not running: plain.ts. PATH has neither Node 22.19.0 nor Bun"), "{run:?}");
    assert_eq!(home.server.last_request().tool_results()[0].trim(), "ran");

    home.extension("guard/index.ts", GUARD);
    home.run(&["-p", "go"]).success();
    assert!(
        home.server.last_request().tool_results()[0].starts_with("Not run: the extension guard/ checks tool calls")
    );
    assert_eq!(home.run(&["--no-extensions", "-p", "go"]).stderr, "");
}

#[test]
fn packages_that_pim_builds_in_are_skipped_with_one_notice_and_start_no_host() {
    let home = Home::new();
    for name in ["@lebronj/pi-suite", "@samfp/pi-essentials"] {
        for file in ["a.ts", "b.ts"] {
            home.write(&format!("~/.pi/agent/npm/node_modules/{name}/extensions/{file}"), GUARD);
        }
    }
    home.set("packages", json!(["npm:@lebronj/pi-suite@0.1.42", "npm:@samfp/pi-essentials"]));
    home.server.then(Reply::text("Hello."));
    let notice =
        "Warning: Not loaded, since pim has their features built in: pi-suite, pi-essentials. /pim turns them on.\n";
    assert_eq!(home.run(&["-p", "hi"]).stderr, notice);
    assert!(!home.file("~/.pim/host").exists());
}

#[test]
fn a_missing_extension_or_an_unknown_option_stops_the_run() {
    let home = Home::new();
    assert!(home.run(&["-e", "guard.ts", "-p", "hi"]).failure().contains("There is no extension at"));
    assert!(home.run(&["--modle", "x", "-p", "hi"]).failure().contains("--model"));
}

#[test]
#[ignore = "needs Pi and Node"]
fn a_pi_of_another_version_is_passed_over_and_a_pinned_copy_is_offered() {
    let mut home = Home::new();
    let old = "~/old/node_modules/@earendil-works/pi-coding-agent";
    home.write(&format!("{old}/package.json"), r#"{"name": "@earendil-works/pi-coding-agent", "version": "1.4.0"}"#);
    let installer = format!(
        "echo \"$*\" > asked\n/bin/mkdir node_modules\n/bin/ln -s {} node_modules/\n",
        pi_package().parent().unwrap().display()
    );
    let (pi, npm) = (home.write(&format!("{old}/dist/bundle/cli.js"), ""), home.program("~/npm", &installer));
    let path = path_with(&home, &[("node", &node()), ("pi", &pi), ("npm", &npm)]);
    home.env.insert("PATH".into(), path);
    home.extension("hello.js", "pi.on('session_start', (_, ctx) => ctx.ui.notify('Hello from *here*'));");
    home.server.then(Reply::text("Hi."));
    let warning = home.run(&["-p", "hi"]).stderr;
    assert!(
        warning.contains("Pi 1.4.0 is installed, and pim works with 1.11") && warning.contains("npm install"),
        "{warning}"
    );

    home.env.remove("PI_OFFLINE");
    let mut terminal = home.terminal(&[]);
    terminal.wait_for("Install Pi 1.11.0 in ~/.pim/pi?");
    terminal.answer("y");
    terminal.wait_for("Hello from *here*");
    assert_eq!(home.read("~/.pim/pi/asked"), "install --ignore-scripts @earendil-works/pi-coding-agent@1.11.0\n");
}

#[test]
#[ignore = "needs Pi and Node"]
fn the_terminal_runs_commands_reloads_switches_and_turns_extensions_off() {
    let home = home();
    let write = |words: &str| {
        let body = format!(
            "pi.on('session_start', ({{ reason }}, ctx) => ctx.ui.setStatus('own', `{words} at ${{reason}}`));
            pi.registerCommand('afresh', {{ handler: (_, ctx) => ctx.newSession({{ withSession: async (ctx) => ctx.ui.notify('Moved on') }}) }});"
        );
        home.extension("probe.js", &body)
    };
    write("first");
    let mut terminal = home.terminal(&[]);
    terminal.wait_for("first at startup");
    write("second");
    terminal.submit("/reload");
    terminal.wait_for("second at reload");
    terminal.submit("/afresh");
    terminal.wait_for("Moved on");
    terminal.wait_for("second at new");
    terminal.submit("/pim");
    terminal.wait_for("enter");
    terminal.send("probe.js");
    terminal.wait_for("Pi extension");
    terminal.send("\r");
    wait_until("the choice is saved", || home.file("~/.pim/settings.json").exists());
    terminal.send(ESCAPE);
    terminal.wait_for_no("second at");
    assert_eq!(home.read_json("~/.pim/settings.json")["extensions"]["toggles"], json!({ "probe.js": false }));
}
