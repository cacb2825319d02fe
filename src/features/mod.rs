//! One file or folder for each feature that `/pim` lists.

pub mod autogoal;
pub mod bench;
pub mod bench_control;
pub mod daily_log;
pub mod image_pruner;
pub mod jobs;
pub mod lsp;
pub mod markdown_viewer;
pub mod mcp;
pub mod media;
pub mod memory;
pub mod plan;
pub mod safety;
pub mod session_commands;
pub mod subagent;
mod switch;
pub mod tool_search;
pub mod tps;
pub mod undo;
pub mod web;

pub use switch::Switch;
