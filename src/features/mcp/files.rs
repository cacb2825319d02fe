//! The user's `mcp.json` and a trusted project's: reading them, and changing one entry.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use indexmap::IndexMap;
use serde::Deserialize;
use serde_json::{Value, json};

use super::definition::Definition;
use crate::config::{Config, json, misread, read_text};
use crate::os::spelling::did_you_mean;
use crate::protocol::Object;

const SERVERS: &str = "mcpServers";
/// All that a project may change in one of the user's servers.
const OVERRIDABLE: [&str; 3] = ["enabled", "exposure", "toolExposure"];

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Scope {
    User,
    Project,
    /// Added while the session runs.
    Extension,
}

#[derive(Clone, PartialEq)]
pub struct Entry {
    pub definition: Definition,
    pub scope: Scope,
    /// The file or extension that defines it.
    pub source: PathBuf,
    /// The project's file, where that overrides part of it.
    pub overridden_in: Option<PathBuf>,
    pub written: Value,
}

#[derive(Default)]
pub struct Listing {
    pub entries: Vec<Entry>,
    /// Why each of the others is left out.
    pub problems: Vec<String>,
}

#[derive(Deserialize)]
struct File {
    #[serde(default, rename = "mcpServers")]
    servers: IndexMap<String, Value>,
}

pub fn path(config: &Config, in_project: bool) -> PathBuf {
    if in_project { config.cwd.join(".pi/mcp.json") } else { config.agent_dir.join("mcp.json") }
}

impl Entry {
    pub fn new(name: &str, written: Value, scope: Scope, source: &Path) -> Result<Self> {
        let definition = Definition::parse(name, &written)?;
        let sends_a_login = definition.remote().is_some_and(|remote| remote.auth.is_some());
        ensure!(scope != Scope::Project || !sends_a_login, "auth is allowed only in your own mcp.json");
        Ok(Self { definition, scope, source: source.to_owned(), overridden_in: None, written })
    }

    /// This, with `changes` in place of those of its fields.
    pub fn with(&self, changes: &Object) -> Result<Self> {
        let mut written = self.written.clone();
        changes.iter().for_each(|(key, value)| written[key] = value.clone());
        Ok(Self { definition: Definition::parse(&self.definition.name, &written)?, written, ..self.clone() })
    }
}

impl Listing {
    pub fn read(config: &Config) -> Self {
        let mut listing = Self::default();
        listing.add_file(&path(config, false), Scope::User);
        if config.project_dir().is_some() {
            listing.add_file(&path(config, true), Scope::Project);
        }
        listing
    }

    pub fn find(&self, name: &str) -> Result<&Entry> {
        let found = self.entries.iter().find(|entry| entry.definition.name == name);
        found.with_context(|| unknown(name, self.entries.iter().map(|entry| &entry.definition.name)))
    }

    fn add_file(&mut self, path: &Path, scope: Scope) {
        let servers = match json::read::<File>(path) {
            Ok(file) => file.map(|file| file.servers).unwrap_or_default(),
            Err(error) => {
                self.problems.push(error.to_string());
                let text = read_text(path).ok().flatten();
                return self.switch_off(path, |name| text.as_ref().is_none_or(|text| text.contains(name)));
            }
        };
        self.problems.extend(misread(path, &serde_json::to_string(&servers).unwrap_or_default()));
        for (name, written) in servers {
            if let Err(error) = self.add(&name, written, scope, path) {
                self.problems.push(format!("{}: server \"{name}\" is left out: {error}", path.display()));
                self.switch_off(path, |earlier| earlier == name);
            }
        }
    }

    /// What cannot be read in `path` may have been meant to turn an earlier file's server off, or to hide its tools.
    fn switch_off(&mut self, path: &Path, is_meant: impl Fn(&str) -> bool) {
        let off = Object::from_iter([("enabled".to_owned(), false.into())]);
        for entry in self.entries.iter_mut().filter(|entry| is_meant(&entry.definition.name)) {
            if let Ok(disabled) = entry.with(&off) {
                *entry = Entry { overridden_in: Some(path.to_owned()), ..disabled };
            }
        }
    }

    fn add(&mut self, name: &str, written: Value, scope: Scope, path: &Path) -> Result<()> {
        let earlier = self.entries.iter().position(|entry| entry.definition.name == name);
        let is_partial = ["command", "url", "type"].iter().all(|key| written[key].is_null());
        let entry = match (earlier, written.as_object()) {
            (Some(at), Some(changes)) if is_partial => {
                let is_allowed = changes.keys().all(|key| OVERRIDABLE.contains(&key.as_str()));
                ensure!(is_allowed, "without command or url it may set only {}", OVERRIDABLE.join(", "));
                Entry { overridden_in: Some(path.to_owned()), ..self.entries[at].with(changes)? }
            }
            _ => Entry::new(name, written, scope, path)?,
        };
        match (earlier, self.namesake_of(&entry)) {
            (Some(at), _) => self.entries[at] = entry,
            (None, Some(other)) => bail!("its tools would have the names of those of \"{}\"", other.definition.name),
            (None, None) => self.entries.push(entry),
        }
        Ok(())
    }

    pub fn namesake_of(&self, entry: &Entry) -> Option<&Entry> {
        self.entries.iter().find(|other| other.definition.namespace() == entry.definition.namespace())
    }
}

pub fn unknown<'a>(name: &str, known: impl IntoIterator<Item = &'a String>) -> String {
    format!("There is no MCP server \"{name}\".{} `pim mcp list` shows them all.", did_you_mean(name, known))
}

/// Puts `written` in place of the entry, or removes it. Says whether there was one.
pub fn replace(path: &Path, name: &str, written: Option<Value>) -> Result<bool> {
    edit(path, |servers| match written {
        Some(written) => servers.insert(name.to_owned(), written).is_some(),
        None => servers.shift_remove(name).is_some(),
    })
}

/// Sets one field of the entry, which becomes an override if it is not in this file.
pub fn set_field(path: &Path, name: &str, key: &str, value: Value) -> Result<()> {
    edit(path, |servers| json::set(servers, &[name, key], Some(value)))
}

fn edit<T>(path: &Path, change: impl FnOnce(&mut Object) -> T) -> Result<T> {
    json::update(path, |file| file.entry(SERVERS).or_insert(json!({})).as_object_mut().map(change))?
        .with_context(|| format!("{}: {SERVERS} must be an object. Nothing was saved.", path.display()))
}
