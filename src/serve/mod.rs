//! `pim serve`: one process that offers its sessions through several surfaces, each of which may fail alone.

pub mod daemon;
pub mod service;
pub mod telegram;
pub mod update;
mod uploads;
pub mod web;

use std::time::Duration;

use anyhow::{Result, anyhow, ensure};
use tokio::task::JoinSet;

use self::daemon::{Daemon, Surface, log};

/// How long surfaces have to say their last words.
const PARTING: Duration = Duration::from_secs(5);

/// Runs until the daemon stops or no surface is left. The caller closes the sessions.
pub async fn run(daemon: Daemon) -> Result<()> {
    let mut surfaces = JoinSet::new();
    for surface in Surface::ALL.into_iter().filter(|surface| daemon.options.includes(*surface)) {
        let task = match surface {
            Surface::Web => tokio::spawn(web::run(daemon.clone())),
            Surface::Telegram => tokio::spawn(telegram::run(daemon.clone())),
        };
        surfaces.spawn(async move {
            let outcome = task.await.unwrap_or_else(|_| Err(anyhow!("It stopped on a bug in pim. Please report it.")));
            outcome.inspect_err(|error| log(&format!("The {} surface is off: {error:#}", surface.name())))
        });
    }
    while let Some(Some(_)) = daemon.stopping.run_until_cancelled(surfaces.join_next()).await {}
    ensure!(daemon.stopping.is_cancelled(), "There is nothing left to serve.");
    _ = tokio::time::timeout(PARTING, surfaces.join_all()).await;
    Ok(())
}
