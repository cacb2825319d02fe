//! Sessions that begin as a copy of another: forks and imports.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use tokio::task::spawn_blocking;

use super::{Hub, Opened, Source};
use crate::engine::SessionHandle;
use crate::os::files;
use crate::protocol::{Command, Entry, Input, Message, SessionState};
use crate::session::Session;

impl Hub {
    /// A new session with the history up to `entry`, or else with the whole of the current branch. With `is_before`,
    /// `entry` is a prompt, which is left out and comes back for editing.
    pub(super) async fn fork(
        &self,
        source: &SessionHandle,
        entry: Option<&str>,
        is_before: bool,
    ) -> Result<(Opened, Option<Input>)> {
        let state: SessionState = source.ask(Command::State).await?;
        let source = Source::of(source, &state).await?;
        let config = self.config_for(state.cwd);
        let mut new = self.new_session(&config, None, state.file.clone());
        new.dir = new.dir.filter(|_| state.file.is_some());
        let entry = entry.map(str::to_owned);
        let branch = move || {
            let mut original = source.read()?;
            let (leaf, draft) = match entry {
                Some(id) if !is_before => (Some(id), None),
                Some(id) => {
                    let entry = original.entry(&id);
                    let draft =
                        entry.as_deref().and_then(prompt_of).context("Only a user message can be forked from.")?;
                    (entry.and_then(|entry| entry.parent_id.clone()), Some(draft))
                }
                None => (original.leaf_id().map(str::to_owned), None),
            };
            anyhow::Ok((original.branch_off(leaf.as_deref(), new)?, draft))
        };
        let (session, draft) = spawn_blocking(branch).await??;
        Ok((self.kept(self.adopt(session, config).await?), draft))
    }
}

/// Gives the copy's path, and the folder that the session ran in. No file is overwritten.
pub fn import(source: &Path, folder: &Path) -> Result<(PathBuf, PathBuf)> {
    let cwd = Session::open(source)?.header().cwd.clone();
    if source.parent() == Some(folder) {
        return Ok((source.to_owned(), cwd));
    }
    let stem = source.file_stem().unwrap_or_default().display();
    let names = [format!("{stem}.jsonl")].into_iter().chain((2..).map(|count| format!("{stem}-{count}.jsonl")));
    let copy = names.map(|name| folder.join(name)).find(|path| !path.exists()).unwrap_or_default();
    std::fs::read(source)
        .and_then(|content| files::save(&copy, &content, files::PRIVATE))
        .with_context(|| format!("Cannot copy the session to {}", folder.display()))?;
    Ok((copy, cwd))
}

fn prompt_of(entry: &Entry) -> Option<Input> {
    match &**entry.message()? {
        Message::User(message) => Some(Input::from(&message.content[..])),
        _ => None,
    }
}
