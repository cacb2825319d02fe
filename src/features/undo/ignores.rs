//! Which new files and folders a checkpoint leaves out: those that git would ignore, in a repository or not.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use ignore::Match;
use ignore::gitignore::{Gitignore, GitignoreBuilder};

use crate::repo::caches::is_cache;

pub const FILE: &str = ".gitignore";

pub struct Ignores {
    root: PathBuf,
    /// The repository's `info/exclude`.
    exclude: Option<PathBuf>,
    /// Read when first needed. A folder that is itself ignored has `None`.
    rules: HashMap<PathBuf, Option<Vec<Gitignore>>>,
}

impl Ignores {
    pub fn new(root: &Path, exclude: Option<PathBuf>) -> Self {
        Self { root: root.to_owned(), exclude, rules: HashMap::new() }
    }

    pub fn forget(&mut self) {
        self.rules.clear();
    }

    pub fn covers(&mut self, path: &Path, is_folder: bool) -> bool {
        let Some(folder) = path.parent().filter(|_| path != self.root) else { return false };
        if path.ends_with(".git") || is_cache(path, is_folder) {
            return true;
        }
        if !self.rules.contains_key(folder) {
            let rules = (!self.covers(folder, true)).then(|| self.read(folder));
            self.rules.insert(folder.to_owned(), rules);
        }
        let nearest_first = folder.ancestors().map_while(|folder| self.rules.get(folder)).flatten().flatten();
        let verdict = nearest_first.map(|rules| rules.matched(path, is_folder)).find(|verdict| !verdict.is_none());
        self.rules[folder].is_none() || matches!(verdict, Some(Match::Ignore(_)))
    }

    fn read(&self, folder: &Path) -> Vec<Gitignore> {
        let exclude = self.exclude.clone().filter(|_| folder == self.root);
        let global = exclude.as_ref().map(|_| GitignoreBuilder::new(folder).build_global().0);
        let files = [folder.join(FILE)].into_iter().chain(exclude).filter(|file| file.is_file());
        let own = files.filter_map(|file| {
            let mut builder = GitignoreBuilder::new(folder);
            builder.add(file);
            builder.build().ok()
        });
        own.chain(global).collect()
    }
}
