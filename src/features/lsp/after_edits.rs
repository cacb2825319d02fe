//! Once a server runs, the errors that an edit brings follow its result.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::join_all;

use super::client::Client;
use super::diagnostics::describe;
use super::pool::Pool;
use crate::tools::budget::with_notes;

/// How long an edit's result waits for the server. What comes later follows the next result.
const PATIENCE: Duration = Duration::from_secs(3);
const BACKGROUND_PATIENCE: Duration = Duration::from_secs(60);
/// Of the files last used, which an edit elsewhere may have broken.
const MOST_RECHECKED: usize = 12;
const MOST_SHOWN: usize = 20;

/// Before `files` change, learns which errors they have already. Gives the servers that will care.
pub async fn prepare(pool: &Pool, cwd: &Path, files: &[PathBuf]) -> Vec<Arc<Client>> {
    let mut clients = pool.running();
    let is_ours = |root: &Path| root.starts_with(cwd) && files.iter().any(|file| file.starts_with(root));
    clients.retain(|client| is_ours(&client.choice.root));
    for client in &clients {
        client.sync(&own(client, files)).await;
        let mut unknown = recent(client).await;
        unknown.retain(|file| !client.told().knows(file));
        note_old_errors(client, &unknown).await;
        if !std::mem::replace(&mut client.told().has_seen_an_edit, true) {
            client.diagnosed_files().iter().for_each(|file| _ = client.take_new_errors(file));
        }
    }
    clients
}

async fn note_old_errors(client: &Client, files: &[PathBuf]) {
    if !files.is_empty() {
        _ = client.check(files, PATIENCE).await;
        files.iter().for_each(|file| _ = client.take_new_errors(file));
    }
}

pub async fn recheck(clients: &[Arc<Client>], files: &[PathBuf]) {
    let mut checks = Vec::new();
    for client in clients {
        client.announce(files);
        client.sync(&own(client, files)).await;
        if files.iter().any(|file| client.choice.recipe.takes(file)) {
            let (client, recent) = (client.clone(), recent(client).await);
            checks.push(tokio::spawn(async move { client.check(&recent, BACKGROUND_PATIENCE).await }));
        }
    }
    _ = tokio::time::timeout(PATIENCE, join_all(checks)).await;
}

/// The errors under `cwd` that the model has not heard of.
pub fn news(pool: &Pool, cwd: &Path) -> Option<String> {
    let mut lines = Vec::new();
    for client in pool.running().iter().filter(|client| client.told().has_seen_an_edit) {
        for file in client.diagnosed_files().iter().filter(|file| file.starts_with(cwd)) {
            lines.extend(client.take_new_errors(file).iter().map(|error| describe(file, error, cwd)));
        }
    }
    let more = lines.len().checked_sub(MOST_SHOWN + 1).map(|more| format!("{} more: see lsp diagnostics.", more + 1));
    lines.truncate(MOST_SHOWN);
    (!lines.is_empty()).then(|| with_notes(format!("New errors:\n{}", lines.join("\n")), more.as_slice()))
}

fn own(client: &Client, files: &[PathBuf]) -> Vec<PathBuf> {
    files.iter().filter(|file| file.starts_with(&client.choice.root)).cloned().collect()
}

async fn recent(client: &Client) -> Vec<PathBuf> {
    client.open_files().await.into_iter().rev().take(MOST_RECHECKED).collect()
}
