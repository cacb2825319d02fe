//! What a session on a private model lets go to other services. They are one stand-in, which is reached as a proxy.

use crate::support::*;

const MODELS: &str = "~/.pi/agent/models.json";

/// The session's `mock` is on this machine. The provider `far` and Gemini are not.
fn with_services() -> (Home, Server) {
    let (mut home, services) = (Home::new(), Server::start());
    home.go_online(&services);
    let far = json!({
        "baseUrl": "http://far.test/v1", "api": "openai-completions", "apiKey": "far-key", "models": [{ "id": "big" }],
    });
    home.edit_json(MODELS, |file| file["providers"]["far"] = far);
    image::RgbImage::new(8, 8).save(home.file("scan.png")).unwrap();
    let home = home.with_env("HTTP_PROXY", &services.origin).with_env("NO_PROXY", "127.0.0.1");
    (home.with_env("PIM_GEMINI_URL", "http://gemini.test/v1beta").with_env("GEMINI_API_KEY", "key"), services)
}

fn delegate() -> Reply {
    Reply::call("subagent", json!({ "prompt": "Look", "model": "far/big" }))
}

fn look() -> Reply {
    Reply::call("gemini_vision", json!({ "paths": ["scan.png"], "question": "What is it?" }))
}

fn seen() -> Raw {
    Raw::json(200, &json!({ "candidates": [{ "content": { "parts": [{ "text": "A square." }] } }] }))
}

#[test]
fn a_script_sends_nothing_to_another_service_unless_the_user_has_chosen_to() {
    let (home, services) = with_services();
    assert_each_has(&home.results(&[], [delegate(), look()]), &["far is another service", "google is another service"]);
    assert!(services.requests().is_empty());

    services.then(Reply::text("Looked.")).script([seen(), seen()]);
    assert_eq!(home.results(&["--safety", "off"], [delegate(), look()]), ["Looked.", "A square."]);
    home.write("~/.pim/media-tools.json", json!({ "baseUrl": "http://gateway.test", "apiKey": "own" }).to_string());
    assert_eq!(home.call("gemini_vision", json!({ "paths": ["scan.png"], "question": "What?" })), "A square.");
}

#[test]
fn the_terminal_asks_before_each_service_and_always_holds_for_one() {
    let (home, services) = with_services();
    home.server.script([delegate(), delegate(), look(), Reply::text("Over.")]);
    services.always(Reply::text("Looked."));
    let mut terminal = home.terminal(&["go"]);
    terminal.wait_for("to far?");
    terminal.wait_for("y yes");
    assert!(services.requests().is_empty());
    terminal.answer("a");
    terminal.wait_for("Send scan.png to google?");
    terminal.wait_for("y yes");
    terminal.send("\x1b");
    terminal.wait_for("Over.");
    assert_each_has(&home.server.last_request().tool_results(), &["Looked.", "Looked.", "the user said no"]);
    assert_eq!(services.requests().len(), 2);
}

#[test]
fn vision_follows_a_proxy_for_google_with_that_proxys_key() {
    let (home, services) = with_services();
    let proxy = json!({ "baseUrl": format!("{}/proxy", services.origin), "apiKey": "proxy-key" });
    home.edit_json(MODELS, |file| file["providers"]["google"] = proxy);
    services.then(seen());
    assert_eq!(home.results(&[], [look()]), ["A square."]);
    let sent = services.last_request();
    assert!(sent.path.starts_with("/proxy/models/") && sent.headers["x-goog-api-key"] == "proxy-key", "{}", sent.path);
}

#[test]
fn a_summary_reaches_only_the_provider_that_had_the_session() {
    let (home, services) = with_services();
    home.write("~/.pi/agent/memory/MEMORY.md", "Shared fact.");
    home.server.script([Reply::write("a", "a"), Reply::text("Done.")]);
    home.run(&["-p", "Draft the merger"]).success();
    let search = || Reply::call("memory_search", json!({ "query": "Asked" }));
    let recall = || search().and_call("memory_read", json!({ "target": "all" }));

    services.script([recall(), Reply::text("Hello.")]);
    home.run(&["--model", "far/big", "-p", "hi"]).success();
    let sent = services.last_request();
    assert!(sent.system().contains("Shared fact.") && !sent.text.contains("merger"), "{}", sent.text);

    assert_each_has(&home.results(&[], [search()]), &["Draft the merger"]);
    assert_has(&home.server.last_request().system(), "Draft the merger");
    assert_has(home.run(&["memory", "search", "Asked"]).success(), "Draft the merger");

    home.set("fallbackModels", json!(["far/big"]));
    home.server.always(Raw::error(503, "Down"));
    services.then(Reply::text("Instead."));
    assert_eq!(home.run(&["-p", "hi"]).success(), "Instead.\n");
    assert!(!services.last_request().text.contains("merger"));
}
