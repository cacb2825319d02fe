//! Lists the resource files of one kind, from every place that has them, in order of precedence.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde_json::json;

use super::packages::{Package, PackageEntry};
use super::patterns::{self, Rules};
use super::walk::{self, Depth};
use crate::config::Config;
use crate::config::trust::real;
use crate::os::paths;
use crate::protocol::Object;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Skill,
    Prompt,
    Theme,
    Extension,
}

impl Config {
    /// Whether the nearest `extensions` list that names Pi's built-in extension `name` takes it out.
    pub fn excludes_builtin(&self, name: &str) -> bool {
        let entries = self.scopes.iter().flat_map(|scope| scope.lists.of(Kind::Extension).iter().rev());
        let mut signs = entries.filter_map(|entry| entry.strip_suffix(name)?.strip_suffix("builtin:"));
        signs.next().is_some_and(|sign| matches!(sign, "-" | "!"))
    }
}

impl Kind {
    /// Its key in settings and manifests, and the name of its folder.
    pub fn key(self) -> &'static str {
        ["skills", "prompts", "themes", "extensions"][self as usize]
    }
}

/// The settings that name resources. Unlike the rest, those of every file apply together.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct Lists {
    pub(super) packages: Vec<PackageEntry>,
    skills: Vec<String>,
    prompts: Vec<String>,
    themes: Vec<String>,
    extensions: ExtensionPaths,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
struct ExtensionPaths {
    paths: Vec<String>,
}

impl Lists {
    fn of(&self, kind: Kind) -> &[String] {
        [&self.skills, &self.prompts, &self.themes, &self.extensions.paths][kind as usize]
    }
}

/// A folder with a settings file: the project's, pim's or Pi's.
#[derive(Clone, Debug)]
pub struct Scope {
    pub folder: PathBuf,
    pub is_project: bool,
    pub lists: Lists,
}

/// A resource file, and how it came to be found.
#[derive(Clone, Debug)]
pub struct Found {
    pub path: PathBuf,
    origin: Origin,
    /// `None` for a path on the command line.
    in_project: Option<bool>,
    base: Option<PathBuf>,
    enabled: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
enum Origin {
    Listed,
    /// In one of the usual folders.
    Automatic,
    Package(String),
}

impl Found {
    /// In the shape of Pi's `sourceInfo`.
    pub fn source_info(&self) -> Object {
        let (source, origin) = match &self.origin {
            Origin::Listed => ("local", "top-level"),
            Origin::Automatic => ("auto", "top-level"),
            Origin::Package(source) => (source.as_str(), "package"),
        };
        let scope = self.in_project.map_or("temporary", |in_project| if in_project { "project" } else { "user" });
        let info = json!({ "path": self.path.to_string_lossy(), "source": source, "scope": scope, "origin": origin });
        let mut info = Object::deserialize(info).unwrap_or_default();
        info.extend(self.base.iter().map(|base| ("baseDir".to_owned(), base.to_string_lossy().into())));
        info
    }

    pub fn package_root(&self) -> Option<&Path> {
        self.base.as_deref().filter(|_| matches!(self.origin, Origin::Package(_)))
    }

    /// Lower wins: the project before the user, what is listed before what is just there, and packages last.
    fn rank(&self) -> (bool, bool, bool) {
        let in_package = matches!(self.origin, Origin::Package(_));
        (in_package, !in_package && self.in_project != Some(true), self.origin == Origin::Automatic)
    }
}

pub fn find(config: &Config, packages: &[Package], kind: Kind, warnings: &mut Vec<String>) -> Vec<Found> {
    let options = &config.options;
    let (discovery_off, given) = match kind {
        Kind::Skill => (options.no_skills, &options.skills[..]),
        Kind::Prompt => (options.no_prompt_templates, &options.prompt_templates[..]),
        Kind::Theme => (options.no_themes, &options.themes[..]),
        Kind::Extension => (options.no_extensions, &[][..]),
    };
    let mut all = if discovery_off { Vec::new() } else { configured(config, packages, kind, warnings) };
    for written in given {
        let depth = if kind == Kind::Skill { Depth::Any } else { Depth::Top };
        all.extend(files_at(&config.resolve(written), kind, depth, warnings).into_iter().map(|path| {
            let base = path.parent().map(Path::to_owned);
            Found { path, origin: Origin::Listed, in_project: None, base, enabled: true }
        }));
    }
    keep_first(&mut all, |found| real(&found.path));
    all
}

fn configured(config: &Config, packages: &[Package], kind: Kind, warnings: &mut Vec<String>) -> Vec<Found> {
    let home = config.env.home();
    let mut all = Vec::new();
    for package in packages {
        all.extend(package.files(kind, &home).into_iter().map(|(path, enabled)| {
            let (origin, base) = (Origin::Package(package.source().to_owned()), Some(package.root.clone()));
            Found { path, origin, in_project: Some(package.in_project), base, enabled }
        }));
    }
    for scope in &config.scopes {
        let in_project = Some(scope.is_project);
        let (filters, listed): (Vec<String>, Vec<String>) =
            scope.lists.of(kind).iter().cloned().partition(|entry| patterns::is_pattern(entry));
        let rules = Rules::new(&filters, &home);
        for written in listed.iter().filter(|entry| !entry.starts_with("builtin:")) {
            for path in files_at(&paths::resolve(written.trim(), &scope.folder, &home), kind, Depth::Any, warnings) {
                let enabled = rules.selects(&path, &scope.folder);
                all.push(Found { path, origin: Origin::Listed, in_project, base: None, enabled });
            }
        }
        for (base, depth) in usual_places(config, scope, kind) {
            for path in walk::files(&base.join(kind.key()), kind, depth) {
                let enabled = rules.leaves_on(&path, &base);
                all.push(Found { path, origin: Origin::Automatic, in_project, base: Some(base.clone()), enabled });
            }
        }
    }
    // Whatever names a file first decides whether it is on.
    keep_first(&mut all, |found| found.path.clone());
    all.sort_by_key(Found::rank);
    keep_first(&mut all, |found| real(&found.path));
    // pim's own filters reach everything, so that something can be off here and stay on in Pi.
    let own = config.scopes.iter().find(|scope| scope.folder == config.pim_dir).map(|scope| scope.lists.of(kind));
    let own = Rules::new(own.unwrap_or_default(), &home);
    all.retain(|found| found.enabled && own.leaves_on(&found.path, &config.pim_dir));
    all
}

/// The folders in which a `skills`, `prompts` or `themes` folder is searched without being listed.
fn usual_places(config: &Config, scope: &Scope, kind: Kind) -> Vec<(PathBuf, Depth)> {
    if kind != Kind::Skill {
        return vec![(scope.folder.clone(), Depth::Top)];
    }
    let mut places = vec![(scope.folder.clone(), Depth::Any)];
    let users = config.env.home().join(".agents");
    if scope.is_project {
        for folder in config.cwd.ancestors() {
            places.extend(Some((folder.join(".agents"), Depth::Nested)).filter(|(place, _)| *place != users));
            if folder.join(".git").exists() {
                break;
            }
        }
    } else if scope.folder == config.agent_dir {
        places.push((users, Depth::Nested));
    }
    places
}

/// The files at a path that the user wrote, who is told if there is nothing there.
fn files_at(path: &Path, kind: Kind, depth: Depth, warnings: &mut Vec<String>) -> Vec<PathBuf> {
    if !path.exists() {
        warnings.push(format!("No {} are loaded from {}: it does not exist.", kind.key(), path.display()));
    }
    walk::files(path, kind, depth)
}

fn keep_first(all: &mut Vec<Found>, key: impl Fn(&Found) -> PathBuf) {
    let mut seen = HashSet::new();
    all.retain(|found| seen.insert(key(found)));
}
