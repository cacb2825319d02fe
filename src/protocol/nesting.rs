//! JSON that nests deeply. The parser stops at 128 levels, and whatever is taken in is later wrapped in several more.

use indexmap::IndexMap;
use serde_json::Value;
use serde_json::value::RawValue;

pub const DEEPEST: usize = 64;

/// How many arrays and objects lie inside one another.
pub fn depth(value: &Value) -> usize {
    match value {
        Value::Array(items) => 1 + items.iter().map(depth).max().unwrap_or(0),
        Value::Object(fields) => 1 + fields.values().map(depth).max().unwrap_or(0),
        _ => 0,
    }
}

/// Parses JSON of any depth. What lies below [`DEEPEST`] levels becomes a string of its JSON text.
pub fn flattened(text: &str) -> serde_json::Result<Value> {
    flatten(serde_json::from_str(text)?, DEEPEST)
}

fn flatten(raw: &RawValue, levels: usize) -> serde_json::Result<Value> {
    let text = raw.get();
    match text.as_bytes().first() {
        Some(b'[' | b'{') if levels == 0 => Ok(text.into()),
        Some(b'[') => {
            let items: Vec<&RawValue> = serde_json::from_str(text)?;
            items.into_iter().map(|item| flatten(item, levels - 1)).collect()
        }
        Some(b'{') => {
            let fields: IndexMap<String, &RawValue> = serde_json::from_str(text)?;
            fields.into_iter().map(|(key, field)| Ok((key, flatten(field, levels - 1)?))).collect()
        }
        _ => serde_json::from_str(text),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_top_of_deep_json_is_parsed_and_the_rest_is_kept_as_text() {
        let nested = |levels: usize| "[".repeat(levels) + &"]".repeat(levels);
        let value = flattened(&format!(r#"{{"b": 1.5, "a": {}}}"#, nested(5000))).unwrap();
        assert_eq!((depth(&value), &value["b"]), (DEEPEST, &Value::from(1.5)));
        assert_eq!(value["a"].pointer(&"/0".repeat(63)), Some(&nested(5000 - 63).into()));
        assert!(flattened(&"[".repeat(5000)).is_err());
    }
}
