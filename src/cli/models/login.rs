//! `pim auth login`: asks on the terminal, or reads the answers from a pipe, one to a line.

use std::io::{self, IsTerminal, Write};

use anyhow::{Context, Result, ensure};

use super::sign_in::{choose, sign_in};
use crate::config::Config;
use crate::extensions::providers::Providers;
use crate::extensions::providers::sign_in::Wish;
use crate::headless::report;
use crate::llm::models::{Account, KeyLogin, Models, Prompt};
use crate::os::input;
use crate::protocol::Level;
use crate::render::text::inert;

#[derive(clap::Args, Debug)]
pub struct LoginArgs {
    /// Asked for if left out
    pub provider: Option<String>,
    /// Save an API key, where there is also a subscription
    #[arg(long)]
    api_key: bool,
    /// Sign in to the subscription, where there are also keys
    #[arg(long, conflicts_with = "api_key")]
    subscription: bool,
    /// Sign in, and print the page's address without opening it
    #[arg(long, conflicts_with = "api_key")]
    no_browser: bool,
}

impl LoginArgs {
    /// A script that does not say is taken to be piping in a key.
    fn is_for_subscription(&self, account: &Account, on_terminal: bool) -> Result<bool> {
        let is_asked_for = self.subscription || self.no_browser;
        let Some(label) = account.subscription.as_ref().filter(|_| !self.api_key) else {
            ensure!(
                !is_asked_for,
                "{} has no subscription to sign in to. Leave out the flag to save a key.",
                account.name
            );
            return Ok(false);
        };
        Ok(is_asked_for
            || account.key_login == KeyLogin::None
            || on_terminal && choose(&account.name, &["Use an API key", label])? == 1)
    }
}

pub async fn log_in(args: LoginArgs, models: &Models, providers: &Providers, config: &Config) -> Result<String> {
    let on_terminal = io::stdin().is_terminal();
    let provider = match args.provider.clone() {
        Some(provider) => provider,
        None => {
            ensure!(on_terminal, "Name the provider, as in: pim auth login anthropic");
            read_line("Provider, such as anthropic, openai, google or openrouter: ")?
        }
    };
    let account = models.account(provider.trim())?;
    let is_subscription = args.is_for_subscription(&account, on_terminal)?;
    if is_subscription || account.key_login == KeyLogin::Guided {
        let wish = Wish { provider: account.id, is_subscription, uses_browser: !args.no_browser };
        return sign_in(&wish, &account.name, providers, config).await;
    }
    let mut form = models.login_form(account)?;
    if let Some(caution) = form.caution() {
        // A script cannot change its mind, so it has to say that it means this.
        ensure!(on_terminal || args.api_key, "{caution} Add --api-key to go ahead.");
        report(Level::Warning, caution);
    }
    while let Some(prompt) = form.prompt() {
        let answer = if on_terminal { ask(&form.account.name, prompt)? } else { read_line("")? };
        form.answer(&answer, models)?;
    }
    models.log_in(&form).await
}

fn ask(provider: &str, prompt: &Prompt) -> Result<String> {
    let default = prompt.default.as_ref().filter(|default| !default.is_empty());
    let question = format!("{provider} {}{}: ", prompt.label, default.map_or(String::new(), |it| format!(" ({it})")));
    if prompt.is_secret() {
        return rpassword::prompt_password(inert(&question)).context("Login cancelled");
    }
    read_line(&question)
}

pub(super) fn read_line(question: &str) -> Result<String> {
    write!(io::stderr(), "{}", inert(question))?;
    input::read_answer().context("Cannot read the answer")
}
