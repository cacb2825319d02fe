//! Turns a line into an entry, taking whatever JavaScript may have written.

use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::protocol::{Content, Entry, EntryKind, Message, Object, Usage, nesting, surrogates};

/// Parses `line`, with U+FFFD for what is not Unicode, and text for what nests too deeply.
pub fn json<T: DeserializeOwned>(line: &[u8]) -> Option<T> {
    serde_json::from_slice(line).ok().or_else(|| {
        let text = String::from_utf8_lossy(line);
        let mended = surrogates::mended(&text);
        serde_json::from_str(&mended).or_else(|_| nesting::flattened(&mended).and_then(serde_json::from_value)).ok()
    })
}

/// What a line holds, and its timestamp. `None` if it is not JSON.
pub fn entry(line: &[u8]) -> Option<(EntryKind, String)> {
    if let Ok(entry) = serde_json::from_slice::<Entry>(line) {
        return Some((entry.kind, entry.timestamp));
    }
    // Pi checks no types, so one odd field must not cost the whole entry.
    let mut fields: Object = json(line)?;
    let timestamp = fields.get("timestamp").and_then(Value::as_str).unwrap_or_default().to_owned();
    if let Some(Value::Object(message)) = fields.get_mut("message") {
        keep_what_fits::<Message>(message, &["role"]);
    } else if EntryKind::deserialize(&fields).is_err() {
        keep_what_fits::<EntryKind>(&mut fields, &["type", "customType"]);
    }
    Some((EntryKind::deserialize(&fields).unwrap_or(EntryKind::Unknown), timestamp))
}

/// Drops the content blocks and the fields that a `T` cannot hold beside its `required` ones.
fn keep_what_fits<T: DeserializeOwned>(fields: &mut Object, required: &[&str]) {
    if let Some(Value::Array(blocks)) = fields.get_mut("content") {
        blocks.retain(|block| Content::deserialize(block).is_ok());
    }
    let base: Object = required.iter().filter_map(|&key| Some((key.to_owned(), fields.get(key)?.clone()))).collect();
    fields.retain(|key, value| {
        let mut alone = base.clone();
        alone.insert(key.clone(), value.clone());
        T::deserialize(alone).is_ok()
    });
}

/// The model work that an entry accounts for.
pub fn usage(entry: &EntryKind) -> Option<Usage> {
    match entry {
        EntryKind::Message { message } => match &**message {
            Message::Assistant(reply) => Some(reply.usage),
            Message::ToolResult(result) => result.usage,
            _ => None,
        },
        EntryKind::Usage { usage, .. } => Some(*usage),
        EntryKind::Compaction(compaction) => compaction.usage,
        EntryKind::BranchSummary(summary) => summary.usage,
        _ => None,
    }
}

/// A blank name clears the name.
pub fn name(written: Option<&str>) -> Option<String> {
    written.map(str::trim).filter(|name| !name.is_empty()).map(str::to_owned)
}
