//! `web_search` and `web_fetch`, as a model calls them. Every site and service is a scripted server on loopback.

mod browser;
mod fetch;
mod search;

use crate::support::*;

/// A home that is online, and a server that is both the only site it may fetch and every service.
///
/// Every other host is denied before its name is looked up, which also stops Chromium's calls to its makers.
fn online(mut settings: Value) -> (Home, Server) {
    let (mut home, web) = (Home::new(), Server::start());
    home.go_online(&web);
    settings["allowHosts"] = json!([web.origin.trim_start_matches("http://")]);
    settings["denyHosts"] = json!(["*"]);
    home.set("web", settings);
    (home, web)
}

fn page(html: &str) -> Raw {
    Raw::new(200, "text/html", html)
}

fn paths(server: &Server) -> Vec<String> {
    server.requests().into_iter().map(|request| request.path).collect()
}

#[test]
fn offline_nothing_is_asked() {
    let (home, web) = online(json!({}));
    let calls =
        Reply::call("web_search", json!({ "query": "rust" })).and_call("web_fetch", json!({ "url": web.origin }));
    home.server.script([calls, Reply::text("Done.")]);
    home.run(&["--offline", "-p", "go"]).success();
    let refusal = "pim is offline (--offline or PI_OFFLINE). Go on without the web.";
    assert_eq!(home.server.last_request().tool_results(), [refusal; 2]);
    assert!(paths(&web).is_empty());
}

#[test]
fn a_project_cannot_open_a_private_host() {
    let (home, _) = online(json!({}));
    let other = Server::start();
    home.write(".pi/settings.json", json!({ "web": { "allowHosts": ["*"] } }).to_string());
    home.set("defaultProjectTrust", json!("always"));
    assert!(home.call("web_fetch", json!({ "url": other.origin })).contains("is private"));
    assert!(paths(&other).is_empty());
}

#[test]
fn an_abort_ends_a_request_that_hangs() {
    let (home, web) = online(json!({ "timeoutMs": 600_000 }));
    web.then(page("").stalled_after(0));
    home.server.then(Reply::call("web_fetch", json!({ "url": web.origin })));
    let mut pim = home.rpc(&[]);
    pim.say("go");
    web.request(0);
    pim.send(&json!({ "type": "abort" }));
    assert_eq!(pim.wait_for("tool_execution_end")["result"]["content"][0]["text"], "Aborted.");
}
