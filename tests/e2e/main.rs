//! Runs the real `pim` in a scratch home against a scripted model server. One binary, since linking is slow.
#![allow(clippy::unwrap_used, reason = "a test fails by panicking")]

mod agent;
mod attach;
mod bench;
mod browser;
mod config;
mod differential;
mod engine;
mod extensions;
mod footer;
mod goals;
mod hardship;
mod headless;
mod inputs;
mod layers;
mod library;
mod lsp;
mod mcp;
mod media;
mod memory;
mod models;
mod pickers;
mod pictures;
mod safety;
mod sessions;
mod shots;
mod support;
mod surfaces;
mod telegram;
mod terminal;
mod tools;
mod transcript;
mod undo;
mod web;
mod wire;
