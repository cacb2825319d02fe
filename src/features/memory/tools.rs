//! The six tools, with pi-suite's names and parameters.

use std::sync::Arc;

use anyhow::{Result, ensure};
use serde_json::Value;

use super::notes::{self, text};
use super::qmd::{self, Indexed};
use super::{Store, blocking, changing, curator, scratchpad, search};
use crate::engine::{Tool, ToolContext};
use crate::protocol::{ToolCard, ToolOutput};
use crate::tools::arguments::{Kind, Param, Signature};
use crate::tools::{Call, CoreTool, Offer, Run, budget};

const MOST_RESULTS: u64 = 50;
const MOST_QUERY_BYTES: usize = 2000;

const READ: CoreTool = CoreTool {
    name: "memory_read",
    summary: "Read the memory",
    description: "Read a file of your memory, which lasts across sessions. list names the daily logs.",
    signature: Signature::new(&[
        Param::required(
            "target",
            Kind::OneOf(&["long_term", "daily", "user", "state", "review", "scratchpad", "list", "all"]),
        ),
        Param::optional("date", Kind::Text).about("daily: YYYY-MM-DD; default today"),
    ]),
    offer: Offer::Deferred,
    run: Run::Reads(|arguments, context| {
        let found = notes::read(&Store::of(&context.config)?, text(&arguments, "target"), text(&arguments, "date"))?;
        Ok(fitted(&found, context))
    }),
    card: |call| card(call, "Recall", &["target", "date"]),
};

const SEARCH: CoreTool = CoreTool {
    name: "memory_search",
    summary: "Search the memory",
    description: "Search all of your memory, past daily logs included.",
    signature: Signature::new(&[
        Param::required("query", Kind::Text),
        Param::optional("mode", Kind::OneOf(&["keyword", "semantic", "deep"])).about("Default keyword"),
        Param::optional("limit", Kind::AtLeast(1)).about("Default 5"),
    ]),
    offer: Offer::Deferred,
    run: Run::Asks(|arguments, context| Box::pin(find(arguments, context))),
    card: |call| card(call, "Recall", &["query"]),
};

const WRITE: CoreTool = CoreTool {
    name: "memory_write",
    summary: "Add to the memory",
    description: "Remember something in memory for later sessions. long_term: facts and decisions. user: about the \
                  user. state: what has a date or runs out. daily: today's log. review: for the user to check.",
    signature: Signature::new(&[
        Param::required("target", Kind::OneOf(&["long_term", "daily", "user", "state", "review"])),
        Param::required("content", Kind::Text),
        Param::optional("mode", Kind::OneOf(&["append", "overwrite"])).about("overwrite is for long_term"),
        Param::optional("type", Kind::OneOf(&["fact", "preference", "event", "temporary", "quota", "review"])),
        Param::optional("status", Kind::Text).about("planned, today, past, active, exhausted or archived"),
        Param::optional("date", Kind::Text).about("YYYY-MM-DD: an event's day, or a temporary entry's last"),
        Param::optional("ttlDays", Kind::Text).about("temporary: days to last, in place of date"),
        Param::optional("provider", Kind::Text).about("quota: whose"),
        Param::optional("reset", Kind::Text).about("quota: when it renews"),
        Param::optional("month", Kind::Text).about("quota: YYYY-MM"),
        Param::optional("used", Kind::Text),
        Param::optional("limit", Kind::Text),
    ]),
    offer: Offer::Deferred,
    run: Run::Waits(|arguments, context| Box::pin(change(arguments, context, notes::write))),
    card: |call| card(call, "Remember", &["target", "content"]),
};

const EDIT: CoreTool = CoreTool {
    name: "memory_edit",
    summary: "Correct the memory",
    description: "Change or forget whole entries of a memory file, or lines of a list in it. compact drops duplicates.",
    signature: Signature::new(&[
        Param::required("action", Kind::OneOf(&["read", "add", "replace", "remove", "replace_all", "compact"])),
        Param::optional("target", Kind::OneOf(&["memory", "user", "state", "review"])).about("Default memory"),
        Param::optional("content", Kind::Text).about("The whole new entry; for replace_all, entries parted by § lines"),
        Param::optional("oldText", Kind::Text).about("Text that only the entry to replace or remove has"),
    ]),
    offer: Offer::Deferred,
    run: Run::Waits(|arguments, context| {
        Box::pin(change(arguments, context, |store, given, _| notes::edit(store, given)))
    }),
    card: |call| card(call, "Memory", &["action", "target", "oldText"]),
};

const SCRATCHPAD: CoreTool = CoreTool {
    name: "scratchpad",
    summary: "Keep a checklist across sessions",
    description: "A checklist in memory, of things to come back to in later sessions.",
    signature: Signature::new(&[
        Param::required("action", Kind::OneOf(&["add", "done", "undo", "clear_done", "list"])),
        Param::optional("text", Kind::Text).about("The item; for done and undo, part of it"),
    ]),
    offer: Offer::Deferred,
    run: Run::Waits(|arguments, context| {
        Box::pin(change(arguments, context, |store, given, session| {
            scratchpad::act(store, text(given, "action"), text(given, "text"), session)
        }))
    }),
    card: |call| card(call, "Scratchpad", &["action", "text"]),
};

const CURATE: CoreTool = CoreTool {
    name: "memory_curate",
    summary: "Tidy the memory",
    description: "Tidy memory now: duplicates, past events, expired entries, quotas, and proposals for the user.",
    signature: Signature::new(&[]),
    offer: Offer::Deferred,
    run: Run::Waits(|arguments, context| Box::pin(change(arguments, context, |store, _, _| curator::run(store)))),
    card: |call| card(call, "Curate memory", &[]),
};

pub fn all(is_slim: bool) -> Vec<Arc<dyn Tool>> {
    let tools = [READ, SEARCH, WRITE, EDIT, SCRATCHPAD, CURATE].into_iter();
    tools.filter(|tool| !is_slim || tool.is_read_only()).map(|tool| Arc::new(tool) as Arc<dyn Tool>).collect()
}

/// Whether a call changes what is meant to last, and so is worth a new prompt.
pub fn is_durable(name: &str, arguments: &Value) -> bool {
    match name {
        "memory_write" | "memory_edit" => {
            arguments["action"] != "read" && !matches!(text(arguments, "target"), "daily" | "review")
        }
        _ => name == CURATE.name,
    }
}

/// Whether a call puts a note where it lasts.
pub fn saves(name: &str, arguments: &Value) -> bool {
    is_durable(name, arguments) && !text(arguments, "content").is_empty()
}

fn card(call: &Call, label: &str, shown: &[&str]) -> ToolCard {
    let words = shown.iter().map(|name| call.text(name)).filter(|word| !word.is_empty());
    call.card(label, Vec::from_iter(words).join(" · "))
}

fn fitted(report: &str, context: &ToolContext) -> ToolOutput {
    ToolOutput::text(budget::fit(report, &context.config.pim_dir, "memory", "md"))
}

async fn change(
    arguments: Value,
    context: &ToolContext,
    work: fn(&Store, &Value, &str) -> Result<String>,
) -> Result<ToolOutput> {
    let host = context.host.upgrade()?;
    let session = host.state().header.id;
    let report = changing(&context.config, move |store| work(store, &arguments, &session)).await?;
    host.local::<Indexed>().0.store(false, std::sync::atomic::Ordering::Relaxed);
    Ok(fitted(&report, context))
}

async fn find(arguments: Value, context: &ToolContext) -> Result<ToolOutput> {
    let store = Store::of(&context.config)?.for_provider(&context.config, &context.model.provider);
    let query = text(&arguments, "query").to_owned();
    ensure!(query.len() <= MOST_QUERY_BYTES, "The query is over {MOST_QUERY_BYTES} bytes. Give a few words.");
    let limit = arguments["limit"].as_u64().map_or(search::RESULTS, |limit| limit.min(MOST_RESULTS) as usize);
    let mode = arguments["mode"].as_str().unwrap_or("keyword");
    let mut notes = Vec::new();
    if let Some(qmd) = store.env.which("qmd").filter(|_| store.exists() && !query.is_empty()) {
        let indexed = context.host.upgrade()?.local::<Indexed>();
        match qmd::search(&qmd, &store, &indexed, mode, &query, limit).await {
            Ok(found) if !found.is_empty() => return Ok(fitted(&found.join("\n\n"), context)),
            Ok(_) if mode == "keyword" => {}
            Ok(_) => notes.push("Searched by keyword: qmd found nothing. The user may need to run `qmd embed`.".into()),
            Err(error) => notes.push(format!("Searched without qmd: {error:#}")),
        }
    } else if mode != "keyword" {
        notes.push(format!("Searched by keyword: {mode} search needs qmd."));
    }
    let report = blocking(&store, move |store| search::report(store, &query, limit)).await?;
    Ok(fitted(&budget::with_notes(report, &notes), context))
}
