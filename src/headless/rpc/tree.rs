//! The session as nested nodes. A session is as deep as it is long, so this uses no recursion.

use std::collections::HashMap;
use std::fmt::Write;

use anyhow::Result;
use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};

use crate::protocol::StoredEntries;

/// What places an entry in the tree. Pi checks no types.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Links {
    r#type: Value,
    id: Value,
    parent_id: Value,
    target_id: Value,
    label: Value,
    timestamp: Value,
}

pub fn nest(stored: StoredEntries) -> Result<Box<RawValue>> {
    let read = |entry: &RawValue| serde_json::from_str::<Links>(entry.get()).unwrap_or_default();
    let links: Vec<Links> = stored.entries.iter().map(|entry| read(entry)).collect();
    let mut seen: HashMap<&Value, usize> = HashMap::new();
    let mut labels: HashMap<&Value, &Links> = HashMap::new();
    let (mut roots, mut children) = (Vec::new(), vec![Vec::new(); links.len()]);
    for (index, entry) in links.iter().enumerate() {
        seen.get(&entry.parent_id).map_or(&mut roots, |parent| &mut children[*parent]).push(index);
        seen.insert(&entry.id, index);
        if entry.r#type == "label" {
            labels.insert(&entry.target_id, entry);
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
        write!(text, "{separator}{{\"entry\":{},", stored.entries[index])?;
        if let Some(label) = labels.get(&links[index].id).filter(|label| label.label.is_string()) {
            write!(text, "\"label\":{},\"labelTimestamp\":{},", label.label, label.timestamp)?;
        }
        text.push_str("\"children\":[");
        open.push(children[index].iter());
    }
    Ok(RawValue::from_string(text)?)
}
