//! Where a memory is, as pi-suite's variables say.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use sha2::{Digest, Sha256};

use crate::config::Config;
use crate::os::{Env, paths};

const DEFAULT_MEMORY: &str = "~/.pi/agent/memory";

/// One memory. Making it touches no file.
#[derive(Clone)]
pub struct Store {
    pub memory: PathBuf,
    pub drafts: PathBuf,
    /// Where a skill is copied to turn it on.
    pub enabled: PathBuf,
    /// The Git repository of earlier versions.
    pub history: PathBuf,
    /// The manager's list of agent roots.
    pub registry: PathBuf,
    /// The folders of [private sessions' notes](super::private) that whoever is reading may see.
    pub private_logs: Vec<PathBuf>,
    pub agent: Option<Agent>,
    pub env: Env,
}

#[derive(Clone)]
pub struct Agent {
    pub root: PathBuf,
    pub workspace: Option<String>,
    pub id: Option<String>,
}

impl Store {
    pub fn of(config: &Config) -> Result<Self> {
        let env = &config.env;
        let given = |name| env.get(name).map(|path| config.resolve(path.trim()));
        let (workspace, id) = (folder_name(env, "MULTICA_WORKSPACE_ID")?, folder_name(env, "MULTICA_AGENT_ID")?);
        let workspaces = given("MULTICA_WORKSPACES_ROOT");
        let by_ids = workspace.as_ref().zip(id.as_ref()).map(|(workspace, id)| {
            let all = workspaces.clone().unwrap_or_else(|| config.resolve("~/multica_workspaces"));
            all.join(workspace).join(".pi/agents").join(id)
        });
        let root = given("PI_AGENT_ROOT").or(by_ids);
        let within = |name: &str| root.as_ref().map(|root| root.join(name));
        let memory = given("PI_MEMORY_DIR").or(within("memory")).unwrap_or_else(|| config.resolve(DEFAULT_MEMORY));
        let above_root = root.as_deref().and_then(Path::parent).filter(|agents| agents.ends_with(".pi/agents"));
        let registry = match workspaces.as_deref().or(above_root.and_then(|agents| agents.ancestors().nth(3))) {
            Some(workspaces) => workspaces.join(".pi-curator"),
            None => config.resolve("~/.pi/agent/memory-curator-manager"),
        };
        Ok(Self {
            drafts: given("PI_SKILL_DRAFTS_DIR")
                .or(within("skills/drafts"))
                .unwrap_or_else(|| config.resolve("~/.pi/agent/skill-drafts")),
            enabled: within("skills/enabled").unwrap_or_else(|| config.pim_dir.join("skills")),
            history: given("PI_EVOLUTION_DIR").unwrap_or_else(|| history_beside(&memory)),
            registry: registry.join("registry.json"),
            private_logs: Vec::new(),
            agent: root.map(|root| Agent { root, workspace, id }),
            env: env.clone(),
            memory,
        })
    }

    pub fn exists(&self) -> bool {
        self.memory.is_dir()
    }

    pub fn require(&self) -> Result<()> {
        ensure!(
            self.exists(),
            "There is no memory yet in {}. The first memory_write makes it.",
            self.shown(&self.memory)
        );
        Ok(())
    }

    pub fn shown(&self, path: &Path) -> String {
        paths::with_tilde(path, &self.env.home())
    }

    /// `name` for the usual memory, and a name of its own for any other.
    pub fn scoped(&self, name: &str) -> String {
        match self.shown(&self.memory) == DEFAULT_MEMORY {
            true => name.to_owned(),
            false => format!("{name}-{}", short_hash(&self.memory.to_string_lossy())),
        }
    }

    /// A switch, in any of the ways that pi-suite takes it.
    pub fn flag(&self, name: &str) -> Option<bool> {
        match self.env.get(name)?.trim().to_lowercase().as_str() {
            "1" | "true" | "yes" | "on" => Some(true),
            "0" | "false" | "no" | "off" => Some(false),
            _ => None,
        }
    }
}

/// Two memories in one folder must not share a history.
pub fn history_beside(memory: &Path) -> PathBuf {
    match memory.file_name().unwrap_or_default().to_string_lossy().as_ref() {
        "memory" => memory.with_file_name("evolution"),
        name => memory.with_file_name(format!("{name}-evolution")),
    }
}

fn folder_name(env: &Env, variable: &str) -> Result<Option<String>> {
    let Some(id) = env.get(variable).map(str::trim) else { return Ok(None) };
    ensure!(id != "." && id != "..", "{variable} is \"{id}\", which is not an id. Set it to a name.");
    Ok(Some(id.replace(['/', '\\'], "-")))
}

pub fn hash(text: &str) -> String {
    format!("{:x}", Sha256::digest(text))
}

pub fn short_hash(text: &str) -> String {
    hash(text)[..12].to_owned()
}
