//! The model and thinking level that a session starts with, and keeps.

use super::*;

const MODELS: &str = "~/.pi/agent/models.json";

fn provider(home: &Home, key: &str, ids: &[&str]) -> Value {
    let models = Vec::from_iter(ids.iter().map(|id| json!({ "id": id, "reasoning": *id != "plain" })));
    json!({ "baseUrl": format!("{}/v1", home.server.origin), "api": "openai-completions", "apiKey": key, "models": models })
}

/// `mock` is the default and works. `lab` is the user's own too, and its key is `key`.
fn set_up_lab(home: &Home, key: &str, ids: &[&str]) {
    let providers = json!({ "mock": provider(home, "k", &["mock-model"]), "lab": provider(home, key, ids) });
    home.write(MODELS, json!({ "providers": providers }).to_string());
}

fn model_and_level(rpc: &mut JsonLines) -> String {
    let state = rpc.data(json!({ "type": "get_state" }));
    format!("{} {}", state["model"]["id"], state["thinkingLevel"]).replace('"', "")
}

#[test]
fn a_private_sessions_history_goes_to_no_other_provider_unasked() {
    let home = Home::new();
    home.server.always(Reply::text("Done."));
    set_up_lab(&home, "k", &["own"]);
    home.run(&["--model", "lab/own:high", "-p", "a secret"]).success();

    set_up_lab(&home, "$UNSET", &["own"]);
    let refused = home.run(&["-c", "-p", "go on"]);
    assert_has_all(refused.failure(), &["lab/own, cannot be used", "the variable UNSET is not set", "--model"]);
    let mut rpc = home.rpc(&["-c"]);
    assert_eq!(rpc.call(json!({ "type": "prompt", "message": "go on" }))["success"], false);
    rpc.finish();
    assert_eq!(home.server.requests().len(), 1);

    set_up_lab(&home, "k", &["newer"]);
    assert_eq!(model_and_level(&mut home.rpc(&["--fork", home.session_files()[0].to_str().unwrap()])), "newer high");
}

#[test]
fn a_reload_waits_for_the_private_model_too_and_restores_its_level() {
    let home = Home::new();
    home.server.always(Reply::text("Done."));
    set_up_lab(&home, "k", &["own"]);
    home.run(&["--model", "lab/own:high", "-p", "a secret"]).success();
    set_up_lab(&home, "$UNSET", &["own"]);
    let mut terminal = home.terminal(&["-c"]);
    terminal.wait_for("Its history will go to");
    terminal.send(KITTY_ESCAPE);
    terminal.submit("/reload");
    terminal.wait_for("Reloaded");
    terminal.submit("go on");
    terminal.wait_for("No model of lab can be used");

    set_up_lab(&home, "k", &["own"]);
    terminal.send("\x15");
    terminal.submit("/reload");
    terminal.wait_for("own high");
    assert_eq!(home.server.requests().len(), 1);
}

#[test]
fn a_scope_of_private_models_that_are_down_is_not_made_up_for_by_another_provider() {
    let (_socket, address) = closed_address();
    let home = Home::new().with_env("OLLAMA_HOST", &address);
    set_up_lab(&home, "$UNSET", &["own"]);
    assert_has(home.run(&["--models", "ollama/*", "-p", "hi"]).failure(), &address);
    home.set("enabledModels", json!(["lab/*"]));
    assert_has(home.run(&["-p", "hi"]).failure(), "No model of lab can be used");
    assert!(home.server.requests().is_empty());
}

#[test]
fn a_hosted_sessions_model_that_has_no_key_gives_way_to_the_default() {
    let home = Home::new();
    home.server.always(Reply::text("Done."));
    let mock = home.read(MODELS);
    home.write(MODELS, json!({ "providers": { "groq": provider(&home, "k", &["fast"]) } }).to_string());
    home.run(&["--model", "groq/fast", "-p", "hi"]).success();
    home.write(MODELS, mock);
    let run = home.run(&["-c", "-p", "hi"]);
    run.success();
    assert_has(&run.stderr, "groq/fast, cannot be used");
    assert_eq!(home.server.last_request().body["model"], "mock-model");
}

/// Sets the level to high, then changes to each model in turn. `regained` is the level after one that does not think.
pub fn assert_levels_after_changes(regained: &str, start: impl Fn(&Home) -> JsonLines) {
    for (default, expected) in [
        (None, format!("a high, b low, a low, plain off, a {regained}").as_str()),
        (Some("minimal"), "a minimal, b low, a minimal, plain off, a minimal"),
    ] {
        let home = Home::new();
        set_up_lab(&home, "k", &["a", "b", "plain"]);
        home.set("modelThinkingLevels", json!({ "lab/b": "low" }));
        default.into_iter().for_each(|level| home.set("defaultThinkingLevel", json!(level)));
        let mut rpc = start(&home);
        rpc.call(json!({ "type": "set_thinking_level", "level": "high" }));
        let levels = ["a", "b", "a", "plain", "a"].map(|id| {
            rpc.data(json!({ "type": "set_model", "provider": "lab", "modelId": id }));
            model_and_level(&mut rpc)
        });
        assert_eq!(levels.join(", "), expected);
    }
}

#[test]
fn starting_or_resuming_on_a_model_that_does_not_think_leaves_thinking_on_for_the_next() {
    let home = Home::new();
    set_up_lab(&home, "k", &["a", "plain"]);
    home.server.then(Reply::text("Hello."));
    home.run(&["--model", "lab/plain", "-p", "hi"]).success();
    for flags in [&["-c"][..], &["--model", "lab/plain"]] {
        let mut rpc = home.rpc(flags);
        assert_eq!(model_and_level(&mut rpc), "plain off");
        rpc.data(json!({ "type": "set_model", "provider": "lab", "modelId": "a" }));
        assert_eq!(model_and_level(&mut rpc), "a medium");
    }
}

#[test]
fn a_change_of_model_takes_its_own_level_else_the_saved_default_else_the_current_one() {
    assert_levels_after_changes("low", |home| home.rpc(&[]));
}

#[test]
fn a_first_model_that_is_chosen_late_thinks_as_it_would_have_at_the_start() {
    for (flags, expected) in [(&[][..], "own medium"), (&["--thinking", "low"], "own low")] {
        let home = Home::empty();
        home.write(MODELS, json!({ "providers": { "lab": provider(&home, "$LATER", &["own"]) } }).to_string());
        let mut rpc = home.rpc(flags);
        assert_eq!(model_and_level(&mut rpc), "null off");
        home.write("~/.pi/agent/auth.json", json!({ "lab": { "type": "api_key", "key": "k" } }).to_string());
        rpc.data(json!({ "type": "set_model", "provider": "lab", "modelId": "own" }));
        assert_eq!(model_and_level(&mut rpc), expected);
    }
}
