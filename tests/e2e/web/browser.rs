//! Pages that only a real Chromium can read.

use super::*;

#[test]
#[ignore = "needs Chromium"]
fn a_script_only_page_is_rendered_and_its_own_requests_pass_the_guard() {
    let (home, web) = online(json!({ "timeoutMs": 120_000 }));
    let other = Server::start();
    let script = "(async () => {
        const { title } = await (await fetch('/data')).json();
        const outcome = await fetch('OTHER/fetch', { mode: 'no-cors' }).then(() => 'reached', () => 'stopped');
        new WebSocket('OTHER/socket'.replace('http', 'ws'));
        document.body.innerHTML = `<h1>${title}</h1><p>${outcome}</p><iframe src='OTHER/frame'></iframe>`;
    })()"
        .replace("OTHER", &other.origin);
    web.respond(move |request| match request.path.as_str() {
        "/app.js" => Raw::new(200, "text/javascript", script.as_str()).into(),
        "/data" => Raw::new(200, "application/json", r#"{"title":"Stock list"}"#).into(),
        _ => page("<!doctype html><title>App</title><body><script src=/app.js></script>").into(),
    });
    let result = home.call("web_fetch", json!({ "url": web.origin }));
    assert!(
        result.contains("content:\n# Stock list\n\nstopped\n\n[The page asked for more: 127.0.0.1 is private"),
        "{result}"
    );
    assert!(paths(&other).is_empty());
}

#[test]
#[ignore = "needs Chromium"]
fn a_script_cannot_lead_the_browser_to_a_host_that_is_not_listed() {
    let (home, web) = online(json!({ "timeoutMs": 120_000 }));
    let other = Server::start();
    let html = format!("<script>location = '{}'</script>", other.origin);
    web.respond(move |_| page(&html).into());
    let result = home.call("web_fetch", json!({ "url": web.origin }));
    assert!(result.starts_with("The page could not be read.") && result.contains("127.0.0.1 is private"), "{result}");
    assert!(paths(&other).is_empty());
}
