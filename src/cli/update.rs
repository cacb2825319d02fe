//! `pim update`: pim itself, its packages or the model catalogue.

use std::io::{self, Write};
use std::process::ExitCode;

use anyhow::Result;
use tokio_util::sync::CancellationToken;

use super::models;
use super::output::say;
use super::packages::{self, Approval};
use crate::config::Config;
use crate::headless::report;
use crate::protocol::Level;
use crate::serve::service::Service;
use crate::serve::update::{self, Outcome};

#[derive(clap::Args, Debug)]
pub struct UpdateArgs {
    /// Update this package instead of pim
    #[arg(group = "target")]
    source: Option<String>,
    #[arg(long, group = "target", hide = true)]
    extension: Option<String>,
    /// Update every package instead
    #[arg(long, group = "target")]
    extensions: bool,
    /// Download the newest model lists instead
    #[arg(long, group = "target")]
    models: bool,
    /// Update every package, and then pim
    #[arg(long, group = "target")]
    all: bool,
    #[command(flatten)]
    approval: Approval,
}

pub async fn run(args: UpdateArgs, config: &Config) -> Result<ExitCode> {
    let source = args.source.or(args.extension);
    if args.models {
        return models::update(config).await;
    } else if args.extensions || args.all || source.is_some() {
        let outcome = packages::update(source.as_deref(), &args.approval, config).await?;
        if !args.all || outcome != ExitCode::SUCCESS {
            return Ok(outcome);
        }
    }
    update_pim(config).await
}

async fn update_pim(config: &Config) -> Result<ExitCode> {
    let mut show = |output: &[u8]| _ = io::stderr().write_all(output);
    let outcome = update::run(config, &CancellationToken::new(), &mut show).await?;
    say(&outcome.to_string())?;
    if let (Outcome::Installed { .. }, Ok(service)) = (outcome, Service::find(config)) {
        match service.ask_to_restart().await {
            Ok(true) => return say("The service restarts as soon as no turn is running."),
            Ok(false) => {}
            Err(error) => report(Level::Warning, &format!("The service was not restarted: {error:#}")),
        }
    }
    Ok(ExitCode::SUCCESS)
}
