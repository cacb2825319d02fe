//! What `/bench` and `pim bench` may ask for.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::job;
use super::tasks::Suite;
use crate::config::Config;
use crate::protocol::Sandbox;

pub enum Request {
    Ask(Query),
    Start(Order),
}

pub enum Query {
    Status,
    Stop,
    Tasks { from: Option<PathBuf> },
    Help(String),
}

/// What a job is to do.
#[derive(Debug, Serialize, Deserialize)]
pub struct Order {
    /// With none, every task.
    pub names: Vec<String>,
    pub from: Option<PathBuf>,
    pub model: Option<String>,
    /// Of evolving. A plain run has none.
    pub rounds: u32,
    pub evolver: Option<String>,
    /// In seconds, as is the next.
    pub timeout: Option<u64>,
    pub prompt_timeout: u64,
    pub sandbox: Sandbox,
    pub place: Place,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Place {
    Foreground,
    /// In a process that is yet to be started.
    Background,
    /// In this process, which was started for it.
    Detached,
}

impl Query {
    /// Markdown.
    pub async fn answer(self, config: Arc<Config>) -> Result<String> {
        tokio::task::spawn_blocking(move || match self {
            Self::Status => job::status(&config),
            Self::Stop => job::stop(&config),
            Self::Tasks { from } => Ok(Suite::open(from.as_deref(), &[], &config)?.table()),
            Self::Help(text) => Ok(text),
        })
        .await?
    }
}
