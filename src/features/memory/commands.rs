//! The `/memory-` commands. They need no session, so `pim memory NAME` runs them too.

use anyhow::{Result, bail};

use super::timer::{Schedule, Timer};
use super::{Store, blocking, changing, curator, entry, history, manager, overview, review, search, skills, sync};
use crate::config::Config;
use crate::os::spelling::did_you_mean;

/// Each name after `memory-`, what may follow it, and what it does.
pub const COMMANDS: [(&str, &str, &str); 20] = [
    ("show", "", "Show what the memory holds"),
    ("review", "[all|show|approve|reject|archive|share] [id]", "Decide on what memory proposes"),
    ("search", "<words>", "Search the memory by keyword"),
    ("curate", "", "Tidy the memory now"),
    ("skill", "[enable|disable] [name]", "List skill drafts, or turn one on or off"),
    ("curator-enable", "[HH:MM]", "Tidy the memory every day"),
    ("curator-disable", "", "Stop tidying the memory every day"),
    ("curator-status", "", "Show the curator's timer and last run"),
    ("curator-manager-scan", "[registry]", "Tidy every agent's memory that has changed"),
    ("curator-manager-enable", "", "Tidy agents' memories every six hours"),
    ("curator-manager-disable", "", "Stop tidying agents' memories"),
    ("curator-manager-status", "", "Show the manager's timer"),
    ("version-status", "", "Show the memory's history"),
    ("version-snapshot", "[reason]", "Save a snapshot of the memory"),
    ("version-list", "", "List the memory's snapshots"),
    ("version-restore", "<id> [memory|skill-drafts|all]", "Go back to a snapshot, after saving one"),
    ("version-push", "", "Push the memory's history to its remote"),
    ("sync-upload", "", "Send what is marked for sharing to your team's server"),
    ("sync-pull", "", "Fetch what your team's server has for this agent"),
    ("feedback", "<id> <event>", "Note how a shared memory or skill served"),
];

/// Each command as it is written after `lead`, and what it does.
pub fn list(lead: &str) -> String {
    COMMANDS.map(|(name, hint, about)| format!("- `{}`: {about}", format!("{lead}{name} {hint}").trim_end())).join("\n")
}

pub async fn run(name: &str, arguments: &str, config: &Config) -> Result<String> {
    let (store, given) = (&Store::of(config)?.for_user(config), arguments.trim().to_owned());
    match name {
        "show" => blocking(store, overview::report).await,
        "review" => {
            let store = store.clone();
            changing(config, move |_| review::command(&store, &given)).await
        }
        "search" => {
            let report = blocking(store, move |store| search::report(store, &given, search::RESULTS)).await?;
            Ok(entry::verbatim(&report))
        }
        "curate" => changing(config, curator::run).await,
        "skill" => changing(config, move |store| skills::command(store, &given)).await,
        "curator-enable" => Timer::curator(store).enable(Schedule::daily(&given)?).await,
        "curator-disable" => Timer::curator(store).disable().await,
        "curator-status" => {
            let last = curator::last_run(store).unwrap_or_else(|| "The curator has not run yet.".into());
            Ok(format!("{} {last}", Timer::curator(store).status().await?))
        }
        "curator-manager-scan" => {
            let registry = if given.is_empty() { store.registry.clone() } else { config.resolve(given) };
            blocking(store, move |store| manager::scan(store, &registry)).await
        }
        "curator-manager-enable" => Timer::manager(store).enable(Schedule::every_six_hours()).await,
        "curator-manager-disable" => Timer::manager(store).disable().await,
        "curator-manager-status" => Timer::manager(store).status().await,
        "version-status" => blocking(store, history::status).await,
        "version-snapshot" => changing(config, move |store| history::take_snapshot(store, &given)).await,
        "version-list" => blocking(store, |store| Ok(history::list(store))).await,
        "version-restore" => changing(config, move |store| history::restore(store, &given)).await,
        "version-push" => history::push(store, config).await,
        "sync-upload" => sync::upload(store, config).await,
        "sync-pull" => sync::pull(store, config).await,
        "feedback" => blocking(store, move |store| sync::feedback(store, &given)).await,
        _ => {
            let hint = did_you_mean(name, COMMANDS.map(|(name, ..)| name));
            bail!("There is no memory command \"{name}\".{hint} `/memory help` or `pim memory` lists them.")
        }
    }
}
