//! The Telegram surface.

use anyhow::Result;

use crate::serve::daemon::Daemon;

/// Serves until the daemon stops.
pub async fn run(_daemon: Daemon) -> Result<()> {
    Ok(())
}
