//! Search through `qmd`, where the user has installed it.

use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use serde::Deserialize;

use super::Store;
use crate::os::process::{Ending, Program, output};
use crate::protocol::surrogates;

const PATIENCE: Duration = Duration::from_secs(60);
const MOST_BYTES: usize = 4 << 20;

/// Whether this session has had qmd index the memory since it last changed it.
#[derive(Default)]
pub struct Indexed(pub AtomicBool);

#[derive(Deserialize)]
struct Found {
    file: String,
    #[serde(default)]
    score: f64,
    #[serde(default)]
    snippet: String,
}

/// Each result, ready to show.
pub async fn search(
    qmd: &Path,
    store: &Store,
    indexed: &Indexed,
    mode: &str,
    query: &str,
    limit: usize,
) -> Result<Vec<String>> {
    let collection = store.scoped("pi-memory");
    if !indexed.0.load(Ordering::Relaxed) {
        if !run(qmd, store, &["collection", "list"]).await?.split_whitespace().any(|word| word == collection) {
            run(qmd, store, &["collection", "add", &store.memory.to_string_lossy(), "--name", &collection]).await?;
        } else if !matches!(store.env.get("PI_MEMORY_QMD_UPDATE"), Some("manual" | "off")) {
            run(qmd, store, &["update"]).await?;
        }
        indexed.0.store(true, Ordering::Relaxed);
    }
    let command = match mode {
        "semantic" => "vsearch",
        "deep" => "query",
        _ => "search",
    };
    let printed =
        run(qmd, store, &[command, "--json", "-c", &collection, "-n", &limit.to_string(), "--", query]).await?;
    if printed.trim().starts_with("No results") {
        return Ok(Vec::new());
    }
    // Progress lines may come first.
    let mut starts = printed.match_indices('[').map(|(at, _)| &printed[at..]);
    let found: Vec<Found> = starts.find_map(|rest| surrogates::parse(rest).ok()).context("qmd printed no results")?;
    let prefix = format!("qmd://{collection}/");
    let shown =
        |it: Found| format!("{} (score {})\n{}", it.file.trim_start_matches(&prefix), it.score, it.snippet.trim());
    Ok(found.into_iter().take(limit).map(shown).collect())
}

async fn run(qmd: &Path, store: &Store, args: &[&str]) -> Result<String> {
    let printed =
        output(&Program { path: qmd, args, cwd: &store.memory, env: &store.env }, PATIENCE, MOST_BYTES).await?;
    ensure!(printed.ending != Ending::TimedOut, "qmd took more than {} s", PATIENCE.as_secs());
    ensure!(printed.ending == Ending::Exited(0), "qmd {} failed: {}", args[0], printed.stderr);
    Ok(String::from_utf8_lossy(&printed.stdout).into_owned())
}
