//! Starting a process as the leader of a new session, which has no terminal.
//!
//! `std::process` can do that only by forking, which is unsafe and gets slower as our memory grows. `posix_spawn` is
//! neither.

use std::ffi::{CString, OsStr};
use std::fs::File;
use std::io;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use nix::errno::Errno;
use nix::spawn::{PosixSpawnAttr, PosixSpawnFileActions, PosixSpawnFlags, posix_spawn};
use nix::sys::signal::SigSet;
use nix::sys::wait::{WaitStatus, waitpid};
use nix::unistd::Pid;

use crate::os::Env;

pub(super) const SH: &str = "/bin/sh";

/// `POSIX_SPAWN_SETSID`, which nix does not name.
const NEW_SESSION: PosixSpawnFlags =
    PosixSpawnFlags::from_bits_retain(if cfg!(target_vendor = "apple") { 0x400 } else { 0x80 });

pub struct Program<'a> {
    pub path: &'a Path,
    pub args: &'a [&'a str],
    pub cwd: &'a Path,
    /// The whole environment.
    pub env: &'a Env,
}

/// Starts a small program of our own that reads `stdin` and shares nothing else with us.
pub(super) fn helper(path: &Path, args: &[&str], stdin: BorrowedFd) -> io::Result<Pid> {
    program(&Program { path, args, cwd: Path::new("/"), env: &Env::default() }, &[Some(stdin), None, None])
}

/// Starts `program`, with `/dev/null` for each stream that is not given.
pub(super) fn program(program: &Program, streams: &[Option<BorrowedFd>]) -> io::Result<Pid> {
    let Program { path, args, cwd, env } = program;
    let nothing = File::options().read(true).write(true).open("/dev/null")?;
    let mut actions = PosixSpawnFileActions::init()?;
    for (number, stream) in (0..).zip(streams) {
        actions.add_dup2(stream.unwrap_or(nothing.as_fd()).as_raw_fd(), number)?;
    }
    start_in(&mut actions, cwd)?;
    // Rust ignores SIGPIPE, and a child that inherited that would make `yes | head` complain.
    let mut attributes = PosixSpawnAttr::init()?;
    attributes.set_sigdefault(&SigSet::all())?;
    attributes.set_sigmask(&SigSet::empty())?;
    let plain_signals = PosixSpawnFlags::POSIX_SPAWN_SETSIGDEF | PosixSpawnFlags::POSIX_SPAWN_SETSIGMASK;
    attributes.set_flags(NEW_SESSION | plain_signals)?;

    let words = std::iter::once(path.as_os_str()).chain(args.iter().map(OsStr::new));
    let args = words.map(|word| CString::new(word.as_bytes())).collect::<Result<Vec<_>, _>>()?;
    let variables = env.iter().map(|(name, value)| CString::new([name.as_bytes(), b"=", value.as_bytes()].concat()));
    let variables = variables.collect::<Result<Vec<_>, _>>()?;
    Ok(posix_spawn(*path, &actions, &attributes, &args, &variables)?)
}

#[allow(unsafe_code, reason = "nix does not wrap this call")]
fn start_in(actions: &mut PosixSpawnFileActions, folder: &Path) -> io::Result<()> {
    let folder = CString::new(folder.as_os_str().as_bytes())?;
    // SAFETY: nix's type is a transparent wrapper of libc's, and the call copies the string.
    match unsafe {
        nix::libc::posix_spawn_file_actions_addchdir_np(std::ptr::from_mut(actions).cast(), folder.as_ptr())
    } {
        0 => Ok(()),
        code => Err(io::Error::from_raw_os_error(code)),
    }
}

/// Blocks until the child has ended.
pub(super) fn wait(child: Pid) -> io::Result<WaitStatus> {
    loop {
        match waitpid(child, None) {
            Err(Errno::EINTR) => {}
            status => return Ok(status?),
        }
    }
}
