//! `--model`, `--models` and the default.

use super::super::Choice;
use super::*;

fn spell(choice: &Choice) -> String {
    choice.model.key() + &choice.thinking.map(|level| format!(":{level}")).unwrap_or_default()
}

fn scratch() -> Scratch {
    let listing = |key: Value, ids: &[&str]| {
        let models: Vec<Value> = ids.iter().map(|id| json!({ "id": id })).collect();
        custom(json!({ "apiKey": key, "models": models }))
    };
    Scratch::new(&[]).providers(json!({
        "acme": listing(json!("k"), &["wren-4", "wren-5", "wren-5-20270101", "finch:7b", "lark:high", "twin", "big[1m]"]),
        "gate": listing(json!("k"), &["acme/wren-4", "keyless/crow", "twin"]),
        "keyless": listing(json!(null), &["wren-9", "wren-4", "crow"]),
    }))
}

#[tokio::test]
async fn a_name_means_the_likeliest_model_that_has_a_key() {
    let scratch = scratch();
    for (provider, pattern, expected) in [
        (None, "acme/wren-4", "acme/wren-4"),
        (None, " ACME/Wren-4 ", "acme/wren-4"),
        (None, "wren-4", "acme/wren-4"),
        (None, "wren", "acme/wren-5"),
        (None, "wren-5-2027", "acme/wren-5-20270101"),
        (None, "wren:high", "acme/wren-5:high"),
        (None, "finch:7b", "acme/finch:7b"),
        (None, "finch:7b:off", "acme/finch:7b:off"),
        (None, "lark:high", "acme/lark:high"),
        (None, "keyless/wren", "keyless/wren-9"),
        (None, "keyless/crow", "gate/keyless/crow"),
        (None, "anthropic/claude-opus-5-5:max", "anthropic/claude-opus-5-5:max"),
        (Some("GATE"), "acme/wren-4", "gate/acme/wren-4"),
        (Some("gate"), "gate/twin", "gate/twin"),
    ] {
        let models = scratch.models();
        assert_eq!(spell(&models.resolve(provider, pattern).await.unwrap()), expected, "{pattern}");
        assert_eq!(models.warnings(), [""; 0]);
    }
}

#[tokio::test]
async fn a_name_that_cannot_be_used_says_why_and_what_was_probably_meant() {
    let scratch = scratch();
    for (provider, pattern, expected) in [
        (None, "wern-5", "Model \"wern-5\" not found. Did you mean acme/wren-5"),
        (None, "acem/wren-5", "Did you mean acme/wren-5"),
        (None, "wren-5:hihg", "Did you mean acme/wren-5"),
        (None, "claude-opsu-5-5", "Did you mean anthropic/claude-opus-5-5"),
        (None, "fnich", "Did you mean acme/finch:7b"),
        (None, "sonet", "claude-sonnet"),
        (None, "twin", "ambiguous across providers: acme/twin, gate/twin. Several have a key."),
        (None, "  ", "name is empty"),
        (None, "ollama/qwen", "Ollama was not looked for"),
        (Some("acem"), "wren", "Unknown provider \"acem\". Did you mean \"acme\"?"),
    ] {
        assert_has(&scratch.models().resolve(provider, pattern).await.unwrap_err().to_string(), expected);
    }
}

#[tokio::test]
async fn a_model_on_another_wire_format_can_be_chosen() {
    let choice = scratch().models().resolve(None, "us.anthropic.claude-opus-5-5").await.unwrap();
    assert_eq!(choice.model.api, "bedrock-converse-stream");
}

#[tokio::test]
async fn an_unlisted_id_is_sent_to_its_provider_with_a_warning() {
    let scratch = scratch();
    let models = scratch.models();
    let choice = models.resolve(None, "acme/wren-6:low").await.unwrap();
    assert_eq!(spell(&choice), "acme/wren-6:low");
    assert!(choice.model.reasoning && choice.model.base_url == "http://custom.test/v1");
    assert_has(&models.warnings()[0], "so it is sent as it is. Did you mean acme/wren-");
}

#[tokio::test]
async fn a_key_on_the_command_line_goes_only_to_a_provider_that_is_beyond_doubt() {
    let scratch = scratch();
    let models = scratch.models();
    let error = models.resolve_with_key(None, "wren-4", "flag").await.unwrap_err().to_string();
    assert_has(&error, "acme/wren-4, keyless/wren-4. --api-key does not say which");
    assert_eq!(spell(&models.resolve_with_key(None, "keyless/crow", "flag").await.unwrap()), "keyless/crow");
    assert_eq!(key(&models, "keyless").await.unwrap(), "flag");
    assert_eq!(key(&models, "gate").await.unwrap(), "k");
}

#[test]
fn a_scope_keeps_the_order_of_its_patterns() {
    let scratch = scratch();
    let cases: [(&[&str], &str, &str); 8] = [
        (
            &["finch", "ACME/wren-?:low", "wren-4"],
            "acme/finch:7b acme/wren-4:low acme/wren-5:low gate/acme/wren-4:low",
            "",
        ),
        (&["gate/*"], "gate/twin", ""),
        (&["gate/**"], "gate/acme/wren-4 gate/keyless/crow gate/twin", ""),
        (&["big[1m]", ""], "acme/big[1m]", ""),
        (&["twin"], "acme/twin gate/twin", "Use provider/id"),
        (&["wren-4:hihg"], "acme/wren-4", "\"hihg\" is not a thinking level"),
        (&["wren-9"], "", "No models match pattern \"wren-9\". Did you mean acme/wren-"),
        (&["[z"], "", "No models match"),
    ];
    for (patterns, expected, warning) in cases {
        let (choices, warnings) = scratch.models().scope(&Vec::from_iter(patterns.iter().map(|it| it.to_string())));
        assert_eq!(choices.iter().map(spell).collect::<Vec<_>>().join(" "), expected);
        assert_eq!(warnings.len(), usize::from(!warning.is_empty()), "{warnings:?}");
        assert_has(&warnings.concat(), warning);
    }
}

#[tokio::test]
async fn the_default_is_the_saved_model_else_the_usual_one_of_a_provider_with_a_key() {
    for (settings, expected, warning) in [
        (json!({}), "anthropic/claude-opus-5-5", ""),
        (json!({ "defaultProvider": "groq" }), "groq/openai/gpt-oss-120b", ""),
        (json!({ "defaultProvider": "groq", "defaultModel": "openai/gpt-oss-20b" }), "groq/openai/gpt-oss-20b", ""),
        (json!({ "defaultModel": "groq/openai/gpt-oss-20b" }), "groq/openai/gpt-oss-20b", ""),
        (json!({ "defaultProvider": "groq", "defaultModel": "gone" }), "groq/openai/gpt-oss-120b", "groq/gone"),
        (json!({ "defaultProvider": "xai", "defaultModel": "grok-4.7" }), "anthropic/claude-opus-5-5", "XAI_API_KEY"),
    ] {
        let scratch = Scratch::new(&[("GROQ_API_KEY", "g"), ("ANTHROPIC_API_KEY", "a")]).json(SETTINGS, settings);
        let models = scratch.models();
        assert_eq!(models.default_model().await.unwrap().key(), expected);
        assert_eq!(models.warnings().is_empty(), warning.is_empty());
        assert_has(&models.warnings().concat(), warning);
    }
}

#[tokio::test]
async fn a_hosted_model_never_stands_in_for_a_private_default() {
    for (provider, cause) in [("ollama", "Ollama was not looked for"), ("p", "the variable UNSET is not set")] {
        let scratch = Scratch::new(&[("GROQ_API_KEY", "g")])
            .providers(json!({ "p": custom(json!({ "apiKey": "$UNSET" })) }))
            .json(SETTINGS, json!({ "defaultProvider": provider, "defaultModel": "m" }));
        assert_has(&scratch.models().default_model().await.unwrap_err().to_string(), cause);
    }
    let scratch = Scratch::new(&[("GROQ_API_KEY", "g")])
        .providers(json!({ "p": custom(json!({})) }))
        .json(SETTINGS, json!({ "defaultProvider": "p", "defaultModel": "gone" }));
    assert_eq!(scratch.models().default_model().await.unwrap().key(), "p/m");
}

#[tokio::test]
async fn with_no_model_the_error_says_how_to_get_one() {
    let keyless = json!({ "p": custom(json!({ "apiKey": null })) });
    for (scratch, advice) in [
        (Scratch::new(&[]), "run `pim auth login`, or start llama.cpp, Ollama or LM Studio"),
        (Scratch::new(&[]), "A server of your own goes in ~/.pim/models.json."),
        (Scratch::new(&[]).providers(keyless), "Set its \"apiKey\" in models.json"),
    ] {
        assert_has(&scratch.models().default_model().await.unwrap_err().to_string(), advice);
    }
}
