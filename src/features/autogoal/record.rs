//! A goal's run folder. Nothing is read back from it, and no secret goes into it.

use std::io;
use std::path::Path;

use serde_json::{Value, json};

use super::goal::Goal;
use crate::engine::Host;
use crate::features::safety::redact;
use crate::os::files;
use crate::protocol::{Level, now_iso};

pub struct Record<'a>(pub &'a Goal, pub &'a Host);

impl Record<'_> {
    pub fn text(&self, name: &str, text: &str) {
        self.attempt(name, |path| files::save(path, redact(text).as_bytes(), files::PRIVATE));
    }

    pub fn json(&self, name: &str, value: Value) {
        self.attempt(name, |path| files::save(path, format!("{:#}\n", redacted(value)).as_bytes(), files::PRIVATE));
    }

    pub fn event(&self, kind: &str, detail: Value) {
        let event =
            json!({ "time": now_iso(), "session": self.1.state().header.id, "type": kind, "detail": redacted(detail) });
        self.attempt("events.jsonl", |path| files::append(path, format!("{event}\n").as_bytes()));
    }

    /// The goal's own state is in the session, so it goes on without.
    fn attempt(&self, name: &str, write: impl FnOnce(&Path) -> io::Result<()>) {
        let path = self.0.folder(&self.1.config().agent_dir).join(name);
        if let Err(error) = write(&path) {
            self.1.notify(Level::Warning, format!("Cannot write {}: {error}", path.display()));
        }
    }
}

fn redacted(value: Value) -> Value {
    match value {
        Value::String(text) => redact(&text).into(),
        Value::Array(items) => items.into_iter().map(redacted).collect(),
        Value::Object(fields) => fields.into_iter().map(|(key, value)| (key, redacted(value))).collect(),
        other => other,
    }
}
