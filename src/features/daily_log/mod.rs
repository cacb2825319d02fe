//! `daily_log`: adds a timed line to today's note in the user's own folder of daily notes.

mod note;

use std::fs;
use std::io::ErrorKind;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use serde_json::Value;

use self::note::Section;
use crate::config::{Config, read_text};
use crate::engine::{Availability, Feature, Tool, ToolContext};
use crate::os::lock::FileLock;
use crate::os::process::{self, Ending, Observer, Options, Program, Stream};
use crate::os::{files, input};
use crate::protocol::ToolOutput;
use crate::tools::arguments::{Kind, Param, Signature};
use crate::tools::{CoreTool, Offer, Run};

const DIR: &str = "DAILY_LOG_DIR";
const SECTION: &str = "DAILY_LOG_SECTION";
const CREATE_CMD: &str = "DAILY_LOG_CREATE_CMD";
const TEMPLATE: &str = "DAILY_LOG_TEMPLATE";

const SUMMARY: &str = "Let the agent add entries to your daily note";
const COMMAND_TIME: Duration = Duration::from_secs(10);
const MOST_COMPLAINT_BYTES: usize = 500;

const TOOL: CoreTool = CoreTool {
    name: "daily_log",
    summary: SUMMARY,
    description: "Add an entry to the user's daily note. The date and time are added for you.",
    signature: Signature::new(&[Param::required("entry", Kind::Text).about("Markdown, with no bullet")]),
    offer: Offer::Deferred,
    run: Run::Waits(|arguments, context| Box::pin(run(arguments, context))),
    card: |call| call.card("Daily log", call.text("entry").to_owned()),
};

pub struct DailyLog;

impl Feature for DailyLog {
    fn name(&self) -> &str {
        "daily-log"
    }

    fn summary(&self) -> &str {
        SUMMARY
    }

    /// It writes outside the project, so only those who have set it up get it unasked.
    fn availability(&self, config: &Config) -> Availability {
        let is_set_up = [DIR, SECTION, CREATE_CMD, TEMPLATE].iter().any(|name| config.env.get(name).is_some());
        if is_set_up { Availability::On } else { Availability::Off }
    }

    fn tools(&self) -> Vec<Arc<dyn Tool>> {
        vec![Arc::new(TOOL)]
    }
}

async fn run(arguments: Value, context: &ToolContext) -> Result<ToolOutput> {
    let entry = arguments["entry"].as_str().map(str::trim).filter(|entry| !entry.is_empty());
    let entry = entry.context("Give the text to add as `entry`.")?;
    let (config, now) = (&context.config, jiff::ZonedDateTime::now());
    let date = now.date().to_string();
    let item = note::item(&format!("{date} {:02}:{:02}", now.hour(), now.minute()), entry);
    let section = Section::new(config.env.get(SECTION).unwrap_or("## Journal"));
    let folder = config.resolve(config.env.get(DIR).unwrap_or("~/daily-notes"));
    fs::create_dir_all(&folder).with_context(|| format!("Cannot create {}. Check {DIR}", folder.display()))?;
    let path = folder.join(format!("{date}.md"));

    let mut problems = Vec::new();
    if let Some(command) = config.env.get(CREATE_CMD).filter(|_| !path.exists()) {
        problems.extend(create(command, &date, context).await.context(format!("{CREATE_CMD} failed")).err());
    }
    ensure!(!context.cancel.is_cancelled(), "Aborted. Nothing was added.");
    let template = config.env.get(TEMPLATE).filter(|_| !path.exists()).map(|name| read_template(name, config));
    let start = match template.transpose().map_err(|problem| problems.push(problem)) {
        Ok(Some(template)) => template.replace("{{date}}", &date),
        _ => format!("# {date}\n"),
    };

    let report = format!("Added to {}:\n{item}", path.display());
    let write =
        move || add(&item, &section, &path, start).with_context(|| format!("Nothing was added to {}", path.display()));
    tokio::task::spawn_blocking(write).await??;
    let problems: String = problems.iter().map(|problem| format!("{problem:#}\n")).collect();
    Ok(match problems.is_empty() {
        true => ToolOutput::text(report),
        false => ToolOutput::error(format!("{problems}The entry is saved all the same; do not repeat it.\n{report}")),
    })
}

/// The start of what the command printed.
#[derive(Default)]
struct Complaint(Vec<u8>);

impl Observer for Complaint {
    fn receive(&mut self, _: Stream, bytes: &[u8]) {
        self.0.extend(bytes.iter().take(MOST_COMPLAINT_BYTES - self.0.len()));
    }

    fn report(&mut self) {}
}

async fn create(command: &str, date: &str, context: &ToolContext) -> Result<()> {
    let (mut env, mut complaint) = (context.env.clone(), Complaint::default());
    env.set("DATE", date);
    let program = Program { path: Path::new("/bin/sh"), args: &["-c", command], cwd: &context.config.cwd, env: &env };
    let options = Options { timeout: Some(COMMAND_TIME), merge_streams: true };
    match process::run(&program, options, &context.cancel, &mut complaint).await?.ending {
        Ending::TimedOut => bail!("it was stopped after {} seconds.", COMMAND_TIME.as_secs()),
        ending => match ending.exit_code() {
            Some(0) | None => Ok(()),
            Some(code) => bail!("exit {code}. {}", String::from_utf8_lossy(&complaint.0).trim()),
        },
    }
}

fn read_template(name: &str, config: &Config) -> Result<String> {
    let path = config.resolve(name);
    let text = read_text(&path).map_err(Into::into).and_then(|text| text.context("there is no such file"));
    text.with_context(|| format!("{TEMPLATE} {} cannot be used", path.display()))
}

/// A note that is not there yet begins as `start`.
fn add(item: &str, section: &Section, path: &Path, start: String) -> Result<()> {
    let _lock = FileLock::acquire(path)?;
    let text = match input::read_file(path, input::MOST_TEXT_BYTES) {
        Err(error) if error.kind() == ErrorKind::NotFound => start,
        bytes => {
            let text = String::from_utf8(bytes?).ok().filter(|text| !text.contains('\0'));
            text.context("it is not UTF-8. Save it as UTF-8 first.")?
        }
    };
    Ok(files::write_atomic(path, section.add(item, &text).as_bytes(), files::ORDINARY)?)
}
