//! Subagents, plans, background jobs, deferred tools, and what they all cost the prompt.

mod deferred;
mod jobs;
mod offspring;
mod plan;
mod prompt;
mod subagents;
