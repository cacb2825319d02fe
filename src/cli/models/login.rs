//! `pim auth login`: asks on the terminal, or reads the answers from a pipe, one to a line.

use std::io::{self, BufRead, IsTerminal, Read, Write};

use anyhow::{Context, Result, ensure};

use crate::headless::report;
use crate::llm::models::{Models, Prompt};
use crate::protocol::Level;
use crate::render::text::inert;

/// More than any answer may be, so that an endless pipe is refused rather than read.
const MOST_BYTES: u64 = 1 << 20;

#[derive(clap::Args, Debug)]
pub struct LoginArgs {
    /// Asked for if left out
    provider: Option<String>,
    /// Save an API key, which is what pim does anyway
    #[arg(long)]
    api_key: bool,
    /// Pi's flag for signing in to a subscription, which only Pi can do
    #[arg(long, conflicts_with = "api_key", hide = true)]
    no_browser: bool,
}

pub async fn log_in(args: LoginArgs, models: &Models) -> Result<String> {
    ensure!(!args.no_browser, "pim cannot sign in to a subscription. Run this with pi; pim uses Pi's login.");
    let on_terminal = io::stdin().is_terminal();
    let provider = match args.provider {
        Some(provider) => provider,
        None => {
            ensure!(on_terminal, "Name the provider, as in: pim auth login anthropic");
            read_line("Provider, such as anthropic, openai, google or openrouter: ")?
        }
    };
    let mut form = models.login_form(models.account(provider.trim())?)?;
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

fn read_line(question: &str) -> Result<String> {
    write!(io::stderr(), "{}", inert(question))?;
    let mut line = Vec::new();
    io::stdin().lock().take(MOST_BYTES).read_until(b'\n', &mut line)?;
    Ok(encoding_rs::UTF_8.decode(&line).0.into_owned())
}
