//! Turns a server's `WorkspaceEdit` into steps for the one path by which files are written.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::{Context, Result, bail, ensure};
use serde_json::{Value, json};

use super::place::{Offsets, items, path_of};
use crate::engine::ToolContext;
use crate::protocol::FileChange;
use crate::tools::diff;
use crate::tools::disk::{Splice, Step, Target, TextFile};

#[derive(Default)]
pub struct Plan {
    pub steps: Vec<Step>,
    pub changes: Vec<FileChange>,
    /// Every file that is written, moved or removed.
    pub paths: Vec<PathBuf>,
    /// What the steps so far leave at a path, where that is not what is on disk.
    contents: HashMap<PathBuf, Option<Vec<u8>>>,
    moves: Vec<(PathBuf, PathBuf)>,
}

/// The edit's operations in order, whichever of the two forms it has.
pub fn operations(edit: &Value) -> Vec<Value> {
    let by_file = edit["changes"].as_object().into_iter().flatten();
    let by_file = by_file.map(|(uri, edits)| json!({ "textDocument": { "uri": uri }, "edits": edits }));
    edit["documentChanges"].as_array().cloned().unwrap_or_else(|| by_file.collect())
}

impl Plan {
    pub fn of(operations: &[Value], context: &ToolContext) -> Result<Self> {
        let mut plan = Self::default();
        for operation in operations {
            plan.add(operation, context).context("No file was changed")?;
        }
        Ok(plan)
    }

    /// The steps of `operations` as the files are now, which must be the `earlier` ones, to files that have not
    /// changed since the server was `asked`: its positions hold only for the text that it saw.
    pub fn again(
        operations: &[Value],
        earlier: &[Step],
        asked: SystemTime,
        context: &ToolContext,
    ) -> Result<Vec<Step>> {
        let Self { steps, .. } = Self::of(operations, context)?;
        let is_same = steps.iter().map(Step::content).eq(earlier.iter().map(Step::content));
        let is_newer = |step: &Step| {
            let Step::Write { target, .. } = step else { return false };
            let changed = target.path.metadata().and_then(|metadata| metadata.modified());
            changed.is_ok_and(|changed| changed > asked && changed <= SystemTime::now())
        };
        ensure!(
            is_same && !steps.iter().any(is_newer),
            "No file was changed, since something else has just changed one of them. Try again."
        );
        Ok(steps)
    }

    fn add(&mut self, operation: &Value, context: &ToolContext) -> Result<()> {
        let is_set = |option: &str| operation["options"][option] == true;
        let target = |uri: &Value| inside_project(uri, context);
        match operation["kind"].as_str() {
            None => {
                let target = target(&operation["textDocument"]["uri"])?;
                let before = self.load(&target, context)?;
                let after = edited(&TextFile::decode(&before, &target)?, items(&operation["edits"]));
                let after =
                    after.with_context(|| format!("the server's edits to {target} overlap or are malformed"))?;
                if after.as_bytes() != before {
                    self.write(target, &before, after.into_bytes());
                }
            }
            Some("create") => match target(&operation["uri"])? {
                target if !self.exists(&target.path) => self.write(target, b"", Vec::new()),
                target if is_set("overwrite") => self.write(target.clone(), &self.load(&target, context)?, Vec::new()),
                target => ensure!(is_set("ignoreIfExists"), "{target} already exists"),
            },
            Some("rename") => {
                let (target, to) = (target(&operation["oldUri"])?, target(&operation["newUri"])?);
                ensure!(!self.exists(&to.path), "{to} already exists. Choose another name, or remove it first");
                let carried = self.contents.insert(target.path.clone(), None).flatten();
                self.contents.remove(&to.path);
                self.contents.extend(carried.map(|content| (to.path.clone(), Some(content))));
                self.moves.push((target.path.clone(), to.path.clone()));
                self.paths.extend([target.path.clone(), to.path.clone()]);
                self.changes.push(FileChange { path: format!("{target} → {to}"), ..FileChange::default() });
                self.steps.push(Step::Rename { target, to });
            }
            Some("delete") => {
                let target = target(&operation["uri"])?;
                self.changes.push(diff::change(target.to_string(), &self.load(&target, context)?, b""));
                self.contents.insert(target.path.clone(), None);
                self.paths.push(target.path.clone());
                self.steps.push(Step::Remove { target });
            }
            Some(other) => bail!("the server asks for an unknown operation, {other}"),
        }
        Ok(())
    }

    fn write(&mut self, target: Target, before: &[u8], content: Vec<u8>) {
        self.changes.push(diff::change(target.to_string(), before, &content));
        self.contents.insert(target.path.clone(), Some(content.clone()));
        self.paths.push(target.path.clone());
        self.steps.push(Step::Write { target, content });
    }

    /// Where the file that the steps so far put at `path` is now.
    fn on_disk(&self, path: &Path) -> PathBuf {
        self.moves.iter().rev().fold(path.to_owned(), |path, (from, to)| match path.strip_prefix(to) {
            Ok(rest) => from.components().chain(rest.components()).collect(),
            Err(_) => path,
        })
    }

    fn exists(&self, path: &Path) -> bool {
        self.contents.get(path).map_or_else(|| self.on_disk(path).symlink_metadata().is_ok(), Option::is_some)
    }

    fn load(&self, target: &Target, context: &ToolContext) -> Result<Vec<u8>> {
        match self.contents.get(&target.path) {
            Some(content) => content.clone().with_context(|| format!("the server edits {target} after removing it")),
            None => Target::new(&self.on_disk(&target.path).to_string_lossy(), context)?.load(),
        }
    }
}

/// The model named none of these files, so no guard has seen them.
fn inside_project(uri: &Value, context: &ToolContext) -> Result<Target> {
    let path = path_of(uri).with_context(|| format!("the server names {uri}, which is not a file"))?;
    let target = Target::new(&path.to_string_lossy(), context)?;
    let nearest = target.path.ancestors().find(|path| path.symlink_metadata().is_ok()).unwrap_or(&target.path);
    let project = context.config.cwd.canonicalize()?;
    let is_inside = nearest.canonicalize().is_ok_and(|real| real.starts_with(&project));
    ensure!(is_inside, "it would change {target}, which is outside the project. Make the change with edit");
    Ok(target)
}

fn edited(file: &TextFile, edits: &[Value]) -> Option<String> {
    let offsets = Offsets::new(&file.text);
    let splice = |edit: &Value| {
        let range = offsets.of(&edit["range"]["start"])?..offsets.of(&edit["range"]["end"])?;
        Some(Splice { range, text: edit["newText"].as_str()?.replace("\r\n", "\n") })
    };
    let mut splices: Vec<Splice> = edits.iter().map(splice).collect::<Option<_>>()?;
    splices.sort_by_key(|splice| (splice.range.start, splice.range.end));
    let is_in_order = splices.iter().flat_map(|splice| [splice.range.start, splice.range.end]).is_sorted();
    is_in_order.then(|| file.spliced(&splices))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn edit((line, from, to): (u32, u32, u32), text: &str) -> Value {
        let at = |character| json!({ "line": line, "character": character });
        json!({ "range": { "start": at(from), "end": at(to) }, "newText": text })
    }

    #[test]
    fn edits_in_any_order_keep_the_files_mark_and_line_ends() {
        let edits = [edit((1, 3, 6), "new"), edit((0, 0, 0), "a\r\n"), edit((0, 0, 0), "b\n"), edit((0, 0, 3), "new")];
        let file = TextFile::new("\u{feff}old\r\n😀 old");
        assert_eq!(edited(&file, &edits).unwrap(), "\u{feff}a\r\nb\r\nnew\r\n😀 new");
    }

    #[test]
    fn overlapping_backward_and_malformed_edits_are_refused() {
        for edits in [vec![edit((0, 0, 2), ""), edit((0, 1, 3), "")], vec![edit((0, 2, 1), "")], vec![json!({})]] {
            assert_eq!(edited(&TextFile::new("abc"), &edits), None);
        }
    }
}
