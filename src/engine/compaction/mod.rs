//! Summaries that make room in the window, and those that remember a branch.
//!
//! Nothing here changes a session. [`plan`] says what to summarise, [`summarize`] asks the model, and the engine
//! appends the result; so a summary that fails leaves history as it was. [`navigate`] and [`summarize_branch`] are
//! the same pair for a move within the tree.

mod files;
mod limits;
mod navigation;
mod pieces;
mod plan;
mod prompts;
#[cfg(test)]
mod tests;
mod tokens;
mod transcript;
mod unanswered;

pub use limits::Limits;
pub use navigation::{navigate, summarize_branch};
pub use pieces::Summarizer;
pub use plan::{Plan, plan, summarize};
pub use tokens::{breakdown, context_tokens, is_due, overhead};
pub use transcript::of as as_text;
pub use unanswered::Unanswered;
