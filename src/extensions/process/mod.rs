//! The host: a Node or Bun process that runs our scripts over Pi's library.
//!
//! [`Library::find`] looks for a runtime and Pi, [`start`] starts the process, and the [`Link`] that it gives carries
//! calls both ways. None of this needs an extension or a session.

mod library;
mod link;
mod pty;
mod scripts;

use std::fs::{self, File};
use std::io;
use std::os::fd::{AsFd, OwnedFd};
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, Result};
use tokio::net::unix::pipe::{Receiver, Sender};

use crate::config::{Config, Mode};
use crate::os::files;
use crate::os::process::{Child, Program};
pub use library::{Library, pi_folder};
pub use link::{Handler, Link, Unattended};

const LONGEST_LOG: u64 = 1 << 20;

/// Starts the host. It ends when the link is dropped.
pub fn start(library: &Library, config: &Config, handler: Arc<dyn Handler>) -> Result<Arc<Link>> {
    let folder = scripts::unpack(&config.pim_dir, &library.pi).context("Cannot write the extension host's scripts")?;
    let mut env = config.env.clone();
    let inherited = std::env::split_paths(config.env.get("PATH").unwrap_or_default());
    env.set("PATH", std::env::join_paths([folder.join("bin")].into_iter().chain(inherited))?);
    env.set("PIM_BINARY", std::env::current_exe()?);
    env.set("PIM_PI_DIR", &library.pi);
    env.set("PIM_HOST_CWD", &config.cwd);
    let terminal = (config.options.mode == Mode::Terminal).then(pty::Pty::open).transpose();
    let (pty, tty) = terminal.context("Cannot open a pty for the extension host")?.unzip();
    pty.iter().for_each(|pty| env.set("PIM_HOST_TTY", &pty.path));

    let (script, pi) = (folder.join("main.mjs"), library.pi.to_string_lossy());
    let args = [&*script.to_string_lossy(), &pi, if library.is_unbundled { "unbundled" } else { "bundled" }];
    let program = Program { path: &library.runtime, args: &args, cwd: &folder, env: &env };
    let ((their_input, input), (output, their_output), (their_replies, replies)) =
        (io::pipe()?, io::pipe()?, io::pipe()?);
    let log = output_for(config)?;
    let printed = tty.as_ref().unwrap_or(&log);
    let theirs = [printed.as_fd(), printed.as_fd(), their_input.as_fd(), their_output.as_fd(), their_replies.as_fd()];
    let streams: Vec<_> = [tty.as_ref().map(AsFd::as_fd)].into_iter().chain(theirs.map(Some)).collect();
    let child = Child::with_streams(&program, &streams)
        .with_context(|| format!("Cannot start {}", library.runtime.display()))?;
    let (input, replies) = (Sender::from_owned_fd(input.into())?, Sender::from_owned_fd(replies.into())?);
    let link = Link::new(child, input, replies, Receiver::from_owned_fd(output.into())?, handler);
    if let Some(pty) = pty {
        tokio::spawn(link.pty.get_or_init(|| pty).clone().drain(log.into(), Arc::downgrade(&link)));
    }
    Ok(link)
}

/// Pi's own command line, on this terminal.
pub fn pi_command(library: &Library, config: &Config) -> Result<tokio::process::Command> {
    let folder = scripts::unpack(&config.pim_dir, &library.pi).context("Cannot write the extension host's scripts")?;
    let mut command = tokio::process::Command::new(&library.runtime);
    command.args([&folder.join("pi-command.mjs"), &library.pi, &config.cwd]).current_dir(folder);
    command.env_clear().envs(config.env.iter());
    Ok(command)
}

/// Where what the host prints is kept, unless it goes to standard error.
pub fn log_file(config: &Config) -> Option<PathBuf> {
    config.options.mode.has_user().then(|| config.pim_dir.join("host/output.log"))
}

fn output_for(config: &Config) -> io::Result<OwnedFd> {
    let Some(path) = log_file(config) else { return io::stderr().as_fd().try_clone_to_owned() };
    if fs::metadata(&path).is_ok_and(|log| log.len() > LONGEST_LOG) {
        files::write_atomic(&path, b"", files::PRIVATE)?;
    }
    Ok(File::options().create(true).append(true).open(path)?.into())
}
