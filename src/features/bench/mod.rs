//! `/bench` and `pim bench`: measuring the agent on graded tasks, and letting another agent improve its instructions.
//!
//! A `job` is a process of its own. It does a `run` of the `tasks`, or several to `evolve` the `harness`. Each task
//! goes to an `agent`, a sandboxed pim that leaves a `trace`, and then to its `grader`. The `record` is what people see.

mod agent;
mod command;
mod evolve;
mod folders;
mod grader;
mod harness;
pub mod job;
mod record;
mod run;
mod tasks;
mod trace;

use anyhow::{Context, Result};
use async_trait::async_trait;

pub use self::command::{Order, Place, Query, Request};
pub use self::tasks::MOST_SECONDS;
use crate::config::Config;
use crate::engine::{Availability, Feature, Host};
use crate::protocol::{Level, SlashCommand};

const NAME: &str = "bench";
const CHILD_VARIABLE: &str = "PI_BENCH_CHILD";

pub struct Bench {
    /// Reads the words after `/bench`, which are those of `pim bench`.
    pub read: fn(Vec<String>, &Config) -> Result<Request>,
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
        let mut order = match (self.read)(words, &host.config())? {
            Request::Ask(query) => return query.answer(host.config()).await.map(Some),
            Request::Start(order) => order,
        };
        let state = host.state();
        let own = state.model.map(|model| format!("{}:{}", model.key(), state.thinking_level));
        order.model = order.model.or(own);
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
