//! What a language server says and asks unprompted.

use std::collections::{HashMap, HashSet};
use std::ops::ControlFlow;
use std::path::PathBuf;

use async_lsp::router::Router;
use async_lsp::{ErrorCode, ResponseError};
use serde_json::{Value, json};
use tokio::sync::watch;

use super::place::{items, path_of};

#[derive(Default)]
pub struct Inbox {
    /// The diagnostics that the server has sent by itself.
    pub pushed: HashMap<PathBuf, Vec<Value>>,
    /// Those that it gave when asked.
    pub pulled: HashMap<PathBuf, Vec<Value>>,
    /// The version of each changed file on which it has not spoken yet.
    pub awaited: HashMap<PathBuf, i64>,
    /// The tokens of the work that it has begun and not ended.
    pub busy: HashSet<String>,
    /// The edits that it wants made. `None` unless a command of ours is running.
    pub edits: Option<Vec<Value>>,
}

pub fn router(inbox: watch::Sender<Inbox>, settings: Value, folders: Value) -> Router<watch::Sender<Inbox>> {
    let mut router = Router::new(inbox);
    router.unhandled_notification(|inbox, news| {
        inbox.send_if_modified(|inbox| inbox.hear(&news.method, &news.params).is_some());
        ControlFlow::Continue(())
    });
    router.unhandled_event(|_, _| ControlFlow::Continue(()));
    router.unhandled_request(move |inbox, request| {
        std::future::ready(match request.method.as_str() {
            "workspace/configuration" => {
                let section = |item: &Value| {
                    let keys = item["section"].as_str().unwrap_or_default().split_terminator('.');
                    keys.fold(&settings, |value, key| &value[key]).clone()
                };
                Ok(items(&request.params["items"]).iter().map(section).collect())
            }
            "workspace/workspaceFolders" => Ok(folders.clone()),
            "workspace/applyEdit" => {
                let edit = request.params["edit"].clone();
                let is_taken = inbox.send_if_modified(|inbox| inbox.edits.as_mut().map(|all| all.push(edit)).is_some());
                Ok(json!({ "applied": is_taken }))
            }
            method
                if method.starts_with("window/") || method.starts_with("client/") || method.ends_with("/refresh") =>
            {
                Ok(Value::Null)
            }
            method => Err(ResponseError::new(ErrorCode::METHOD_NOT_FOUND, method)),
        })
    });
    router
}

impl Inbox {
    /// `None` if it is of no interest.
    fn hear(&mut self, method: &str, news: &Value) -> Option<()> {
        match (method, news["value"]["kind"].as_str()) {
            ("textDocument/publishDiagnostics", _) => {
                let path = path_of(&news["uri"])?;
                if news["version"].as_i64().zip(self.awaited.get(&path)).is_some_and(|(its, ours)| its < *ours) {
                    return None;
                }
                self.awaited.remove(&path);
                self.pushed.insert(path, items(&news["diagnostics"]).to_vec());
            }
            ("$/progress", Some("begin")) => _ = self.busy.insert(news["token"].to_string()),
            ("$/progress", Some("end")) => _ = self.busy.remove(&news["token"].to_string()),
            _ => return None,
        }
        Some(())
    }
}
