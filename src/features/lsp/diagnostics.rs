//! Getting a server's diagnostics, and telling which errors are new.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::MutexGuard;
use std::time::Duration;

use anyhow::Result;
use serde_json::{Value, json};

use super::client::Client;
use super::place::{items, label, uri_of};
use crate::os::Locked;
use crate::render::text::{clip, one_line};

/// typescript-language-server sends diagnostics in instalments, and none if nothing changed. This asks for them.
const ASK_TYPESCRIPT: &str = "typescript.tsserverRequest";
const MESSAGE_CELLS: usize = 400;

/// For each file, the messages of the errors that are no news.
#[derive(Default)]
pub struct Told {
    errors: HashMap<PathBuf, Vec<Value>>,
    /// Until then, every error was there before.
    pub has_seen_an_edit: bool,
}

impl Told {
    pub fn knows(&self, file: &Path) -> bool {
        self.errors.contains_key(file)
    }
}

impl Client {
    /// Brings the diagnostics of `files`, which are open, up to date. False if the server was not done in time.
    pub async fn check(&self, files: &[PathBuf], patience: Duration) -> Result<bool> {
        let can_pull = self.is_typescript() || !self.capabilities()["diagnosticProvider"].is_null();
        let checking = async {
            if !self.is_typescript() {
                self.settle(|inbox| can_pull || files.iter().all(|file| !inbox.awaited.contains_key(file))).await;
            }
            for file in files.iter().filter(|_| can_pull) {
                let found = self.pull(file, patience).await?;
                self.inbox.send_modify(|inbox| _ = inbox.pulled.insert(file.clone(), found));
            }
            if self.is_alive() { Ok(true) } else { Err(self.loss().await) }
        };
        tokio::time::timeout(patience, checking).await.unwrap_or(Ok(false))
    }

    fn is_typescript(&self) -> bool {
        items(&self.capabilities()["executeCommandProvider"]["commands"]).contains(&json!(ASK_TYPESCRIPT))
    }

    async fn pull(&self, file: &Path, patience: Duration) -> Result<Vec<Value>> {
        let uri = uri_of(file);
        if !self.is_typescript() {
            let report =
                self.ask("textDocument/diagnostic", json!({ "textDocument": { "uri": uri } }), patience).await?;
            return Ok(items(&report["items"]).to_vec());
        }
        let mut found = Vec::new();
        for kind in ["syntacticDiagnosticsSync", "semanticDiagnosticsSync"] {
            let command = json!({ "command": ASK_TYPESCRIPT, "arguments": [kind, { "file": uri }] });
            let answer = self.ask("workspace/executeCommand", command, patience).await?;
            found.extend(items(&answer["body"]).iter().map(from_typescript));
        }
        Ok(found)
    }

    /// What is known now, the gravest first.
    pub fn diagnostics(&self, file: &Path) -> Vec<Value> {
        let inbox = self.inbox.borrow();
        let pushed = inbox.pushed.get(file).filter(|_| !self.is_typescript());
        let mut all: Vec<Value> = inbox.pulled.get(file).into_iter().chain(pushed).flatten().cloned().collect();
        all.sort_by_key(|each| (severity(each), each["range"]["start"]["line"].as_u64()));
        all.dedup_by(|a, b| a["range"] == b["range"] && a["message"] == b["message"]);
        all
    }

    pub fn told(&self) -> MutexGuard<'_, Told> {
        self.told.locked()
    }

    pub fn diagnosed_files(&self) -> Vec<PathBuf> {
        let inbox = self.inbox.borrow();
        let mut files: Vec<PathBuf> = inbox.pushed.keys().chain(inbox.pulled.keys()).cloned().collect();
        files.sort();
        files.dedup();
        files
    }

    /// The errors in `file` that were not there when this was last called. One that only moved is not among them.
    pub fn take_new_errors(&self, file: &Path) -> Vec<Value> {
        let mut errors = self.diagnostics(file);
        errors.retain(|each| severity(each) == 1);
        let messages = errors.iter().map(|error| error["message"].clone()).collect();
        let mut known = self.told().errors.insert(file.to_owned(), messages).unwrap_or_default();
        errors.retain(|error| known.iter().position(|it| *it == error["message"]).map(|at| known.remove(at)).is_none());
        errors
    }
}

fn severity(diagnostic: &Value) -> usize {
    diagnostic["severity"].as_u64().unwrap_or(1).clamp(1, 4) as usize
}

/// `src/a.rs:3:9: error: no such field (E0609)`.
pub fn describe(file: &Path, diagnostic: &Value, cwd: &Path) -> String {
    let place = label(file, &diagnostic["range"]["start"], cwd);
    let level = ["error", "warning", "note", "hint"][severity(diagnostic) - 1];
    let message = one_line(diagnostic["message"].as_str().unwrap_or_default());
    let code = diagnostic.get("code").map(|code| format!(" ({})", code.to_string().trim_matches('"')));
    format!("{place}: {level}: {}{}", clip(&message, MESSAGE_CELLS), code.unwrap_or_default())
}

fn from_typescript(found: &Value) -> Value {
    let position = |key: &str| {
        let from_zero = |part: &str| found[key][part].as_u64().unwrap_or(1).saturating_sub(1);
        json!({ "line": from_zero("line"), "character": from_zero("offset") })
    };
    json!({
        "range": { "start": position("start"), "end": position("end") },
        "severity": if found["category"] == "error" { 1 } else { 2 },
        "code": found["code"],
        "source": "typescript",
        "message": found["text"],
    })
}
