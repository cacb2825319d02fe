//! `--list-models` and `pim update --models`.

use super::*;

const STORE: &str = "~/.pim/models-store.json";
const LATER: &str = "Fri, 01 Jan 2100 00:00:00 GMT";

fn groq_model(id: &str, address: &str) -> Value {
    json!({ "id": id, "api": "openai-completions", "baseUrl": address, "contextWindow": 5000, "maxTokens": 500 })
}

/// Publishes `groq` and `xai` for those providers, and nothing for the others.
fn publish(home: &Home, groq: Raw, xai: Raw) {
    home.server.respond(move |request| match request.path.as_str() {
        "/api/models/providers/groq?types=chat" => groq.clone().into(),
        "/api/models/providers/xai?types=chat" => xai.clone().into(),
        _ => Raw::error(404, "none").into(),
    });
}

fn list_of(body: Value, date: &str) -> Raw {
    Raw::json(200, &body).header("last-modified", date)
}

fn with_catalog() -> Home {
    let home = Home::empty().with_env("GROQ_API_KEY", "hunter2");
    let endpoint = home.server.origin.clone();
    home.with_env("PIM_CATALOG_URL", &endpoint)
}

#[test]
fn the_list_is_a_table_that_a_search_narrows() {
    let home = Home::new().with_env("GROQ_API_KEY", "k");
    let table = "provider  model       context  max-out  thinking  images\n\
                 mock      mock-model  200K     8.2K     no        yes   \n";
    assert_eq!(home.run(&["--list-models", "MOCK/mdl"]).success(), table);
    assert_eq!(home.run(&["--list-models", "zzz"]).success(), "No models matching \"zzz\"\n");
    assert_has(Home::empty().run(&["--list-models"]).success(), "No models available. Set an API key variable");
}

#[test]
fn an_update_adds_newer_models_in_any_of_the_published_shapes() {
    let new = groq_model("new", "https://api.groq.com/openai/v1");
    let moved = groq_model("moved", "https://elsewhere.test/v1");
    for body in [json!([new, moved]), json!({ "models": [new, moved] }), json!({ "new": new, "moved": moved })] {
        let home = with_catalog();
        let mut expected = listed(&home);
        assert!(home.server.requests().is_empty(), "the catalogue was fetched unasked");
        publish(&home, list_of(body, LATER), list_of(json!([new]), "Wed, 01 Jan 2020 00:00:00 GMT"));
        let update = home.run(&["update", "--models"]);
        assert_eq!(update.success(), "Refreshed the models of 1 provider.\n");
        assert_has(&update.stderr, "groq: left out 1");
        expected.insert(0, "groq new 5K 500 no no".to_owned());
        assert_eq!(listed(&home), expected);
        assert!(home.server.requests().iter().all(|request| !format!("{:?}", request.headers).contains("hunter2")));
        assert!(!home.file("~/.pi").exists());
    }
}

#[test]
fn a_failed_update_says_why_and_loses_nothing() {
    let home = with_catalog();
    let good = list_of(json!([groq_model("new", "https://api.groq.com/openai/v1")]), LATER);
    publish(&home, good, Raw::error(500, "down"));
    assert_has(home.run(&["update", "--models"]).failure(), "keep the models they had: xai: HTTP 500");
    let saved = home.read(STORE);
    assert_has(&saved, "\"new\"");

    for (answer, cause) in [
        (Raw::new(200, "text/html", "<h1>Sign in to the Wi-Fi</h1>"), "groq: the answer is not JSON"),
        (Raw::new(200, "application/json", " ".repeat(17 << 20) + "[]"), "groq: the answer is over 16 MB"),
        (list_of(json!([]), LATER), "groq: the answer lists no models"),
        (Raw::error(404, "none"), "gave no model list"),
    ] {
        publish(&home, answer, Raw::error(404, "none"));
        assert_has(home.run(&["update", "--models"]).failure(), cause);
    }
    let (_socket, closed) = closed_address();
    let home = home.with_env("PIM_CATALOG_URL", &closed);
    assert_has(home.run(&["update", "--models"]).failure(), &format!("Cannot reach {closed}"));
    assert_eq!(home.read(STORE), saved);
}
