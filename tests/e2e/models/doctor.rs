//! `pim doctor`

use super::*;

#[test]
fn a_working_set_up_passes_without_a_key_being_shown_or_a_command_run() {
    let home = Home::new().with_env("GROQ_API_KEY", "hunter2");
    home.write("~/.pi/agent/auth.json", json!({ "xai": { "type": "api_key", "key": "!touch ran" } }).to_string());
    let report = home.run(&["doctor"]).success().to_owned();
    assert_has_all(
        &report,
        &[
            "ok    New sessions use mock/mock-model",
            "ok    Groq: 4 models, key in GROQ_API_KEY",
            "ok    xAI: 4 models, key in auth.json",
            "ok    mock: 1 model, key in models.json",
            "0 problems, 0 warnings.",
        ],
    );
    assert!(!report.contains("hunter2") && !home.file("ran").exists() && home.server.requests().is_empty());
}

#[test]
fn each_fault_comes_with_its_remedy() {
    let home = Home::empty().with_env("TERM", "dumb").with_env("LANG", "C").with_env("EDITOR", "no-such-editor -w");
    home.write("~/.pi/agent/models.json", "{\n  \"providers\": {,\n}");
    home.write("~/.pi/agent/keybindings.json", "{");
    home.write("~/.pi/agent/auth.json", json!({ "openai": { "type": "api_key", "key": "$UNSET" } }).to_string());
    home.set("shellPath", json!("/no/such/shell"));
    home.set("theme", json!("pim-drak"));
    let finished = home.run(&["doctor"]);
    finished.failure();
    assert_has_all(
        &finished.stdout,
        &[
            "models.json:2:",
            "keybindings.json:1",
            "pim-drak",
            "FAIL  No model is set up.",
            "warn  Cannot use the API key for openai in auth.json: the variable UNSET is not set.",
            "warn  TERM does not name a full-screen terminal\n        Set TERM",
            "warn  The locale C is not UTF-8\n        Set LC_ALL or LANG",
            "FAIL  Shell was not found\n        Correct or remove shellPath",
            "warn  Editor was not found\n        Correct externalEditor",
            "2 problems",
        ],
    );
}

#[test]
fn the_lists_of_models_in_the_settings_are_checked_and_followed() {
    let home = Home::new().with_env("GROQ_API_KEY", "k");
    home.set("enabledModels", json!(["groq/openai/gpt-oss-20b", "zzz"]));
    home.set("fallbackModels", json!(["mock/mcok-model"]));
    let report = home.run(&["doctor"]).success().to_owned();
    assert_has_all(
        &report,
        &[
            "ok    New sessions use groq/openai/gpt-oss-20b",
            "warn  enabledModels: No models match pattern \"zzz\"",
            "warn  fallbackModels: No models match pattern \"mock/mcok-model\". Did you mean mock/mock-model",
        ],
    );
}

#[test]
fn a_local_model_with_too_little_context_is_pointed_out() {
    let home = Home::empty();
    serve_json(&home.server, |request| match request.path.as_str() {
        "/api/tags" | "/api/ps" => json!({ "models": [{ "name": "small\u{1b}[2J", "context_length": 4096 }] }),
        _ => Value::Null,
    });
    let address = home.server.origin.clone();
    let report = home.with_env("OLLAMA_HOST", &address).run(&["doctor"]).success().to_owned();
    assert_has(&report, &format!("ok    Ollama at {address}: 1 model"));
    assert_has(&report, "has a context of only 4.1K\n        Start Ollama with OLLAMA_CONTEXT_LENGTH=");
    assert!(!report.contains('\u{1b}'));
}

#[test]
#[ignore = "needs tmux"]
fn the_lines_that_it_gives_for_tmux_mend_what_it_found() {
    let examine = |config: &str| {
        let home = Home::new();
        let command = home.command("sh", &["-c", "\"$0\" doctor > draft; mv draft report", env!("CARGO_BIN_EXE_pim")]);
        let _tmux = Tmux::start(&home, config, &command);
        wait_until("the report is written", || home.file("report").exists());
        home.read("report")
    };
    let before = examine("set -s set-clipboard off\nset -s escape-time 500");
    let lines: Vec<&str> = before.lines().filter_map(|line| line.trim().strip_prefix("Add to tmux.conf: ")).collect();
    assert_eq!(lines.len(), 5, "{before}");
    let after = examine(&lines.join("\n"));
    for subject in ["Extended keys", "Focus events", "Passthrough", "Esc"] {
        assert_has(&after, &format!("ok    {subject}\n"));
    }
    assert!(!after.contains("set-clipboard"), "{after}");
}
