//! `pim install`, `remove`, `list`, `config` and `update --extensions`. Pi's own package manager does the work, so
//! both programs always see the same set.

use std::io::{self, IsTerminal, Write};
use std::process::ExitCode;

use anyhow::{Context, Result};
use clap::{Args, Subcommand};

use crate::config::{Config, Options, Trust};
use crate::extensions::process::{self, Library};
use crate::os::input;
use crate::protocol::{Answer, Question};

#[derive(Debug, Subcommand)]
pub enum PackageCommand {
    /// Install a Pi package from npm, git or a folder
    Install(Change),
    /// Remove a Pi package
    #[command(alias = "uninstall")]
    Remove(Change),
    /// List the Pi packages
    List(Approval),
    /// Choose which extensions, skills, prompts and themes load
    Config(Place),
}

#[derive(Args, Debug)]
pub struct Change {
    /// npm:NAME[@VERSION], git:HOST/PATH[@REF], a repository's URL, or a path
    source: String,
    #[command(flatten)]
    place: Place,
}

#[derive(Args, Debug)]
pub struct Place {
    /// In this project's .pi/settings.json, not your own
    #[arg(short, long)]
    local: bool,
    #[command(flatten)]
    approval: Approval,
}

#[derive(Args, Debug)]
pub struct Approval {
    /// Trust this project's own configuration for this command
    #[arg(short, long, overrides_with = "no_approve")]
    approve: bool,
    /// Ignore this project's own configuration
    #[arg(long)]
    no_approve: bool,
}

pub async fn run(command: PackageCommand, config: &Config) -> Result<ExitCode> {
    let (mut words, place) = match &command {
        PackageCommand::Install(change) => (vec!["install", &change.source], &change.place),
        PackageCommand::Remove(change) => (vec!["remove", &change.source], &change.place),
        PackageCommand::List(approval) => return with_pi(&["list"], approval, config).await,
        PackageCommand::Config(place) => {
            let has_terminal = io::stdin().is_terminal() && io::stdout().is_terminal();
            anyhow::ensure!(has_terminal, "pim config needs a terminal. In a script, edit settings.json.");
            (vec!["config"], place)
        }
    };
    words.extend(place.local.then_some("--local"));
    with_pi(&words, &place.approval, config).await
}

/// Every package, unless one `source` is named.
pub async fn update(source: Option<&str>, approval: &Approval, config: &Config) -> Result<ExitCode> {
    // Named in any other way, "pi" and "self" would update Pi itself.
    let words = source.map_or(vec!["update", "--extensions"], |source| vec!["update", "--extension", source]);
    with_pi(&words, approval, config).await
}

async fn with_pi(words: &[&str], approval: &Approval, config: &Config) -> Result<ExitCode> {
    let approve = (approval.approve || approval.no_approve).then_some(approval.approve);
    let config = Config::load(config.cwd.clone(), config.env.clone(), Options { approve, ..config.options.clone() });
    // Left to decide this itself, Pi would run extensions to ask them.
    let is_trusted = approve.unwrap_or(matches!(config.trust, Trust::Trusted | Trust::NotNeeded));
    let mut command = process::pi_command(&library(&config).await?, &config)?;
    command.args(words).arg(if is_trusted { "--approve" } else { "--no-approve" });
    let status = command.status().await.context("Cannot start Pi's package manager")?;
    Ok(if status.success() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

/// Pi's library. On a terminal, it offers to install one that is missing.
pub async fn library(config: &Config) -> Result<Library> {
    let ask = |Question { title, detail, .. }| async move {
        let read = || write!(io::stderr(), "{detail}\n{title} [y/N] ").and_then(|()| input::read_answer());
        let agrees = io::stdin().is_terminal() && read().is_ok_and(|line| is_yes(&line));
        if agrees { Answer::Yes } else { Answer::NO }
    };
    Library::find_or_offer(config, false, ask).await
}

/// "you sure?" is no consent.
fn is_yes(line: &str) -> bool {
    ["y", "yes"].iter().any(|yes| line.trim().eq_ignore_ascii_case(yes))
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_the_word_itself_agrees() {
        let lines = ["y\n", " Yes ", "you sure?", "yes, but later", ""];
        assert_eq!(lines.map(super::is_yes), [true, true, false, false, false]);
    }
}
