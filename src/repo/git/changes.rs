//! How the working tree differs from the last commit.

use std::path::Path;

use anyhow::{Context, Result};
use git2::{DiffOptions, Patch, Repository};

use crate::protocol::FileChange;

const MOST_FILES: usize = 300;
/// A larger file counts as binary, and is only named.
const MOST_FILE_BYTES: i64 = 1 << 20;
const MOST_HUNK_BYTES: usize = 256 << 10;

#[derive(Debug, Default)]
pub struct Changes {
    /// With paths from the top of the repository.
    pub files: Vec<FileChange>,
    /// How many more there are than the limit.
    pub left_out: usize,
}

/// Staged, unstaged and untracked changes alike; of one file, if `only` names it. `None` outside a repository. Blocks.
pub fn changes(folder: &Path, only: Option<&str>) -> Result<Option<Changes>> {
    let Ok(repo) = Repository::discover(folder) else { return Ok(None) };
    let mut options = DiffOptions::new();
    options.include_untracked(true).recurse_untracked_dirs(true).show_untracked_content(true);
    options.max_size(MOST_FILE_BYTES).disable_pathspec_match(true);
    only.into_iter().for_each(|path| _ = options.pathspec(path));
    let head = repo.head().and_then(|head| head.peel_to_tree()).ok();
    let diff = repo.diff_tree_to_workdir_with_index(head.as_ref(), Some(&mut options));
    let diff = diff.context("Git cannot read this repository")?;
    let mut files = Vec::new();
    for (index, delta) in diff.deltas().enumerate().take(MOST_FILES) {
        let path = String::from_utf8_lossy(delta.new_file().path_bytes().unwrap_or_default()).into_owned();
        let mut change = FileChange { path, ..FileChange::default() };
        // A file that cannot be read is still named.
        if let Ok(Some(mut patch)) = Patch::from_diff(&diff, index) {
            (_, change.added, change.removed) = patch.line_stats()?;
            let text = String::from_utf8_lossy(&patch.to_buf()?).into_owned();
            let hunks = text.find("\n@@").map(|start| &text[start + 1..]);
            change.hunks = hunks.filter(|hunks| hunks.len() <= MOST_HUNK_BYTES).unwrap_or_default().to_owned();
        }
        files.push(change);
    }
    Ok(Some(Changes { left_out: diff.deltas().len() - files.len(), files }))
}
