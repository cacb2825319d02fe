//! Pi's extensions, run by Pi's own library in a Node or Bun process: the host.
//!
//! [`process`] starts the host and carries calls; its JavaScript is in `js/`. [`Extensions`] is the feature that a
//! session lists. `hooks` passes the engine's hooks to the host, and `answers` does what the host asks. `life` starts
//! and stops it, `faults` deals with one that fails, and [`moves`] takes it along to another session.

mod answers;
mod faults;
pub mod flags;
mod hooks;
mod life;
mod llama;
pub mod moves;
pub mod process;
pub mod providers;
pub mod servers;
mod tap;
mod tool;

use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard};

use serde::Deserialize;
use tokio_util::sync::DropGuard;

use crate::config::Extension;
use crate::engine::WeakHost;
use crate::os::Locked;
use crate::protocol::SlashCommand;
use faults::Faults;
use life::Start;
use process::Link;

/// With no extension to run, it starts nothing.
pub struct Extensions(Arc<Shared>);

impl Extensions {
    pub fn new(mcp: impl servers::Client + 'static) -> Self {
        Self(Arc::new(Shared { mcp: Some(Box::new(mcp)), ..Shared::default() }))
    }
}

#[derive(Default)]
struct Shared {
    inner: Mutex<Inner>,
    mcp: Option<Box<dyn servers::Client>>,
    providers: Arc<providers::Providers>,
    /// Held while extensions start or stop.
    turn: tokio::sync::Mutex<()>,
}

#[derive(Default)]
struct Inner {
    session: WeakHost,
    running: Option<Running>,
    /// The extensions of the last start; `None` before the first.
    wanted: Option<Vec<Extension>>,
    /// The folder that each source such as `npm:name` was fetched into.
    fetched: HashMap<PathBuf, PathBuf>,
    /// Set while a start is owed, even though `wanted` is up to date.
    due: Option<Start>,
    /// Whether nothing is owed or under way.
    is_ready: bool,
    /// Whether extensions have had `session_start`, and so are owed `session_shutdown`.
    is_started: bool,
    /// The reason for `session_shutdown`, if the session is being left for another.
    leaving: Option<Start>,
    registered: Arc<Registered>,
    /// What `setActiveTools` turned on or off.
    selection: HashMap<String, bool>,
    /// What `before_agent_start` made of the prompt, for this run.
    system_prompt: Option<Arc<str>>,
    /// The session of each call to an extension's tool that is running, which may be a subagent.
    callers: HashMap<String, WeakHost>,
    status_keys: BTreeSet<String>,
    /// The MCP servers that extensions have registered.
    servers: Vec<String>,
    faults: Faults,
}

struct Running {
    link: Arc<Link>,
    is_for_bun: bool,
    _watching: DropGuard,
}

/// What extensions have registered, as `js/registry.mjs` tells it.
#[derive(Default, Deserialize)]
struct Registered {
    events: HashSet<String>,
    /// The extensions that handle `tool_call`.
    guards: Vec<PathBuf>,
    tools: Vec<Arc<tool::Definition>>,
    commands: Vec<SlashCommand>,
    flags: Vec<flags::Flag>,
}

impl Registered {
    fn hears(&self, events: &[&str]) -> bool {
        events.iter().any(|event| self.events.contains(*event))
    }

    fn tool(&self, name: &str) -> Option<&tool::Definition> {
        self.tools.iter().map(Arc::as_ref).find(|tool| tool.spec.name == name)
    }
}

impl Shared {
    /// The engine calls us under its own lock, so the engine must not be called under this one.
    fn inner(&self) -> MutexGuard<'_, Inner> {
        self.inner.locked()
    }

    fn link(&self) -> Option<Arc<Link>> {
        self.inner().running.as_ref().map(|running| running.link.clone())
    }

    fn registered(&self) -> Arc<Registered> {
        self.inner().registered.clone()
    }
}

/// Plain text as Markdown that shows just that.
fn literal(text: &str) -> String {
    let line = |line: &str| {
        let words = line.trim_start_matches(' ');
        let escaped = words.chars().flat_map(|c| c.is_ascii_punctuation().then_some('\\').into_iter().chain([c]));
        "\u{a0}".repeat(line.len() - words.len()) + &escaped.collect::<String>()
    };
    text.lines().map(line).collect::<Vec<_>>().join("  \n")
}
