//! `REVIEW.md`: candidates become proposals, and only the user's approval makes a proposal part of the memory.

use anyhow::{Context, Result, bail, ensure};
use jiff::ToSpan;
use jiff::civil::Date;

use super::entry::{self, Entry};
use super::store::{self, DURABLE, LONG_TERM, REVIEW};
use super::{Store, history, learning, skills};
use crate::protocol::now_iso;
use crate::render::{amount, text};

pub const EXPIRED: &str = "expired";
const MEMORY: &str = "memory_promotion";
pub const SKILL: &str = "skill_promotion";
const SIGHTINGS_NEEDED: u64 = 2;
const STALE_DAYS: i32 = 30;
const MOST_LISTED: usize = 50;
const GIST_CELLS: usize = 160;

/// Makes a proposal of each candidate in `queue` that is ready. Only under the lock.
pub fn propose(store: &Store, queue: &str, today: Date) -> Result<()> {
    let drafts = store.env.get("PI_MEMORY_SKILL_DRAFTS").unwrap_or("auto-draft");
    // Drafts are versioned, pushed and read by Pi, so a private one waits for approval.
    let writes_drafts = drafts == "auto-draft" && queue == REVIEW;
    store.edit(queue, |entries| {
        let sources = entries.iter().flat_map(|entry| entry.get("source_candidate_ids").split(','));
        let proposed: Vec<String> = sources.map(Into::into).collect();
        let mut proposals = Vec::new();
        for candidate in entries.iter_mut().filter(|it| it.get("status") == "candidate" && !proposed.contains(&it.id()))
        {
            let is_skill = candidate.get("kind") == "skill_candidate" || candidate.get("target_hints") == "skill";
            if learning::sightings(candidate) < SIGHTINGS_NEEDED && candidate.get("confidence") != "high" {
                if candidate.date("last_seen").is_some_and(|seen| seen <= today.saturating_sub(STALE_DAYS.days())) {
                    candidate.set("status", "needs_review");
                }
            } else if !is_skill || drafts != "off" {
                let mut proposal = proposal(store, candidate, is_skill);
                // If the draft cannot be written, it stays a proposal, and approving it says why.
                if is_skill && writes_drafts && skills::write_draft(store, &proposal).is_ok() {
                    settle(&mut proposal, "approved");
                }
                proposals.push(proposal);
            }
        }
        entries.extend(proposals);
        Ok(())
    })
}

/// In the shape that pi-suite can approve too.
fn proposal(store: &Store, candidate: &Entry, is_skill: bool) -> Entry {
    let (source, summary) = (candidate.id(), gist(candidate));
    let (prefix, kind, (target, body)) = if is_skill {
        ("skill", SKILL, skills::proposal(store, candidate, summary))
    } else {
        let (target, kind) =
            if candidate.get("kind") == "preference" { ("user", "preference") } else { ("memory", "fact") };
        (
            "mem",
            MEMORY,
            (target.to_owned(), format!("Proposal: Add this to {target}.\nMemory: [type:{kind}]\n{summary}")),
        )
    };
    let id = format!("{prefix}_{}", source.trim_start_matches("rev_"));
    let confidence = Some(candidate.get("confidence")).filter(|given| !given.is_empty()).unwrap_or("medium");
    let head = [
        ("type", "review"),
        ("status", "proposed"),
        ("id", &id),
        ("kind", kind),
        ("confidence", confidence),
        ("source_candidate_ids", &source),
        ("promotes_to", &target),
    ];
    Entry::new(&head, &body)
}

/// The entry that a proposal would add.
pub fn proposed_memory(proposal: &Entry) -> Option<Entry> {
    let block = format!("\n{}", proposal.body());
    let block = block.split_once("\nMemory:")?.1;
    Some(Entry::new(&[], block.split("\nApplied:").next()?))
}

/// The line that says most about an item.
pub fn gist(item: &Entry) -> &str {
    let named = ["Summary", "Signature", "Description"].into_iter().find_map(|name| item.fields(name).next());
    named.or(item.body().lines().rfind(|line| !line.starts_with("Applied:"))).unwrap_or_default()
}

fn is_waiting(item: &Entry) -> bool {
    matches!(item.get("status"), "proposed" | "needs_review" | "")
}

/// Each item that the reader may see, after the queue that holds it.
fn all_items(store: &Store) -> Result<Vec<(String, Entry)>> {
    let mut all = Vec::new();
    for queue in store.queues() {
        all.extend(store.entries(&queue)?.into_iter().map(|item| (queue.clone(), item)));
    }
    Ok(all)
}

pub fn reminder(store: &Store) -> Option<String> {
    let waiting = all_items(store).ok()?.iter().filter(|(_, item)| item.get("status") == "proposed").count();
    (waiting > 0).then(|| format!("Memory has {} for you: /memory-review", amount::count(waiting, "proposal")))
}

fn settle(item: &mut Entry, status: &str) {
    item.set("status", status);
    item.set(if status == "approved" { "approved_at" } else { "reviewed_at" }, &now_iso());
}

pub fn command(store: &Store, arguments: &str) -> Result<String> {
    let (action, id) = match Vec::from_iter(arguments.split_whitespace())[..] {
        [] | ["list"] => return list(store, is_waiting),
        ["all"] => return list(store, |_| true),
        [action @ ("show" | "approve" | "reject" | "archive" | "share"), id] => (action, id),
        _ => bail!("Give list or all; or show, approve, reject, archive or share, and an id."),
    };
    let missing = || format!("There is no item {id}. /memory-review lists them.");
    // The same words have the same id in every queue.
    let named = all_items(store)?.into_iter().filter(|(_, item)| item.id() == id);
    let (queue, shown) = named.min_by_key(|(_, item)| !is_waiting(item)).with_context(missing)?;
    if action == "show" {
        return Ok(entry::verbatim(&shown.0));
    }
    ensure!(
        action != "share" || queue == REVIEW,
        "{id} is from a session on a private model, and is not uploaded. To share it, copy it to {REVIEW} in the memory."
    );
    store.change(&format!("Review: {action} {id}"), || {
        store.edit(&queue, |items| {
            let item = items.iter_mut().find(|item| item.id() == id).with_context(missing)?;
            let (status, report) = match action {
                "approve" => ("approved", approve(store, item)?),
                "reject" => ("rejected", format!("Rejected `{id}`.")),
                "archive" => ("archived", format!("Archived `{id}`.")),
                _ => {
                    item.set("shareability", "team_ready");
                    return Ok(format!("The next /memory-sync-upload shares `{id}`."));
                }
            };
            settle(item, status);
            Ok(report)
        })
    })
}

fn list(store: &Store, is_wanted: fn(&Entry) -> bool) -> Result<String> {
    let items: Vec<Entry> = all_items(store)?.into_iter().map(|(_, item)| item).filter(is_wanted).collect();
    if items.is_empty() {
        return Ok("Nothing waits for review.".into());
    }
    let line = |item: &Entry| {
        let what = match (item.get("status"), item.get("kind")) {
            ("proposed", MEMORY) => "remember",
            ("proposed", SKILL) => "draft a skill",
            ("proposed", EXPIRED) => "forget",
            ("", _) => "note",
            (status, _) => status,
        };
        format!("- `{}` {what}: {}\n", item.id(), text::clip(gist(item), GIST_CELLS))
    };
    let lines: String = items.iter().rev().take(MOST_LISTED).map(line).collect();
    let rest = items.len().saturating_sub(MOST_LISTED);
    let rest = if rest > 0 { format!("- and {rest} older\n") } else { String::new() };
    Ok(format!("{lines}{rest}\nNext: `/memory-review show|approve|reject|archive ID`"))
}

fn approve(store: &Store, item: &Entry) -> Result<String> {
    ensure!(item.get("status") != "approved", "{} is approved already.", item.id());
    let file = |key| DURABLE.iter().find(|(name, _)| *name == item.get(key)).map_or(LONG_TERM, |(_, file)| file);
    if item.get("kind") == EXPIRED || item.get("reason") == "expired-temporary" {
        history::safeguard(store, "before forgetting an expired entry")?;
        return store.edit(file("source"), |entries| {
            let before = entries.len();
            entries.retain(|entry| entry.get("type") != "temporary" || !item.0.ends_with(&entry.0));
            ensure!(
                entries.len() < before,
                "{} no longer has that entry as it was. Archive this item.",
                file("source")
            );
            Ok(format!("Removed it from {}.", file("source")))
        });
    }
    match item.get("kind") {
        SKILL => skills::write_draft(store, item),
        "skill_candidate" => skills::write_draft(store, &proposal(store, item, true)),
        kind => {
            let note = if item.fields("Signature").next().is_some() { gist(item) } else { item.body() };
            let new = proposed_memory(item).unwrap_or_else(|| Entry::new(&[("type", "fact")], note));
            let file = if kind == "preference" { store::USER } else { file("promotes_to") };
            store.add(file, new).map(|_| format!("Added it to {file}."))
        }
    }
}
