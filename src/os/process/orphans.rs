//! For a process whose only work is to run others: ending all that they left, even what has moved to a new session.

use std::io;

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;

use super::{running, spawn};

pub struct Reaper {
    /// Children that the shell left us, such as the `tee` in `> >(tee log)`.
    inherited: Vec<Pid>,
}

impl Reaper {
    /// From now on, a descendant that loses its parent becomes our child. Only Linux can do that.
    pub fn new() -> io::Result<Self> {
        #[cfg(target_os = "linux")]
        nix::sys::prctl::set_child_subreaper(true)?;
        Ok(Self { inherited: children().collect() })
    }

    /// Kills our children, then theirs as they come to us, and blocks until none is left.
    pub fn reap(&self) {
        loop {
            let started = children().filter(|pid| !self.inherited.contains(pid) && !running::is_watchdog(*pid));
            let killed: Vec<Pid> = started.filter(|pid| kill(*pid, Signal::SIGKILL).is_ok()).collect();
            if killed.is_empty() {
                return;
            }
            killed.into_iter().for_each(|pid| _ = spawn::wait(pid));
        }
    }
}

fn children() -> impl Iterator<Item = Pid> {
    running::every_process().filter(|pid| parent_of(*pid) == Some(Pid::this()))
}

fn parent_of(pid: Pid) -> Option<Pid> {
    running::stat_field(pid, 1)?.parse().ok().map(Pid::from_raw)
}
