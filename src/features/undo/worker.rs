//! The thread that owns a session's [`Recorder`]. It takes tasks in order, and nothing waits for it at exit.

use std::sync::mpsc;

use anyhow::{Context, Result};
use tokio::sync::oneshot;

use super::journal;
use super::recorder::{Recorder, Site};
use crate::engine::Host;
use crate::os::files::real_path;

type Task = Box<dyn FnOnce(Result<&mut Recorder>) + Send>;

#[derive(Clone)]
pub struct Worker(mpsc::Sender<Task>);

impl Worker {
    pub fn start(host: &Host) -> Self {
        let (host, (sender, tasks)) = (host.downgrade(), mpsc::channel::<Task>());
        let open = move || {
            let site = site(&host.upgrade()?);
            let host = host.clone();
            Recorder::open(site, Box::new(move || position(&host.upgrade().ok()?)))
        };
        let serve = move || {
            let mut recorder = None;
            for task in tasks {
                task(recorder.take().map_or_else(&open, Ok).map(|opened| recorder.insert(opened)));
            }
        };
        _ = std::thread::Builder::new().name("checkpoints".into()).spawn(serve);
        Self(sender)
    }

    /// The task is done whether or not the future is awaited.
    pub fn run<T: Send + 'static, F>(&self, task: F) -> impl Future<Output = Result<T>> + Send + use<T, F>
    where
        F: FnOnce(&mut Recorder) -> Result<T> + Send + 'static,
    {
        let (answer, reply) = oneshot::channel();
        _ = self.0.send(Box::new(move |recorder| _ = answer.send(recorder.and_then(task))));
        async move { reply.await.ok().context("Checkpoints have stopped. Turn undo off and on in /pim.")? }
    }
}

fn site(host: &Host) -> Site {
    let (config, state) = (host.config(), host.state());
    let private =
        [&config.pim_dir, &config.agent_dir].into_iter().chain(&state.file).map(|path| real_path(path)).collect();
    let (cwd, home) = (real_path(&config.cwd), real_path(&config.env.home()));
    Site { store: config.pim_dir.join("checkpoints"), session_id: state.header.id, cwd, home, private }
}

/// The present prompt's key, and the session's last entry.
pub fn position(host: &Host) -> Option<(String, String)> {
    host.with_tree(|session| {
        let leaf = session.leaf_id()?.to_owned();
        Some((journal::key(session.prompts(&leaf, 1).first()?), leaf))
    })
}
