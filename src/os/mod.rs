//! The operating system: files, paths, the environment, processes, locks and HTTP.

pub(crate) mod browser;
pub(crate) mod clipboard;
mod env;
pub(crate) mod files;
pub(crate) mod http;
pub(crate) mod input;
pub(crate) mod lock;
pub(crate) mod memory;
mod mutex;
pub(crate) mod names;
pub(crate) mod paths;
pub(crate) mod process;
pub(crate) mod sandbox;
pub(crate) mod service;
pub(crate) mod spelling;
pub(crate) mod spill;
pub(crate) mod tmux;
pub(crate) mod watch;

pub use env::Env;
pub use mutex::Locked;

/// The kernel's name and major version, and the processor: `Linux 6 x86_64`.
pub fn system_name() -> String {
    let system = rustix::system::uname();
    let release = system.release().to_string_lossy();
    let major = release.split('.').next().unwrap_or_default();
    format!("{} {major} {}", system.sysname().to_string_lossy(), std::env::consts::ARCH)
}
