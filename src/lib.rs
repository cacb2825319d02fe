//! pim, a coding agent: one engine, and front ends that send it commands and show its events.
//!
//! The modules form layers, listed here from the bottom up. Each imports only from those below it;
//! `docs/architecture.md` has the map.

#[cfg(test)]
mod mutation;

pub mod os;
pub mod protocol;

pub mod config;
pub mod render;
pub mod repo;

pub mod llm;
pub mod session;

pub mod engine;

pub mod tools;

pub mod extensions;
pub mod features;

pub mod hub;
pub mod view;

pub mod headless;
pub mod serve;
pub mod tui;

pub mod cli;
