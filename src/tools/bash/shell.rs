//! Which shell runs a command, and in what environment.

use std::io;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail};
use tokio_util::sync::CancellationToken;

use crate::config::Config;
use crate::os::process::{self, Finished, Observer, Options, Program};
use crate::os::{Env, files};

/// Nobody can answer a command, so whatever would ask must go on or fail. Git keeps the message that it proposes.
const UNATTENDED: [(&str, &str); 9] = [
    ("PAGER", "cat"),
    ("GIT_PAGER", "cat"),
    ("EDITOR", "false"),
    ("VISUAL", "false"),
    ("GIT_EDITOR", "true"),
    ("GIT_SEQUENCE_EDITOR", "true"),
    ("GIT_TERMINAL_PROMPT", "0"),
    ("GCM_INTERACTIVE", "never"),
    ("SSH_ASKPASS_REQUIRE", "never"),
];
/// These name our terminal, which a passphrase prompt would open even from another session.
const TERMINAL_NAMES: [&str; 2] = ["GPG_TTY", "SSH_TTY"];

pub async fn run(
    command: &str,
    config: &Config,
    env: &Env,
    options: Options,
    cancel: &CancellationToken,
    observer: &mut dyn Observer,
) -> Result<Finished> {
    if command.contains('\0') {
        bail!("The command holds a NUL character, which no shell can take. Write it as an escape: printf '\\0'.");
    }
    if !config.cwd.is_dir() {
        bail!("The working directory {} no longer exists. Create it again, or start elsewhere.", config.cwd.display());
    }
    let shell = find_shell(config, env)?;
    let script = match &config.settings.shell_command_prefix {
        Some(prefix) => &format!("{prefix}\n{command}"),
        None => command,
    };
    let mut env = environment(config, env);
    let (path, before) = confined(&shell, config, &mut env)?;
    let args: Vec<&str> = before.iter().map(String::as_str).chain(["-c", script]).collect();
    let program = Program { path: &path, args: &args, cwd: &config.cwd, env: &env };
    process::run(&program, options, cancel, observer).await.map_err(|error| match error.kind() {
        io::ErrorKind::ArgumentListTooLong => {
            let most = if cfg!(target_os = "linux") { "128 KiB" } else { "1 MiB with its environment" };
            anyhow!(
                "The command is too long for the system to start, which takes {most}. Write it to a file, and run that."
            )
        }
        _ => anyhow!("Could not run {}: {error}.", shell.display()),
    })
}

/// What to start, and the arguments to put first, so that `program` runs in the session's sandbox if it has one.
pub fn confined(program: &Path, config: &Config, env: &mut Env) -> Result<(PathBuf, Vec<String>)> {
    let Some(confinement) = config.confinement() else { return Ok((program.to_owned(), Vec::new())) };
    let (launcher, mut before) = confinement.launcher()?;
    before.push(program.display().to_string());
    // A rule can name only a folder that is there.
    confinement
        .readable
        .iter()
        .chain([&confinement.temporary])
        .for_each(|folder| _ = files::create_private_dir(folder));
    env.set("TMPDIR", confinement.temporary);
    Ok((launcher, before))
}

fn find_shell(config: &Config, env: &Env) -> Result<PathBuf> {
    let Some(chosen) = &config.settings.shell_path else {
        let usual = Some(PathBuf::from("/bin/bash")).filter(|path| path.exists());
        return Ok(usual.or_else(|| env.which("bash")).unwrap_or_else(|| "/bin/sh".into()));
    };
    env.locate(chosen, &config.cwd)
        .with_context(|| format!("The shell {chosen} was not found. Correct or remove shellPath in settings.json."))
}

fn environment(config: &Config, base: &Env) -> Env {
    let mut env = base.clone();
    UNATTENDED.iter().for_each(|(name, value)| env.set(name, value));
    TERMINAL_NAMES.iter().for_each(|name| env.remove(name));
    env.set("PWD", &config.cwd);
    // Pi keeps the programs it downloads there, and its commands find them.
    let programs = config.agent_dir.join("bin");
    if let Some(path) = base.get("PATH").filter(|_| programs.is_dir()) {
        env.set("PATH", format!("{}:{path}", programs.display()));
    }
    env
}
