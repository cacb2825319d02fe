//! Opening a session in place of the one that a front end shows. Extensions hear of it, and may forbid it.

use anyhow::Result;

use super::{Hub, Opened, Target};
use crate::engine::SessionHandle;
use crate::extensions::moves::{self, Move, Position};
use crate::protocol::Input;

impl Hub {
    /// [`Self::open`], for a caller that then closes `from`.
    pub async fn switch(&self, from: &SessionHandle, target: Target) -> Result<Opened> {
        let to = match &target {
            Target::New { parent, .. } => Move::New { parent: parent.clone() },
            Target::File(file) | Target::FileHere(file) | Target::Import(file) | Target::Copy { source: file, .. } => {
                Move::Resume { file: self.config.resolve(file) }
            }
            Target::Continue => Move::Resume { file: Default::default() },
        };
        moves::make(from, &to, self.open(target), |opened| &opened.session).await
    }

    /// [`Self::switch`] to anywhere. A fork from before a prompt gives that prompt back.
    pub async fn go(&self, from: &SessionHandle, to: Move) -> Result<(Opened, Option<Input>)> {
        let target = match &to {
            Move::New { parent } => Target::New { id: None, parent: parent.clone() },
            Move::Resume { file } => Target::File(file.clone()),
            Move::Fork { entry_id, position } => {
                let fork = self.fork(from, entry_id.as_deref(), *position == Position::Before);
                return moves::make(from, &to, fork, |(opened, _)| &opened.session).await;
            }
        };
        Ok((self.switch(from, target).await?, None))
    }
}
