//! `pim memory`: the `/memory-` commands, for scripts and timers.

use std::io::{self, Write};
use std::process::ExitCode;

use anyhow::Result;

use crate::config::Config;
use crate::features::memory::commands;
use crate::render::text;

pub async fn run(words: &[String], config: &Config) -> Result<ExitCode> {
    let report = match words.split_first() {
        Some((name, arguments)) => commands::run(name, &arguments.join(" "), config).await?,
        None => commands::list("pim memory "),
    };
    for line in report.lines() {
        writeln!(io::stdout(), "{}", text::inert(line).trim_end())?;
    }
    Ok(ExitCode::SUCCESS)
}
