//! Keys, headers, addresses and saved logins.

use std::os::unix::fs::PermissionsExt;

use proptest::prelude::*;

use super::super::secret::{Secret, Variables};
use super::*;
use crate::protocol::now_ms;

fn stored(key: &str) -> Value {
    json!({ "type": "api_key", "key": key })
}

fn subscription(token: &str, minutes_left: i64) -> Value {
    json!({ "type": "oauth", "access": token, "refresh": "r", "expires": now_ms() + minutes_left * 60_000 })
}

async fn log_in(models: &Models, provider: &str, answers: &[&str]) -> anyhow::Result<String> {
    let mut form = models.login_form(models.account(provider)?)?;
    answers.iter().try_for_each(|answer| form.answer(answer, models))?;
    assert!(form.prompt().is_none());
    models.log_in(&form).await
}

#[tokio::test]
async fn every_spelling_of_a_key_resolves() {
    for (spelled, expected) in [
        ("plain", "plain"),
        ("ONE", "ONE"),
        ("$ONE", "1"),
        ("a-${ONE}b-$TWO.c", "a-1b-2.c"),
        ("$$ONE$!", "$ONE!"),
        ("$1 ${not valid} ${ONE $", "$1 ${not valid} ${ONE $"),
        ("$SAVED_ON_WINDOWS", "w"),
        ("!printf ' %s\\r\\n' \"$TWO\"", "2"),
    ] {
        let scratch = Scratch::new(&[("ONE", "1"), ("TWO", "2"), ("SAVED_ON_WINDOWS", "w\r")]);
        let scratch = scratch.providers(json!({ "p": custom(json!({ "apiKey": spelled })) }));
        assert_eq!(key(&scratch.models(), "p").await.as_deref(), Ok(expected), "{spelled}");
    }
}

#[tokio::test]
async fn a_key_that_does_not_resolve_is_explained_without_showing_it() {
    for (spelled, cause) in [
        ("$UNSET", "the variable UNSET is not set"),
        ("hunter2-${unset}", "the variable unset is not set"),
        ("sk-$hunter2", "Write $$ for a literal $"),
        ("!echo hunter2; echo hunter2 >&2; exit 3", "its command failed (exit status: 3)"),
        ("!true hunter2", "its command printed nothing"),
        ("!printf 'hunter2\\nuser: me'", "several lines"),
        ("!yes hunter2", "printed over 64 KB"),
    ] {
        let scratch = Scratch::new(&[]).providers(json!({ "p": custom(json!({ "apiKey": spelled })) }));
        let error = key(&scratch.models(), "p").await.unwrap_err();
        assert_has(&error, "API key for p in models.json");
        assert_has(&error, cause);
        assert!(!error.contains("hunter2"), "{error}");
    }
}

#[tokio::test]
async fn commands_run_only_for_requests_and_those_of_saved_logins_only_once() {
    let scratch = Scratch::new(&[])
        .providers(json!({ "p": custom(json!({ "apiKey": "!echo configured | tee -a runs" })) }))
        .json(AUTH, json!({ "groq": stored("!echo stored | tee -a runs") }));
    let models = scratch.models();
    assert!(models.list().await.iter().any(|model| model.key() == "p/m"));
    models.resolve(None, "groq/oss").await.unwrap();
    models.default_model().await.unwrap();
    models.accounts();
    assert_eq!(scratch.read("runs"), "");
    for provider in ["p", "groq", "p", "groq"] {
        key(&models, provider).await.unwrap();
    }
    assert_eq!(scratch.read("runs"), "configured\nstored\nconfigured\n");
}

#[tokio::test]
async fn the_flag_beats_the_login_beats_the_file_beats_the_variable() {
    let scratch = Scratch::new(&[]);
    assert_has(&key(&scratch.models(), "groq").await.unwrap_err(), "Set GROQ_API_KEY, or run `pim auth login groq`");
    let scratch = Scratch::new(&[("GROQ_API_KEY", "variable")]);
    assert_eq!(key(&scratch.models(), "groq").await.unwrap(), "variable");
    let scratch = scratch.providers(json!({ "groq": { "apiKey": "$UNSET" } }));
    assert!(!scratch.models().has_credentials("groq"));
    let scratch = scratch.providers(json!({ "groq": { "apiKey": "file" } }));
    let models = scratch.models();
    assert_eq!(key(&models, "groq").await.unwrap(), "file");
    let login = json!({ "type": "api_key", "key": "$GROQ_API_KEY", "env": { "GROQ_API_KEY": "login" } });
    let _scratch = scratch.json(AUTH, json!({ "groq": login }));
    assert_eq!(key(&models, "groq").await.unwrap(), "login");
    models.resolve_with_key(None, "groq/oss", "flag").await.unwrap();
    assert_eq!(key(&models, "groq").await.unwrap(), "flag");
    assert!(!models.has_credentials("openai"));
}

#[tokio::test]
async fn anthropics_variables_come_in_order_and_a_token_travels_as_a_bearer() {
    let all = [("ANTHROPIC_API_KEY", "key"), ("ANTHROPIC_OAUTH_TOKEN", "oauth"), ("ANTHROPIC_AUTH_TOKEN", "token")];
    let bearer = vec![("Authorization".to_owned(), "Bearer token".to_owned())];
    for (set, expected) in
        [(1, (Some("key"), false, vec![])), (2, (Some("oauth"), true, vec![])), (3, (None, false, bearer))]
    {
        let access = access(&Scratch::new(&all[..set]).models(), "anthropic").await.unwrap();
        assert_eq!((access.api_key.as_deref(), access.is_oauth, access.headers), expected);
    }
}

#[tokio::test]
async fn headers_layer_whatever_their_case_and_stay_out_of_the_model() {
    let scratch = Scratch::new(&[("ORG", "hunter2")]).providers(json!({ "p": custom(json!({
        "authHeader": true,
        "headers": { "authorization": "old", "X-Org": "$ORG", "X-Tier": "provider", "X-Team": "provider" },
        "models": [{ "id": "m", "headers": { "x-tier": "!echo model", "X-Team": "hunter2" } }],
        "modelOverrides": { "m": { "headers": { "X-TEAM": "override" } } },
    })) }));
    let models = scratch.models();
    let headers = access(&models, "p").await.unwrap().headers;
    let lines: Vec<String> = headers.iter().map(|(name, value)| format!("{name}: {value}")).collect();
    assert_eq!(lines, ["X-Org: hunter2", "Authorization: Bearer key", "x-tier: model", "X-TEAM: override"]);
    assert!(!format!("{:?}{:?}", models.available(), models.accounts()).contains("hunter2"));
}

#[tokio::test]
async fn a_subscription_is_used_until_it_expires_and_never_swapped_for_a_paid_key() {
    let scratch = Scratch::new(&[("ANTHROPIC_API_KEY", "paid"), ("GROQ_API_KEY", "g")]);
    let scratch = scratch.json(AUTH, json!({ "anthropic": subscription("hunter2", -1) }));
    let models = scratch.models();
    let error = key(&models, "anthropic").await.unwrap_err();
    assert_has(&error, "has expired");
    assert_has(&error, "`pim auth check --provider anthropic`");
    assert!(!error.contains("hunter2"));
    assert_eq!(models.default_model().await.unwrap().provider, "groq");

    let _scratch = scratch.json(AUTH, json!({ "anthropic": subscription("renewed", 60) }));
    let access = access(&models, "anthropic").await.unwrap();
    assert_eq!((access.api_key.as_deref(), access.is_oauth), (Some("renewed"), true));
}

#[tokio::test]
async fn a_copilot_login_names_its_host_and_its_models() {
    let mut login = subscription("tid=1;proxy-ep=proxy.business.githubcopilot.com;x=y", 60);
    login["availableModelIds"] = json!(["gpt-6.1-sol"]);
    let scratch = Scratch::new(&[]).json(AUTH, json!({ "github-copilot": login }));
    let access = access(&scratch.models(), "github-copilot").await.unwrap();
    assert_eq!(access.base_url.as_deref(), Some("https://api.business.githubcopilot.com"));
    assert!(access.headers.iter().any(|(name, _)| name == "Copilot-Integration-Id"));
    assert_eq!(available(&scratch.models()), ["github-copilot/gpt-6.1-sol"]);
}

#[tokio::test]
async fn azure_is_reached_at_the_users_resource() {
    let (url, resource) = ("AZURE_OPENAI_BASE_URL", "AZURE_OPENAI_RESOURCE_NAME");
    for (variable, expected) in [
        ((resource, "mine"), Ok("https://mine.openai.azure.com/openai/v1")),
        ((url, "https://mine.ai.azure.com/"), Ok("https://mine.ai.azure.com/openai/v1")),
        ((url, "https://a.openai.azure.com/openai/v1/responses?x=1"), Ok("https://a.openai.azure.com/openai/v1")),
        ((url, "https://gateway.test/azure/"), Ok("https://gateway.test/azure")),
        ((url, "mine"), Err("is not a URL")),
        ((resource, "other.test/"), Err("is not a resource name")),
        (("UNRELATED", "x"), Err("Set AZURE_OPENAI_BASE_URL or AZURE_OPENAI_RESOURCE_NAME")),
    ] {
        let scratch = Scratch::new(&[("AZURE_OPENAI_API_KEY", "k"), variable]);
        let address = access(&scratch.models(), "azure").await.map(|access| access.base_url.unwrap());
        match expected {
            Ok(expected) => assert_eq!(address.unwrap(), expected),
            Err(cause) => assert_has(&address.unwrap_err(), cause),
        }
    }
    let own = custom(json!({ "api": "azure-openai-responses" }));
    let scratch = Scratch::new(&[(resource, "someone-else")]).providers(json!({ "p": own }));
    assert_eq!(access(&scratch.models(), "p").await.unwrap().base_url.unwrap(), "http://custom.test/v1");
}

#[tokio::test]
async fn cloudflares_gateway_needs_its_ids_and_keeps_its_key_from_the_upstream() {
    let gateway = "cloudflare-ai-gateway";
    let scratch = Scratch::new(&[("CLOUDFLARE_API_KEY", "cf"), ("CLOUDFLARE_ACCOUNT_ID", "account")]);
    let models = scratch.models();
    let workers = access(&models, "cloudflare-workers-ai").await.unwrap();
    assert_eq!(workers.base_url.unwrap(), "https://api.cloudflare.com/client/v4/accounts/account/ai/v1");
    assert_has(&models.require_credentials(gateway).unwrap_err().to_string(), "needs CLOUDFLARE_GATEWAY_ID");

    log_in(&models, gateway, &["saved", "", "gate"]).await.unwrap();
    let access = access(&models, gateway).await.unwrap();
    assert_has(&access.base_url.unwrap(), "https://gateway.ai.cloudflare.com/v1/account/gate/");
    assert_eq!((access.api_key, access.headers), (None, vec![("cf-aig-authorization".into(), "Bearer saved".into())]));
}

#[tokio::test]
async fn a_local_server_is_told_a_key_only_at_an_address_that_the_user_gave() {
    let settings = json!({ "llama.cpp": { "headers": { "X-Secret": "s" } } });
    let scratch = Scratch::new(&[("LLAMA_API_KEY", "k")]).providers(settings.clone());
    let access = scratch.models().view().access("llama.cpp", None).await.unwrap();
    assert_eq!((access.api_key, access.headers), (None, vec![]));
    let scratch = Scratch::new(&[("LLAMA_API_KEY", "k"), ("LLAMA_BASE_URL", "http://box.test")]).providers(settings);
    let access = scratch.models().view().access("llama.cpp", None).await.unwrap();
    assert_eq!((access.api_key.as_deref(), access.headers.len()), (Some("k"), 1));
}

#[test]
fn a_local_address_is_read_as_people_write_it() {
    for (written, root) in [
        ("box", "http://box:11434"),
        ("box:80", "http://box"),
        (":9000", "http://127.0.0.1:9000"),
        ("0.0.0.0", "http://127.0.0.1:11434"),
        (" https://box/ollama/v1/ ", "https://box/ollama"),
    ] {
        assert_eq!(super::super::ServerKind::Ollama.root(written).unwrap(), root);
    }
    assert!(super::super::ServerKind::Ollama.root("ftp://box").is_err());
}

#[tokio::test]
async fn logging_in_and_out_changes_one_entry_and_makes_the_file_private() {
    let groq = json!({ "type": "api_key", "key": "old", "env": { "A": "1" }, "note": "mine" });
    let mut logins = json!({ "groq": groq, "openai": subscription("t", 1), "extension": [1] });
    let scratch = Scratch::new(&[]).json(AUTH, logins.clone());
    let (models, on_disk) = (scratch.models(), || serde_json::from_str::<Value>(&scratch.read(AUTH)).unwrap());
    log_in(&models, "Groq", &["\u{feff} new\r\n"]).await.unwrap();
    logins["groq"]["key"] = json!("new");
    assert_eq!(on_disk(), logins);
    assert_eq!(fs::metadata(scratch.path(AUTH)).unwrap().permissions().mode() & 0o777, 0o600);
    models.log_out(&models.account("groq").unwrap()).unwrap();
    logins.as_object_mut().unwrap().shift_remove("groq");
    assert_eq!((on_disk(), models.warnings()), (logins, vec![]));
}

#[tokio::test]
async fn what_cannot_be_a_login_is_refused_and_nothing_is_written() {
    let (scratch, huge) = (Scratch::new(&[]), "k".repeat(100_000));
    for (provider, answer, cause) in [
        ("groq", "  ", "Type or paste the API key"),
        ("groq", "Bearer hunter2", "no spaces"),
        ("groq", "“hunter2”", "special letters"),
        ("groq", "sk-$hunter2", "Write $$"),
        ("groq", huge.as_str(), "over 64 KB"),
        ("grog", "k", "Did you mean \"groq\"?"),
        ("openai-codex", "k", "takes a subscription"),
    ] {
        let error = log_in(&scratch.models(), provider, &[answer]).await.unwrap_err().to_string();
        assert_has(&error, cause);
        assert!(!error.contains("hunter2") && !scratch.path(AUTH).exists(), "{error}");
    }
}

#[tokio::test]
async fn a_broken_login_file_is_named_and_never_overwritten() {
    let text = "{\n\"groq\": {\"type\": \"api_key\", \"key\": hunter2}}";
    let scratch = Scratch::new(&[]).write(AUTH, text);
    let models = scratch.models();
    for message in [models.warnings().remove(0), log_in(&models, "openai", &["k"]).await.unwrap_err().to_string()] {
        assert_has(&message, "auth.json:2:");
        assert!(!message.contains("hunter2"), "{message}");
    }
    assert_eq!(scratch.read(AUTH), text);

    let scratch = scratch.json(AUTH, json!({ "groq": { "type": "api_key", "key": 7 }, "openai": stored("k") }));
    assert_has(&models.warnings()[0], "auth.json: groq.key: expected a string");
    assert_eq!(key(&scratch.models(), "openai").await.unwrap(), "k");
}

proptest! {
    #[test]
    fn any_text_is_a_literal_once_its_dollars_are_doubled(text in "[$!{}aA_1é本 ]{0,12}") {
        let variables = Variables { stored: None, env: &Env::default() };
        _ = Secret(text.clone()).check(variables);
        prop_assert_eq!(super::super::secret::expand(&text.replace('$', "$$"), variables).unwrap(), text);
    }
}
