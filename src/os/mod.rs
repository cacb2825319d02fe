//! The operating system: files, paths, the environment, processes, locks and HTTP.

pub mod clipboard;
mod env;
pub mod files;
pub mod http;
pub mod lock;
pub mod paths;
pub mod process;
pub mod spelling;
pub mod spill;

pub use env::Env;
