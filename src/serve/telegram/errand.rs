//! What a chat's tools need of the bot, which may be in another process.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Result;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::afar::Line;
use super::chat::Chat;
use super::{send_file, tasks};
use crate::protocol::ToolOutput;

/// The part of a tool's call that only the bot's process can do.
#[derive(Serialize, Deserialize)]
pub enum Errand {
    SendFile { source: PathBuf, caption: String },
    Task(Value),
}

impl Errand {
    pub async fn carry_out(self, chat: &Chat) -> Result<String> {
        match self {
            Self::SendFile { source, caption } => send_file::post(chat, &source, caption).await,
            Self::Task(arguments) => tasks::manage(chat, arguments),
        }
    }
}

/// Where the bot is, as a session sees it.
#[derive(Clone)]
pub enum Reach {
    Here(Arc<Chat>),
    Afar(Arc<Line>),
}

impl Reach {
    pub async fn send(&self, errand: Errand) -> Result<ToolOutput> {
        Ok(ToolOutput::text(match self {
            Self::Here(chat) => errand.carry_out(chat).await?,
            Self::Afar(line) => line.send(errand).await?,
        }))
    }
}
