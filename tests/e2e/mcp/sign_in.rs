//! OAuth, against a mock that accepts each refresh token once.

use std::collections::HashMap;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::{Command, Stdio};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;

use url::Url;

use super::*;

const LOGINS: &str = "~/.pi/agent/mcp-auth.json";

struct Guarded {
    home: Home,
    server: Server,
    key: String,
    /// Refuses the access token until it is renewed.
    is_revoked: Arc<AtomicBool>,
    is_down: Arc<AtomicBool>,
}

impl Guarded {
    fn new() -> Self {
        let (server, (is_revoked, is_down)) = (Server::start(), <(Arc<AtomicBool>, Arc<AtomicBool>)>::default());
        let (origin, revoked, down, mut issued) = (server.origin.clone(), is_revoked.clone(), is_down.clone(), 0);
        server.respond(move |request| {
            let form: HashMap<_, _> = url::form_urlencoded::parse(request.text.as_bytes()).into_owned().collect();
            let has = |name: &str, value: &str| form.get(name).is_some_and(|given| given == value);
            let is_known = request.headers.get("authorization") == Some(&format!("Bearer access-{issued}"));
            let is_granted = has("code", "granted") && form.contains_key("code_verifier")
                || has("refresh_token", &format!("refresh-{issued}"));
            let body = match request.path.as_str() {
                "/mcp" if is_known && !revoked.load(SeqCst) => return answer(request),
                "/mcp" => {
                    let challenge = format!("Bearer resource_metadata=\"{origin}/resource\", scope=\"orders\"");
                    return Raw::new(401, "text/plain", "").header("www-authenticate", &challenge).into();
                }
                "/resource" | "/.well-known/oauth-protected-resource/mcp" => {
                    json!({ "resource": format!("{origin}/mcp"), "authorization_servers": [origin] })
                }
                "/.well-known/oauth-authorization-server" => json!({
                    "issuer": origin,
                    "authorization_endpoint": format!("{origin}/authorize"),
                    "token_endpoint": format!("{origin}/token"),
                    "registration_endpoint": format!("{origin}/register"),
                    "response_types_supported": ["code"],
                    "code_challenge_methods_supported": ["S256"],
                }),
                "/register" => json!({ "client_id": "client", "redirect_uris": request.body["redirect_uris"] }),
                "/token" if down.load(SeqCst) => return Raw::error(503, "down").into(),
                "/token" if is_granted && has("client_id", "client") => {
                    issued += 1;
                    revoked.store(false, SeqCst);
                    let (access, refresh) = (format!("access-{issued}"), format!("refresh-{issued}"));
                    json!({ "access_token": access, "refresh_token": refresh, "token_type": "Bearer", "expires_in": 3600 })
                }
                "/token" => return json_reply(400, json!({ "error": "invalid_grant" })),
                _ => return Raw::error(404, "no such page").into(),
            };
            json_reply(200, body)
        });
        let (home, url) = (Home::new(), format!("{}/mcp", server.origin));
        configure(&home, json!({ "my-shop": { "url": url } }));
        Self { home, server, key: format!("mcp__my_shop|{url}"), is_revoked, is_down }
    }

    fn sign_in(&self, mut command: Command) {
        let mut child = command.stdin(Stdio::null()).stdout(Stdio::piped()).spawn().unwrap();
        let mut lines = BufReader::new(child.stdout.take().unwrap()).lines().map(Result::unwrap);
        let back = approve(&lines.find(|line| line.contains("/authorize?")).unwrap());
        assert!(visit(&back.replace("state=", "state=other")).starts_with("HTTP/1.1 4"));
        assert!(visit(&back).starts_with("HTTP/1.1 200"));
        assert!(child.wait().unwrap().success());
    }

    fn record(&self) -> Value {
        self.home.read_json(LOGINS)[&self.key].clone()
    }

    fn expire(&self) {
        let mut all = self.home.read_json(LOGINS);
        all[&self.key]["tokensExpireAt"] = json!(1);
        self.home.write(LOGINS, all.to_string());
    }
}

/// The address at which a browser ends, once the user has approved the sign-in that `text` links to.
fn approve(text: &str) -> String {
    let link = text[text.find("http://").unwrap()..].split([' ', '\x07']).next().unwrap();
    let asked: HashMap<_, _> = Url::parse(link).unwrap().query_pairs().into_owned().collect();
    assert_eq!((&*asked["scope"], &*asked["code_challenge_method"]), ("orders", "S256"));
    format!("{}?code=granted&state={}", asked["redirect_uri"], asked["state"])
}

fn visit(address: &str) -> String {
    let (url, mut page) = (Url::parse(address).unwrap(), String::new());
    let mut stream = TcpStream::connect(("127.0.0.1", url.port().unwrap())).unwrap();
    let (path, host) = (&url[url::Position::BeforePath..], url.authority());
    write!(stream, "GET {path} HTTP/1.1\r\nHost: {host}\r\nConnection: close\r\n\r\n").unwrap();
    stream.read_to_string(&mut page).unwrap();
    page
}

const LOGIN: [&str; 3] = ["mcp", "login", "my-shop"];

#[test]
fn a_sign_in_is_stored_privately_renewed_once_and_survives_a_failed_renewal() {
    let guarded = Guarded::new();
    let home = &guarded.home;
    assert!(home.run(&["mcp", "list"]).stdout.contains("pim mcp login my-shop"));
    guarded.sign_in(home.pim(&LOGIN));
    assert_eq!((mode_of(&home.file(LOGINS)), &guarded.record()["tokens"]["access_token"]), (0o600, &json!("access-1")));

    guarded.expire();
    std::thread::scope(|scope| (0..4).for_each(|_| _ = scope.spawn(|| _ = home.run(&["mcp", "list"]).success())));
    assert_eq!(guarded.server.requests().iter().filter(|request| request.path == "/token").count(), 2);

    guarded.is_revoked.store(true, SeqCst);
    guarded.is_down.store(true, SeqCst);
    assert_eq!(home.run(&["mcp", "list"]).code, Some(1));
    guarded.is_down.store(false, SeqCst);
    assert_eq!(results(home, &[], &[("mcp__my_shop__read", json!({}))]), ["read"]);
    assert_eq!(guarded.record()["tokens"]["refresh_token"], "refresh-3");

    home.run(&["mcp", "logout", "my-shop"]).success();
    assert_eq!(home.read_json(LOGINS), json!({}));
}

#[test]
fn a_running_session_takes_up_a_sign_in_made_elsewhere() {
    let guarded = Guarded::new();
    let (home, mut rpc) = (&guarded.home, guarded.home.rpc(&[]));
    home.server.script([Reply::call("tool_search", json!({})), Reply::text("It is locked.")]);
    rpc.prompt("go");
    assert!(home.server.last_request().tool_results()[0].contains("needs a sign-in"));
    guarded.sign_in(home.pim(&LOGIN));
    home.server.script([Reply::call("tool_search", json!({ "query": "mcp__my_shop__read" })), Reply::text("Done.")]);
    rpc.prompt("go");
    assert!(home.server.last_request().tool_names().contains(&"mcp__my_shop__read".into()));
}

#[test]
fn an_address_from_a_browser_on_another_machine_can_be_pasted() {
    let guarded = Guarded::new();
    let mut terminal = guarded.home.terminal(&[]);
    terminal.wait_for("needs a sign-in");
    terminal.submit("/mcp login my-shop");
    terminal.wait_for("enter accept");
    // The link is whole in its escape sequence, however it wraps.
    let output = String::from_utf8_lossy(&terminal.output).into_owned();
    let back =
        approve(output.split('\x1b').find(|part| part.starts_with("]8;") && part.contains("/authorize?")).unwrap());
    terminal.submit(&back);
    terminal.wait_for("my-shop: connected, 3 tools");
}

#[test]
#[ignore = "needs Pi"]
fn pi_and_pim_use_and_renew_each_others_sign_in() {
    let programs: [fn(&Home, &[&str]) -> Command; 2] = [Home::pi, Home::pim];
    for [first, second] in [programs, [programs[1], programs[0]]] {
        let guarded = Guarded::new();
        guarded.sign_in(first(&guarded.home, &LOGIN));
        let listings = [second, first].map(|program| {
            guarded.expire();
            let listed = Finished::run(program(&guarded.home, &["mcp", "list", "--json"]), b"");
            serde_json::from_str::<Value>(listed.success()).unwrap()
        });
        assert_eq!(listings[0], listings[1]);
        assert_eq!(guarded.record()["tokens"]["access_token"], "access-3");
    }
}
