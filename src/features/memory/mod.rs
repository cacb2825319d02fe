//! A memory that lasts across sessions, in pi-suite's files.
//!
//! A [`Store`] says where the files are, and changes them under one lock. `tools` is the model's way in, and
//! `commands` the user's. What the `curator` and a session's `recap` learn waits in `review` for the user.

pub mod commands;
mod curator;
mod entry;
mod history;
mod learning;
mod manager;
mod notes;
mod overview;
mod places;
mod private;
mod prompt;
mod qmd;
mod recap;
mod review;
mod scratchpad;
mod search;
mod skills;
mod store;
mod sync;
#[cfg(test)]
mod tests;
mod timer;
mod tools;

use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use anyhow::{Context, Result};
use async_trait::async_trait;
use jiff::Timestamp;
use jiff::civil::Date;
use jiff::tz::TimeZone;

use crate::config::{Config, Profile};
use crate::engine::{Feature, Host, Ruling, Timing, Tool, compaction};
use crate::llm::Request;
use crate::os::Locked;
use crate::protocol::{
    AssistantMessage, Compaction, CompactionReason, Input, Level, SlashCommand, ToolCall, ToolOutput, text_of,
};
pub use history::commit;
pub use places::Store;
use recap::Recap;

/// How long leaving may wait for the model's summary, and again for an upload.
const PARTING_TIME: Duration = Duration::from_secs(20);

#[derive(Default)]
pub struct Memory(Mutex<State>);

#[derive(Default)]
struct State {
    is_slim: bool,
    /// The day on which `section` was read, once it has been.
    day: Option<Date>,
    section: Option<String>,
    /// The provider that was last sent a request, and the part of the prompt that only it gets.
    private: Option<(String, Option<String>)>,
    recap: Recap,
}

/// For evaluation: the memory can be read and searched, and nothing changes it.
pub fn is_slim(config: &Config) -> bool {
    config.options.profile == Profile::Eval || config.env.is_on("PI_MEMORY_BENCH")
}

async fn blocking<T: Send + 'static>(
    store: &Store,
    work: impl FnOnce(&Store) -> Result<T> + Send + 'static,
) -> Result<T> {
    let store = store.clone();
    tokio::task::spawn_blocking(move || work(&store)).await?
}

/// Does what may change the memory, and then pushes any new commit if the user has asked for that.
async fn changing(config: &Config, work: impl FnOnce(&Store) -> Result<String> + Send + 'static) -> Result<String> {
    let store = Store::of(config)?;
    let (mut report, is_due) = blocking(&store, |store| {
        let before = history::head_to_push(store);
        Ok((work(store)?, history::head_to_push(store) != before))
    })
    .await?;
    if is_due && let Err(problem) = history::push(&store, config).await {
        report += &format!("\n\nThe change is saved, but: {problem:#}");
    }
    Ok(report)
}

impl Memory {
    fn state(&self) -> MutexGuard<'_, State> {
        self.0.locked()
    }

    /// Reads the prompt's part again. Only if it differs does that cost the provider's cache.
    async fn reread(&self, host: &Host) {
        let today = store::today();
        let mut read = (None, Vec::new());
        match Store::of(&host.config()) {
            Ok(store) if store.exists() => {
                let began = first_day(host);
                let section = move |store: &Store| {
                    let mut problems = Vec::new();
                    Ok((prompt::section(store, began, &mut problems), problems))
                };
                read = blocking(&store, section).await.unwrap_or_default();
            }
            Ok(_) => {}
            Err(error) => read.1.push(format!("Memory is not in use. {error}")),
        }
        let (section, problems) = read;
        let (is_first, has_changed) = {
            let mut state = self.state();
            state.private = None;
            (state.day.replace(today).is_none(), std::mem::replace(&mut state.section, section) != state.section)
        };
        problems.into_iter().filter(|_| is_first).for_each(|problem| host.notify(Level::Warning, problem));
        if has_changed {
            host.refit();
        }
    }

    async fn private_section(&self, provider: &str, host: &Host) -> Option<String> {
        let known = self.state().private.clone().filter(|(last, _)| last == provider);
        if let Some((_, section)) = known {
            return section;
        }
        let (config, mut section) = (host.config(), None);
        if let Some(store) = Store::of(&config).ok().filter(Store::exists) {
            let (store, began) = (store.for_provider(&config, provider), first_day(host));
            section = blocking(&store, move |store| Ok(prompt::private_section(store, began))).await.ok().flatten();
        }
        self.state().private = Some((provider.to_owned(), section.clone()));
        section
    }

    async fn follow_day(&self, host: &Host) {
        let day = self.state().day;
        if day != Some(store::today()) {
            self.reread(host).await;
        }
        if day.is_none() {
            greet(host);
        }
    }
}

/// The day on which the session began.
fn first_day(host: &Host) -> Date {
    let began = host.state().header.timestamp.parse::<Timestamp>();
    began.map_or_else(|_| store::today(), |began| began.to_zoned_datetime(TimeZone::UTC).date())
}

/// The reminder of proposals, and a pull if the user has asked for one. No prompt waits for either.
fn greet(host: &Host) {
    let config = host.config();
    let Some(store) = Store::of(&config).ok().filter(|_| !is_slim(&config)) else { return };
    let is_watched = config.options.mode.has_user();
    let reminds = is_watched && store.exists() && store.flag("PI_MEMORY_REVIEW_STARTUP_HINT") != Some(false);
    let pulls = sync::is_automatic(&store, ["_PULL", "_PULL_ON_START"]);
    let own = host.clone();
    host.spawn(async move {
        if reminds
            && let Ok(Some(reminder)) =
                blocking(&store.clone().for_user(&config), |store| Ok(review::reminder(store))).await
        {
            own.notify(Level::Info, reminder);
        }
        if pulls && let Some(Err(problem)) = own.closing().run_until_cancelled(sync::pull(&store, &config)).await {
            own.notify(Level::Warning, format!("{problem:#}"));
        }
    });
}

/// A session that is not saved leaves no trace here either.
async fn finalize(recap: Recap, host: &Host) -> Result<()> {
    let (config, session) = (host.config(), host.state());
    let Some(store) = Store::of(&config).ok().filter(Store::exists) else { return Ok(()) };
    if is_slim(&config) || store.flag("PI_MEMORY_FINALIZE") == Some(false) {
        return Ok(());
    }
    if session.file.is_some() && recap.is_worth_keeping() {
        let mut by_model = None;
        if store.flag("PIM_MEMORY_MODEL_SUMMARY") == Some(true) {
            let answer = tokio::time::timeout(PARTING_TIME, host.ask_aside("memory", recap::TASK)).await;
            by_model = answer.ok().and_then(Result::ok).filter(|note| !note.trim().is_empty());
        }
        let provider = recap.providers.iter().rfind(|provider| host.is_private(provider));
        let private = provider.map(|provider| private::folder(&store, &config, provider));
        changing(&config, move |store| recap.save(store, &session.header.id, by_model, private)).await?;
    }
    if sync::is_automatic(&store, ["_UPLOAD", "_UPLOAD_ON_SHUTDOWN"]) {
        tokio::time::timeout(PARTING_TIME, sync::upload(&store, &config))
            .await
            .context("The upload took too long")??;
    }
    Ok(())
}

#[async_trait]
impl Feature for Memory {
    fn name(&self) -> &str {
        "memory"
    }

    fn summary(&self) -> &str {
        "Remember across sessions"
    }

    fn tools(&self) -> Vec<Arc<dyn Tool>> {
        tools::all(self.state().is_slim)
    }

    fn commands(&self) -> Vec<SlashCommand> {
        if self.state().is_slim {
            return Vec::new();
        }
        let member = |(name, hint, about)| SlashCommand::new(&format!("memory-{name}"), hint, about);
        let family = SlashCommand::new("memory", "[command]", "Show, search, review, tidy or restore the memory");
        [family].into_iter().chain(commands::COMMANDS.map(member)).collect()
    }

    async fn run_command(&self, name: &str, arguments: &str, host: &Host) -> Result<Option<String>> {
        let (name, arguments) = match name.strip_prefix("memory-") {
            Some(name) => (name, arguments),
            None if arguments.is_empty() => {
                let held = commands::run("show", "", &host.config()).await?;
                return Ok(Some(format!("{held}\n\n`/memory help` lists the commands.")));
            }
            None if arguments == "help" => return Ok(Some(commands::list("/memory-"))),
            None => arguments.split_once(char::is_whitespace).unwrap_or((arguments, "")),
        };
        let report = commands::run(name, arguments, &host.config()).await?;
        let action = arguments.split_whitespace().next().unwrap_or_default();
        if matches!(
            (name, action),
            ("curate" | "version-restore", _) | ("review", "approve") | ("skill", "enable" | "disable")
        ) {
            self.reread(host).await;
        }
        Ok(Some(report))
    }

    fn prompt_section(&self) -> Option<String> {
        self.state().section.clone()
    }

    fn refresh(&self, host: &Host) {
        let is_slim = is_slim(&host.config());
        if std::mem::replace(&mut self.state().is_slim, is_slim) != is_slim {
            host.refit();
        }
    }

    async fn ready(&self, host: &Host) -> Result<()> {
        self.follow_day(host).await;
        Ok(())
    }

    async fn before_run(&self, prompt: Option<&Input>, host: &Host) {
        prompt.into_iter().for_each(|prompt| self.state().recap.prompted(&prompt.text));
        self.follow_day(host).await;
    }

    /// The private part goes by the request, since a fallback model can take over between any two.
    async fn before_request(&self, request: &mut Request, host: &Host) {
        self.state().recap.providers.insert(request.model.provider.clone());
        if let Some(section) = self.private_section(&request.model.provider, host).await {
            request.system = format!("{}\n\n{section}", request.system).into();
        }
    }

    async fn after_tool(&self, call: &ToolCall, output: &mut ToolOutput, host: &Host) {
        self.state().recap.called(call, output.is_error);
        if !output.is_error && tools::is_durable(&call.name, &call.arguments) {
            self.reread(host).await;
        }
    }

    async fn turn_end(&self, reply: &AssistantMessage, _timing: Timing, host: &Host) {
        self.state().recap.replied(&text_of(&reply.content));
        self.follow_day(host).await;
    }

    /// The calls that kept the model up to date are about to go, and the cache with them.
    async fn before_compact(
        &self,
        _: &compaction::Plan,
        _: CompactionReason,
        _: Option<&str>,
        host: &Host,
    ) -> Ruling<Compaction> {
        self.reread(host).await;
        Ruling::Proceed
    }

    async fn stop(&self, host: &Host) {
        let State { recap, .. } = std::mem::take(&mut *self.state());
        if host.closing().is_cancelled()
            && let Err(problem) = finalize(recap, host).await
        {
            host.notify(Level::Warning, format!("Memory: {problem:#}"));
        }
    }
}
