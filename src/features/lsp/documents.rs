//! Keeps the files that a server has open the same as those on disk.

use std::path::{Path, PathBuf};

use indexmap::IndexMap;
use serde_json::json;

use super::client::Client;
use super::place::{text_of, uri_of};

/// Beyond this, the one that was used longest ago is closed.
pub const MOST_OPEN: usize = 64;

/// In the order that they were last used.
#[derive(Default)]
pub struct Documents {
    open: IndexMap<PathBuf, String>,
    /// One count for all files, so that no version comes twice.
    version: i64,
}

impl Client {
    pub async fn open_files(&self) -> Vec<PathBuf> {
        self.documents.lock().await.open.keys().cloned().collect()
    }

    /// Opens those of `wanted` that it takes, and sends every change to an open file. Gives the files newly opened.
    pub async fn sync(&self, wanted: &[PathBuf]) -> Vec<PathBuf> {
        let documents = &mut *self.documents.lock().await;
        let wanted = wanted.iter().filter(|path| self.choice.recipe.takes(path)).take(MOST_OPEN);
        let others = documents.open.keys().filter(|path| !wanted.clone().any(|it| it == *path));
        let paths: Vec<PathBuf> = others.chain(wanted.clone()).cloned().collect();
        let surplus = paths.len().saturating_sub(MOST_OPEN);
        let read = move |(at, path): (usize, PathBuf)| ((at >= surplus).then(|| text_of(&path)).flatten(), path);
        let texts = tokio::task::spawn_blocking(move || Vec::from_iter(paths.into_iter().enumerate().map(read))).await;

        let mut opened = Vec::new();
        for (text, path) in texts.unwrap_or_default() {
            let (uri, before) = (uri_of(&path), documents.open.shift_remove(&path));
            let Some(text) = text else {
                before.inspect(|_| self.forget(&path));
                continue;
            };
            if before.as_ref() != Some(&text) {
                documents.version += 1;
                let version = documents.version;
                self.inbox.send_modify(|inbox| _ = inbox.awaited.insert(path.clone(), version));
                if before.is_none() {
                    let language = self.choice.recipe.language_of(&path);
                    let document = json!({ "uri": uri, "languageId": language, "version": version, "text": text });
                    self.tell("textDocument/didOpen", json!({ "textDocument": document }));
                    opened.push(path.clone());
                } else {
                    let document = json!({ "uri": uri, "version": version });
                    let change = json!({ "textDocument": document, "contentChanges": [{ "text": text }] });
                    self.tell("textDocument/didChange", change);
                    self.tell("textDocument/didSave", json!({ "textDocument": { "uri": uri } }));
                }
            }
            documents.open.insert(path, text);
        }
        opened
    }

    /// Says that pim has written or removed `paths`, which need not be open, nor even source files.
    pub fn announce(&self, paths: &[PathBuf]) {
        let event = |path: &PathBuf| json!({ "uri": uri_of(path), "type": if path.exists() { 2 } else { 3 } });
        self.tell("workspace/didChangeWatchedFiles", json!({ "changes": Vec::from_iter(paths.iter().map(event)) }));
    }

    fn forget(&self, path: &Path) {
        self.tell("textDocument/didClose", json!({ "textDocument": { "uri": uri_of(path) } }));
        self.inbox.send_modify(|inbox| {
            _ = (inbox.pushed.remove(path), inbox.pulled.remove(path), inbox.awaited.remove(path))
        });
    }
}
