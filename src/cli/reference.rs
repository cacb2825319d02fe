//! Shell completions and the man page, made from the same description as `--help`.

use std::io::{self, Write};
use std::process::ExitCode;

use anyhow::Result;
use clap::CommandFactory;
use clap_complete::Shell;

use super::args::Args;

pub fn completions(shell: Shell) -> Result<ExitCode> {
    // The generator panics on a closed pipe.
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Args::command(), "pim", &mut script);
    io::stdout().write_all(&script)?;
    Ok(ExitCode::SUCCESS)
}

pub fn man_page() -> Result<ExitCode> {
    clap_mangen::Man::new(Args::command()).render(&mut io::stdout())?;
    Ok(ExitCode::SUCCESS)
}
