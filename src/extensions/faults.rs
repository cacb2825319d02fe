//! What follows when an extension fails, blocks or ends the host: it is named, and no tool runs past a guard that is down.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use regex::Regex;
use serde_json::json;

use super::life::{STATUS, Start};
use super::process::{self, Link};
use super::{Shared, literal};
use crate::config::{Extension, Mode};
use crate::engine::Host;
use crate::os::process::Ending;
use crate::os::{input, paths};
use crate::protocol::{Answer, Level, Question};

/// How long a stall lasts before the user is asked about it. Compiling a large package takes longer.
const PATIENCE: Duration = Duration::from_secs(8);
const PATIENCE_WHILE_LOADING: Duration = Duration::from_secs(60);
const PATIENCE_IN_A_SCRIPT: Duration = Duration::from_secs(300);

/// All that has gone wrong since the last `/reload`.
#[derive(Default)]
pub struct Faults {
    /// The extension whose code was entered last.
    pub last_run: PathBuf,
    pub is_stalled: bool,
    /// Why the session takes no prompts.
    pub refusal: Option<String>,
    has_restarted: bool,
    down: Vec<Down>,
    /// The guards that the user has chosen to do without.
    excused: BTreeSet<String>,
}

struct Down {
    path: PathBuf,
    name: String,
    is_guard: bool,
    /// It is not tried again.
    is_barred: bool,
}

impl Faults {
    pub fn bars(&self, extension: &Extension) -> bool {
        self.down.iter().any(|down| down.is_barred && down.path == extension.path)
    }

    pub fn forget_load_failures(&mut self) {
        self.down.retain(|down| down.is_barred);
    }
}

impl Shared {
    /// The extension that was asked for, given one of its files.
    fn owner(&self, path: &Path) -> Option<Extension> {
        let inner = self.inner();
        inner.wanted.iter().flatten().find_map(|extension| {
            let fetched = inner.fetched.get(&extension.path);
            let is_its = path.starts_with(&extension.path) || fetched.is_some_and(|folder| path.starts_with(folder));
            is_its.then(|| Extension { root: fetched.unwrap_or(&extension.root).clone(), ..extension.clone() })
        })
    }

    pub fn name_of(&self, path: &Path) -> String {
        self.owner(path).map_or_else(|| path.display().to_string(), |extension| extension.name)
    }

    pub fn culprit(&self) -> String {
        let path = self.inner().faults.last_run.clone();
        if path.as_os_str().is_empty() { "host".to_owned() } else { self.name_of(&path) }
    }

    /// Tells of an error that an extension threw.
    pub fn report(&self, path: &Path, event: &str, error: &str, host: &Host) {
        if host.config().options.mode == Mode::Rpc {
            host.show("error", json!({ "extensionPath": path.to_string_lossy(), "event": event, "error": error }));
        } else {
            let error = error.trim_start_matches("Failed to load extension: ");
            host.notify(Level::Warning, format!("Extension error in {} ({event}): {error}", self.name_of(path)));
        }
    }

    pub fn report_print(&self, path: &Path, text: &str, host: &Host) {
        let config = host.config();
        if let Some(log) = process::log_file(&config) {
            let (name, log) = (self.name_of(path), paths::with_tilde(&log, &config.env.home()));
            host.notify(
                Level::Info,
                literal(&format!("{name} printed: {text}\nWhat extensions print is kept in {log}.")),
            );
        }
    }

    pub async fn mark_down(&self, path: &Path, is_barred: bool) {
        let owner = self.owner(path);
        let source = owner.as_ref().map_or(path, |owner| &owner.root).to_owned();
        let is_guard = self.registered().guards.iter().any(|guard| guard.starts_with(path))
            || tokio::task::spawn_blocking(move || looks_like_a_guard(&source)).await.unwrap_or(true);
        let (name, path) = (self.name_of(path), owner.map_or_else(|| path.to_owned(), |owner| owner.path));
        self.inner().faults.down.push(Down { path, name, is_guard, is_barred });
    }

    /// Goes on without any of `extensions`.
    pub async fn give_up(&self, extensions: &[Extension], why: &str, host: &Host) {
        for extension in extensions {
            self.mark_down(&extension.path, true).await;
        }
        self.end_process();
        let names = Vec::from_iter(BTreeSet::from_iter(extensions.iter().map(|extension| extension.name.as_str())));
        host.notify(Level::Warning, format!("These extensions are not running: {}. {why}", names.join(", ")));
    }

    /// Deals with a host that has ended unasked. It starts again, and after a second time without the culprit.
    pub async fn mourn(&self, host: &Host) {
        let Some(link) = self.inner().running.take_if(|running| running.link.has_ended()).map(|running| running.link)
        else {
            return;
        };
        let how = match link.ended().await {
            Ending::Exited(code) => format!("exit code {code}"),
            Ending::Signalled(signal) => signal.to_string(),
            Ending::TimedOut | Ending::Cancelled => "stopped".to_owned(),
        };
        let (path, wanted, may_restart) = {
            let inner = &mut *self.inner();
            // A start that is still owed is the one that failed, and would fail again.
            let had_started = inner.due.is_none();
            inner.due.get_or_insert_with(|| Start::because("reload"));
            inner.faults.is_stalled = false;
            let may_restart = had_started && !std::mem::replace(&mut inner.faults.has_restarted, true);
            (std::mem::take(&mut inner.faults.last_run), inner.wanted.clone().unwrap_or_default(), may_restart)
        };
        match self.owner(&path).filter(|owner| !self.inner().faults.bars(owner)) {
            Some(Extension { name, .. }) if may_restart => {
                host.notify(
                    Level::Warning,
                    format!("The extension host ended ({how}) after running {name}. It is starting again."),
                );
            }
            Some(Extension { name, .. }) => {
                self.mark_down(&path, true).await;
                host.notify(
                    Level::Warning,
                    format!("The extension host ended ({how}) after running {name}, which is off until /reload."),
                );
            }
            None => self.give_up(&wanted, &format!("Their host ended ({how}). /reload starts it again."), host).await,
        }
    }

    /// Restarts a host that ends, and shows one that blocks. It is not killed unasked: `execSync` is common.
    pub async fn watch(self: Arc<Self>, link: Arc<Link>) {
        loop {
            tokio::select! {
                _ = link.ended() => return drop(self.ensure()),
                () = link.stalled() => {}
            }
            let Ok(host) = self.inner().session.upgrade() else { return };
            let (name, is_loading) = (self.culprit(), !self.inner().is_started);
            self.inner().faults.is_stalled = true;
            let status =
                if is_loading { format!("loading {name}") } else { format!("{name} is blocked; /reload restarts it") };
            host.set_status(STATUS, Some(status));
            let offer = async {
                tokio::time::sleep(if is_loading { PATIENCE_WHILE_LOADING } else { PATIENCE }).await;
                host.notify(Level::Warning, format!("The extension {} is not responding.", self.culprit()));
                let title = format!("Restart extensions without {}?", self.culprit());
                let detail = "It may be busy with a long command. This question goes away if it comes back.".to_owned();
                if host.ask(Question { title, detail, from_extension: true, ..Question::default() }).await
                    != Answer::Yes
                {
                    // A script has nobody to ask, and must not hang for ever.
                    let is_script = host.config().options.mode.is_one_shot();
                    tokio::time::sleep(if is_script { PATIENCE_IN_A_SCRIPT } else { Duration::MAX }).await;
                }
            };
            tokio::select! {
                () = link.responsive() => {}
                () = offer => {
                    self.inner().faults.has_restarted = true;
                    link.stop().await;
                }
            }
            self.inner().faults.is_stalled = false;
            host.set_status(STATUS, None);
        }
    }

    /// Why a tool may not run, while a guard is down and the user has not chosen to go on without it.
    pub async fn check_guards(&self, host: &Host) -> Result<(), String> {
        let missing: BTreeSet<String> = {
            let faults = &self.inner().faults;
            let guards = faults.down.iter().filter(|down| down.is_guard && !faults.excused.contains(&down.name));
            guards.map(|down| down.name.clone()).collect()
        };
        if missing.is_empty() {
            return Ok(());
        }
        let names = Vec::from_iter(missing.iter().map(String::as_str)).join(", ");
        let title = format!("Run tools without {names}?");
        let detail = "This extension checks tool calls, and it is not running.".to_owned();
        if host.ask(Question { title, detail, ..Question::default() }).await == Answer::Yes {
            self.inner().faults.excused.extend(missing);
            return Ok(());
        }
        Err(format!(
            "Not run: the extension {names} checks tool calls, and it is not running. \
             The user can mend it and /reload, turn it off in /pim, or start with --no-extensions."
        ))
    }
}

/// Whether the code at `source` listens for tool calls. For an extension that never ran, only its text can tell.
fn looks_like_a_guard(source: &Path) -> bool {
    // A package that could not be fetched may be anything. Pi's own extensions guard nothing.
    if source.is_relative() {
        return !source.to_string_lossy().starts_with("builtin:");
    }
    let Ok(listener) = Regex::new(r#"\bon\(\s*["'`]tool_call["'`]"#) else { return true };
    let mut walk = ignore::WalkBuilder::new(source);
    walk.standard_filters(false)
        .filter_entry(|entry| entry.file_name() != "node_modules" && entry.file_name() != ".git");
    let is_code = |path: &PathBuf| {
        path.extension().is_some_and(|end| ["ts", "js", "mts", "mjs", "cjs"].iter().any(|code| end == *code))
    };
    let mut files = walk.build().flatten().map(ignore::DirEntry::into_path).filter(is_code);
    files.any(|file| match input::read_file(&file, input::MOST_TEXT_BYTES) {
        Ok(text) => listener.is_match(&String::from_utf8_lossy(&text)),
        Err(error) => error.kind() == std::io::ErrorKind::FileTooLarge,
    })
}
