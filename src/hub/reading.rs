//! Reading all of a session that is open, without holding it up or having it send every entry.

use std::path::PathBuf;

use anyhow::Result;

use crate::engine::SessionHandle;
use crate::protocol::{Command, Page, SessionHeader, SessionState, StoredEntries};
use crate::session::Session;

/// Where an open session's entries are.
pub enum Source {
    File { path: PathBuf, leaf: Option<String> },
    Memory(SessionHeader, StoredEntries),
}

impl Source {
    pub fn of(session: &SessionHandle, state: &SessionState) -> impl Future<Output = Result<Self>> + Send + use<> {
        // A file appears only with the first message.
        let file = state.file.clone().filter(|file| file.metadata().is_ok_and(|file| file.len() > 0));
        let reply = session.reply_to(match file {
            Some(_) => Command::History { before: None, limit: 1 },
            None => Command::Entries { since: None },
        });
        let header = state.header.clone();
        async move {
            let reply = reply.await?;
            Ok(match file {
                Some(path) => {
                    Self::File { path, leaf: Page::try_from(reply)?.entries.last().map(|leaf| leaf.id.clone()) }
                }
                None => Self::Memory(header, reply.try_into()?),
            })
        }
    }

    /// Blocks. The result is for reading and copying.
    pub fn read(self) -> Result<Session> {
        match self {
            Self::File { path, leaf } => Session::open_tree(&path, leaf.as_deref()),
            Self::Memory(header, stored) => Session::from_entries(header, stored),
        }
    }
}
