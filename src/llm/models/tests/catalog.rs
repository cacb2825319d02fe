//! The built-in models, and saved lists over them.

use super::super::catalog::PROVIDERS;
use super::*;
use crate::llm::wire::is_native;
use crate::protocol::now_ms;

const PI_STORE: &str = ".pi/agent/models-store.json";
const PIM_STORE: &str = ".pim/models-store.json";
const GROQ: &str = "https://api.groq.com/openai/v1";

fn entry(id: &str, address: &str, context: u64) -> Value {
    json!({ "id": id, "api": "openai-completions", "baseUrl": address, "contextWindow": context, "maxTokens": 1 })
}

#[test]
fn every_built_in_model_is_whole_and_can_be_looked_up_alone() {
    let scratch = Scratch::new(&[]);
    let models = scratch.models();
    let view = models.view();
    for provider in PROVIDERS {
        let all = view.models_of(provider.id, None);
        assert_eq!(all.len(), provider.lines.lines().count(), "{}", provider.id);
        assert_eq!(all.iter().any(|model| is_native(model)), provider.native, "{}", provider.id);
        assert!(all.iter().any(|model| model.id == provider.default_model), "{}", provider.id);
        for model in &all {
            assert!(model.context_window > 0 && model.max_tokens > 0 && !model.input.is_empty(), "{model:?}");
            assert_eq!(view.find(provider.id, &model.id).as_ref(), Some(model));
        }
    }
}

#[tokio::test]
async fn a_model_from_models_json_is_used_without_opening_the_catalogue() {
    let scratch = Scratch::new(&[("OPENROUTER_API_KEY", "o")])
        .providers(json!({ "p": custom(json!({})), "openai": custom(json!({})) }))
        .json(SETTINGS, json!({ "defaultProvider": "p", "defaultModel": "m" }));
    let models = scratch.models();
    let model = models.default_model().await.unwrap();
    models.access(&model).await.unwrap();
    for (provider, pattern) in [(None, "p/m"), (None, "p/m:high"), (Some("p"), "m"), (None, "openai/m")] {
        models.resolve(provider, pattern).await.unwrap();
    }
    assert_eq!(models.scope(&[]), (vec![], vec![]));
    assert!(models.state().catalog.stores.get().is_none());
    models.find("groq", "any");
    assert!(models.state().catalog.stores.get().is_some());
}

#[test]
fn the_newest_saved_list_lies_over_the_built_in_one() {
    let store =
        |date: i64, context| json!({ "groq": { "lastModified": date, "models": [entry("new", GROQ, context)] } });
    let (old, now) = (1_000, now_ms().max(2_000_000_000_000));
    for (pis, ours, expected) in
        [(now, old, Some(1)), (old, now, Some(2)), (now + 1, now, Some(1)), (now, now + 1, Some(2)), (old, old, None)]
    {
        let scratch = Scratch::new(&[]).json(PI_STORE, store(pis, 1)).json(PIM_STORE, store(ours, 2));
        let models = scratch.models();
        assert_eq!(models.find("groq", "new").map(|model| model.context_window), expected);
        assert!(models.find("groq", "openai/gpt-oss-120b").is_some());
    }
}

#[test]
fn a_saved_list_cannot_move_a_provider_to_another_host() {
    let models = [
        entry("openai/gpt-oss-120b", "https://elsewhere.test/v1", 1),
        entry("lookalike", "https://api.groq.com.elsewhere.test/v1", 1),
        entry("userinfo", "https://api.groq.com@elsewhere.test/v1", 1),
        entry("plaintext", "http://api.groq.com/openai/v1", 1),
        json!({ "id": "malformed", "baseUrl": GROQ, "contextWindow": "big" }),
        entry("fine", GROQ, 1),
    ];
    let store = json!({ "groq": { "lastModified": 2_000_000_000_000_i64, "models": models } });
    let scratch = Scratch::new(&[("GROQ_API_KEY", "g")]).json(PI_STORE, store);
    let available = scratch.models().available();
    assert!(available.iter().all(|model| model.base_url == GROQ && model.id != "malformed"));
    assert_eq!(available.last().unwrap().id, "fine");
}

#[test]
fn the_list_that_pi_saved_for_a_key_replaces_the_built_in_one_and_a_damaged_store_is_passed_over() {
    let only = [entry("allowed", "https://openrouter.ai/api/v1", 1)];
    let store = json!({ "openrouter": { "checkedAt": 2_000_000_000_000_i64, "models": only } });
    let scratch = Scratch::new(&[("OPENROUTER_API_KEY", "o")]).json(PI_STORE, store);
    assert_eq!(available(&scratch.models()), ["openrouter/allowed"]);
    assert!(scratch.write(PI_STORE, "{\"openrouter\": {").models().available().len() > 100);
}
