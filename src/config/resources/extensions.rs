//! The Pi extensions that apply in a folder. They are only listed here; `crate::extensions` runs them.

use std::path::{Path, PathBuf};

use indexmap::IndexSet;
use serde::Deserialize;
use serde_json::{Value, json};

use super::discovery::Found;
use crate::config::trust::real;
use crate::config::{Config, json};
use crate::protocol::Object;

/// The packages whose features pim has itself.
const BUILT_IN: [&str; 4] = ["pim-agent", "pi-suite", "pi-lsp", "pi-essentials"];

#[derive(Clone, Debug, PartialEq)]
pub struct Extension {
    /// Its entry file. From the command line it may also be a folder, or a source such as `npm:name`.
    pub path: PathBuf,
    /// All of its code: its package, its folder, or the one file.
    pub root: PathBuf,
    /// Its key under `extensions.toggles`. The files of one package share it.
    pub name: String,
    pub source_info: Object,
    /// It was named on the command line, and so cannot be turned off.
    pub is_given: bool,
    pub is_built_in: bool,
}

impl Extension {
    /// Pi's own, which is loaded only where its tool is asked for.
    pub const CODEMODE: &str = "builtin:codemode";

    /// Whether this entry of a list of tools asks for that.
    pub fn is_codemode(entry: &str) -> bool {
        entry.trim_start_matches('+') == "codemode"
    }

    pub fn is_on(&self, config: &Config) -> bool {
        self.is_given || config.settings.extensions.toggles.get(&self.name).copied().unwrap_or(!self.is_built_in)
    }

    /// Whether its package runs only on Bun.
    pub fn needs_bun(&self) -> bool {
        let manifest: Value = json::read(&self.root.join("package.json")).ok().flatten().unwrap_or_default();
        manifest["engines"]["bun"].is_string() && manifest["engines"]["node"].is_null()
    }

    fn given(written: &str) -> Self {
        let path = PathBuf::from(written);
        let info = json!({ "path": written, "source": "cli", "scope": "temporary", "origin": "top-level" });
        let (root, source_info) = (home_of(&path), Object::deserialize(info).unwrap_or_default());
        let name = if path.is_absolute() { last_part(&root) } else { written.to_owned() };
        Self { path, root, name, source_info, is_given: true, is_built_in: false }
    }

    fn found(found: Found) -> Self {
        let root = found.package_root().map_or_else(|| home_of(&found.path), Path::to_owned);
        let name = last_part(&root);
        let is_built_in = found.package_root().is_some() && BUILT_IN.contains(&name.as_str());
        // A bare name could be that of one of pim's own features.
        let name = if root.is_dir() { format!("{name}/") } else { name };
        Self { source_info: found.source_info(), path: found.path, root, name, is_given: false, is_built_in }
    }
}

/// The folder of an index file, else the path itself.
fn home_of(path: &Path) -> PathBuf {
    let is_index = path.file_stem().is_some_and(|stem| stem == "index");
    let folder = path.parent().filter(|_| is_index);
    let above_sources =
        |folder: &Path| folder.parent().filter(|above| above.join("package.json").is_file()).map(Path::to_owned);
    let package = folder.filter(|folder| folder.ends_with("src") || folder.ends_with("dist")).and_then(above_sources);
    package.unwrap_or_else(|| folder.unwrap_or(path).to_owned())
}

fn last_part(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().into_owned()
}

/// Those of the command line first, as in Pi.
pub(super) fn list(found: Vec<Found>, config: &Config, warnings: &mut Vec<String>) -> Vec<Extension> {
    let mut all: Vec<Extension> = config.options.extensions.iter().map(|written| Extension::given(written)).collect();
    let wants_codemode = config.settings.default_tools.iter().flatten().any(|entry| Extension::is_codemode(entry));
    if wants_codemode && !config.options.no_extensions && !config.excludes_builtin("codemode") {
        all.retain(|extension| extension.name != Extension::CODEMODE);
        all.push(Extension::given(Extension::CODEMODE));
    }
    let given: Vec<PathBuf> = all.iter().map(|extension| real(&extension.path)).collect();
    all.extend(found.into_iter().filter(|found| !given.contains(&real(&found.path))).map(Extension::found));

    let is_undecided = |extension: &&Extension| !config.settings.extensions.toggles.contains_key(&extension.name);
    let skipped = all.iter().filter(|extension| extension.is_built_in).filter(is_undecided);
    let names =
        Vec::from_iter(IndexSet::<&str>::from_iter(skipped.map(|extension| extension.name.trim_end_matches('/'))));
    if !names.is_empty() {
        warnings.push(format!(
            "Not loaded, since pim has their features built in: {}. /pim turns them on.",
            names.join(", ")
        ));
    }
    all
}
