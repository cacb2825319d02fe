//! `/bench` and `pim bench`: measuring the agent on graded tasks, and letting another agent improve its instructions.
//!
//! A `job` is a process of its own. It does a `run` of the `tasks`, or several to `evolve` the `harness`. Each task
//! goes to an `agent`, a sandboxed pim that leaves a `trace`, and then to its `grader`. The `record` is what people see.

mod agent;
mod command;
mod evolve;
mod grader;
mod harness;
pub mod job;
mod record;
mod run;
mod tasks;
mod trace;

use anyhow::{Context, Result, anyhow};
use async_trait::async_trait;
use clap::Parser;

pub use self::command::{Action, Order, Request};
use crate::config::Config;
use crate::engine::{Availability, Feature, Host};
use crate::protocol::{Level, SlashCommand};

const NAME: &str = "bench";
const CHILD_VARIABLE: &str = "PI_BENCH_CHILD";

pub struct Bench;

#[derive(Parser)]
#[command(name = "/bench", bin_name = "/bench", no_binary_name = true)]
struct Line {
    #[command(flatten)]
    request: Request,
}

#[async_trait]
impl Feature for Bench {
    fn name(&self) -> &str {
        NAME
    }

    fn summary(&self) -> &str {
        "Measure the agent on graded tasks"
    }

    fn availability(&self, config: &Config) -> Availability {
        if config.env.is_on(CHILD_VARIABLE) { Availability::Off } else { Availability::On }
    }

    fn commands(&self) -> Vec<SlashCommand> {
        vec![SlashCommand::new(NAME, "[tasks|run|evolve|stop]", "Measure the agent on graded tasks")]
    }

    async fn run_command(&self, _: &str, arguments: &str, host: &Host) -> Result<Option<String>> {
        let words = shlex::split(arguments).context("A quote is not closed.")?;
        let request = match Line::try_parse_from(words) {
            Ok(line) => line.request,
            Err(error) if error.use_stderr() => {
                return Err(anyhow!("{}", error.to_string().trim_start_matches("error: ").trim_end()));
            }
            Err(help) => return Ok(Some(crate::render::markdown::fenced("", help.to_string().trim_end()))),
        };
        let mut order = match request.settle(&host.config()).await? {
            Action::Show(text) => return Ok(Some(text)),
            Action::Start(order) => order,
        };
        let state = host.state();
        let own = state.model.map(|model| format!("{}/{}:{}", model.provider, model.id, state.thinking_level));
        order.options.model = order.options.model.or(own);
        let job = job::Detached::start(&order, &host.config()).await?;
        host.spawn(follow(job, host.clone()));
        Ok(Some("The job has started, and goes on if you leave. `/bench` shows it, and `/bench stop` ends it.".into()))
    }
}

async fn follow(mut job: job::Detached, host: Host) {
    let progress = async {
        loop {
            host.set_status(NAME, Some(format!("bench: {}", job.step)));
            if !job.advance().await {
                break;
            }
        }
    };
    if host.closing().run_until_cancelled(progress).await.is_some() {
        host.set_status(NAME, None);
        host.notify(Level::Info, job::status(&host.config()).unwrap_or_else(|error| format!("{error:#}")));
    }
}
