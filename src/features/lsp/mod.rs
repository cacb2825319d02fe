//! `lsp`: asks language servers about the code, and has them rename and fix it.
//!
//! A call is a [`Job`], which gets a `Client` from the session's [`Pool`], as the [`Catalogue`] says.

mod after_edits;
mod catalogue;
mod changes;
mod client;
mod diagnostics;
mod documents;
mod edits;
mod frames;
mod inbox;
mod job;
mod place;
mod pool;
mod queries;

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Result, bail};
use async_trait::async_trait;
use serde_json::Value;

use crate::config::{Config, Trust};
use crate::engine::{Feature, Host, Tool, ToolContext};
use crate::protocol::{Content, ToolCall, ToolCard, ToolOutput};
use crate::tools::arguments::{Kind, Param, Signature};
use crate::tools::{Call, CoreTool, Offer, Run, budget, diff, disk};
use catalogue::Catalogue;
use job::{Arguments, Job};
use pool::Pool;

const SUMMARY: &str = "Ask language servers for errors, definitions and renames";
const ACTIONS: &[&str] = &[
    "diagnostics",
    "definition",
    "type_definition",
    "implementation",
    "references",
    "hover",
    "symbols",
    "rename",
    "rename_file",
    "code_actions",
    "status",
    "capabilities",
    "request",
    "reload",
];

const TOOL: CoreTool = CoreTool {
    name: "lsp",
    summary: SUMMARY,
    description: "Ask a language server about code: errors, definitions, references, types, symbols, renames, fixes. \
                  Point at a place with file and line and/or symbol. Once one runs, edits report the errors they add.",
    signature: Signature {
        params: &[
            Param::required("action", Kind::OneOf(ACTIONS)).or(&["operation"]),
            Param::optional("file", Kind::Text).about("* is the whole workspace").or(&["path", "filePath"]),
            Param::optional("line", Kind::AtLeast(1)),
            Param::optional("symbol", Kind::Text).about("A name on that line; name#2 is its second use"),
            Param::optional("query", Kind::Text)
                .about("symbols: what to find. code_actions: number or title to apply; omit to list. request: method"),
            Param::optional("newName", Kind::Text).about("rename: new name. rename_file: new path").or(&["newPath"]),
            Param::optional("apply", Kind::Flag).about("false previews the change"),
            Param::optional("payload", Kind::Text).about("request: JSON params; default: the place"),
            Param::optional("timeout", Kind::Positive).about("Seconds; default 30"),
        ],
        reshape: |given| {
            let as_objects = given.get_mut("payload").filter(|payload| payload.is_object() || payload.is_array());
            as_objects.into_iter().for_each(|payload| *payload = payload.to_string().into());
            Ok(())
        },
    },
    offer: Offer::Deferred,
    run: Run::Waits(|arguments, context| Box::pin(run(arguments, context))),
    card,
};

pub struct Lsp;

#[async_trait]
impl Feature for Lsp {
    fn name(&self) -> &str {
        "lsp"
    }

    fn summary(&self) -> &str {
        SUMMARY
    }

    fn tools(&self) -> Vec<Arc<dyn Tool>> {
        vec![Arc::new(TOOL)]
    }

    fn refresh(&self, host: &Host) {
        let (pool, config) = (Pool::of(host), host.config());
        if !pool.running().is_empty() {
            let (is_refused, is_confined) = (config.trust == Trust::Refused, config.confinement().is_some());
            host.spawn(async move { _ = pool.close(|client| is_refused || client.is_confined != is_confined).await });
        }
    }

    async fn stop(&self, host: &Host) {
        Pool::of(host).close(|_| true).await;
    }

    async fn before_tool(&self, call: &mut ToolCall, host: &Host) -> Result<(), String> {
        let pool = Pool::of(host);
        if !pool.running().is_empty() {
            let config = host.config();
            after_edits::prepare(&pool, &config.cwd, &edited_files(call, &config)).await;
        }
        Ok(())
    }

    async fn after_tool(&self, call: &ToolCall, output: &mut ToolOutput, host: &Host) {
        let pool = Pool::of(host);
        let mut clients = pool.running();
        if clients.is_empty() {
            return;
        }
        let config = host.config();
        let files = edited_files(call, &config);
        clients.retain(|client| !output.is_error && files.iter().any(|file| file.starts_with(&client.choice.root)));
        host.stopping().run_until_cancelled(after_edits::recheck(&clients, &files)).await;
        output.content.extend(after_edits::news(&pool, &config.cwd).map(Content::text));
        if !clients.is_empty() || call.name == TOOL.name {
            pool.rest();
        }
    }
}

fn edited_files(call: &ToolCall, config: &Config) -> Vec<PathBuf> {
    disk::written_paths(call).into_iter().map(|path| config.resolve(path)).collect()
}

async fn run(arguments: Value, context: &ToolContext) -> Result<ToolOutput> {
    let arguments: Arguments = serde_json::from_value(arguments)?;
    let host = context.host.upgrade()?;
    let pool = Pool::of(&host);
    let mut config = (*context.config).clone();
    if !matches!(arguments.action.as_str(), "status" | "reload") {
        context.cancel.run_until_cancelled(pool.require_trust(&host)).await.unwrap_or_else(stopped)?;
        config.trust = Trust::Trusted;
    }
    let catalogue = Catalogue::load(&config)?;
    pool.set_idle_timeout(catalogue.idle_timeout_ms);
    let job = Job { arguments, context, config, catalogue, pool, began: std::time::SystemTime::now() };
    let mut output = context.cancel.run_until_cancelled(act(&job)).await.unwrap_or_else(stopped)?;
    output.content = vec![Content::text(budget::fit(&output.to_text(), &job.config.pim_dir, "lsp", "txt"))];
    Ok(output)
}

fn stopped<T>() -> Result<T> {
    bail!("Stopped by the user. A change to files was made whole or not at all.")
}

async fn act(job: &Job<'_>) -> Result<ToolOutput> {
    Ok(ToolOutput::text(match job.arguments.action.as_str() {
        "rename" => return job.rename().await,
        "rename_file" => return job.rename_file().await,
        "code_actions" => return job.code_actions().await,
        "diagnostics" => job.diagnostics().await?,
        "hover" => job.hover().await?,
        "symbols" => job.symbols().await?,
        "status" => job.status(),
        "capabilities" => job.capabilities().await?,
        "request" => job.request().await?,
        "reload" => job.reload().await,
        "type_definition" => job.locations("typeDefinition").await?,
        method => job.locations(method).await?,
    }))
}

fn card(call: &Call) -> ToolCard {
    let line = call.arguments["line"].as_u64().map(|line| format!(":{line}")).unwrap_or_default();
    let place = call.relative(call.text("file")) + &line;
    let new_name = Some(call.text("newName")).filter(|name| !name.is_empty()).map(|name| format!("→ {name}"));
    let words =
        [call.text("action"), &place, call.text("symbol"), call.text("query"), new_name.as_deref().unwrap_or("")];
    diff::with_changes(
        call.card("LSP", Vec::from_iter(words.into_iter().filter(|word| !word.is_empty())).join(" ")),
        call,
    )
}
