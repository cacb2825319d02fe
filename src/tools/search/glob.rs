//! `glob`, and `find`, which is Pi's name for it and always sees dotfiles.

use anyhow::Result;
use rustix::fs::FileType;
use serde::Deserialize;
use serde_json::Value;

use super::folder::Folder;
use super::ranking::{Ranking, recency};
use super::scope::{Options, Scope};
use super::{EXCLUDE, INCLUDE_DOTFILES, INCLUDE_IGNORED, LIMIT, PATH, PATH_FORMAT};
use crate::engine::ToolContext;
use crate::protocol::{ToolCard, ToolOutput};
use crate::tools::arguments::{Kind, Param, Signature};
use crate::tools::{Call, CoreTool, Offer, Run};

pub const GLOB: CoreTool = CoreTool {
    name: "glob",
    summary: "Find files by name",
    description: "List files that match a glob, newest first. Without a `/` it matches names at any depth. Skips \
                  dotfiles and what git ignores.",
    signature: Signature::new(&[PATTERN, PATH, EXCLUDE, INCLUDE_DOTFILES, INCLUDE_IGNORED, LIMIT, PATH_FORMAT]),
    offer: Offer::ByDefault,
    run: Run::Reads(|arguments, context| run(arguments, false, context)),
    card: |call| card(call, "Glob"),
};

pub const FIND: CoreTool = CoreTool {
    name: "find",
    summary: "Find files by name, dotfiles included",
    description: "List files that match a glob, newest first. Without a `/` it matches names at any depth. Skips what \
                  git ignores.",
    signature: Signature::new(&[PATTERN, PATH, INCLUDE_IGNORED, LIMIT]),
    offer: Offer::OnRequest,
    run: Run::Reads(|arguments, context| run(arguments, true, context)),
    card: |call| card(call, "Find"),
};

const PATTERN: Param = Param::required("pattern", Kind::Text).about("Such as src/**/*.{ts,js}").or(&["glob"]);

fn run(arguments: Value, sees_dotfiles: bool, context: &ToolContext) -> Result<ToolOutput> {
    let mut options = Options::deserialize(&arguments)?;
    options.include_dotfiles |= sees_dotfiles;
    let scope = Scope::new(options, arguments["pattern"].as_str().filter(|pattern| !pattern.is_empty()), context)?;
    scope.require_folder()?;
    let ranking = Ranking::new(scope.limit());
    scope.walk(|| {
        let (scope, ranking, mut folder) = (&scope, &ranking, Folder::default());
        move |entry: &ignore::DirEntry| {
            // This follows links, so that one to a file is listed and one to a folder is not.
            if let Ok(stat) = folder.stat(entry.path())
                && FileType::from_raw_mode(stat.st_mode).is_file()
            {
                ranking.add(recency(&stat), 1, || {
                    let path = scope.show(entry.path());
                    (path.clone(), vec![path])
                });
            }
        }
    })?;
    Ok(ranking.finish(&scope, "files", "", None))
}

fn card(call: &Call, label: &str) -> ToolCard {
    super::card(call, label, format!("{} in {}", call.text("pattern"), call.folder()), |row| Some(row))
}
