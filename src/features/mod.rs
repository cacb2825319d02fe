//! One file or folder for each feature that `/pim` lists.

pub mod session_commands;
mod switch;
pub mod tps;

pub use switch::Switch;
