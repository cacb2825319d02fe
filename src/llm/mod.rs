//! Models: which there are, how to sign in to them, and how to talk to them.

pub(crate) mod models;
mod provider;
mod relay;
pub mod wire;

pub use provider::*;
pub use relay::*;
