//! Bench control: holds a run to the search limit that its prompt states, and has it deliver before a deadline.
//!
//! The model can be told something only between two turns, so the clock is read there and no timer runs.

mod asks;
mod clock;
mod steering;

use std::sync::{Arc, Mutex, Once};

use async_trait::async_trait;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use self::clock::Clock;
use self::steering::{FINISH, Steering, is_lacking};
use crate::config::Profile;
use crate::engine::{Feature, Host, Timing, Tool, ToolContext};
use crate::features::safety::shell::{Invocation, Script, is_among};
use crate::os::Locked;
use crate::protocol::{AssistantMessage, CustomMessage, Delivery, Input, Level, ToolCall, ToolOutput, now_ms};

const MANIFEST: &str = "pim-bench-manifest";
const SEARCHES: &str = "pim-search-limit";
const EXPECTED_TOOLS: &str = "bash read write edit update_plan web_search web_fetch gemini_vision video_frames image_crop \
                              media_probe memory_read memory_search lsp";
const ENGINES: &str = "web websearch internet google bing brave serper tavily exa jina duckduckgo firecrawl perplexity";
const INSTALLERS: &str = "apt apt-get apk dnf yum zypper brew pip pip3 pipx uv poetry conda mamba micromamba npm pnpm yarn \
                          bun cargo go gem bundle composer playwright";

pub struct BenchControl;

#[derive(Default)]
struct State {
    has_started: bool,
    clock: Option<Clock>,
    steering: Steering,
    searches: Option<Searches>,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
struct Searches {
    limit: usize,
    used: usize,
}

/// Whether a subagent has been told to finish.
struct Hurried(Once);

impl Default for Hurried {
    fn default() -> Self {
        Self(Once::new())
    }
}

fn with<T>(host: &Host, act: impl FnOnce(&mut State) -> T) -> T {
    act(&mut host.local::<Mutex<State>>().locked())
}

/// Whether the working budget is spent.
pub fn is_finalizing(host: &Host) -> bool {
    with(host, |state| state.clock).is_some_and(|clock| now_ms() >= clock.finalize_at)
}

/// The limit on searches and what is used of it, for [`take_on_searches`] in the session that goes on with the work.
pub fn searches(host: &Host) -> Value {
    json!(with(host, |state| state.searches))
}

pub fn take_on_searches(host: &Host, searches: &Value) {
    Searches::deserialize(searches).into_iter().for_each(|searches| keep(host, searches));
}

fn keep(host: &Host, searches: Searches) {
    with(host, |state| state.searches = Some(searches));
    store(host, SEARCHES, json!(searches));
}

/// With the first prompt, so that a session that gets none stays empty.
fn start(host: &Host) {
    if with(host, |state| std::mem::replace(&mut state.has_started, true)) {
        return;
    }
    let (config, mut warnings) = (host.config(), Vec::new());
    let clock = Clock::start(&config, now_ms(), &mut warnings);
    with(host, |state| state.clock = clock);
    warnings.iter().for_each(|warning| host.notify(Level::Warning, warning));
    if clock.is_none() && config.options.profile != Profile::Eval {
        return;
    }
    let (tools, version) = (host.tools(), env!("CARGO_PKG_VERSION"));
    let active = Vec::from_iter(tools.iter().map(|tool| tool.name()));
    let missing = Vec::from_iter(EXPECTED_TOOLS.split_whitespace().filter(|name| !active.contains(name)));
    warnings.extend(config.warnings.iter().cloned());
    let manifest = json!({
        "agent": "pim", "agentVersion": version, "suiteVersion": version, "profile": config.options.profile,
        "safety": host.safety(), "activeTools": active, "missingTools": missing, "warnings": warnings,
        "deadlineEpoch": clock.map(|clock| clock.deadline / 1000), "finalizeEpoch": clock.map(|clock| clock.finalize_at / 1000),
    });
    store(host, MANIFEST, manifest);
}

fn store(host: &Host, kind: &str, data: Value) {
    if let Err(error) = host.remember(kind, data) {
        host.notify(Level::Warning, format!("{error:#}"));
    }
}

fn tell(host: &Host, text: String, wake: Option<Delivery>) {
    if let Err(error) = host.inform(CustomMessage::shown("deadline", text), wake) {
        host.notify(Level::Warning, format!("{error:#}"));
    }
}

fn steer(host: &Host, has_answered: bool) {
    let cwd = host.config().cwd.clone();
    if let Some(text) = with(host, |state| state.steering.advice(state.clock?, now_ms(), has_answered, &cwd)) {
        tell(host, text, has_answered.then_some(Delivery::Steer));
    }
}

/// Extensions and MCP servers bring searches of their own, some with several queries to a call.
fn queries(name: &str, arguments: &Value) -> usize {
    let name = name.to_lowercase();
    let is_search = name.contains("search") && name.split(['_', '-']).any(|word| is_among(word, ENGINES));
    let listed = ["queries", "query"]
        .map(|key| arguments[key].as_array().map_or(usize::from(arguments[key].is_string()), Vec::len));
    if is_search { listed.iter().sum::<usize>().max(1) } else { 0 }
}

fn downloads(it: &Invocation) -> bool {
    let operands = it.operands("");
    // These run any program, and a user's own may well take `add` or `get`.
    let runs_installer = it.is("python python3 npx") && operands.first().is_some_and(|word| is_among(word, INSTALLERS));
    let installs = operands
        .iter()
        .take(3)
        .take_while(|word| !is_among(word, "run test exec"))
        .any(|word| is_among(word, "install add i ci sync get download update upgrade"));
    it.is("curl wget")
        || it.is("git") && it.subcommand().is("clone")
        || (it.is(INSTALLERS) || runs_installer) && installs
        || it.is("yarn") && it.arguments.is_empty()
}

async fn is_slow(name: &str, arguments: &Value, context: &ToolContext) -> bool {
    match arguments["command"].as_str() {
        Some(command) => {
            Script::read_apart(command, &context.config.cwd, &context.env).await.invocations.iter().any(downloads)
        }
        None => queries(name, arguments) > 0 || is_among(name, "web_fetch fetch_content gemini_vision"),
    }
}

#[async_trait]
impl Feature for BenchControl {
    fn name(&self) -> &str {
        "bench-control"
    }

    fn summary(&self) -> &str {
        "Keep to a deadline, and to a prompt's limit on searches"
    }

    fn refresh(&self, host: &Host) {
        let searches = host.recall(SEARCHES);
        with(host, |state| state.searches = searches);
    }

    async fn stop(&self, host: &Host) {
        with(host, |state| *state = State::default());
    }

    async fn on_input(&self, input: Input, _queued_as: Option<Delivery>, host: &Host) -> Option<Input> {
        start(host);
        let before = with(host, |state| state.searches);
        if let Some(limit) =
            asks::search_limit(&input.text).filter(|limit| before.is_none_or(|before| *limit < before.limit))
        {
            keep(host, Searches { limit, used: before.map_or(0, |before| before.used) });
            host.notify(Level::Info, format!("Web searches in this session are limited to {limit}."));
        }
        if with(host, |state| state.clock.is_some()) {
            let config = host.config();
            let named = asks::files(&input.text, |name| is_lacking(&config.resolve(name)));
            with(host, |state| named.iter().for_each(|name| state.steering.request(config.resolve(name))));
        }
        Some(input)
    }

    async fn before_run(&self, _prompt: Option<&Input>, host: &Host) {
        start(host);
        steer(host, false);
    }

    /// One long wait must not eat the time that is left for writing.
    async fn before_tool(&self, call: &mut ToolCall, host: &Host) -> Result<(), String> {
        let Some(patience) = with(host, |state| state.clock).and_then(|clock| clock.patience(now_ms())) else {
            return Ok(());
        };
        let becomes_job = Some(host.config().settings.background_after as f64).filter(|after| {
            *after > 0.0 && call.name == "bash" && host.tools().iter().any(|tool| tool.name() == "job")
        });
        let waits = is_among(&call.name, "bash job") && call.arguments["background"] != true;
        if waits && call.arguments["timeout"].as_f64().or(becomes_job).is_none_or(|asked| asked > patience) {
            call.arguments["timeout"] = patience.into();
        }
        Ok(())
    }

    async fn permit(
        &self,
        tool: &Arc<dyn Tool>,
        arguments: &Value,
        context: &ToolContext,
        host: &Host,
    ) -> Result<(), String> {
        if is_finalizing(host) && is_slow(tool.name(), arguments, context).await {
            return Err(format!("Not run: the deadline is near. {FINISH}"));
        }
        let asked = queries(tool.name(), arguments);
        let Some(Searches { limit, used }) = with(host, |state| state.searches).filter(|_| asked > 0) else {
            return Ok(());
        };
        let searches = Searches { limit, used: used.saturating_add(asked) };
        if searches.used > limit {
            let left = limit.saturating_sub(used);
            return Err(format!(
                "Not run: the user's limit on searches is {limit}, and this needs {asked} with {left} left. Work with what you have."
            ));
        }
        keep(host, searches);
        Ok(())
    }

    async fn after_tool(&self, _call: &ToolCall, _output: &mut ToolOutput, host: &Host) {
        if let Some(subagent) = host.subagent().filter(|_| is_finalizing(host)) {
            subagent.local::<Hurried>().0.call_once(|| tell(host, format!("The deadline is near. {FINISH}"), None));
        }
    }

    async fn turn_end(&self, reply: &AssistantMessage, _timing: Timing, host: &Host) {
        if !reply.is_broken() {
            steer(host, reply.tool_calls().next().is_none());
        }
    }
}
