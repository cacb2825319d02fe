//! The unit file.

use std::path::Path;

use anyhow::Result;

use super::Definition;
use crate::os::Env;

pub fn unit(definition: &Definition) -> Result<String> {
    // With `mixed`, pim alone gets the signal, and ends its runs in good order.
    Ok(format!(
        "[Unit]\nDescription=pim serve\nAfter=network-online.target\n\n\
         [Service]\n{}KillMode=mixed\nRestart=always\nRestartSec=2\n\n\
         [Install]\nWantedBy=default.target\n",
        definition.unit_lines()?
    ))
}

pub fn command(unit: &str) -> Vec<String> {
    let line = unit.lines().find_map(|line| line.strip_prefix("ExecStart=")).unwrap_or_default();
    shlex::split(&line.replace("%%", "%").replace("$$", "$")).unwrap_or_default()
}

/// Whether the user's services go on after the last logout.
pub fn lingers(env: &Env) -> bool {
    env.get("USER").is_some_and(|user| Path::new("/var/lib/systemd/linger").join(user).exists())
}
