//! Plays a patch's operations on a copy of the files in memory, so that each sees what those before it did.

use std::collections::HashMap;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow, bail, ensure};

use super::chunks;
use super::parse::{Chunk, Operation};
use crate::engine::ToolContext;
use crate::os::files;
use crate::protocol::FileChange;
use crate::tools::diff;
use crate::tools::disk::{self, Form, Step, Target, TextFile};

pub struct Plan<'a> {
    context: &'a ToolContext,
    files: Vec<File>,
    /// The names that the patch has given or taken away so far, with the file that each now means.
    names: HashMap<PathBuf, Option<usize>>,
    /// The files read from disk, by device and inode, since links give one file many names.
    loaded: HashMap<(u64, u64), usize>,
    pub steps: Vec<Step>,
}

/// A file's name and content before the patch and after, where it exists.
struct File {
    before: Option<(String, Vec<u8>)>,
    after: Option<(String, Vec<u8>)>,
    is_inexact: bool,
    /// What it kept when it was deleted and added again.
    form: Form,
}

impl<'a> Plan<'a> {
    pub fn new(context: &'a ToolContext) -> Self {
        Self { context, files: Vec::new(), names: HashMap::new(), loaded: HashMap::new(), steps: Vec::new() }
    }

    pub fn add(&mut self, operation: &Operation) -> Result<()> {
        match operation {
            Operation::Add { path, lines } => {
                self.create(self.target(path)?, lines.iter().flat_map(|line| [line, "\n"]).collect())
            }
            Operation::Delete { path } => self.delete(self.target(path)?),
            Operation::Update { path, move_to, chunks } => {
                let target = self.target(path)?;
                let file = self.find(&target, if chunks.is_empty() { "mv" } else { "sed" })?;
                if !chunks.is_empty() {
                    self.update(file, &target, chunks)?;
                }
                match move_to.map(|to| self.target(to)).transpose()? {
                    Some(to) if to.path != target.path => self.rename(file, target, to),
                    _ => Ok(()),
                }
            }
        }
    }

    /// A leading `@` is a mention's, unless a name that starts with it exists.
    fn target(&self, path: &str) -> Result<Target> {
        let is_real = || path.split('/').next().is_some_and(|first| self.context.resolve(first).exists());
        Target::file(path.strip_prefix('@').filter(|_| !is_real()).unwrap_or(path), self.context)
    }

    fn create(&mut self, target: Target, content: String) -> Result<()> {
        self.require_free(&target, "Use '*** Update File:', or delete it first.")?;
        // Deleting a file and adding it again is one change.
        let was_here = |file: &File| file.before.as_ref().is_some_and(|(name, _)| *name == target.to_string());
        let file = self.files.iter().position(|file| file.after.is_none() && was_here(file));
        let file = file.unwrap_or_else(|| self.remember(None));
        if let Some((_, before)) = &self.files[file].before {
            disk::require_nothing_lost(before, &content, &target)?;
            self.files[file].form = Form::inherited(before, &content);
            self.spare(&target);
        }
        let content = self.files[file].form.encode(&content);
        self.files[file].after = Some((target.to_string(), content.clone()));
        self.names.insert(real_name(&target.path), Some(file));
        self.steps.push(Step::Write { target, content });
        Ok(())
    }

    /// Takes back the removal of `target`, so that writing it keeps its mode, owner and attributes. A link still goes.
    fn spare(&mut self, target: &Target) {
        let name = real_name(&target.path);
        let last = self.steps.iter().rposition(|step| match step {
            Step::Write { target, .. } | Step::Remove { target } => real_name(&target.path) == name,
            Step::Rename { target, to } => [target, to].iter().any(|end| real_name(&end.path) == name),
        });
        if target.path.symlink_metadata().is_ok_and(|file| file.is_file() && file.nlink() == 1)
            && let Some(last) = last.filter(|last| matches!(self.steps[*last], Step::Remove { .. }))
        {
            self.steps.remove(last);
        }
    }

    fn delete(&mut self, target: Target) -> Result<()> {
        // Deleting a link leaves what it points to.
        let file = if self.is_link(&target) {
            self.remember(Some((target.to_string(), Vec::new())))
        } else {
            self.find(&target, "rm")?
        };
        if let Some((_, content)) = self.files[file].after.take() {
            ensure!(!disk::is_binary(&content), "{target} is binary, which a patch cannot delete. Use rm.");
        }
        self.names.insert(real_name(&target.path), None);
        self.steps.push(Step::Remove { target });
        Ok(())
    }

    fn update(&mut self, file: usize, target: &Target, chunks: &[Chunk]) -> Result<()> {
        let File { after: Some((_, content)), is_inexact, .. } = &mut self.files[file] else {
            bail!("{target} is a hard link to a file that this patch deletes. Change it in a patch of its own.");
        };
        let patched = chunks::apply(&TextFile::decode(content, target)?, chunks);
        let patched = patched.map_err(|problem| anyhow!("{target}, {problem}"))?;
        *is_inexact |= patched.is_inexact;
        if patched.content.as_bytes() != content {
            *content = patched.content.into_bytes();
            self.steps.push(Step::Write { target: target.clone(), content: content.clone() });
        }
        Ok(())
    }

    fn rename(&mut self, file: usize, target: Target, to: Target) -> Result<()> {
        if self.is_link(&target) {
            bail!("{target} is a symbolic link, which a move could break. Use mv or ln.");
        }
        self.require_free(&to, "Move to another path, or delete it first.")?;
        if let Some((name, _)) = &mut self.files[file].after {
            *name = to.to_string();
        }
        self.names.extend([(real_name(&target.path), None), (real_name(&to.path), Some(file))]);
        self.steps.push(Step::Rename { target, to });
        Ok(())
    }

    /// The file that `target` means by now. `command` is advised if it is too large.
    fn find(&mut self, target: &Target, command: &str) -> Result<usize> {
        let end = files::follow_links(&target.path).map_err(|error| target.explain(&error))?;
        match [&target.path, &end].into_iter().find_map(|path| self.names.get(&real_name(path))) {
            Some(Some(file)) => return Ok(*file),
            Some(None) => bail!("{target} is deleted or moved earlier in this patch."),
            None => {}
        }
        let metadata = target.metadata()?;
        let identity = (metadata.dev(), metadata.ino());
        if !self.loaded.contains_key(&identity) {
            let file = self.remember(Some((target.to_string(), target.load_or_advise(command)?)));
            self.loaded.insert(identity, file);
        }
        Ok(self.loaded[&identity])
    }

    fn remember(&mut self, before: Option<(String, Vec<u8>)>) -> usize {
        self.files.push(File { after: before.clone(), before, is_inexact: false, form: Form::default() });
        self.files.len() - 1
    }

    fn is_link(&self, target: &Target) -> bool {
        target.path.is_symlink() && !self.names.contains_key(&real_name(&target.path))
    }

    fn require_free(&self, target: &Target, advice: &str) -> Result<()> {
        let planned = self.names.get(&real_name(&target.path));
        if planned.map_or_else(|| target.path.symlink_metadata().is_ok(), Option::is_some) {
            bail!("{target} already exists. {advice}");
        }
        Ok(())
    }

    /// A line for each file that ends up different, and its change.
    pub fn outcome(&self) -> (String, Vec<FileChange>) {
        let mut report = Vec::new();
        let mut changes = Vec::new();
        for File { before, after, is_inexact, form } in self.files.iter().filter(|file| file.before != file.after) {
            let (line, path) = match (before, after) {
                (Some((from, _)), Some((to, _))) if from != to => (format!("Moved {from} to {to}"), to),
                (Some(_), Some((path, _))) => (format!("Updated {path}"), path),
                (None, Some((path, _))) => (format!("Added {path}"), path),
                (Some((path, _)), None) => (format!("Deleted {path}"), path),
                (None, None) => continue,
            };
            let remark = if *is_inexact { " (not an exact match; check the result)" } else { "" };
            let kept = form.remark();
            report.push(format!("{line}{remark}{}{kept}", if kept.is_empty() { "" } else { "." }));
            let [old, new] = [before, after].map(|state| state.as_ref().map_or(&[][..], |(_, content)| content));
            changes.push(diff::change(path.clone(), old, new));
        }
        (report.join("\n"), changes)
    }
}

/// `path` with the links among its folders resolved, so that one directory entry has one name.
fn real_name(path: &Path) -> PathBuf {
    let resolve = |folder: &Path| Some(folder.canonicalize().ok()?.join(path.strip_prefix(folder).ok()?));
    path.ancestors().skip(1).find_map(resolve).unwrap_or_else(|| path.to_owned())
}
