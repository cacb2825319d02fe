//! Brings files of versions 1 and 2 up to version 3.
//!
//! Pi renumbers every entry of a version 1 file as one chain, so entries appended to it would lose their branches.
//! Such a file is therefore rewritten before it is continued, as Pi does. Lines that are not JSON stay as they are.

use std::io::{BufRead, BufReader, Read};

use anyhow::Result;
use serde_json::{Value, json};

use super::{VERSION, decode, line};
use crate::os::input::ShortLines;
use crate::protocol::{Object, SessionHeader};

pub fn upgrade(source: impl Read, header: &SessionHeader) -> Result<Vec<u8>> {
    let has_ids = header.version >= Some(2);
    let mut upgraded = Vec::new();
    // As version 1 counts: every line that parses, from the header as 0.
    let mut number = 0;
    for bytes in BufReader::new(ShortLines::new(source, line::LONGEST)).split(b'\n') {
        let bytes = bytes?;
        let Some(mut fields) = decode::json::<Object>(line::trimmed(&bytes).1) else {
            upgraded.extend(bytes);
            upgraded.push(b'\n');
            continue;
        };
        if fields.get("type").is_some_and(|kind| kind == "session") {
            fields.insert("version".into(), VERSION.into());
        } else if !has_ids {
            link(&mut fields, number);
        }
        if let Some(role) = fields.get_mut("message").and_then(|message| message.get_mut("role"))
            && role == "hookMessage"
        {
            *role = "custom".into();
        }
        upgraded.extend(line::of(&fields)?);
        number += 1;
    }
    Ok(upgraded)
}

fn link(fields: &mut Object, number: u64) {
    let id = |number: u64| format!("{number:08x}");
    let links = [("id", json!(id(number))), ("parentId", json!((number > 1).then(|| id(number - 1))))];
    for (key, value) in links.into_iter().rev() {
        fields.shift_remove(key);
        fields.shift_insert(fields.len().min(1), key.into(), value);
    }
    if let Some(kept) = fields.get("firstKeptEntryIndex").and_then(Value::as_u64) {
        fields.shift_remove("firstKeptEntryIndex");
        fields.insert("firstKeptEntryId".into(), id(kept).into());
    }
}
