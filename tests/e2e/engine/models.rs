//! What follows from the model that a session is on.

use crate::support::*;

#[test]
fn the_thinking_level_outlasts_models_that_lack_it() {
    let home = Home::new();
    home.add_model(json!({ "id": "deep", "reasoning": true, "thinkingLevelMap": { "xhigh": "xhigh" } }));
    home.add_model(json!({ "id": "shallow", "reasoning": true }));
    let mut rpc = home.rpc(&["--models", "mock/deep,mock/mock-model,mock/shallow", "--model", "deep"]);
    rpc.data(json!({ "type": "set_thinking_level", "level": "xhigh" }));
    let levels = [(); 3].map(|()| rpc.data(json!({ "type": "cycle_model" }))["thinkingLevel"].clone());
    assert_eq!(levels, ["off", "high", "xhigh"]);
}

#[test]
fn a_small_window_is_pointed_out_once_where_there_are_tools() {
    for (window, flags, warnings) in [(8_192, &[][..], 1), (8_192, &["--no-tools"], 0), (32_768, &[], 0)] {
        let home = Home::new();
        home.use_model("openai-completions", json!({ "contextWindow": window }));
        home.server.always(Reply::text("Hello."));
        let run = home.run(&[flags, &["-p", "one", "two"]].concat());
        assert_eq!(run.stderr.matches("mock/mock-model has a window of only 8.2K").count(), warnings, "{run:?}");
    }
}

#[test]
fn the_context_menu_and_the_footer_give_one_figure() {
    let home = Home::new();
    home.server.then(Reply::text("Hello.").usage(49_990, 10));
    let mut terminal = home.open_terminal(&["go"]);
    terminal.wait_for_answer("Hello.");
    terminal.wait_for("25.0%/200K");
    terminal.submit("/context");
    terminal.wait_for("Context 50K of 200K");
}
