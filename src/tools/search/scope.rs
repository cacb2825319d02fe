//! Which files a search looks at, and the walk through them.

use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};

use anyhow::{Result, bail};
use globset::{Glob, GlobBuilder, GlobSet};
use ignore::{DirEntry, WalkBuilder, WalkState};
use serde::Deserialize;

use crate::engine::ToolContext;
use crate::os::{files, names, paths};
use crate::render::amount;
use crate::tools::budget::clip_line;
use crate::tools::disk::Target;
use crate::tools::stop_if_cancelled;

/// The most results, and the default.
const MOST_RESULTS: usize = 1000;
/// More threads than this only contend for the disk.
const MOST_THREADS: usize = 12;

/// The arguments that every search has.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Options {
    path: Option<String>,
    #[serde(default)]
    exclude: Vec<String>,
    #[serde(default)]
    pub include_dotfiles: bool,
    #[serde(default)]
    include_ignored: bool,
    path_format: Option<String>,
    limit: Option<usize>,
}

pub struct Scope<'a> {
    /// What `path` names. Excluded globs count from here.
    pub base: Target,
    /// Where the walk starts: deeper than `base` if the glob opens with plain folder names.
    pub root: PathBuf,
    included: Option<GlobSet>,
    excluded: GlobSet,
    options: Options,
    context: &'a ToolContext,
    unreadable: Missed,
    not_utf8: Missed,
    binary: Missed,
}

/// The paths that were left out for one reason.
#[derive(Default)]
struct Missed {
    count: AtomicUsize,
    first: OnceLock<String>,
}

impl Missed {
    fn add(&self, show: impl FnOnce() -> String) {
        self.first.get_or_init(show);
        self.count.fetch_add(1, Ordering::Relaxed);
    }

    /// `a.txt and 2 more paths`.
    fn named(&self) -> Option<String> {
        let first = self.first.get()?;
        Some(match self.count.load(Ordering::Relaxed) {
            0 | 1 => first.clone(),
            count => format!("{first} and {}", amount::count(count - 1, "more path")),
        })
    }
}

impl<'a> Scope<'a> {
    pub fn new(mut options: Options, glob: Option<&str>, context: &'a ToolContext) -> Result<Self> {
        let base = Target::new(options.path.as_deref().unwrap_or("."), context)?;
        let is_folder = base.metadata()?.is_dir();
        let mut root = base.path.clone();
        let mut included = None;
        let list = glob.and_then(as_alternatives);
        let glob = list.as_deref().or(glob);
        if let Some(negated) = glob.and_then(|glob| glob.strip_prefix('!')) {
            options.exclude.push(negated.to_owned());
        } else if let Some(glob) = glob.filter(|_| is_folder) {
            let plain = glob.split(['*', '?', '[', '{', '\\']).next().unwrap_or_default();
            let (folders, rest) = glob.split_at(plain.rfind('/').map_or(0, |slash| slash + 1));
            root = names::on_disk(paths::resolve(folders, &base.path, &context.env.home()));
            // Whoever asks for `.env*` wants dotfiles.
            options.include_dotfiles |= rest.split(['/', '{', ',']).any(|name| name.starts_with('.'));
            let rest = if glob.ends_with('/') { &format!("{rest}**") } else { rest };
            included = Some(GlobSet::new(compile(rest, glob.contains('/'))?)?);
        }
        let excluded = options.exclude.iter().map(|glob| {
            let glob = glob.strip_prefix('!').unwrap_or(glob).trim_end_matches('/');
            compile(glob.strip_prefix("./").unwrap_or(glob), glob.contains('/'))
        });
        let excluded = GlobSet::new(excluded.collect::<Result<Vec<_>>>()?.concat())?;
        let (unreadable, not_utf8, binary) = Default::default();
        Ok(Self { base, root, included, excluded, options, context, unreadable, not_utf8, binary })
    }

    pub fn limit(&self) -> usize {
        self.options.limit.map_or(MOST_RESULTS, |limit| limit.min(MOST_RESULTS))
    }

    pub fn require_folder(&self) -> Result<()> {
        if !self.base.path.is_dir() {
            bail!("{} is not a directory. Give the directory to look in as path.", self.base);
        }
        Ok(())
    }

    /// Shows each entry but folders to a visitor. Every thread gets its own from `new_visitor`.
    pub fn walk<V: FnMut(&DirEntry) + Send>(&self, new_visitor: impl Fn() -> V) -> Result<()> {
        if !self.root.exists() {
            return Ok(());
        }
        // A glob can move the root out of `base`, which is all that was checked.
        let (confinement, real_root) = (self.context.config.confinement(), files::real_path(&self.root));
        confinement.iter().try_for_each(|confinement| confinement.require_readable(&real_root))?;
        let is_hidden = &|entry: &DirEntry| {
            confinement.as_ref().is_some_and(|confinement| match entry.path().strip_prefix(&self.root) {
                Ok(inner) if !entry.path_is_symlink() => confinement.hides(&real_root.join(inner)),
                _ => confinement.require_readable(entry.path()).is_err(),
            })
        };
        let mut walk = WalkBuilder::new(&self.root);
        walk.standard_filters(!self.options.include_ignored).ignore(false).hidden(!self.options.include_dotfiles);
        walk.current_dir(&self.context.config.cwd);
        walk.threads(std::thread::available_parallelism().map_or(1, usize::from).min(MOST_THREADS));
        walk.build_parallel().run(|| {
            let mut visit = new_visitor();
            Box::new(move |entry| {
                match entry {
                    _ if self.context.cancel.is_cancelled() => return WalkState::Quit,
                    Ok(entry) if entry.depth() > 0 && (self.excludes(&entry) || is_hidden(&entry)) => {
                        return WalkState::Skip;
                    }
                    Ok(entry) if self.includes(&entry) => visit(&entry),
                    Err(ignore::Error::WithPath { path, err }) if err.is_io() => self.note_unreadable(&path),
                    Err(error) if error.is_io() => self.note_unreadable(&self.root),
                    Ok(_) | Err(_) => {}
                }
                WalkState::Continue
            })
        });
        stop_if_cancelled(&self.context.cancel)
    }

    pub fn sees_hidden(&self) -> bool {
        self.options.include_dotfiles
    }

    /// Whether a walk comes to the file at `inner` below the root, unless git ignores it.
    pub fn takes_in(&self, inner: &Path) -> bool {
        let is_left_out = |step: &Path| {
            !self.sees_hidden() && step.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."))
                || self.excluded.is_match(below(&self.root.join(step), &self.base.path))
        };
        !inner.ancestors().filter(|step| step.file_name().is_some()).any(is_left_out)
            && self.included.as_ref().is_none_or(|glob| glob.is_match(inner))
    }

    fn excludes(&self, entry: &DirEntry) -> bool {
        (self.options.include_dotfiles && entry.file_name() == ".git")
            || !self.excluded.is_empty() && self.excluded.is_match(below(entry.path(), &self.base.path))
    }

    fn includes(&self, entry: &DirEntry) -> bool {
        entry.file_type().is_some_and(|kind| !kind.is_dir())
            && self.included.as_ref().is_none_or(|glob| glob.is_match(below(entry.path(), &self.root)))
    }

    pub fn note_unreadable(&self, path: &Path) {
        self.unreadable.add(|| self.show(path));
    }

    pub fn note_not_utf8(&self, path: &Path) {
        self.not_utf8.add(|| self.show(path));
    }

    pub fn note_binary(&self, path: &Path) {
        self.binary.add(|| self.show(path));
    }

    /// `path` as results give it, ready for another tool.
    pub fn show(&self, path: &Path) -> String {
        let is_absolute = self.options.path_format.as_deref() == Some("absolute");
        let shown = if is_absolute { path } else { below(path, &self.context.config.cwd) };
        names::shown(shown)
    }

    /// What the walk left out that may matter.
    pub fn notes(&self, found_nothing: bool) -> Vec<String> {
        let mut notes = Vec::new();
        let flags =
            [(self.options.include_dotfiles, "includeDotfiles"), (self.options.include_ignored, "includeIgnored")];
        let unset: Vec<&str> = flags.into_iter().filter(|(is_set, _)| !is_set).map(|(_, name)| name).collect();
        if found_nothing && !unset.is_empty() && self.base.path.is_dir() {
            notes.push(format!("To look at more files, set {}.", unset.join(" or ")));
        }
        if let Some(paths) = self.unreadable.named() {
            notes.push(format!("Skipped {paths}: unreadable, or too much to hold at once. Try a command."));
        }
        if let Some(paths) = self.binary.named().filter(|_| found_nothing) {
            notes.push(format!("Skipped {paths}: binary, or text in UTF-32 or in UTF-16 without a byte order mark."));
        }
        if let Some(paths) = self.not_utf8.named() {
            notes.push(format!(
                "Characters outside ASCII show as \u{FFFD} and cannot match in {paths}: not UTF-8, but perhaps Latin-1 or Shift-JIS. Use iconv."
            ));
        }
        notes
    }
}

/// `path` from `folder` on, or all of it. This runs for every file, and comparing bytes beats `Path::strip_prefix`.
fn below<'a>(path: &'a Path, folder: &Path) -> &'a Path {
    use std::os::unix::ffi::OsStrExt;
    let folder = folder.as_os_str().as_bytes();
    let rest = path.as_os_str().as_bytes().strip_prefix(folder.strip_suffix(b"/").unwrap_or(folder));
    rest.and_then(|rest| rest.strip_prefix(b"/")).map_or(path, |rest| Path::new(std::ffi::OsStr::from_bytes(rest)))
}

/// `*.ts,*.js` or `*.ts *.js`, which other agents take, as one glob.
fn as_alternatives(list: &str) -> Option<String> {
    let globs: Vec<&str> = list.split([',', ' ']).filter(|glob| !glob.is_empty()).collect();
    let is_list = globs.len() > 1 && !list.contains(['{', '!']) && globs.iter().all(|glob| glob.contains('*'));
    is_list.then(|| format!("{{{}}}", globs.join(",")))
}

/// A glob that is not anchored matches a name at any depth. Brackets also match themselves, as in `app/[id]/*`.
fn compile(glob: &str, is_anchored: bool) -> Result<Vec<Glob>> {
    let whole = if is_anchored { glob } else { &format!("**/{glob}") };
    let build = |glob: &str| GlobBuilder::new(glob).literal_separator(true).empty_alternates(true).build();
    let literal = whole.contains(']').then(|| build(&whole.replace('[', r"\[")).ok()).flatten();
    let has_accents = !whole.is_ascii() && !whole.contains('[');
    let respelled = [names::composed, names::decomposed].into_iter().filter(|_| has_accents);
    let respelled = respelled.filter_map(|spell| build(&spell(whole)).ok());
    match (build(whole), literal) {
        (Err(error), None) => {
            bail!("The glob {} is not valid: {}. Put \\ before a literal bracket.", clip_line(glob), error.kind())
        }
        (usual, literal) => Ok(usual.into_iter().chain(literal).chain(respelled).collect()),
    }
}
