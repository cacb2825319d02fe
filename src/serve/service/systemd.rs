//! The unit file.

use std::path::Path;

use super::Definition;
use crate::os::Env;

pub fn unit(definition: &Definition) -> String {
    // Variables are filled in in the arguments, but not in the program's path.
    let word = |(at, word): (usize, &String)| quote(&if at == 0 { word.clone() } else { word.replace('$', "$$") });
    let command: Vec<String> = definition.command.iter().enumerate().map(word).collect();
    let assign = |(name, value)| format!("Environment={}\n", quote(&format!("{name}={value}")));
    // With `mixed`, pim alone gets the signal, and ends its runs in good order.
    format!(
        "[Unit]\nDescription=pim serve\nAfter=network-online.target\n\n\
         [Service]\nExecStart={}\n{}KillMode=mixed\nRestart=always\nRestartSec=2\n\n\
         [Install]\nWantedBy=default.target\n",
        command.join(" "),
        definition.variables.iter().map(assign).collect::<String>(),
    )
}

fn quote(word: &str) -> String {
    format!("\"{}\"", word.replace('\\', r"\\").replace('"', "\\\"").replace('%', "%%"))
}

pub fn command(unit: &str) -> Vec<String> {
    let line = unit.lines().find_map(|line| line.strip_prefix("ExecStart=")).unwrap_or_default();
    shlex::split(&line.replace("%%", "%").replace("$$", "$")).unwrap_or_default()
}

/// Whether the user's services go on after the last logout.
pub fn lingers(env: &Env) -> bool {
    env.get("USER").is_some_and(|user| Path::new("/var/lib/systemd/linger").join(user).exists())
}
