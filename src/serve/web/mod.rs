//! The web surface.

use anyhow::{Result, bail};

use crate::serve::daemon::Daemon;

/// Serves until the daemon stops.
pub async fn run(daemon: Daemon) -> Result<()> {
    daemon.stopping.cancelled().await;
    Ok(())
}

/// `pim serve --link`, and `--rotate-token`.
pub fn print_link(_daemon: &Daemon) -> Result<()> {
    bail!("There is no link yet.")
}
