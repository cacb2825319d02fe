//! `models.json`

use super::*;

fn as_json(models: &Models, provider: &str, id: &str) -> Value {
    serde_json::to_value(models.find(provider, id).unwrap()).unwrap()
}

#[test]
fn a_bare_model_gets_the_defaults() {
    let models = Scratch::new(&[]).providers(json!({ "p": custom(json!({})) }));
    let expected = json!({
        "id": "m", "name": "m", "api": "openai-completions", "provider": "p", "baseUrl": "http://custom.test/v1",
        "reasoning": false, "input": ["text"], "contextWindow": 128_000, "maxTokens": 16_384,
        "cost": { "input": 0.0, "output": 0.0, "cacheRead": 0.0, "cacheWrite": 0.0 },
    });
    assert_eq!(as_json(&models.models(), "p", "m"), expected);
}

#[test]
fn objects_merge_from_provider_to_model_to_override() {
    let scratch = Scratch::new(&[]).providers(json!({ "p": custom(json!({
        "compat": { "supportsStore": false, "openRouterRouting": { "only": ["a"], "zdr": true } },
        "models": [{
            "id": "m", "contextWindow": 1e6, "reasoning": true,
            "compat": { "supportsStore": true, "openRouterRouting": { "only": ["b"] } },
            "cost": { "input": 1, "output": 2, "cacheRead": 3, "cacheWrite": 4 },
            "thinkingLevelMap": { "low": "l", "high": "h" },
            "inputLimits": { "images": { "resize": { "maxWidth": 1, "maxHeight": 2 } } },
            "samplingParams": { "top_p": 0.9, "extra": { "a": 1 } },
            "samplingParamsByThinkingLevel": { "off": { "top_k": 1, "min_p": 0 } },
        }],
        "modelOverrides": { "unknown": { "name": "Ignored" }, "m": {
            "name": "Mine", "cost": { "output": 9 }, "thinkingLevelMap": { "low": null },
            "compat": { "maxTokensField": "max_tokens" },
            "inputLimits": { "images": { "resize": { "maxWidth": 5 } } },
            "samplingParams": { "extra": { "b": 2 } },
            "samplingParamsByThinkingLevel": { "off": { "top_k": 2 } },
        } },
    })) }));
    let models = scratch.models();
    let model = as_json(&models, "p", "m");
    for (field, expected) in [
        ("name", json!("Mine")),
        ("contextWindow", json!(1_000_000)),
        ("cost", json!({ "input": 1.0, "output": 9.0, "cacheRead": 3.0, "cacheWrite": 4.0 })),
        ("thinkingLevelMap", json!({ "low": null, "high": "h" })),
        ("inputLimits", json!({ "images": { "resize": { "maxWidth": 5, "maxHeight": 2 } } })),
        ("samplingParams", json!({ "top_p": 0.9, "extra": { "b": 2 } })),
        ("samplingParamsByThinkingLevel", json!({ "off": { "top_k": 2, "min_p": 0 } })),
    ] {
        assert_eq!(model[field], expected, "{field}");
    }
    let routing = json!({ "only": ["b"], "zdr": true });
    let compat = json!({ "supportsStore": true, "openRouterRouting": routing, "maxTokensField": "max_tokens" });
    assert_eq!(model["compat"], compat);
    assert_eq!((available(&models), models.warnings()), (vec!["p/m".to_owned()], vec![]));
}

#[test]
fn a_built_in_provider_keeps_its_models_behind_a_proxy_and_lends_its_address_to_new_ones() {
    let scratch = Scratch::new(&[]).providers(json!({
        "anthropic": { "baseUrl": "http://proxy.test" },
        "groq": { "models": [{ "id": "new" }, { "type": "image", "id": "painter", "api": "openrouter-images" }] },
    }));
    let (models, plain) = (scratch.models(), Scratch::new(&[]));
    let mut expected = as_json(&plain.models(), "anthropic", "claude-opus-5-5");
    expected["baseUrl"] = json!("http://proxy.test");
    assert_eq!(as_json(&models, "anthropic", "claude-opus-5-5"), expected);
    let new = models.find("groq", "new").unwrap();
    assert_eq!((new.api.as_str(), new.base_url.as_str()), ("openai-completions", "https://api.groq.com/openai/v1"));
    assert_eq!(models.find("groq", "painter"), None);
}

#[tokio::test]
async fn pims_file_lies_over_pis() {
    let theirs = custom(json!({
        "headers": { "A": "pi", "B": "pi" }, "models": [{ "id": "m", "name": "Pi's" }, { "id": "kept" }]
    }));
    let ours = json!({ "headers": { "B": "pim" }, "models": [{ "id": "m", "maxTokens": 7 }, { "id": "added" }] });
    let scratch =
        Scratch::new(&[]).providers(json!({ "p": theirs })).json(PIM_MODELS, json!({ "providers": { "p": ours } }));
    let models = scratch.models();
    assert_eq!((available(&models).join(" "), models.warnings()), ("p/m p/kept p/added".to_owned(), vec![]));
    let replaced = models.find("p", "m").unwrap();
    assert_eq!((replaced.name.as_str(), replaced.max_tokens), ("m", 7));
    let headers = access(&models, "p").await.unwrap().headers;
    assert_eq!(headers, [("A".into(), "pi".into()), ("B".into(), "pim".into())]);
}

#[test]
fn a_file_reads_the_same_however_it_was_saved() {
    let text = serde_json::to_string_pretty(&json!({ "providers": { "p": custom(json!({})) } })).unwrap();
    let utf16 = format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let commented = format!("// mine\n{}", text.replace("\"m\"", "\"m\", /* note */"));
    for bytes in [format!("\u{feff}{text}").into(), text.replace('\n', "\r\n").into(), commented.into_bytes(), utf16] {
        let scratch = Scratch::new(&[]).write(PI_MODELS, bytes);
        assert_eq!((available(&scratch.models()), scratch.models().warnings()), (vec!["p/m".to_owned()], vec![]));
    }
}

#[test]
fn a_bad_value_is_named_and_costs_only_its_own_entry() {
    let with_model = |model: Value| json!({ "models": [{ "id": "m" }, model] });
    let cases = [
        (json!({ "baseUrl": 5 }), "p.baseUrl: expected a string", false),
        (json!({ "baseUrl": "localhost:8080" }), "p.baseUrl: expected an address that starts with http", false),
        (json!({ "apiKey": 123_456_789 }), "p.apiKey: expected a string", false),
        (json!({ "headers": "Bearer 123456789" }), "p.headers: expected an object", false),
        (json!({ "headers": { "X": 123_456_789 } }), "p.headers.X: expected a string", false),
        (json!({ "models": { "id": "m" } }), "p.models: expected a list", false),
        (json!({ "compat": { "supportsStore": "no" } }), "p.compat: expected true or false for supportsStore", false),
        (json!({ "compat": { "thinkingFormat": "x" } }), "expected thinkingFormat to be one of openai, ", false),
        (with_model(json!("x")), "p.models[1]: expected an object with an \"id\"", true),
        (with_model(json!({ "id": "x", "contextWindow": 0 })), "[1].contextWindow: expected a number of tokens", true),
        (with_model(json!({ "id": "x", "maxTokens": "8k" })), "[1].maxTokens: expected a number of tokens", true),
        (with_model(json!({ "id": "x", "cost": { "input": "1" } })), "[1].cost.input: expected a number", true),
        (with_model(json!({ "id": "x", "thinkingLevelMap": { "huge": "x" } })), "expected one of `off`", true),
        (json!({ "modelOverrides": { "m": { "reasoning": 1 } } }), "modelOverrides.m.reasoning: expected a bool", true),
        (json!({ "apikey": "123456789" }), "\"apikey\" is ignored. Did you mean \"apiKey\"?", true),
        (json!({ "compat": { "supportStore": false } }), "p.compat: \"supportStore\" is ignored. Did you mean", true),
        (json!({ "models": [{ "id": "m", "compat": { "thinking_format": "zai" } }] }), "\"thinkingFormat\"?", true),
        (json!({ "modelOverrides": { "m": { "compat": { "maxTokenField": "" } } } }), "\"maxTokensField\"?", true),
        (json!({ "baseUrl": null }), "set \"baseUrl\" here or on the model m", false),
        (json!({ "api": null }), "set \"api\" here or on the model m", false),
    ];
    for (fields, complaint, provider_is_kept) in cases {
        let scratch = Scratch::new(&[]).providers(json!({ "p": custom(fields), "other": custom(json!({})) }));
        let models = scratch.models();
        let [warning] = &models.warnings()[..] else { panic!("{complaint}: {:?}", models.warnings()) };
        assert_has(warning, &format!("{PI_MODELS}: providers.p"));
        assert_has(warning, complaint);
        assert!(!warning.contains("123456789"), "{warning}");
        assert_eq!(available(&models).join(" "), if provider_is_kept { "p/m other/m" } else { "other/m" }, "{warning}");
    }
}

#[test]
fn switches_that_are_on_to_no_effect_are_named_until_pims_file_turns_them_off() {
    let scratch = Scratch::new(&[]).providers(json!({ "p": custom(json!({
        "compat": { "supportsToolSearch": true, "supportsStrictTools": false, "supportsAdditionalTools": false },
        "models": [{ "id": "m", "compat": { "supportsStrictTools": true, "supportsStore": true } }],
    })) }));
    let [warning] = &scratch.models().warnings()[..] else { panic!("{:?}", scratch.models().warnings()) };
    assert_has(warning, "switches: supportsToolSearch for p, supportsStrictTools for p. To hide this");
    let off = json!({ "p": { "compat": { "supportsToolSearch": false, "supportsStrictTools": false } } });
    let models = scratch.json(PIM_MODELS, json!({ "providers": off }));
    assert_eq!((available(&models.models()), models.models().warnings()), (vec!["p/m".to_owned()], vec![]));
}

#[tokio::test]
async fn a_proxys_key_never_falls_back_to_the_providers_own_host() {
    let unparsable = "{\"providers\": {\n\"anthropic\": {\"baseUrl\": \"http://proxy.test\"\n\"apiKey\": sk-secret}}}";
    let mistyped = r#"{"providers": {"anthropic": {"baseUrl": "http://proxy.test", "authHeader": "yes"}}}"#;
    let unwrapped = r#"{"anthropic": {"baseUrl": "http://proxy.test"}}"#;
    let misspelled = r#"{"providers": {"anthropic": {"baseURL": "http://proxy.test"}}}"#;
    for (text, place) in [
        (unparsable, "models.json:2:"),
        (mistyped, "anthropic.authHeader"),
        (unwrapped, "providers: expected an object"),
        (misspelled, "\"baseUrl\""),
    ] {
        let scratch = Scratch::new(&[("ANTHROPIC_API_KEY", "for-the-proxy"), ("GROQ_API_KEY", "g")]);
        let earlier = scratch.models().find("anthropic", "claude-opus-5-5").unwrap();
        let scratch = scratch.write(PI_MODELS, text);
        let models = scratch.models();
        assert!(!available(&models).is_empty() && available(&models).iter().all(|key| key.starts_with("groq/")));
        for error in [models.access(&earlier).await.err(), models.resolve(None, "anthropic/opus").await.err()] {
            let error = error.unwrap().to_string();
            assert_has(&error, place);
            assert!(!error.contains("sk-secret"), "{error}");
        }
        assert_eq!(scratch.read(PI_MODELS), text);
    }
}

#[tokio::test]
async fn listing_reads_the_file_again() {
    let scratch = Scratch::new(&[]);
    let models = scratch.models();
    assert_eq!(models.available(), []);
    let _scratch = scratch.providers(json!({ "p": custom(json!({})) }));
    assert_eq!(models.list().await[0].key(), "p/m");
}
