//! What goes into the system prompt: context files, `SYSTEM.md` and `APPEND_SYSTEM.md`.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use super::document;
use crate::config::trust::real;
use crate::config::{Config, Trust, read_text};

/// A folder gives the first of these that it has.
const CONTEXT_FILES: [&str; 5] = ["AGENTS.override.md", "AGENTS.md", "AGENTS.MD", "CLAUDE.md", "CLAUDE.MD"];

#[derive(Clone, Debug, PartialEq)]
pub struct ContextFile {
    pub path: PathBuf,
    pub content: String,
}

pub fn context_files(config: &Config, warnings: &mut Vec<String>) -> Vec<ContextFile> {
    if config.options.no_context_files {
        return Vec::new();
    }
    let mut folders = Vec::from_iter(config.cwd.ancestors());
    folders.extend([config.pim_dir.as_path(), config.agent_dir.as_path()]);
    let repeated = main_checkouts_copy(&config.cwd);
    let is_repeated = |path: &PathBuf| Some(real(&path.with_file_name("")).join(file_name(path))) == repeated;
    let (mut files, mut seen) = (Vec::new(), HashSet::new());
    for path in folders.into_iter().rev().filter_map(context_file_in) {
        let target = real(&path);
        if is_repeated(&path) || seen.contains(&target) {
            continue;
        }
        if needs_trust(config, &path, &target) {
            let (path, target) = (path.display(), target.display());
            warnings.push(format!("{path} is not loaded: it is a link to {target}. /trust or --approve loads it."));
            continue;
        }
        seen.insert(target);
        let content = read(&path, warnings).filter(|content| !content.trim().is_empty());
        files.extend(content.map(|content| ContextFile { path, content }));
    }
    files
}

/// A cloned repository could link its context file to a key or to `.env`, and so have that sent to the provider.
fn needs_trust(config: &Config, path: &Path, target: &Path) -> bool {
    let Some(folder) = path.parent().filter(|_| config.trust != Trust::Trusted && path.is_symlink()) else {
        return false;
    };
    let is_users = [&config.env.home(), &config.agent_dir, &config.pim_dir].iter().any(|own| real(own) == real(folder));
    let name = file_name(target).to_string_lossy().to_lowercase();
    let is_instructions = [".md", ".mdc", "rules"].iter().any(|end| name.ends_with(end));
    !(is_users || is_instructions && target.starts_with(real(config.root_of(folder))))
}

fn context_file_in(folder: &Path) -> Option<PathBuf> {
    CONTEXT_FILES.iter().map(|name| folder.join(name)).find(|path| path.is_file())
}

/// A linked worktree inside its main checkout has its own copy of the context file. This is the other copy.
fn main_checkouts_copy(cwd: &Path) -> Option<PathBuf> {
    let worktree = cwd.ancestors().find(|folder| folder.join(".git").exists())?;
    let link = read_text(&worktree.join(".git")).ok()??;
    let git_dir = real(&worktree.join(link.strip_prefix("gitdir:")?.trim()));
    let main = git_dir.ancestors().nth(3).filter(|main| git_dir.starts_with(main.join(".git/worktrees")))?;
    Some(main.join(file_name(&context_file_in(worktree)?)))
}

fn file_name(path: &Path) -> &Path {
    Path::new(path.file_name().unwrap_or_default())
}

pub fn system_prompt(config: &Config, warnings: &mut Vec<String>) -> Option<String> {
    given_or_saved(config, config.options.system_prompt.as_slice(), "SYSTEM.md", warnings)
}

pub fn appendix(config: &Config, warnings: &mut Vec<String>) -> Option<String> {
    given_or_saved(config, &config.options.append_system_prompt, "APPEND_SYSTEM.md", warnings)
}

/// What the command line gives, as text or as files; failing that, the nearest file called `name`.
fn given_or_saved(config: &Config, given: &[String], name: &str, warnings: &mut Vec<String>) -> Option<String> {
    let mut parts = Vec::new();
    for text in given {
        let path = config.resolve(text);
        let looks_like_file =
            !text.contains(char::is_whitespace) && [".md", ".txt"].iter().any(|end| text.ends_with(end));
        if looks_like_file && !path.is_file() {
            warnings.push(format!("There is no file {}, so its name is used as the prompt's text.", path.display()));
        }
        parts.extend(if path.is_file() { read(&path, warnings) } else { Some(text.clone()) });
    }
    if given.is_empty() {
        let saved = config.scopes.iter().map(|scope| scope.folder.join(name)).find(|path| path.is_file());
        parts.extend(saved.and_then(|path| read(&path, warnings)));
    }
    parts.retain(|part| !part.trim().is_empty());
    (!parts.is_empty()).then(|| parts.join("\n\n"))
}

fn read(path: &Path, warnings: &mut Vec<String>) -> Option<String> {
    document::read(path, warnings).inspect_err(|error| warnings.push(format!("{error}. It is not loaded."))).ok()
}
