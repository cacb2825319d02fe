//! Starts llama.cpp's server for someone who has it installed and no other model.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use reqwest::Url;
use tokio::process::{Child, Command};

use super::probe::is_on_this_machine;
use super::{NO_SCAN, ServerKind};
use crate::config::Config;
use crate::llm::models::Models;
use crate::os::paths::with_tilde;
use crate::os::{files, input};
use crate::protocol::Model;

/// Where llama.cpp, Hugging Face and LM Studio keep what they download, and where people do.
const MODEL_FOLDERS: [&str; 5] =
    ["~/models", "~/.cache/llama.cpp", "~/Library/Caches/llama.cpp", "~/.cache/huggingface/hub", "~/.lmstudio/models"];
const FOLDER_DEPTH: usize = 5;
const MOST_ENTRIES: usize = 20_000;
const LOG_FILE: &str = "llama-server.log";
const LOG_TAIL: usize = 4096;
const POLL_INTERVAL: Duration = Duration::from_millis(250);
/// The server outlives pim, so it should give its memory back when nobody uses it.
const SLEEP_FLAG: [&str; 2] = ["--sleep-idle-seconds", "1800"];

/// An installed llama.cpp, and where pim will look for its server.
#[derive(Clone)]
pub struct Launcher {
    models: Arc<Models>,
    program: PathBuf,
    host: String,
    port: u16,
}

pub enum Weights {
    File(PathBuf),
    /// `owner/name[:quantisation]` on Hugging Face, which llama.cpp downloads.
    Repository(String),
}

impl Weights {
    pub fn parse(written: &str, config: &Config) -> Result<Self> {
        let path = config.resolve(written);
        if path.is_file() {
            return Ok(Self::File(path));
        }
        let is_name = |part: &str| part.starts_with(char::is_alphanumeric) && !part.contains(['/', ' ']);
        let is_repository = written.split_once('/').is_some_and(|(owner, name)| is_name(owner) && is_name(name));
        ensure!(
            is_repository && !written.ends_with(".gguf"),
            "There is no such file. Give the path of a .gguf file, or a Hugging Face repository as owner/name."
        );
        Ok(Self::Repository(written.to_owned()))
    }
}

/// Where llama.cpp's server program is, if it is installed.
pub fn llama_program(config: &Config) -> Option<PathBuf> {
    config.env.which("llama-server").or_else(|| config.env.which("llama"))
}

impl Launcher {
    /// `None` unless llama.cpp is installed and its address is on this machine.
    pub fn find(models: &Arc<Models>) -> Option<Self> {
        let (view, kind) = (models.view(), ServerKind::Llama);
        let default = (!view.config.env.is_on(NO_SCAN)).then(|| kind.default_address());
        let url = Url::parse(&kind.root(view.server_address(kind).or(default.as_deref())?).ok()?).ok()?;
        let host = url.host_str().filter(|_| is_on_this_machine(&url))?.trim_matches(['[', ']']).to_owned();
        let port = url.port().filter(|_| view.discovers(kind))?;
        Some(Self { models: models.clone(), program: llama_program(view.config)?, host, port })
    }

    /// The chat models on disk, each with its size in bytes. Blocks.
    pub fn files(&self) -> Vec<(PathBuf, u64)> {
        let config = &self.models.config;
        let moved = ["LLAMA_CACHE", "HF_HOME"].into_iter().filter_map(|name| config.env.get(name));
        let walk = |folder| {
            let mut walker = ignore::WalkBuilder::new(config.resolve(folder));
            walker.standard_filters(false).max_depth(Some(FOLDER_DEPTH)).build().take(MOST_ENTRIES).flatten()
        };
        let paths = moved.chain(MODEL_FOLDERS).flat_map(walk).map(ignore::DirEntry::into_path);
        let with_size = |path: PathBuf| path.metadata().ok().map(|metadata| (path, metadata.len()));
        let mut found: Vec<_> = paths.filter(|path| is_chat_model(path)).filter_map(with_size).collect();
        found.sort();
        found.dedup();
        found
    }

    pub async fn start(self, weights: Weights) -> Result<Starting> {
        let config = &self.models.config;
        let log = config.pim_dir.join(LOG_FILE);
        let output = files::create_private_dir(&config.pim_dir).and_then(|()| File::create(&log));
        let output = output.with_context(|| format!("Cannot write {}", log.display()))?;
        let cannot_run = || format!("Cannot run {}", self.program.display());
        let help = self.command().arg("--help").kill_on_drop(true).output().await.with_context(cannot_run)?;

        let mut server = self.command();
        server.args(["--host", &self.host, "--port", &self.port.to_string(), "--jinja"]);
        match &weights {
            Weights::File(path) => server.arg("--model").arg(path).arg("--alias").args(path.file_stem()),
            Weights::Repository(name) => server.args(["-hf", name]),
        };
        if String::from_utf8_lossy(&help.stdout).contains(SLEEP_FLAG[0]) {
            server.args(SLEEP_FLAG);
        }
        // In a group of its own, Ctrl+C and a closing terminal do not reach it.
        let child = server.stdout(output.try_clone()?).stderr(output).process_group(0).spawn();
        Ok(Starting { child: Some(child.with_context(cannot_run)?), models: self.models.clone(), log })
    }

    fn command(&self) -> Command {
        let config = &self.models.config;
        let mut command = Command::new(&self.program);
        command.args(self.program.ends_with("llama").then_some("serve"));
        command.env_clear().envs(config.env.iter()).current_dir(&config.pim_dir).stdin(Stdio::null());
        if self.models.view().server_address(ServerKind::Llama).is_none() {
            // The server would demand this key, which pim never sends to a default port.
            command.env_remove("LLAMA_API_KEY");
        }
        command
    }
}

/// Not a vision projector, an embedding model, or a later part of a split file.
fn is_chat_model(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    let is_later_part = name.contains("-of-000") && !name.contains("-00001-of-");
    name.ends_with(".gguf") && !name.contains("mmproj") && !name.contains("embed") && !is_later_part
}

/// A server that is not serving yet. Dropping it stops the server.
pub struct Starting {
    models: Arc<Models>,
    child: Option<Child>,
    log: PathBuf,
}

pub enum Progress {
    /// With the last thing that the server said.
    Waiting(Starting, String),
    Serving(Starting, Arc<Model>),
}

impl Starting {
    /// Waits a moment, then looks at how far the server is.
    pub async fn advance(mut self) -> Result<Progress> {
        tokio::time::sleep(POLL_INTERVAL).await;
        self.models.discover(&[ServerKind::Llama]).await;
        let child = self.child.as_mut().context("The server was handed over.")?;
        if let Some(status) = child.try_wait()? {
            let log = with_tilde(&self.log, &self.models.config.env.home());
            bail!("llama.cpp stopped ({status}): {} See {log}.", self.last_line());
        }
        let line = self.last_line();
        Ok(match self.models.usual_model(ServerKind::Llama.id()) {
            Some(model) => Progress::Serving(self, model),
            None => Progress::Waiting(self, line),
        })
    }

    /// Leaves the server running, also after pim exits, and gives its process id.
    pub fn keep(mut self) -> Option<u32> {
        self.child.take()?.id()
    }

    fn last_line(&self) -> String {
        let tail = input::read_end(&self.log, LOG_TAIL).unwrap_or_default();
        let tail = String::from_utf8_lossy(&tail);
        tail.split(['\r', '\n']).map(str::trim).rfind(|line| !line.is_empty()).unwrap_or_default().to_owned()
    }
}

impl Drop for Starting {
    fn drop(&mut self) {
        if let Some(child) = &mut self.child {
            _ = child.start_kill();
        }
    }
}
