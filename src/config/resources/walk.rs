//! Finds the resource files in a folder.

use std::path::{Path, PathBuf};

use ignore::{DirEntry, WalkBuilder};

use super::discovery::Kind;
use super::patterns;
use crate::os::paths;

pub const SKILL_FILE: &str = "SKILL.md";

/// Where in a folder to look.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Depth {
    Top,
    /// For skills: a `SKILL.md` at any depth, and other Markdown files at the top.
    Any,
    /// For skills in `.agents`: Markdown files anywhere but at the top.
    Nested,
}

/// `path` itself if it is a file, else the files of that kind in it, sorted.
pub fn files(path: &Path, kind: Kind, depth: Depth) -> Vec<PathBuf> {
    if !path.is_dir() {
        return Vec::from_iter(path.is_file().then(|| path.to_owned()));
    }
    let deepest = if kind == Kind::Extension { Some(2) } else { (depth == Depth::Top).then_some(1) };
    let mut walk = walker(path);
    walk.max_depth(deepest).ignore(true).git_ignore(true).require_git(false).add_custom_ignore_filename(".fdignore");
    // What lies beside a SKILL.md belongs to that skill.
    let in_a_skill =
        |entry: &DirEntry| entry.file_name() != SKILL_FILE && entry.path().with_file_name(SKILL_FILE).is_file();
    walk.filter_entry(move |entry| entry.file_name() != "node_modules" && !(kind == Kind::Skill && in_a_skill(entry)));
    walk.build().flatten().filter(|entry| is_resource(entry, kind, depth)).map(DirEntry::into_path).collect()
}

fn is_resource(entry: &DirEntry, kind: Kind, depth: Depth) -> bool {
    let name = entry.file_name().to_string_lossy();
    let at_top = entry.depth() == 1;
    entry.file_type().is_some_and(|found| found.is_file())
        && match kind {
            Kind::Skill => name == SKILL_FILE || name.ends_with(".md") && at_top != (depth == Depth::Nested),
            Kind::Prompt => name.ends_with(".md"),
            Kind::Theme => name.ends_with(".json") || name.ends_with(".toml"),
            Kind::Extension if at_top => name.ends_with(".ts") || name.ends_with(".js"),
            Kind::Extension => ["index.ts", "index.js", "package.json"].contains(&&*name),
        }
}

/// The files and folders that `pattern` matches, starting from `root`, sorted.
pub fn expand_glob(pattern: &str, root: &Path) -> Vec<PathBuf> {
    let parts: Vec<&str> = pattern.split('/').collect();
    let (fixed, wild) = parts.split_at(parts.iter().position(|part| part.contains(['*', '?', '{', '['])).unwrap_or(0));
    let (start, wild) = (paths::resolve(fixed.join("/"), root, root), wild.join("/"));
    let Some(glob) = patterns::glob(wild.trim_end_matches('/')) else { return Vec::new() };
    let deepest = (!wild.contains("**")).then(|| wild.split('/').count());
    let found =
        walker(&start).max_depth(deepest).follow_links(false).build().flatten().skip(1).map(DirEntry::into_path);
    found.filter(|path| glob.is_match(path.strip_prefix(&start).unwrap_or(path))).collect()
}

fn walker(folder: &Path) -> WalkBuilder {
    let mut walk = WalkBuilder::new(folder);
    walk.standard_filters(false).hidden(true).follow_links(true).sort_by_file_name(Ord::cmp);
    walk
}
