//! JSON config files: read with comments and trailing commas allowed, and changed under Pi's lock.

use std::path::Path;

use anyhow::{Context, Result, anyhow};
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::read_text;
use crate::os::files;
use crate::os::lock::FileLock;
use crate::protocol::Object;

/// The content of `path`, or `None` if it is missing or empty. An error names the file and the line.
pub fn read<T: DeserializeOwned>(path: &Path) -> Result<Option<T>> {
    let text = read_text(path).map_err(|error| anyhow!("Cannot read {}: {error}", path.display()))?;
    let leniency = jsonc_parser::ParseOptions {
        allow_missing_commas: false,
        allow_loose_object_property_names: false,
        ..Default::default()
    };
    jsonc_parser::parse_to_serde_value(&text.unwrap_or_default(), &leniency).map_err(|error| {
        anyhow!("{}:{}:{}: {}", path.display(), error.line_display(), error.column_display(), error.kind())
    })
}

/// Reads `path`, applies `change` and writes it back, all under the lock. A file that does not parse is left alone.
pub fn update<T>(path: &Path, change: impl FnOnce(&mut Object) -> T) -> Result<T> {
    let cannot_save = || format!("Cannot save {}", path.display());
    files::create_private_dir(path.parent().unwrap_or(path)).with_context(cannot_save)?;
    let _lock = FileLock::acquire(path).with_context(cannot_save)?;
    let before: Object =
        read(path).map_err(|error| anyhow!("{error}. Nothing was saved: fix the file first."))?.unwrap_or_default();
    let mut after = before.clone();
    let outcome = change(&mut after);
    if after != before {
        let text = serde_json::to_string_pretty(&after)? + "\n";
        files::write_atomic(path, text.as_bytes(), files::PRIVATE).with_context(cannot_save)?;
    }
    Ok(outcome)
}

/// Sets the value at `keys`, making objects on the way. `None` removes it, and any object that this empties.
pub fn set(object: &mut Object, keys: &[&str], value: Option<Value>) {
    match (keys, value) {
        ([], _) => {}
        ([key], Some(value)) => _ = object.insert((*key).to_owned(), value),
        ([key], None) => _ = object.shift_remove(*key),
        ([key, rest @ ..], value) => {
            let mut inner = match object.get(*key) {
                Some(Value::Object(inner)) => inner.clone(),
                _ if value.is_none() => return,
                _ => Object::new(),
            };
            set(&mut inner, rest, value);
            set(object, &[key], (!inner.is_empty()).then_some(Value::Object(inner)));
        }
    }
}

/// The value at `keys`.
pub fn get<'a>(object: &'a Object, keys: &[&str]) -> Option<&'a Value> {
    let (first, rest) = keys.split_first()?;
    rest.iter().try_fold(object.get(*first)?, |value, key| value.get(key))
}

/// Lays `over` on `base`: objects merge key by key, and anything else replaces.
pub fn merge(base: &mut Object, over: Object) {
    for (key, value) in over {
        match (base.get_mut(&key), value) {
            (Some(Value::Object(below)), Value::Object(above)) => merge(below, above),
            (_, value) => _ = base.insert(key, value),
        }
    }
}
