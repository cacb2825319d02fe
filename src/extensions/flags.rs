//! The options that extensions add to the command line. The last run's are kept, so that `--help` needs no host.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::config::json;
use crate::os::files;
use crate::render::text::one_line;

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct Flag {
    name: String,
    r#type: String,
    description: Option<String>,
}

fn file(pim_dir: &Path) -> PathBuf {
    pim_dir.join("host/flags.json")
}

fn recall(pim_dir: &Path) -> Vec<Flag> {
    json::read(&file(pim_dir)).ok().flatten().unwrap_or_default()
}

pub(super) fn remember(pim_dir: &Path, flags: &[Flag]) {
    if recall(pim_dir) != flags {
        _ = files::write_atomic(&file(pim_dir), &serde_json::to_vec(flags).unwrap_or_default(), files::PRIVATE);
    }
}

/// A section for `--help`, or nothing.
pub fn help(pim_dir: &Path) -> String {
    let row = |flag: Flag| {
        let usage = format!("--{}{}", flag.name, if flag.r#type == "string" { " <VALUE>" } else { "" });
        format!("      {:<30} {}\n", one_line(&usage), one_line(&flag.description.unwrap_or_default()))
    };
    let rows: String = recall(pim_dir).into_iter().map(row).collect();
    if rows.is_empty() { rows } else { format!("From extensions, at the last run:\n{rows}\n") }
}
