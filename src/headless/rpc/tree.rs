//! The session as nested nodes. A session is as deep as it is long, so this uses no recursion.

use std::collections::HashMap;
use std::fmt::Write;

use anyhow::Result;
use serde_json::value::RawValue;
use serde_json::{Value, json};

use crate::protocol::StoredEntries;

pub fn nest(stored: StoredEntries) -> Result<Box<RawValue>> {
    let entries = &stored.entries;
    let mut seen: HashMap<&Value, usize> = HashMap::new();
    let mut labels: HashMap<&Value, &Value> = HashMap::new();
    let (mut roots, mut children) = (Vec::new(), vec![Vec::new(); entries.len()]);
    for (index, entry) in entries.iter().enumerate() {
        seen.get(&entry["parentId"]).map_or(&mut roots, |parent| &mut children[*parent]).push(index);
        seen.insert(&entry["id"], index);
        if entry["type"] == "label" {
            labels.insert(&entry["targetId"], entry);
        }
    }

    let mut text = format!("{{\"leafId\":{},\"tree\":[", json!(stored.leaf_id));
    let mut open = vec![roots.iter()];
    while let Some(siblings) = open.last_mut() {
        let Some(&index) = siblings.next() else {
            text.push_str("]}");
            open.pop();
            continue;
        };
        let separator = if text.ends_with('[') { "" } else { "," };
        write!(text, "{separator}{{\"entry\":{},", entries[index])?;
        if let Some(label) = labels.get(&entries[index]["id"]).filter(|label| label["label"].is_string()) {
            write!(text, "\"label\":{},\"labelTimestamp\":{},", label["label"], label["timestamp"])?;
        }
        text.push_str("\"children\":[");
        open.push(children[index].iter());
    }
    Ok(RawValue::from_string(text)?)
}
