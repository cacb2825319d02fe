//! The commands that choose models, features and settings.

use super::*;

/// Adds `deep-thinker` beside the default model.
fn with_two_models() -> Home {
    let home = Home::new();
    home.add_model(json!({ "id": "deep-thinker", "reasoning": true, "contextWindow": 64_000 }));
    home
}

#[test]
fn a_model_is_chosen_and_saved_without_touching_pis_settings() {
    let home = with_two_models();
    let before = home.read("~/.pi/agent/settings.json");
    let mut pty = home.open_terminal(&[]);
    pty.send(ctrl('l'));
    pty.wait_for_selection("mock-model");
    pty.send("deep");
    pty.wait_for_selection("64K");
    pty.send(ctrl('s'));
    wait_for_setting(&home, "/defaultModel", json!("deep-thinker"));
    pty.wait_for("/64K");
    pty.submit("/thinking high");
    pty.wait_for("deep-thinker high");

    exchange(&home, &mut pty, "Hello", "Hi.");
    let body = home.server.last_request().body;
    assert_eq!((&body["model"], &body["reasoning_effort"]), (&json!("deep-thinker"), &json!("high")));
    assert_eq!(home.read("~/.pi/agent/settings.json"), before);
}

#[test]
fn scoped_models_are_saved_in_their_order() {
    let home = with_two_models();
    let mut pty = home.open_terminal(&[]);
    pty.submit("/scoped-models");
    pty.pick("deep", "deep-thinker");
    pty.send(ctrl('u'));
    pty.send(ctrl('a'));
    pty.wait_for("Cycle through 2");
    pty.send(ctrl('s'));
    wait_for_setting(&home, "/enabledModels", json!(["mock/deep-thinker", "mock/mock-model"]));
}

#[test]
fn a_feature_is_toggled_live_and_saved() {
    let home = Home::new();
    let mut pty = home.open_terminal(&[]);
    pty.submit("/pim");
    pty.pick("grep", "● grep");
    wait_for_setting(&home, "/extensions/toggles/grep", json!(false));
    pty.send(ESCAPE);
    pty.wait_for_no("Features");
    exchange(&home, &mut pty, "Hello", "Hi.");
    let tools = home.server.last_request().tool_names();
    assert!(tools.contains(&"read".into()) && !tools.contains(&"grep".into()), "{tools:?}");
}

#[test]
fn a_setting_applies_at_once_and_a_bad_value_is_refused() {
    let home = Home::new();
    let mut pty = home.open_terminal(&[]);
    pty.submit("/settings");
    pty.pick("maxRetries", "retry.maxRetries");
    pty.wait_for("Leave it empty");
    pty.submit("x");
    pty.wait_for("Write a whole number");
    pty.send(ESCAPE);
    pty.wait_for("Settings");

    pty.send(ctrl('u'));
    pty.pick("shellCommandPrefix", "not set");
    pty.wait_for("Leave it empty");
    pty.submit("GREETING=prefixed");
    pty.wait_for_selection("GREETING=prefixed");
    pty.send(ESCAPE);
    pty.wait_for_no("Settings");
    home.server.then(Reply::bash("echo $GREETING"));
    exchange(&home, &mut pty, "Greet", "Greeted.");
    assert_eq!(home.server.last_request().tool_results()[0].trim(), "prefixed");
}

#[test]
fn a_compaction_preset_is_saved_and_shown() {
    let home = Home::new();
    let mut pty = home.open_terminal(&[]);
    pty.submit("/context 50");
    wait_for_setting(&home, "/compaction/preset", json!(50));
    pty.submit("/context");
    pty.wait_for("Compacts at 100K");
    pty.wait_for_selection("Compact at 50%");
}

#[test]
fn a_projects_files_load_once_it_is_trusted() {
    let home = Home::new();
    home.write(".pi/APPEND_SYSTEM.md", "Answer in haiku.");
    let mut pty = home.terminal(&[]);
    pty.wait_for("Trust this folder?");
    pty.send(ESCAPE);
    pty.wait_for_no("Trust this folder?");
    exchange(&home, &mut pty, "One", "First.");
    assert!(!home.server.last_request().system().contains("haiku"));

    pty.submit("/trust");

    pty.wait_for_selection("Not this time");
    pty.send([DOWN, DOWN].concat());
    pty.wait_for_selection("Trust this folder");
    pty.send(ENTER);
    pty.wait_for_no("Trust this folder?");
    exchange(&home, &mut pty, "Two", "Second.");
    assert!(home.server.last_request().system().contains("haiku"));
    assert_eq!(home.read_json("~/.pi/agent/trust.json")[home.project.to_str().unwrap()], true);
}

#[test]
fn reload_finds_a_new_template_and_quit_leaves() {
    let home = Home::new();
    let mut pty = home.open_terminal(&[]);
    exchange(&home, &mut pty, "Hello", "Hi.");
    home.write("~/.pi/agent/prompts/late.md", "Better late.");
    pty.submit("/reload");
    pty.wait_for("Reloaded");
    exchange(&home, &mut pty, "/late", "Indeed.");
    assert_eq!(prompts_sent(&home), ["Hello", "Better late."]);
    pty.quit();
}
