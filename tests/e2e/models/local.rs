//! Finding local servers. The scripted answers have the shapes that each server documents.

use std::net::TcpListener;

use super::*;

/// Has `chat` unloaded until it is first asked for a reply, `tuned` with a size of its own, and an embedding model.
pub fn ollama() -> Home {
    let home = Home::empty();
    let mut is_loaded = false;
    serve_json(&home.server, move |request| match (request.path.as_str(), request.body["model"].as_str()) {
        ("/api/tags", _) => json!({ "models": [{ "name": "embed:1" }, { "name": "tuned:3b" }, { "name": "chat:8b" }] }),
        ("/api/ps", _) if is_loaded => json!({ "models": [{ "name": "chat:8b", "context_length": 32_000 }] }),
        ("/api/ps", _) => json!({ "models": [] }),
        ("/api/show", Some("embed:1")) => json!({ "capabilities": ["embedding"] }),
        ("/api/show", Some("tuned:3b")) => json!({
            "capabilities": ["completion", "vision"],
            "parameters": "temperature                    0.7\nnum_ctx                        64000",
            "model_info": { "general.architecture": "gemma", "gemma.context_length": 20_000 },
        }),
        ("/api/show", _) => json!({
            "capabilities": ["completion", "tools", "thinking"],
            "model_info": { "general.architecture": "qwen", "qwen.context_length": 262_144 },
        }),
        ("/v1/chat/completions", model) => {
            is_loaded |= model == Some("chat:8b");
            json!({ "choices": [] })
        }
        _ => Value::Null,
    });
    let address = home.server.origin.trim_start_matches("http://").to_owned();
    home.with_env("OLLAMA_HOST", &address)
}

fn llama_router(home: &Home) {
    serve_json(&home.server, |request| match request.path.as_str() {
        "/v1/models" => json!({ "data": [
            { "id": "idle", "status": { "value": "unloaded" }, "architecture": { "input_modalities": ["image"] } },
            { "id": "crashed", "status": { "value": "unloaded", "failed": true } },
            { "id": "judge", "status": { "value": "loaded" }, "architecture": { "output_modalities": ["decisions"] } },
            { "id": "a/b:Q4", "status": { "value": "loaded" }, "meta": { "n_ctx": 80_000, "n_ctx_train": 131_072 } },
        ] }),
        "/props" => json!({ "role": "router", "models_autoload": true, "default_generation_settings": { "n_ctx": 0 } }),
        "/props?model=a%2Fb%3AQ4&autoload=false" => json!({
            "default_generation_settings": { "n_ctx": 40_000 },
            "chat_template_caps": { "reasoning_effort_levels": ["low", "xhigh"] },
        }),
        _ => Value::Null,
    });
}

#[test]
fn with_nothing_set_up_a_run_uses_ollamas_model_that_can_call_tools() {
    let home = ollama().with_env("OLLAMA_API_KEY", "for-the-cloud");
    assert_eq!(listed(&home), ["ollama chat:8b 4.1K 4.1K yes no", "ollama tuned:3b 20K 20K no yes"]);
    assert_eq!(home.run(&["-p", "--thinking", "off", "hi"]).success(), "Hello from here.\n");
    let request = home.server.last_request();
    assert_eq!((&request.body["model"], &request.body["reasoning_effort"]), (&json!("chat:8b"), &json!("none")));
    assert!(home.server.requests().iter().all(|request| !request.headers.contains_key("authorization")));
}

#[test]
fn a_model_that_was_not_loaded_gets_its_real_context_size_before_the_first_request() {
    let home = ollama();
    let mut rpc = home.rpc(&[]);
    rpc.prompt("one");
    assert_eq!(rpc.data(json!({ "type": "get_state" }))["model"]["contextWindow"], 32_000);
    let before = home.server.requests().len();
    rpc.prompt("two");
    assert_eq!(home.server.requests().len(), before + 1);
}

#[test]
fn a_local_model_is_found_again_by_a_session_a_setting_or_its_name() {
    let home = ollama();
    // Another provider has a key, so nothing but the name can lead to the server.
    let hosted = json!({ "groq": { "baseUrl": format!("{}/hosted", home.server.origin), "apiKey": "k" } });
    home.write("~/.pi/agent/models.json", json!({ "providers": hosted }).to_string());
    let model_of = |arguments: &[&str]| {
        home.run(&[arguments, &["-p", "hi"]].concat()).success();
        home.server.last_request().body["model"].clone()
    };
    assert_eq!(model_of(&[]), "openai/gpt-oss-120b");
    assert_eq!(home.server.requests().len(), 1, "a local server was asked without need");
    assert_eq!(model_of(&["--model", "tuned:3b"]), "tuned:3b");
    assert_eq!(model_of(&["--continue"]), "tuned:3b");
    assert_eq!(model_of(&["--models", "ollama/t*"]), "tuned:3b");
    home.set("defaultProvider", json!("ollama"));
    home.set("defaultModel", json!("tuned:3b"));
    assert_eq!(model_of(&[]), "tuned:3b");
    assert_has(home.run(&["--model", "ollama/tuend:3b", "-p", "hi"]).failure(), "Did you mean ollama/tuned:3b");
}

#[test]
fn llamas_router_gives_each_models_own_size_and_thinking_levels() {
    let home = Home::empty();
    llama_router(&home);
    let address = format!("{}/v1/", home.server.origin);
    let home = home.with_env("LLAMA_BASE_URL", &address).with_env("LLAMA_API_KEY", "secret");
    assert_eq!(listed(&home), ["llama.cpp a/b:Q4 40K 40K yes no", "llama.cpp idle 4.1K 4.1K no yes"]);
    home.run(&["-p", "--thinking", "high", "hi"]).success();
    let switches = json!({ "enable_thinking": true, "reasoning_effort": "xhigh" });
    assert_eq!(home.server.last_request().body["chat_template_kwargs"], switches);
    assert!(home.server.requests().iter().all(|request| request.headers["authorization"] == "Bearer secret"));
}

#[test]
fn lm_studio_is_read_through_its_new_api_or_its_old_one() {
    let new = json!({ "models": [
        { "type": "embedding", "key": "embed" },
        {
            "type": "llm", "key": "google/gemma", "max_context_length": 262_144, "capabilities": { "vision": true },
            "loaded_instances": [{ "id": "google/gemma", "config": { "context_length": 50_000 } }],
        },
    ] });
    let old = json!({ "data": [
        { "type": "embeddings", "id": "embed" },
        { "type": "vlm", "id": "google/gemma", "state": "loaded", "loaded_context_length": 50_000 },
    ] });
    for (path, listing) in [("/api/v1/models", new), ("/api/v0/models", old)] {
        let home = Home::empty();
        serve_json(&home.server, move |request| if request.path == path { listing.clone() } else { Value::Null });
        let address = home.server.origin.clone();
        assert_eq!(listed(&home.with_env("LMSTUDIO_BASE_URL", &address)), ["lmstudio google/gemma 50K 50K no yes"]);
    }
}

#[test]
fn models_json_overrides_a_found_model_or_replaces_the_search() {
    let home = ollama();
    let overridden = json!({ "ollama": { "modelOverrides": { "chat:8b": { "contextWindow": 9000 } } } });
    home.write("~/.pim/models.json", json!({ "providers": overridden }).to_string());
    assert_has(&listed(&home)[0], "chat:8b 9K");

    let asked = home.server.requests().len();
    let own = json!({ "baseUrl": home.server.origin, "api": "openai-completions", "models": [{ "id": "mine" }] });
    home.write("~/.pim/models.json", json!({ "providers": { "ollama": own } }).to_string());
    assert_eq!(listed(&home), ["ollama mine 128K 16.4K no no"]);
    assert_eq!(home.server.requests().len(), asked);
}

#[test]
fn a_server_that_cannot_be_used_is_named_with_the_next_step() {
    let complaint = |address: &str| {
        let home = Home::empty().with_env("OLLAMA_HOST", &address.replace("//", "//me:hunter2@"));
        let complaint = home.run(&["-p", "hi"]).failure().to_owned();
        assert!(!complaint.contains("hunter2"), "{complaint}");
        complaint
    };
    for (answer, expected) in [
        (Raw::error(401, "no"), "wants a valid key. Run `pim auth login ollama`"),
        (Raw::error(503, "wait"), "still loading"),
        (Raw::new(200, "text/html", "<h1>My blog</h1>"), "is not Ollama. Check OLLAMA_HOST"),
        (Raw::new(200, "application/json", "[1]"), "is not Ollama"),
        (Raw::new(200, "application/json", r#"{"models":[]}"#), "has no chat model"),
    ] {
        let server = Server::start();
        server.respond(move |_| answer.clone().into());
        assert_has(&complaint(&server.origin), expected);
    }
    let (_socket, closed) = closed_address();
    assert_has(&complaint(&closed), "Ollama is not running at");
    let silent = TcpListener::bind("127.0.0.1:0").unwrap();
    assert_has(&complaint(&format!("http://{}", silent.local_addr().unwrap())), "did not answer in time");
}

#[test]
fn a_local_server_is_reached_past_a_proxy() {
    let proxy = Server::start();
    let home = ollama().with_env("HTTP_PROXY", &proxy.origin);
    home.run(&["-p", "hi"]).success();
    assert!(proxy.requests().is_empty());
}

#[test]
fn a_servers_address_is_saved_only_once_it_answers() {
    let home = Home::empty();
    let login = |answers: String| Finished::run(home.pim(&["auth", "login", "llama.cpp"]), answers.as_bytes());
    let (_socket, closed) = closed_address();
    assert_has(login(format!("{closed}\n\n")).failure(), "Nothing was saved. llama.cpp is not running");
    assert!(!home.file("~/.pi/agent/auth.json").exists());

    llama_router(&home);
    login(format!("{}/v1\nsecret\n", home.server.origin)).success();
    let saved = json!({ "type": "api_key", "key": "secret", "env": { "LLAMA_BASE_URL": home.server.origin } });
    assert_eq!(home.read_json("~/.pi/agent/auth.json"), json!({ "llama.cpp": saved }));
    assert_eq!(listed(&home).len(), 2);
}

#[test]
#[ignore = "needs llama-server"]
fn a_real_llama_server_is_found_with_its_context_size_and_does_the_work() {
    let llama = Llama::start(6144);
    let home = Home::empty().with_env("LLAMA_BASE_URL", &llama.origin);
    assert_eq!(listed(&home), ["llama.cpp smol 6.1K 6.1K no no"]);
    home.write("notes.txt", "The password is marmalade.\n");
    home.run(&["--tools", "read", "-p", "Read the file notes.txt"]).success();
    assert!(home.session().iter().any(|entry| entry["message"]["role"] == "toolResult"));
}
