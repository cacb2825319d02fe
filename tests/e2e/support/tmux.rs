//! A real tmux server of the test's own.

use std::path::PathBuf;
use std::process::Command;

use super::{Finished, Home, Pty, wait_on_screen};

pub struct Tmux {
    pub socket: PathBuf,
}

impl Tmux {
    /// Runs `program` in a window of 100 by 30, which stays when it exits. `config` is added to tmux's defaults.
    pub fn start(home: &Home, config: &str, program: &Command) -> Self {
        let tmux = Self { socket: home.file("~/tmux.socket") };
        let config = home.write("~/tmux.conf", format!("set -g remain-on-exit on\n{config}\n"));
        let mut start =
            home.command("tmux", &["-u", "-S", tmux.socket.to_str().unwrap(), "-f", config.to_str().unwrap()]);
        start
            .args(["new-session", "-d", "-x", "100", "-y", "30", "env"])
            .arg(program.get_program())
            .args(program.get_args());
        Finished::run(start, b"").success();
        tmux
    }

    /// A terminal attached to the server, as the user's would be, once pim's session shows in it.
    #[track_caller]
    pub fn attach(&self, home: &Home) -> Pty {
        let mut client =
            Pty::spawn(&home.command("tmux", &["-u", "-S", self.socket.to_str().unwrap(), "attach"]), 100, 31);
        client.wait_for("mock-model");
        client
    }

    /// Runs a tmux command, and gives what it printed.
    #[track_caller]
    pub fn command(&self, arguments: &[&str]) -> String {
        let mut command = Command::new("tmux");
        command.arg("-u").arg("-S").arg(&self.socket).args(arguments);
        Finished::run(command, b"").success().to_owned()
    }

    /// Presses keys by tmux's names for them, such as `Enter` and `C-o`.
    pub fn press(&self, keys: &[&str]) {
        self.command(&[&["send-keys"], keys].concat());
    }

    pub fn type_text(&self, text: &str) {
        self.command(&["send-keys", "-l", "--", text]);
    }

    /// Types a line, and presses Enter once it shows.
    #[track_caller]
    pub fn submit(&self, line: &str) {
        self.wait_until("the editor is up", |_| self.command(&["display", "-p", "#{alternate_on}"]).trim() == "1");
        self.type_text(line);
        self.wait_for(line.trim_end());
        self.press(&["Enter"]);
    }

    pub fn text(&self) -> String {
        self.command(&["capture-pane", "-p"])
    }

    #[track_caller]
    pub fn wait_for(&self, text: &str) {
        self.wait_until(&format!("{text:?} shows"), |screen| screen.contains(text));
    }

    #[track_caller]
    pub fn wait_until(&self, what: &str, holds: impl Fn(&str) -> bool) {
        wait_on_screen(what, || self.text(), holds);
    }
}

impl Drop for Tmux {
    fn drop(&mut self) {
        _ = Command::new("tmux").arg("-S").arg(&self.socket).arg("kill-server").output();
    }
}
