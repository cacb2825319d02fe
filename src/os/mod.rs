//! The operating system: files, paths, the environment, processes, locks and HTTP.

pub mod browser;
pub mod clipboard;
mod env;
pub mod files;
pub mod http;
pub mod input;
pub mod lock;
pub mod memory;
mod mutex;
pub mod names;
pub mod paths;
pub mod process;
pub mod sandbox;
pub mod service;
pub mod spelling;
pub mod spill;
pub mod tmux;
pub mod watch;

pub use env::Env;
pub use mutex::Locked;

/// The kernel's name and major version, and the processor: `Linux 6 x86_64`.
pub fn system_name() -> String {
    let system = rustix::system::uname();
    let release = system.release().to_string_lossy();
    let major = release.split('.').next().unwrap_or_default();
    format!("{} {major} {}", system.sysname().to_string_lossy(), std::env::consts::ARCH)
}
