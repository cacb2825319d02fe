//! The commands about models that need no session: `pim auth`, `--list-models` and `pim update --models`.

mod check;
mod list;
mod login;
mod sign_in;

use std::process::ExitCode;
use std::sync::Arc;

use anyhow::{Result, bail};
use clap::{Args, Subcommand};

use super::output::say;
use crate::config::Config;
use crate::extensions::providers::Providers;
use crate::headless::report;
use crate::llm::Relay;
use crate::llm::models::{Models, refresh_catalog};
use crate::protocol::Level;
use crate::render::amount::count;
pub use list::list;

#[derive(Args, Debug)]
pub struct AuthArgs {
    #[command(subcommand)]
    command: Option<AuthCommand>,
}

#[derive(Subcommand, Debug)]
enum AuthCommand {
    /// Sign in to a subscription, or save an API key or the address of a local server
    Login(login::LoginArgs),
    /// Remove a saved login; key variables and models.json stay
    Logout { provider: String },
    /// Print ready, not_ready or invalid, and exit with 0, 1 or 2
    Check(check::CheckArgs),
    /// Print a provider's API key
    PrintApiKey(check::Subject),
    /// Print the token of a subscription login
    PrintBearerToken(check::TokenArgs),
}

impl AuthCommand {
    fn provider(&self) -> Option<&str> {
        match self {
            Self::Login(args) => args.provider.as_deref(),
            Self::Logout { .. } => None,
            Self::Check(check::CheckArgs { subject, .. })
            | Self::PrintApiKey(subject)
            | Self::PrintBearerToken(check::TokenArgs { subject, .. }) => subject.provider.as_deref(),
        }
    }
}

async fn survey(providers: &Providers, config: &Config) {
    if let Err(error) = providers.survey(config).await {
        report(Level::Warning, &format!("{error:#}"));
    }
}

pub async fn auth(args: AuthArgs, config: Arc<Config>) -> Result<ExitCode> {
    let providers = Arc::new(Providers::default());
    let models = Models::new(config.clone()).with_relay(Some(providers.clone()));
    if args.command.as_ref().and_then(AuthCommand::provider).is_some_and(|provider| models.account(provider).is_err()) {
        survey(&providers, &config).await;
    }
    let outcome = match args.command {
        None => {
            let help = AuthArgs::augment_args(clap::Command::new("pim auth")).render_help();
            Ok(help.to_string().trim_end().to_owned())
        }
        Some(AuthCommand::Login(args)) => login::log_in(args, &models, &providers, &config).await,
        Some(AuthCommand::Logout { provider }) => models.account(&provider).and_then(|found| models.log_out(&found)),
        Some(AuthCommand::Check(args)) => return Ok(check::check(args, &models).await),
        Some(AuthCommand::PrintApiKey(subject)) => check::api_key(&subject, &models).await,
        Some(AuthCommand::PrintBearerToken(args)) => check::bearer_token(&args, &models).await,
    };
    say(&outcome?)
}

pub async fn update(config: &Config) -> Result<ExitCode> {
    let refreshed = refresh_catalog(config).await?;
    refreshed.warnings.iter().for_each(|warning| report(Level::Warning, warning));
    if !refreshed.failures.is_empty() {
        bail!("These providers keep the models they had: {}. Try again later.", refreshed.failures.join("; "));
    }
    match refreshed.newer {
        0 => say("The built-in models are up to date."),
        newer => say(&format!("Refreshed the models of {}.", count(newer, "provider"))),
    }
}
