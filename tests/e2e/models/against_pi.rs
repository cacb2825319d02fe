//! The catalogue, model names and `auth`, beside the real Pi's.

use std::collections::BTreeMap;

use super::*;

/// A home with a key for every provider that takes one, and a `models.json` that uses every way to change a model.
fn fully_set_up() -> Home {
    let mut home = Home::new();
    let manual = std::fs::read_to_string(pi_package().join("docs/providers.md")).unwrap();
    let words = manual.split(|letter: char| !letter.is_ascii_uppercase() && letter != '_');
    let is_key = |word: &&str| word.ends_with("_API_KEY") || ["HF_TOKEN", "COPILOT_GITHUB_TOKEN"].contains(word);
    let variables = words.filter(is_key).chain(["CLOUDFLARE_ACCOUNT_ID", "CLOUDFLARE_GATEWAY_ID"]);
    // These are left to Pi's library.
    let foreign = ["MISTRAL_API_KEY", "RADIUS_API_KEY", "GOOGLE_CLOUD_API_KEY"];
    home.env.extend(variables.filter(|name| !foreign.contains(name)).map(|name| (name.to_owned(), "k".to_owned())));
    let login = json!({ "type": "oauth", "access": "t", "refresh": "r", "expires": 4_000_000_000_000_i64 });
    home.write("~/.pi/agent/auth.json", json!({ "openai-codex": login }).to_string());

    let mut file = home.read_json("~/.pi/agent/models.json");
    file["providers"]["groq"] = json!({ "models": [{ "id": "added", "reasoning": true }] });
    file["providers"]["anthropic"] = json!({
        "baseUrl": home.server.origin,
        "compat": { "supportsStrictTools": false },
        "models": [{ "id": "claude-haiku-4-5", "samplingParams": { "top_k": 1 }, "headers": { "X": "1" } }],
        "modelOverrides": { "claude-opus-5-5": {
            "name": "Mine", "cost": { "input": 1 }, "thinkingLevelMap": { "max": null }, "promptCache": { "long": 9 },
            "inputLimits": { "images": { "resize": { "maxWidth": 9 } } }, "compat": { "supportsTemperature": true },
            "samplingParamsByThinkingLevel": { "low": { "top_p": 1 } },
        } },
    });
    home.write("~/.pi/agent/models.json", file.to_string());
    home
}

/// `1` and `1.0` are one number, and an empty object says no more than an absent one.
fn normal(value: &Value) -> Value {
    match value {
        Value::Number(number) => json!(number.as_f64()),
        Value::Array(items) => items.iter().map(normal).collect(),
        Value::Object(fields) => {
            let fields = fields.iter().filter(|(_, value)| **value != json!({}));
            fields.map(|(name, value)| (name.clone(), normal(value))).collect()
        }
        other => other.clone(),
    }
}

#[test]
#[ignore = "needs Pi"]
fn every_model_is_what_pi_makes_of_it() {
    let home = fully_set_up();
    let [pis, ours] = [home.pi(&["--mode", "rpc"]), home.pim(&["--mode", "rpc"])].map(|command| {
        let answer = JsonLines::spawn(command).data(json!({ "type": "get_available_models" }));
        let keyed = |model: &Value| (format!("{} {}", model["provider"], model["id"]), normal(model));
        answer["models"].as_array().unwrap().iter().map(keyed).collect::<BTreeMap<_, _>>()
    });
    assert!(pis.len() > 1000);
    for key in pis.keys().chain(ours.keys()) {
        assert_eq!(ours.get(key), pis.get(key), "{key}");
    }
}

#[test]
#[ignore = "needs Pi"]
fn no_switch_in_pis_manual_is_taken_for_a_slip() {
    let manual = std::fs::read_to_string(pi_package().join("docs/models-configuration.md")).unwrap();
    let rows = manual.split_once("## Compatibility").unwrap().1.lines().filter_map(|row| row.strip_prefix("| `"));
    let switch = |row: &str| {
        let (name, rest) = row.split_once('`').unwrap();
        let first_word = rest.strip_prefix(" | `\"").and_then(|words| words.split('"').next());
        (name.to_owned(), first_word.map_or(json!(false), Value::from))
    };
    let compat: BTreeMap<String, Value> = rows.map(switch).collect();
    assert!(compat.len() > 40);
    let home = Home::new();
    home.use_model("openai-completions", json!({ "compat": compat }));
    let run = home.run(&["--list-models"]);
    assert_eq!((run.success().contains("mock-model"), run.stderr.as_str()), (true, ""));
}

#[test]
#[ignore = "needs Pi"]
fn the_thinking_level_follows_a_change_of_model_as_in_pi_but_pi_leaves_it_off() {
    starting::assert_levels_after_changes("off", |home| JsonLines::spawn(home.pi(&["--mode", "rpc"])));
}

#[test]
#[ignore = "needs Pi"]
fn the_list_is_printed_as_pi_prints_it() {
    let home = fully_set_up();
    for arguments in [&["--list-models"][..], &["--list-models", "Anthropic/opus"]] {
        // Pi exits without waiting for a full pipe to be read.
        let list = std::fs::File::create(home.file("list")).unwrap();
        assert!(home.pi(arguments).stdout(list).status().unwrap().success());
        let (ours, pis) = (home.run(arguments), home.read("list"));
        for (ours, pis) in ours.success().lines().zip(pis.lines()) {
            assert_eq!(ours, pis);
        }
        assert_eq!(ours.stdout.len(), pis.len());
    }
}

#[test]
#[ignore = "needs Pi"]
fn a_name_means_the_model_that_it_means_to_pi() {
    let home = Home::new().with_env("ANTHROPIC_API_KEY", "k").with_env("OPENROUTER_API_KEY", "k");
    let patterns = [
        "sonnet",
        "opus:high",
        "anthropic/haiku",
        "Claude Opus 4",
        "kimi",
        "zai/glm",
        "openai/gpt-5.4",
        "gpt-5:low",
        "openrouter/free",
        "anthropic/not-yet-listed:low",
    ];
    for pattern in patterns {
        let arguments = ["--mode", "rpc", "--model", pattern];
        let [pis, ours] = [home.pi(&arguments), home.pim(&arguments)].map(|command| {
            let state = JsonLines::spawn(command).data(json!({ "type": "get_state" }));
            json!([state["model"]["provider"], state["model"]["id"], state["thinkingLevel"]])
        });
        assert_eq!(ours, pis, "{pattern}");
    }
}

#[test]
#[ignore = "needs Pi"]
fn pi_answers_scripts_alike_and_reads_pims_logins() {
    let home = auth::logged_in();
    auth::assert_scripted(|arguments| home.run_pi(arguments));
    Finished::run(home.pim(&["auth", "login", "cloudflare-workers-ai"]), b"saved\naccount\n").success();
    assert_eq!(home.run_pi(&["auth", "print-api-key", "--provider", "cloudflare-workers-ai"]).success(), "saved\n");
}
