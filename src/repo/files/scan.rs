//! Lists a folder: in a repository the files that git tracks or would, elsewhere everything but dotfiles.

use std::path::{Path, PathBuf};

use git2::{Delta, Repository};
use ignore::WalkBuilder;

use super::{Change, FileIndex};
use crate::os::memory;
use crate::repo::git;

const MOST_IN_A_REPOSITORY: usize = 1_000_000;
/// Outside a repository the folder may be a home or `/`.
const MOST_ELSEWHERE: usize = 50_000;
const MOST_MARKED_AT_A_GLANCE: usize = 5_000;

/// A repository, and where in it the scanned folder is.
struct Project {
    repository: Repository,
    /// Empty, or ends in `/`.
    prefix: String,
}

impl Project {
    /// A repository that holds a whole home, or ignores `root`, says nothing about what is worth listing there.
    fn of(root: &Path, home: &Path) -> Option<Self> {
        let repository = Repository::discover(root).ok()?;
        let top = repository.workdir()?.canonicalize().ok()?;
        let inside: PathBuf = root.canonicalize().ok()?.strip_prefix(&top).ok()?.into();
        let prefix = if inside.as_os_str().is_empty() { String::new() } else { format!("{}/", inside.to_str()?) };
        let holds_home = home.canonicalize().is_ok_and(|home| home.starts_with(&top));
        let ignored = !prefix.is_empty() && repository.is_path_ignored(&prefix).ok()?;
        (!holds_home && !ignored).then_some(Self { repository, prefix })
    }

    fn relative<'a>(&self, path: &'a [u8]) -> Option<&'a str> {
        str::from_utf8(path).ok()?.strip_prefix(&self.prefix)
    }
}

impl FileIndex {
    /// Lists `root`, and asks git what changed.
    pub fn scan(root: &Path, home: &Path) -> Self {
        memory::returning(|| Self::read(root, home, usize::MAX))
    }

    /// A [`Self::scan`] that nobody has asked for yet. In a large repository it leaves out git, which is most of the work.
    pub fn glance(root: &Path, home: &Path) -> Self {
        memory::returning(|| Self::read(root, home, MOST_MARKED_AT_A_GLANCE))
    }

    fn read(root: &Path, home: &Path, most_marked: usize) -> Self {
        let project = Project::of(root, home);
        let limit = if project.is_some() { MOST_IN_A_REPOSITORY } else { MOST_ELSEWHERE };
        let mut index = Self::walk_within(root, project.is_some(), limit);
        if let Some(project) = project.filter(|_| index.entries.len() <= most_marked) {
            // A repository that git cannot read still has its files listed.
            _ = index.add_tracked(root, &project);
            _ = index.mark_modified(&project);
        }
        index
    }

    /// Everything if it fits in `limit`, else as many whole levels as do.
    pub(super) fn walk_within(root: &Path, in_repository: bool, limit: usize) -> Self {
        let walk = |depth| Self::walk(root, in_repository, depth, limit);
        let mut index = walk(None);
        if index.partial {
            let mut shallow = walk(Some(1));
            for depth in 2.. {
                let deeper = walk(Some(depth));
                if deeper.partial || deeper.entries.len() == shallow.entries.len() {
                    break;
                }
                shallow = deeper;
            }
            index = Self { partial: true, ..shallow };
        }
        index.sort();
        index
    }

    fn walk(root: &Path, in_repository: bool, depth: Option<usize>, limit: usize) -> Self {
        let mut builder = WalkBuilder::new(root);
        builder.hidden(!in_repository).parents(in_repository).require_git(in_repository).ignore(false);
        builder.git_global(in_repository).same_file_system(!in_repository).max_depth(depth);
        let mut index = Self::default();
        for entry in builder.filter_entry(|entry| entry.file_name() != ".git").build().flatten().skip(1) {
            if index.entries.len() == limit {
                index.partial = true;
                break;
            }
            // A name that is not UTF-8 cannot be written in a prompt.
            let Some(path) = entry.path().strip_prefix(root).ok().and_then(Path::to_str) else { continue };
            index.push(path, entry.file_type().is_some_and(|kind| kind.is_dir()));
        }
        index
    }

    /// Adds the files that are tracked though ignored, and marks those that are not tracked.
    fn add_tracked(&mut self, root: &Path, project: &Project) -> Result<(), git2::Error> {
        let mut tracked = vec![false; self.entries.len()];
        let (mut ignored, mut submodules) = (Vec::new(), Vec::new());
        for entry in project.repository.index()?.iter() {
            let Some(path) = project.relative(&entry.path) else { continue };
            match self.position(path) {
                Some(position) => tracked[position] = true,
                None if root.join(path).is_file() => ignored.push(path.to_owned()),
                None if root.join(path).is_dir() => submodules.push(format!("{path}/")),
                None => {}
            }
        }
        for (position, _) in tracked.iter().enumerate().filter(|(_, tracked)| !**tracked) {
            let path = self.path(&self.entries[position]);
            if !path.ends_with('/') && !submodules.iter().any(|submodule| path.starts_with(submodule)) {
                self.entries[position].change = Some(Change::New);
            }
        }
        for path in &ignored {
            path.match_indices('/').for_each(|(slash, _)| self.push(&path[..slash], true));
            self.push(path, false);
        }
        self.sort();
        Ok(())
    }

    fn mark_modified(&mut self, project: &Project) -> Result<(), git2::Error> {
        git::each_tracked_change(&project.repository, &project.prefix, |path, delta| {
            if let Some(position) = project.relative(path).and_then(|path| self.position(path)) {
                self.entries[position].change =
                    Some(if delta == Delta::Added { Change::New } else { Change::Modified });
            }
        })
    }
}
