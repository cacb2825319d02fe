//! The tmux that pim runs in.

use std::io::Write;
use std::process::{Command, Stdio};

use anyhow::{Result, ensure};

use super::Env;

pub fn is_inside(env: &Env) -> bool {
    env.get("TMUX").is_some()
}

/// `sequence` wrapped so that tmux hands it on to the terminal.
pub fn pass_through(sequence: &str) -> String {
    format!("\x1bPtmux;{}\x1b\\", sequence.replace('\x1b', "\x1b\x1b"))
}

/// Whether tmux is known to drop what [`pass_through`] wraps. Blocks.
pub fn blocks_passthrough(env: &Env) -> bool {
    is_inside(env) && expand("#{allow-passthrough}", env).is_ok_and(|value| ["0", "off"].contains(&value.as_str()))
}

/// What a tmux format, such as `#{window_active}`, comes to for our pane. Blocks.
pub fn expand(format: &str, env: &Env) -> Result<String> {
    run(&["display-message", "-p", "-t", env.get("TMUX_PANE").unwrap_or_default(), format], "", env)
}

/// Blocks.
pub fn run(arguments: &[&str], input: &str, env: &Env) -> Result<String> {
    let mut command = Command::new("tmux");
    command.args(arguments).env_clear().envs(env.iter());
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()?;
    let written = child.stdin.take().map(|mut stdin| stdin.write_all(input.as_bytes()));
    let output = child.wait_with_output()?;
    ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr).trim());
    written.transpose()?;
    Ok(String::from_utf8_lossy(&output.stdout).trim().to_owned())
}
