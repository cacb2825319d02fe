//! pim starts itself, gives up its rights, and becomes the command.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};

use anyhow::{Context, Result, anyhow};
use landlock::{
    ABI, Access, AccessFs, BitFlags, CompatLevel, Compatible, PathBeneath, PathFd, Ruleset, RulesetAttr,
    RulesetCreated, RulesetCreatedAttr, Scope,
};
use nix::libc;
use seccompiler::{
    BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition, SeccompFilter, SeccompRule,
};

use super::{Confinement, DEVICES};

const FLAG: &str = "--confined-by";
/// The first that stops a file from being truncated.
const NEEDED: ABI = ABI::V3;
/// On x86-64 each system call has a second number, with this bit set.
const X32: i64 = 0x4000_0000;

fn ruleset() -> Result<RulesetCreated> {
    let files =
        Ruleset::default().set_compatibility(CompatLevel::HardRequirement).handle_access(AccessFs::from_all(NEEDED));
    let ruleset =
        files.and_then(|ruleset| ruleset.set_compatibility(CompatLevel::BestEffort).scope(Scope::Signal)?.create());
    ruleset.map_err(|_| {
        anyhow!(
            "The sandbox cannot be enforced, so no command runs. It needs Linux 6.2 or later with Landlock turned on."
        )
    })
}

/// Fails where the sandbox cannot be enforced.
pub fn check() -> Result<()> {
    ruleset().map(drop)
}

pub fn launcher(confinement: &Confinement) -> Result<(PathBuf, Vec<String>)> {
    // Unlike its path, this stays the running program after an update, or a write by a command.
    let pim = format!("/proc/{}/exe", std::process::id());
    Ok((pim.into(), vec![FLAG.into(), serde_json::to_string(confinement)?]))
}

/// If pim was started as a launcher, this returns only on failure.
pub fn enter_if_asked(arguments: &[OsString]) -> Option<ExitCode> {
    let [_, flag, confinement, program, arguments @ ..] = arguments else { return None };
    if flag != FLAG {
        return None;
    }
    match serde_json::from_slice(confinement.as_encoded_bytes()).map_err(Into::into).and_then(|given| confine(&given)) {
        Ok(()) => eprintln!("Could not run {}: {}.", program.display(), Command::new(program).args(arguments).exec()),
        Err(error) => eprintln!("The sandbox cannot be enforced, so the command was not run: {error:#}"),
    }
    Some(ExitCode::from(126))
}

fn confine(confinement: &Confinement) -> Result<()> {
    let Confinement { writable, hidden, readable, has_network, .. } = confinement;
    let read = AccessFs::from_read(NEEDED);
    // A device node would be a way to the whole disk.
    let write = AccessFs::from_all(NEEDED) & !(AccessFs::MakeBlock | AccessFs::MakeChar);
    let mut ruleset = ruleset()?;
    allow(&mut ruleset, Path::new("/"), AccessFs::ReadDir.into())?;
    allow_around(&mut ruleset, Path::new("/"), hidden, read)?;
    readable.iter().try_for_each(|folder| allow(&mut ruleset, folder, read))?;
    writable.iter().try_for_each(|folder| allow_around(&mut ruleset, folder, hidden, write))?;
    DEVICES.iter().try_for_each(|device| allow(&mut ruleset, Path::new(device), write))?;
    ruleset.restrict_self()?;
    seccompiler::apply_filter(&socket_filter(*has_network)?).context("seccomp is not available")
}

fn allow(ruleset: &mut RulesetCreated, path: &Path, access: BitFlags<AccessFs>) -> Result<()> {
    if let Ok(opened) = PathFd::new(path) {
        ruleset.add_rule(PathBeneath::new(
            opened,
            if path.is_dir() { access } else { access & AccessFs::from_file(NEEDED) },
        ))?;
    }
    Ok(())
}

/// Landlock only grants, so a folder is hidden by granting all that stands beside the way to it.
fn allow_around(
    ruleset: &mut RulesetCreated,
    path: &Path,
    hidden: &[PathBuf],
    access: BitFlags<AccessFs>,
) -> Result<()> {
    if hidden.iter().any(|hidden| hidden == path) {
        return Ok(());
    }
    if !hidden.iter().any(|hidden| hidden.starts_with(path)) {
        return allow(ruleset, path, access);
    }
    let entries = std::fs::read_dir(path).into_iter().flatten().flatten().map(|entry| entry.path());
    let mut entries = entries.filter(|entry| !entry.is_symlink());
    entries.try_for_each(|entry| allow_around(ruleset, &entry, hidden, access))
}

/// Whoever reaches the Unix socket of pim, tmux, Docker or systemd can run anything, so none can be opened.
fn socket_filter(has_network: bool) -> Result<BpfProgram> {
    let is_unix = SeccompCondition::new(0, SeccompCmpArgLen::Dword, SeccompCmpOp::Eq, libc::AF_UNIX as u64)?;
    let always = Vec::new();
    let sockets = if has_network { vec![SeccompRule::new(vec![is_unix])?] } else { always.clone() };
    // io_uring opens sockets without that system call.
    let refused = [(libc::SYS_socket, sockets), (libc::SYS_io_uring_setup, always)];
    let rules: BTreeMap<_, _> =
        refused.into_iter().flat_map(|(call, rules)| [(call | X32, rules.clone()), (call, rules)]).collect();
    let refusal = SeccompAction::Errno(libc::EACCES as u32);
    Ok(SeccompFilter::new(rules, SeccompAction::Allow, refusal, std::env::consts::ARCH.try_into()?)?.try_into()?)
}
