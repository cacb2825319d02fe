//! Sorts errors by their status and wording. Wording comes first, as servers give the same trouble any status.

use std::time::Duration;

use super::{CHANGE_KEY, Complaint, Fault, TRY_AGAIN};
use crate::llm::Failure;
use crate::llm::wire::refusals::Baggage;

// Each entry is a phrase in lower case. `*` stands for anything, `_` also for a space, and `#` marks a numeric code.

const OVERFLOW: &[&str] = &[
    "exceed*context_size", // llama.cpp
    "context_size*exceed",
    "configured context size",
    "maximum context length", // OpenAI, vLLM, OpenRouter, Mistral
    "context_length_exceeded",
    "exceed*context length", // Ollama
    "than*context length",   // Together, LM Studio
    "context length of only",
    "context_overflow",
    "exceed*context window",
    "context_window_exceed",
    "contextwindowexceeded",
    "exceed context limit", // Anthropic, counting the reply
    "prompt is too long",
    "prompt too long",
    "input is too long",
    "than*maximum model length", // vLLM
    "exceed*max_model_len",
    "maximum prompt length", // xAI
    "maximum allowed input length",
    "prompt exceeds max length",
    "input token count*exceeds",  // Gemini
    "prompt token count*exceeds", // Copilot
    "reduce the length of the messages",
    "exceeded model token limit",
    "token limit exceeded",
    "range of input length",
    "too many tokens",
];
const TOO_LARGE: &[&str] = &["request_too_large", "body exceeds*bytes", "payload size exceeds"];
/// These hold even when the server also speaks of a rate or of waiting.
const SPENT: &[&str] = &[
    "insufficient_quota",
    "insufficient_balance",
    "insufficient_credit",
    "credit balance",
    "available balance",
    "usage_limit",
    "usagelimit",
    "usage_not_included",
    "spend_limit",
    "spending_limit",
    "out of budget",
    "budget*exceeded",
    "reached your monthly",
    "reached today's",
    "perday",
    "per-day",
    "limit: 0,",
    "#1308 ", // Z.ai's plan limit
];
/// Gemini and Groq use these words for a limit per minute too.
const PERHAPS_SPENT: &[&str] = &["quota", "billing"];
const RATE: &[&str] =
    &["rate_limit", "ratelimit", "rate-limit", "too many requests", "throttl", "per min", "perminute"];
const BUSY: &[&str] =
    &["overloaded", "server_busy", "at capacity", "temporarily unavailable", "upstream_request_failed"];
const BAD_KEY: &[&str] = &["authentication_error", "invalid_api_key", "api_key_invalid", "incorrect api key"];
const BAD_REQUEST: &[&str] = &[
    "invalid_request",
    "invalid_argument",
    "invalid_prompt",
    "residency",
    "permission_error",
    "not_found_error",
    "_policy",
    "content_filter",
];
const SIGNATURES: &[&str] = &[
    "signature",
    "encrypted_content",
    "redacted_thinking",
    "thinking*cannot be modified",
    "item*rs_*not found",
    "item*'reasoning'",
];
const IMAGES: &[&str] = &["image", "vision input", "support vision", "multimodal", "multi-modal", "mmproj"];
const DECLINED: &[&str] = &[
    "filter",
    "safety",
    "sensitive",
    "refusal",
    "recitation",
    "blocklist",
    "prohibited",
    "spii",
    "language",
    "armor",
    "escalation",
    "disabled",
];

pub fn of_complaint(complaint: &Complaint) -> Fault {
    let wording = normal(&format!("{} {}", complaint.message, complaint.codes));
    let says = |phrases| mentions(&wording, phrases);
    let Complaint { status, wait, should_retry, .. } = *complaint;
    let rate_limited = says(RATE) || status == Some(429);
    let passing = Failure::Transient { retry_after: wait };
    let settled = |cause, advice| Fault::fatal(cause, advice);

    let mut fault = match status {
        Some(300..400) => settled("The server redirected the request", "Put the new address in the model's baseUrl."),
        _ if status == Some(401) || says(BAD_KEY) => settled("The API key was refused", CHANGE_KEY),
        _ if says(OVERFLOW) && !rate_limited => Fault::overflow(),
        _ if status == Some(402) || says(SPENT) => spent(wait),
        _ if says(PERHAPS_SPENT) && !says(RATE) && wait.is_none() && status.is_none_or(|code| code < 500) => {
            spent(wait)
        }
        _ if rate_limited => Fault::new(passing, "The provider's rate limit was reached", TRY_AGAIN),
        _ if status == Some(413) || says(TOO_LARGE) => {
            Fault { cause: "The request is too large".into(), suspect: Some(Baggage::Images), ..Fault::overflow() }
        }
        _ if says(BUSY) => Fault::new(passing, "The server is overloaded", TRY_AGAIN),
        Some(403) => settled("Access was denied", "Check that the key may use this model, or /login to change it."),
        Some(407) => settled("The proxy wants a login", "Put it in the proxy's address: http://user:password@host."),
        None | Some(400 | 404 | 422) if says(SIGNATURES) => rejected(Some(Baggage::Signatures)),
        // llama.cpp answers an image for a text model with 500.
        None | Some(404 | 500) if says(IMAGES) => rejected(Some(Baggage::Images)),
        Some(404 | 405) => {
            let place = complaint.address.as_ref().map_or_else(String::new, |address| format!(" at {address}"));
            let cause = format!("The model or address was not found{place}");
            Fault::fatal(cause, "Check its id and baseUrl, or /model to choose another.")
        }
        // Many servers do not say what they dislike, and an image would spoil every later turn too.
        Some(400 | 415 | 422) => rejected(Some(Baggage::Images)),
        None if says(BAD_REQUEST) => rejected(None),
        None | Some(408 | 409 | 500..) => Fault::new(passing, "The server failed", TRY_AGAIN),
        Some(_) => rejected(None),
    };
    fault.failure = match (fault.failure, should_retry) {
        (Failure::Fatal | Failure::Rejected, Some(true)) => passing,
        (Failure::Transient { .. }, Some(false)) => Failure::Fatal,
        (failure, _) => failure,
    };
    fault.cause.extend(status.map(|status| format!(" ({status})")));
    fault
}

pub fn of_stop(reason: &str) -> Fault {
    let wording = normal(reason);
    if mentions(&wording, OVERFLOW) {
        Fault::overflow().quoting(reason)
    } else if mentions(&wording, DECLINED) {
        Fault::declined(reason)
    } else {
        Fault::transient(format!("The provider ended the reply early ({reason})"))
    }
}

fn rejected(suspect: Option<Baggage>) -> Fault {
    let advice = "Check the model's entry in models.json, or /model to choose another.";
    Fault { suspect, ..Fault::new(Failure::Rejected, "The request was refused", advice) }
}

fn spent(resets_in: Option<Duration>) -> Fault {
    let fault = Fault::new(Failure::Quota, "The quota is spent", "Add credit, or /model to choose another.");
    match resets_in.map(|wait| wait.as_secs() / 60) {
        Some(minutes @ 2..) => fault.advising(format!("Wait about {minutes} minutes, or /model to choose another.")),
        _ => fault,
    }
}

fn normal(text: &str) -> String {
    text.to_lowercase().replace('_', " ")
}

fn mentions(wording: &str, phrases: &[&str]) -> bool {
    let after = |rest: &'_ str, piece: &str| rest.find(piece).map(|start| start + piece.len());
    phrases.iter().any(|phrase| {
        normal(phrase).split('*').try_fold(0, |at, piece| Some(at + after(&wording[at..], piece)?)).is_some()
    })
}
