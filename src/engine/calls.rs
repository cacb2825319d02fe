//! Runs the tool calls of one reply. Every call gets exactly one result, whatever happens to it.

use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::Result;
use futures_util::FutureExt;
use futures_util::future::join_all;
use serde_json::Value;
use tokio::sync::Mutex;
use tokio_util::sync::CancellationToken;

use super::core::Core;
use super::{Host, Tool, ToolContext};
use crate::os::Env;
use crate::os::spelling::did_you_mean;
use crate::protocol::{
    AssistantMessage, Event, Message, Model, StopReason, ToolCall, ToolOutput, ToolResult, milliseconds, now_ms,
};

/// How long a tool that changes things gets to stop cleanly.
const GRACE: Duration = Duration::from_secs(3);
const MOST_AT_ONCE: usize = 32;

struct Calls<'a> {
    core: &'a Arc<Core>,
    tools: Arc<[Arc<dyn Tool>]>,
    model: &'a Arc<Model>,
    cancel: &'a CancellationToken,
    /// The last call, if the reply ended at the token limit and so perhaps in the middle of it.
    cut_short: Option<&'a ToolCall>,
    is_nested: bool,
    /// Hooks see calls one at a time and in the order asked, also those that then run side by side.
    admitting: Mutex<()>,
}

/// A call that runs alone sees all that came before it. Other neighbours run side by side.
pub async fn run_all(
    core: &Arc<Core>,
    reply: &AssistantMessage,
    model: &Arc<Model>,
    cancel: &CancellationToken,
) -> Result<Vec<Arc<Message>>> {
    let all: Vec<&ToolCall> = reply.tool_calls().collect();
    let cut_short = all.last().copied().filter(|_| reply.stop_reason == StopReason::Length);
    let calls = Calls {
        core,
        tools: core.state().kit.reachable.clone(),
        model,
        cancel,
        cut_short,
        is_nested: false,
        admitting: Mutex::default(),
    };
    let shares = |call: &ToolCall| calls.tool(&call.name).is_ok_and(|tool| !tool.runs_alone());
    let groups: Vec<&[&ToolCall]> =
        all.chunk_by(|a, b| shares(a) && shares(b)).flat_map(|group| group.chunks(MOST_AT_ONCE)).collect();
    let mut results = Vec::new();
    for group in groups {
        group.iter().for_each(|call| calls.announce(call));
        for result in join_all(group.iter().map(|call| calls.run(call))).await {
            results.push(core.state().add_message(result)?);
        }
    }
    Ok(results)
}

/// Runs one call that is not the model's. Front ends do not hear of it.
pub async fn run_nested(core: &Arc<Core>, call: &ToolCall, cancel: &CancellationToken) -> Result<ToolOutput> {
    let (tools, model) = {
        let state = core.state();
        (state.kit.reachable.clone(), state.model()?)
    };
    Ok(Calls { core, tools, model: &model, cancel, cut_short: None, is_nested: true, admitting: Mutex::default() }
        .outcome(call)
        .await
        .0)
}

impl Calls<'_> {
    fn tool(&self, name: &str) -> Result<&Arc<dyn Tool>, String> {
        self.tools.iter().find(|tool| tool.name() == name).ok_or_else(|| {
            let names: Vec<&str> = self.tools.iter().map(|tool| tool.name()).collect();
            let declared = self.core.state().kit.declared.clone();
            let declared: Vec<&str> = declared.iter().map(|tool| tool.name()).collect();
            let choices = if declared.is_empty() { "none".to_owned() } else { declared.join(", ") };
            format!("There is no tool \"{name}\".{} Tools here: {choices}.", did_you_mean(name, &names))
        })
    }

    fn announce(&self, call: &ToolCall) {
        let (tool_call_id, tool_name, args) = (call.id.clone(), call.name.clone(), Arc::new(call.arguments.clone()));
        self.core.state().emit(Event::ToolExecutionStart { tool_call_id, tool_name, args });
    }

    /// The output, and how long the tool ran if it did.
    async fn outcome(&self, call: &ToolCall) -> (ToolOutput, Option<u64>) {
        match self.admit(call).await {
            Err(reason) => (ToolOutput::error(reason), None),
            Ok((tool, admitted)) => {
                let started = Instant::now();
                let mut output = self.execute(tool, call, admitted.arguments.clone()).await;
                let duration_ms = Some(milliseconds(started.elapsed()));
                if let Ok((features, host)) = self.core.guards() {
                    for feature in features.iter() {
                        feature.after_tool(&admitted, &mut output, &host).await;
                    }
                }
                (output, duration_ms)
            }
        }
    }

    async fn run(&self, call: &ToolCall) -> Message {
        let (output, duration_ms) = self.outcome(call).await;
        self.core.state().emit(Event::ToolExecutionEnd {
            tool_call_id: call.id.clone(),
            tool_name: call.name.clone(),
            result: Arc::new(output.clone()),
            is_error: output.is_error,
            duration_ms,
        });
        result_message(call, output, duration_ms)
    }

    /// The tool and the call as it will run, or why it will not.
    async fn admit(&self, call: &ToolCall) -> Result<(&dyn Tool, ToolCall), String> {
        let _turn = self.admitting.lock().await;
        if self.cut_short.is_some_and(|last| std::ptr::eq(last, call)) {
            return Err("Not run: the reply reached the output token limit, so the arguments may be cut short. \
                        Send the call again, in smaller pieces if it is long."
                .to_owned());
        }
        if let Some(problem) = &call.malformed {
            return Err(format!("Not run: {problem}"));
        }
        let tool = self.tool(&call.name)?;
        let (features, host) = self.core.guards().map_err(|error| error.to_string())?;
        // It may have been turned off since the reply, or the subagent, began.
        if !host.tools().iter().any(|allowed| allowed.name() == call.name) {
            return Err(format!("Not run: {} is no longer available.", call.name));
        }
        // First, so that a model which guessed the arguments wrong is shown them.
        if !self.is_nested {
            Host::new(self.core.clone()).load_tools(&[&call.name]).map_err(|error| format!("{error:#}"))?;
        }
        let mut call = call.clone();
        call.arguments = tool.normalize(call.arguments)?;
        let asked = call.arguments.clone();
        for feature in features.iter() {
            self.cancel.run_until_cancelled(feature.before_tool(&mut call, &host)).await.transpose()?;
        }
        if call.arguments != asked {
            call.arguments = tool.normalize(call.arguments)?;
        }
        let context = self.context(&call);
        for feature in features.iter() {
            self.cancel
                .run_until_cancelled(feature.permit(tool, &call.arguments, &context, &host))
                .await
                .transpose()?;
        }
        if self.cancel.is_cancelled() {
            return Err("Not run: the user stopped the run.".to_owned());
        }
        Ok((tool.as_ref(), call))
    }

    async fn execute(&self, tool: &dyn Tool, call: &ToolCall, arguments: Value) -> ToolOutput {
        let context = self.context(call);
        let given_up = async {
            self.cancel.cancelled().await;
            if !tool.is_read_only() {
                tokio::time::sleep(GRACE).await;
            }
        };
        tokio::select! {
            biased;
            outcome = AssertUnwindSafe(tool.run(arguments, &context)).catch_unwind() => match outcome {
                Ok(Ok(output)) => output,
                Ok(Err(error)) => ToolOutput::error(format!("{error:#}")),
                Err(_) => ToolOutput::error("The tool crashed, and may have done part of its work."),
            },
            () = given_up => ToolOutput::error(if tool.is_read_only() {
                "Stopped by the user."
            } else {
                "Stopped by the user. The call may have done part of its work."
            }),
        }
    }

    fn context(&self, call: &ToolCall) -> ToolContext {
        let (core, announced) =
            (self.core.clone(), (call.id.clone(), call.name.clone(), Arc::new(call.arguments.clone())));
        let is_nested = self.is_nested;
        let progress = Arc::new(move |partial| {
            if is_nested {
                return;
            }
            let (tool_call_id, tool_name, args) = announced.clone();
            core.state().emit(Event::ToolExecutionUpdate {
                tool_call_id,
                tool_name,
                args,
                partial_result: Arc::new(partial),
            });
        });
        let env = self.command_env();
        let config = self.core.state().config.clone();
        let (call_id, host) = (call.id.clone(), Host::new(self.core.clone()).downgrade());
        ToolContext { call_id, host, config, model: self.model.clone(), env, cancel: self.cancel.clone(), progress }
    }

    /// Scripts written for Pi read the session from these variables.
    fn command_env(&self) -> Env {
        let state = self.core.state();
        let mut env = state.config.env.clone();
        env.set("PI_SESSION_ID", &state.session.header().id);
        match state.session.path() {
            Some(path) => env.set("PI_SESSION_FILE", path),
            None => env.remove("PI_SESSION_FILE"),
        }
        env.set("PI_PROVIDER", &self.model.provider);
        env.set("PI_MODEL", &self.model.id);
        env.set("PI_REASONING_LEVEL", state.choice.thinking.name());
        env
    }
}

fn result_message(call: &ToolCall, output: ToolOutput, duration_ms: Option<u64>) -> Message {
    Message::ToolResult(ToolResult {
        tool_call_id: call.id.clone(),
        tool_name: call.name.clone(),
        content: output.content,
        details: output.details,
        usage: output.usage,
        is_error: output.is_error,
        timestamp: now_ms(),
        duration_ms: duration_ms.map(Into::into),
        ..ToolResult::default()
    })
}
