//! The branch, how it stands to its upstream, and what is in progress.

use git2::{Oid, Repository, RepositoryState};

use crate::os::input;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Status {
    /// `None` if HEAD is detached. During a rebase, the branch being rebased.
    pub branch: Option<String>,
    /// `None` until it is known, or if libgit2 cannot read the index.
    pub dirty: Option<bool>,
    pub ahead: usize,
    pub behind: usize,
    /// Such as `merge` or `rebase 2/5`.
    pub operation: Option<String>,
}

/// The last count of commits ahead and behind, since a far upstream makes it a long walk.
#[derive(Default)]
pub(super) struct Divergence(Option<((Oid, Oid), (usize, usize))>);

impl Divergence {
    fn of(&mut self, repo: &Repository, reference: &str) -> Option<(usize, usize)> {
        let upstream = repo.branch_upstream_name(reference).ok()?;
        let tip = |name: &str| repo.refname_to_id(name).ok();
        let tips = (tip(reference)?, tip(&String::from_utf8_lossy(&upstream))?);
        if self.0.is_none_or(|(counted, _)| counted != tips) {
            self.0 = Some((tips, repo.graph_ahead_behind(tips.0, tips.1).ok()?));
        }
        self.0.map(|(_, counts)| counts)
    }
}

impl Status {
    /// One look, with no [`Monitor`](super::Monitor). `None` outside a repository. Blocks.
    pub fn read(folder: &std::path::Path) -> Option<Self> {
        let repo = Repository::discover(folder).ok()?;
        let dirty = super::dirty::DirtyCheck::default().run(&repo);
        Some(Self { dirty, ..Self::of_head(&repo, &mut Divergence::default()) })
    }

    /// All but `dirty`, which is the slow part.
    pub(super) fn of_head(repo: &Repository, divergence: &mut Divergence) -> Self {
        let head = repo.find_reference("HEAD").ok();
        let reference = head.and_then(|head| Some(String::from_utf8_lossy(head.symbolic_target_bytes()?).into_owned()));
        let (ahead, behind) = reference.as_ref().and_then(|name| divergence.of(repo, name)).unwrap_or_default();
        let reference = reference.or_else(|| note(repo, ["rebase-merge/head-name", "rebase-apply/head-name"]));
        let branch = reference.and_then(|name| Some(name.strip_prefix("refs/heads/")?.to_owned()));
        Self { branch, dirty: None, ahead, behind, operation: operation(repo) }
    }
}

fn operation(repo: &Repository) -> Option<String> {
    use RepositoryState::*;
    let name = match repo.state() {
        Clean => return None,
        Merge => "merge",
        Revert | RevertSequence => "revert",
        CherryPick | CherryPickSequence => "cherry-pick",
        Bisect => "bisect",
        ApplyMailbox => "am",
        Rebase | RebaseInteractive | RebaseMerge | ApplyMailboxOrRebase => "rebase",
    };
    let step = note(repo, ["rebase-merge/msgnum", "rebase-apply/next"]);
    let steps = note(repo, ["rebase-merge/end", "rebase-apply/last"]);
    Some(step.zip(steps).map_or_else(|| name.to_owned(), |(step, steps)| format!("{name} {step}/{steps}")))
}

/// What git noted in either of two files, one for each way that it rebases.
fn note(repo: &Repository, names: [&str; 2]) -> Option<String> {
    let path = names.map(|name| repo.path().join(name)).into_iter().find(|path| path.is_file())?;
    Some(input::read_text(&path).ok()?.trim().to_owned())
}
