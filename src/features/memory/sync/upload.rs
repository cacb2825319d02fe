//! Sends what is marked for sharing, the profiles and the feedback: each once, and nothing that looks secret.

use std::path::Path;

use anyhow::Result;
use serde_json::{Value, json};

use super::{FEEDBACK, Identity, Remote, holds_secret, is_secret};
use crate::config::{Config, json};
use crate::features::memory::entry::Entry;
use crate::features::memory::places::hash;
use crate::features::memory::skills::{self, SKILL_FILE};
use crate::features::memory::store::{self, LONG_TERM, REVIEW, USER};
use crate::features::memory::{Store, blocking, history, review};
use crate::protocol::{Object, now_iso};

const CHECKPOINT: &str = "sync_queue/.upload-checkpoint.json";
const SCOPES: [&str; 4] = ["workspace", "project", "team", "global"];
const PROFILE_LINES: usize = 80;

/// One request, and what the checkpoint records once it has gone.
struct Batch {
    path: Vec<String>,
    name: &'static str,
    items: Value,
    progress: (&'static str, Value),
}

pub async fn upload(store: &Store, config: &Config) -> Result<String> {
    let (remote, me) = (Remote::of(config)?, Identity::of(store)?);
    let checkpoint = me.root.join(CHECKPOINT);
    let (batches, withheld) = blocking(store, move |store| gather(store, &me)).await?;
    let mut sent = Vec::new();
    for Batch { path, name, items, progress: (key, value) } in batches {
        let count = items.as_array().map(Vec::len).or(items.as_object().map(Object::len)).unwrap_or(0);
        sent.push(format!("{name} {count}"));
        if count > 0 {
            let url = remote.url(&Vec::from_iter(path.iter().map(String::as_str)));
            remote.send(remote.client.post(url).json(&json!({ name: items }))).await?;
            let checkpoint = checkpoint.clone();
            blocking(store, move |_| json::update(&checkpoint, |done| _ = done.insert(key.into(), value))).await?;
        }
    }
    let withheld = if withheld > 0 { format!(" Withheld as secret-like: {withheld}.") } else { String::new() };
    Ok(format!("Sent: {}.{withheld}", sent.join(", ")))
}

/// A line that is not JSON is null, so that it still counts.
fn records(file: &Path) -> Result<Vec<Value>> {
    let text = store::read(file)?;
    Ok(text
        .lines()
        .filter(|line| !line.trim().is_empty())
        .map(|line| serde_json::from_str(line).unwrap_or_default())
        .collect())
}

fn gather(store: &Store, me: &Identity) -> Result<(Vec<Batch>, usize)> {
    let _lock = store.lock()?;
    let done: Value = json::read(&me.root.join(CHECKPOINT))?.unwrap_or_default();
    let queue = |kind: &str| me.root.join(format!("sync_queue/{kind}-candidates.jsonl"));
    let mut candidates = [records(&queue("memory"))?, records(&queue("skill"))?].concat();
    let mut withheld = 0;
    for item in store.entries(REVIEW)?.iter().filter(|item| is_shared(item)) {
        let sources =
            json!([Some(item.get("source_candidate_ids").to_owned()).filter(|id| !id.is_empty()).unwrap_or(item.id())]);
        if candidates.iter().any(|queued| queued["source_candidate_ids"] == sources) {
            continue;
        }
        let Some(mut candidate) = candidate(store, me, item)? else { continue };
        candidate["source_candidate_ids"] = sources;
        if holds_secret(&candidate) || item.get("sensitivity") == "secret" {
            withheld += 1;
        } else {
            store::append_line(&queue(candidate["type"].as_str().unwrap_or_default()), &candidate)?;
            candidates.push(candidate);
        }
    }
    let mut ids = done["uploadedCandidateIds"].as_array().cloned().unwrap_or_default();
    candidates.retain(|it| it["local_unit_id"].is_string() && !ids.contains(&it["local_unit_id"]));
    withheld += candidates.extract_if(.., |it| holds_secret(it) || it["sensitivity"] == "secret").count();
    ids.extend(candidates.iter().map(|it| it["local_unit_id"].clone()));

    let feedback = records(&me.root.join(FEEDBACK))?;
    let lines = feedback.len();
    let unsent = feedback.into_iter().skip(done["feedbackLineCount"].as_u64().unwrap_or(0) as usize);
    let feedback: Value = unsent.filter(|record| record.is_object() && !holds_secret(record)).collect();

    let profiles = Value::Object(profiles(store, me)?);
    let fingerprint = json!(hash(&profiles.to_string()));
    let profiles = if done["profilesHash"] == fingerprint { Value::Null } else { profiles };

    let batch = |path: &[&str], name, items, progress| Batch {
        path: path.iter().map(|&it| it.into()).collect(),
        name,
        items,
        progress,
    };
    let batches = vec![
        batch(&["evolution", "submissions"], "candidates", candidates.into(), ("uploadedCandidateIds", ids.into())),
        batch(&["agents", &me.agent, "evolution-profile"], "profiles", profiles, ("profilesHash", fingerprint)),
        batch(&["evolution", "feedback"], "feedback", feedback, ("feedbackLineCount", lines.into())),
    ];
    Ok((batches, withheld))
}

fn is_shared(item: &Entry) -> bool {
    let is_marked = item.get("shareability").starts_with("team_") || SCOPES.contains(&item.get("scope"));
    is_marked && !matches!(item.get("status"), "rejected" | "archived")
}

fn without_home(store: &Store, text: &str) -> String {
    text.replace(&format!("{}/", store.env.home().display()), "~/")
}

/// `None` for a skill whose draft is not written yet.
fn candidate(store: &Store, me: &Identity, item: &Entry) -> Result<Option<Value>> {
    let (kind, mut record) = if item.get("kind") == review::SKILL {
        let folder = skills::draft_folder(store, item);
        let read = |name: &Path| store::read(&folder.join(name)).map(|text| without_home(store, &text));
        let mut names = history::files_in(&folder)?;
        if names.remove(Path::new(SKILL_FILE)).is_none() {
            return Ok(None);
        }
        let files: Result<Vec<Value>> =
            names.keys().map(|name| Ok(json!({ "path": name, "content": read(name)? }))).collect();
        let (name, content) = (folder.file_name().unwrap_or_default().to_string_lossy(), read(Path::new(SKILL_FILE))?);
        (
            "skill",
            json!({ "content": content, "files": files?, "name": name, "description": review::gist(item), "provider": "pi" }),
        )
    } else {
        let content = review::proposed_memory(item).map_or_else(|| item.body().to_owned(), |entry| entry.0);
        ("memory", json!({ "content": without_home(store, &content) }))
    };
    let signature = hash(&record.to_string());
    let scope = SCOPES.into_iter().find(|scope| *scope == item.get("scope")).unwrap_or(SCOPES[0]);
    let about = json!({
        "type": kind, "workspace_id": me.workspace, "agent_id": me.agent, "local_unit_id": format!("{kind}_{}", &signature[..12]),
        "signature": signature, "tags": [kind], "source": "memory_review", "suggested_scope": scope, "status": "candidate",
        "created_at": now_iso(),
    });
    about.as_object().into_iter().flatten().for_each(|(key, value)| record[key] = value.clone());
    Ok(Some(record))
}

/// What the server matches deliveries against. They are written to `profile/` too, for the user to read.
fn profiles(store: &Store, me: &Identity) -> Result<Object> {
    let excerpt = |file: &str| -> Result<String> {
        let entries = store.entries(file)?;
        let parts = entries.iter().flat_map(|entry| crate::features::memory::entry::stamped_parts(entry.body()));
        let lines = parts
            .filter(|part| !is_secret(part))
            .flat_map(str::lines)
            .filter(|line| !line.is_empty() && !line.starts_with("<!--"));
        Ok(without_home(store, &Vec::from_iter(lines.take(PROFILE_LINES)).join("\n")))
    };
    let skills = store::names_in(&store.enabled).join(", ");
    let texts = [
        ("user", excerpt(USER)?),
        ("agent", format!("Workspace: {}\nAgent: {}", me.workspace, me.agent)),
        ("task", excerpt(LONG_TERM)?),
        ("capability", format!("Program: pim\nSkills: {skills}")),
    ];
    let write = |(name, text)| {
        let (name, text) = (format!("{name}-profile.md"), format!("{text}\n"));
        store::write(&me.root.join("profile").join(&name), &text).map(|()| (name, text.into()))
    };
    texts.into_iter().map(write).collect()
}
