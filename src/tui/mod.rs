//! The full-screen terminal.

pub mod commands;
pub mod completion;
pub mod footer;
pub mod login;
pub mod picker;
pub mod transcript;
