//! Tells the agent's changes from everyone else's, and writes them down.
//!
//! The editing tools name their files. Any other call is bracketed by two sweeps: what the first finds is the user's,
//! unless another call or a job is running, and what the second finds is the agent's.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::change::{Change, State};
use super::journal::{Journal, Step, StepId};
use super::store::Store;
use super::tree::Tree;
use crate::os::{files, memory};

/// Where a session works. All paths are real.
#[derive(Clone)]
pub struct Site {
    pub store: PathBuf,
    pub session_id: String,
    pub cwd: PathBuf,
    pub home: PathBuf,
    pub private: Vec<PathBuf>,
}

/// Gives the present prompt's key, and the session's last entry.
pub type Locate = Box<dyn Fn() -> Option<(String, String)>>;

pub struct Recorder {
    pub site: Site,
    pub store: Store,
    pub journal: Journal,
    /// Read when first needed. The error says why there can be none.
    pub tree: Option<Result<Tree, String>>,
    locate: Locate,
    commands: usize,
    jobs: usize,
    /// The editing calls in progress, with their files as they were.
    edits: Vec<(String, Vec<(PathBuf, State)>)>,
    /// The last prompt for which it was noted that there is no tree.
    gap_noted: Option<String>,
    /// The agent's changes since the run began.
    pub run: Vec<Change>,
}

impl Recorder {
    pub fn open(site: Site, locate: Locate) -> Result<Self> {
        let (store, journal) = (Store::open(&site.store)?, Journal::new(&site.store, &site.session_id));
        let (edits, run) = Default::default();
        Ok(Self { site, store, journal, tree: None, locate, commands: 0, jobs: 0, edits, gap_noted: None, run })
    }

    /// Does ahead of the first call what would hold it up.
    pub fn prepare(&mut self) -> Result<()> {
        let is_useful = self.tree.as_ref().is_none_or(|tree| tree.as_ref().is_ok_and(Tree::is_watched));
        if is_useful { self.look(&[]) } else { Ok(()) }
    }

    /// Notes what commands and jobs that still run have done so far.
    pub fn catch_up(&mut self) -> Result<()> {
        self.catch_up_except(&[])
    }

    fn catch_up_except(&mut self, named: &[(PathBuf, State)]) -> Result<()> {
        if self.commands + self.jobs > 0 { self.look(named) } else { Ok(()) }
    }

    pub fn begin_command(&mut self) -> Result<()> {
        let looked = self.look(&[]);
        self.commands += 1;
        looked
    }

    pub fn end_command(&mut self, jobs_started: usize) -> Result<()> {
        let looked = self.look(&[]);
        self.commands = self.commands.saturating_sub(1);
        self.jobs += jobs_started;
        if let Some(Err(reason)) = &self.tree
            && let Some((prompt, _)) = (self.locate)()
            && self.gap_noted.replace(prompt.clone()) != Some(prompt)
        {
            self.note(Step { gap: Some(reason.clone()), ..Step::default() })?;
        }
        looked
    }

    pub fn end_job(&mut self) -> Result<()> {
        let looked = self.look(&[]);
        self.jobs = self.jobs.saturating_sub(1);
        looked
    }

    pub fn begin_edit(&mut self, call_id: String, written: &[PathBuf]) -> Result<()> {
        self.catch_up()?;
        let mut paths = Vec::new();
        for path in written {
            // A write follows a link and makes folders; a removal takes the link itself.
            let target = files::real_path(path);
            paths.extend(target.ancestors().skip(1).take_while(|folder| !folder.exists()).map(Path::to_owned));
            paths.extend(path.parent().zip(path.file_name()).map(|(folder, name)| files::real_path(folder).join(name)));
            paths.push(target);
        }
        paths.sort();
        paths.dedup();
        let before = paths.into_iter().map(|path| (path.clone(), self.store.capture(&path))).collect();
        self.edits.push((call_id, before));
        Ok(())
    }

    pub fn end_edit(&mut self, call_id: &str) -> Result<()> {
        let Some(at) = self.edits.iter().position(|(id, _)| id == call_id) else { return Ok(()) };
        let named = self.edits.remove(at).1;
        let now = |(path, before): &(PathBuf, State)| Change {
            path: path.clone(),
            before: *before,
            after: self.store.capture(path),
        };
        let changes =
            named.iter().map(now).filter(|change| change.before != change.after || !change.is_saved()).collect();
        self.note(Step { changes, ..Step::default() })?;
        self.catch_up_except(&named)
    }

    /// A call that was refused at the last moment never ends.
    pub fn end_run(&mut self) {
        self.commands = 0;
        self.edits.clear();
    }

    /// Keeps a job from being blamed for a restore.
    pub fn overlook_changes(&mut self) {
        if self.commands + self.jobs > 0 {
            self.sweep();
        }
    }

    fn look(&mut self, except: &[(PathBuf, State)]) -> Result<()> {
        let mut changes = self.sweep();
        changes.retain(|change| self.commands + self.jobs > 0 && except.iter().all(|(path, _)| *path != change.path));
        let lender = self.tree.as_ref().and_then(|tree| tree.as_ref().ok()?.lender.as_ref());
        for state in changes.iter_mut().flat_map(|change| [&mut change.before, &mut change.after]) {
            if state.blob().is_some_and(|blob| self.store.keep(blob, lender).is_err()) {
                *state = State::Unsaved;
            }
        }
        self.note(Step { changes, is_of_job: self.commands == 0, ..Step::default() })
    }

    /// A sweep that fails gives nothing, so half a checkpoint is never restored.
    fn sweep(&mut self) -> Vec<Change> {
        match &mut self.tree {
            None => self.tree = Some(memory::returning(|| self.read_tree()).map_err(|error| error.to_string())),
            Some(Err(_)) => {}
            Some(Ok(tree)) => match tree.sweep(&mut self.store) {
                Ok(changes) => return changes,
                Err(error) => self.tree = Some(Err(error.to_string())),
            },
        }
        self.store.tidy();
        Vec::new()
    }

    fn read_tree(&mut self) -> Result<Tree> {
        let mut tree = Tree::new(&self.site.cwd, &self.site.home, self.site.private.clone(), &self.store)?;
        tree.sweep(&mut self.store)?;
        Ok(tree)
    }

    fn note(&mut self, step: Step) -> Result<()> {
        let is_news = !step.changes.is_empty() || step.gap.is_some();
        let Some((prompt, follows)) = is_news.then(&self.locate).flatten() else { return Ok(()) };
        self.run.extend(step.changes.iter().cloned());
        self.store.tidy();
        self.journal.add(Step { id: StepId { prompt, number: fastrand::u64(..) }, follows, ..step })
    }
}
