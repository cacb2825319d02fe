//! Tools and resources from MCP servers, set up in Pi's `mcp.json`.
//!
//! [`files`] reads each [`Definition`](definition::Definition), a [`Server`] keeps a `Link` to it, and `tool` and
//! `resources` hand what it offers to the model.

pub mod auth;
mod command;
mod content;
pub mod definition;
mod fault;
pub mod files;
mod link;
mod listener;
pub mod report;
mod resources;
pub mod server;
mod tool;
mod unreadable;

use std::path::Path;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use anyhow::{Context, Result};
use async_trait::async_trait;
use futures_util::future::join_all;
use indexmap::IndexMap;
use serde_json::Value;
use sha2::{Digest, Sha256};

use crate::config::Config;
use crate::engine::{Feature, Host, Tool};
use crate::os::Locked;
use crate::protocol::{Content, Input, Level, SlashCommand, ToolCall, ToolOutput};
use crate::render::markdown::fenced;
use crate::render::text::{clip, one_line};
use definition::Exposure;
use files::{Entry, Listing, Scope};
use server::{OnChange, Server, State};

const NAME: &str = "mcp";
/// How long a prompt waits for the servers whose tools its request must declare, and a search for all.
const PROMPT_PATIENCE: Duration = Duration::from_secs(10);
const INSTRUCTION_BYTES: usize = 4096;
const SUMMARY_CHARACTERS: usize = 200;

#[derive(Default)]
pub struct Mcp(Mutex<Inner>);

#[derive(Default)]
struct Inner {
    servers: Vec<Arc<Server>>,
    problems: Vec<String>,
    registered: IndexMap<String, Entry>,
    /// What the files were last read for. `None` while the feature is off.
    config: Option<Arc<Config>>,
    /// Whether the session has `tool_search`.
    has_loader: bool,
    has_waited: bool,
    /// Set while an extension is the client, or may turn out to be.
    stands_aside: bool,
}

impl Inner {
    fn listing(&self, config: &Config) -> Listing {
        let mut listing = Listing::read(config);
        for entry in self.registered.values() {
            if listing.namesake_of(entry).is_none() {
                listing.entries.push(entry.clone());
            }
        }
        listing
    }
}

impl Mcp {
    /// Adds or replaces a server for this session. `written` is like an entry of `mcpServers`, which outranks it.
    pub fn register(&self, name: &str, written: Value, extension: &Path, host: &Host) -> Result<()> {
        let entry = Entry::new(name, written, Scope::Extension, extension);
        self.inner().registered.insert(name.to_owned(), entry.with_context(|| format!("MCP server \"{name}\""))?);
        self.reconcile(host);
        Ok(())
    }

    pub fn unregister(&self, name: &str, host: &Host) {
        self.inner().registered.shift_remove(name);
        self.reconcile(host);
    }

    /// Leaves the servers to another client, or takes them back.
    pub fn stand_aside(&self, does: bool, host: &Host) {
        if std::mem::replace(&mut self.inner().stands_aside, does) != does {
            self.reconcile(host);
        }
    }

    fn inner(&self) -> MutexGuard<'_, Inner> {
        self.0.locked()
    }

    fn servers(&self) -> Vec<Arc<Server>> {
        self.inner().servers.clone()
    }

    /// Starts and stops servers until they are as the files say. One that is unchanged keeps its connection.
    fn reconcile(&self, host: &Host) {
        let has_loader = has_loader(host);
        let mut inner = self.inner();
        let Some(config) = inner.config.clone() else { return };
        let listing = if inner.stands_aside || is_off(&config) { Listing::default() } else { inner.listing(&config) };
        let mut old = std::mem::take(&mut inner.servers);
        let mut has_changed = std::mem::replace(&mut inner.has_loader, has_loader) != has_loader && !old.is_empty();
        for entry in listing.entries {
            let kept = old.iter().position(|server| server.entry == entry).map(|at| old.remove(at));
            has_changed |= kept.is_none();
            inner.servers.push(kept.unwrap_or_else(|| Server::start(entry, config.clone(), on_change(host))));
        }
        inner.has_waited &= !has_changed;
        let known = std::mem::replace(&mut inner.problems, listing.problems.clone());
        // The session asks for the tools while it holds its own lock.
        drop(inner);
        for problem in listing.problems.iter().filter(|problem| !known.contains(problem)) {
            host.notify(Level::Warning, problem);
        }
        if has_changed || !old.is_empty() {
            host.refit();
            host.spawn(close(old));
        }
    }
}

fn is_off(config: &Config) -> bool {
    config.options.no_mcp || config.options.no_extensions || config.excludes_builtin(NAME)
}

fn has_loader(host: &Host) -> bool {
    host.tools().iter().any(|tool| tool.is_loader())
}

fn is_search(call: &ToolCall, host: &Host) -> bool {
    host.tools().iter().any(|tool| tool.is_loader() && tool.name() == call.name)
}

/// Whether the next request would declare some of its tools, as when a resumed session has loaded them.
fn is_declared(server: &Server, host: &Host) -> bool {
    let (definition, namespace) = (server.definition(), server.definition().namespace());
    let is_its = |tool: &String| tool.starts_with(&namespace) || resources::NAMES.contains(&tool.as_str());
    let is_direct = definition.exposes(|exposure| exposure == Exposure::Direct);
    is_direct || !has_loader(host) || host.loaded_tools().iter().any(is_its)
}

fn on_change(host: &Host) -> OnChange {
    let host = host.downgrade();
    Arc::new(move |server| match (host.upgrade(), server.state()) {
        (Ok(host), State::Failed(fault)) => host.notify(Level::Warning, server.explain(&fault)),
        (Ok(host), _) => host.refit(),
        (Err(_), _) => {}
    })
}

async fn close(servers: Vec<Arc<Server>>) {
    join_all(servers.iter().map(|server| server.close())).await;
}

async fn settle(servers: &[Arc<Server>]) {
    join_all(servers.iter().map(|server| server.settled())).await;
}

fn digest(text: &str) -> String {
    format!("{:x}", Sha256::digest(text))
}

#[async_trait]
impl Feature for Mcp {
    fn name(&self) -> &str {
        NAME
    }

    fn summary(&self) -> &str {
        "Use the tools of MCP servers"
    }

    fn tools(&self) -> Vec<Arc<dyn Tool>> {
        let servers = self.servers();
        servers.iter().flat_map(tool::of).chain(resources::tools(&servers)).collect()
    }

    fn commands(&self) -> Vec<SlashCommand> {
        vec![SlashCommand::new(NAME, "[action server]", "Inspect, sign in to and switch MCP servers")]
    }

    async fn run_command(&self, _name: &str, arguments: &str, host: &Host) -> Result<Option<String>> {
        Ok(command::run(self, arguments, host).await?.map(|text| fenced("", &text)))
    }

    /// It depends only on the files, so that a server that connects late costs no cache.
    fn prompt_section(&self) -> Option<String> {
        let servers = self.servers();
        let lines = servers.iter().filter(|server| server.definition().exposes(Exposure::is_deferred)).map(|server| {
            let about = server.definition().shared.description.as_deref().map(one_line);
            let about = about.map(|about| format!(": {}", clip(&about, SUMMARY_CHARACTERS))).unwrap_or_default();
            format!("\n- {}{about}", server.name())
        });
        let lines: String = lines.collect();
        (self.inner().has_loader && !lines.is_empty())
            .then(|| format!("MCP servers, whose tools and resources tool_search finds:{lines}"))
    }

    fn refresh(&self, host: &Host) {
        self.inner().config = Some(host.config());
        self.reconcile(host);
    }

    async fn stop(&self, _host: &Host) {
        self.inner().config = None;
        let servers = std::mem::take(&mut self.inner().servers);
        close(servers).await;
    }

    async fn before_run(&self, _prompt: Option<&Input>, host: &Host) {
        let mut servers = self.servers();
        let mut must_wait = !std::mem::replace(&mut self.inner().has_waited, true);
        for server in &servers {
            if server.challenge().is_some() && server.has_new_login() {
                server.connect();
                must_wait = true;
            }
        }
        servers.retain(|server| must_wait && matches!(server.state(), State::Connecting) && is_declared(server, host));
        if !servers.is_empty() {
            host.set_status(NAME, Some("Waiting for MCP servers".into()));
            _ = tokio::time::timeout(PROMPT_PATIENCE, host.stopping().run_until_cancelled(settle(&servers))).await;
            host.set_status(NAME, None);
        }
    }

    async fn before_tool(&self, call: &mut ToolCall, host: &Host) -> Result<(), String> {
        if is_search(call, host) {
            _ = tokio::time::timeout(PROMPT_PATIENCE, settle(&self.servers())).await;
        }
        Ok(())
    }

    /// A search that loads a server's first tools also gives its instructions, and any search says what is missing.
    async fn after_tool(&self, call: &ToolCall, output: &mut ToolOutput, host: &Host) {
        if !is_search(call, host) {
            return;
        }
        let found = output.details["loaded"].as_array().cloned().unwrap_or_default();
        let loaded = host.subagent().as_ref().unwrap_or(host).loaded_tools();
        for server in self.servers().iter().filter(|server| server.definition().exposes(Exposure::is_deferred)) {
            let (prefix, offer) = (server.definition().namespace() + "__", server.offer());
            let mut its = loaded.iter().filter(|tool| tool.starts_with(&prefix)).peekable();
            let is_first = its.peek().is_some() && its.all(|tool| found.iter().any(|name| name == tool));
            let note = match server.state() {
                State::Failed(fault) => server.explain(&fault).lines().next().map(Into::into),
                State::Connecting => {
                    Some(format!("MCP server {} is still starting. Search again for its tools.", server.name()))
                }
                _ if is_first && !offer.instructions.trim().is_empty() => {
                    let instructions = &offer.instructions[..offer.instructions.floor_char_boundary(INSTRUCTION_BYTES)];
                    Some(format!("MCP server {} says:\n{instructions}", server.name()))
                }
                _ => None,
            };
            output.content.extend(note.map(Content::text));
        }
    }
}
