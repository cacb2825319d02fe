//! The language servers that pim knows, under what `lsp.json` or `lsp.yaml` says.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail};
use indexmap::IndexMap;
use serde::Deserialize;
use serde_json::{Value, json};
use yaml_rust2::Yaml;

use crate::config::{Config, Trust, json, read_text, yaml};
use crate::protocol::Object;

const FILE_NAMES: [&str; 3] = ["lsp.yml", "lsp.yaml", "lsp.json"];
/// Where a project keeps programs of its own.
const PROJECT_BINS: [&str; 3] = ["node_modules/.bin", ".venv/bin", "venv/bin"];

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Catalogue {
    pub servers: IndexMap<String, Recipe>,
    pub idle_timeout_ms: Option<u64>,
}

#[derive(Clone, Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Recipe {
    pub command: String,
    pub args: Vec<String>,
    /// Extensions, with or without the dot, or whole file names.
    pub file_types: Vec<String>,
    root_markers: Vec<String>,
    /// For a server whose file types mostly belong to another.
    needs_marker: bool,
    pub language_id: Option<String>,
    #[serde(alias = "initializationOptions")]
    pub init_options: Value,
    pub settings: Value,
    pub disabled: bool,
}

/// One server, for one folder.
#[derive(Clone)]
pub struct Choice {
    pub name: String,
    pub recipe: Recipe,
    pub program: PathBuf,
    pub root: PathBuf,
}

impl Catalogue {
    pub fn load(config: &Config) -> Result<Self> {
        let mut all: Object = serde_json::from_str(include_str!("servers.json"))?;
        let mut folders = vec![config.env.home(), config.agent_dir.clone(), config.pim_dir.clone()];
        if config.trust == Trust::Trusted {
            folders.extend([config.cwd.join(".pi"), config.cwd.clone()]);
        }
        let mut named = Vec::new();
        for path in folders.iter().flat_map(|folder| FILE_NAMES.map(|name| folder.join(name))) {
            let Some(layer) = read(&path)? else { continue };
            named.extend(layer.get("servers").and_then(Value::as_object).into_iter().flat_map(Object::keys).cloned());
            json::merge(&mut all, layer);
            serde_path_to_error::deserialize::<_, Self>(&all)
                .map_err(|error| anyhow!("{}: {error}", path.display()))?;
        }
        let mut catalogue = Self::deserialize(&all)?;
        catalogue.servers.retain(|_, recipe| !recipe.disabled);
        // The user's come first, the nearest file's before the others.
        catalogue
            .servers
            .sort_by_cached_key(|name, _| named.iter().rev().position(|it| it == name).unwrap_or(usize::MAX));
        let incomplete = catalogue.servers.iter().find(|(_, it)| it.command.is_empty() || it.file_types.is_empty());
        if let Some((name, _)) = incomplete {
            bail!("In lsp.json or lsp.yaml, servers.{name} needs a command and fileTypes.");
        }
        Ok(catalogue)
    }

    /// The first installed server that takes `file`.
    pub fn choose(&self, file: &Path, config: &Config) -> Result<Choice> {
        let mut missing = Vec::new();
        for (name, recipe) in self.servers.iter().filter(|(_, recipe)| recipe.takes(file)) {
            // The outermost, so that one server sees a whole workspace. Trust ends at the session's folder.
            let inside = file.ancestors().skip(1).take_while(|folder| folder.starts_with(&config.cwd));
            let root = inside.filter(|folder| recipe.root_markers.iter().any(|it| folder.join(it).exists())).last();
            if root.is_none() && recipe.needs_marker {
                continue;
            }
            let root = root.unwrap_or(&config.cwd).to_owned();
            match recipe.program(&root, config) {
                Some(program) => return Ok(Choice { name: name.clone(), recipe: recipe.clone(), program, root }),
                None => missing.push(recipe.command.as_str()),
            }
        }
        let name = file.file_name().unwrap_or_default().display();
        match missing.is_empty() {
            true => bail!("No language server is known for {name}. One can be added in lsp.json; until then use grep."),
            false => {
                bail!("No language server for {name} is installed. Install {}, or use grep.", missing.join(" or "))
            }
        }
    }
}

impl Recipe {
    pub fn takes(&self, file: &Path) -> bool {
        let (name, extension) = (file.file_name().unwrap_or_default(), file.extension().unwrap_or_default());
        self.file_types
            .iter()
            .any(|kind| name == &**kind || extension.eq_ignore_ascii_case(kind.trim_start_matches('.')))
    }

    pub fn program(&self, root: &Path, config: &Config) -> Option<PathBuf> {
        let own = PROJECT_BINS.iter().map(|bin| root.join(bin).join(&self.command)).find(|path| path.is_file());
        own.or_else(|| config.env.locate(&self.command, &config.cwd))
    }

    pub fn language_of<'a>(&'a self, file: &'a Path) -> &'a str {
        let extension = file.extension().or(file.file_name()).and_then(|it| it.to_str()).unwrap_or_default();
        self.language_id.as_deref().unwrap_or(match extension {
            "rs" => "rust",
            "ts" | "mts" | "cts" => "typescript",
            "tsx" => "typescriptreact",
            "js" | "mjs" | "cjs" => "javascript",
            "jsx" => "javascriptreact",
            "py" | "pyi" => "python",
            "h" => "c",
            "cc" | "cxx" | "hh" | "hpp" => "cpp",
            "m" => "objective-c",
            "cs" => "csharp",
            "kt" | "kts" => "kotlin",
            "rb" => "ruby",
            "sh" | "bash" => "shellscript",
            "md" => "markdown",
            "yml" => "yaml",
            same => same,
        })
    }
}

fn read(path: &Path) -> Result<Option<Object>> {
    if path.extension().is_some_and(|extension| extension == "json") {
        return json::read(path);
    }
    let parse = || -> Result<Option<Object>> {
        let document = yaml::parse(&read_text(path)?.unwrap_or_default())?;
        Ok(serde_json::from_value(to_json(&document))?)
    };
    parse().with_context(|| path.display().to_string())
}

fn to_json(yaml: &Yaml) -> Value {
    match yaml {
        Yaml::String(text) => json!(text),
        Yaml::Integer(number) => json!(number),
        Yaml::Real(_) => json!(yaml.as_f64()),
        Yaml::Boolean(flag) => json!(flag),
        Yaml::Array(items) => items.iter().map(to_json).collect(),
        Yaml::Hash(fields) => fields.iter().filter_map(|(key, value)| Some((key.as_str()?, to_json(value)))).collect(),
        _ => Value::Null,
    }
}
