//! `web_search`, and its providers.

use super::*;

fn search(home: &Home) -> String {
    home.call("web_search", json!({ "query": "rust & c", "numResults": 2 }))
}

fn exa(result: Value) -> [Raw; 3] {
    let event = |message: Value| Raw::events(format!("event: message\r\ndata: {message}\r\n\r\n"));
    let hello = event(json!({ "jsonrpc": "2.0", "id": 1, "result": {} })).header("mcp-session-id", "s1");
    [hello, Raw::new(202, "text/plain", ""), event(json!({ "jsonrpc": "2.0", "id": 2, "result": result }))]
}

fn firecrawl() -> Raw {
    Raw::json(
        200,
        &json!({ "success": true, "data": { "web": [{ "title": "F", "url": "https://f.test", "description": "f" }] } }),
    )
}

#[test]
fn with_no_key_exa_answers_in_three_lines_a_result() {
    let (home, web) = online(json!({}));
    let block = |name: &str, text: &str| {
        format!("Title: {name}\nURL: https://{name}.test\nPublished: N/A\nAuthor: N/A\nHighlights:\n{text}")
    };
    let text = [block("a", "one\n  two"), block("b", &"x".repeat(900)), block("c", "")].join("\n\n---\n\n");
    web.script(exa(json!({ "content": [{ "type": "text", "text": text }] })));
    let rows = "title: a\nurl: https://a.test\nsnippet: one two\n\ntitle: b\nurl: https://b.test\nsnippet: ";
    assert_eq!(search(&home), format!("{rows}{}…", "x".repeat(499)));
    let call = web.last_request();
    assert_eq!(
        call.body["params"],
        json!({ "name": "web_search_exa", "arguments": { "query": "rust & c", "numResults": 2 } })
    );
    assert_eq!((call.headers["mcp-session-id"].as_str(), call.headers.get("x-api-key")), ("s1", None));
}

#[test]
fn providers_with_a_key_come_first_and_each_failure_is_named() {
    let (home, web) = online(json!({}));
    let home = home.with_env("SERPER_API_KEY", "serper-key").with_env("JINA_API_KEY", " ");
    home.set("serper", json!({ "apiKey": "outranked" }));
    home.set("jina", json!({ "apiKey": "jina-key" }));
    web.script([
        Raw::error(401, "serper-key is wrong"),
        page("<h1>Welcome to the hotel"),
        Raw::new(502, "text/html", "<title>Bad gateway</title>"),
        Raw::json(200, &json!({ "success": false, "error": "No capacity" })),
        Raw::json(200, &json!({ "data": { "content": "Select all squares containing a duck" } })),
    ]);
    let reasons = "No search provider answered.\n- Serper: HTTP 401 [key] is wrong (check SERPER_API_KEY)\n\
                   - Jina: its answer is not JSON\n- Exa: HTTP 502 Bad gateway\n- Firecrawl: No capacity\n\
                   - DuckDuckGo: it asked for proof of being human, or its page has changed\nTry again later";
    let result = search(&home);
    assert!(result.starts_with(reasons), "{result}");
    let expected = [
        "/serper/search",
        "/jina_search/?q=rust+%26+c&count=2",
        "/exa",
        "/firecrawl/v2/search",
        "/jina_reader/https://lite.duckduckgo.com/lite/?q=rust+%26+c",
    ];
    assert_eq!(paths(&web), expected);
    let sent = web.requests();
    assert_eq!(
        (sent[0].headers["x-api-key"].as_str(), &sent[0].body),
        ("serper-key", &json!({ "q": "rust & c", "num": 2 }))
    );
    assert_eq!(sent[1].headers["authorization"], "Bearer jina-key");
    assert_eq!(sent[3].body, json!({ "query": "rust & c", "limit": 2, "sources": ["web"] }));
    assert!(!sent[3].headers.contains_key("authorization") && sent[4].headers["x-no-cache"] == "true");
}

#[test]
fn each_provider_is_understood_and_an_empty_list_is_an_answer() {
    let duck = "1.[T](https://duckduckgo.com/l/?uddg=https%3A%2F%2Fa.test%2F)\n**s**\na.test";
    let found = "title: T\nurl: https://a.test/\nsnippet: s";
    for (provider, body, expected) in [
        ("serper", json!({ "organic": [{ "title": "T", "link": "https://a.test/", "snippet": "s" }] }), found),
        (
            "jina",
            json!({ "code": 200, "data": [{ "title": "T", "url": "https://a.test/", "description": "s" }] }),
            found,
        ),
        ("duckduckgo", json!({ "code": 200, "data": { "content": duck } }), found),
        ("firecrawl", json!({ "success": true, "data": {} }), "No results. Try other words."),
    ] {
        let (home, web) = online(json!({ "searchProviders": [provider, "exa"] }));
        web.then(Raw::json(200, &body));
        assert_eq!(search(&home.with_env("SERPER_API_KEY", "k").with_env("JINA_API_KEY", "k")), expected, "{provider}");
    }
}

#[test]
fn a_limited_provider_is_left_alone_by_later_runs_until_it_gets_a_key() {
    let (home, web) = online(json!({}));
    let limit = json!({ "isError": true, "content": [{ "type": "text", "text": "You've hit the free rate limit" }] });
    web.script(exa(limit)).script([firecrawl(), firecrawl()]);
    assert!([search(&home), search(&home)].iter().all(|result| result.starts_with("title: F")));
    assert_eq!(paths(&web)[3..], ["/firecrawl/v2/search"; 2]);

    web.script(exa(json!({ "content": [{ "type": "text", "text": "No search results found." }] })));
    assert!(search(&home.with_env("EXA_API_KEY", "paid")).starts_with("No results"));
    assert_eq!(web.last_request().headers["x-api-key"], "paid");
}

#[test]
fn the_wait_is_the_stated_one_and_a_minute_for_a_limit_by_the_minute() {
    let (home, web) = online(json!({ "searchProviders": ["exa", "firecrawl", "duckduckgo"] }));
    let limited = |body: Value| Raw::json(429, &body);
    web.script([
        limited(json!({})).header("retry-after", "300"),
        limited(json!({ "retry_after_seconds": 7200 })),
        limited(json!({})),
    ]);
    let result = search(&home);
    for wait in [
        "Exa: rate-limited, next try in 5m",
        "Firecrawl: rate-limited, next try in 30m",
        "DuckDuckGo: rate-limited, next try in 1m",
    ] {
        assert!(result.contains(wait), "{result}");
    }
    let bench = &home.read_json("~/.pim/web-search-breaker.json")["firecrawl"];
    assert_eq!(bench["until"].as_i64().unwrap() - bench["nextProbeAt"].as_i64().unwrap(), 90 * 60_000);
}

#[test]
fn a_service_that_hangs_or_floods_is_given_up() {
    let (home, web) = online(json!({ "searchProviders": ["firecrawl"], "timeoutMs": 1000 }));
    web.then(firecrawl().stalled_after(0));
    assert!(search(&home).contains("Firecrawl: no answer within 1s"));
    let (home, web) = online(json!({ "searchProviders": ["firecrawl"] }));
    web.then(Raw::new(200, "application/json", vec![b' '; 9 << 20]).stalled_after(1));
    assert!(search(&home).contains("Firecrawl: its answer is over 8 MiB"));
}
