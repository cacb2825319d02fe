//! Keeps a status fresh: one thread that sleeps until `.git` changes or a refresh is asked for.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::time::{Duration, Instant};

use git2::Repository;
use notify::{Event, EventKindMask, RecommendedWatcher, RecursiveMode, Watcher};

use super::Status;
use super::dirty::DirtyCheck;
use super::status::Divergence;
use crate::os::memory;

/// One git command changes many files; they are read as one change.
const SETTLE: Duration = Duration::from_millis(200);
/// A look is followed by a rest this many times as long, which caps the share of a core.
const REST: u32 = 4;
/// On a busy machine a look is slow because it yields, and that should not leave the status stale.
const LONGEST_REST: Duration = Duration::from_secs(2);
/// With an index of this many bytes, the branch is reported without waiting for the search for changes.
const LARGE_INDEX: u64 = 1 << 20;

enum Signal {
    Look,
    Stop,
}

/// Dropping it ends the thread.
pub struct Monitor {
    signals: Sender<Signal>,
}

impl Monitor {
    /// Calls `report` each time the status differs from the last. It starts as `None`: not in a repository.
    pub fn start(folder: PathBuf, report: impl Fn(Option<Status>) + Send + 'static) -> Self {
        let (signals, inbox) = mpsc::channel();
        let own = signals.clone();
        // Without a thread there is no git segment, and nothing else is lost.
        _ = std::thread::Builder::new().name("git".to_owned()).spawn(move || {
            // Only Linux gives a thread a priority of its own.
            if cfg!(target_os = "linux") {
                _ = rustix::process::nice(10);
            }
            Worker { folder, report, signals: own, reported: None, watched: None }.run(&inbox);
        });
        Self { signals }
    }

    /// For changes to the working tree, which is too large to watch.
    pub fn refresh(&self) {
        _ = self.signals.send(Signal::Look);
    }
}

impl Drop for Monitor {
    fn drop(&mut self) {
        _ = self.signals.send(Signal::Stop);
    }
}

struct Worker<F> {
    folder: PathBuf,
    report: F,
    signals: Sender<Signal>,
    reported: Option<Status>,
    watched: Option<(PathBuf, RecommendedWatcher)>,
}

impl<F: Fn(Option<Status>)> Worker<F> {
    fn run(mut self, inbox: &Receiver<Signal>) {
        let (mut divergence, mut dirty) = Default::default();
        loop {
            let started = Instant::now();
            self.look(&mut divergence, &mut dirty);
            let rested = Instant::now() + LONGEST_REST.min(started.elapsed() * REST);
            let Ok(Signal::Look) = inbox.recv() else { return };
            let due = rested.max(Instant::now() + SETTLE);
            while let Some(wait) = due.checked_duration_since(Instant::now()) {
                if let Ok(Signal::Stop) | Err(RecvTimeoutError::Disconnected) = inbox.recv_timeout(wait) {
                    return;
                }
            }
        }
    }

    /// The repository is opened for each look, so that its index and objects are not kept in memory.
    fn look(&mut self, divergence: &mut Divergence, dirty: &mut DirtyCheck) {
        let Ok(repo) = Repository::discover(&self.folder) else {
            self.watched = None;
            return self.publish(None);
        };
        if self.watched.as_ref().is_none_or(|(folder, _)| folder != repo.path()) {
            self.watched = watch(&repo, self.signals.clone()).ok().map(|watcher| (repo.path().to_owned(), watcher));
        }
        let status = Status::of_head(&repo, divergence);
        if !fs::metadata(repo.path().join("index")).is_ok_and(|index| index.len() > LARGE_INDEX) {
            return self.publish(Some(Status { dirty: dirty.run(&repo), ..status }));
        }
        self.publish(Some(Status { dirty: self.reported.as_ref().and_then(|last| last.dirty), ..status.clone() }));
        let dirty = memory::returning(move || dirty.run(&repo));
        self.publish(Some(Status { dirty, ..status }));
    }

    fn publish(&mut self, status: Option<Status>) {
        if status != self.reported {
            self.reported.clone_from(&status);
            (self.report)(status);
        }
    }
}

fn watch(repo: &Repository, signals: Sender<Signal>) -> notify::Result<RecommendedWatcher> {
    let is_lock = |path: &PathBuf| path.extension().is_some_and(|extension| extension == "lock");
    let on_event = move |event: notify::Result<Event>| {
        if event.is_ok_and(|event| event.need_rescan() || !event.paths.iter().all(is_lock)) {
            _ = signals.send(Signal::Look);
        }
    };
    // Reads are left out, or each look would ask for the next.
    let mut watcher =
        RecommendedWatcher::new(on_event, notify::Config::default().with_event_kinds(EventKindMask::CORE))?;
    // A linked worktree has its own HEAD and index, and shares the rest.
    let (own, shared): (&Path, &Path) = (repo.path(), repo.commondir());
    watcher.watch(own, RecursiveMode::NonRecursive)?;
    _ = watcher.watch(shared, RecursiveMode::NonRecursive);
    for references in [shared.join("refs"), shared.join("reftable"), own.join("reftable")] {
        _ = watcher.watch(&references, RecursiveMode::Recursive);
    }
    Ok(watcher)
}
