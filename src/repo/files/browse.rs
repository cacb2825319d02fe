//! Completes a path straight from the disk, one folder at a time.

use std::path::Path;

use super::{Found, Hit, shifted};
use crate::os::paths;
use crate::repo::fuzzy::{Fuzzy, Rank};

const MOST_READ: usize = 100_000;

/// Whether `query` names its own starting point, so that the index does not apply.
pub fn is_outside(query: &str) -> bool {
    query == ".." || ["/", "~", "./", "../"].iter().any(|start| query.starts_with(start))
}

/// Lists the deepest folder of `query` that exists and matches the rest against it. Folders come first; dotfiles
/// show only if the rest starts with a dot.
pub fn browse(query: &str, cwd: &Path, home: &Path, limit: usize) -> Found {
    let query = if query == "~" || query == ".." { &format!("{query}/") } else { query };
    let mut splits = query.rmatch_indices('/').map(|(slash, _)| query.split_at(slash + 1));
    let (folder, rest) = splits.find(|(folder, _)| paths::resolve(folder, cwd, home).is_dir()).unwrap_or(("", query));
    let Ok(listing) = paths::resolve(folder, cwd, home).read_dir() else { return Found::default() };

    let mut fuzzy = Fuzzy::for_paths(rest);
    let claim = |entry: std::fs::DirEntry| {
        let mut name = entry.file_name().into_string().ok()?;
        if name.starts_with('.') && !rest.starts_with('.') {
            return None;
        }
        let rank = if rest.is_empty() { Rank::default() } else { fuzzy.rank(&name)? };
        let is_exact = name == rest;
        let kind = entry.file_type().ok()?;
        let is_folder = kind.is_dir() || kind.is_symlink() && entry.path().is_dir();
        name.extend(is_folder.then_some('/'));
        Some((!is_exact, !is_folder, rank, name))
    };
    let mut claims: Vec<_> = listing.flatten().take(MOST_READ).filter_map(claim).collect();
    claims.sort_unstable();
    let hit = |(.., name): &(_, _, _, String)| Hit {
        path: format!("{folder}{name}"),
        matched: shifted(fuzzy.matched(name), folder.len()),
        change: None,
    };
    Found { hits: claims.iter().take(limit).map(hit).collect(), count: claims.len() }
}
