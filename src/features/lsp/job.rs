//! One call of the tool, and what its actions have in common.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use anyhow::{Context, Result, ensure};
use serde::Deserialize;
use serde_json::{Value, json};

use super::catalogue::Catalogue;
use super::client::Client;
use super::place::{self, uri_of};
use super::pool::Pool;
use crate::config::Config;
use crate::engine::ToolContext;
use crate::tools::disk::{Target, TextFile};

const USUAL_SECONDS: f64 = 30.0;
const MOST_SECONDS: f64 = 600.0;

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Arguments {
    pub action: String,
    pub file: String,
    pub line: Option<usize>,
    pub symbol: String,
    pub query: String,
    #[serde(rename = "newName")]
    pub new_name: String,
    pub apply: Option<bool>,
    pub payload: String,
    pub timeout: Option<f64>,
}

pub struct Job<'a> {
    pub arguments: Arguments,
    pub context: &'a ToolContext,
    pub config: Config,
    pub catalogue: Catalogue,
    pub pool: Arc<Pool>,
    pub began: SystemTime,
}

/// The call's file, open in its server.
pub struct Document {
    pub client: Arc<Client>,
    pub path: PathBuf,
    pub text: String,
}

/// The files under a folder that each server takes.
pub type Survey = Vec<(Arc<Client>, Vec<PathBuf>)>;

impl Job<'_> {
    pub fn patience(&self) -> Duration {
        Duration::from_secs_f64(self.arguments.timeout.unwrap_or(USUAL_SECONDS).min(MOST_SECONDS))
    }

    /// The folder that the call is about, unless it is about one file.
    pub fn folder(&self) -> Option<PathBuf> {
        let written = self.arguments.file.trim_end_matches(['*', '/']);
        let whole = self.arguments.file.starts_with('/') || !written.is_empty();
        Some(if whole { self.context.resolve(written) } else { self.config.cwd.clone() }).filter(|path| path.is_dir())
    }

    pub async fn client_for(&self, file: &Path) -> Result<Arc<Client>> {
        // A library's file belongs with the server that led to it.
        let is_outside = !file.starts_with(&self.config.cwd);
        match self.pool.running().into_iter().find(|client| is_outside && client.choice.recipe.takes(file)) {
            Some(client) => Ok(client),
            None => self.pool.client(self.catalogue.choose(file, &self.config)?, &self.config, self.patience()).await,
        }
    }

    pub async fn document(&self) -> Result<Document> {
        ensure!(self.folder().is_none(), "{} needs a file.", self.arguments.action);
        let target = Target::file(&self.arguments.file, self.context)?;
        let path = target.path.clone();
        let text =
            tokio::task::spawn_blocking(move || anyhow::Ok(TextFile::decode(&target.load()?, &target)?.text)).await??;
        let client = self.client_for(&path).await?;
        self.open(&client, std::slice::from_ref(&path)).await;
        Ok(Document { client, path, text })
    }

    /// A server that is still indexing answers that it found nothing, so this waits for it.
    pub async fn open(&self, client: &Client, files: &[PathBuf]) -> Vec<PathBuf> {
        let opened = client.sync(files).await;
        if !client.inbox.borrow().busy.is_empty() {
            _ = tokio::time::timeout(self.patience(), client.settle(|_| true)).await;
        }
        opened
    }

    /// The parameters that name the call's position.
    pub fn position(&self, document: &Document) -> Result<Value> {
        let position = place::find(&document.text, self.arguments.line, &self.arguments.symbol)?;
        Ok(json!({ "textDocument": { "uri": uri_of(&document.path) }, "position": position }))
    }

    /// Starts the servers for the first `most` source files under `folder`. The notes say what is left out.
    pub async fn survey(&self, folder: PathBuf, most: usize) -> Result<(Survey, Vec<String>)> {
        let recipes =
            self.catalogue.servers.values().filter(|recipe| recipe.program(&self.config.cwd, &self.config).is_some());
        let recipes: Vec<_> = recipes.cloned().collect();
        let files = tokio::task::spawn_blocking(move || {
            let walk = ignore::WalkBuilder::new(folder)
                .require_git(false)
                .filter_entry(|entry| entry.file_name() != "node_modules")
                .sort_by_file_name(Ord::cmp)
                .build();
            let paths = walk.flatten().map(ignore::DirEntry::into_path);
            Vec::from_iter(
                paths.filter(|path| recipes.iter().any(|it| it.takes(path)) && path.is_file()).take(most + 1),
            )
        });
        let (files, mut survey, mut notes) = (files.await?, Survey::new(), Vec::new());
        notes.extend((files.len() > most).then(|| format!("Only the first {most} files were opened. Name a folder.")));
        let mut failed = Vec::new();
        for file in files.into_iter().take(most) {
            let choice = self.catalogue.choose(&file, &self.config).ok();
            let Some(choice) = choice.filter(|choice| !failed.contains(&choice.name)) else { continue };
            let name = choice.name.clone();
            match self.pool.client(choice, &self.config, self.patience()).await {
                Ok(client) => match survey.iter_mut().find(|(known, _)| Arc::ptr_eq(known, &client)) {
                    Some((_, files)) => files.push(file),
                    None => survey.push((client, vec![file])),
                },
                Err(error) => _ = (failed.push(name), notes.push(format!("{error:#}"))),
            }
        }
        survey.first().with_context(|| match notes.is_empty() {
            true => "No installed language server takes any file there. The action status lists them.".to_owned(),
            false => notes.join("\n"),
        })?;
        Ok((survey, notes))
    }
}
