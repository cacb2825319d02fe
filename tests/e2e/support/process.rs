//! Waiting for programs, and ending them.

use std::io::Write;
use std::process::{Child, Command, Output, Stdio};
use std::sync::mpsc;

use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;

use super::{PATIENCE, parse_lines, wait_until};

/// A program that has ended, and what it printed.
#[derive(Debug)]
pub struct Finished {
    /// `None` if a signal ended it.
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Finished {
    #[track_caller]
    pub fn run(mut command: Command, stdin: &[u8]) -> Self {
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        let (mut pipe, stdin) = (child.stdin.take().unwrap(), stdin.to_vec());
        std::thread::spawn(move || pipe.write_all(&stdin));
        Self::of(child)
    }

    /// Waits for a program that is running.
    #[track_caller]
    pub fn of(child: Child) -> Self {
        let (pid, (done, finished)) = (child.id(), mpsc::channel());
        std::thread::spawn(move || done.send(child.wait_with_output().unwrap()));
        // A real model on a slow machine needs longer than anything else.
        let Ok(Output { status, stdout, stderr }) = finished.recv_timeout(PATIENCE * 5) else {
            _ = try_signal(pid, Signal::KILL);
            panic!("the program did not finish: {:?}", finished.recv_timeout(PATIENCE));
        };
        let text = |bytes: Vec<u8>| String::from_utf8_lossy(&bytes).into_owned();
        Self { code: status.code(), stdout: text(stdout), stderr: text(stderr) }
    }

    /// Standard output, after checking for exit code 0.
    #[track_caller]
    pub fn success(&self) -> &str {
        assert_eq!(self.code, Some(0), "{self:#?}");
        &self.stdout
    }

    /// Standard error, after checking for exit code 1.
    #[track_caller]
    pub fn failure(&self) -> &str {
        assert_eq!(self.code, Some(1), "{self:#?}");
        &self.stderr
    }

    /// Standard output as JSON lines.
    pub fn records(&self) -> Vec<Value> {
        parse_lines(&self.stdout)
    }
}

/// A zombie counts as ended.
pub fn is_running(pid: u32) -> bool {
    let listed = std::process::Command::new("ps").args(["-o", "stat=", "-p", &pid.to_string()]).output().unwrap();
    listed.stdout.trim_ascii().first().is_some_and(|state| *state != b'Z')
}

/// The most resident memory that a running process has had.
#[cfg(target_os = "linux")]
pub fn peak_megabytes(pid: u32) -> u64 {
    let status = std::fs::read_to_string(format!("/proc/{pid}/status")).unwrap();
    status.split_once("VmHWM:").unwrap().1.split_whitespace().next().unwrap().parse::<u64>().unwrap() >> 10
}

#[track_caller]
pub fn send_signal(pid: u32, signal: Signal) {
    try_signal(pid, signal).unwrap();
}

fn try_signal(pid: u32, signal: Signal) -> rustix::io::Result<()> {
    kill_process(Pid::from_raw(pid.cast_signed()).unwrap(), signal)
}

/// Unlike `Child::wait`, it gives up. `None` if a signal ended the program.
#[track_caller]
pub fn exit_code(child: &mut Child) -> Option<i32> {
    wait_until("the program has ended", || child.try_wait().unwrap().is_some());
    child.wait().unwrap().code()
}

/// A process that pim has left running, and that must not outlive the test.
pub struct Stray(pub u32);

impl Stray {
    #[track_caller]
    pub fn wait_for_end(self) {
        wait_until(&format!("process {} has ended", self.0), || !is_running(self.0));
        // Its id may now go to another process.
        std::mem::forget(self);
    }
}

impl Drop for Stray {
    fn drop(&mut self) {
        _ = try_signal(self.0, Signal::KILL);
    }
}
