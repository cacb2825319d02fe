//! pim, a coding agent: one engine, and front ends that send it commands and show its events.
//!
//! The modules form layers, listed here from the bottom up. Each imports only from those below it;
//! `docs/architecture.md` has the map. Only what `tests/` and `benches/` use is public, so that the compiler finds
//! the rest once it is unused.

#[cfg(test)]
mod mutation;

pub mod os;
pub mod protocol;

pub mod config;
mod render;
mod repo;

pub mod llm;
pub mod session;

pub mod engine;

pub mod tools;

mod extensions;
mod features;

pub mod hub;
mod view;

mod headless;
mod serve;
mod tui;

mod cli;

pub use cli::main;
