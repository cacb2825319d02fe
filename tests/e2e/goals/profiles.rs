//! `--profile eval` and `pim setup`. A preset that is used here has the scripted server's address.

use super::*;

#[test]
fn the_evaluation_profile_is_strict_and_lacks_what_it_must_whatever_the_settings_say() {
    let home = Home::new();
    home.write(
        "~/.pim/settings.json",
        r#"{ "safety": "off", "extensions": { "toggles": { "subagent": true, "autogoal": true } } }"#,
    );
    home.write("~/.pi/agent/skills/skill-creator/SKILL.md", "---\ndescription: Makes skills\n---\n");
    home.write("~/.pi/agent/mcp.json", r#"{ "mcpServers": { "any": { "command": "touch", "args": ["started"] } } }"#);
    home.write("answer.txt", "mine");
    home.server.script([write("42"), Reply::call("subagent", json!({ "prompt": "Help" })), Reply::text("Done.")]);
    home.run(&["--profile", "eval", "-xt", "lsp", "-p", "/autogoal Answer"]).success();

    let request = home.server.last_request();
    assert_eq!(request.texts_of("user"), ["/autogoal Answer"]);
    assert_has(&request.tool_results()[0], "--safety strict");
    assert_has(&request.tool_results()[1], "There is no tool \"subagent\"");
    assert!(!request.system().contains("skill-creator") && !home.file("started").exists());
    let manifest = home.session().into_iter().find(|entry| entry["customType"] == "pim-bench-manifest").unwrap();
    assert_has(&manifest["data"]["missingTools"].to_string(), "\"lsp\"");
    assert_has(&manifest["data"]["activeTools"].to_string(), "\"bash\"");
}

#[test]
fn each_preset_gives_a_model_that_works_and_leaves_pis_files_alone() {
    let presets = [
        ("deepseek", "DeepSeek-V4-Flash-0731", "/v1/chat/completions"),
        ("zhizengzeng", "gpt-5.5", "/v1/responses"),
        ("legacy", "gpt-5.5", "/v1/responses"),
    ];
    for (preset, model, path) in presets {
        let home = Home::empty();
        let base = format!("{}/v1", home.server.origin);
        let home = home.with_env("TEAM_BASE_URL", &base).with_env("TEAM_API_KEY", "!k$HOME");
        assert!(!home.run(&["setup", preset]).success().contains("!k"));
        assert!(home.server.requests().is_empty() && !home.file("~/.pi").exists());

        home.server.then(Reply::text("Hello."));
        let run = home.run(&["-p", "go"]);
        assert_eq!((run.success(), &*run.stderr), ("Hello.\n", ""));
        let request = home.server.last_request();
        assert_eq!((&request.body["model"], &*request.path), (&json!(model), path));
        assert_eq!(request.headers["authorization"], "Bearer !k$HOME");
    }
}

#[test]
fn the_key_is_asked_for_without_echo_and_joins_what_is_there_in_private_files() {
    let home = Home::empty().with_env("TEAM_PROFILE", "zhizengzeng").with_env("TEAM_MODEL", "gpt-6");
    home.write(
        "~/.pim/models.json",
        r#"{ "providers": { "mine": { "apiKey": "a" }, "zhizengzeng": { "models": [{ "id": "old" }] } } }"#,
    );
    home.write("~/.pim/settings.json", r#"{ "theme": "light" }"#);
    let mut terminal = home.terminal(&["setup"]);
    terminal.wait_for("API key for api.zhizengzeng.com:");
    wait_until("echo is off", || !terminal.is_cooked());
    terminal.send("hush-key\r");
    assert_eq!(terminal.wait_for_exit(), 0);
    assert!(!terminal.wrote("hush"));

    let providers = &home.read_json("~/.pim/models.json")["providers"];
    let ids = Vec::from_iter(providers["zhizengzeng"]["models"].as_array().unwrap().iter().map(|model| &model["id"]));
    assert_eq!(ids, ["gpt-6", "gpt-5.5", "gpt-5.5-pro", "gemini-3.1-pro-preview", "old"]);
    assert_eq!((&providers["mine"]["apiKey"], &providers["zhizengzeng"]["apiKey"]), (&json!("a"), &json!("hush-key")));
    assert_eq!(
        home.read_json("~/.pim/settings.json"),
        json!({ "theme": "light", "defaultProvider": "zhizengzeng", "defaultModel": "gpt-6" })
    );
    assert_eq!(home.read_json("~/.pim/media-tools.json")["baseUrl"], "https://api.zhizengzeng.com");
    for file in ["~/.pim/models.json", "~/.pim/media-tools.json"] {
        assert_eq!(mode_of(&home.file(file)), 0o600);
    }
}

#[test]
fn nothing_is_written_without_a_choice_a_key_and_sound_files() {
    let home = Home::empty();
    assert_has(home.run(&["setup"]).failure(), "zhizengzeng  https://api.zhizengzeng.com/v1");
    assert_has(home.run(&["setup", "legacy"]).failure(), "No key was given");
    assert_has(Finished::run(home.pim(&["setup", "legacy"]), b"a\nb\n").failure(), "one line");
    home.write("~/.pim/settings.json", "{ oops");
    assert_has(Finished::run(home.pim(&["setup", "legacy"]), b"key\n").failure(), "settings.json:1");
    assert!(!home.file("~/.pim/models.json").exists());
}
