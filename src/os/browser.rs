//! Opens links in the user's browser.

use std::process::Stdio;

use tokio::process::Command;

use super::Env;

/// The command that opens `url`, unless the browser is on another machine.
pub fn opener(url: &str, env: &Env) -> Option<Command> {
    let has_desktop = cfg!(target_os = "macos") || env.get("DISPLAY").or(env.get("WAYLAND_DISPLAY")).is_some();
    let opener = env.which(if cfg!(target_os = "macos") { "open" } else { "xdg-open" });
    let mut command = Command::new(opener.filter(|_| has_desktop && env.get("SSH_CONNECTION").is_none())?);
    command.arg(url).stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null()).process_group(0);
    Some(command)
}
