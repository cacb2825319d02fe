//! Signing in to a subscription, and renewing its token.

use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;

use super::*;

const AUTH: &str = "~/.pi/agent/auth.json";
const TOKENS: &str = "/platform.claude.com/v1/oauth/token";
const ASK: [&str; 4] = ["--model", "anthropic/claude-haiku-4-5", "-p", "hi"];

fn tokens() -> Step {
    Raw::json(200, &json!({ "access_token": "sk-ant-oat-new", "refresh_token": "new-refresh", "expires_in": 36_000 }))
        .into()
}

fn anthropic() -> Home {
    let home = home();
    home.redirect("anthropic");
    home.server.respond(|request| if request.path == TOKENS { tokens() } else { Reply::text("Hello.").into() });
    home
}

fn signed_in(expires: i64) -> Home {
    let home = anthropic();
    let login = json!({ "type": "oauth", "access": "sk-ant-oat-old", "refresh": "old-refresh", "expires": expires });
    home.write(AUTH, json!({ "anthropic": login, "other": { "kept": true } }).to_string());
    home
}

/// A question takes no key until it has been on show for a moment.
fn wait_for_question(pim: &mut Pty, text: &str) {
    pim.wait_for(text);
    pim.wait_for("tab to type");
}

#[test]
#[ignore = "needs Pi and Node"]
fn the_browser_finishes_a_sign_in_that_pi_then_shares() {
    let home = anthropic();
    let mut login = home.pim(&["auth", "login", "anthropic", "--subscription"]);
    let mut login = login.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
    login.stdin.take().unwrap().write_all(b"1\n").unwrap();
    let mut lines = BufReader::new(login.stderr.take().unwrap()).lines().map(Result::unwrap);
    let page: reqwest::Url = lines.find(|line| line.contains("claude.ai/oauth")).unwrap().trim().parse().unwrap();
    let field = |name| page.query_pairs().find(|(key, _)| key == name).unwrap().1;
    let back: reqwest::Url = field("redirect_uri").parse().unwrap();
    let mut browser = std::net::TcpStream::connect(("127.0.0.1", back.port().unwrap())).unwrap();
    write!(browser, "GET {}?code=granted&state={} HTTP/1.1\r\nhost: localhost\r\n\r\n", back.path(), field("state"))
        .unwrap();
    assert_eq!(exit_code(&mut login), Some(0));
    assert_eq!(home.server.request(0).body["code"], "granted");
    assert_eq!(home.run_pi(&["auth", "print-bearer-token", "--provider", "anthropic"]).success(), "sk-ant-oat-new\n");
}

#[test]
#[ignore = "needs Pi and Node"]
fn login_in_the_terminal_takes_a_pasted_code_and_moves_to_the_subscription() {
    let home = anthropic();
    home.write("~/.pi/agent/settings.json", "{}");
    home.write(
        "~/.pi/agent/models.json",
        json!({ "providers": { "anthropic": { "baseUrl": home.server.origin } } }).to_string(),
    );
    let mut pim = home.terminal(&[]);
    pim.wait_for("Choose a provider");
    pim.send("\r");
    pim.wait_for("Sign in with Anthropic");
    pim.send("\x1b[B\r");
    wait_for_question(&mut pim, "Copy code login");
    pim.send("\x1b[B\r");
    wait_for_question(&mut pim, "Paste the code");
    pim.wait_for("claude.ai/oauth/authorize");
    pim.send("granted\r");
    pim.wait_for("Using anthropic/");
    pim.submit("hi");
    pim.wait_for("Hello.");
    assert_eq!(home.server.request(0).body["code"], "granted");
    assert_eq!(home.server.last_request().headers["authorization"], "Bearer sk-ant-oat-new");
}

#[test]
#[ignore = "needs Pi and Node"]
fn a_device_code_is_shown_and_the_wait_for_it_can_be_given_up() {
    let home = home();
    home.server.respond(|request| match request.path.ends_with("/device/code") {
        true => Raw::json(200, &json!({ "device_code": "d", "user_code": "AB-12", "verification_uri": "https://x.test/go", "expires_in": 600 })).into(),
        false => Raw::new(400, "application/json", r#"{"error":"authorization_pending"}"#).into(),
    });
    let mut pim = home.terminal(&[]);
    pim.submit("/login xai");
    pim.wait_for("Sign in with SuperGrok");
    pim.send("\x1b[B\r");
    pim.wait_for("Enter the code AB-12");
    wait_for_question(&mut pim, "finish in the browser");
    pim.send(ESCAPE);
    pim.wait_for("Login cancelled");
    assert!(home.read_json(AUTH)["xai"].is_null());
}

#[test]
#[ignore = "needs Pi and Node"]
fn five_processes_that_find_a_token_expired_renew_it_once() {
    let home = signed_in(1);
    std::thread::scope(|scope| {
        scope.spawn(|| home.run_pi(&["auth", "check", "--provider", "anthropic"]).success().to_owned());
        for _ in 0..4 {
            scope.spawn(|| assert_eq!(home.run(&ASK).success(), "Hello.\n"));
        }
    });
    let (renewals, asked): (Vec<_>, Vec<_>) = home.server.requests().into_iter().partition(|it| it.path == TOKENS);
    assert_eq!(Vec::from_iter(renewals.iter().map(|it| &it.body["refresh_token"])), ["old-refresh"]);
    assert_eq!(Vec::from_iter(asked.iter().map(|it| &it.headers["authorization"])), ["Bearer sk-ant-oat-new"; 4]);
    let saved = home.read_json(AUTH);
    assert_eq!((&saved["anthropic"]["refresh"], &saved["other"]["kept"]), (&json!("new-refresh"), &json!(true)));
}

#[test]
#[ignore = "needs Pi and Node"]
fn a_renewal_that_fails_keeps_the_login_and_spends_no_key() {
    let home = signed_in(1).with_env("ANTHROPIC_API_KEY", "paid");
    let before = home.read(AUTH);
    home.server.then(Raw::error(400, "invalid_grant"));
    let run = home.run(&ASK);
    assert!(run.failure().contains("`pim auth login anthropic`"), "{}", run.stderr);
    assert_eq!((home.read(AUTH), home.server.requests().len()), (before, 1));
    assert_eq!(home.run(&["auth", "print-bearer-token", "--provider", "anthropic"]).success(), "sk-ant-oat-new\n");
}

#[test]
#[ignore = "needs Pi and Node"]
fn a_valid_token_starts_no_host() {
    let home = signed_in(4_000_000_000_000);
    assert_eq!(home.run(&ASK).success(), "Hello.\n");
    assert!(!home.file("~/.pim/host").exists());
}
