//! `bash`: runs the model's commands. [`UserShell`] runs the user's in the same way.

mod capture;
mod shell;
#[cfg(test)]
mod tests;
mod user;

use std::time::Duration;

use anyhow::Result;
use serde::Deserialize;
use serde_json::{Value, json};

use super::arguments::{self, Kind, Param, Signature};
use super::budget::{RESULT_BYTES, with_notes};
use super::{Call, CoreTool, Offer, Run};
use crate::engine::ToolContext;
use crate::os::process::{Ending, Finished, Observer, Options, Stream};
use crate::protocol::{CardBody, Object, ToolCard, ToolOutput};
use capture::{Capture, Captured, Tail};
pub use user::UserShell;

pub const TOOL: CoreTool = CoreTool {
    name: "bash",
    summary: "Run shell commands",
    description: "Run a command with bash in the working directory. Each call is a new shell, with no stdin or \
                  terminal. Long output keeps its start and end, and is saved to a file.",
    signature: Signature {
        params: &[
            Param::required("command", Kind::Text).or(&["cmd", "script"]),
            Param::optional("timeout", Kind::Positive).about("Seconds; no limit by default").or(&["timeoutSeconds"]),
        ],
        reshape,
    },
    offer: Offer::ByDefault,
    run: Run::Waits(|arguments, context| Box::pin(run(arguments, context))),
    card,
};

/// How much of the latest output a running command shows.
const PROGRESS_BYTES: usize = 4096;
const STDOUT_LABEL: &str = "stdout:\n";
const STDERR_LABEL: &str = "stderr:\n";

#[derive(Deserialize)]
struct Arguments {
    command: String,
    timeout: Option<f64>,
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
    let Arguments { command, timeout } = serde_json::from_value(arguments)?;
    let capture = |extension| Capture::new(&context.config.pim_dir, extension, RESULT_BYTES / 2);
    let mut output = Output { out: capture("out"), err: capture("err"), latest: Tail::new(PROGRESS_BYTES), context };
    let options = Options {
        timeout: timeout.and_then(|seconds| Duration::try_from_secs_f64(seconds).ok()),
        merge_streams: false,
    };
    let finished = shell::run(&command, &context.config, &context.env, options, &context.cancel, &mut output).await?;
    Ok(result(finished, timeout, &output.out.finish(), &output.err.finish()))
}

struct Output<'a> {
    out: Capture<'a>,
    err: Capture<'a>,
    latest: Tail,
    context: &'a ToolContext,
}

impl Observer for Output<'_> {
    fn receive(&mut self, stream: Stream, bytes: &[u8]) {
        self.latest.push(bytes);
        match stream {
            Stream::Out => self.out.push(bytes),
            Stream::Err => self.err.push(bytes),
        }
    }

    fn report(&mut self) {
        (self.context.progress)(ToolOutput::text(String::from_utf8_lossy(self.latest.bytes())));
    }
}

/// A success that wrote only to stdout is its output and no more. Anything else has a status line and labels.
fn result(finished: Finished, timeout: Option<f64>, out: &Captured, err: &Captured) -> ToolOutput {
    let (status, outcome) = match finished.ending {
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
        Ending::Cancelled => ("Aborted. What it had done by then stays done.".into(), "aborted".into()),
    };
    let is_error = finished.ending != Ending::Exited(0);
    let mut details = Object::new();
    let mut text = String::new();
    if is_error || !err.text.is_empty() {
        text = status;
        for (label, captured) in [(STDOUT_LABEL, out), (STDERR_LABEL, err)] {
            if !captured.text.is_empty() {
                text.extend(["\n", label, captured.text.strip_suffix('\n').unwrap_or(&captured.text)]);
            }
        }
        details.insert("exitCode".into(), finished.ending.exit_code().into());
        details.insert("outcome".into(), if is_error { outcome.into() } else { "".into() });
    } else {
        text += if out.text.is_empty() { "(no output)" } else { &out.text };
    }

    let mut notes: Vec<String> = [out.note("stdout"), err.note("stderr")].into_iter().flatten().collect();
    if finished.left_children {
        notes.push("A background process is still running. What it prints is dropped unless redirected.".into());
    }
    if let Some(path) = out.log_path().or(err.log_path()) {
        details.insert("fullOutputPath".into(), path.into());
    }
    let details = if details.is_empty() { Value::Null } else { details.into() };
    ToolOutput { is_error, details, ..ToolOutput::text(with_notes(text, &notes)) }
}

fn card(call: &Call) -> ToolCard {
    let mut card = call.card("Bash", call.text("command").to_owned());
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
            Some("aborted") => "aborted".into(),
            Some(status) if status.starts_with("timed out") => "timed out".into(),
            Some(status) if status.starts_with("exited with code ") => status.replace("exited with code", "exit"),
            _ => return card,
        };
        text.truncate(printed.len());
    }
    card
}
