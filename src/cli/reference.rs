//! What goes with the binary: its licences, and completions and a man page made from the same description as `--help`.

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

pub fn licences() -> Result<ExitCode> {
    let mut out = io::stdout().lock();
    for text in [
        include_str!("../../LICENSE"),
        include_str!("../../LICENSE-THIRD-PARTY"),
        include_str!("../../LICENSE-LIBRARIES"),
    ] {
        writeln!(out, "{text}")?;
    }
    for grammar in two_face::acknowledgement::listing().for_syntaxes() {
        writeln!(out, "{}\n\n{}\n", grammar.rel_path.display(), grammar.text)?;
    }
    Ok(ExitCode::SUCCESS)
}
