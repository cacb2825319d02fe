//! One settings file: brought up to date, checked value by value, and laid over the others.

use std::path::Path;

use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use serde_path_to_error::Segment;

use super::resources::{Lists, Scope};
use super::restraints::{self, Lost, Sharing};
use super::{Settings, json, support, text};
use crate::protocol::Object;

/// What a project may not set, even a trusted one.
const USER_ONLY: [&str; 6] =
    ["sandboxWritable", "web", "defaultProjectTrust", "httpProxy", "cacheWarming", "selfUpdateCommand"];

/// A file with more wrong values than this is not a settings file.
const MOST_INVALID: usize = 20;

/// The valid part of a settings file.
#[derive(Clone, Debug, Default)]
pub(super) struct Layer {
    pub values: Object,
    pub lost: Vec<Lost>,
}

impl Layer {
    pub fn read(path: &Path, sharing: Sharing, warnings: &mut Vec<String>) -> Self {
        let mut values: Object = match json::read(path) {
            Ok(values) => values.unwrap_or_default(),
            Err(error) => {
                warnings.push(format!("{error}. The file is ignored until it is fixed."));
                let lost = restraints::lost_with_file(path, sharing, &error.to_string());
                return Self { lost, ..Self::default() };
            }
        };
        migrate(&mut values);
        let typo = |(key, meant)| format!("{key} is not a setting; the nearest is {meant}");
        let mut problems = Vec::from_iter(support::mistyped(&values, "").into_iter().map(typo));
        let (written, mut values) = (values.clone(), Value::Object(values));
        warnings.extend(text::misread(path, &values.to_string()));
        drop_invalid::<Lists>(&mut values, &mut problems);
        drop_invalid::<Settings>(&mut values, &mut problems);
        warnings.extend(problems.iter().map(|problem| format!("{}: {problem}.", path.display())));
        let values = Object::deserialize(values).unwrap_or_default();
        Self { lost: restraints::lost_values(path, sharing, &written, &values), values }
    }

    pub fn read_project(path: &Path, warnings: &mut Vec<String>) -> Self {
        let mut layer = Self::read(path, Sharing::PiExtensions, warnings);
        layer.lost.retain(|lost| USER_ONLY.iter().all(|key| lost.key.split('.').next() != Some(key)));
        for key in USER_ONLY.into_iter().filter(|key| layer.values.shift_remove(*key).is_some()) {
            warnings.push(format!("{}: {key} is ignored: only your own settings may set it.", path.display()));
        }
        layer
    }

    /// Lays the user's `own` file on Pi's. Unlike a project's, it may settle a restraint that is lost there.
    pub fn cover_with_own(&mut self, own: &Self) {
        let is_settled = |key| restraints::at(&own.values, key).is_some_and(|it| !it.is_array() && !it.is_object());
        self.lost.retain(|lost| !is_settled(lost.key));
        self.cover(own);
        // Asking trusts nothing by itself, so this one need not hold up a session.
        if self.lost.extract_if(.., |lost| lost.key == restraints::TRUST).count() > 0 {
            self.values.insert(restraints::TRUST.to_owned(), "ask".into());
        }
    }

    /// Lays `over` on this layer.
    pub fn cover(&mut self, over: &Self) {
        self.lost.extend(over.lost.iter().cloned());
        let mut over = over.values.clone();
        // A tool list made only of `+name` and `-name` amends the one below it.
        if let (Some(Value::Array(below)), Some(Value::Array(above))) =
            (self.values.get("defaultTools"), over.get_mut("defaultTools"))
            && !above.is_empty()
            && above.iter().all(|entry| entry.as_str().is_some_and(|name| name.starts_with(['+', '-'])))
        {
            above.splice(..0, below.iter().cloned());
        }
        json::merge(&mut self.values, over);
    }

    pub fn scope(&self, folder: &Path, is_project: bool) -> Scope {
        Scope { folder: folder.to_owned(), is_project, lists: self.parse() }
    }

    pub fn parse<T: DeserializeOwned + Default>(&self) -> T {
        T::deserialize(plain(&Value::Object(self.values.clone()))).unwrap_or_default()
    }
}

/// Says what is wrong with `value` as the setting at `keys`, if anything.
pub(super) fn check(keys: &[&str], value: &Value) -> Option<String> {
    let mut alone = Object::new();
    json::set(&mut alone, keys, Some(value.clone()));
    Settings::deserialize(plain(&alone.into())).err().map(|error| error.to_string())
}

/// Drops `null`, which means the default, so that a layer can undo the one below it. Reads `2e3` as a whole number.
fn plain(value: &Value) -> Value {
    match value {
        Value::Object(object) => {
            object.iter().filter(|(_, it)| !it.is_null()).map(|(key, it)| (key, plain(it))).collect()
        }
        _ => value.as_f64().filter(|it| it.fract() == 0.0).map_or_else(|| value.clone(), |whole| (whole as i64).into()),
    }
}

/// pim's `extensions` is an object, and Pi's a list of paths. Inside the object, both survive layering and saving.
pub(super) fn nest_extension_paths(values: &mut Object) {
    if let Some(paths) = values.get("extensions").filter(|paths| paths.is_array()).cloned() {
        json::set(values, &["extensions", "paths"], Some(paths));
    }
}

/// Removes each value that `T` refuses, and says why.
fn drop_invalid<T: DeserializeOwned>(values: &mut Value, problems: &mut Vec<String>) {
    while let Err(error) = serde_path_to_error::deserialize::<_, T>(plain(values)) {
        let path: Vec<&Segment> = error.path().iter().collect();
        if problems.len() >= MOST_INVALID || remove(values, &path).is_none() {
            *problems = vec!["too many values are invalid, so the file is ignored".to_owned()];
            *values = Object::new().into();
            return;
        }
        problems.push(format!("{} is ignored: {}", error.path(), error.inner()));
    }
}

fn remove(value: &mut Value, path: &[&Segment]) -> Option<Value> {
    match (value, path) {
        (Value::Object(object), [Segment::Map { key }]) => object.shift_remove(key),
        (Value::Object(object), [Segment::Map { key }, rest @ ..]) => remove(object.get_mut(key)?, rest),
        (Value::Array(list), [Segment::Seq { index }, ..]) if *index < list.len() => Some(list.remove(*index)),
        _ => None,
    }
}

/// Brings other spellings, such as those of older versions of Pi, into the one shape that pim reads.
fn migrate(values: &mut Object) {
    const MOVES: [(&[&str], &[&str]); 3] = [
        (&["queueMode"], &["steeringMode"]),
        (&["retry", "maxDelayMs"], &["retry", "provider", "maxRetryDelayMs"]),
        (&["skills", "enableSkillCommands"], &["enableSkillCommands"]),
    ];
    for (old, new) in MOVES {
        if let Some(value) = json::get(values, old).cloned() {
            json::set(values, old, None);
            if json::get(values, new).is_none_or(Value::is_null) {
                json::set(values, new, Some(value));
            }
        }
    }
    if values.get("skills").is_some_and(Value::is_object) {
        let folders = json::get(values, &["skills", "customDirectories"]).cloned();
        json::set(values, &["skills"], folders);
    }
    if let Some(on) = values.get("notify").and_then(Value::as_bool) {
        json::set(values, &["notify"], Some(if on { "auto" } else { "off" }.into()));
    }
    if let Some(on) = values.get("sandbox").and_then(Value::as_bool) {
        json::set(values, &["sandbox"], Some(if on { "on" } else { "off" }.into()));
    }
    nest_extension_paths(values);
}
