//! Session files written by hand, as Pi lays them out.

mod added;
mod damage;
mod export;
mod fuzz;
mod saving;
mod store;
mod tree;

use std::fs;
use std::path::PathBuf;

use serde_json::{Value, json};
use tempfile::TempDir;

use super::{NewSession, Session};
use crate::protocol::{EntryKind, Message, text_of};

const TIME: &str = "2026-01-02T03:04:05.000Z";

pub fn header() -> Value {
    json!({ "type": "session", "version": 3, "id": "s1", "timestamp": TIME, "cwd": "/project" })
}

/// An entry of `kind` with `fields`. An empty `parent` makes a root.
pub fn entry(kind: &str, id: &str, parent: &str, fields: Value) -> Value {
    let parent = (!parent.is_empty()).then_some(parent);
    let mut entry = json!({ "type": kind, "id": id, "parentId": parent, "timestamp": TIME });
    entry.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
    entry
}

pub fn message(id: &str, parent: &str, message: Value) -> Value {
    entry("message", id, parent, json!({ "message": message }))
}

/// A prompt whose text is its id.
pub fn user(id: &str, parent: &str) -> Value {
    message(id, parent, json!({ "role": "user", "content": id, "timestamp": 1 }))
}

pub fn usage(cost: f64) -> Value {
    json!({ "input": 10, "output": 5, "totalTokens": 15, "cost": { "input": cost, "total": cost } })
}

/// A reply whose text is its id, and which cost a dollar.
pub fn reply(id: &str, parent: &str) -> Value {
    let content = json!([{ "type": "text", "text": id }]);
    let said = json!({ "role": "assistant", "content": content, "provider": "p", "model": id, "usage": usage(1.0), "stopReason": "stop" });
    message(id, parent, said)
}

pub fn call(id: &str, parent: &str, name: &str, arguments: Value) -> Value {
    let mut entry = reply(id, parent);
    let call = json!({ "type": "toolCall", "id": "call", "name": name, "arguments": arguments });
    entry["message"]["content"].as_array_mut().unwrap().push(call);
    entry
}

pub fn result(id: &str, parent: &str) -> Value {
    let content = json!([{ "type": "text", "text": id }]);
    message(id, parent, json!({ "role": "toolResult", "toolCallId": "call", "toolName": "read", "content": content }))
}

pub fn compaction(id: &str, parent: &str, first_kept: &str) -> Value {
    entry("compaction", id, parent, json!({ "summary": id, "firstKeptEntryId": first_kept, "tokensBefore": 9 }))
}

pub fn lines(entries: &[Value]) -> String {
    entries.iter().map(|entry| format!("{entry}\n")).collect()
}

pub fn file_of(entries: &[Value]) -> String {
    lines(&[header()]) + &lines(entries)
}

pub fn say(text: &str) -> EntryKind {
    EntryKind::Message { message: Message::user(text).into() }
}

/// The text of each message in the context, with spaces between.
pub fn seen(session: &Session) -> String {
    let text = |message: &Message| match message {
        Message::User(prompt) => text_of(&prompt.content),
        Message::Assistant(reply) => text_of(&reply.content),
        Message::ToolResult(result) => text_of(&result.content),
        Message::Custom(custom) => text_of(&custom.content),
        Message::BranchSummary(branch) => branch.summary.clone(),
        Message::CompactionSummary(compaction) => compaction.summary.clone(),
        other => format!("{other:?}"),
    };
    session.context().iter().map(|message| text(message)).collect::<Vec<_>>().join(" ")
}

pub struct Saved {
    pub dir: TempDir,
    pub path: PathBuf,
}

impl Saved {
    pub fn bytes(content: impl AsRef<[u8]>) -> Self {
        let dir = tempfile::tempdir().unwrap();
        let path = dir.path().join("session.jsonl");
        fs::write(&path, content).unwrap();
        Self { dir, path }
    }

    pub fn new(entries: &[Value]) -> Self {
        Self::bytes(file_of(entries))
    }

    pub fn open(&self) -> Session {
        Session::open(&self.path).unwrap()
    }

    pub fn text(&self) -> String {
        fs::read_to_string(&self.path).unwrap()
    }

    pub fn sibling(&self) -> NewSession {
        NewSession { cwd: "/elsewhere".into(), dir: Some(self.dir.path().join("new")), ..NewSession::default() }
    }
}

fn parsed(text: &str) -> Vec<Value> {
    text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}
