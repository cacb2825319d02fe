//! `pim view`: prints Markdown, a diagram or an image without the full screen.

use std::path::PathBuf;
use std::process::ExitCode;

use crate::config::Config;

#[derive(Debug, clap::Args)]
pub struct ViewArgs {
    file: PathBuf,
}

pub fn run(args: ViewArgs, config: &Config) -> anyhow::Result<ExitCode> {
    print!("{}", crate::render::text::inert(&std::fs::read_to_string(config.resolve(args.file))?));
    Ok(ExitCode::SUCCESS)
}
