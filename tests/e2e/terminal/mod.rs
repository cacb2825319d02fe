//! The full-screen terminal, on a pseudo-terminal and in real tmux.

mod leaving;
mod starting;
mod tmux;
mod typing;

use crate::support::*;

const READY: &str = "mock-model";

/// A terminal whose session is open.
fn open(home: &Home) -> Pty {
    let mut pty = home.terminal(&[]);
    pty.wait_for(READY);
    pty
}

fn last_prompt(request: &Request) -> String {
    request.texts_of("user").pop().unwrap()
}

/// Starts a command that runs until it is killed, and gives its process id.
fn start_endless_command(home: &Home, pty: &mut Pty) -> u32 {
    home.server.then(Reply::bash("echo $$ > pid.new; mv pid.new pid; exec sleep 600"));
    pty.submit("go");
    pty.wait_for("Running echo");
    wait_until("the command starts", || home.file("pid").exists());
    home.read("pid").trim().parse().unwrap()
}
