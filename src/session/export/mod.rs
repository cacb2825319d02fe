//! The current branch as a file to keep or pass on.

use anyhow::Result;

use super::{Session, line};
use crate::protocol::{SessionHeader, now_iso};

/// A session file that pim and Pi can open or import.
pub fn jsonl(session: &mut Session) -> Result<Vec<u8>> {
    let mut bytes = line::of(&SessionHeader { timestamp: now_iso(), parent_session: None, ..session.header.clone() })?;
    session.copy_branch(session.leaf, |_| true, &mut bytes)?;
    Ok(bytes)
}
