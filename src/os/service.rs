//! What it takes to have the system start pim: for a service, or for a timer.

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::{Context, Result, bail, ensure};

use super::Env;

/// The variables that say where things are. Keys are left out.
const CARRIED: [&str; 6] =
    ["PATH", "PIM_HOME_DIR", "PI_CODING_AGENT_DIR", "PI_CODING_AGENT_SESSION_DIR", "CARGO_HOME", "RUSTUP_HOME"];

/// What the system runs.
pub struct Definition {
    /// The program first.
    pub command: Vec<String>,
    pub variables: BTreeMap<&'static str, String>,
    pub home: PathBuf,
}

impl Definition {
    /// This pim, with `arguments`, and `added` beside the variables that it needs to find its files.
    pub fn new(env: &Env, arguments: Vec<String>, added: Vec<(&'static str, String)>) -> Result<Self> {
        let program = installed_program()?.to_str().context("pim's own path is not UTF-8.")?.to_owned();
        let command = [vec![program], arguments].concat();
        let carried = CARRIED.into_iter().filter_map(|name| Some((name, env.get(name)?.to_owned())));
        let variables: BTreeMap<_, _> = carried.chain(added).collect();
        if let Some(odd) = command.iter().chain(variables.values()).find(|word| word.contains(char::is_control)) {
            bail!("A service cannot be given {odd:?}, which holds a control character.");
        }
        Ok(Self { command, variables, home: env.home() })
    }

    /// The `ExecStart` and `Environment` lines of a systemd unit.
    pub fn unit_lines(&self) -> Result<String> {
        let program = &self.command[0];
        ensure!(
            !program.contains(['"', '\'', '\\']),
            "systemd cannot run {program}, which has a quote or a backslash in its path. Install pim elsewhere."
        );
        // Variables are filled in in the arguments, but not in the program's path.
        let arguments: String =
            self.command[1..].iter().map(|word| format!(" {}", quote(&word.replace('$', "$$")))).collect();
        let assign = |(name, value)| format!("Environment={}\n", quote(&format!("{name}={value}")));
        Ok(format!(
            "ExecStart={}{arguments}\n{}",
            quote(program),
            self.variables.iter().map(assign).collect::<String>()
        ))
    }
}

/// This program's file, even after an update has replaced it.
pub fn installed_program() -> Result<PathBuf> {
    let path = std::env::current_exe().and_then(|path| path.canonicalize().or(Ok(path)))?;
    Ok(path.to_str().and_then(|path| path.strip_suffix(" (deleted)")).map(PathBuf::from).unwrap_or(path))
}

fn quote(word: &str) -> String {
    format!("\"{}\"", word.replace('\\', r"\\").replace('"', "\\\"").replace('%', "%%"))
}

/// Where the user's own systemd units are.
pub fn unit_folder(env: &Env) -> PathBuf {
    env.get("XDG_CONFIG_HOME").map_or_else(|| env.home().join(".config"), PathBuf::from).join("systemd/user")
}
