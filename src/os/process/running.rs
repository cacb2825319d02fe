//! The sessions that are running now, and the ways to end them.

use std::fs;
use std::io::{self, PipeWriter, Write};
use std::os::fd::{AsFd, BorrowedFd};
use std::path::Path;
use std::sync::{Mutex, MutexGuard};
use std::time::{Duration, Instant};

use nix::sys::signal::{Signal, killpg};
use nix::unistd::{Pid, getpgid, getsid};

use super::spawn::{self, Program};
use crate::os::Locked;

const POLL_EVERY: Duration = Duration::from_millis(10);
const GRACE_AT_EXIT: Duration = Duration::from_millis(300);

/// Unique to each start. The watchdog hears of it beforehand, and so finds a process whose id it was never told.
const MARK: &str = "PIM_PROCESS";

/// Each line has the mark of the process that is being started, or `-`, and then the running groups. The input ends
/// when pim does, even by `kill -9`. `/proc` gives the other groups in their sessions.
const WATCHDOG: &str = r#"while read -r first rest; do mark=$first groups=$rest; done
[ "${mark:--}" = - ] || for file in $(sleep 1; grep -lsF "$mark" /proc/[0-9]*/environ); do
  file=${file#/proc/}; groups="$groups -${file%/*}"
done
[ -n "$groups" ] || exit
for file in /proc/[0-9]*/stat; do
  read -r stat < "$file" && set -- ${stat##*) } && case " $groups " in *" -$4 "*) others="$others -$3" ;; esac
done
kill -s TERM -- $groups $others; sleep 1; kill -s KILL -- $groups $others"#;

static REGISTRY: Mutex<Registry> = Mutex::new(Registry { leaders: Vec::new(), watchdog: None });

struct Registry {
    leaders: Vec<Pid>,
    watchdog: Option<(Pid, PipeWriter)>,
}

impl Registry {
    fn lock() -> MutexGuard<'static, Self> {
        REGISTRY.locked()
    }

    fn start_watchdog(&mut self) -> io::Result<()> {
        if self.watchdog.is_none() {
            let (reader, writer) = io::pipe()?;
            let pid = spawn::helper(Path::new(spawn::SH), &["-c", WATCHDOG], reader.as_fd())?;
            self.watchdog = Some((pid, writer));
        }
        Ok(())
    }

    fn tell_watchdog(&mut self, starting: Option<&str>) {
        let groups: Vec<String> = self.leaders.iter().map(|leader| format!("-{leader}")).collect();
        let line = format!("{} {}\n", starting.unwrap_or("-"), groups.join(" "));
        self.watchdog.take_if(|(_, watchdog)| watchdog.write_all(line.as_bytes()).is_err());
    }
}

/// A session that is killed when this is dropped, unless it was released.
pub(super) struct Running {
    leader: Pid,
    is_released: bool,
}

impl Running {
    pub fn start(program: &Program, streams: &[Option<BorrowedFd>]) -> io::Result<Self> {
        let mut registry = Registry::lock();
        registry.start_watchdog()?;
        let (mark, mut env) = (uuid::Uuid::new_v4().to_string(), program.env.clone());
        env.set(MARK, &mark);
        registry.tell_watchdog(Some(&mark));
        let leader = spawn::program(&Program { env: &env, ..*program }, streams);
        registry.leaders.extend(&leader);
        registry.tell_watchdog(None);
        Ok(Self { leader: leader?, is_released: false })
    }

    pub fn leader(&self) -> Pid {
        self.leader
    }

    /// Asks the session to end, and kills what is left of it after `grace`.
    pub async fn terminate(&self, grace: Duration) {
        signal(self.leader, Signal::SIGTERM);
        let gone = async {
            while !live_groups(self.leader).is_empty() {
                tokio::time::sleep(POLL_EVERY).await;
            }
        };
        if tokio::time::timeout(grace, gone).await.is_err() {
            signal(self.leader, Signal::SIGKILL);
        }
    }

    /// Lets whatever the leader left behind live on.
    pub fn release(&mut self) {
        self.is_released = true;
        let mut registry = Registry::lock();
        registry.leaders.retain(|leader| *leader != self.leader);
        registry.tell_watchdog(None);
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        if !self.is_released {
            signal(self.leader, Signal::SIGKILL);
            self.release();
        }
    }
}

/// Ends every command that is still running. It returns at once if there is none, and within 300 ms otherwise.
pub fn kill_all() {
    let mut registry = Registry::lock();
    let mut leaders = std::mem::take(&mut registry.leaders);
    leaders.iter().for_each(|leader| signal(*leader, Signal::SIGTERM));
    let deadline = Instant::now() + GRACE_AT_EXIT;
    while !leaders.is_empty() && Instant::now() < deadline {
        std::thread::sleep(POLL_EVERY);
        leaders.retain(|leader| !live_groups(*leader).is_empty());
    }
    leaders.iter().for_each(|leader| signal(*leader, Signal::SIGKILL));
    registry.tell_watchdog(None);
}

fn signal(leader: Pid, signal: Signal) {
    for group in live_groups(leader) {
        _ = killpg(group, signal);
    }
}

/// The process groups in a session that have a living member. `timeout` and `set -m` make groups of their own.
///
/// Without `/proc`, only the leader's group is known.
fn live_groups(leader: Pid) -> Vec<Pid> {
    if !Path::new("/proc").exists() {
        return killpg(leader, None).map(|()| leader).into_iter().collect();
    }
    let members = every_process().filter(|pid| getsid(Some(*pid)) == Ok(leader) && is_alive(*pid));
    let mut groups: Vec<Pid> = members.filter_map(|pid| getpgid(Some(pid)).ok()).collect();
    groups.sort_unstable();
    groups.dedup();
    groups
}

pub(super) fn every_process() -> impl Iterator<Item = Pid> {
    let entries = fs::read_dir("/proc").into_iter().flatten();
    entries.filter_map(|entry| entry.ok()?.file_name().to_str()?.parse().ok()).map(Pid::from_raw)
}

pub(super) fn is_watchdog(pid: Pid) -> bool {
    Registry::lock().watchdog.as_ref().is_some_and(|(watchdog, _)| *watchdog == pid)
}

/// A zombie is not: in a container, nobody may ever collect it.
fn is_alive(pid: Pid) -> bool {
    nix::sys::signal::kill(pid, None).is_ok() && stat_field(pid, 0).is_none_or(|state| state != "Z")
}

/// A field of `/proc/<pid>/stat`, counted from the one after the name, which may hold anything.
pub(super) fn stat_field(pid: Pid, place: usize) -> Option<String> {
    let stat = fs::read(format!("/proc/{pid}/stat")).ok()?;
    let after_name = str::from_utf8(stat.rsplit(|byte| *byte == b')').next()?).ok()?;
    after_name.split_whitespace().nth(place).map(str::to_owned)
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use nix::sys::wait::WaitStatus;

    use super::*;
    use crate::os::Env;

    #[test]
    fn the_watchdog_ends_a_command_that_was_starting_and_no_other() {
        let start = |mark: &str| {
            let env = Env::from_iter([(MARK, mark)]);
            let args = ["-c", "exec sleep 60"];
            spawn::program(
                &Program { path: Path::new(spawn::SH), args: &args, cwd: Path::new("/"), env: &env },
                &[None; 3],
            )
        };
        let [earlier, mark] = [(); 2].map(|()| uuid::Uuid::new_v4().to_string());
        let mut registry = Registry { leaders: Vec::new(), watchdog: None };
        registry.start_watchdog().unwrap();
        let [released, starting] = [earlier, mark].map(|mark| {
            registry.tell_watchdog(Some(&mark));
            start(&mark).unwrap()
        });
        let watchdog = registry.watchdog.take().unwrap().0;
        spawn::wait(watchdog).unwrap();
        assert!(is_alive(released));
        signal(released, Signal::SIGKILL);
        assert_eq!(spawn::wait(starting).unwrap(), WaitStatus::Signaled(starting, Signal::SIGTERM, false));
    }
}
