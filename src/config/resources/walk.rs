//! Finds the resource files in a folder.

use std::path::{Path, PathBuf};

use ignore::{DirEntry, WalkBuilder};
use serde_json::Value;

use super::discovery::Kind;
use super::patterns;
use crate::config::json;
use crate::os::paths;

const SKILL_FILE: &str = "SKILL.md";

/// In any case, since Windows and macOS do not tell them apart.
pub fn is_skill_file(path: &Path) -> bool {
    path.file_name().is_some_and(|name| name.eq_ignore_ascii_case(SKILL_FILE))
}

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
    if let Some(entries) = (kind == Kind::Extension).then(|| entry_points(path)).flatten() {
        return entries;
    }
    let deepest = (kind == Kind::Extension || depth == Depth::Top).then_some(1);
    let mut walk = walker(path);
    walk.max_depth(deepest).ignore(true).git_ignore(true).require_git(false).add_custom_ignore_filename(".fdignore");
    // What lies beside a SKILL.md belongs to that skill.
    let in_a_skill =
        |entry: &DirEntry| !is_skill_file(entry.path()) && entry.path().with_file_name(SKILL_FILE).is_file();
    walk.filter_entry(move |entry| entry.file_name() != "node_modules" && !(kind == Kind::Skill && in_a_skill(entry)));
    let found = |entry: DirEntry| match kind {
        Kind::Extension if entry.depth() == 1 && entry.path().is_dir() => {
            entry_points(entry.path()).unwrap_or_default()
        }
        _ => Vec::from_iter(is_resource(&entry, kind, depth).then(|| entry.into_path())),
    };
    walk.build().flatten().flat_map(found).collect()
}

/// If `folder` is one extension: the files that its manifest names, else its index file.
pub fn entry_points(folder: &Path) -> Option<Vec<PathBuf>> {
    let manifest: Value = json::read(&folder.join("package.json")).ok().flatten().unwrap_or_default();
    let named = manifest["pi"]["extensions"].as_array().into_iter().flatten().filter_map(Value::as_str);
    let named: Vec<PathBuf> =
        named.map(|name| paths::resolve(name, folder, folder)).filter(|path| path.exists()).collect();
    let index = || ["index.ts", "index.js"].map(|name| folder.join(name)).into_iter().find(|path| path.is_file());
    if named.is_empty() { index().map(|index| vec![index]) } else { Some(named) }
}

fn is_resource(entry: &DirEntry, kind: Kind, depth: Depth) -> bool {
    let name = entry.file_name().to_string_lossy();
    let is_markdown = entry.path().extension().is_some_and(|extension| extension.eq_ignore_ascii_case("md"));
    let at_top = entry.depth() == 1;
    entry.file_type().is_some_and(|found| found.is_file())
        && match kind {
            Kind::Skill => is_skill_file(entry.path()) || is_markdown && at_top != (depth == Depth::Nested),
            Kind::Prompt => is_markdown,
            Kind::Theme => name.ends_with(".json") || name.ends_with(".toml"),
            Kind::Extension => name.ends_with(".ts") || name.ends_with(".js"),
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
