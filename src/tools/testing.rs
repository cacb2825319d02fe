//! A scratch project in which tests call tools as the engine does.

use std::collections::BTreeMap;
use std::fs;
use std::path::PathBuf;
use std::sync::Arc;

use proptest::test_runner::{Config as Cases, RngSeed};
use serde_json::Value;
use tempfile::TempDir;
use tokio_util::sync::CancellationToken;

use crate::config::{Config, Options};
use crate::engine::{Tool, ToolContext};
use crate::os::Env;
use crate::protocol::{Model, ToolCard, ToolOutput};

pub struct Project {
    pub context: ToolContext,
    _home: TempDir,
}

impl Project {
    pub fn new() -> Self {
        let scratch = tempfile::tempdir().unwrap();
        let home = scratch.path().canonicalize().unwrap();
        let cwd = home.join("project");
        fs::create_dir(&cwd).unwrap();
        let env = Env::from_iter([("HOME", home.into_os_string()), ("PATH", std::env::var_os("PATH").unwrap())]);
        let context = ToolContext {
            call_id: "call".into(),
            host: Default::default(),
            config: Arc::new(Config::load(cwd, env.clone(), Options::default())),
            model: Arc::new(Model { input: vec!["text".into(), "image".into()], ..Model::default() }),
            env,
            cancel: CancellationToken::new(),
            progress: Arc::new(|_| {}),
        };
        Self { context, _home: scratch }
    }

    pub fn with(files: &[(&str, &str)]) -> Self {
        let project = Self::new();
        files.iter().for_each(|(name, content)| _ = project.write(name, content));
        project
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.context.resolve(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) -> PathBuf {
        let path = self.path(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, content).unwrap();
        path
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    /// Everything in the project, with no content for a folder.
    pub fn tree(&self) -> BTreeMap<PathBuf, Option<Vec<u8>>> {
        let entries = ignore::WalkBuilder::new(self.path(".")).standard_filters(false).build().map(Result::unwrap);
        entries.map(|entry| (entry.path().to_owned(), fs::read(entry.path()).ok())).collect()
    }

    pub fn call(&self, name: &str, arguments: Value) -> ToolOutput {
        block_on(tool(name).run(arguments, &self.context)).unwrap_or_else(|error| ToolOutput::error(error.to_string()))
    }

    #[track_caller]
    pub fn success(&self, name: &str, arguments: Value) -> String {
        let output = self.call(name, arguments);
        assert!(!output.is_error, "{name} failed: {}", output.to_text());
        output.to_text()
    }

    /// Asserts that the call fails and names `cause`.
    #[track_caller]
    pub fn refuses(&self, name: &str, arguments: Value, cause: &str) -> String {
        let output = self.call(name, arguments);
        let text = output.to_text();
        assert!(output.is_error && text.contains(cause), "expected an error with {cause:?}, got: {text}");
        text
    }

    /// Makes the call and gives its card.
    pub fn card(&self, name: &str, arguments: Value) -> ToolCard {
        tool(name).card(&arguments, Some(&self.call(name, arguments.clone())), &self.context.config.cwd)
    }
}

pub fn tool(name: &str) -> Arc<dyn Tool> {
    super::all().into_iter().find(|tool| tool.name() == name).unwrap()
}

pub fn block_on<T>(work: impl Future<Output = T>) -> T {
    tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap().block_on(work)
}

pub fn seeded(cases: u32) -> Cases {
    Cases { cases, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Cases::default() }
}

pub fn utf16(text: &str) -> Vec<u8> {
    std::iter::once(0xFEFF).chain(text.encode_utf16()).flat_map(u16::to_le_bytes).collect()
}
