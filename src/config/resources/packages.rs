//! The packages that Pi has installed: where they are, and which of their files are on.

use std::path::{Path, PathBuf};

use serde::Deserialize;

use super::discovery::{Kind, Scope};
use super::patterns::{self, Rules};
use super::walk::{self, Depth};
use crate::config::{Config, json};
use crate::os::paths;

/// An entry of the `packages` setting.
#[derive(Clone, Debug, Deserialize)]
#[serde(untagged, expecting = "expected a package source, or an object with a \"source\" and lists of patterns")]
pub enum PackageEntry {
    Whole(String),
    Filtered {
        source: String,
        /// `false` turns on only what the filters name; in a project, it amends the user's entry.
        autoload: Option<bool>,
        #[serde(flatten)]
        filters: PerKind,
    },
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
pub struct PerKind {
    skills: Option<Vec<String>>,
    prompts: Option<Vec<String>>,
    themes: Option<Vec<String>>,
    extensions: Option<Vec<String>>,
}

impl PerKind {
    fn of(&self, kind: Kind) -> Option<&[String]> {
        [&self.skills, &self.prompts, &self.themes, &self.extensions][kind as usize].as_deref()
    }
}

#[derive(Deserialize)]
struct Manifest {
    #[serde(default)]
    pi: PerKind,
}

pub struct Package {
    entry: PackageEntry,
    source: Source,
    pub root: PathBuf,
    pub in_project: bool,
    declared: PerKind,
}

impl Package {
    /// As the user wrote it.
    pub fn source(&self) -> &str {
        self.entry.source()
    }

    /// The files that this entry decides on, and whether each is on.
    pub fn files(&self, kind: Kind, home: &Path) -> Vec<(PathBuf, bool)> {
        let offered = self.offered(kind, home).into_iter();
        let filters = match &self.entry {
            PackageEntry::Whole(_) => None,
            PackageEntry::Filtered { filters, .. } => filters.of(kind),
        };
        let rules = Rules::new(filters.unwrap_or_default(), home);
        let is_on = |file: &Path| match filters {
            _ if self.entry.amends() => rules.last_word(file, &self.root),
            Some([]) => Some(false),
            _ => Some(rules.selects(file, &self.root)),
        };
        offered.filter_map(|file| is_on(&file).map(|on| (file, on))).collect()
    }

    fn offered(&self, kind: Kind, home: &Path) -> Vec<PathBuf> {
        if self.root.is_file() {
            return Vec::from_iter((kind == Kind::Extension).then(|| self.root.clone()));
        }
        let Some(entries) = self.declared.of(kind) else {
            let has_folders =
                ["extensions", "skills", "prompts", "themes"].iter().any(|name| self.root.join(name).is_dir());
            if kind == Kind::Extension && self.declared == PerKind::default() && !has_folders {
                // Pi imports such a folder as a module, which finds the `main` of its package.json.
                let is_module = matches!(self.source, Source::Local(_)) && self.root.join("package.json").is_file();
                return walk::entry_points(&self.root)
                    .unwrap_or_else(|| Vec::from_iter(is_module.then(|| self.root.clone())));
            }
            let by_manifest = self.declared != PerKind::default() && matches!(self.entry, PackageEntry::Whole(_));
            return if by_manifest { Vec::new() } else { walk::files(&self.root.join(kind.key()), kind, Depth::Any) };
        };
        let rules = Rules::new(entries, home);
        let places = entries.iter().filter(|entry| !patterns::is_override(entry)).flat_map(|entry| {
            if patterns::is_pattern(entry) {
                walk::expand_glob(entry, &self.root)
            } else {
                vec![paths::resolve(entry, &self.root, home)]
            }
        });
        let files = places.flat_map(|place| walk::files(&place, kind, Depth::Any));
        files.filter(|file| rules.leaves_on(file, &self.root)).collect()
    }
}

impl PackageEntry {
    fn source(&self) -> &str {
        let (Self::Whole(source) | Self::Filtered { source, .. }) = self;
        source
    }

    fn amends(&self) -> bool {
        matches!(self, Self::Filtered { autoload: Some(false), .. })
    }
}

/// The packages in the settings, the project's first. A later entry for the same one counts only if it is amended.
pub fn installed(config: &Config, warnings: &mut Vec<String>) -> Vec<Package> {
    let mut packages: Vec<Package> = Vec::new();
    for scope in &config.scopes {
        for entry in &scope.lists.packages {
            let source = Source::parse(entry.source().trim(), &scope.folder, &config.env.home());
            let root = source.root(config, scope);
            match packages.iter_mut().rfind(|earlier| earlier.source == source) {
                Some(earlier) if earlier.entry.amends() => earlier.root.clone_from(&root),
                Some(_) => continue,
                None => {}
            }
            let (entry, declared) = (entry.clone(), PerKind::default());
            packages.push(Package { entry, source, root, in_project: scope.is_project, declared });
        }
    }
    packages.retain_mut(|package| {
        let (source, installed) = (package.source(), package.root.exists());
        if !installed {
            let root = package.root.display();
            warnings.push(format!("The package {source} is not in {root}. Install it with `pim install {source}`."));
        }
        match json::read::<Manifest>(&package.root.join("package.json")) {
            Ok(manifest) => package.declared = manifest.map(|manifest| manifest.pi).unwrap_or_default(),
            Err(error) => warnings.push(format!("{error}. The package's usual folders are searched instead.")),
        }
        installed
    });
    packages
}

/// What identifies a package, whatever its version or the spelling of its address.
#[derive(Debug, PartialEq)]
enum Source {
    Npm(String),
    /// `host/owner/repository`.
    Git(String),
    Local(PathBuf),
}

impl Source {
    fn parse(written: &str, base: &Path, home: &Path) -> Self {
        if let Some(spec) = written.strip_prefix("npm:").map(str::trim) {
            let name_end = spec.rfind('@').filter(|at| *at > 0).unwrap_or(spec.len());
            return Self::Npm(spec[..name_end].to_owned());
        }
        git_folder(written).map_or_else(|| Self::Local(paths::resolve(written, base, home)), Self::Git)
    }

    fn root(&self, config: &Config, scope: &Scope) -> PathBuf {
        let store = if scope.is_project { &scope.folder } else { &config.agent_dir };
        match self {
            Self::Local(path) => path.clone(),
            Self::Git(folder) => store.join("git").join(folder),
            Self::Npm(name) => {
                let managed = store.join("npm/node_modules").join(name);
                if scope.is_project || managed.exists() {
                    return managed;
                }
                // Older versions of Pi installed with `npm -g`.
                let global = config.env.which("npm").map(|npm| npm.with_file_name("../lib/node_modules").join(name));
                global.filter(|global| global.exists()).map_or(managed, |global| config.resolve(global))
            }
        }
    }
}

fn git_folder(written: &str) -> Option<String> {
    const SHORT_HOSTS: [(&str, &str); 3] =
        [("github", "github.com"), ("gitlab", "gitlab.com"), ("bitbucket", "bitbucket.org")];
    let (host, path) = match written.split_once("://") {
        Some((_, address)) => address.split_once('/')?,
        None => {
            let address = written.strip_prefix("git:")?.trim();
            let (first, rest) = address.split_once([':', '/'])?;
            match SHORT_HOSTS.iter().find(|(short, _)| *short == first) {
                Some((_, host)) if address[first.len()..].starts_with(':') => (*host, rest),
                _ if first.contains(['.', '@']) || first == "localhost" => (first, rest),
                _ => ("github.com", address),
            }
        }
    };
    let host = host.rsplit('@').next()?.split(':').next()?.to_lowercase();
    let path = path.split(['@', '#']).next()?.trim_matches('/').trim_end_matches(".git");
    let folder = format!("{host}/{path}");
    (!folder.split('/').any(|part| part.is_empty() || part == "..")).then_some(folder)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_spelling_of_a_source_names_the_same_package() {
        let parse = |written| Source::parse(written, Path::new("/base"), Path::new("/home"));
        for written in [
            "git:github.com/acme/tools",
            "git:github.com/acme/tools@feature/x",
            "git:github:acme/tools#v1",
            "git:acme/tools",
            "git:git@github.com:acme/tools.git@v1",
            "git:https://github.com/acme/tools/",
            "https://github.com/acme/tools.git",
            "ssh://git@GitHub.com:22/acme/tools@v1",
        ] {
            assert_eq!(parse(written), Source::Git("github.com/acme/tools".into()), "{written}");
        }
        for (written, name) in
            [("npm:tools", "tools"), ("npm:tools@^1", "tools"), ("npm:@acme/tools@1.0.0", "@acme/tools")]
        {
            assert_eq!(parse(written), Source::Npm(name.into()));
        }
        assert_eq!(parse("../tools"), Source::Local("/tools".into()));
        assert_eq!(parse("~/tools"), Source::Local("/home/tools".into()));
        assert_eq!(git_folder("git:example.com/../../etc"), None);
    }
}
