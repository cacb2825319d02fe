//! The whole program against a real llama-server.

use pim::llm::{Failure, Request};

use super::rig::{ANTHROPIC, CHAT, RESPONSES, Rig, image, request, user};
use crate::support::*;

fn home_on(llama: &Llama, api: &str) -> Home {
    let home = Home::new();
    let base_url = base_url(&llama.origin, api);
    let model = json!({ "id": "mock-model", "contextWindow": 4096, "maxTokens": 96, "input": ["text", "image"] });
    let provider = json!({ "baseUrl": base_url, "api": api, "apiKey": "none", "models": [model] });
    home.write("~/.pi/agent/models.json", json!({ "providers": { "mock": provider } }).to_string());
    home
}

fn messages(home: &Home) -> Vec<Value> {
    home.session().into_iter().filter_map(|entry| entry.get("message").cloned()).collect()
}

#[test]
#[ignore = "needs llama-server"]
fn a_real_model_calls_a_tool_and_answers_in_three_formats() {
    let llama = Llama::start(4096);
    for api in [CHAT, ANTHROPIC, RESPONSES] {
        let home = home_on(&llama, api);
        home.write("notes.txt", "The password is marmalade.\n");
        let finished =
            home.run(&["--tools", "read", "--system-prompt", "You are helpful.", "-p", "Read the file notes.txt"]);
        assert!(finished.success().contains("marmalade"), "{api}: {:#?}", messages(&home));
        let messages = messages(&home);
        let roles: Vec<_> = messages.iter().map(|message| &message["role"]).collect();
        assert_eq!(roles, ["user", "assistant", "toolResult", "assistant"], "{api}");
        assert_eq!(messages[2]["isError"], false, "{api}: {messages:#?}");
        assert!(messages[3]["usage"]["output"].as_u64() > Some(0), "{api}: {messages:#?}");
    }
}

#[test]
#[ignore = "needs llama-server"]
fn a_real_servers_refusals_are_understood_in_three_formats() {
    let (llama, rig) = (Llama::start(256), Rig::new());
    for api in [CHAT, ANTHROPIC, RESPONSES] {
        let base_url = base_url(&llama.origin, api);
        let model = rig.model(api, json!({ "id": api, "baseUrl": base_url, "reasoning": false, "maxTokens": 16 }));
        let ask = |message| rig.ask(&Request { tools: Vec::new(), ..request(&model, &[message]) });
        assert_eq!(ask(user(&"word ".repeat(400))).failure, Some(Failure::Overflow), "{api}");
        let blind = ask(json!({ "role": "user", "content": [{ "type": "text", "text": "Say hello." }, image()] }));
        assert!(!blind.text().is_empty() && blind.notices.len() == 1, "{api}: {blind:#?}");
    }
}
