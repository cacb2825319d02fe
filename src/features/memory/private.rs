//! The summaries and candidates of sessions on a private model. They lie outside the memory, which every model gets and
//! Pi reads, in a folder for each provider.

use std::path::{Path, PathBuf};

use super::{Store, store};
use crate::config::Config;

fn root(store: &Store, config: &Config) -> PathBuf {
    config.pim_dir.join(store.scoped("private-logs"))
}

pub fn folder(store: &Store, config: &Config, provider: &str) -> PathBuf {
    root(store, config).join(provider.replace('/', "-"))
}

/// The file of review items in a provider's `folder`.
pub fn queue(folder: &Path) -> String {
    folder.join(store::REVIEW).display().to_string()
}

impl Store {
    /// With the logs that a model of `provider` may see.
    pub(super) fn for_provider(self, config: &Config, provider: &str) -> Self {
        Self { private_logs: vec![folder(&self, config, provider)], ..self }
    }

    /// With the logs of every provider.
    pub(super) fn for_user(self, config: &Config) -> Self {
        let root = root(&self, config);
        Self { private_logs: store::names_in(&root).into_iter().map(|name| root.join(name)).collect(), ..self }
    }

    /// The files of review items: the memory's own, then the private ones.
    pub(super) fn queues(&self) -> impl Iterator<Item = String> {
        [store::REVIEW.to_owned()].into_iter().chain(self.private_logs.iter().map(|folder| queue(folder)))
    }

    /// By their full paths, and each provider's newest first.
    pub(super) fn private_files(&self) -> Vec<String> {
        let paths = self
            .private_logs
            .iter()
            .flat_map(|folder| store::names_in(folder).into_iter().rev().map(|name| folder.join(name)));
        paths.map(|path| path.display().to_string()).collect()
    }
}
