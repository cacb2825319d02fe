//! The engine's hooks and events, passed to the host as far as extensions listen. `js/hooks.mjs` is the other end.

use std::sync::Arc;

use anyhow::{Result, anyhow};
use async_trait::async_trait;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tokio_util::sync::CancellationToken;

use super::{Extensions, tap};
use crate::config::Config;
use crate::engine::{Availability, Feature, Host, Ruling, Timing, Tool, compaction};
use crate::llm::{Relay, Request};
use crate::protocol::{
    AssistantMessage, BashExecution, BranchSummary, Compaction, CompactionReason, Delivery, EntryKind, Event,
    FeatureInfo, Input, Level, Message, SlashCommand, ToolCall, ToolOutput, ToolSpec,
};

/// For a hook that runs whatever extensions listen to.
const ALWAYS: &[&str] = &[];

impl Extensions {
    /// Calls `method` if extensions listen to one of `events`. A run that is stopped waits for no extension.
    async fn hook<T: DeserializeOwned, P: Serialize>(
        &self,
        events: &[&str],
        method: &str,
        params: impl FnOnce() -> P,
        host: &Host,
    ) -> Option<T> {
        let stopping = host.stopping();
        stopping.run_until_cancelled(self.0.ensure()).await;
        let link = self.0.link().filter(|_| self.0.inner().is_started)?;
        if !events.is_empty() && !self.0.registered().hears(events) {
            return None;
        }
        if stopping.is_cancelled() {
            link.tell(method, params());
            return None;
        }
        let answer = stopping.run_until_cancelled(link.call::<Option<T>>(method, params())).await?;
        let complain = |error: &anyhow::Error| {
            if !link.has_ended() {
                host.notify(Level::Warning, format!("Extension error in {}: {error:#}", self.0.culprit()));
            }
        };
        answer.inspect_err(complain).ok()?
    }
}

#[async_trait]
impl Feature for Extensions {
    fn name(&self) -> &str {
        "pi-extensions"
    }

    fn summary(&self) -> &str {
        "Run Pi's extensions"
    }

    fn availability(&self, _: &Config) -> Availability {
        Availability::Always
    }

    fn switches(&self, config: &Config) -> Vec<FeatureInfo> {
        let mut switches: Vec<FeatureInfo> = Vec::new();
        for extension in config.resources().extensions.iter().filter(|extension| !extension.is_given) {
            if !switches.iter().any(|listed| listed.name == extension.name) {
                let description =
                    if extension.is_built_in { "Pi extension; pim has it built in" } else { "Pi extension" };
                let (name, enabled) = (extension.name.clone(), extension.is_on(config));
                switches.push(FeatureInfo { name, description: description.to_owned(), enabled });
            }
        }
        switches
    }

    fn tools(&self) -> Vec<Arc<dyn Tool>> {
        self.0.tools()
    }

    fn relay(&self) -> Option<Arc<dyn Relay>> {
        self.0.providers.session.get_or_init(|| Arc::downgrade(&self.0));
        Some(self.0.providers.clone())
    }

    fn wants_tool(&self, tool: &dyn Tool) -> Option<bool> {
        self.0.wants_tool(tool)
    }

    fn commands(&self) -> Vec<SlashCommand> {
        self.0.registered().commands.clone()
    }

    async fn run_command(&self, name: &str, rest: &str, host: &Host) -> Result<Option<String>> {
        let link = self.0.connected()?;
        // The command may outlive this session, by switching to another.
        let run = link.call::<()>("command", json!({ "name": name, "rest": rest }));
        host.closing().run_until_cancelled(run).await.transpose()?;
        Ok(None)
    }

    fn refresh(&self, host: &Host) {
        self.0.follow_settings(host);
    }

    async fn ready(&self, _: &Host) -> Result<()> {
        self.0.ensure().await;
        self.0.inner().faults.refusal.clone().map_or(Ok(()), |refusal| Err(anyhow!(refusal)))
    }

    async fn stop(&self, host: &Host) {
        self.0.close(host).await;
    }

    async fn serve(&self, method: &str, params: &Value, host: &Host) -> Option<Result<Value>> {
        // Such as `autogoal.typing`, which is for the feature that it names.
        if method.contains('.') {
            return None;
        }
        let answer = async {
            match method {
                "reload" => self.0.reload().await,
                "pty" => {
                    if let Some(pty) = self.0.link().and_then(|link| link.pty.get().cloned()) {
                        return pty.serve(params).await;
                    }
                }
                "leave" => return Ok(self.0.leave(Deserialize::deserialize(params)?, host).await),
                "sign_in" => return Ok(self.0.sign_in(&Deserialize::deserialize(params)?, host).await?.into()),
                "llama" => return self.0.open_llama(host).await,
                "arrive" => self.0.arrive(params.clone(), host).await?,
                _ => {
                    if method == "settle" {
                        self.ready(host).await?;
                    }
                    if let Some(link) = self.0.link() {
                        return link.call(method, params).await.or_else(|error| match link.has_ended() {
                            true => Ok(Value::Null),
                            false => Err(error),
                        });
                    }
                }
            }
            Ok(Value::Null)
        };
        host.closing().run_until_cancelled(answer).await
    }

    fn observe(&self, event: &Event) {
        let inner = self.0.inner();
        let Some(running) = inner.running.as_ref().filter(|_| inner.is_started) else { return };
        let listeners: &[&str] = match event {
            Event::AgentStart | Event::AgentSettled { .. } | Event::ThinkingLevelChanged { .. } => ALWAYS,
            Event::AgentEnd { .. } => &["agent_end"],
            Event::TurnStart => &["turn_start"],
            Event::MessageStart { .. } => &["message_start", "message_update"],
            Event::MessageUpdate { .. } => &["message_update"],
            // A reply has been through `after_reply`.
            Event::MessageEnd { message } if message.as_assistant().is_none() => &["message_end"],
            Event::ToolExecutionStart { .. } => &["tool_execution_start"],
            Event::ToolExecutionUpdate { .. } => &["tool_execution_update"],
            Event::ToolExecutionEnd { .. } => &["tool_execution_end"],
            Event::SessionInfoChanged { .. } => &["session_info_changed"],
            Event::CompactionEnd { .. } => &["session_compact", "session_compact_failed"],
            Event::BranchChanged { .. } => return running.link.tell("event", json!({ "type": "session_tree" })),
            Event::Stored { entry } if matches!(entry.kind, EntryKind::ModelChange { .. }) => {
                return running.link.tell("event", json!({ "type": "model_select" }));
            }
            _ => return,
        };
        if listeners.is_empty() || inner.registered.hears(listeners) {
            running.link.tell("event", event);
        }
    }

    async fn on_input(&self, input: Input, queued_as: Option<Delivery>, host: &Host) -> Option<Input> {
        // This may be an extension's own prompt from `session_start`, so it must not wait for the start to end.
        let Some(link) = self.0.link().filter(|_| self.0.registered().hears(&["input"])) else { return Some(input) };
        let passed = link.call("input", json!({ "input": input, "queuedAs": queued_as }));
        host.closing().run_until_cancelled(passed).await?.unwrap_or(Some(input))
    }

    async fn before_run(&self, prompt: Option<&Input>, host: &Host) {
        let system_prompt = self.hook(ALWAYS, "before_run", || json!({ "prompt": prompt }), host).await;
        self.0.inner().system_prompt = system_prompt;
        if let Some(link) = self.0.link().as_ref().map(Arc::downgrade) {
            let (stopping, host) = (host.stopping(), host.clone());
            tokio::spawn(async move {
                tokio::select! {
                    biased;
                    () = stopping.cancelled() => link.upgrade().into_iter().for_each(|link| link.tell("abort_run", ())),
                    () = host.idle() => {}
                }
            });
        }
    }

    async fn before_request(&self, request: &mut Request, host: &Host) {
        #[derive(Deserialize)]
        struct Changed {
            system: Arc<str>,
            tools: Vec<Arc<ToolSpec>>,
            messages: Option<Vec<Arc<Message>>>,
        }
        self.hook::<Value, _>(ALWAYS, "settle", || (), host).await;
        let Some(link) = self.0.link() else { return };
        let registered = self.0.registered();
        request.system = self.0.inner().system_prompt.clone().unwrap_or_else(|| request.system.clone());
        let definitions = request.tools.iter().filter_map(|spec| registered.tool(&spec.name));
        let rules: indexmap::IndexSet<&String> = definitions.flat_map(|tool| &tool.guidelines).collect();
        if !rules.is_empty() {
            request.system =
                rules.iter().fold(format!("{}\n", request.system), |text, rule| text + "\n- " + rule).into();
        }
        if request.tools.iter().any(|spec| registered.tool(&spec.name).is_some_and(|tool| tool.shapes_loadout))
            && let Some(tools) = self.hook(ALWAYS, "loadout", || &request.tools, host).await
        {
            request.tools = tools;
        }
        let context = || json!({ "system": request.system, "tools": request.tools, "messages": request.messages });
        if let Some(Changed { system, tools, messages }) =
            self.hook(&["context", "context_with_system"], "context", context, host).await
        {
            (request.system, request.tools) = (system, tools);
            request.messages = messages.unwrap_or_else(|| std::mem::take(&mut request.messages));
        }
        if registered.hears(&tap::EVENTS) {
            request.tap = Some(Arc::new(tap::Listener { link, registered, model: request.model.clone() }));
        }
    }

    async fn after_reply(&self, reply: &mut AssistantMessage, host: &Host) {
        let message = || Message::Assistant(reply.clone());
        if let Some(Message::Assistant(mut changed)) = self.hook(&["message_end"], "reply", message, host).await {
            // This mark does not survive JSON, and without it a broken call would run.
            for block in &mut changed.content {
                if let crate::protocol::Content::ToolCall(call) = block {
                    call.malformed =
                        reply.tool_calls().find(|old| *old.id == call.id).and_then(|old| old.malformed.clone());
                }
            }
            *reply = changed;
        }
    }

    async fn before_tool(&self, call: &mut ToolCall, host: &Host) -> Result<(), String> {
        self.0.ensure().await;
        self.0.check_guards(host).await?;
        let registered = self.0.registered();
        if registered.hears(&["tool_call", "tool_execution_start"]) || registered.tool(&call.name).is_some() {
            let asked = async { self.0.connected()?.call("before_tool", json!({ "call": call })).await };
            call.arguments = asked.await.map_err(|error| format!("{error:#}"))?;
        }
        Ok(())
    }

    async fn after_tool(&self, call: &ToolCall, output: &mut ToolOutput, host: &Host) {
        let params = || json!({ "call": call, "output": output });
        if let Some(changed) = self.hook(&["tool_result"], "after_tool", params, host).await {
            *output = changed;
        }
    }

    async fn turn_end(&self, reply: &AssistantMessage, _: Timing, host: &Host) {
        let turn = || {
            let message = self.0.registered().hears(&["turn_end"]).then(|| Message::Assistant(reply.clone()));
            let calls = Vec::from_iter(reply.tool_calls().map(|call| &call.id));
            json!({ "message": message, "stopReason": reply.stop_reason, "calls": calls })
        };
        if self.hook(ALWAYS, "turn_end", turn, host).await == Some(true) {
            host.conclude();
        }
    }

    async fn settled(&self, host: &Host) {
        self.hook::<Value, _>(ALWAYS, "before_settle", || (), host).await;
    }

    async fn before_compact(
        &self,
        plan: &compaction::Plan,
        reason: CompactionReason,
        instructions: Option<&str>,
        host: &Host,
    ) -> Ruling<Compaction> {
        let params = || json!({ "preparation": plan, "reason": reason, "instructions": instructions });
        self.hook(&["session_before_compact"], "before_compact", params, host)
            .await
            .map_or(Ruling::Proceed, Said::ruling)
    }

    async fn before_navigate(
        &self,
        target_id: &str,
        summarize: bool,
        instructions: Option<&str>,
        host: &Host,
    ) -> Ruling<BranchSummary> {
        let params = || json!({ "targetId": target_id, "summarize": summarize, "instructions": instructions });
        let said = self.hook(&["session_before_tree", "session_tree"], "before_navigate", params, host).await;
        said.map_or(Ruling::Proceed, Said::ruling)
    }

    async fn run_shell(
        &self,
        asked: &BashExecution,
        cancel: &CancellationToken,
        on_output: &mut (dyn for<'a> FnMut(&'a str) + Send),
        host: &Host,
    ) -> Option<Result<BashExecution>> {
        let link = self.0.link().filter(|_| self.0.registered().hears(&["user_bash"]))?;
        let cwd = host.config().cwd.to_string_lossy().into_owned();
        let params = json!({ "command": asked.command, "excludeFromContext": asked.exclude_from_context, "cwd": cwd });
        let ran = link.stream::<Option<BashExecution>, _>("user_bash", params, cancel, |text: String| on_output(&text));
        let ran = host.closing().run_until_cancelled(ran).await.unwrap_or_else(|| Err(anyhow!("The session closed.")));
        let fill = |ran| BashExecution { command: asked.command.clone(), timestamp: crate::protocol::now_ms(), ..ran };
        Some(ran.transpose()?.map(fill))
    }
}

/// What a `session_before_*` handler returned.
#[derive(Deserialize)]
struct Said<T> {
    cancel: Option<bool>,
    #[serde(alias = "compaction")]
    summary: Option<T>,
}

impl<T> Said<T> {
    fn ruling(self) -> Ruling<T> {
        if self.cancel == Some(true) { Ruling::Cancel } else { self.summary.map_or(Ruling::Proceed, Ruling::Instead) }
    }
}
