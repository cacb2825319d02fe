//! RPC framing and faults. What each command does is held against Pi in `differential`.

use crate::support::*;

#[test]
fn a_bad_line_gets_an_error_and_the_next_is_served() {
    let home = Home::new();
    let mut rpc = home.rpc(&[]);
    let deep = "[".repeat(100_000);
    for (line, command, cause) in [
        (&b"{not json"[..], "parse", "Failed to parse"),
        (b"\xff\xfe\x00", "parse", "Failed to parse"),
        (b"null", "parse", "\"type\""),
        (b"[1]", "parse", "\"type\""),
        (deep.as_bytes(), "parse", "Failed to parse"),
        (br#"{"type":"dance"}"#, "dance", "Unknown command"),
        (br#"{"type":"prompt"}"#, "prompt", "message"),
        (br#"{"type":"set_thinking_level","level":7}"#, "set_thinking_level", "Invalid"),
        (br#"{"type":"prompt","message":"x","images":[{"data":"!","mimeType":"image/png"}]}"#, "prompt", "base64"),
        (br#"{"type":"fork","entryId":"none"}"#, "fork", "user message"),
    ] {
        rpc.send_bytes(&[line, b"\n"].concat());
        let response = rpc.wait_for("response");
        assert_eq!((&response["command"], &response["success"]), (&json!(command), &json!(false)), "{response}");
        assert!(response["error"].as_str().unwrap().contains(cause), "{response}");
    }
    assert_eq!(rpc.call(json!({ "type": "get_state", "id": 7 }))["id"], 7);
    assert_eq!(rpc.finish(), Some(0));
}

#[test]
fn a_prompt_that_was_cut_inside_an_emoji_is_taken() {
    let home = Home::new();
    home.server.then(Reply::text("Hello."));
    let mut rpc = home.rpc(&[]);
    rpc.send_bytes(b"{\"type\":\"prompt\",\"message\":\"a\\ud83d\"}\n");
    assert_eq!(rpc.wait_for("response")["success"], true);
    rpc.wait_for("agent_settled");
    assert_eq!(home.server.last_request().texts_of("user"), ["a\u{fffd}"]);
}

#[test]
fn lines_end_at_line_feeds_alone() {
    let home = Home::new();
    home.server.then(Reply::text("Hello."));
    let mut rpc = home.rpc(&[]);
    rpc.send_bytes("\u{feff}{\"type\":\"prompt\",\"message\":\"a\u{2028}b\"}\r\n\r\n".as_bytes());
    rpc.wait_for("agent_settled");
    assert_eq!(home.server.last_request().texts_of("user"), ["a\u{2028}b"]);
    rpc.send_bytes(br#"{"type":"get_last_assistant_text"}"#);
    rpc.finish();
    assert_eq!(rpc.records.last().unwrap()["data"]["text"], "Hello.");
}

#[test]
fn choices_are_saved_beside_pis_settings_and_not_in_them() {
    let home = Home::new();
    let before = home.read("~/.pi/agent/settings.json");
    home.rpc(&[]).data(json!({ "type": "set_steering_mode", "mode": "all" }));
    assert_eq!(home.rpc(&[]).data(json!({ "type": "get_state" }))["steeringMode"], "all");
    assert_eq!(home.read("~/.pi/agent/settings.json"), before);
}

#[test]
fn the_tree_of_a_long_session_is_given_whole() {
    let home = Home::new();
    let entries = std::iter::repeat_n(("custom", r#""customType":"x""#.to_owned()), 20_000);
    home.write("long.jsonl", home.session_text("long", entries));
    let run = Finished::run(home.pim(&["--mode", "rpc", "--session", "long.jsonl"]), b"{\"type\":\"get_tree\"}\n");
    assert_eq!(run.success().matches("\"children\":[").count(), 20_000);
}
