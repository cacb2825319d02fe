//! What the comparison sets aside: ids, times, prompts, and each program's own wording. All else must be equal.

use std::collections::HashMap;

use crate::support::*;

/// Fields that only have to be present.
const MASKED: [&str; 10] = [
    // Times.
    "timestamp",
    "labelTimestamp",
    "durationMs",
    // Wording.
    "error",
    "errorMessage",
    "finalError",
    "summary",
    // Estimates, which count each program's own prompt.
    "tokensBefore",
    "estimatedTokensAfter",
    // Temporary names.
    "fullOutputPath",
];

/// Fields that hold the id of an entry or a session, or the name of a session's file.
const IDS: [&str; 10] = [
    "id",
    "parentId",
    "leafId",
    "entryId",
    "targetId",
    "firstKeptEntryId",
    "fromId",
    "sessionId",
    "sessionFile",
    "parentSession",
];

/// One line for each record written, then for each line of each session file.
pub fn describe(home: &Home, records: Vec<Value>) -> String {
    let read = |file| std::fs::read_to_string(file).unwrap();
    let stored = home.session_files().into_iter().map(read).collect::<String>();
    let mut all = [records, parse_lines(&stored)].concat();
    // Calls that run side by side may end in any order.
    let ends = |record: &Value| record["type"] == "tool_execution_end";
    all.chunk_by_mut(|a, b| ends(a) && ends(b)).for_each(|run| run.sort_by_key(|end| end["toolCallId"].to_string()));
    let mut normal = Normal::default();
    all.iter().for_each(|record| normal.note_prompt_entries(record));
    let kept = all.into_iter().filter(|record| !is_prompt(record) && record["type"] != "tool_execution_update");
    let lines: String = kept.map(|record| format!("{}\n", normal.value(record))).collect();
    lines.replace(&home.server.origin, "SERVER").replace(home.path.to_str().unwrap(), "~")
}

/// Pi keeps its prompt in the session as `system` messages; pim has none.
fn is_prompt(value: &Value) -> bool {
    value["role"] == "system" || value["message"]["role"] == "system"
}

#[derive(Default)]
struct Normal {
    /// The parent of each entry that holds a prompt.
    skipped: HashMap<Value, Value>,
    /// Each id, numbered in the order met.
    numbers: HashMap<Value, usize>,
}

impl Normal {
    fn note_prompt_entries(&mut self, value: &Value) {
        if is_prompt(value) && value["id"].is_string() {
            self.skipped.insert(value["id"].clone(), value["parentId"].clone());
        }
        let inner = value
            .as_array()
            .into_iter()
            .flatten()
            .chain(value.as_object().into_iter().flat_map(|fields| fields.values()));
        inner.for_each(|inner| self.note_prompt_entries(inner));
    }

    fn value(&mut self, value: Value) -> Value {
        match value {
            // The last bits of a price depend on the order of its multiplications.
            Value::Number(number) => json!(number.as_f64().map(|exact| (exact * 1e12).round() / 1e12)),
            Value::Array(items) => {
                let unwrap = |item: Value| {
                    if is_prompt(&item["entry"]) { item["children"].as_array().unwrap().clone() } else { vec![item] }
                };
                items
                    .into_iter()
                    .flat_map(unwrap)
                    .filter(|item| !is_prompt(item))
                    .map(|item| self.value(item))
                    .collect()
            }
            Value::Object(_) => {
                let Value::Object(mut fields) = set_aside(value) else { unreachable!() };
                fields.sort_keys();
                fields.into_iter().map(|(key, field)| (key.clone(), self.field(&key, field))).collect()
            }
            other => other,
        }
    }

    fn field(&mut self, key: &str, mut value: Value) -> Value {
        if MASKED.contains(&key) {
            return json!("*");
        }
        if !IDS.contains(&key) || value.as_str().is_none_or(|id| id.starts_with("call_") || id.starts_with("mock-")) {
            return self.value(value);
        }
        while let Some(parent) = self.skipped.get(&value) {
            value = parent.clone();
        }
        let next = self.numbers.len();
        if value.is_null() { value } else { json!(format!("#{}", self.numbers.entry(value).or_insert(next))) }
    }
}

fn set_aside(mut object: Value) -> Value {
    let remove = |object: &mut Value, keys: &[&str]| {
        object.as_object_mut().unwrap().retain(|key, _| !keys.contains(&key.as_str()))
    };
    // These count Pi's `system` messages, or hold them.
    remove(&mut object, &["messageCount", "totalMessages", "systemMessage"]);
    // Each program's tools word their own results.
    if object["role"] == "toolResult" {
        remove(&mut object, &["content", "details"]);
        // pim keeps no record of the calls that a tool makes itself.
        remove(&mut object, &["nestedCalls"]);
    }
    if object["type"] == "tool_execution_end" {
        object["result"] = json!(object["result"]["content"].is_array());
    }
    // Pi's manual says that this is `null`, but Pi leaves it out.
    if object["text"].is_null() {
        remove(&mut object, &["text"]);
    }
    // Pi serialises these while the reply goes on changing them.
    if object["type"] == "message_update" {
        remove(&mut object, &["usage"]);
    }
    if object["type"] == "message_start" && object["message"]["role"] == "assistant" {
        object["message"]
            .as_object_mut()
            .unwrap()
            .retain(|key, _| ["role", "api", "provider", "model"].contains(&key.as_str()));
    }
    object
}
