//! Credentials that a glob or a search takes in without naming them. Only the stores that exist count.

use std::path::{Path, PathBuf};

use globset::Glob;
use regex::RegexBuilder;
use serde_json::Value;

use super::credentials::{is_secret_name, kept_below, reads};
use super::{Site, secrets};
use crate::engine::ToolContext;
use crate::features::safety::shell::{Invocation, Script, UNKNOWN, is_among};
use crate::os::{files, input};
use crate::tools::search::Reach;

const SEARCH_VALUES: &str = "-A -B -C -m -e -f -g -t --regexp --include --exclude --exclude-dir --glob --type";
const MOST_STORE_BYTES: usize = 64 << 10;

/// For the `grep` tool.
pub fn by_tool(arguments: &Value, context: &ToolContext, site: &Site) -> Option<String> {
    let reach = Reach::of(arguments, context).ok()?;
    let root = files::real_path(&reach.scope.root);
    if reach.scope.sees_hidden() && site.home.starts_with(&root) {
        return Some("searches the home's hidden files, where credentials are kept".into());
    }
    let mut stores = kept_below(&root, site);
    stores.retain(|file| file.strip_prefix(&root).is_ok_and(|inner| reach.scope.takes_in(inner)));
    shown(&stores, &root, arguments["pattern"].as_str()?, |text| reach.matches(text), site)
}

pub(super) fn by_command(it: &Invocation, script: &Script, site: &Site) -> Option<String> {
    // What `find` deletes by age or type is a cache being cleared.
    let is_fed_by_find = !it.is("rm") && script.invocations.iter().any(|other| other.is("find"));
    let sweep = |word: &str| Sweep::of(&it.path(word), is_fed_by_find);
    if it.is("grep egrep fgrep rg") {
        return by_search(it, sweep, site);
    }
    let mut globs = it.operands("-i --exclude").into_iter().filter(|word| is_glob(word) || is_fed_by_find);
    globs.find_map(|word| Some(reads(&site.shown(sweep(word).stores(|_| false, site).first()?))))
}

fn by_search(it: &Invocation, sweep: impl Fn(&str) -> Sweep, site: &Site) -> Option<String> {
    let (mut patterns, mut places) = (it.values_of("-e --regexp"), it.operands(SEARCH_VALUES));
    if it.has("lLcq", "files files-with-matches count quiet") || patterns.is_empty() && places.is_empty() {
        return None;
    }
    if patterns.is_empty() {
        patterns.push(places.remove(0));
    }
    let descends = it.is("rg") || it.has("rR", "recursive dereference-recursive");
    let sees_hidden = !it.is("rg") || it.arguments.iter().any(|word| is_among(word, "--hidden -. -uu -uuu"));
    places.extend((places.is_empty() && descends && it.sources.is_empty()).then_some("."));
    let (negated, wanted): (Vec<_>, Vec<_>) =
        it.values_of("--include -g --glob").into_iter().partition(|glob| glob.starts_with('!'));
    let unwanted = [negated, it.values_of("--exclude --exclude-dir")].concat();
    let fits_any = |globs: &[&str], name: &str| globs.iter().any(|glob| fits(glob.trim_start_matches('!'), name));
    let enters = |name: &str| descends && (sees_hidden || !name.starts_with('.')) && !fits_any(&unwanted, name);
    let pattern = patterns.join("|").replace("\\|", "|");

    places.into_iter().map(sweep).find_map(|sweep| {
        let is_whole_home = sweep.globs.is_empty() && site.home.starts_with(&sweep.root);
        if is_whole_home && descends && sees_hidden && wanted.is_empty() && seeks_secret(&pattern) {
            return Some("searches the home's hidden files for secrets".to_owned());
        }
        let mut stores = sweep.stores(enters, site);
        let is_wanted = |name: &std::ffi::OsStr| wanted.is_empty() || fits_any(&wanted, &name.to_string_lossy());
        stores.retain(|file| file.file_name().is_some_and(is_wanted));
        stores.first()?;
        let compile = |text: &str| RegexBuilder::new(text).case_insensitive(it.has("i", "ignore-case")).build();
        let matcher = compile(&pattern).or_else(|_| compile(&regex::escape(&pattern))).ok()?;
        shown(&stores, &sweep.root, &pattern, |text| matcher.is_match(text) != it.has("v", "invert-match"), site)
    })
}

/// The first of `stores` in which a search from `root` finds something. To search the whole project or home is
/// ordinary work, so there it must also look for a secret, or find one.
fn shown(
    stores: &[PathBuf],
    root: &Path,
    pattern: &str,
    matches: impl Fn(&str) -> bool,
    site: &Site,
) -> Option<String> {
    let is_ordinary = [&site.home, &site.project].iter().any(|whole| whole.starts_with(root)) && !seeks_secret(pattern);
    let is_found_in = |file: &&PathBuf| {
        let text =
            input::read_start(file, MOST_STORE_BYTES).and_then(|start| input::decode(&start)).unwrap_or_default();
        let mut found = text.lines().filter(|line| matches(line));
        match is_ordinary {
            true => found.any(|line| secrets::kind_in(line.as_bytes()).is_some()),
            false => found.next().is_some() || !text.is_empty() && matches(&text),
        }
    };
    stores.iter().find(is_found_in).map(|file| reads(&site.shown(file)))
}

fn seeks_secret(pattern: &str) -> bool {
    is_secret_name(&pattern.replace(|letter: char| !letter.is_ascii_alphanumeric(), "_"))
}

/// A path that a command is given: a plain start, and a glob for each name after it.
struct Sweep {
    root: PathBuf,
    globs: Vec<String>,
}

impl Sweep {
    /// In what `find` prints, `*` and an unknown name stand for any depth.
    fn of(path: &Path, is_from_find: bool) -> Self {
        let names = path.iter().map(|name| name.to_string_lossy().into_owned());
        let mut names: Vec<String> = names
            .map(|name| if is_from_find && (name == "*" || name == UNKNOWN) { "**".into() } else { name })
            .collect();
        let globs = names.split_off(names.iter().position(|name| is_glob(name)).unwrap_or(names.len()));
        Self { root: files::real_path(&PathBuf::from_iter(names)), globs }
    }

    /// Those that it names, and those in a folder that it names if the program `enters` each name on the way.
    fn stores(&self, enters: impl Fn(&str) -> bool, site: &Site) -> Vec<PathBuf> {
        let mut stores = kept_below(&self.root, site);
        stores.retain(|file| {
            let inner = file.strip_prefix(&self.root).unwrap_or(file);
            leads_to(&self.globs, &Vec::from_iter(inner.iter().filter_map(|name| name.to_str())), &enters)
        });
        stores
    }
}

/// As in the shell, only a glob that starts with a dot takes in a hidden name.
fn leads_to(globs: &[String], names: &[&str], enters: &impl Fn(&str) -> bool) -> bool {
    let Some((glob, later)) = globs.split_first() else { return names.iter().all(|name| enters(name)) };
    let takes_next = |globs| {
        names.split_first().is_some_and(|(name, deeper)| {
            (glob.starts_with('.') || !name.starts_with('.')) && fits(glob, name) && leads_to(globs, deeper, enters)
        })
    };
    if glob == "**" { leads_to(later, names, enters) || takes_next(globs) } else { takes_next(later) }
}

fn is_glob(word: &str) -> bool {
    word.contains(['*', '?', '['])
}

fn fits(glob: &str, name: &str) -> bool {
    glob == name || is_glob(glob) && Glob::new(glob).is_ok_and(|glob| glob.compile_matcher().is_match(name))
}
