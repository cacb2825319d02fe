//! Waiting for things to happen.

use std::sync::{Arc, Condvar, Mutex};
use std::time::{Duration, Instant};

/// How long a test waits before it fails. Generous, since it is no measure of speed.
pub const PATIENCE: Duration = Duration::from_secs(60);

/// For what gives no signal, such as a file appearing or a stranger's process ending.
#[track_caller]
pub fn wait_until(what: &str, holds: impl FnMut() -> bool) {
    assert!(comes_true(Duration::from_millis(10), holds), "gave up waiting until {what}");
}

/// For a screen that only another program can read.
#[track_caller]
pub fn wait_on_screen(what: &str, read: impl Fn() -> String, holds: impl Fn(&str) -> bool) {
    let has_come = comes_true(Duration::from_millis(20), || holds(&read()));
    assert!(has_come, "gave up waiting until {what}. The screen:\n{}", read());
}

fn comes_true(interval: Duration, mut holds: impl FnMut() -> bool) -> bool {
    let deadline = Instant::now() + PATIENCE;
    while !holds() {
        if Instant::now() >= deadline {
            return false;
        }
        std::thread::park_timeout(interval);
    }
    true
}

/// Holds a scripted reply back until the test opens it.
#[derive(Clone, Default)]
pub struct Gate(Arc<(Mutex<bool>, Condvar)>);

impl Gate {
    pub fn open(&self) {
        *self.0.0.lock().unwrap() = true;
        self.0.1.notify_all();
    }

    pub fn wait(&self) {
        drop(self.0.1.wait_while(self.0.0.lock().unwrap(), |open| !*open).unwrap());
    }
}
