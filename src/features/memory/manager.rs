//! Curating many agents' memories. Each change marks its root in a registry, and a scan visits the marked ones.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

use super::places::Agent;
use super::{Store, curator, history, store};
use crate::config::json;
use crate::protocol::now_iso;
use crate::render::amount::count;

/// pi-suite's manager holds this file while it curates a root, and gives up on one that is a day old.
const FOREIGN_LOCK: &str = ".curator.lock";
const FOREIGN_LOCK_LIFE: Duration = Duration::from_secs(24 * 3600);

/// Sets `fields` in the record of `root`, and removes those that are null.
fn update(registry: &Path, root: &Path, fields: Value) -> Result<()> {
    json::update(registry, |registry| {
        let mut roots = registry.get("roots").and_then(Value::as_array).cloned().unwrap_or_default();
        let known = roots.iter().position(|record| record["agent_root"] == json!(root));
        let at = known.unwrap_or_else(|| {
            roots.push(json!({ "agent_root": root }));
            roots.len() - 1
        });
        if let (Some(record), Value::Object(fields)) = (roots[at].as_object_mut(), fields) {
            record.extend(fields);
            record.retain(|_, value| !value.is_null());
        }
        registry.insert("roots".into(), roots.into());
    })
}

/// Only under the lock, so that a scan cannot overlook a change.
pub fn mark_dirty(store: &Store) -> Result<()> {
    let Some(Agent { root, workspace, id }) = &store.agent else { return Ok(()) };
    let fields = json!({
        "workspace_id": workspace, "agent_id": id, "memory_dir": store.memory, "skill_dir": root.join("skills"),
        "dirty_since": now_iso(), "status": "dirty",
    });
    update(&store.registry, root, fields)
}

/// One root's failure is recorded, and does not stop the others.
pub fn scan(own: &Store, registry: &Path) -> Result<String> {
    let listed: Value = json::read(registry)?.unwrap_or_default();
    let (mut curated, mut failures) = (0, String::new());
    let records = listed["roots"].as_array().into_iter().flatten();
    for record in records.filter(|record| record["status"] == "dirty" || record["dirty_since"].is_string()) {
        let root =
            record["agent_root"].as_str().map(Path::new).context("A record in the registry has no agent_root.")?;
        match visit(own, registry, root, record) {
            Ok(()) => curated += 1,
            Err(error) => {
                failures += &format!("\n- {}: {error:#}", root.display());
                update(
                    registry,
                    root,
                    json!({ "status": "error", "dirty_since": now_iso(), "last_error": format!("{error:#}") }),
                )?;
            }
        }
    }
    let report = format!("Curated {} from {}.", count(curated, "root"), own.shown(registry));
    ensure!(failures.is_empty(), "{report} These failed, and will be tried again:{failures}");
    Ok(report)
}

fn visit(own: &Store, registry: &Path, root: &Path, record: &Value) -> Result<()> {
    let folder = |key: &str, usual: &str| record[key].as_str().map_or_else(|| root.join(usual), PathBuf::from);
    let (memory, skills) = (folder("memory_dir", "memory"), folder("skill_dir", "skills"));
    let store = Store {
        drafts: skills.join("drafts"),
        enabled: skills.join("enabled"),
        history: super::places::history_beside(&memory),
        agent: None,
        memory,
        ..own.clone()
    };
    store.require()?;
    let _lock = store.lock()?;
    let age = fs::metadata(root.join(FOREIGN_LOCK)).and_then(|found| found.modified()).map(|time| time.elapsed());
    ensure!(!age.is_ok_and(|age| age.unwrap_or_default() < FOREIGN_LOCK_LIFE), "another curator holds {FOREIGN_LOCK}");
    curator::curate(&store, store::today())?;
    history::record(&store, "Curate")?;
    update(
        registry,
        root,
        json!({ "status": "idle", "dirty_since": null, "last_error": null, "last_curated_at": now_iso() }),
    )
}
