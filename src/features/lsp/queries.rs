//! The actions that change nothing.

use std::collections::HashMap;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

use super::diagnostics::describe;
use super::documents::MOST_OPEN;
use super::job::Job;
use super::place::{LINE_CELLS, items, label, path_of, text_of, uri_of};
use crate::os::paths;
use crate::render::amount;
use crate::render::text::clip;
use crate::tools::budget::with_notes;

/// Of a folder, for its diagnostics.
const MOST_CHECKED: usize = 256;
const MOST_LISTED: usize = 500;
const KINDS: &str = "file module namespace package class method property field constructor enum interface function \
                     variable constant string number boolean array object key null variant struct event operator type";

impl Job<'_> {
    pub async fn diagnostics(&self) -> Result<String> {
        let (survey, mut notes) = match self.folder() {
            Some(folder) => self.survey(folder, MOST_CHECKED).await?,
            None => self.document().await.map(|it| (vec![(it.client, vec![it.path])], Vec::new()))?,
        };
        let (mut lines, mut checked) = (Vec::new(), 0);
        for (client, files) in survey {
            for batch in files.chunks(MOST_OPEN) {
                client.sync(batch).await;
                let is_done = client.check(batch, self.patience()).await?;
                for file in batch {
                    client.take_new_errors(file);
                    lines.extend(client.diagnostics(file).iter().map(|each| describe(file, each, &self.config.cwd)));
                }
                if !is_done {
                    notes.push(format!("{} has not finished, so there may be more. Ask again.", client.name()));
                    break;
                }
                checked += batch.len();
            }
        }
        let nothing = match checked {
            0 => "No problems so far.".to_owned(),
            _ => format!("No problems in {}.", amount::count(checked, "file")),
        };
        Ok(with_notes(listing(lines, &nothing), &notes))
    }

    pub async fn locations(&self, method: &str) -> Result<String> {
        let document = self.document().await?;
        let mut params = self.position(&document)?;
        if method == "references" {
            params["context"] = json!({ "includeDeclaration": true });
        }
        let found = document.client.ask(&format!("textDocument/{method}"), params, self.patience()).await?;
        let cwd = self.config.cwd.clone();
        let lines = tokio::task::spawn_blocking(move || {
            let mut texts: HashMap<PathBuf, Option<String>> = HashMap::new();
            let line = |place: &Value| {
                let uri = place.get("targetUri").unwrap_or(&place["uri"]);
                let start = &place.get("targetSelectionRange").unwrap_or(&place["range"])["start"];
                let Some(path) = path_of(uri) else { return uri.as_str().unwrap_or_default().to_owned() };
                let text = texts.entry(path.clone()).or_insert_with(|| text_of(&path)).as_deref().unwrap_or_default();
                let source = text.lines().nth(start["line"].as_u64().unwrap_or(0) as usize).unwrap_or_default();
                format!("{}: {}", label(&path, start, &cwd), clip(source.trim(), LINE_CELLS))
            };
            Vec::from_iter(one_or_many(&found).iter().map(line))
        });
        Ok(listing(lines.await?, "Nothing was found there."))
    }

    pub async fn hover(&self) -> Result<String> {
        let document = self.document().await?;
        let found = document.client.ask("textDocument/hover", self.position(&document)?, self.patience()).await?;
        let parts = one_or_many(&found["contents"]).iter().filter_map(|part| part.as_str().or(part["value"].as_str()));
        let parts = parts.map(|part| part.trim().to_owned()).filter(|part| !part.is_empty());
        Ok(listing(parts.collect(), "Nothing is known about that place."))
    }

    pub async fn symbols(&self) -> Result<String> {
        let query = if self.arguments.query.is_empty() { &self.arguments.symbol } else { &self.arguments.query };
        let mut lines = Vec::new();
        let Some(folder) = self.folder() else {
            let document = self.document().await?;
            let params = json!({ "textDocument": { "uri": uri_of(&document.path) } });
            outline(&document.client.ask("textDocument/documentSymbol", params, self.patience()).await?, 0, &mut lines);
            lines.retain(|line| line.to_lowercase().contains(&query.to_lowercase()));
            return Ok(listing(lines, "No symbols were found."));
        };
        ensure!(!query.is_empty(), "Give a query to search the workspace's symbols, or a file for its outline.");
        for (client, files) in self.survey(folder, MOST_CHECKED).await?.0 {
            // Some servers load a project only once one of its files is open.
            self.open(&client, &files[..1]).await;
            let found = client.ask("workspace/symbol", json!({ "query": query }), self.patience()).await?;
            lines.extend(items(&found).iter().filter_map(|symbol| {
                let (path, range) = (path_of(&symbol["location"]["uri"])?, &symbol["location"]["range"]);
                Some(format!("{}: {}", label(&path, &range["start"], &self.config.cwd), title(symbol)))
            }));
        }
        Ok(listing(lines, "No symbols were found."))
    }

    pub fn status(&self) -> String {
        let (running, config) = (self.pool.running(), &self.config);
        let mut lines: Vec<String> = Vec::new();
        let mut missing = Vec::new();
        for (name, recipe) in &self.catalogue.servers {
            let roots = running.iter().filter(|client| client.name() == name);
            let roots: Vec<String> = roots.map(|client| paths::relative(&client.choice.root, &config.cwd)).collect();
            let kinds = recipe.file_types.join(" ");
            match (roots.is_empty(), recipe.program(&config.cwd, config)) {
                (false, _) => lines.push(format!("{name} ({kinds}): running in {}", roots.join(", "))),
                (true, Some(_)) => lines.push(format!("{name} ({kinds}): installed; starts on first use")),
                (true, None) => missing.push(name.as_str()),
            }
        }
        lines.extend((!missing.is_empty()).then(|| format!("Not installed: {}.", missing.join(", "))));
        lines.join("\n")
    }

    pub async fn capabilities(&self) -> Result<String> {
        let clients = match self.folder() {
            Some(folder) => self.survey(folder, MOST_CHECKED).await?.0.into_iter().map(|(client, _)| client).collect(),
            None => vec![self.document().await?.client],
        };
        Ok(Vec::from_iter(clients.iter().map(|client| format!("{}: {}", client.name(), client.capabilities())))
            .join("\n"))
    }

    pub async fn request(&self) -> Result<String> {
        let (arguments, method) = (&self.arguments, self.arguments.query.as_str());
        ensure!(!method.is_empty(), "Give the method as query, such as textDocument/foldingRange.");
        let document = self.document().await.context("The file chooses the server")?;
        let params = if !arguments.payload.is_empty() {
            serde_json::from_str(&arguments.payload).context("payload is not JSON")?
        } else if arguments.line.is_some() || !arguments.symbol.is_empty() {
            self.position(&document)?
        } else {
            json!({ "textDocument": { "uri": uri_of(&document.path) } })
        };
        Ok(document.client.ask(method, params, self.patience()).await?.to_string())
    }

    pub async fn reload(&self) -> String {
        let file = self.context.resolve(&self.arguments.file);
        let is_all = self.folder().is_some();
        let closed = self.pool.close(|client| is_all || client.choice.recipe.takes(&file)).await;
        format!("Stopped {}. The next call starts afresh.", amount::count(closed, "language server"))
    }
}

fn one_or_many(value: &Value) -> &[Value] {
    if value.is_array() || value.is_null() { items(value) } else { std::slice::from_ref(value) }
}

fn listing(mut lines: Vec<String>, nothing: &str) -> String {
    let more = (lines.len() > MOST_LISTED).then(|| format!("Showing {MOST_LISTED} of {}.", lines.len()));
    lines.truncate(MOST_LISTED);
    if lines.is_empty() { nothing.to_owned() } else { with_notes(lines.join("\n"), more.as_slice()) }
}

fn title(symbol: &Value) -> String {
    let kind = KINDS.split(' ').nth((symbol["kind"].as_u64().unwrap_or(0) as usize).wrapping_sub(1));
    format!("{} {}", kind.unwrap_or("symbol"), symbol["name"].as_str().unwrap_or_default())
}

fn outline(symbols: &Value, depth: usize, lines: &mut Vec<String>) {
    let line_of = |symbol: &Value| {
        symbol.get("selectionRange").unwrap_or(&symbol["location"]["range"])["start"]["line"].as_u64().unwrap_or(0)
    };
    let mut symbols: Vec<&Value> = items(symbols).iter().collect();
    symbols.sort_by_key(|symbol| line_of(symbol));
    for symbol in symbols {
        lines.push(format!("{}: {}{}", line_of(symbol).saturating_add(1), "  ".repeat(depth), title(symbol)));
        outline(&symbol["children"], depth + 1, lines);
    }
}
