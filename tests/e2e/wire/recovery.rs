//! The whole program against servers that misbehave.

use super::rig::{ANTHROPIC, CHAT, FORMATS, GEMINI, PNG, RESPONSES, chat, image};
use crate::support::*;

fn home_on(api: &str) -> Home {
    let home = Home::new();
    home.use_model(api, json!({ "reasoning": true }));
    home
}

#[test]
fn every_format_runs_a_tool_and_prints_only_the_answer() {
    for api in FORMATS.into_iter().chain(["azure-openai-responses"]) {
        let home = home_on(api);
        home.server.script([
            Reply::bash("echo $((6 * 7))abc").thinking("Plan").chunked(3),
            Reply::text("Done.").thinking("Hm"),
        ]);
        assert_eq!(home.run(&["-p", "go"]).success(), "Done.\n");
        assert!(home.server.last_request().text.contains("42abc"), "{api}");
    }
}

#[test]
fn a_call_that_ends_in_stop_runs_once_and_the_loop_goes_on() {
    let home = Home::new();
    let piece = |function: Value| json!({ "tool_calls": [{ "function": function }] });
    let pieces = [
        piece(json!({ "arguments": r#"{"command":"echo x "# })),
        piece(json!({ "name": "bash", "arguments": r#">> log"}"# })),
    ];
    home.server.then(chat(&pieces, "stop")).then(Reply::text("<think>Hm</think>Done.").chunked(2));
    assert_eq!(home.run(&["-p", "go"]).success(), "Done.\n");
    assert_eq!(home.read("log"), "x\n");
}

#[test]
fn a_fragment_is_retried_and_never_printed_or_replayed() {
    for api in FORMATS {
        let home = home_on(api);
        home.server.script([Reply::text("Fragm").finish(Finish::Cut), Reply::text("Whole.")]);
        assert_eq!(home.run(&["-p", "go"]).success(), "Whole.\n");
        assert_eq!(home.server.request(0).text, home.server.request(1).text, "{api}");
    }
}

#[test]
fn a_write_cut_off_in_its_arguments_touches_nothing() {
    for api in [CHAT, ANTHROPIC, RESPONSES] {
        for finish in [Finish::Normal, Finish::Length] {
            let home = home_on(api);
            home.write("notes.txt", "precious");
            let calls = vec![("write".into(), r#"{"path":"notes.txt","content":"hal"#.into())];
            home.server.script([Reply { calls, finish, ..Reply::text("") }, Reply::text("Sorry.")]);
            assert_eq!(home.run(&["-p", "go"]).success(), "Sorry.\n");
            assert_eq!(home.read("notes.txt"), "precious");
            let next = home.server.last_request().text;
            assert!(next.contains("Not run") && next.contains("cut ") && !next.contains(r#"\"hal"#), "{next}");
        }
    }
}

#[test]
fn a_call_without_a_name_or_id_is_answered_and_replayed_in_a_valid_form() {
    let home = Home::new();
    let nameless = json!({ "tool_calls": [{ "index": 0, "id": "", "function": { "name": "", "arguments": "null" } }] });
    home.server.then(chat(&[nameless], "tool_calls")).then(Reply::text("Sorry."));
    home.run(&["-p", "go"]).success();
    let messages = &home.server.last_request().body["messages"];
    let call = &messages[2]["tool_calls"][0];
    assert_eq!(call["function"], json!({ "name": "unnamed_tool", "arguments": "{}" }));
    assert!(call["id"] != "" && call["id"] == messages[3]["tool_call_id"]);
}

#[test]
fn replies_without_an_answer_end_in_an_error_after_the_retries() {
    let home = Home::new();
    home.server.always(Reply::text("").thinking("Hm"));
    assert!(home.run(&["-p", "go"]).failure().contains("gave no answer"));
    assert_eq!(home.server.requests().len(), 4);
}

#[test]
fn a_spent_quota_is_shown_and_not_retried() {
    let home = Home::new();
    home.server.then(Raw::new(
        429,
        "application/json",
        r#"{"error":{"message":"Top up first","type":"insufficient_quota"}}"#,
    ));
    assert!(home.run(&["-p", "go"]).failure().contains("The quota is spent (429): Top up first."));
    assert_eq!(home.server.requests().len(), 1);
}

#[test]
fn a_call_aborted_in_mid_stream_is_not_replayed() {
    let home = Home::new();
    home.server.script([Reply::bash("touch ran").held_by(&Gate::default()), Reply::text("ok")]);
    let mut pim = home.rpc(&[]);
    pim.say("go");
    pim.wait_until(|record| record["assistantMessageEvent"]["type"] == "toolcall_delta");
    pim.send(&json!({ "type": "abort" }));
    pim.wait_for("agent_settled");
    pim.prompt("again");
    let roles: Vec<_> = home.server.last_request().messages().into_iter().map(|(role, _)| role).collect();
    assert_eq!(roles, ["system", "user", "user"]);
    assert!(!home.file("ran").exists());
}

#[test]
fn each_request_starts_with_the_bytes_of_the_last_also_after_a_resume() {
    for (api, history) in [(CHAT, "messages"), (ANTHROPIC, "messages"), (RESPONSES, "input"), (GEMINI, "contents")] {
        let home = home_on(api);
        home.server.script([Reply::bash("echo 1").thinking("Plan"), Reply::text("One."), Reply::text("Two.")]);
        home.run(&["-p", "first"]).success();
        home.run(&["-c", "-p", "second"]).success();
        let unmarked = home
            .server
            .requests()
            .into_iter()
            .map(|sent| sent.text.replace(r#","cache_control":{"type":"ephemeral"}"#, ""));
        let bodies: Vec<Value> = unmarked.map(|text| serde_json::from_str(&text).unwrap()).collect();
        for pair in bodies.windows(2) {
            let (earlier, mut later) = (&pair[0], pair[1].clone());
            later[history].as_array_mut().unwrap().truncate(earlier[history].as_array().unwrap().len());
            assert_eq!(earlier.to_string(), later.to_string(), "{api}");
        }
        if api == CHAT {
            assert_eq!(bodies[2]["messages"][2]["reasoning_content"], "Plan");
        }
    }
}

#[test]
fn a_session_goes_on_when_its_images_are_refused() {
    let home = Home::new();
    home.server.respond(|sent| {
        if sent.text.contains("base64") { Raw::error(400, "Bad image").into() } else { Reply::text("ok").into() }
    });
    let mut pim = home.rpc(&[]);
    pim.data(json!({ "type": "prompt", "message": "look", "images": [image()] }));
    pim.wait_for("agent_settled");
    pim.prompt("again");
    assert_eq!(home.server.requests().len(), 3);
    assert!(json!(home.session()).to_string().contains(PNG), "the session keeps the image");
}

#[test]
fn an_image_that_no_provider_takes_never_enters_history() {
    let home = Home::new();
    ::image::GrayImage::new(9000, 4).save(home.file("wide.png")).unwrap();
    home.write("fake.png", r#"{"not":"an image"}"#);
    let reads = Reply::call("read", json!({ "path": "wide.png" })).and_call("read", json!({ "path": "fake.png" }));
    home.server.script([reads, Reply::text("ok")]);
    home.run(&["-p", "look"]).success();
    let text = home.server.last_request().text;
    let widths = text.split(";base64,").skip(1).map(|rest| {
        let bytes = base64::Engine::decode(&base64::engine::general_purpose::STANDARD, rest.split('"').next().unwrap());
        ::image::load_from_memory(&bytes.unwrap()).unwrap().width()
    });
    assert_eq!(widths.collect::<Vec<_>>(), [2000]);
}

#[test]
fn a_key_that_the_server_echoes_is_neither_shown_nor_saved() {
    for api in FORMATS {
        let home = home_on(api);
        home.server.then(Raw::error(401, "mock-key is not known"));
        let finished = home.run(&["-p", "go"]);
        assert!(
            finished
                .failure()
                .contains("The API key was refused (401): [hidden] is not known. `pim auth login` to change it.")
        );
        assert!(!json!(home.session()).to_string().contains("mock-key"));
        assert_eq!(mode_of(&home.session_files()[0]), 0o600);
    }
}
