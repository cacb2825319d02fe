//! The way to the hosted readers. It opens only for a public URL, which the real program cannot have on loopback. Here
//! names resolve by a table, and one loopback server is both the proxy and every reader.

use std::sync::{Arc, Mutex};

use axum::http::{HeaderMap, Uri};

use super::*;
use crate::config::Options;

const PUBLIC: guard::Lookup = |_| Box::pin(async { Ok(vec![[8, 8, 8, 8].into()]) });

fn reply(path: &str) -> (StatusCode, String) {
    let body = match path.split('/').nth(1).unwrap() {
        "jina" if path.ends_with("hard") => {
            json!({ "data": { "warning": "Target URL returned error 403: Forbidden", "content": "Forbidden" } })
        }
        "jina" => json!({ "code": 200, "data": { "title": "Docs", "content": "From Jina." } }),
        "firecrawl" => json!({ "success": true, "data": { "markdown": "", "metadata": { "statusCode": 200 } } }),
        "tinyfish" => json!({ "results": [], "errors": [{ "error": "bot_blocked" }] }),
        "search1api" => json!({ "results": { "title": "Docs", "content": "From Search1API." } }),
        "gone" => return (StatusCode::NOT_FOUND, String::new()),
        _ => return (StatusCode::FORBIDDEN, "No robots.".into()),
    };
    (StatusCode::OK, body.to_string())
}

/// The result, and each request as its path, key and body.
async fn fetch(url: &str, settings: Value) -> (String, Vec<String>) {
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let origin = format!("http://{}", listener.local_addr().unwrap());
    let log = Arc::new(Mutex::new(Vec::new()));
    let requests = log.clone();
    let answer = async move |uri: Uri, headers: HeaderMap, body: String| {
        let key = headers.get("authorization").or(headers.get("x-api-key")).map_or("", |key| key.to_str().unwrap());
        log.lock().unwrap().push(format!("{} {key} {body}", uri.path_and_query().unwrap()).trim().to_owned());
        reply(uri.path())
    };
    tokio::spawn(axum::serve(listener, axum::Router::new().fallback(answer)).into_future());

    let home = tempfile::tempdir().unwrap();
    std::fs::create_dir(home.path().join(".pim")).unwrap();
    std::fs::write(home.path().join(".pim/settings.json"), settings.to_string()).unwrap();
    let mut env = crate::os::Env::from_iter([("HOME", home.path().to_str().unwrap()), ("http_proxy", &origin)]);
    for (id, path) in
        [("JINA_READER", "jina"), ("FIRECRAWL", "firecrawl"), ("TINYFISH", "tinyfish"), ("SEARCH1API", "search1api")]
    {
        env.set(format!("PIM_{id}_URL"), format!("{origin}/{path}"));
    }
    let config = Config::load(home.path().into(), env, Options::default());
    let guard = Guard { settings: &config.settings.web, http: &Http::new(&config.env, None), lookup: PUBLIC };
    let outcome = Fetch::new(url.parse().unwrap(), false, guard, &config).run().await;
    let requests = requests.lock().unwrap().clone();
    (outcome.map_or_else(|error| error.to_string(), |output| output.to_text()), requests)
}

#[tokio::test]
async fn a_site_that_turns_us_away_is_read_by_jina() {
    let (result, requests) = fetch("http://docs.test/a?page=2#top", json!({})).await;
    assert_eq!(result, "title: Docs\nurl: http://docs.test/a?page=2#top\nformat: markdown\ncontent:\nFrom Jina.");
    assert_eq!(requests, ["/a?page=2", "/jina/http://docs.test/a?page=2"]);
}

#[tokio::test]
async fn readers_with_a_key_follow_in_turn() {
    let keys =
        json!({ "firecrawl": { "apiKey": "f" }, "tinyfish": { "apiKey": "t" }, "search1api": { "apiKey": "s" } });
    let (result, requests) = fetch("http://docs.test/hard#secret", keys).await;
    assert!(result.ends_with("From Search1API."), "{result}");
    let expected = [
        r#"/firecrawl/v2/scrape Bearer f {"url":"http://docs.test/hard","formats":["markdown"]}"#,
        r#"/tinyfish t {"urls":["http://docs.test/hard"],"format":"markdown"}"#,
        r#"/search1api/crawl Bearer s {"url":"http://docs.test/hard"}"#,
    ];
    assert_eq!(requests[2..], expected);
}

#[tokio::test]
async fn no_reader_hears_of_a_secret_a_missing_page_or_anything_once_the_list_is_empty() {
    for (url, settings, reason) in [
        ("http://docs.test/a?token=1", json!({}), "may hold a secret"),
        ("http://docs.test/gone", json!({}), "HTTP 404 Not Found"),
        ("http://docs.test/a", json!({ "web": { "readers": [] } }), "Direct: HTTP 403 Forbidden"),
    ] {
        let (result, requests) = fetch(url, settings).await;
        assert!(result.contains(reason) && requests.len() == 1, "{result} {requests:?}");
    }
}

/// The system does not know the name, so only the guard's answer can lead to the server.
#[tokio::test]
async fn the_connection_goes_to_the_address_that_was_checked() {
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://site.test:{}/", listener.local_addr().unwrap().port());
    tokio::spawn(axum::serve(listener, axum::Router::new().fallback(async || "From here.")).into_future());
    let home = tempfile::tempdir().unwrap();
    std::fs::create_dir(home.path().join(".pim")).unwrap();
    std::fs::write(home.path().join(".pim/settings.json"), r#"{ "web": { "allowHosts": ["site.test"] } }"#).unwrap();
    let config = Config::load(home.path().into(), [("HOME", home.path())].into_iter().collect(), Options::default());
    let lookup: guard::Lookup = |_| Box::pin(async { Ok(vec![[127, 0, 0, 1].into()]) });
    let guard = Guard { settings: &config.settings.web, http: &Http::new(&config.env, None), lookup };
    let output = Fetch::new(url.parse().unwrap(), false, guard, &config).run().await.unwrap();
    assert!(output.to_text().ends_with("From here."), "{}", output.to_text());
}
