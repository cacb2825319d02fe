//! A sign-in that the provider leads, on a terminal or a pipe.

use std::io::{self, IsTerminal, Write};
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use async_trait::async_trait;

use super::login::read_line;
use crate::cli::packages::library;
use crate::config::Config;
use crate::extensions::providers::Providers;
use crate::extensions::providers::sign_in::{Kind, News, Person, Step, Wish};
use crate::render::text::inert;

pub async fn sign_in(wish: &Wish, name: &str, providers: &Providers, config: &Config) -> Result<String> {
    library(config).await?;
    ensure!(providers.sign_in(wish, config, Arc::new(Typist)).await?, "Login cancelled.");
    Ok(format!("Signed in to {name}."))
}

/// The index of the one that the user picks. An empty line picks the first.
pub fn choose(question: &str, labels: &[&str]) -> Result<usize> {
    let rows: String = labels.iter().zip(1..).map(|(label, number)| format!("  {number}. {label}\n")).collect();
    let line = read_line(&format!("{question}\n{rows}Number (1): "))?;
    ensure!(!line.is_empty(), "Login cancelled.");
    let number = if line.trim().is_empty() { Some(1) } else { line.trim().parse().ok() };
    let number = number.filter(|number| (1..=labels.len()).contains(number));
    Ok(number.with_context(|| format!("Type a number from 1 to {}.", labels.len()))? - 1)
}

struct Typist;

#[async_trait]
impl Person for Typist {
    fn tell(&self, News { text, url, .. }: &News) {
        let page = url.as_ref().map_or(String::new(), |url| format!("\n  {url}"));
        _ = writeln!(io::stderr(), "{}{page}", inert(text));
    }

    async fn ask(&self, step: Step) -> Option<String> {
        let kind = step.r#type;
        let answer = tokio::task::spawn_blocking(move || read(&step)).await.ok()?;
        match answer {
            // The browser may still finish it.
            Ok(None) if matches!(kind, Kind::Wait | Kind::ManualCode) => std::future::pending().await,
            answer => answer.inspect_err(|error| _ = writeln!(io::stderr(), "{error:#}")).ok()?,
        }
    }
}

fn read(Step { r#type, message, placeholder, options }: &Step) -> Result<Option<String>> {
    let example = if placeholder.is_empty() { String::new() } else { format!(" ({placeholder})") };
    let question = format!("{}{example}: ", message.trim_end_matches(':'));
    Ok(match r#type {
        Kind::Wait => None,
        Kind::Select => {
            let labels = Vec::from_iter(options.iter().map(|method| method.label.as_str()));
            Some(options[choose(message, &labels)?].id.clone())
        }
        Kind::Secret if io::stdin().is_terminal() => Some(rpassword::prompt_password(inert(&question))?),
        _ => Some(read_line(&question)?).filter(|line| !line.is_empty()).map(|line| line.trim().to_owned()),
    })
}
