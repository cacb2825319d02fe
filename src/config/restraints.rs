//! The settings that hold the agent back. A fault in a file must not lift one, so no session runs while one is lost.

use std::path::Path;

use anyhow::{Result, bail};
use serde_json::Value;

use super::{Config, json, layer, read_text, support};
use crate::protocol::Object;

pub(super) const TRUST: &str = "defaultProjectTrust";
const DENIED_HOSTS: &str = "web.denyHosts";
const MODELS: &str = "enabledModels";
const RESTRAINTS: [&str; 13] = [
    "safety",
    "sandbox",
    "defaultTools",
    "extensions.toggles",
    "images.blockImages",
    "httpProxy",
    DENIED_HOSTS,
    "web.readers",
    "web.searchProviders",
    // Without these, the prompt goes to whichever provider has a key.
    "defaultProvider",
    "defaultModel",
    MODELS,
    TRUST,
];

/// Who else keeps settings in a file.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Sharing {
    Nobody,
    /// An object under a name such as `sandbox` is theirs.
    PiExtensions,
}

/// A restraint that a file may have set, and that could not be read.
#[derive(Clone, Debug)]
pub(super) struct Lost {
    pub key: &'static str,
    /// Names the file.
    fault: String,
}

impl Sharing {
    fn cedes(self, key: &str, is_object: bool) -> bool {
        self == Self::PiExtensions && is_object && ["safety", "sandbox"].contains(&key)
    }
}

/// For a file that does not parse: those that its text names, or all if it has a text that cannot be had.
pub(super) fn lost_with_file(path: &Path, sharing: Sharing, fault: &str) -> Vec<Lost> {
    let text = read_text(path).map(|text| text.unwrap_or_default().to_lowercase());
    let is_named = |key: &&str| {
        let Ok(text) = &text else { return path.is_file() };
        // The fault may be a quote or the colon of this very key.
        let is_around = |c: char| c.is_whitespace() || "\"'“”:=".contains(c);
        let name = key.rsplit('.').next().unwrap_or_default().to_lowercase();
        text.match_indices(&name).any(|(at, _)| {
            let (before, after) = (&text[..at], &text[at + name.len()..]);
            before.chars().next_back().is_none_or(|c| c != ':' && is_around(c) || "{,".contains(c))
                && after.chars().next().is_none_or(is_around)
                && !sharing.cedes(key, after.trim_start_matches(is_around).starts_with('{'))
        })
    };
    RESTRAINTS.into_iter().filter(is_named).map(|key| Lost { key, fault: fault.to_owned() }).collect()
}

/// Those that were `written` under a mistyped name, or were not `kept` whole.
pub(super) fn lost_values(path: &Path, sharing: Sharing, written: &Object, kept: &Object) -> Vec<Lost> {
    let typos = support::mistyped(written, "");
    let fault = |key: &str| {
        let meant = |name: &str| at(written, name).filter(|it| !it.is_null() && !sharing.cedes(key, it.is_object()));
        let Some(value) = meant(key) else {
            let (typo, _) = typos.iter().find(|(typo, nearest)| *nearest == key && meant(typo).is_some())?;
            return Some(format!("{typo} is not a setting; the nearest is {key}"));
        };
        match at(kept, key) {
            Some(kept) if kept == value => None,
            // Any other list that is an entry short allows less.
            Some(Value::Array(_)) if ![DENIED_HOSTS, MODELS].contains(&key) => None,
            _ => Some(match layer::check(&Vec::from_iter(key.split('.')), value) {
                Some(problem) => format!("{key} is invalid: {problem}"),
                None => "too many values are invalid".to_owned(),
            }),
        }
    };
    let lost = |key| Some(Lost { key, fault: format!("{}: {}", path.display(), fault(key)?) });
    RESTRAINTS.into_iter().filter_map(lost).collect()
}

/// The value of a key that is written with dots.
pub(super) fn at<'a>(values: &'a Object, key: &str) -> Option<&'a Value> {
    json::get(values, &Vec::from_iter(key.split('.')))
}

impl Config {
    /// Fails if these settings may allow more than their files mean to.
    pub fn require_restraints(&self) -> Result<()> {
        let Some(Lost { key, fault }) = self.lost.first() else { return Ok(()) };
        bail!("{fault}. pim does not go on without the {key} setting that this file may hold. Correct the file.")
    }
}
