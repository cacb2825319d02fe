//! One task per session: the run loop, its queues, retries, compaction and the prompt.
//!
//! The engine defines [`Tool`] and [`Feature`] and names no particular one. [`start`] gives the [`SessionHandle`]
//! that front ends hold. Behind it, `dispatch` takes up commands, `run` drives turns, and both work on one `State`.

mod aside;
mod calls;
mod choice;
pub(crate) mod compaction;
mod control;
mod core;
mod deferred;
mod dispatch;
mod events;
mod feature;
mod feed;
mod handle;
mod host;
mod intake;
mod kit;
mod offspring;
mod outbound;
mod oversize;
mod prompt;
mod questions;
mod queue;
mod recovery;
mod repeats;
mod run;
mod setup;
mod state;
mod summaries;
mod tool;
mod tool_choice;
mod user_shell;

pub use events::*;
pub use feature::*;
pub use handle::*;
pub use host::*;
pub use offspring::*;
pub use setup::*;
pub use summaries::NothingToCompact;
pub use tool::*;
pub use tool_choice::ToolChoice;
