//! What the tests share: a scratch [`Home`] with a scripted model [`Server`], and ways to drive `pim` in it.
//!
//! ```ignore
//! let home = Home::new();
//! home.server.script([Reply::call("bash", json!({"command": "ls"})), Reply::text("Done.")]);
//! assert_eq!(home.run(&["-p", "list the files"]).success(), "Done.\n");
//! ```

mod encode;
mod extensions;
mod home;
mod lines;
mod parts;
mod pty;
mod script;
mod server;
mod tmux;
mod wait;

pub use encode::encode;
pub use extensions::example;
pub use home::{Finished, Home};
pub use lines::JsonLines;
pub use parts::{Llama, node, part, pi_package};
pub use pty::Pty;
pub use script::{Finish, Raw, Reply, Step};
pub use serde_json::{Value, json};
pub use server::{Request, Server};
pub use tmux::Tmux;
pub use wait::{Gate, PATIENCE, is_running, wait_until};
