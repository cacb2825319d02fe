//! What goes back to a model, and what does not.

use pim::llm::Access;
use pim::protocol::ThinkingLevel;

use super::rig::{ANTHROPIC, CHAT, FORMATS, GEMINI, PNG, RESPONSES, Rig, chat, image, request, user, user_with_image};
use super::samples::{self, SIGNED, THOUGHT};
use crate::support::*;

/// A prompt, the sample reply in `api`, and its results.
fn exchange(rig: &Rig, api: &str) -> Vec<Value> {
    [vec![user("hi")], rig.hear(api, Raw::events(samples::stream(api))).with_results()].concat()
}

fn each(list: &Value, field: &str) -> Value {
    list.as_array().unwrap().iter().map(|item| item[field].clone()).collect()
}

#[test]
fn chat_reasoning_returns_under_the_name_it_came_with() {
    let rig = Rig::new();
    for (delta, returned) in [
        (json!({ "reasoning_content": "Hm" }), json!({ "reasoning_content": "Hm" })),
        (json!({ "reasoning": "Hm" }), json!({ "reasoning": "Hm" })),
        (
            json!({ "reasoning_text": "Hm", "reasoning_opaque": "o" }),
            json!({ "reasoning_text": "Hm", "reasoning_opaque": "o" }),
        ),
    ] {
        let history = rig.hear(CHAT, chat(&[delta, json!({ "content": "Yes" })], "stop")).with_results();
        let expected = merged(json!({ "role": "assistant", "content": "Yes" }), &returned);
        assert_eq!(rig.sent(&rig.request(CHAT, &history)).body["messages"][1], expected);
    }
}

#[test]
fn anthropic_thinking_returns_unchanged_and_in_order() {
    let rig = Rig::new();
    let body = rig.sent(&rig.request(ANTHROPIC, &exchange(&rig, ANTHROPIC))).body;
    let content = &body["messages"][1]["content"];
    assert_eq!(content[0], json!({ "type": "thinking", "thinking": THOUGHT, "signature": SIGNED }));
    assert_eq!(content[1], json!({ "type": "redacted_thinking", "data": format!("{SIGNED}AAAA") }));
    assert_eq!(each(content, "type"), json!(["thinking", "redacted_thinking", "text", "tool_use", "tool_use"]));
}

#[test]
fn signatures_and_thinking_go_only_to_the_model_that_wrote_them() {
    let rig = Rig::new();
    for writer in FORMATS {
        let history = exchange(&rig, writer);
        for reader in FORMATS {
            for change in [json!({}), json!({ "id": "another" }), json!({ "provider": "another" })] {
                let own = writer == reader && change == json!({});
                let text = rig.sent(&request(&rig.model(reader, change), &history)).text;
                assert_eq!((text.contains(SIGNED), text.contains(THOUGHT)), (own, own), "{writer} to {reader}: {text}");
                assert!(!text.contains('|') && (own || !text.contains("fc_1")), "{writer} to {reader}: {text}");
            }
        }
    }
}

#[test]
fn responses_reasoning_returns_only_whole_and_before_its_item() {
    let rig = Rig::new();
    let history = exchange(&rig, RESPONSES);
    let ids = |change: &dyn Fn(&mut Value)| {
        let mut history = history.clone();
        change(&mut history[1]);
        let body = rig.sent(&rig.request(RESPONSES, &history)).body;
        assert_eq!(body["store"], false);
        each(&body["input"], "id").as_array().unwrap().iter().filter_map(Value::as_str).collect::<Vec<_>>().join(" ")
    };
    assert_eq!(ids(&|_| {}), "rs_1 msg_1 fc_1 fc_2");
    assert_eq!(ids(&|reply| reply["stopReason"] = json!("aborted")), "");
    assert_eq!(ids(&|reply| reply["content"].as_array_mut().unwrap().truncate(1)), "");
    assert_eq!(ids(&|reply| reply["content"].as_array_mut().unwrap().rotate_left(1)), "msg_1 fc_1 fc_2");
    for signature in [r#"{"type":"reasoning","id":"rs_1","summary":[],"encrypted_content":null}"#, "not JSON"] {
        assert_eq!(ids(&|reply| reply["content"][0]["thinkingSignature"] = json!(signature)), "msg_pim_2");
    }
}

#[test]
fn gemini_gets_each_signature_on_its_part_and_all_results_in_one_turn() {
    let rig = Rig::new();
    let mut history = exchange(&rig, GEMINI);
    history[2]["content"].as_array_mut().unwrap().push(image());
    let contents =
        |id: &str| rig.sent(&request(&rig.model(GEMINI, json!({ "id": id })), &history)).body["contents"].take();
    let signatures = |contents: Value| each(&contents[1]["parts"], "thoughtSignature");
    assert_eq!(signatures(contents("m")), json!([null, format!("{SIGNED}AAAA"), format!("{SIGNED}BBBB"), null]));
    assert_eq!(signatures(contents("gemini-3-pro")), json!([null, "skip_thought_signature_validator", null]));
    for id in ["gemini-3-pro", "gemini-2.5-pro"] {
        let contents = contents(id);
        assert_eq!(each(&each(&contents[2]["parts"], "functionResponse"), "name"), json!(["read", "read"]));
        assert!(contents.to_string().contains(PNG));
    }
}

#[test]
fn cache_marks_stay_within_reach_of_the_previous_request() {
    let rig = Rig::new();
    for api in [ANTHROPIC, CHAT] {
        let model = rig.model(api, json!({ "compat": { "cacheControlFormat": "anthropic" } }));
        for (count, expected) in [(1, 3), (30, 4)] {
            let reply = (0..count).fold(Reply::text(" "), |reply, _| reply.and_call("read", json!({})));
            let mut history = [vec![user("hi")], rig.hear(api, reply).with_results()].concat();
            history.last_mut().unwrap()["content"] = json!("");
            history.push(user(""));
            let sent = rig.sent(&request(&model, &history));
            assert_eq!(sent.text.matches("cache_control").count(), expected, "{}", sent.text);
            assert_eq!(sent.text.contains(r#""text":"hi","cache_control""#), count == 30);
            assert!(!sent.text.contains(r#""text":"""#) && !sent.text.contains(r#""text":" ""#), "{}", sent.text);
        }
        let one_off = pim::llm::Request { session_id: None, ..request(&model, &[user("hi")]) };
        assert!(!rig.sent(&one_off).text.contains("cache_control"));
    }
}

#[test]
fn images_become_notes_for_a_text_model_or_when_blocked() {
    let blocked = Home::empty();
    blocked.set("images", json!({ "blockImages": true }));
    let (rig, blocked) = (Rig::new(), Rig::in_home(blocked));
    for api in FORMATS {
        let mut history = exchange(&rig, api);
        history[0] = user_with_image(1);
        history[2]["content"] = json!([image()]);
        for (rig, input, images) in [(&rig, "image", 2), (&rig, "text", 0), (&blocked, "image", 0)] {
            let text = rig.sent(&request(&rig.model(api, json!({ "input": [input] })), &history)).text;
            assert_eq!(
                (text.matches(PNG).count(), text.matches("image left out").count()),
                (images, 2 - images),
                "{text}"
            );
        }
    }
}

#[test]
fn refused_baggage_is_left_out_once_and_for_later_turns() {
    for api in FORMATS {
        for (status, complaint, baggage) in [
            (400, "Invalid `signature` in `thinking` block", SIGNED),
            (400, "Could not process image", PNG),
            (413, "Payload Too Large", PNG),
            (500, "image input is not supported", PNG),
        ] {
            let rig = Rig::new();
            let mut history = [exchange(&rig, api), vec![user_with_image(3)]].concat();
            rig.home.server.then(Raw::error(status, complaint)).then(Reply::text("ok"));
            let answer = rig.ask(&rig.request(api, &history));
            assert_eq!((answer.text().as_str(), answer.notices.len()), ("ok", 1));
            let had: Vec<_> = rig.home.server.requests()[1..].iter().map(|sent| sent.text.contains(baggage)).collect();
            assert_eq!(had, [true, false], "{api}: {complaint}");

            assert!(!rig.sent(&rig.request(api, &history)).text.contains(baggage));
            history.push(user_with_image(4));
            let images = rig.sent(&rig.request(api, &history)).text.matches(PNG).count();
            assert_eq!(images, if baggage == PNG { 1 } else { 2 }, "a new image gets its chance");
        }
    }
}

#[test]
fn images_are_not_blamed_when_leaving_them_out_does_not_help() {
    let rig = Rig::new();
    let request = rig.request(CHAT, &[user_with_image(1)]);
    rig.home.server.script([Raw::error(400, "Unknown field"), Raw::error(400, "Unknown field")]);
    let answer = rig.ask(&request);
    assert!(answer.error().contains("Unknown field") && answer.notices.is_empty());
    assert!(rig.sent(&request).text.contains(PNG));
}

#[test]
fn the_reply_limit_fits_the_window_and_holds_the_thinking_budget() {
    let home = Home::empty();
    home.set("thinkingBudgets", json!({ "low": 3000 }));
    let rig = Rig::in_home(home);
    for (window, used, level, asked, limit, budget) in [
        (200_000, 0, ThinkingLevel::Low, None, 32_000..32_001, Some(3000)),
        (200_000, 0, ThinkingLevel::Low, Some(500), 3500..3501, Some(2476)),
        (200_000, 190_000, ThinkingLevel::Off, None, 5800..5904, None),
        (4096, 2000, ThinkingLevel::Off, None, 1500..1584, None),
        (4096, 4000, ThinkingLevel::High, None, 1024..1025, None),
    ] {
        let reply = json!({ "role": "assistant", "content": "so", "usage": { "totalTokens": used } });
        let mut request =
            request(&rig.model(ANTHROPIC, json!({ "contextWindow": window })), &[user("hi"), reply, user("and then?")]);
        (request.thinking, request.max_tokens) = (level, asked);
        let body = rig.sent(&request).body;
        assert!(limit.contains(&body["max_tokens"].as_u64().unwrap()), "{used} of {window}: {}", body["max_tokens"]);
        assert_eq!(body["thinking"]["budget_tokens"].as_u64(), budget);
    }
}

#[test]
fn subscriptions_and_deployments_shape_the_request() {
    let sent = |api, key: &str, fields: Value| {
        let env = vec![("AZURE_OPENAI_DEPLOYMENT_NAME_MAP".into(), "x=y, m=ours".into())];
        let rig = Rig::with_access(
            Home::empty(),
            Access { api_key: Some(key.into()), is_oauth: true, env, ..Access::default() },
        );
        rig.sent(&request(&rig.model(api, fields), &[user("hi")]))
    };
    let claude = sent(ANTHROPIC, "sk-ant-oat01-token", json!({}));
    assert_eq!(
        (claude.headers["authorization"].as_str(), claude.headers.get("x-api-key")),
        ("Bearer sk-ant-oat01-token", None)
    );
    assert!(
        claude.headers["anthropic-beta"].contains("oauth-2025-04-20")
            && claude.headers["user-agent"].starts_with("pim/")
    );
    assert_eq!(sent(RESPONSES, "token", json!({ "provider": "openai" })).body.get("max_output_tokens"), None);
    assert_eq!(sent("azure-openai-responses", "key", json!({})).body["model"], "ours");
    assert_eq!(sent(CHAT, "key", json!({ "provider": "azure" })).body["model"], "ours");
    assert_eq!(sent(CHAT, "key", json!({})).body["model"], "m");
    assert_eq!(
        sent(CHAT, "key", json!({ "headers": { "Authorization": "Basic own" } })).headers["authorization"],
        "Basic own"
    );
    assert_eq!(sent(CHAT, "", json!({})).headers.get("authorization"), None);
}

#[test]
fn another_providers_call_ids_are_made_to_fit_the_new_one() {
    let rig = Rig::new();
    let long = format!("call.{}", "x".repeat(90));
    let history = json!(exchange(&rig, RESPONSES)).to_string().replace("call_r", &long);
    let history: Vec<Value> = serde_json::from_str(&history).unwrap();
    for (api, provider, field, rule) in [
        (CHAT, "mistral", "tool_call_id", "[a-zA-Z0-9]{9}"),
        (CHAT, "another", "tool_call_id", "[a-zA-Z0-9_-]{1,40}"),
        (ANTHROPIC, "another", "tool_use_id", "[a-zA-Z0-9_-]{1,64}"),
        (RESPONSES, "another", "call_id", "[a-zA-Z0-9_-]{1,64}"),
    ] {
        let text = rig.sent(&request(&rig.model(api, json!({ "provider": provider })), &history)).text;
        let fitting = regex::Regex::new(&format!(r#""{field}":"({rule})""#)).unwrap();
        let ids = std::collections::BTreeSet::from_iter(fitting.captures_iter(&text).map(|found| found[1].to_owned()));
        let is_paired = |id: &String| text.matches(&format!("\"{id}\"")).count() == 2;
        assert!(ids.len() == 2 && ids.iter().all(is_paired), "{provider} on {api}: {text}");
    }
}
