//! `pim auth check`, `print-api-key` and `print-bearer-token`, with the output that scripts expect of Pi.

use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use serde_json::json;

use crate::cli::output::{is_closed_pipe, say};
use crate::headless::report;
use crate::llm::models::{Account, LoginKind, Models};
use crate::protocol::Level;

const NO_SUBJECT: &str = "Say whose key you mean, with --provider <provider> or --model <model>.";

#[derive(clap::Args, Debug)]
pub struct Subject {
    #[arg(long)]
    pub provider: Option<String>,
    /// Stands for its provider
    #[arg(long)]
    model: Option<String>,
}

#[derive(clap::Args, Debug)]
pub struct CheckArgs {
    #[command(flatten)]
    pub subject: Subject,
    /// Print the result as JSON
    #[arg(long)]
    json: bool,
    /// Print the key or token too
    #[arg(long)]
    credentials: bool,
    /// Do not run a key command, or renew a login
    #[arg(long)]
    no_refresh: bool,
}

#[derive(clap::Args, Debug)]
pub struct TokenArgs {
    #[command(flatten)]
    pub subject: Subject,
    /// How long the token must stay valid
    #[arg(long, value_name = "DURATION", default_value = "30m", value_parser = milliseconds)]
    min_expiry: i64,
}

fn milliseconds(written: &str) -> Result<i64> {
    let duration = written.to_lowercase().parse::<jiff::SignedDuration>().ok().filter(|time| !time.is_negative());
    Ok(duration.context("use a duration such as 30m or 1h")?.as_millis().try_into()?)
}

impl Subject {
    fn given(&self) -> [Option<&str>; 2] {
        [&self.provider, &self.model].map(|text| text.as_deref().map(str::trim).filter(|text| !text.is_empty()))
    }

    async fn account(&self, models: &Models) -> Result<Account> {
        match self.given() {
            [provider, Some(model)] => models.account(&models.resolve(provider, model).await?.model.provider),
            [provider, None] => models.account(provider.context(NO_SUBJECT)?),
        }
    }
}

#[derive(Clone, Copy)]
enum Status {
    Ready = 0,
    NotReady = 1,
    Invalid = 2,
}

pub async fn check(args: CheckArgs, models: &Models) -> ExitCode {
    let [provider, model] = args.subject.given();
    let Some(named) = provider.or(model) else {
        report(Level::Error, NO_SUBJECT);
        return ExitCode::from(Status::Invalid as u8);
    };
    let account = args.subject.account(models).await;
    let id = account.as_ref().map_or(named, |account| &account.id).to_owned();
    let verdict = match account {
        Ok(account) => judge(&account, &args, models).await.map(|secret| (account, secret)),
        Err(error) if model.is_some() || models.is_broken(named) => Err((Status::Invalid, "invalid_state", error)),
        Err(error) => Err((Status::NotReady, "provider_not_found", error)),
    };
    let word = |status| ["ready", "not_ready", "invalid"][status as usize];
    let (status, result) = match verdict {
        Ok((account, secret)) => {
            let kind = if account.saved == Some(LoginKind::Oauth) { "oauth" } else { "api_key" };
            let mut result = json!({ "status": word(Status::Ready), "provider": id, "authType": kind });
            if let Some(secret) = secret.filter(|_| args.credentials) {
                result["credentials"] = secret.into();
            }
            (Status::Ready, result)
        }
        Err((status, reason, error)) => {
            report(Level::Error, &format!("{error:#}"));
            (status, json!({ "status": word(status), "provider": id, "reason": reason }))
        }
    };
    let plain = result["credentials"].as_str().unwrap_or(word(status));
    match say(&if args.json { result.to_string() } else { plain.to_owned() }) {
        Err(error) if !is_closed_pipe(&error) => ExitCode::from(Status::Invalid as u8),
        _ => ExitCode::from(status as u8),
    }
}

/// The key, if it was looked up, or a status with Pi's name for the reason and our own explanation.
async fn judge(
    account: &Account,
    args: &CheckArgs,
    models: &Models,
) -> Result<Option<String>, (Status, &'static str, anyhow::Error)> {
    let invalid = |error| (Status::Invalid, "invalid_state", error);
    models.require_credentials(&account.id).map_err(|error| match models.is_broken(&account.id) {
        true => invalid(error),
        false => (Status::NotReady, "credentials_not_configured", error),
    })?;
    if args.no_refresh && !args.credentials {
        return Ok(None);
    }
    let secret =
        if args.no_refresh { models.saved_secret(&account.id).await } else { models.secret(&account.id).await };
    let secret = secret.map_err(invalid)?;
    if args.credentials && secret.is_none() {
        return Err((Status::NotReady, "credential_not_available", anyhow::anyhow!("{} has no key.", account.id)));
    }
    Ok(secret)
}

pub async fn api_key(subject: &Subject, models: &Models) -> Result<String> {
    let Account { id, saved, .. } = subject.account(models).await?;
    ensure!(saved != Some(LoginKind::Oauth), "{id} has a subscription login, not an API key. Use print-bearer-token.");
    models.secret(&id).await?.with_context(|| format!("{id} has no key."))
}

pub async fn bearer_token(args: &TokenArgs, models: &Models) -> Result<String> {
    let Account { id, expires, .. } = args.subject.account(models).await?;
    ensure!(expires.is_some(), "{id} has no subscription login. Use print-api-key for a key.");
    models.renew(&id, args.min_expiry).await?;
    models.secret(&id).await?.with_context(|| format!("The {id} login has no token. Run `pim auth login {id}`."))
}
