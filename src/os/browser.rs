//! Opens links in the user's browser.

use std::process::Stdio;

use tokio::process::Command;

use super::Env;

/// The command that opens `url`, unless the browser is on another machine.
pub fn opener(url: &str, env: &Env) -> Option<Command> {
    let opener = env.which(if cfg!(target_os = "macos") { "open" } else { "xdg-open" });
    let mut command = Command::new(opener.filter(|_| env.is_at_desktop())?);
    command.arg(url).stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null()).process_group(0);
    Some(command)
}
