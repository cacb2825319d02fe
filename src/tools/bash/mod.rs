//! `bash`: runs the model's commands. [`UserShell`] runs the user's in the same way.

mod capture;
pub mod jobs;
mod output;
mod shell;
#[cfg(test)]
mod tests;
mod user;

use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use serde::Deserialize;
use serde_json::{Value, json};

use super::arguments::{self, Kind, Param, Signature};
use super::{Call, CoreTool, Offer, Run};
use crate::engine::{Host, ToolContext};
use crate::os::process::{Ending, Finished, Options};
use crate::protocol::{CardBody, Object, ToolCard, ToolOutput};
use jobs::{Jobs, Started};
use output::{Output, Printed, STDERR_LABEL, STDOUT_LABEL};
pub use shell::confined;
pub use user::UserShell;

pub const TOOL: CoreTool = CoreTool {
    name: "bash",
    summary: "Run shell commands",
    description: "Run a command with bash in the working directory. Each call is a new shell, with no stdin or \
                  terminal. Long output keeps its start and end, and is saved to a file.",
    signature: Signature {
        params: &[
            Param::required("command", Kind::Text).or(&["cmd", "script"]),
            Param::optional("timeout", Kind::Positive)
                .about("Seconds until it is killed. With none, a long command becomes a job")
                .or(&["timeoutSeconds"]),
            Param::optional("background", Kind::Flag).about("Start it as a job").or(&["runInBackground"]),
        ],
        reshape,
    },
    offer: Offer::ByDefault,
    run: Run::Waits(|arguments, context| Box::pin(run(arguments, context))),
    card,
};

/// How long a job is watched before the call returns, so that a command that cannot start fails there.
const FIRST_WORDS: Duration = Duration::from_millis(250);

#[derive(Deserialize)]
struct Arguments {
    command: String,
    timeout: Option<f64>,
    #[serde(default)]
    background: bool,
}

fn reshape(given: &mut Object) -> Result<(), String> {
    // Other agents ask for a caption with each command.
    arguments::take(given, &["description"]);
    if let Some(milliseconds) = arguments::take(given, &["timeoutMs"]) {
        let seconds = arguments::number(&milliseconds).map_or(milliseconds, |number| json!(number / 1000.0));
        given.insert("timeout".into(), seconds);
    }
    if let Some(command) = given.get_mut("command")
        && let Some(words) =
            command.as_array().and_then(|all| all.iter().map(Value::as_str).collect::<Option<Vec<_>>>())
        && let Ok(line) = shlex::try_join(words)
    {
        *command = line.into();
    }
    Ok(())
}

async fn run(arguments: Value, context: &ToolContext) -> Result<ToolOutput> {
    let Arguments { command, timeout, background } = serde_json::from_value(arguments)?;
    let host = context.host.upgrade().ok();
    let host = host.filter(|host| host.tools().iter().any(|tool| tool.name() == jobs::TOOL_NAME));
    let has_room = |host: &Host| host.local::<Jobs>().running() < jobs::MOST_RUNNING;
    if background {
        let host = host.as_ref().context("Background jobs are off in this session. Leave out background.")?;
        ensure!(has_room(host), "{} jobs are running, which is the limit. Stop one first.", jobs::MOST_RUNNING);
    }
    let stop = host.as_ref().map(Host::closing).unwrap_or_default();
    let started = Started { command, timeout, output: Output::new(context), stop, since: Instant::now() };
    let mut process = Box::pin(execute(&started, context));

    let patience = match context.config.settings.background_after {
        _ if background => Some(FIRST_WORDS),
        seconds => (seconds > 0 && timeout.is_none()).then_some(Duration::from_secs(seconds)),
    };
    let outlasted = async {
        tokio::time::sleep(patience?).await;
        host.filter(has_room)
    };
    let finished = tokio::select! {
        biased;
        finished = &mut process => finished,
        () = context.cancel.cancelled() => {
            started.stop.cancel();
            process.await
        }
        Some(host) = outlasted => {
            host.load_tools(&[jobs::TOOL_NAME])?;
            return Ok(jobs::adopt(&host, started, process));
        }
    };
    Ok(result(finished?, timeout, started.output.take(), background))
}

/// It borrows nothing, since it may outlive the call.
fn execute(started: &Started, context: &ToolContext) -> impl Future<Output = Result<Finished>> + use<> {
    let timeout = started.timeout.and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    let (command, stop, mut output) = (started.command.clone(), started.stop.clone(), started.output.clone());
    let ToolContext { config, env, .. } = context.clone();
    async move { shell::run(&command, &config, &env, Options { timeout, merge_streams: false }, &stop, &mut output).await }
}

/// In words for the model, and for a card.
fn status(ending: Ending, timeout: Option<f64>) -> (String, String) {
    match ending {
        Ending::Exited(code) => (format!("Exit code {code}"), format!("exit {code}")),
        Ending::Signalled(signal) => {
            (format!("Exit code {} (killed by {signal})", 128 + signal as i32), signal.to_string())
        }
        Ending::TimedOut => {
            let seconds = timeout.unwrap_or_default();
            (
                format!("Timed out after {seconds} s and was killed. Raise timeout if it needs longer."),
                "timed out".into(),
            )
        }
        Ending::Cancelled => ("Aborted. What it had done by then stays done.".into(), "stopped".into()),
    }
}

/// A success that wrote only to stdout is its output and no more, unless the model may think that it still runs.
fn result(finished: Finished, timeout: Option<f64>, printed: Printed, needs_status: bool) -> ToolOutput {
    let is_error = finished.ending != Ending::Exited(0);
    let left = "A background process is still running. What it prints is dropped unless redirected.";
    let notes = Vec::from_iter(finished.left_children.then_some(left));
    if !is_error && !needs_status && printed.err.text.is_empty() {
        let text = if printed.out.text.is_empty() { "(no output)" } else { &printed.out.text };
        return printed.told_as(text.to_owned(), &notes);
    }
    let (status, outcome) = status(finished.ending, timeout);
    let mut output = ToolOutput { is_error, ..printed.labelled(status, &notes) };
    output.details["exitCode"] = finished.ending.exit_code().into();
    output.details["outcome"] = if is_error { outcome.into() } else { "".into() };
    output
}

fn card(call: &Call) -> ToolCard {
    with_status(call.card("Bash", call.text("command").to_owned()), call)
}

/// Moves a command's status from the card's body to its outcome.
pub fn with_status(mut card: ToolCard, call: &Call) -> ToolCard {
    let (Some(output), CardBody::Output { text }) = (call.output, &mut card.body) else { return card };
    if let Some(outcome) = output.details["outcome"].as_str() {
        card.outcome = outcome.to_owned();
        let streams = &text[text.find('\n').unwrap_or(text.len())..];
        let unlabel = |text: &str, label: &str| text.replacen(&format!("\n{label}"), "\n", 1);
        *text = unlabel(&unlabel(streams, STDOUT_LABEL), STDERR_LABEL).trim_start_matches('\n').to_owned();
    } else if output.is_error {
        // Pi ends the text with the status.
        let (printed, status) = text.rsplit_once("\n\n").unwrap_or(("", text));
        card.outcome = match status.strip_prefix("Command ") {
            Some("aborted") => "stopped".into(),
            Some(status) if status.starts_with("timed out") => "timed out".into(),
            Some(status) if status.starts_with("exited with code ") => status.replace("exited with code", "exit"),
            _ => return card,
        };
        text.truncate(printed.len());
    }
    card
}
