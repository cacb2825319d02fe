//! What a command prints.

use std::io::{self, Write};
use std::process::ExitCode;

use anyhow::Result;

use crate::render::text::inert;

/// Prints a line that cannot steer the terminal, and gives the code of success.
pub fn say(text: &str) -> Result<ExitCode> {
    writeln!(io::stdout(), "{}", inert(text))?;
    Ok(ExitCode::SUCCESS)
}

/// Whoever read our output has seen enough, which is no failure.
pub fn is_closed_pipe(error: &anyhow::Error) -> bool {
    error.downcast_ref::<io::Error>().is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe)
}
