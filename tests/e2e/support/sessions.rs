//! Session files that are too long to make by running pim. Entries stay text, since JSON values are slow to build.

use serde_json::json;

use super::Home;

const TIME: &str = "2026-01-02T03:04:05.000Z";

/// An entry's type, and its other fields as JSON.
pub type Fields = (&'static str, String);

/// `text` must need no escapes.
pub fn message_entry(role: &str, text: &str) -> Fields {
    ("message", format!(r#""message":{{"role":"{role}","content":[{{"type":"text","text":"{text}"}}],"timestamp":1}}"#))
}

impl Home {
    /// The text of a session in the project whose entries make one branch. Their ids count from 1.
    pub fn session_text(&self, id: &str, entries: impl IntoIterator<Item = Fields>) -> String {
        let header = json!({ "type": "session", "version": 3, "id": id, "timestamp": TIME, "cwd": self.project });
        let line = |(before, (kind, fields)): (usize, Fields)| {
            let (id, parent) = (before + 1, json!((before > 0).then(|| before.to_string())));
            format!("{{\"type\":\"{kind}\",\"id\":\"{id}\",\"parentId\":{parent},\"timestamp\":\"{TIME}\",{fields}}}\n")
        };
        format!("{header}\n") + &entries.into_iter().enumerate().map(line).collect::<String>()
    }
}
