//! JSON config files: read with comments and trailing commas allowed, and changed under Pi's lock.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use anyhow::{Context, Result, anyhow, bail};
use jsonc_parser::cst::{CstArray, CstInputValue, CstObject, CstRootNode};
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::{misread, read_text};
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
        let text = read_text(path)?.unwrap_or_default();
        if let Some(warning) = misread(path, &text) {
            bail!("{warning} Nothing was saved.");
        }
        let written = CstRootNode::parse(&text, &Default::default())?;
        amend_object(&written.object_value_or_set(), &before, &after);
        let text = written.to_string();
        files::write_atomic(path, text.as_bytes(), files::PRIVATE).with_context(cannot_save)?;
    }
    Ok(outcome)
}

/// [`update`] for a file that holds a key. One that was made by hand may be open to others, and is closed first.
pub fn update_private<T>(path: &Path, change: impl FnOnce(&mut Object) -> T) -> Result<T> {
    if path.exists() {
        fs::set_permissions(path, Permissions::from_mode(files::PRIVATE))
            .with_context(|| format!("Cannot make {} private", path.display()))?;
    }
    update(path, change)
}

/// Touches only what has changed, so that comments and layout stay.
fn amend_object(written: &CstObject, before: &Object, after: &Object) {
    for property in written.properties() {
        let name = property.decoded_name().unwrap_or_default();
        match (before.get(&name), after.get(&name)) {
            (_, None) => property.remove(),
            (old, new) if old == new => {}
            (Some(Value::Object(old)), Some(Value::Object(new))) if let Some(inner) = property.object_value() => {
                amend_object(&inner, old, new);
            }
            (Some(Value::Array(old)), Some(Value::Array(new))) if let Some(inner) = property.array_value() => {
                amend_list(&inner, old, new);
            }
            (_, Some(new)) => property.set_value(to_write(new)),
        }
    }
    for (name, value) in after.iter().filter(|(name, _)| !before.contains_key(*name)) {
        written.append(name, to_write(value));
    }
}

fn amend_list(written: &CstArray, before: &[Value], after: &[Value]) {
    let mut next = 0;
    for (element, old) in written.elements().into_iter().zip(before) {
        let Some(added) = after[next..].iter().position(|new| new == old) else {
            element.remove();
            continue;
        };
        (next..next + added).for_each(|index| _ = written.insert(index, to_write(&after[index])));
        next += added + 1;
    }
    after[next..].iter().for_each(|new| _ = written.append(to_write(new)));
}

fn to_write(value: &Value) -> CstInputValue {
    match value {
        Value::Null => CstInputValue::Null,
        Value::Bool(flag) => CstInputValue::Bool(*flag),
        Value::Number(number) => CstInputValue::Number(number.to_string()),
        Value::String(text) => CstInputValue::String(text.clone()),
        Value::Array(list) => CstInputValue::Array(list.iter().map(to_write).collect()),
        Value::Object(object) => {
            CstInputValue::Object(object.iter().map(|(name, value)| (name.clone(), to_write(value))).collect())
        }
    }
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

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde_json::json;

    use super::*;

    fn saved(text: &str, change: impl FnOnce(&mut Object)) -> String {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("settings.json");
        std::fs::write(&path, text).unwrap();
        update(&path, change).unwrap();
        std::fs::read_to_string(path).unwrap()
    }

    #[test]
    fn saving_keeps_comments_and_layout() {
        let before = "// Mine\n{\n\t\"retry\": { \"enabled\": true /* why */ },\n\t\"allow\": [\n\t\t1, // Ann\n\t\t2 // Bo\n\t]\n}\n";
        let after = saved(before, |all| {
            set(all, &["retry", "enabled"], Some(json!(false)));
            set(all, &["allow"], Some(json!([0, 1])));
            set(all, &["theme"], Some(json!("paper")));
        });
        let expected = "// Mine\n{\n\t\"retry\": { \"enabled\": false /* why */ },\n\t\"allow\": [\n\t\t0,\n\t\t1 // Ann\n\t],\n\t\"theme\": \"paper\"\n}\n";
        assert_eq!(after, expected);
        assert_eq!(saved("", |all| set(all, &["a", "b"], Some(json!(1)))), "{\n  \"a\": {\n    \"b\": 1\n  }\n}\n");
    }

    fn any_object() -> impl Strategy<Value = Value> {
        let object = |values: BoxedStrategy<Value>| {
            prop::collection::vec(("[ab\"\\\\\n\x01]", values), 0..4).prop_map(Value::from_iter)
        };
        let leaf =
            prop_oneof![Just(Value::Null), (0..3).prop_map(Value::from), "[é\"\\\\\n\x01/]{0,2}".prop_map(Value::from)];
        let nested = move |inner: BoxedStrategy<Value>| {
            prop_oneof![prop::collection::vec(inner.clone(), 0..4).prop_map(Value::from), object(inner)]
        };
        object(leaf.prop_recursive(3, 12, 4, nested).boxed())
    }

    proptest! {
        /// Pi reads strict JSON.
        #[test]
        fn strict_json_stays_strict_and_reads_as_it_was_set(before in any_object(), after in any_object(), is_pretty: bool) {
            let text = if is_pretty { format!("{before:#}") } else { before.to_string() };
            let text = saved(&text, |all| all.clone_from(after.as_object().unwrap()));
            prop_assert_eq!(serde_json::from_str::<Value>(&text).ok(), Some(after), "{}", text);
        }
    }
}
