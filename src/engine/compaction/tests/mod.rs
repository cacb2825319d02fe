//! Compaction over sessions written by hand, with a scripted model.

mod cutting;
mod writing;

use std::sync::Arc;

use serde_json::{Value, json};

use super::tokens::{estimate, estimate_all};
use super::*;
use crate::config::Settings;
use crate::protocol::{CompactionReason, Model};
use crate::session::Session;
use crate::session::tests::{Saved, call, compaction, entry, reply, result, user};

fn limits_with(window: u64, compaction: Value, overhead: u64) -> Limits {
    let settings: Settings = serde_json::from_value(json!({ "compaction": compaction })).unwrap();
    let model = Model { provider: "p".into(), id: "m".into(), context_window: window, ..Model::default() };
    Limits::new(&settings, &Arc::new(model), overhead)
}

fn keeping(tokens: u64) -> Limits {
    limits_with(200_000, json!({ "keepRecentTokens": tokens }), 0)
}

/// `entry` with its text padded to so many tokens.
fn sized(mut entry: Value, tokens: usize) -> Value {
    let text = entry["id"].as_str().unwrap().to_owned();
    let block = json!({ "type": "text", "text": text.clone() + &".".repeat(tokens * 4 - text.len()) });
    match &mut entry["message"]["content"] {
        Value::Array(blocks) => blocks[0] = block,
        bare => *bare = json!([block]),
    }
    entry
}

/// A chain from words such as `u100`: a user, assistant, call, result or bookkeeping entry, and its size.
/// Each entry's id is its position.
fn chain(words: &str) -> Vec<Value> {
    let make = |(position, word): (usize, &str)| {
        let (id, parent) = (position.to_string(), position.checked_sub(1).map(|at| at.to_string()).unwrap_or_default());
        let made = match &word[..1] {
            "u" => user(&id, &parent),
            "a" => reply(&id, &parent),
            "c" => call(&id, &parent, "read", json!({})),
            "r" => result(&id, &parent),
            "n" => return entry("custom_message", &id, &parent, json!({ "customType": "t", "content": "note" })),
            _ => return entry("custom", &id, &parent, json!({ "customType": "t" })),
        };
        sized(made, word[1..].parse().unwrap())
    };
    words.split(' ').enumerate().map(make).collect()
}

fn session(words: &str) -> Session {
    Saved::new(&chain(words)).open()
}
