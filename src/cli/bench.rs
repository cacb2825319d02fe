//! `pim bench`, and the words that `/bench` shares with it.

use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;

use anyhow::{Result, bail};
use clap::{Args, Parser, Subcommand, value_parser};
use tokio_util::sync::CancellationToken;

use super::signals;
use crate::config::Config;
use crate::features::bench::{MOST_SECONDS, Order, Place, Query, Request, job};
use crate::headless::report;
use crate::protocol::{Level, Sandbox};
use crate::render::markdown::fenced;
use crate::tui::Printer;

#[derive(Args, Debug)]
pub struct BenchArgs {
    #[command(subcommand)]
    verb: Option<Verb>,
}

#[derive(Debug, Subcommand)]
enum Verb {
    /// Show the job that is running, or the last one
    Status,
    /// List the tasks
    Tasks {
        /// The tasks in this folder, instead of pim's and your own
        #[arg(long, value_name = "DIR")]
        from: Option<PathBuf>,
    },
    /// Run tasks and grade them
    Run {
        /// All of them, if none is named
        #[arg(value_name = "TASK")]
        names: Vec<String>,
        #[command(flatten)]
        options: JobOptions,
    },
    /// Let an agent change the instructions, and keep each change that raises the score
    Evolve {
        #[arg(default_value_t = 5, value_parser = value_parser!(u32).range(1..=100))]
        rounds: u32,
        /// Only this task; may be repeated
        #[arg(long = "task", value_name = "TASK")]
        names: Vec<String>,
        /// The model that proposes changes, if not the one that is measured
        #[arg(long, value_name = "PATTERN")]
        evolver: Option<String>,
        #[command(flatten)]
        options: JobOptions,
    },
    /// End the job that is running, with all that it started
    Stop,
    /// What a detached job's own process is told.
    #[command(hide = true)]
    Job { order: String },
}

#[derive(Args, Debug)]
struct JobOptions {
    /// The model to measure, as in openai/gpt-5:high
    #[arg(long, value_name = "PATTERN")]
    model: Option<String>,
    /// The tasks in this folder, instead of pim's and your own
    #[arg(long, value_name = "DIR")]
    from: Option<PathBuf>,
    /// The time for each task, instead of its own
    #[arg(long, value_name = "SECONDS", value_parser = value_parser!(u64).range(1..=MOST_SECONDS))]
    timeout: Option<u64>,
    /// How long the model may take to begin its first reply
    #[arg(long, value_name = "SECONDS", default_value_t = 300, value_parser = value_parser!(u64).range(1..=MOST_SECONDS))]
    prompt_timeout: u64,
    /// Leave the job running in the background
    #[arg(long)]
    detach: bool,
}

#[derive(Parser)]
#[command(name = "/bench", bin_name = "/bench", no_binary_name = true)]
struct Line {
    #[command(flatten)]
    args: BenchArgs,
}

pub fn read_line(words: Vec<String>, config: &Config) -> Result<Request> {
    match Line::try_parse_from(words) {
        Ok(line) => line.args.request(config),
        Err(error) if error.use_stderr() => bail!("{}", error.to_string().trim_start_matches("error: ").trim_end()),
        Err(help) => Ok(Request::Ask(Query::Help(fenced("", help.to_string().trim_end())))),
    }
}

impl BenchArgs {
    fn request(self, config: &Config) -> Result<Request> {
        config.require_restraints()?;
        let sandbox = config.options.sandbox.unwrap_or(config.settings.sandbox.max(Sandbox::On));
        let start = |names, rounds, evolver, JobOptions { model, from, timeout, prompt_timeout, detach }| {
            let place = if detach { Place::Background } else { Place::Foreground };
            Request::Start(Order { names, from, model, rounds, evolver, timeout, prompt_timeout, sandbox, place })
        };
        Ok(match self.verb.unwrap_or(Verb::Status) {
            Verb::Status => Request::Ask(Query::Status),
            Verb::Stop => Request::Ask(Query::Stop),
            Verb::Tasks { from } => Request::Ask(Query::Tasks { from }),
            Verb::Run { names, options } => start(names, 0, None, options),
            Verb::Evolve { rounds, names, evolver, options } => start(names, rounds, evolver, options),
            Verb::Job { order } => Request::Start(Order { place: Place::Detached, ..serde_json::from_str(&order)? }),
        })
    }
}

pub async fn run(args: BenchArgs, config: &Arc<Config>) -> Result<ExitCode> {
    let show = |text: &str| Printer::new(config).markdown(text).map(|_| ExitCode::SUCCESS);
    let order = match args.request(config)? {
        Request::Ask(query) => return show(&query.answer(config.clone()).await?),
        Request::Start(order) if order.place == Place::Background => {
            job::Detached::start(&order, config).await?;
            return show("The job has started. `pim bench` shows it, and `pim bench stop` ends it.");
        }
        Request::Start(order) => order,
    };
    let (cancel, mut endings) = (CancellationToken::new(), signals::endings()?);
    let stop = cancel.clone();
    tokio::spawn(async move {
        endings.recv().await;
        stop.cancel();
    });
    let tell: fn(&str) = match order.place {
        // Whoever started it may have left.
        Place::Detached => |step| _ = writeln!(io::stdout(), "{step}"),
        _ => |step| report(Level::Info, step),
    };
    let outcome = job::work(&order, config, cancel, tell).await?;
    if order.place == Place::Foreground {
        show(&outcome.report)?;
    }
    Ok(if outcome.is_finished { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
