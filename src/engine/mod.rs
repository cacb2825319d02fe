//! One task per session: the run loop, its queues, retries, compaction and the prompt.
//!
//! The engine defines [`Tool`] and [`Feature`] and names no particular one. Front ends hold a [`SessionHandle`].

pub mod compaction;
mod feature;
mod handle;
mod tool;

pub use feature::*;
pub use handle::*;
pub use tool::*;
