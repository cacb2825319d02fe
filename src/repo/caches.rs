//! Folders whose content programs make again by themselves.

use std::path::Path;

const NAMES: [&str; 3] = ["node_modules", ".venv", "__pycache__"];

pub fn is_cache(path: &Path, is_folder: bool) -> bool {
    NAMES.iter().any(|name| path.ends_with(name)) || is_folder && path.join("CACHEDIR.TAG").exists()
}
