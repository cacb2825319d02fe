//! Wire formats that pim does not speak, and the providers that extensions register.

use super::*;

/// One message of AWS's binary event stream.
fn frame(kind: &str, payload: &Value) -> Vec<u8> {
    let checksum = |bytes: &[u8]| {
        let step = |sum: u32, _| (sum >> 1) ^ (0xEDB8_8320 * (sum & 1));
        (!bytes.iter().fold(!0, |sum, byte| (0..8).fold(sum ^ u32::from(*byte), step))).to_be_bytes()
    };
    let header = |(name, value): (&str, &str)| {
        [&[name.len() as u8], name.as_bytes(), &[7, 0, value.len() as u8], value.as_bytes()].concat()
    };
    let headers = [(":event-type", kind), (":message-type", "event")].map(header).concat();
    let payload = payload.to_string();
    let mut bytes =
        [16 + headers.len() + payload.len(), headers.len()].map(|length| (length as u32).to_be_bytes()).concat();
    bytes.extend(checksum(&bytes));
    bytes.extend(headers.into_iter().chain(payload.into_bytes()));
    bytes.extend(checksum(&bytes));
    bytes
}

fn converse(start: Option<Value>, deltas: &[Value], stop: &str) -> Raw {
    let mut frames = vec![frame("messageStart", &json!({ "role": "assistant" }))];
    frames.extend(start.map(|start| frame("contentBlockStart", &json!({ "contentBlockIndex": 0, "start": start }))));
    frames.extend(
        deltas.iter().map(|delta| frame("contentBlockDelta", &json!({ "contentBlockIndex": 0, "delta": delta }))),
    );
    frames.push(frame("contentBlockStop", &json!({ "contentBlockIndex": 0 })));
    frames.push(frame("messageStop", &json!({ "stopReason": stop })));
    frames.push(frame("metadata", &json!({ "usage": { "inputTokens": 11, "outputTokens": 7, "totalTokens": 18 } })));
    Raw::new(200, "application/vnd.amazon.eventstream", frames.concat())
}

#[test]
#[ignore = "needs Pi and Node"]
fn bedrock_streams_calls_a_tool_and_is_retried() {
    let mut home = home();
    home.redirect("amazon-bedrock");
    let variables = [
        ("ACCESS_KEY_ID", "AKID"),
        ("SECRET_ACCESS_KEY", "s"),
        ("BEDROCK_FORCE_HTTP1", "1"),
        ("EC2_METADATA_DISABLED", "true"),
    ];
    home.env.extend(variables.map(|(name, value)| (format!("AWS_{name}"), value.to_owned())));
    home.write("notes.txt", "from the file");
    let call = json!({ "toolUse": { "toolUseId": "t1", "name": "read" } });
    home.server.script([
        converse(Some(call), &[json!({ "toolUse": { "input": r#"{"path":"notes.txt"}"# } })], "tool_use"),
        Raw::new(503, "application/json", r#"{"message":"Busy"}"#)
            .header("x-amzn-errortype", "ServiceUnavailableException"),
        converse(None, &[json!({ "text": "Hel" }), json!({ "text": "lo." })], "end_turn"),
    ]);
    let run = home.run(&["--mode", "json", "--model", "amazon-bedrock/us.anthropic.claude-opus-5-5", "hi"]);
    run.success();
    let records = run.records();
    let events = records.iter().map(|record| &record["assistantMessageEvent"]);
    assert_eq!(Vec::from_iter(events.filter(|it| it["type"] == "text_delta").map(|it| &it["delta"])), ["Hel", "lo."]);
    let last = home.server.last_request();
    assert_eq!(last.path, "/model/us.anthropic.claude-opus-5-5/converse-stream");
    assert!(last.headers["authorization"].starts_with("AWS4-HMAC-SHA256 Credential=AKID/"));
    assert!(last.body["messages"][2]["content"][0]["toolResult"].to_string().contains("from the file"));
    assert!(last.body["system"][0]["text"].as_str().unwrap().contains(home.project.to_str().unwrap()));
    let reply = home.session().into_iter().rfind(|entry| entry["message"]["role"] == "assistant").unwrap();
    assert_eq!(reply["message"]["usage"]["output"], 7);
    assert!(reply["message"]["usage"]["cost"]["total"].as_f64().unwrap() > 0.0);
}

#[test]
#[ignore = "needs Pi and Node"]
fn mistral_and_a_provider_in_pims_own_file_get_their_keys() {
    let home = home().with_env("MISTRAL_API_KEY", "m-key");
    home.redirect("mistral");
    let own = json!({ "baseUrl": home.server.origin, "api": "mistral-conversations", "apiKey": "own-key", "models": [{ "id": "m" }] });
    home.write("~/.pim/models.json", json!({ "providers": { "own": own } }).to_string());
    for (model, key) in [("mistral/mistral-medium-latest", "Bearer m-key"), ("own/m", "Bearer own-key")] {
        home.server.then(Reply::text("Bonjour."));
        assert_eq!(home.run(&["--model", model, "-p", "hi"]).success(), "Bonjour.\n");
        assert_eq!(home.server.last_request().headers["authorization"], key);
    }
}

#[test]
fn with_no_node_such_a_model_says_what_to_get() {
    let home = Home::new().with_env("MISTRAL_API_KEY", "m").with_env("PATH", "");
    home.redirect("mistral");
    let run = home.run(&["--model", "mistral/mistral-medium-latest", "-p", "hi"]);
    assert!(run.failure().contains("needs Pi's library") && run.stderr.contains("nodejs.org"), "{}", run.stderr);
}

const MODEL: &str = "{ id: 'one', name: 'One', reasoning: false, input: ['text'], contextWindow: 90000, maxTokens: 900,
    cost: { input: 0, output: 0, cacheRead: 0, cacheWrite: 0 } }";

#[test]
#[ignore = "needs Pi and Node"]
fn an_extensions_model_is_chosen_at_the_first_start_listed_and_resumed() {
    let home = home();
    home.extension(
        "acme.js",
        &format!(
            "process.getBuiltinModule('fs').appendFileSync('loads', '.');
            pi.registerProvider('acme', {{ baseUrl: '{}/acme', apiKey: 'acme-key', api: 'openai-completions', models: [{MODEL}] }});",
            home.server.origin
        ),
    );
    home.server.always(Reply::text("From Acme."));
    assert_eq!(home.run(&["--model", "acme/one", "-p", "hi"]).success(), "From Acme.\n");
    home.write("loads", "");
    home.run(&["-c", "-p", "again"]).success();
    assert_eq!(home.read("loads"), ".", "what it registered is remembered");
    let last = home.server.last_request();
    assert_eq!((&*last.path, &*last.headers["authorization"]), ("/acme/chat/completions", "Bearer acme-key"));
    assert_eq!(home.run(&["--list-models", "acme"]).success(), home.run_pi(&["--list-models", "acme"]).success());
    assert!(home.run(&["-ne", "--model", "acme/one", "-p", "hi"]).failure().contains("not found"));
}

#[test]
#[ignore = "needs Pi and Node"]
fn an_extension_redirects_a_provider_that_pim_speaks_to_itself() {
    let (home, proxy) = (home(), Server::start());
    home.extension(
        "proxy.js",
        &format!("pi.registerProvider('mock', {{ baseUrl: '{}/v1', headers: {{ 'x-team': 'a' }} }});", proxy.origin),
    );
    proxy.then(Reply::text("Proxied."));
    assert_eq!(home.run(&["-p", "hi"]).success(), "Proxied.\n");
    assert_eq!(proxy.last_request().headers["x-team"], "a");
}

#[test]
#[ignore = "needs Pi and Node"]
fn an_extension_brings_its_own_sign_in_renewal_and_stream() {
    let home = home();
    let code = format!(
        "import {{ createAssistantMessageEventStream }} from '@earendil-works/pi-ai';
        export default (pi) => pi.registerProvider('corp', {{
          baseUrl: 'http://127.0.0.1:1', api: 'corp-api', models: [{MODEL}],
          oauth: {{
            name: 'Corp',
            login: async ({{ onPrompt }}) => ({{ access: await onPrompt({{ message: 'Badge' }}), refresh: 'r', expires: 1 }}),
            refreshToken: async (old) => ({{ ...old, access: old.access + '-renewed', expires: 4e12 }}),
            getApiKey: (login) => login.access,
          }},
          streamSimple({{ api, provider, id }}, _, {{ apiKey }}) {{
            const stream = createAssistantMessageEventStream();
            const content = [{{ type: 'text', text: apiKey }}];
            stream.push({{ type: 'done', reason: 'stop', message: {{ role: 'assistant', api, provider, model: id, content, stopReason: 'stop', timestamp: 1 }} }});
            return stream;
          }},
        }});"
    );
    home.write("~/.pi/agent/extensions/corp.ts", code);
    assert_eq!(Finished::run(home.pim(&["auth", "login", "corp"]), b"b42\n").success(), "Signed in to Corp.\n");
    assert_eq!(home.run(&["--model", "corp/one", "-p", "hi"]).success(), "b42-renewed\n");
}
