//! One file or folder for each feature that `/pim` lists.

pub mod session_commands;
pub mod tps;
