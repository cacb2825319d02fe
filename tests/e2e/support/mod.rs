//! What the tests share: a scratch [`Home`] with a scripted model [`Server`], and ways to drive `pim` in it.
//!
//! ```ignore
//! let home = Home::new();
//! home.server.script([Reply::call("bash", json!({"command": "ls"})), Reply::text("Done.")]);
//! assert_eq!(home.run(&["-p", "list the files"]).success(), "Done.\n");
//! ```

mod checks;
mod encode;
mod engine;
mod extensions;
mod files;
mod home;
mod keys;
mod lines;
mod net;
mod parts;
mod process;
mod pty;
mod script;
mod server;
mod sessions;
mod tmux;
mod wait;

pub use checks::{assert_each_has, assert_has, assert_has_all};
pub use encode::{base_url, encode};
pub use engine::parts_with;
pub use extensions::example;
pub use files::{merged, mode_of, parse_lines, png};
pub use home::Home;
pub use keys::{DOWN, ENTER, ESCAPE, KITTY_ESCAPE, TAB, UP, ctrl};
pub use lines::JsonLines;
pub use net::{free_port, listen, read_head};
pub use parts::{Llama, node, part, pi_package};
#[cfg(target_os = "linux")]
pub use process::peak_megabytes;
pub use process::{Finished, Stray, exit_code, is_running, send_signal};
pub use pty::{Pty, is_answered};
pub use script::{Finish, Raw, Reply, Step};
pub use serde_json::{Value, json};
pub use server::{Request, Server};
pub use sessions::message_entry;
pub use tmux::Tmux;
pub use wait::{Gate, PATIENCE, wait_on_screen, wait_until};
