//! pim's requests and replies beside those of the real Pi.

use pim::llm::Request;
use pim::protocol::{Model, ThinkingLevel};

use super::differences::{Comparison, DELIBERATE};
use super::rig::{
    ANTHROPIC, CHAT, FORMATS, GEMINI, KEY, RESPONSES, Rig, chat, image, request, tools, user, user_with_image,
};
use super::samples;
use crate::support::*;

const VARIANTS: [&str; 2] = ["azure-openai-responses", "openai-codex-responses"];

/// Runs `pi_library.mjs`.
fn pi_library(home: &Home, cases: Option<Vec<Value>>) -> Vec<Value> {
    let mut command = home.command(node(), &[concat!(env!("CARGO_MANIFEST_DIR"), "/tests/e2e/wire/pi_library.mjs")]);
    command.arg(pi_package().with_file_name("pi-ai").join("dist"));
    command.args(cases.map(|cases| home.write("cases.json", json!(cases).to_string())));
    let finished = Finished::run(command, b"");
    assert_eq!(finished.code, Some(0), "{}", finished.stderr);
    finished.records()
}

/// `request` in the terms of Pi's library.
fn case(model: &Value, messages: &[Value], request: &Request) -> Value {
    let tools = if request.tools.is_empty() { json!([]) } else { tools() };
    let mut options = json!({ "apiKey": KEY, "disableContinuation": true });
    match &request.session_id {
        Some(id) => options["sessionId"] = json!(id),
        None => options["cacheRetention"] = json!("none"),
    }
    if request.thinking != ThinkingLevel::Off {
        options["reasoning"] = json!(request.thinking);
    }
    json!({ "model": model, "context": { "systemPrompt": request.system, "tools": tools, "messages": messages }, "options": options })
}

/// A session in which a model of each format has thought, spoken and called tools, as pim stored it.
struct Session(Vec<(&'static str, Vec<Value>)>);

impl Session {
    fn new() -> Self {
        let rig = Rig::new();
        Self(FORMATS.map(|api| (api, rig.hear(api, Raw::events(samples::stream(api))).with_results())).into())
    }

    /// With the reply in the model's own format last, and credited to it.
    fn for_model(&self, model: &Value) -> Vec<Value> {
        let format = FORMATS.into_iter().find(|api| model["api"] == *api).unwrap_or(RESPONSES);
        let (own, foreign): (Vec<_>, Vec<_>) = self.0.iter().cloned().partition(|(api, _)| *api == format);
        let mut own = own[0].1.clone();
        for (name, field) in [("api", "api"), ("provider", "provider"), ("model", "id")] {
            own[0][name] = model[field].clone();
        }
        own[0]["providerThinkingLevel"] = json!("low");
        own[1]["isError"] = json!(true);
        own[2]["content"].as_array_mut().unwrap().push(image());
        let broken = json!({ "role": "assistant", "content": [{ "type": "text", "text": "Fragm" }], "stopReason": "aborted", "usage": own[0]["usage"], "timestamp": 3 });
        let foreign = foreign.into_iter().flat_map(|(_, messages)| messages);
        let mut messages: Vec<_> =
            [user_with_image(1)].into_iter().chain(foreign).chain([broken, user("go on")]).chain(own).collect();
        messages.iter_mut().zip(1..).for_each(|(message, time)| message["timestamp"] = json!(time));
        messages
    }
}

/// Has both programs ask each model at each of its thinking levels, and once for a one-off request without tools.
fn compare(rig: &Rig, models: &[Value], comparison: &mut Comparison) {
    let session = Session::new();
    rig.home.server.always(Reply::text("ok"));
    let (mut labels, mut cases) = (Vec::new(), Vec::new());
    for model in models {
        let messages = session.for_model(model);
        let base = request(model, &messages);
        let levels = base.model.thinking_levels();
        let one_off = Request { thinking: levels[0], session_id: None, tools: Vec::new(), ..base.clone() };
        for request in levels.iter().map(|level| Request { thinking: *level, ..base.clone() }).chain([one_off]) {
            assert_eq!(rig.ask(&request).text(), "ok");
            labels.push((format!("{} at {} with {}", request.model.key(), request.thinking, model["compat"]), model));
            cases.push(case(model, &messages, &request));
        }
    }
    for (reply, (label, _)) in pi_library(&rig.home, Some(cases)).iter().zip(&labels) {
        assert_eq!(reply["message"]["stopReason"], "stop", "{label}: {reply}");
    }
    let sent = rig.home.server.requests();
    assert_eq!(sent.len(), 2 * labels.len());
    for (index, (label, model)) in labels.iter().enumerate() {
        comparison.requests(label, model, &sent[labels.len() + index], &sent[index]);
    }
    println!("compared {} requests for {} models", labels.len(), models.len());
}

#[test]
#[ignore = "needs Pi"]
fn catalogue_models_are_asked_as_pi_asks_them() {
    let mut comparison = Comparison::default();
    let mut models = pi_library(&Home::empty(), None);
    models.retain(|model| FORMATS.iter().chain(&VARIANTS).any(|api| model["api"] == *api));
    // One of each kind, since most entries differ only in name and price.
    let mut kinds = std::collections::HashSet::new();
    models.retain(|model| {
        let Model { id, provider, api, reasoning, thinking_level_map, input, compat, .. } =
            serde_json::from_value(model.clone()).unwrap();
        kinds.insert(
            json!([(api == GEMINI).then_some(id), provider, api, reasoning, thinking_level_map, input, compat])
                .to_string(),
        )
    });
    assert!(models.len() > 300, "{}", models.len());
    for batch in models.chunks(200) {
        let rig = Rig::new();
        let mut batch = batch.to_vec();
        for model in &mut batch {
            // The real host stays in the path, where both programs still recognise it.
            let real = model["baseUrl"].as_str().unwrap().replace("https://", "").replace(['{', '}'], "");
            model["baseUrl"] = json!(format!("{}/{real}", rig.home.server.origin));
        }
        compare(&rig, &batch, &mut comparison);
    }
    comparison.assert_explained();
    let unseen: Vec<_> =
        DELIBERATE.iter().map(|(name, _)| name).filter(|name| !comparison.seen.contains(*name)).collect();
    assert!(unseen.is_empty(), "no longer differences: {unseen:?}");
}

#[test]
#[ignore = "needs Pi"]
fn every_switch_and_known_host_has_the_effect_it_has_in_pi() {
    let variables = json!({
        "fixed": 1, "on": { "$var": "thinking.enabled" }, "budget": { "$var": "thinking.budget" },
        "effort": { "$var": "thinking.effort", "omitWhenOff": true },
    });
    let switches = json!({
        CHAT: {
            "flags": "supportsStore supportsDeveloperRole supportsReasoningEffort supportsUsageInStreaming requiresToolResultName \
                requiresAssistantAfterToolResult requiresNonNullAssistantContent requiresToolsWithToolHistory requiresThinkingAsText \
                requiresReasoningContentOnAssistantMessages zaiToolStream supportsThinkingTokenBudget supportsStrictMode \
                sendSessionAffinityHeaders supportsLongCacheRetention",
            "thinkingFormat": ["openrouter", "deepseek", "ant-ling", "together", "baseten", "zai", "qwen", "chat-template", "qwen-chat-template", "string-thinking"],
            "maxTokensField": ["max_tokens"],
            "thinkingTokenBudgetField": ["thinking_budget_tokens"],
            "cacheControlFormat": ["anthropic"],
            "sessionAffinityFormat": ["openai-nosession", "openrouter"],
            "promptCacheKeyMode": ["enabled", "disabled"],
            "vllmPriority": [-1],
            "openRouterRouting": [{ "only": ["a"] }],
            "vercelGatewayRouting": [{ "order": ["a"] }, {}],
        },
        ANTHROPIC: {
            "flags": "supportsEagerToolInputStreaming supportsLongCacheRetention sendSessionAffinityHeaders supportsCacheControlOnTools \
                forceAdaptiveThinking allowEmptySignature",
            "sessionAffinityFormat": ["openrouter"],
        },
        RESPONSES: {
            "flags": "supportsDeveloperRole supportsLongCacheRetention supportsStrictMode supportsExplicitPromptCacheMode \
                supportsMidConvoEffort supportsMaxOutputTokens",
            "sessionAffinityFormat": ["openai-nosession", "openrouter"],
            "promptCacheKeyMode": ["disabled"],
        },
        GEMINI: { "flags": "requiresToolCallId", "thinkingConfig": ["level", "budget"] },
    });
    let hosts = "api.openai.com api.deepseek.com api.z.ai open.bigmodel.cn api.together.xyz api.moonshot.ai openrouter.ai \
        api.cloudflare.com gateway.ai.cloudflare.com integrate.api.nvidia.com api.ant-ling.com api.cerebras.ai api.x.ai llm.chutes.ai";

    let mut comparison = Comparison::default();
    for retention in ["short", "long"] {
        let rig = Rig::in_home(Home::empty().with_env("PI_CACHE_RETENTION", retention));
        let mut models = Vec::new();
        for (api, switches) in switches.as_object().unwrap() {
            let flags = switches["flags"]
                .as_str()
                .unwrap()
                .split(' ')
                .flat_map(|flag| [(flag, json!(true)), (flag, json!(false))]);
            let choices = switches.as_object().unwrap().iter().flat_map(|(name, values)| {
                values.as_array().into_iter().flatten().map(move |value| (name.as_str(), value.clone()))
            });
            for (name, value) in flags.chain(choices) {
                let mut compat = json!({ "sendSessionAffinityHeaders": true, "chatTemplateKwargs": variables, "chatTemplateArgs": variables });
                compat[name] = value;
                let fields = json!({
                    "compat": compat, "thinkingLevelMap": { "minimal": null, "low": "medium" },
                    "samplingParams": { "temperature": 0.5, "top_k": 20 }, "samplingParamsByThinkingLevel": { "high": { "temperature": 1 } },
                });
                models.push(rig.model(api, fields));
            }
        }
        let at_host =
            |host| rig.model(CHAT, json!({ "id": host, "baseUrl": format!("{}/{host}", rig.home.server.origin) }));
        models.extend(hosts.split(' ').map(at_host));
        compare(&rig, &models, &mut comparison);
    }
    comparison.assert_explained();
}

#[test]
#[ignore = "needs Pi"]
fn a_loaded_tool_stands_in_the_history_where_pi_puts_it() {
    let (rig, session, mut comparison) = (Rig::new(), Session::new(), Comparison::default());
    rig.home.server.always(Reply::text("ok"));
    let compat = json!({
        "supportsMidConvoSystemMessages": true, "supportsMidConvoToolAdditions": true, "supportsMidConvoToolChanges": true,
        "supportsAdditionalTools": true, "supportsMidConvoEffort": true, "forceAdaptiveThinking": true,
    });
    let (mut models, mut cases) = (Vec::new(), Vec::new());
    for api in [CHAT, ANTHROPIC, RESPONSES] {
        let model = rig.model(api, json!({ "compat": compat }));
        let mut messages = session.for_model(&model);
        let added = json!({ "role": "system", "content": "", "toolsAdded": [tools()[1]], "timestamp": 99 });
        let mut theirs = [&messages[..], &[added]].concat();
        // As it is loaded, and a turn later.
        for _ in 0..2 {
            let request = Request { loaded: vec!["clock".into()], ..request(&model, &messages) };
            let mut case = case(&model, &theirs, &request);
            case["context"]["tools"] = json!([tools()[0]]);
            cases.push(case);
            models.push(model.clone());
            let more = [rig.ask(&request).stored(), user("and now")];
            messages.extend(more.clone());
            theirs.extend(more);
        }
    }
    pi_library(&rig.home, Some(cases));
    let sent = rig.home.server.requests();
    for (index, model) in models.iter().enumerate() {
        assert_eq!(sent[index].body["tools"].to_string().matches("clock").count(), 0);
        comparison.requests(&format!("request {index}"), model, &sent[models.len() + index], &sent[index]);
    }
    comparison.assert_explained();
}

#[test]
#[ignore = "needs Pi"]
fn replies_and_their_deltas_are_what_pi_makes_of_the_same_stream() {
    let (rig, mut comparison) = (Rig::new(), Comparison::default());
    let mut streams: Vec<_> =
        FORMATS.iter().chain(&VARIANTS).map(|api| (*api, Raw::events(samples::stream(api)))).collect();
    for reasoning in [json!({ "reasoning_content": "Hm" }), json!({ "reasoning_text": "Hm", "reasoning_opaque": "o" })]
    {
        streams.push((CHAT, chat(&[reasoning, json!({ "content": "Yes" })], "length")));
    }
    let messages = [user("hi")];
    let cases =
        streams.iter().map(|(api, _)| case(&rig.model(api, json!({})), &messages, &rig.request(api, &messages)));
    rig.home.server.script(streams.iter().map(|(_, stream)| stream.clone()));
    let replies = pi_library(&rig.home, Some(cases.collect()));
    assert_eq!(replies.len(), streams.len());
    for ((api, stream), mut theirs) in streams.into_iter().zip(replies) {
        let answer = rig.hear(api, stream);
        let mut ours = json!({ "message": answer.stored(), "deltas": answer.deltas });
        // The engine times a reply, and Pi adds a call's id and name to its first delta on the way out.
        theirs["message"]["timestamp"] = ours["message"]["timestamp"].clone();
        theirs["message"].as_object_mut().unwrap().remove("durationMs");
        for delta in ours["deltas"].as_array_mut().unwrap() {
            delta.as_object_mut().unwrap().retain(|name, _| name != "id" && name != "toolName");
        }
        comparison.values(api, api, Some(&theirs), Some(&ours));
    }
    comparison.assert_explained();
}

/// The programs themselves, each with its own catalogue, resuming one session file.
#[test]
#[ignore = "needs Pi"]
fn both_programs_send_the_same_for_the_same_session_file() {
    let (home, session, mut comparison) = (Home::empty(), Session::new(), Comparison::default());
    let catalogue = pi_library(&home, None);
    home.server.always(Reply::text("ok"));
    home.write("~/.pi/agent/SYSTEM.md", "Be brief.");
    for key in [
        "anthropic/claude-haiku-4-5",
        "anthropic/claude-opus-5",
        "deepseek/",
        "openai/gpt-5.5",
        "google/gemini-3",
        "azure/gpt-5.5",
        "openrouter/anthropic/",
    ] {
        let (provider, start) = key.split_once('/').unwrap();
        let wanted = |model: &&Value| model["provider"] == provider && model["id"].as_str().unwrap().starts_with(start);
        let model = catalogue.iter().find(wanted).unwrap_or_else(|| panic!("no {key}"));
        let definition = json!({ "baseUrl": home.server.origin, "apiKey": KEY });
        home.write("~/.pi/agent/models.json", json!({ "providers": { provider: definition } }).to_string());
        let id = model["id"].as_str().unwrap();
        let arguments =
            format!("--session ./s.jsonl --provider {provider} --model {id} --thinking high --no-tools -p next");
        let arguments: Vec<_> = arguments.split(' ').collect();
        // Pi begins the session, since it sends its prompt from where the file first has it.
        home.write("s.jsonl", "");
        home.run_pi(&arguments).success();
        let mut lines = parse_lines(&home.read("s.jsonl"));
        for message in session.for_model(model) {
            let mut entry = lines.last().unwrap().clone();
            entry["parentId"] = entry["id"].take();
            (entry["id"], entry["type"], entry["message"]) =
                (json!(format!("{:08x}", lines.len())), json!("message"), message);
            lines.push(entry);
        }
        let [pi, pim] = [Home::run_pi, Home::run].map(|run| {
            home.write("s.jsonl", lines.iter().map(|line| format!("{line}\n")).collect::<String>());
            assert_eq!(run(&home, &arguments).success(), "ok\n");
            let mut sent = home.server.last_request();
            // Each program has its own system prompt.
            super::differences::strings(&mut sent.body, &|text| {
                if text.contains("Be brief.") {
                    *text = "Be brief.".to_owned();
                }
            });
            sent
        });
        comparison.requests(key, model, &pi, &pim);
    }
    comparison.assert_explained();
}
