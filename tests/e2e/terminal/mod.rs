//! The full-screen terminal, on a pseudo-terminal and in real tmux.

mod leaving;
mod running;
mod starting;
mod tmux;
mod typing;

use crate::support::*;

const READY: &str = "mock-model";

/// Starts a command that runs until it is killed, and gives its process id.
fn start_endless_command(home: &Home, pty: &mut Pty) -> u32 {
    home.server.then(Reply::bash("echo $$ > pid; exec sleep 600"));
    pty.submit("go");
    pty.wait_for("Running echo");
    home.pid_in("pid")
}
