use std::time::Duration;

use reqwest::StatusCode;
use serde_json::json;

use super::*;

const PASSING: Failure = Failure::Transient { retry_after: None };

fn fault(status: u16, headers: &[(&str, &str)], body: &str) -> Fault {
    let headers = headers.iter().map(|(name, value)| (name.parse().unwrap(), value.parse().unwrap())).collect();
    Complaint::of_response(StatusCode::from_u16(status).unwrap(), &headers, body).into()
}

fn error(message: &str, code: &str) -> String {
    json!({ "error": { "message": message, "code": code } }).to_string()
}

fn line(status: u16, body: &str) -> String {
    fault(status, &[], body).line(&Access::default(), Mode::Terminal)
}

fn wait(headers: &[(&str, &str)], body: &str) -> Option<Duration> {
    match fault(429, headers, body).failure {
        Failure::Transient { retry_after } => retry_after,
        other => panic!("{other:?} for {body}"),
    }
}

#[test]
fn statuses_are_retried_as_the_providers_sdks_do() {
    for status in [408, 409, 429, 500, 502, 503, 504, 520, 529] {
        assert_eq!(fault(status, &[], "").failure, PASSING, "{status}");
        assert_eq!(fault(status, &[("x-should-retry", "false")], "").failure, Failure::Fatal, "{status}");
    }
    for status in [301, 400, 401, 403, 404, 405, 407, 418, 422] {
        let failure = if [400, 418, 422].contains(&status) { Failure::Rejected } else { Failure::Fatal };
        assert_eq!(fault(status, &[], "").failure, failure, "{status}");
        assert_eq!(fault(status, &[("x-should-retry", "true")], "").failure, PASSING, "{status}");
    }
}

#[test]
fn overflow_is_known_by_each_servers_wording_under_any_status() {
    for wording in [
        "request (9021 tokens) exceeds the available context size (8192 tokens), try increasing it",
        "Context size has been exceeded.",
        "This model's maximum context length is 8192 tokens. However, you requested 9000 tokens.",
        "The decoder prompt (length 9000) is longer than the maximum model length of 8192.",
        "prompt too long; exceeded max context length by 918 tokens",
        "the input length exceeds the context length",
        "The number of tokens to keep from the initial prompt is greater than the context length.",
        "prompt is too long: 213462 tokens > 200000 maximum",
        "input length and `max_tokens` exceed context limit: 198000 + 8192 > 200000",
        "Your input exceeds the context window of this model.",
        "The input token count (1196265) exceeds the maximum number of tokens allowed (1048575).",
        "This model's maximum prompt length is 131072 but the request contains 537812 tokens.",
        "Please reduce the length of the messages or completion.",
        "The input (9000 tokens) is longer than the model's context length (8192 tokens).",
        "Input length 9000 exceeds the maximum allowed input length of 8192 tokens.",
        "prompt token count of 140000 exceeds the limit of 128000",
        "invalid params, context window exceeds limit",
        "Your request exceeded model token limit: 262144",
        "Range of input length should be [1, 129024]",
        "litellm.ContextWindowExceededError: no room",
    ] {
        for (status, body) in [(400, error(wording, "")), (500, wording.to_owned())] {
            assert_eq!(fault(status, &[], &body).failure, Failure::Overflow, "{status} {body}");
        }
        let streamed = Complaint::of_event(&json!({ "error": { "message": wording } })).unwrap();
        assert_eq!(Fault::from(streamed).failure, Failure::Overflow, "{wording}");
    }
    assert_eq!(fault(400, &[], &error("Too much.", "context_length_exceeded")).failure, Failure::Overflow);
    assert_eq!(fault(413, &[], "").failure, Failure::Overflow);
    assert_eq!(Fault::stopped("model_context_window_exceeded").failure, Failure::Overflow);
}

#[test]
fn other_limits_are_not_overflow() {
    for (status, message, code, failure) in [
        (429, "Too many tokens, please wait before trying again.", "", PASSING),
        (429, "Over 30,000 input tokens per minute. Reduce the length of the messages.", "rate_limit_error", PASSING),
        (413, "Request too large on tokens per minute (TPM): Limit 6000", "rate_limit_exceeded", PASSING),
        (400, "Invalid 'input[3].call_id': string too long.", "string_above_max_length", Failure::Rejected),
    ] {
        assert_eq!(fault(status, &[], &error(message, code)).failure, failure, "{message}");
    }
}

fn gemini_limit(quota: &str) -> String {
    let message = "You exceeded your current quota, please check your plan and billing details.";
    let details = json!([{ "violations": [{ "quotaId": quota }] }, { "retryDelay": "34s" }]);
    json!({ "error": { "code": 429, "message": message, "status": "RESOURCE_EXHAUSTED", "details": details } })
        .to_string()
}

#[test]
fn a_spent_quota_is_told_from_a_rate_limit() {
    let capped =
        json!({ "error": { "type": "rate_limit_error", "details": { "error_code": "enforced_spend_limit_reached" } } });
    for (status, body) in [
        (429, error("You exceeded your current quota.", "insufficient_quota")),
        (429, error("No.", "credit_balance_exhausted")),
        (429, error("No.", "project_spend_limit_exceeded")),
        (429, error("No.", "usage_limit_reached")),
        (429, error("Rate limit exceeded: free-models-per-day", "")),
        (429, error("Limit reached.", "1308")),
        (429, "Monthly quota exceeded".to_owned()),
        (429, capped.to_string()),
        (429, gemini_limit("GenerateRequestsPerDayPerProjectPerModel-FreeTier")),
        (400, error("Your credit balance is too low to access the Anthropic API.", "")),
        (400, error("You have reached your specified API usage limits.", "")),
        (402, String::new()),
    ] {
        assert_eq!(fault(status, &[], &body).failure, Failure::Quota, "{body}");
    }
    assert_eq!(wait(&[], &gemini_limit("GenerateRequestsPerMinutePerProject")), Some(Duration::from_secs(34)));
    assert_eq!(wait(&[], &error("Rate limit reached. Upgrade at https://example.test/billing", "")), None);
}

#[test]
fn the_wait_is_read_in_every_form() {
    let millis = |millis| Some(Duration::from_millis(millis));
    assert_eq!(wait(&[("retry-after", "30")], ""), millis(30_000));
    assert_eq!(wait(&[("retry-after", "1.5")], "try again in 9s"), millis(1500));
    assert_eq!(wait(&[("retry-after", "1"), ("retry-after-ms", "250")], ""), millis(250));
    assert_eq!(wait(&[("retry-after", "Sun, 06 Nov 1994 08:49:37 GMT")], ""), millis(0));
    for nonsense in ["soon", "NaN", "inf", "1e400", ""] {
        assert_eq!(wait(&[("retry-after", nonsense)], ""), None, "{nonsense}");
    }
    for (words, expected) in [
        ("Please try again in 1.5s.", 1500),
        ("Please try again in 6m0s. Visit us.", 360_000),
        ("Try again in 20ms", 20),
        ("Please retry after 20 seconds.", 20_000),
    ] {
        assert_eq!(wait(&[], &error(words, "")), millis(expected), "{words}");
    }
    let in_an_hour = jiff::Timestamp::now() + jiff::SignedDuration::from_hours(1);
    let date = jiff::fmt::rfc2822::DateTimePrinter::new().timestamp_to_rfc9110_string(&in_an_hour).unwrap();
    assert!((3000..=3600).contains(&wait(&[("retry-after", &date)], "").unwrap().as_secs()));
}

#[test]
fn refused_signatures_and_images_are_suspected() {
    use Baggage::{Images, Signatures};
    for (status, message, suspect) in [
        (400, "messages.1.content.0: Invalid `signature` in `thinking` block", Some(Signatures)),
        (400, "messages.1.content.0: Invalid `data` in `redacted_thinking` block", Some(Signatures)),
        (400, "The encrypted content for item rs_1 could not be verified.", Some(Signatures)),
        (404, "Item with id 'rs_1' not found.", Some(Signatures)),
        (400, "Corrupted thought signature.", Some(Signatures)),
        (400, "image exceeds 5 MB maximum", Some(Images)),
        (400, "Bad request", Some(Images)),
        (413, "", Some(Images)),
        (404, "No endpoints found that support image input", Some(Images)),
        (500, "image input is not supported - hint: you may need to provide the mmproj", Some(Images)),
        (400, "prompt is too long", None),
        (500, "oops", None),
    ] {
        assert_eq!(fault(status, &[], &error(message, "")).suspect, suspect, "{message}");
    }
    assert_eq!(fault(500, &[], &error("image input is not supported", "")).failure, Failure::Rejected);
}

#[test]
fn the_line_has_the_cause_the_servers_words_and_the_next_step() {
    assert_eq!(line(401, ""), "The API key was refused (401). /login to change it.");
    assert_eq!(line(401, &error("Bad key", "")), "The API key was refused (401): Bad key. /login to change it.");
    let inner = error("No luck", "");
    for body in [
        "No luck".to_owned(),
        "No\r\n\u{1b}luck\n".to_owned(),
        inner.clone(),
        format!("[{inner}]"),
        format!("event: error\ndata: {inner}\n\n"),
        error(&inner, ""),
        r#"{"error":"No luck"}"#.to_owned(),
        r#"{"detail":[{"loc":["body"],"msg":"No luck","input":"prompt is too long"}]}"#.to_owned(),
        r#"{"errors":[{"message":"No luck"}],"success":false}"#.to_owned(),
        r#"{"error":{"message":"No luck","param":"cut sh"#.to_owned(),
        "{'error': {'message': 'No luck'}}".to_owned(),
        json!({ "error": { "metadata": { "raw": inner } } }).to_string(),
        "<html><head><title>No luck</title></head><body><p>…</p></body></html>".to_owned(),
    ] {
        assert_eq!(line(502, &body), format!("The server failed (502): No luck. {TRY_AGAIN}"), "{body}");
    }
    assert_eq!(line(502, r#"{"unknown":[1]}"#), format!("The server failed (502). {TRY_AGAIN}"));
    assert!(line(500, &"é".repeat(30_000)).chars().count() < 700);
}

#[test]
fn no_secret_reaches_the_line() {
    let access = Access {
        api_key: Some("sk-first-secret".into()),
        headers: vec![("X-Auth".into(), "Bearer second-secret".into()), ("X-Team".into(), "engineering".into())],
        ..Access::default()
    };
    let line =
        fault(401, &[], &error("sk-first-secret, second-secret: not in engineering", "")).line(&access, Mode::Print);
    assert!(line.contains("[hidden], [hidden]: not in engineering"), "{line}");
    let at_the_cut = format!("{}sk-first-secret", "x".repeat(MAX_QUOTE_CHARS - 10));
    assert!(!fault(401, &[], &at_the_cut).line(&access, Mode::Print).contains("sk-"));
}

#[test]
fn what_is_not_found_names_the_address_without_its_secrets() {
    let url = "http://me:hunter2@127.0.0.1:8080/chat/completions?key=hunter2".parse().unwrap();
    let fault = Fault::from(Complaint::of_response(StatusCode::NOT_FOUND, &Default::default(), "").at(&url));
    assert_eq!(fault.cause, "The model or address was not found at http://127.0.0.1:8080/chat/completions (404)");
}
