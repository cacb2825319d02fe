//! What is wrong with a command or a file change, if anything. Each answer completes "It …".

mod credentials;
mod git;
pub mod installs;
pub mod read_only;
mod secrets;
pub mod sweeps;
mod wiping;

use std::cmp::Reverse;
use std::path::{Path, PathBuf};

use super::shell::{Invocation, Script, is_among};
use crate::config::Config;
use crate::os::{Env, files, paths};
use crate::render::text::clip;
pub use credentials::{reading, replacing};
pub use secrets::redact;

/// A script that cannot be parsed is passed unless it has one of these words.
const GRAVE: &str = "rm git dd find shred mkfs wipefs rsync chmod chown mv ssh aws netrc";

/// In a script of more lines, the one at fault may be out of sight.
const GLANCED_LINES: usize = 3;
const MOST_SUSPECTS: usize = 4;
const MOST_TELLING_WORDS: usize = 8;
const QUOTED_CELLS: usize = 120;

/// Where a call runs. Its paths have no links in them.
pub struct Site<'a> {
    pub config: &'a Config,
    pub env: &'a Env,
    pub home: PathBuf,
    pub cwd: PathBuf,
    pub project: PathBuf,
}

impl<'a> Site<'a> {
    pub fn new(config: &'a Config, env: &'a Env) -> Self {
        let [home, cwd, project] = [&env.home(), &config.cwd, config.project_root()].map(files::real_path);
        Self { config, env, home, cwd, project }
    }

    pub fn shown(&self, path: &Path) -> String {
        let is_inside = path.starts_with(&self.cwd) && path != self.cwd;
        if is_inside { paths::relative(path, &self.cwd) } else { paths::with_tilde(path, &self.home) }
    }
}

/// What cannot be undone, or leaks.
pub fn danger(text: &str, script: &Script, site: &Site) -> Option<String> {
    if script.forks_endlessly {
        return Some("starts processes without end".into());
    }
    let found = script.invocations.iter().enumerate().find_map(|(index, it)| {
        let harm = harm_of(index, script, site)?;
        Some(match line_at_fault(text, it, &harm, site) {
            Some(line) => format!("{harm}, in the line `{}`", clip(line, QUOTED_CELLS)),
            None => harm,
        })
    });
    let is_grave = || text.split(|letter: char| !letter.is_ascii_alphanumeric()).any(|word| is_among(word, GRAVE));
    let unread =
        || (script.is_unread && is_grave()).then(|| "could not be parsed, so what it does is not known".into());
    found.or_else(|| secrets::judge(script)).or_else(unread)
}

fn harm_of(index: usize, script: &Script, site: &Site) -> Option<String> {
    let it = &script.invocations[index];
    wiping::judge(it, site).or_else(|| git::judge(it)).or_else(|| credentials::judge(index, script, site))
}

/// The line of a long script that does `harm` by itself. It is quoted as written, since expanded words may hold secrets.
fn line_at_fault<'a>(text: &'a str, it: &Invocation, harm: &str, site: &Site) -> Option<&'a str> {
    text.lines().nth(GLANCED_LINES)?;
    let mut suspects = Vec::from_iter(text.lines().map(str::trim).filter(|line| line.contains(&it.program)));
    let telling = &it.arguments[..it.arguments.len().min(MOST_TELLING_WORDS)];
    suspects.sort_by_cached_key(|line| Reverse(telling.iter().filter(|word| line.contains(*word)).count()));
    suspects.into_iter().take(MOST_SUSPECTS).find(|line| {
        let alone = Script::read(line, &it.cwd, site.env);
        (0..alone.invocations.len()).any(|index| harm_of(index, &alone, site).is_some_and(|own| own == harm))
    })
}

/// The files whose whole content `it` replaces, as far as its words tell.
pub fn replaced(it: &Invocation) -> Vec<PathBuf> {
    let mut words: Vec<&str> = it.overwrites.iter().map(String::as_str).collect();
    match &*it.program {
        "tee" if !it.has("a", "append") => words.extend(it.operands("")),
        "truncate" => words.extend(it.operands("-s -r")),
        "dd" => words.extend(it.arguments.iter().filter_map(|word| word.strip_prefix("of="))),
        "curl" => words.extend(it.value_of("-o --output")),
        "wget" => words.extend(it.value_of("-O --output-document")),
        _ => {}
    }
    let mut paths: Vec<PathBuf> = words.into_iter().map(|word| it.path(word)).collect();
    if it.is("cp mv install rsync ln") && !it.has(if it.is("ln") { "" } else { "n" }, "no-clobber") {
        let mut sources = it.operands("-t -m -o -g -e --exclude");
        let last = || sources.pop().filter(|_| !sources.is_empty());
        if let Some(destination) = it.value_of("-t --target-directory").filter(|_| !it.is("rsync")).or_else(last) {
            let (is_folder, destination) = (destination.ends_with('/'), it.path(destination));
            match is_folder || destination.is_dir() {
                true => paths
                    .extend(sources.iter().filter_map(|source| Some(destination.join(Path::new(source).file_name()?)))),
                false => paths.push(destination),
            }
        }
    }
    paths
}

/// The files that `it` changes in place.
pub fn edited(it: &Invocation) -> Vec<PathBuf> {
    let is_in_place = it.is("sed gsed perl") && it.has("i", "in-place");
    it.operands("-e -f")
        .into_iter()
        .filter(|_| is_in_place)
        .map(|word| it.path(word))
        .filter(|path| path.is_file())
        .collect()
}
