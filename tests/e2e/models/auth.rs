//! `pim auth`, and keys on their way to a server.

use super::*;

const AUTH: &str = "~/.pi/agent/auth.json";

/// Arguments after `auth`, standard output and exit code. The real Pi is held to the same.
const SCRIPTED: [(&str, &str, i32); 18] = [
    ("check --provider groq", "ready", 0),
    ("check --provider groq --credentials", "from-variable", 0),
    ("check --model xai/grok --json", r#"{"status":"ready","provider":"xai","authType":"api_key"}"#, 0),
    (
        "check --provider anthropic --json --credentials",
        r#"{"status":"ready","provider":"anthropic","authType":"oauth","credentials":"token"}"#,
        0,
    ),
    (
        "check --provider openai --json",
        r#"{"status":"not_ready","provider":"openai","reason":"credentials_not_configured"}"#,
        1,
    ),
    (
        "check --provider nobody --json",
        r#"{"status":"not_ready","provider":"nobody","reason":"provider_not_found"}"#,
        1,
    ),
    ("check --model zzzzzz --json", r#"{"status":"invalid","provider":"zzzzzz","reason":"invalid_state"}"#, 2),
    ("check --provider failing", "invalid", 2),
    ("check --provider failing --no-refresh", "ready", 0),
    ("check", "", 2),
    ("print-api-key --provider xai", "from-command", 0),
    ("print-api-key --model grok-4.7", "from-command", 0),
    ("print-api-key --provider anthropic", "", 1),
    ("print-api-key --provider openai", "", 1),
    ("print-bearer-token --provider anthropic --min-expiry 1h", "token", 0),
    ("print-bearer-token --provider groq", "", 1),
    ("print-bearer-token --provider anthropic --min-expiry soon", "", 1),
    ("logout nobody", "", 1),
];

pub fn logged_in() -> Home {
    let home = Home::empty().with_env("GROQ_API_KEY", "from-variable");
    let expires = jiff::Timestamp::now().as_millisecond() + 2 * 3_600_000;
    let subscription = json!({ "type": "oauth", "access": "token", "refresh": "r", "expires": expires });
    let logins = json!({ "anthropic": subscription, "xai": { "type": "api_key", "key": "!echo from-command" } });
    home.write(AUTH, logins.to_string());
    let failing = json!({ "baseUrl": home.server.origin, "api": "openai-completions", "apiKey": "!false", "models": [{ "id": "f" }] });
    home.write("~/.pi/agent/models.json", json!({ "providers": { "failing": failing } }).to_string());
    home
}

pub fn assert_scripted(run: impl Fn(&[&str]) -> Finished) {
    for (line, output, code) in SCRIPTED {
        let finished = run(&["auth"].into_iter().chain(line.split(' ')).collect::<Vec<_>>());
        assert_eq!((finished.stdout.trim_end(), finished.code), (output, Some(code)), "{line}: {}", finished.stderr);
    }
    assert_has(run(&["auth", "logout", "openai"]).success(), "OpenAI");
}

#[test]
fn scripts_get_their_output_and_exit_code() {
    let home = logged_in();
    assert_scripted(|arguments| home.run(arguments));
    // With no Node to be found, nothing can try the real sign-in server.
    let home = home.with_env("PATH", "");
    let too_short = home.run(&["auth", "print-bearer-token", "--provider", "anthropic", "--min-expiry", "3h"]);
    assert_has(too_short.failure(), "Cannot renew the anthropic login");
}

#[test]
fn a_typed_key_is_hidden_saved_privately_used_and_removed() {
    let home = Home::new();
    let mut terminal = home.terminal(&["auth", "login"]);
    terminal.wait_for("Provider");
    terminal.send("mock\r");
    terminal.wait_for("mock API key:");
    wait_until("the echo is off", || !terminal.is_cooked());
    terminal.send("typed-key\r");
    terminal.wait_for("Saved API key for mock");
    assert_eq!((terminal.wait_for_exit(), terminal.wrote("typed-key")), (0, false));
    assert_eq!(mode_of(&home.file(AUTH)), 0o600);

    let key_sent = || {
        home.server.then(Reply::text("Hi."));
        home.run(&["-p", "hi"]).success();
        home.server.last_request().headers["authorization"].clone()
    };
    assert_eq!(key_sent(), "Bearer typed-key");
    assert_has(home.run(&["auth", "logout", "mock"]).success(), "Removed the saved key for mock");
    assert_eq!(key_sent(), "Bearer mock-key");
}

#[test]
fn a_piped_key_replaces_a_subscription_only_when_asked_to() {
    let home = logged_in();
    let login = |flags: &[&str]| Finished::run(home.pim(&[&["auth", "login", "anthropic"], flags].concat()), b"k\r\n");
    assert_has(login(&[]).failure(), "Add --api-key");
    assert_eq!(home.read_json(AUTH)["anthropic"]["access"], "token");
    login(&["--api-key"]).success();
    assert_eq!(home.read_json(AUTH)["anthropic"], json!({ "type": "api_key", "key": "k" }));
}

#[test]
fn logins_made_at_once_are_all_kept() {
    let home = Home::empty();
    let providers = ["groq", "xai", "openai", "google", "zai"];
    std::thread::scope(|scope| {
        for command in providers.map(|provider| home.pim(&["auth", "login", provider])) {
            scope.spawn(|| Finished::run(command, b"key").success().to_owned());
        }
    });
    assert_eq!(home.read_json(AUTH).as_object().unwrap().len(), providers.len());
}

#[test]
fn a_key_command_that_hangs_is_stopped() {
    let home = Home::new();
    home.write(AUTH, json!({ "mock": { "type": "api_key", "key": "!echo $$ > pid; exec sleep 600" } }).to_string());
    assert_has(home.run(&["-p", "hi"]).failure(), "its command did not finish in 10 s");
    let command = home.pid_in("pid");
    wait_until("the command is gone", || !is_running(command));
}

#[test]
fn a_key_variable_alone_reaches_a_built_in_model() {
    let home = Home::empty().with_env("ANTHROPIC_API_KEY", "from-variable");
    home.redirect("anthropic");
    home.server.then(Reply::text("Hi."));
    assert_eq!(home.run(&["-p", "hi"]).success(), "Hi.\n");
    let request = home.server.last_request();
    assert_eq!(
        (request.headers["x-api-key"].as_str(), &request.body["model"]),
        ("from-variable", &json!("claude-opus-5-5"))
    );
}

#[test]
fn a_login_that_cannot_be_read_gives_way_to_no_other_key_and_no_other_provider() {
    let whole = json!({ "anthropic": { "type": "oauth", "access": "token", "expires": 9e15 } }).to_string();
    for broken in [&whole[..whole.len() - 1], &whole.replace("\"token\"", "7"), "\0\0"] {
        let home = Home::empty().with_env("ANTHROPIC_API_KEY", "paid").with_env("OPENAI_API_KEY", "paid");
        ["anthropic", "openai"].into_iter().for_each(|provider| home.redirect(provider));
        home.write(AUTH, broken);
        home.server.always(Reply::text("Hello."));
        let named = ["--model", "anthropic/claude-sonnet-4-5", "-p", "hi"];
        for arguments in [&named[..], &["-p", "hi"], &["--models", "anthropic/*", "-p", "hi"]] {
            assert_has(home.run(arguments).failure(), "auth.json");
        }
        home.set("defaultProvider", json!("anthropic"));
        assert_has(home.run(&["-p", "hi"]).failure(), "auth.json");
        assert!(home.server.requests().is_empty());
        assert_eq!(home.run(&[&["--api-key", "chosen"], &named[..]].concat()).success(), "Hello.\n");
    }
}
