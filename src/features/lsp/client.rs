//! One running language server.

use std::sync::{Arc, Mutex, OnceLock};
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail};
use async_lsp::{AnyRequest, ErrorCode, LspService, MainLoop, ServerSocket};
use serde_json::{Value, json};
use tokio::io::AsyncWriteExt;
use tokio::sync::watch;
use tokio::time::{sleep, timeout};
use tokio_util::compat::{TokioAsyncReadCompatExt, TokioAsyncWriteCompatExt};

use super::catalogue::Choice;
use super::diagnostics::Told;
use super::documents::Documents;
use super::frames;
use super::inbox::{self, Inbox};
use super::place::uri_of;
use crate::config::Config;
use crate::os::process::{Child, Program};
use crate::render::text::clip;
use crate::tools;

/// How long a server must say nothing to count as done.
const QUIET: Duration = Duration::from_millis(300);
const FAREWELL: Duration = Duration::from_millis(500);
const MOST_TRIES: usize = 4;

pub struct Client {
    pub choice: Choice,
    pub is_confined: bool,
    pub inbox: watch::Sender<Inbox>,
    pub documents: tokio::sync::Mutex<Documents>,
    pub told: Mutex<Told>,
    capabilities: OnceLock<Value>,
    socket: ServerSocket,
    child: Child,
    /// Why we hung up on it, if we did.
    nonsense: Arc<OnceLock<String>>,
}

impl Client {
    /// It is confined as commands are, since the model can write what it runs, and `lsp.json` too.
    pub async fn start(choice: Choice, config: &Config, patience: Duration) -> Result<Self> {
        let (mut env, is_confined) = (config.env.clone(), config.confinement().is_some());
        let (path, before) = tools::confined(&choice.program, config, &mut env)?;
        let args: Vec<&str> = before.iter().chain(&choice.recipe.args).map(String::as_str).collect();
        let program = Program { path: &path, args: &args, cwd: &choice.root, env: &env };
        let (child, input, output) =
            Child::start(&program).with_context(|| format!("{} did not start", choice.name))?;
        let (root, inbox, settings) = (uri_of(&choice.root), watch::Sender::default(), choice.recipe.settings.clone());
        let folders = json!([{ "uri": root, "name": choice.root.file_name().unwrap_or_default().to_string_lossy() }]);
        let (main_loop, socket) =
            MainLoop::new_client(|_| inbox::router(inbox.clone(), settings.clone(), folders.clone()));
        let nonsense = Arc::new(OnceLock::new());
        // The loop panics if its last socket goes first.
        let (cause, kept) = (nonsense.clone(), socket.clone());
        tokio::spawn(async move {
            let (mut checked, messages) = tokio::io::duplex(64 << 10);
            let relay = async {
                if let Err(error) = frames::relay(output, &mut checked).await {
                    _ = cause.set(error.to_string());
                }
                _ = checked.shutdown().await;
                std::future::pending().await
            };
            let outcome = tokio::select! {
                outcome = main_loop.run_buffered(messages.compat(), input.compat_write()) => outcome,
                never = relay => never,
            };
            if let Err(error @ async_lsp::Error::Deserialize(_)) = outcome {
                _ = cause.set(clip(&error.to_string(), 300).into_owned());
            }
            drop(kept);
        });

        let hello = json!({
            "processId": std::process::id(),
            "clientInfo": { "name": "pim", "version": env!("CARGO_PKG_VERSION") },
            "rootUri": root,
            "workspaceFolders": folders,
            "initializationOptions": choice.recipe.init_options,
            "capabilities": our_capabilities(),
        });
        let (documents, told, capabilities) = Default::default();
        let client = Self { choice, is_confined, inbox, documents, told, capabilities, socket, child, nonsense };
        _ = client.capabilities.set(client.ask("initialize", hello, patience).await?["capabilities"].clone());
        client.tell("initialized", json!({}));
        if !settings.is_null() {
            client.tell("workspace/didChangeConfiguration", json!({ "settings": settings }));
        }
        Ok(client)
    }

    pub fn name(&self) -> &str {
        &self.choice.name
    }

    pub fn capabilities(&self) -> &Value {
        self.capabilities.get().unwrap_or(&Value::Null)
    }

    pub fn is_alive(&self) -> bool {
        self.child.ending().is_none() && self.nonsense.get().is_none()
    }

    pub fn tell(&self, method: &str, params: Value) {
        if let Ok(notification) = serde_json::from_value(json!({ "method": method, "params": params })) {
            _ = LspService::notify(&mut self.socket.clone(), notification);
        }
    }

    pub async fn ask(&self, method: &str, params: Value, patience: Duration) -> Result<Value> {
        let name = self.name();
        let request: AnyRequest = serde_json::from_value(json!({ "id": 0, "method": method, "params": params }))?;
        let mut tries = 1..MOST_TRIES;
        let answer = async {
            loop {
                let error = match call(self.socket.clone(), request.clone()).await {
                    Ok(answer) => return Ok(answer),
                    Err(error) => error,
                };
                match error.code {
                    ErrorCode::CONTENT_MODIFIED | ErrorCode::SERVER_CANCELLED if tries.next().is_some() => {
                        sleep(QUIET).await
                    }
                    ErrorCode::METHOD_NOT_FOUND => bail!("{name} does not support {method}."),
                    // Only a loop that has ended refuses an event.
                    _ if self.socket.emit(()).is_err() => return Err(self.loss().await),
                    _ => bail!(
                        "{name}: {}",
                        clip(error.message.lines().take(3).collect::<Vec<_>>().join(" ").trim(), 500)
                    ),
                }
            }
        };
        timeout(patience, answer).await.map_err(|_| {
            let seconds = patience.as_secs_f64();
            anyhow!("{name} gave no answer in {seconds} s. Try again with a longer timeout, or use the action reload.")
        })?
    }

    /// Waits until the server has been quiet for a moment, has no work in hand, and `is_done`.
    pub async fn settle(&self, is_done: impl Fn(&Inbox) -> bool) {
        let mut inbox = self.inbox.subscribe();
        let calm = async {
            loop {
                _ = inbox.wait_for(|inbox| inbox.busy.is_empty() && is_done(inbox)).await;
                if timeout(QUIET, inbox.changed()).await.is_err() {
                    break;
                }
            }
        };
        tokio::select! {
            () = calm => {}
            _ = self.child.ended() => {}
        }
    }

    pub async fn loss(&self) -> anyhow::Error {
        self.child.stop().await;
        let cause =
            self.nonsense.get().map_or_else(|| self.child.epitaph(), |it| format!("it does not speak LSP ({it})"));
        anyhow!("{}: {cause}\nThe next call starts it again. Its command can be changed in lsp.json.", self.name())
    }

    pub async fn close(&self) {
        _ = self.ask("shutdown", Value::Null, FAREWELL).await;
        self.tell("exit", Value::Null);
        self.child.stop().await;
    }
}

/// The bound brings `call` into scope.
fn call<S: LspService>(mut service: S, request: AnyRequest) -> S::Future {
    service.call(request)
}

fn our_capabilities() -> Value {
    let kinds = ["", "quickfix", "refactor", "refactor.extract", "refactor.inline", "refactor.rewrite", "source"];
    json!({
        "window": { "workDoneProgress": true },
        "workspace": {
            "applyEdit": true,
            "configuration": true,
            "workspaceFolders": true,
            "symbol": {},
            "workspaceEdit": { "documentChanges": true, "resourceOperations": ["create", "rename", "delete"] },
            "fileOperations": { "willRename": true, "didRename": true },
        },
        "textDocument": {
            "synchronization": { "didSave": true },
            "publishDiagnostics": { "versionSupport": true, "dataSupport": true },
            "diagnostic": {},
            "hover": { "contentFormat": ["markdown", "plaintext"] },
            "definition": {},
            "typeDefinition": {},
            "implementation": {},
            "references": {},
            "rename": {},
            "documentSymbol": { "hierarchicalDocumentSymbolSupport": true },
            "codeAction": {
                "codeActionLiteralSupport": { "codeActionKind": { "valueSet": kinds } },
                "dataSupport": true,
                "resolveSupport": { "properties": ["edit"] },
            },
        },
    })
}
