//! The Telegram bot, against a stand-in for the Bot API.

mod access;
mod commands;
mod faults;
mod load;
mod media;
mod questions;
mod replies;
mod restarting;
pub mod rig;
mod sessions;
mod standin;
mod tasks;
mod types;
mod undo;
