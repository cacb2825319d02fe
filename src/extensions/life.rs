//! Brings the host in line with the session's settings: starts it, reloads it, and stops it.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tokio_util::sync::CancellationToken;

use super::answers::Answers;
use super::process::{self, Library, Link};
use super::{Running, Shared, flags};
use crate::config::{Config, Extension, Mode, Trust, TrustAnswer};
use crate::engine::Host;
use crate::protocol::{Answer, Command, Level, Question};
use crate::session::store;

/// The key of the host's own status.
pub const STATUS: &str = "extensions";
/// How long `session_shutdown` may take. Some handlers have a model write a summary.
const FAREWELL: Duration = Duration::from_secs(60);

/// What `session_start` is told.
#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Start {
    pub reason: String,
    pub previous_session_file: Option<PathBuf>,
}

impl Start {
    pub fn because(reason: &str) -> Self {
        Self { reason: reason.to_owned(), previous_session_file: None }
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Loaded {
    problems: Vec<Problem>,
    flag_problems: Vec<String>,
    trust: Option<Decision>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Problem {
    path: PathBuf,
    error: String,
    is_loaded: bool,
}

#[derive(Deserialize)]
struct Decision {
    trusted: bool,
    remember: bool,
}

#[derive(Deserialize)]
struct Brought {
    skills: Vec<PathBuf>,
    prompts: Vec<PathBuf>,
    themes: Vec<PathBuf>,
}

pub fn wanted(config: &Config) -> Vec<Extension> {
    config.resources().extensions.iter().filter(|extension| extension.is_on(config)).cloned().collect()
}

impl Shared {
    /// Waits until extensions have started, or failed to. It does not yield when there is nothing to do.
    pub fn ensure(self: &Arc<Self>) -> impl Future<Output = ()> + Send + use<> {
        let work = self.needs_work().map(|host| {
            let this = self.clone();
            // In a task, since the start must go on if whoever waits for it gives up.
            tokio::spawn(async move {
                let _turn = this.turn.lock().await;
                host.closing().run_until_cancelled(this.catch_up(&host)).await;
            })
        });
        async {
            if let Some(work) = work {
                _ = work.await;
            }
        }
    }

    fn needs_work(&self) -> Option<Host> {
        let host = {
            let inner = self.inner();
            if inner.is_ready && !inner.running.as_ref().is_some_and(|running| running.link.has_ended()) {
                return None;
            }
            inner.session.upgrade().ok()?
        };
        let config = host.config();
        let is_unused = wanted(&config).is_empty() && config.options.extension_flags.is_empty();
        let mut inner = self.inner();
        if is_unused && inner.wanted.is_none() && inner.running.is_none() {
            (inner.wanted, inner.due, inner.is_ready) = (Some(Vec::new()), None, true);
            return None;
        }
        inner.is_ready = false;
        Some(host)
    }

    /// Reloads in the background if the settings now name other extensions.
    pub fn follow_settings(self: &Arc<Self>, host: &Host) {
        let (is_first, before) = {
            let mut inner = self.inner();
            inner.session = host.downgrade();
            (inner.wanted.is_none(), inner.wanted.clone().filter(|_| inner.is_ready))
        };
        if is_first {
            // Any of them may be an MCP client, and no server should start twice.
            self.hold_mcp_client(!wanted(&host.config()).is_empty(), host);
        }
        if before.is_some_and(|before| before != wanted(&host.config())) {
            self.inner().is_ready = false;
            drop(self.ensure());
        }
    }

    /// Reads every extension again. A host that is stuck is replaced.
    pub async fn reload(self: &Arc<Self>) {
        let stuck = {
            let mut inner = self.inner();
            let is_stuck = !std::mem::take(&mut inner.is_ready) || inner.faults.is_stalled;
            inner.due = Some(Start::because("reload"));
            inner.faults = Default::default();
            inner.running.take_if(|_| is_stuck)
        };
        if let Some(running) = stuck {
            running.link.stop().await;
        }
        self.ensure().await;
    }

    async fn catch_up(self: &Arc<Self>, host: &Host) {
        loop {
            self.mourn(host).await;
            let wanted = wanted(&host.config());
            let start = {
                let inner = &mut *self.inner();
                let reason = if inner.wanted.is_none() { "startup" } else { "reload" };
                if inner.wanted.as_ref() != Some(&wanted) {
                    inner.faults = Default::default();
                    inner.selection.clear();
                } else if inner.due.is_none() {
                    inner.is_ready = true;
                    break;
                }
                inner.wanted = Some(wanted.clone());
                inner.due.take().unwrap_or_else(|| Start::because(reason))
            };
            self.shut_down("reload", None, host).await;
            // Otherwise they stay, so that a request meant for an extension's proxy never goes elsewhere.
            if wanted.is_empty() {
                self.providers.learn(Vec::new(), &host.config());
            }
            let mut usable = wanted;
            usable.retain(|extension| !self.inner().faults.bars(extension));
            if let Err(error) = self.bring_up(&usable, &start, host).await {
                let has_died = self.link().is_some_and(|link| link.has_ended());
                if has_died || self.inner().due.is_some() {
                    self.inner().due.get_or_insert(start);
                } else {
                    self.give_up(&usable, &format!("{error:#}"), host).await;
                }
            }
        }
        self.choose_mcp_client(host);
        host.set_status(STATUS, None);
        host.refit();
    }

    async fn bring_up(self: &Arc<Self>, extensions: &[Extension], start: &Start, host: &Host) -> Result<()> {
        let config = host.config();
        if extensions.is_empty() {
            self.end_process();
            if let Some((name, _)) = config.options.extension_flags.first().filter(|_| start.reason == "startup") {
                self.refuse(format!("No extension that could have the option --{name} is running."), host);
            }
            return Ok(());
        }
        host.set_status(STATUS, Some("starting extensions".to_owned()));
        let link = self.connect(extensions.iter().any(Extension::needs_bun), host).await?;
        let state = host.state();
        let mode = match config.options.mode {
            Mode::Terminal => "tui",
            Mode::Print => "print",
            Mode::Json => "json",
            // What Pi calls a front end with dialogs and no screen.
            Mode::Rpc | Mode::Served => "rpc",
        };
        let load = json!({
            "extensions": Vec::from_iter(extensions.iter().map(|extension| &extension.source_info)),
            "flags": config.options.extension_flags,
            "mode": mode,
            "isForProgram": config.options.mode == Mode::Rpc,
            "cwd": config.cwd.to_string_lossy(),
            "agentDir": config.agent_dir.to_string_lossy(),
            "isTrusted": matches!(config.trust, Trust::Trusted | Trust::NotNeeded),
            "asksTrust": config.trust == Trust::Undecided,
            "header": state.header,
            "file": state.file.as_ref().map(|file| file.to_string_lossy()),
            "sessionDir": store::dir_for(&config, &config.cwd).to_string_lossy(),
        });
        let loaded: Loaded = link.call("load", load).await?;
        if let Some(Decision { trusted, remember }) = loaded.trust {
            config.answer_trust(match (trusted, remember) {
                (true, true) => TrustAnswer::Trust,
                (true, false) => TrustAnswer::TrustThisRun,
                (false, true) => TrustAnswer::Refuse,
                (false, false) => TrustAnswer::RefuseThisRun,
            })?;
            host.command(Command::Reload).await?;
            self.inner().due = Some(start.clone());
            return Ok(());
        }
        self.inner().faults.forget_load_failures();
        for Problem { path, error, is_loaded } in loaded.problems {
            self.report(&path, "load", &error, host);
            if !is_loaded {
                self.mark_down(&path, false).await;
            }
        }
        flags::remember(&config.pim_dir, &self.registered().flags);
        if !loaded.flag_problems.is_empty() && start.reason == "startup" {
            self.refuse(loaded.flag_problems.join(" "), host);
            return Ok(());
        }
        self.inner().is_started = true;
        self.choose_mcp_client(host);
        add_resources(link.call("start", start).await?, host);
        // Any command lets other features catch up with what was added.
        host.command(Command::State).await?;
        Ok(())
    }

    /// The link to the host, which is started if need be.
    async fn connect(self: &Arc<Self>, is_for_bun: bool, host: &Host) -> Result<Arc<Link>> {
        if let Some(running) = self.inner().running.as_ref().filter(|running| running.is_for_bun == is_for_bun) {
            return Ok(running.link.clone());
        }
        let config = host.config();
        let ask = |question: Question| async {
            let answer = host.ask(question).await;
            if answer == Answer::Yes {
                host.set_status(STATUS, Some("installing Pi".to_owned()));
            }
            answer
        };
        let library = Library::find_or_offer(&config, is_for_bun, ask).await;
        let link = process::start(&library?, &config, Arc::new(process::Unattended))?;
        self.adopt(link.clone(), is_for_bun);
        Ok(link)
    }

    /// Makes `link` this session's.
    pub fn adopt(self: &Arc<Self>, link: Arc<Link>, is_for_bun: bool) {
        link.set_handler(Arc::new(Answers(Arc::downgrade(self))));
        let released = CancellationToken::new();
        let watch = released.clone().run_until_cancelled_owned(self.clone().watch(link.clone()));
        self.inner().running = Some(Running { link, is_for_bun, _watching: released.drop_guard() });
        tokio::spawn(watch);
    }

    pub fn end_process(&self) {
        let mut inner = self.inner();
        (inner.running, inner.registered) = Default::default();
    }

    /// Gives extensions their `session_shutdown`, and takes away what they had on show.
    pub async fn shut_down(&self, reason: &str, target: Option<PathBuf>, host: &Host) {
        let (was_started, is_stalled) = {
            let mut inner = self.inner();
            (std::mem::take(&mut inner.is_started), inner.faults.is_stalled)
        };
        if !was_started {
            return;
        }
        if let Some(link) = self.link() {
            let stop = link.call::<Value>(
                "stop",
                json!({ "reason": reason, "targetSessionFile": target.as_ref().map(|file| file.to_string_lossy()) }),
            );
            let limit = if is_stalled { Duration::ZERO } else { FAREWELL };
            if tokio::time::timeout(limit, stop).await.is_err() {
                let name = self.culprit();
                host.notify(
                    Level::Warning,
                    format!("The extension {name} did not finish shutting down, and was stopped."),
                );
                self.inner().running = None;
            }
        }
        let keys = std::mem::take(&mut self.inner().status_keys);
        keys.iter().for_each(|key| host.set_status(key, None));
        self.set_servers(Vec::new(), host);
        host.show("reset", Value::Null);
    }

    /// For a session that closes.
    pub async fn close(&self, host: &Host) {
        let _turn = self.turn.lock().await;
        self.providers.close().await;
        let leaving = self.inner().leaving.take().unwrap_or_else(|| Start::because("quit"));
        self.shut_down(&leaving.reason, leaving.previous_session_file, host).await;
        let running = self.inner().running.take();
        if let Some(running) = running.map(|running| running.link) {
            running.stop().await;
        }
    }

    /// A mistyped option may have been meant to restrict the agent, so the session does not go on without it.
    fn refuse(&self, problem: String, host: &Host) {
        host.show("quit", json!({ "error": problem }));
        self.inner().faults.refusal = Some(problem);
    }

    pub fn connected(&self) -> Result<Arc<Link>> {
        self.link().context("The extension host is not running.")
    }
}

fn add_resources(brought: Brought, host: &Host) {
    let mut options = host.config().options.clone();
    let mut is_new = false;
    let lists = [
        (&mut options.skills, brought.skills),
        (&mut options.prompt_templates, brought.prompts),
        (&mut options.themes, brought.themes),
    ];
    for (known, mut more) in lists {
        more.retain(|path| !known.contains(path));
        is_new |= !more.is_empty();
        known.append(&mut more);
    }
    if is_new {
        host.set_options(options);
    }
}
