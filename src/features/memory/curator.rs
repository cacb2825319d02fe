//! The curator: fixed rules that keep a memory current. It asks no model, and audits every change.

use anyhow::Result;
use jiff::civil::Date;
use jiff::{Timestamp, ToSpan};
use serde_json::{Value, json};

use super::entry::Entry;
use super::places::{hash, short_hash};
use super::store::{self, DURABLE, REVIEW};
use super::{Store, history, learning, notes, review};
use crate::config::json;
use crate::protocol::{Object, now_iso};
use crate::render::amount::count;

const STATE_FILE: &str = ".curator-state.json";

struct Patch {
    target: &'static str,
    operation: &'static str,
    old: Option<String>,
    new: Option<String>,
    reason: &'static str,
}

pub fn run(store: &Store) -> Result<String> {
    if !store.exists() {
        return Ok("There is no memory to curate yet.".into());
    }
    store.change("Curate", || curate(store, store::today()))
}

/// Only under the lock.
pub fn curate(store: &Store, today: Date) -> Result<String> {
    let (started, mut updated) = (now_iso(), 0);
    let audit = |Patch { target, operation, old, new, reason }| {
        let mut record = json!({
            "runId": started, "target": target, "operation": operation, "old": old, "new": new,
            "reason": reason, "reviewedAt": started, "actor": "pi-memory-curator",
        });
        record.as_object_mut().into_iter().for_each(|fields| fields.retain(|_, value| !value.is_null()));
        store::append_line(&store.memory.join("audit/curator.jsonl"), &record)
    };
    let reviewed = store.entries(REVIEW)?;
    for (target, file) in DURABLE {
        let patches = store.edit(file, |entries| {
            let patches = tidy(target, entries, today);
            if updated == 0 && !patches.is_empty() {
                history::safeguard(store, "before curating")?;
            }
            Ok(patches)
        })?;
        updated += patches.len();
        patches.into_iter().try_for_each(audit)?;
        for entry in store.entries(file)?.iter().filter(|entry| has_expired(entry, today)) {
            if !reviewed.iter().any(|known| known.0.contains(&entry.0)) {
                store.add(REVIEW, expiry_notice(target, entry))?;
            }
        }
    }

    // It only saves work, so one that a hand edit has spoilt is begun afresh.
    let mut state: Object = json::read(&store.memory.join(STATE_FILE)).ok().flatten().unwrap_or_default();
    let log_file = store::daily(today.saturating_sub(1.day()));
    let log = store.read(&log_file)?;
    let fingerprint = Value::from(hash(&log));
    if state.insert("minedLog".into(), fingerprint.clone()) != Some(fingerprint) {
        learning::note(store, REVIEW, &learning::mine(&log), &log_file, today)?;
    }
    review::propose(store, REVIEW, today)?;
    let mut for_review = 0;
    for entry in store.entries(REVIEW)?.into_iter().filter(|entry| !reviewed.contains(entry)) {
        let old = reviewed.iter().find(|old| old.id() == entry.id()).map(|old| old.0.clone());
        let operation = if old.is_some() { "replace" } else { "append_review" };
        let reason = if entry.get("kind") == review::EXPIRED { "temporary entry expired" } else { "learning" };
        for_review += 1;
        audit(Patch { target: "review", operation, old, new: Some(entry.0), reason })?;
    }

    let summary = format!("Curated: {}, {}.", count(updated, "update"), count(for_review, "review item"));
    state.extend([("lastRunAt".into(), json!(started)), ("lastRunSummary".into(), json!(summary))]);
    store::write(&store.memory.join(STATE_FILE), format!("{:#}\n", Value::Object(state)))?;
    Ok([Some(summary), review::reminder(store)].into_iter().flatten().collect::<Vec<_>>().join(" "))
}

pub fn last_run(store: &Store) -> Option<String> {
    let state: Value = json::read(&store.memory.join(STATE_FILE)).ok()??;
    Some(format!("Last run {}. {}", state["lastRunAt"].as_str()?, state["lastRunSummary"].as_str()?))
}

fn tidy(target: &'static str, entries: &mut Vec<Entry>, today: Date) -> Vec<Patch> {
    let mut patches = Vec::new();
    if notes::drop_duplicates(entries) > 0 {
        patches.push(Patch { target, operation: "dedupe", old: None, new: None, reason: "exact duplicates" });
    }
    for entry in entries {
        let old = entry.0.clone();
        if let Some(reason) = advance(entry, today) {
            patches.push(Patch { target, operation: "replace", old: Some(old), new: Some(entry.0.clone()), reason });
        }
    }
    patches
}

/// Brings an event or a quota up to `today`, and says why. The entry's own words stay.
fn advance(entry: &mut Entry, today: Date) -> Option<&'static str> {
    let month = today.strftime("%Y-%m").to_string();
    let is_reset = match entry.get("reset").parse::<Timestamp>() {
        Ok(reset) => reset <= Timestamp::now(),
        Err(_) => entry.date("reset").is_some_and(|reset| reset <= today),
    };
    let is_old_month = !entry.get("month").is_empty() && *entry.get("month") < *month;
    match (entry.get("type"), entry.get("status"), entry.date("date")) {
        ("event", "planned" | "today", Some(date)) if date < today => {
            entry.set("status", "past");
            Some("the event is past")
        }
        ("event", "planned", Some(date)) if date == today => {
            entry.set("status", "today");
            Some("the event is today")
        }
        ("quota", status, _) if status != "archived" && (is_old_month || (status == "exhausted" && is_reset)) => {
            const RENEWED: &str = "\nRenewed on ";
            for (key, value) in [("status", "active"), ("month", &month), ("used", "0")] {
                entry.set(key, value);
            }
            entry.set_body(&format!("{}{RENEWED}{today}.", entry.body().split(RENEWED).next().unwrap_or_default()));
            Some("the quota has renewed")
        }
        _ => None,
    }
}

fn has_expired(entry: &Entry, today: Date) -> bool {
    entry.get("type") == "temporary"
        && entry.get("status") != "archived"
        && entry.date("date").is_some_and(|last| last < today)
}

fn expiry_notice(source: &str, entry: &Entry) -> Entry {
    let id = format!("exp_{}", short_hash(&entry.0));
    let head = [("type", "review"), ("status", "proposed"), ("id", &id), ("kind", review::EXPIRED), ("source", source)];
    Entry::new(&head, &format!("Proposal: Forget this, which has expired.\n{}", entry.0))
}
