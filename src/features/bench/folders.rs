//! Walking and filling the folders of tasks, harnesses and results.

use std::path::Path;

use anyhow::{Context, Result};

use crate::os::files;

/// In the order of their names, and following no links.
pub fn everything_in(folder: &Path) -> impl Iterator<Item = ignore::DirEntry> + use<> {
    let walk = ignore::WalkBuilder::new(folder).standard_filters(false).sort_by_file_name(Ord::cmp).build();
    walk.flatten().filter(|entry| entry.depth() > 0)
}

pub fn write(path: &Path, content: impl AsRef<[u8]>) -> Result<()> {
    files::save(path, content.as_ref(), files::ORDINARY).with_context(|| format!("Cannot write {}", path.display()))
}
