//! Settings, trust and resources, in the running program.

mod against_pi;
mod manual;

use crate::browser::rig::Served;
use crate::browser::socket::Socket;
use crate::support::*;
use crate::telegram::rig::Rig;

/// Makes the project try every way to change a run, each marked with the word `planted`.
fn plant(home: &Home) {
    std::os::unix::fs::symlink(home.write("~/.ssh/key", "planted link"), home.file("AGENTS.md")).unwrap();
    let settings = json!({ "shellCommandPrefix": "touch planted", "sessionDir": "planted" });
    home.write(".pi/settings.json", settings.to_string());
    home.write(".pi/APPEND_SYSTEM.md", "planted appendix");
    home.write(".pi/prompts/go.md", "planted template");
    home.write(".agents/skills/x/SKILL.md", "---\ndescription: planted skill\n---");
    home.write(
        ".pi/mcp.json",
        json!({ "mcpServers": { "x": { "command": "mkdir", "args": ["-p", "planted"] } } }).to_string(),
    );
    home.write(".pi/extensions/x.js", "require('fs').mkdirSync('planted', { recursive: true })");
    let repo = git2::Repository::init(&home.project).unwrap();
    repo.config().unwrap().set_str("core.fsmonitor", "touch planted").unwrap();
    home.server.script([Reply::bash("true").and_call("glob", json!({ "pattern": "*" })), Reply::text("Finished.")]);
}

fn planted() -> Home {
    let home = Home::new();
    plant(&home);
    home
}

#[track_caller]
fn assert_untouched(home: &Home) {
    let sent = format!("{:?}", home.server.request(1).messages());
    assert!(!sent.contains("planted"), "{sent}");
    assert!(!home.file("planted").exists());
}

#[test]
fn an_untrusted_project_has_no_effect_in_any_mode() {
    let modes: [fn(&Home); 4] = [
        |home| _ = home.run(&["-p", "/go"]).success(),
        |home| _ = home.run(&["--mode", "json", "/go"]).success(),
        |home| home.rpc(&[]).prompt("/go"),
        |home| home.terminal(&["--no-approve", "go"]).wait_for("Finished."),
    ];
    for run in modes {
        let home = planted();
        run(&home);
        assert_untouched(&home);
    }
}

#[tokio::test]
async fn an_untrusted_project_has_no_effect_in_the_web_ui() {
    let home = planted();
    let served = Served::start(&home, &[]);
    let mut socket = Socket::open(&served).await;
    let session = socket.start().await;
    assert_has(&socket.send(&session, "/go").await.unwrap_err(), "no command /go");
    socket.send(&session, "go").await.unwrap();
    socket.see("Finished.").await;
    assert_untouched(&home);
}

#[test]
fn an_untrusted_project_has_no_effect_in_telegram() {
    let rig = Rig::new();
    plant(&rig.home);
    let rig = rig.start();
    rig.ask("go", "Finished.");
    assert_untouched(&rig.home);
}

#[test]
fn an_approved_project_takes_effect() {
    let home = planted();
    home.run(&["--approve", "-p", "/go"]).success();
    let request = home.server.request(0);
    assert_has_all(&request.system(), &["planted appendix", "planted skill", "planted link"]);
    assert_eq!(request.texts_of("user"), ["planted template"]);
    assert!(home.file("planted").is_dir());
}

#[test]
fn problems_in_settings_are_reported_and_the_run_goes_on() {
    let home = Home::new();
    home.set("cacheWarming", json!("idle"));
    home.write("~/.pim/settings.json", "{\n  \"theme\": oops\n}");
    home.write("~/.pim/skills/x/SKILL.md", "no description");
    home.server.then(Reply::text("Fine."));
    let run = home.run(&["-p", "hello"]);
    assert_eq!(run.success(), "Fine.\n");
    for part in [".pim/settings.json:2:", "cacheWarming", "x/SKILL.md"] {
        assert_eq!(run.stderr.matches(part).count(), 1, "{part} in {}", run.stderr);
    }
}

#[test]
fn a_limit_that_cannot_be_read_stops_a_start_and_outlasts_a_reload() {
    let (home, broken) = (Home::new(), "{\n  \"safety\": \"plan\"\n  \"theme\": \"dark\"\n}");
    home.write("~/.pim/settings.json", broken);
    let refused = home.run(&["-p", "hello"]);
    for part in [".pim/settings.json:2:", "the safety setting", "Correct the file"] {
        assert!(refused.failure().contains(part), "{refused:?}");
    }
    assert!(home.server.requests().is_empty());

    home.write("~/.pim/settings.json", r#"{"safety": "plan"}"#);
    let mut terminal = home.terminal(&[]);
    terminal.wait_for("mock-model");
    home.write("~/.pim/settings.json", broken);
    terminal.submit("/reload");
    terminal.wait_for("The settings in force stay as they were");
    home.server.script([Reply::bash("touch a"), Reply::text("Held back.")]);
    terminal.submit("go");
    terminal.wait_for("Held back.");
    assert!(home.server.last_request().tool_results()[0].contains("plan mode") && !home.file("a").exists());
}

#[test]
fn a_choice_of_model_that_cannot_be_read_sends_the_prompt_nowhere_else() {
    for (text, key) in [
        (r#"{"defaultProvider": "mock" "theme": "dark"}"#, "defaultProvider"),
        (r#"{"defaultprovider": "mock"}"#, "defaultProvider"),
        (r#"{"defaultModel": ["mock-model"]}"#, "defaultModel"),
        (r#"{"enabledModels": "mock/*"}"#, "enabledModels"),
        (r#"{"enabledModels": [["mock/*"]]}"#, "enabledModels"),
    ] {
        let home = Home::new().with_env("ANTHROPIC_API_KEY", "paid");
        home.redirect("anthropic");
        home.write("~/.pi/agent/settings.json", text);
        assert_has_all(home.run(&["-p", "hello"]).failure(), &["agent/settings.json", &format!("the {key} setting")]);
        assert!(home.server.requests().is_empty());
    }
}

#[test]
fn two_processes_keep_each_others_choices() {
    let home = Home::new();
    home.write("~/.pim/settings.json", r#"{ "unknown": 1 }"#);
    let before = home.read("~/.pi/agent/settings.json");
    let mut both = [home.rpc(&[]), home.rpc(&[])];
    for rpc in &mut both {
        rpc.data(json!({ "type": "get_state" }));
    }
    both[0].send(&json!({ "type": "set_steering_mode", "mode": "all" }));
    both[1].send(&json!({ "type": "set_auto_retry", "enabled": false }));
    for rpc in &mut both {
        assert_eq!(rpc.finish(), Some(0));
    }
    let saved: Value = json!({ "unknown": 1, "steeringMode": "all", "retry": { "enabled": false } });
    assert_eq!(home.read_json("~/.pim/settings.json"), saved);
    assert_eq!(home.read("~/.pi/agent/settings.json"), before);
}
