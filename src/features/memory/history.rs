//! Earlier versions: a Git repository that mirrors the memory and the skill drafts, and whole snapshots beside it.
//!
//! A snapshot's files are hard links into the mirror, and stay out of Git, so a hundred of them cost little.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use anyhow::{Context, Result, bail, ensure};
use git2::{IndexAddOption, Repository, RepositoryInitOptions, Signature};
use jiff::Timestamp;
use serde::Deserialize;
use serde_json::json;
use tokio_util::sync::CancellationToken;

use super::{Store, store};
use crate::config::{Config, json};
use crate::os::process::{Program, execute};
use crate::os::{files, input};
use crate::protocol::now_iso;
use crate::render::text;

const KEPT_SNAPSHOTS: usize = 100;
const MOST_FILES: usize = 50_000;
const TRACKED: [&str; 3] = ["memory", "skill-drafts", "manifests"];
const PUSH_TIME: Duration = Duration::from_secs(60);

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Manifest {
    #[serde(skip)]
    id: String,
    created_at: String,
    #[serde(default)]
    reason: String,
}

fn is_on(store: &Store) -> bool {
    store.flag("PI_EVOLUTION_ENABLED") != Some(false)
}

fn require_on(store: &Store) -> Result<()> {
    ensure!(is_on(store), "Versioning is off. Unset PI_EVOLUTION_ENABLED to turn it on.");
    Ok(())
}

fn parts(store: &Store) -> [(&str, &Path); 2] {
    [("memory", &store.memory), ("skill-drafts", &store.drafts)]
}

fn branch(store: &Store) -> &str {
    store.env.get("PI_EVOLUTION_BRANCH").unwrap_or("main")
}

/// The size and time of each file under `folder`, by its path from there.
pub fn files_in(folder: &Path) -> Result<BTreeMap<PathBuf, (u64, SystemTime)>> {
    let mut walk = ignore::WalkBuilder::new(folder);
    walk.standard_filters(false).follow_links(true).filter_entry(|entry| entry.file_name() != ".git");
    let mut files = BTreeMap::new();
    for entry in walk.build().flatten().filter(|entry| entry.file_type().is_some_and(|kind| kind.is_file())) {
        ensure!(files.len() < MOST_FILES, "{} has more than {MOST_FILES} files", folder.display());
        let found = entry.metadata()?;
        files.insert(entry.path().strip_prefix(folder)?.to_owned(), (found.len(), found.modified()?));
    }
    Ok(files)
}

/// Makes `to` like `from`. No file is changed in place, since snapshots share it.
pub fn mirror(from: &Path, to: &Path) -> Result<()> {
    let (wanted, present) = (files_in(from)?, files_in(to)?);
    for name in present.keys().filter(|name| wanted.get(*name) != present.get(*name)) {
        fs::remove_file(to.join(name))?;
    }
    for (name, (_, time)) in wanted.iter().filter(|(name, look)| present.get(*name) != Some(look)) {
        let copy = to.join(name);
        files::create_private_dir(copy.parent().unwrap_or(to))?;
        fs::copy(from.join(name), &copy)?;
        File::open(copy)?.set_modified(*time)?;
    }
    Ok(())
}

/// Brings the mirror up to date, hand edits included.
fn open(store: &Store) -> Result<Repository> {
    let is_apart = |folder: &Path| !store.history.starts_with(folder) && !folder.starts_with(&store.history);
    ensure!(parts(store).iter().all(|(_, folder)| is_apart(folder)), "PI_EVOLUTION_DIR must be apart from the memory");
    files::create_private_dir(&store.history)?;
    let repository = if store.history.join(".git").exists() {
        Repository::open(&store.history)?
    } else {
        store::write(&store.history.join(".gitignore"), "/snapshots/\n")?;
        let new = Repository::init_opts(&store.history, RepositoryInitOptions::new().initial_head(branch(store))?)?;
        // Or each new hard link would have Git read the file again.
        new.config()?.set_bool("core.trustctime", false)?;
        new
    };
    parts(store).iter().try_for_each(|(name, folder)| mirror(folder, &store.history.join(name)))?;
    Ok(repository)
}

/// Commits the files at `paths` as they now are, if that changes anything.
pub fn commit(repository: &Repository, paths: &[&str], reason: &str) -> Result<()> {
    let mut index = repository.index()?;
    index.add_all(paths, IndexAddOption::FORCE, None)?;
    index.update_all(paths, None)?;
    let tree = repository.find_tree(index.write_tree()?)?;
    index.write()?;
    let parent = repository.head().and_then(|head| head.peel_to_commit()).ok();
    if parent.as_ref().is_none_or(|parent| parent.tree_id() != tree.id()) {
        let author = Signature::now("pim", "pim@localhost")?;
        repository.commit(Some("HEAD"), &author, &author, reason, &tree, &Vec::from_iter(&parent))?;
    }
    Ok(())
}

/// Commits what has changed. Only under the lock, as is [`snapshot`].
pub fn record(store: &Store, reason: &str) -> Result<()> {
    if !is_on(store) || store.flag("PI_EVOLUTION_AUTO_COMMIT") == Some(false) {
        return Ok(());
    }
    let recorded = open(store).and_then(|repository| commit(&repository, &TRACKED, reason));
    recorded.with_context(|| format!("it could not be committed in {}", store.history.display()))
}

/// Keeps what is about to be replaced or removed. If that fails, the change must not be made.
pub fn safeguard(store: &Store, reason: &str) -> Result<()> {
    if is_on(store) {
        snapshot(store, reason, "auto")?;
        prune(store)?;
    }
    Ok(())
}

fn snapshot(store: &Store, reason: &str, trigger: &str) -> Result<String> {
    let id = format!("{}-{:06x}", Timestamp::now().strftime("%Y%m%dT%H%M%S"), fastrand::u32(..1 << 24));
    let take = || {
        let (repository, folder) = (open(store)?, store.history.join("snapshots").join(&id));
        let mut counts = Vec::new();
        for (part, _) in parts(store) {
            let (from, to) = (store.history.join(part), folder.join(part));
            let files = files_in(&from)?;
            files::create_private_dir(&to)?;
            for (original, link) in files.keys().map(|name| (from.join(name), to.join(name))) {
                files::create_private_dir(link.parent().unwrap_or(&to))?;
                fs::hard_link(&original, &link).or_else(|_| fs::copy(&original, &link).map(drop))?;
            }
            counts.push(files.len());
        }
        let manifest = json!({
            "id": id, "createdAt": now_iso(), "reason": reason, "trigger": trigger,
            "memoryDir": store.memory, "skillDraftsDir": store.drafts, "repoDir": store.history,
            "files": { "memory": counts[0], "skillDrafts": counts[1] },
        });
        for file in [folder.join("manifest.json"), store.history.join(format!("manifests/{id}.json"))] {
            store::write(&file, format!("{manifest:#}\n"))?;
        }
        commit(&repository, &TRACKED, &format!("Snapshot {id}: {reason}"))
    };
    take().with_context(|| {
        format!("Nothing was changed, since no snapshot could be saved in {}", store.history.display())
    })?;
    Ok(id)
}

/// The newest first.
fn snapshots(store: &Store) -> Vec<Manifest> {
    let folder = store.history.join("snapshots");
    let read = |id: String| {
        let manifest = json::read(&folder.join(&id).join("manifest.json")).ok()??;
        Some(Manifest { id, ..manifest })
    };
    let mut all: Vec<Manifest> = store::names_in(&folder).into_iter().filter_map(read).collect();
    all.sort_by(|a, b| b.created_at.cmp(&a.created_at));
    all
}

fn prune(store: &Store) -> Result<()> {
    let kept = store.env.get("PI_EVOLUTION_MAX_SNAPSHOTS").and_then(|most| most.parse().ok()).filter(|most| *most > 0);
    for Manifest { id, .. } in snapshots(store).into_iter().skip(kept.unwrap_or(KEPT_SNAPSHOTS)) {
        fs::remove_dir_all(store.history.join("snapshots").join(&id))?;
        _ = fs::remove_file(store.history.join(format!("manifests/{id}.json")));
    }
    Ok(())
}

pub fn take_snapshot(store: &Store, reason: &str) -> Result<String> {
    require_on(store)?;
    store.require()?;
    store.change("Drop old snapshots", || {
        let id = snapshot(store, if reason.is_empty() { "by hand" } else { reason }, "manual")?;
        prune(store).map(|()| format!("Saved snapshot `{id}`."))
    })
}

pub fn restore(store: &Store, arguments: &str) -> Result<String> {
    require_on(store)?;
    let (id, target) = match Vec::from_iter(arguments.split_whitespace())[..] {
        [id] => (id, "all"),
        [id, target @ ("memory" | "skill-drafts" | "all")] => (id, target),
        _ => bail!("Give a snapshot's id, and then perhaps memory, skill-drafts or all."),
    };
    store.change(&format!("Restore {id}"), || {
        ensure!(
            snapshots(store).iter().any(|known| known.id == id),
            "There is no snapshot {id}. See /memory-version-list."
        );
        let undo = snapshot(store, &format!("before restoring {id}"), "restore")?;
        for (part, folder) in parts(store).into_iter().filter(|(part, _)| target == "all" || target == *part) {
            let saved = store.history.join("snapshots").join(id).join(part);
            let (wanted, present) = (files_in(&saved)?, files_in(folder)?);
            for (name, _) in wanted.iter().filter(|(name, look)| present.get(*name) != Some(look)) {
                store::write(&folder.join(name), input::read_file(&saved.join(name), input::MOST_STATE_BYTES)?)?;
            }
            for name in present.keys().filter(|name| !wanted.contains_key(*name)) {
                fs::remove_file(folder.join(name))?;
            }
        }
        // Only now, since the snapshot just restored may be the oldest.
        prune(store).map(|()| format!("Restored {target} from `{id}`. To undo it: `/memory-version-restore {undo}`"))
    })
}

pub fn list(store: &Store) -> String {
    let lines =
        Vec::from_iter(snapshots(store).iter().map(|it| format!("- `{}` {}", it.id, text::one_line(&it.reason))));
    if lines.is_empty() { "There are no snapshots.".into() } else { lines.join("\n") }
}

pub fn status(store: &Store) -> Result<String> {
    require_on(store)?;
    let last = || {
        let repository = Repository::open(&store.history).ok()?;
        let commit = repository.head().ok()?.peel_to_commit().ok()?;
        let time = Timestamp::from_second(commit.time().seconds()).ok()?;
        Some(format!("{:.7} at {time}, {}", commit.id().to_string(), String::from_utf8_lossy(commit.summary_bytes()?)))
    };
    let remote = match (store.env.get("PI_EVOLUTION_REMOTE"), pushes_itself(store)) {
        (None, _) => "none",
        (_, true) => "PI_EVOLUTION_REMOTE, pushed after each change",
        (_, false) => "PI_EVOLUTION_REMOTE, pushed by /memory-version-push",
    };
    let (folder, last, count) = (store.shown(&store.history), last().unwrap_or("none".into()), snapshots(store).len());
    Ok(format!("- Repository: `{folder}`\n- Last commit: {last}\n- Snapshots: {count}\n- Remote: {remote}"))
}

/// The newest commit, where commits are pushed unasked.
pub fn head_to_push(store: &Store) -> Option<git2::Oid> {
    pushes_itself(store).then(|| Repository::open(&store.history).ok()?.refname_to_id("HEAD").ok())?
}

fn pushes_itself(store: &Store) -> bool {
    store.flag("PI_EVOLUTION_AUTO_PUSH") == Some(true) && store.env.get("PI_EVOLUTION_REMOTE").is_some()
}

/// Through the user's own git, which knows their keys and helpers.
pub async fn push(store: &Store, config: &Config) -> Result<String> {
    require_on(store)?;
    let remote = store.env.get("PI_EVOLUTION_REMOTE").context("There is no remote. Set PI_EVOLUTION_REMOTE to one.")?;
    ensure!(!config.options.offline, "pim is offline, so nothing was pushed.");
    ensure!(store.history.join(".git").exists(), "There is no history to push yet.");
    let git = store.env.which("git").context("Pushing needs git, which is not on PATH.")?;
    let args = ["--git-dir=.git", "push", "--quiet", "--", remote, &format!("HEAD:refs/heads/{}", branch(store))];
    let program = Program { path: &git, args: &args, cwd: &store.history, env: &store.env };
    execute(&program, PUSH_TIME, &CancellationToken::new(), &mut |_| {}).await.context("The history was not pushed")?;
    Ok(format!("Pushed the history to {}.", branch(store)))
}
