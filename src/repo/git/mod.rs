//! A repository's state for the footer, read with libgit2, which runs none of the repository's commands.
//!
//! A [`Monitor`] keeps a [`Status`] fresh on a thread of its own. Nothing here writes to the repository.

mod branches;
mod changes;
mod dirty;
mod monitor;
mod status;
#[cfg(test)]
mod tests;
mod worktree;

pub use branches::Branches;
pub use changes::changes;
pub use monitor::Monitor;
pub use status::Status;
pub use worktree::each_tracked_change;
