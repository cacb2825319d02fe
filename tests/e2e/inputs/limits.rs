use std::fs::{self, File};

use super::*;

fn pipe(home: &Home, name: &str) {
    let path = home.write(name, "");
    fs::remove_file(&path).unwrap();
    nix::unistd::mkfifo(&path, nix::sys::stat::Mode::S_IRWXU).unwrap();
}

/// It takes no room on disk.
fn huge(home: &Home, name: &str) {
    File::create(home.write(name, "")).unwrap().set_len(1 << 36).unwrap();
}

fn nested(levels: usize) -> String {
    "[".repeat(levels) + &"]".repeat(levels)
}

#[test]
fn a_huge_file_or_a_pipe_in_place_of_configuration_is_named() {
    let json = ["~/.pim/settings.json", "~/.pi/agent/mcp.json", "~/.pi/agent/memory/MEMORY.md"];
    let markdown = ["AGENTS.md", "~/.pim/skills/x/SKILL.md", "~/.pim/prompts/x.md"];
    let home = Home::new();
    let files = [&json[..], &markdown].concat();
    files.iter().chain(&["~/.pi/agent/models-store.json"]).for_each(|name| huge(&home, name));
    // It may hold a limit, which a pipe cannot.
    let refusal = home.run(&["-p", "go"]).failure().to_owned();
    fs::remove_file(home.file(json[0])).unwrap();
    let said = refusal + &warnings(&home, &["-p", "go"]);
    for name in files {
        assert_has_all(&said, &[&format!("{}: it is larger than 16 MiB", home.file(name).display())]);
    }

    let home = Home::new();
    json.iter().chain(&markdown).chain(&["~/.pi/agent/models-store.json"]).for_each(|name| pipe(&home, name));
    let said = warnings(&home, &["-p", "go"]);
    for name in json {
        assert_has_all(&said, &[&format!("{}: it is not a regular file", home.file(name).display())]);
    }
}

#[test]
fn a_theme_that_is_huge_or_a_pipe_is_named() {
    let home = Home::new();
    home.write("a.md", "Hello");
    huge(&home, "~/.pim/themes/huge.toml");
    pipe(&home, "~/.pim/themes/pipe.json");
    for (theme, cause) in [("huge", "larger than 16 MiB"), ("pipe", "not a regular file")] {
        home.set("theme", json!(theme));
        home.terminal(&["view", "a.md"]).wait_for_output(cause);
    }
}

#[test]
fn a_token_or_certificate_file_that_is_huge_or_a_pipe_is_named() {
    for (spoil, cause) in [(huge as fn(&Home, &str), "larger than 16 MiB"), (pipe, "not a regular file")] {
        let home = Home::new();
        spoil(&home, "~/.pim/web/token");
        assert_has_all(home.run(&["serve", "--port", "0", "--no-open"]).failure(), &["web/token", cause]);

        spoil(&home, "ca.pem");
        let models = home.read("~/.pi/agent/models.json").replace("http://", "https://");
        home.write("~/.pi/agent/models.json", models);
        let home = home.with_env("NODE_EXTRA_CA_CERTS", "ca.pem");
        assert_has_all(home.run(&["-p", "go"]).failure(), &["NODE_EXTRA_CA_CERTS names ca.pem", cause]);
    }
}

#[test]
fn a_daily_note_that_is_huge_or_a_pipe_is_named_and_left_alone() {
    for (create, cause) in
        [("dd if=/dev/null bs=1024 seek=17000 of=", "larger than 16 MiB"), ("mkfifo ", "not a regular file")]
    {
        let home = Home::new().with_env("DAILY_LOG_DIR", "days");
        let home = home.with_env("DAILY_LOG_CREATE_CMD", &format!("{create}days/$DATE.md"));
        assert_has_all(&home.call("daily_log", json!({ "entry": "x" })), &["Nothing was added", cause]);
        let note = fs::read_dir(home.file("days")).unwrap().next().unwrap().unwrap().metadata().unwrap();
        assert_eq!(note.len(), if note.is_file() { 17_000 << 10 } else { 0 });
    }
}

#[test]
fn pim_s_own_records_are_not_read_whole_or_waited_for() {
    for (spoil, cause) in [(huge as fn(&Home, &str), "larger than 256 MiB"), (pipe, "not a regular file")] {
        let home = Home::new();
        home.call("write", json!({ "path": "a", "content": "a" }));
        let mut terminal = home.terminal(&["-r"]);
        terminal.wait_for("Sessions in this folder 1");
        drop(terminal);
        let found =
            Finished::run(home.command("sh", &["-c", "find ~/.pim/cache/sessions ~/.pim/checkpoints -type f"]), b"");
        let records = found.success().lines().filter(|path| path.contains("/prompts/") || path.ends_with(".json"));
        let records = Vec::from_iter(records.chain(["~/.pim/history.jsonl"]));
        assert_eq!(records.len(), 3, "{found:?}");
        records.iter().for_each(|record| spoil(&home, record));

        let mut terminal = home.terminal(&["-c"]);
        terminal.resize(400, 30);
        terminal.wait_for("Done.");
        terminal.send(UP);
        terminal.wait_for_draft("go");
        terminal.send(ctrl('u'));
        terminal.submit("/undo");
        // The record's path decides where the notice wraps.
        terminal.wait_until(cause, |pty| Vec::from_iter(pty.text().split_whitespace()).join(" ").contains(cause));
        terminal.submit("/resume");
        terminal.wait_for("Sessions in this folder 1");
    }
}

#[test]
fn input_without_an_end_is_refused() {
    let home = Home::new();
    let cases = [
        ("-p go < /dev/zero", "piped input: it is larger than 32 MiB"),
        ("-p @/dev/zero", "@/dev/zero: it is larger than 32 MiB"),
        ("-p --system-prompt /dev/zero go", "larger than 16 MiB"),
        ("auth login openai < /dev/zero", "larger than 1 MiB"),
        ("telegram setup < /dev/zero", "larger than 1 MiB"),
        ("view /dev/zero", "not a regular file"),
        ("-p --session ./pipe.jsonl go", "not a regular file"),
    ];
    pipe(&home, "pipe.jsonl");
    for (arguments, cause) in cases {
        let command = home.command("sh", &["-c", &format!("exec \"$0\" {arguments}"), env!("CARGO_BIN_EXE_pim")]);
        assert_has_all(Finished::run(command, b"").failure(), &[cause]);
    }
}

#[test]
fn the_gate_does_not_wait_for_a_pipe() {
    let home = Home::new();
    git2::Repository::init(&home.project).unwrap();
    pipe(&home, "pipe");
    let command = "echo ran || { git add -f pipe; git commit -m x; }";
    assert_eq!(home.call("bash", json!({ "command": command })), "ran\n");
}

#[test]
fn a_command_that_nests_too_deeply_for_the_gate_is_judged_by_its_words() {
    let home = Home::new();
    let brackets = "${a:-".repeat(20_000) + &"}".repeat(20_000);
    for deep in [brackets, "if ".repeat(40_000), format!("[[ {}a ]]", "! ".repeat(60_000))] {
        let bash = |rest: &str| ("bash", json!({ "command": format!("echo ran; exit\n{deep}{rest}") }));
        let results = results(&home, &[bash(""), bash("; rm x")]);
        assert_eq!(results[0], "ran\n");
        assert_has_all(&results[1], &["could not be parsed"]);
    }
}

#[test]
fn a_path_that_is_too_long_is_refused() {
    let path = "a/".repeat(200_000) + "b";
    let calls = [read(&path), ("write", json!({ "path": path, "content": "" })), patch(&path, "a", "b")];
    let refusal = "The path is longer than 4096 bytes. Give only the file's name and folders.";
    assert_eq!(results(&Home::new(), &calls), [refusal, refusal, &format!("No file was changed. {refusal}")]);
}

#[test]
fn configuration_that_nests_or_expands_too_far_is_named() {
    let home = Home::new();
    let skill = |name: &str, front: &str| {
        home.write(&format!("~/.pim/skills/{name}/SKILL.md"), format!("---\ndescription: Skill {name}\n{front}\n---\n"))
    };
    skill("deep", &format!("x:\n{}y", "- ".repeat(100_000)));
    let level = |n: usize| format!("a{n}: &a{n} [{}]\n", format!("*a{}, ", n - 1).repeat(10));
    skill("wide", &format!("a0: &a0 x\n{}", String::from_iter((1..12).map(level))));
    skill("usual", "a: &a [1, {b: 2}]\nc: *a");
    home.write("~/.pim/settings.json", format!(r#"{{"x": {}}}"#, nested(100_000)));
    let causes = ["nests deeper than 64 levels", "expands to more than 16 MiB", "nesting depth exceeded"];
    assert_has_all(&warnings(&home, &["-p", "go"]), &causes);
    assert_has_all(&home.server.last_request().system(), &["Skill usual"]);
}

#[test]
fn arguments_that_nest_too_deeply_are_refused_and_the_session_resumes() {
    let home = Home::new();
    let calls = [63, 125].map(|levels| ("read".to_owned(), format!(r#"{{"path": {}}}"#, nested(levels))));
    home.server.script([Reply { calls: calls.into(), ..Reply::text("") }, Reply::text("Done.")]);
    home.run(&["-p", "go"]).success();
    assert_eq!(warnings(&home, &["-c", "-p", "again"]), "");
    let refused = home.server.last_request().tool_results().into_iter().map(|it| it.contains("deeper than 64 levels"));
    assert_eq!(Vec::from_iter(refused), [false, true]);
}

#[test]
fn a_session_entry_of_any_depth_is_read() {
    let home = Home::new();
    home.call("bash", json!({ "command": "echo kept" }));
    let file = home.session_files().remove(0);
    let deep = format!(r#""role":"toolResult","extra":{},"#, nested(5000));
    let saved = fs::read_to_string(&file).unwrap().replace(r#""role":"toolResult","#, &deep);
    assert!(saved.contains(&deep));
    fs::write(file, saved).unwrap();
    assert_eq!(warnings(&home, &["-c", "-p", "again"]), "");
    assert_eq!(home.server.last_request().tool_results(), ["kept\n"]);
}

#[test]
fn an_rpc_line_that_is_too_long_or_too_deep_is_refused_and_the_next_is_answered() {
    let lines = ["a".repeat(128 << 20), nested(200), json!({ "type": "get_state" }).to_string()].join("\n") + "\n";
    let home = Home::new();
    let records = Finished::run(home.pim(&["--mode", "rpc"]), lines.as_bytes()).records();
    assert_has_all(records[0]["error"].as_str().unwrap(), &["longer than 128 MiB"]);
    assert_has_all(records[1]["error"].as_str().unwrap(), &["recursion limit"]);
    assert_eq!(records[2]["success"], true);
}

#[test]
fn a_paste_over_the_limit_is_refused_and_the_draft_stays() {
    let home = Home::new();
    home.server.then(Reply::text("Got it."));
    let mut terminal = home.terminal(&[]);
    terminal.wait_for("mock-model");
    terminal.send(format!("before\x1b[200~{}\x1b[201~", "a".repeat((32 << 20) + 1)));
    terminal.wait_for("Cannot take the paste: it is larger than 32 MiB");
    terminal.submit(" after");
    terminal.wait_for("Got it.");
    assert_eq!(home.server.last_request().texts_of("user"), ["before after"]);
}

#[test]
#[ignore = "needs Pi and Node"]
fn an_extensions_result_that_is_too_deep_or_too_large_fails_its_own_call() {
    let mut home = Home::new();
    home.offer_host();
    let tool = |name: &str, result: &str| {
        let parameters = "{ type: 'object', properties: {} }";
        format!(
            "pi.registerTool({{ name: '{name}', description: 'x', parameters: {parameters}, execute: async () => ({result}) }});"
        )
    };
    let deep = format!("{{ content: [], details: {} }}", nested(300));
    let large = "{ content: [], details: 'a'.repeat(257 << 20) }";
    home.extension("tools.js", &(tool("deep", &deep) + &tool("large", large)));
    assert_has_all(&home.call("deep", json!({})), &["recursion limit exceeded"]);
    assert_has_all(&home.call("large", json!({})), &["larger than 256 MiB"]);
}
