//! `pim telegram`.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;

use crate::config::Config;
use crate::serve::telegram::{self, Flags};

#[derive(Debug, clap::Subcommand)]
pub enum TelegramCommand {
    /// Check a bot's token, and pair a chat with a one-time code
    Setup {
        /// The token, instead of being asked for it
        #[arg(long)]
        token: Option<String>,
        /// Keep the bot's files here instead of ~/.pim/telegram
        #[arg(long, value_name = "DIR")]
        config_dir: Option<PathBuf>,
    },
}

pub async fn run(TelegramCommand::Setup { token, config_dir }: TelegramCommand, config: &Config) -> Result<ExitCode> {
    telegram::setup(config, &Flags { token, config_dir, ..Flags::default() }).await.map(|()| ExitCode::SUCCESS)
}
